#include "inshi/sgd_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kFeatureFieldCount = sizeof(SgdState::Feature) / sizeof(float);
constexpr std::int64_t kTotalsFieldCount = sizeof(SgdState::Totals) / sizeof(double);
static_assert(kFeatureFieldCount == 3 && kTotalsFieldCount == 8,
              "these layouts are part of the file format");

bool is_finite_and_nonnegative(double value) { return value >= 0 && std::isfinite(value); }

}  // namespace

SgdState SgdState::clone() const { return {features.copy_resized(features.size()), totals}; }

void SgdState::write(Archive& archive) const {
  archive.put<float>("sgd.features", features, {std::ssize(features), kFeatureFieldCount});
  const Buffer<Totals> stored_totals(1);
  stored_totals[0] = totals;
  archive.put<double>("sgd.totals", stored_totals, {kTotalsFieldCount});
}

SgdState SgdState::read(const Archive& archive) {
  const Archive::Shape feature_shape = {Archive::kAny, kFeatureFieldCount};
  const SgdState state = {archive.get<float, Feature>("sgd.features", feature_shape),
                          archive.get<double, Totals>("sgd.totals", {kTotalsFieldCount})[0]};
  // A mapped file's large arrays are not read until they are used.
  require<BadModel>(!archive.is_verified() ||
                        std::ranges::all_of(archive.get<float>("sgd.features", feature_shape),
                                            is_finite_and_nonnegative),
                    "sgd.features has a negative or infinite number");
  const Totals& totals = state.totals;
  const std::array magnitudes = {
      totals.row_count,       totals.weight,          std::abs(totals.target_mean),
      totals.target_variance, totals.noise,           totals.intercept_squared_gradients,
      totals.strength.linear, totals.strength.factors};
  require<BadModel>(std::ranges::all_of(magnitudes, is_finite_and_nonnegative),
                    "sgd.totals has a negative or infinite number");
  return state;
}

}  // namespace inshi
