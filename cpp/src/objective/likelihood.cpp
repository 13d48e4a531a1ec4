#include "objective/likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::objective {

Likelihood::Likelihood(const Response& response)
    : targets_(response.targets), weights_(response.weights) {
  if (weights_.empty()) {
    unit_weights_.assign(targets_.size(), 1);
    weights_ = unit_weights_;
  }
  require(weights_.size() == targets_.size(), "y has ", targets_.size(),
          " rows, but sample_weight has ", weights_.size());
  total_weight_ = std::reduce(weights_.begin(), weights_.end());
}

double Likelihood::compute_deviance(const linalg::DenseMatrix& scores) const {
  const linalg::DenseMatrix gradients(scores.row_count(), scores.column_count());
  return 2 *
         std::max(0.0, differentiate({0, row_count()}, scores, gradients).loss - saturated_loss_);
}

linalg::Vector Likelihood::sum_class_weights(int class_count) const {
  linalg::Vector class_weights(class_count);
  for (std::int64_t row = 0; row < row_count(); ++row) {
    const double target = targets_[row];
    require(target >= 0 && target < class_count && target == int(target), "y has ", target,
            " at row ", row, ", expected a class index from 0 to ", class_count - 1);
    class_weights[int(target)] += weights_[row];
  }
  return class_weights;
}

std::optional<std::string> Likelihood::find_single_class(const linalg::Vector& class_weights) {
  if (std::ranges::count(class_weights, 0.0) + 1 < std::ssize(class_weights)) return std::nullopt;
  return "a classifier needs at least 2 classes, but the rows with a positive sample_weight have "
         "only one class";
}

}  // namespace inshi::objective
