#include "inshi/hybrid_parameters.hpp"

#include <algorithm>
#include <cmath>

#include "retrieval/hybrid_signals.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kStatisticCount = sizeof(ItemStatistics) / sizeof(float);

void check_hybrid_shapes(const HybridParameters& parameters) {
  const std::int32_t item_count = parameters.item_count();
  require(parameters.coefs.size() == retrieval::kSignalCount, "there are ", parameters.coefs.size(),
          " coefficients for ", retrieval::kSignalCount, " signals");
  require(item_count > 0 && parameters.item_weights.item_count() == item_count &&
              parameters.factors && parameters.factors->feature_count() == item_count &&
              parameters.factors->is_second_order(),
          "the item weights or the factors are not those of ", item_count, " items");
}

}  // namespace

double TimeDecay::compute_weight(double time) const {
  return time >= end_time ? 1 : std::exp2((time - end_time) / half_life);
}

void HybridParameters::check() const {
  check_hybrid_shapes(*this);
  const auto is_finite = [](float value) { return std::isfinite(value); };
  const std::span values(&statistics[0].users, statistics.size() * kStatisticCount);
  require(std::ranges::all_of(coefs, is_finite) && std::ranges::all_of(values, is_finite),
          "a coefficient or an item's statistic is not finite");
  require(time_decay.half_life >= 0, "the half-life must not be negative, got ",
          time_decay.half_life);
  item_weights.check();
  ItemWeights{.biases = item_weights.biases, .sparse = transitions}.check();
}

void HybridParameters::write(Archive& archive) const {
  const auto write_array = [&]<class Number>(const char* name, const Buffer<Number>& numbers) {
    archive.put<Number>(name, numbers, {std::ssize(numbers)});
  };
  archive.put_copy<std::uint8_t>("hybrid.is_ordered", std::array{std::uint8_t(is_ordered)});
  write_array("hybrid.coefs", coefs);
  archive.put<float>("hybrid.statistics", statistics, {item_count(), kStatisticCount});
  archive.put_copy<double>("hybrid.time_decay",
                           std::array{time_decay.end_time, time_decay.half_life});
  write_array("hybrid.transitions.offsets", transitions.offsets);
  write_array("hybrid.transitions.targets", transitions.items);
  write_array("hybrid.transitions.values", transitions.values);
  archive.put_copy<double>("hybrid.popularity_exponent", std::array{popularity_exponent});
  item_weights.write(archive);
  factors->write(archive);
}

HybridParameters HybridParameters::read(const Archive& archive) {
  const Buffer<double> decay = archive.get<double>("hybrid.time_decay", {2});
  const HybridParameters parameters = {
      .is_ordered = archive.get<std::uint8_t>("hybrid.is_ordered", {1})[0] != 0,
      .coefs = archive.get<float>("hybrid.coefs"),
      .statistics =
          archive.get<float, ItemStatistics>("hybrid.statistics", {Archive::kAny, kStatisticCount}),
      .time_decay = {decay[0], decay[1]},
      .item_weights = ItemWeights::read(archive),
      .popularity_exponent = archive.get<double>("hybrid.popularity_exponent", {1})[0],
      .transitions = {archive.get<std::int64_t>("hybrid.transitions.offsets"),
                      archive.get<std::int32_t>("hybrid.transitions.targets"),
                      archive.get<float>("hybrid.transitions.values")},
      .factors = std::make_shared<FmModel>(FmModel::read(archive))};
  try {
    check_hybrid_shapes(parameters);
    if (archive.is_verified()) parameters.check();
  } catch (const std::invalid_argument& error) {
    fail<BadModel>("invalid model file: ", error.what());
  }
  return parameters;
}

}  // namespace inshi
