#include <algorithm>
#include <cmath>

#include "inshi/softmax_layer.hpp"
#include "linalg/dense.hpp"
#include "objective/log_sigmoid.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kLayerMultiplyAddsPerTask = 1 << 18;

std::size_t count_layer_parameters(int class_count) {
  require(class_count > 2 && class_count <= kMaxClassCount, "class_count must be from 3 to ",
          kMaxClassCount, ", got ", class_count);
  return class_count * (class_count + 1) + 1;
}

}  // namespace

std::string get_class_prefix(int class_index) { return concat("classes.", class_index, "."); }

SoftmaxLayer::SoftmaxLayer(int class_count)
    : class_count_(class_count), parameters_(count_layer_parameters(class_count)) {
  parameters().back() = 1;
}

void SoftmaxLayer::compute_scores(std::span<const double> margins, std::span<double> scores,
                                  const Execution& execution) const {
  const std::size_t count = class_count_;
  require(margins.size() % count == 0 && scores.size() == margins.size(),
          "margins and scores must have ", count, " columns and equal lengths, got ",
          margins.size(), " and ", scores.size(), " elements");
  const auto compute_rows = [&](Range rows, const auto&...) {
    for (std::size_t first = rows.first * count; first < rows.last * count; first += count) {
      const std::span<double> row_scores = scores.subspan(first, count);
      for (std::size_t k = 0; k < count; ++k) {
        row_scores[k] =
            intercepts()[k] + log_probability_weight() * objective::log_sigmoid(margins[first + k]);
      }
      for (std::size_t k = 0; k < count; ++k)
        linalg::add_scaled(row_scores, margins[first + k],
                           coefficients().subspan(k * count, count));
    }
  };
  const std::int64_t row_count = std::ssize(margins) / class_count_;
  if (row_count == 1) return compute_rows({0, 1});  // which allocates nothing
  parallel_ranges(execution, row_count,
                  divide_up(kLayerMultiplyAddsPerTask, std::ssize(parameters_)), compute_rows);
}

void SoftmaxLayer::write(Archive& archive) const {
  archive.put_copy<std::int32_t>("softmax.class_count", std::span(&class_count_, 1));
  archive.put<double>("softmax.parameters", parameters_, {std::ssize(parameters_)});
}

SoftmaxLayer SoftmaxLayer::read(const Archive& archive) {
  const std::int32_t class_count = archive.get<std::int32_t>("softmax.class_count", {1})[0];
  require<BadModel>(class_count > 2 && class_count <= kMaxClassCount,
                    "invalid model file: softmax.class_count is ", class_count);
  SoftmaxLayer layer(class_count);
  std::ranges::copy(archive.get<double>("softmax.parameters", {std::ssize(layer.parameters_)}),
                    layer.parameters_.begin());
  require<BadModel>(
      std::ranges::all_of(layer.parameters_, [](double x) { return std::isfinite(x); }),
      "invalid model file: softmax.parameters is not finite");
  return layer;
}

}  // namespace inshi
