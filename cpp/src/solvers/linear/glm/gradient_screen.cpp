#include "solvers/linear/glm/gradient_screen.hpp"

#include <cmath>

namespace inshi::linear {
namespace {

/// Shorter columns take less time to read than to estimate.
constexpr std::int64_t kMinMeanColumnSize = 100;
constexpr std::size_t kMaxReferenceCount = 4;
/// Once this fraction of the columns must be read again, all are, which gives a new reference.
constexpr double kMaxRereadFraction = 0.3;
/// A reference is dropped once its correlations' error has been magnified by this factor.
constexpr double kMaxErrorGrowth = 1e3;

double compute_length(const linalg::Vector& vector) {
  return std::sqrt(linalg::dot(vector, vector));
}

}  // namespace

GradientScreen::GradientScreen(const Design& design)
    : design_(design),
      quantized_design_(QuantizedDesign::create(design)),
      norms_(design.squared_norms) {
  for (double& norm : norms_) norm = std::sqrt(norm);
}

ColumnGradient GradientScreen::estimate(const linalg::Vector& vector) const {
  ColumnGradient result = {linalg::Vector(norms_.size()), linalg::Vector(norms_.size())};
  linalg::Vector remainder = vector;
  double magnitude = 0;
  for (const Reference& reference : references_) {
    const double weight =
        linalg::dot(remainder, reference.vector) / linalg::dot(reference.vector, reference.vector);
    linalg::add_scaled(remainder, -weight, reference.vector);
    linalg::add_scaled(result.values, weight, reference.correlations);
    magnitude += std::abs(weight) * reference.magnitude;
  }
  linalg::add_scaled(result.error_bounds, compute_length(remainder), norms_);
  linalg::add_scaled(result.error_bounds, magnitude, quantized_design_->error_bounds());
  return result;
}

void GradientScreen::add_reference(const linalg::Vector& vector,
                                   const linalg::Vector& correlations) {
  references_.push_front({vector, correlations, compute_length(vector)});
  std::deque<Reference> orthogonal;
  for (Reference& reference : references_) {
    for (const Reference& previous : orthogonal) {
      const double overlap = linalg::dot(reference.vector, previous.vector) /
                             linalg::dot(previous.vector, previous.vector);
      linalg::add_scaled(reference.vector, -overlap, previous.vector);
      linalg::add_scaled(reference.correlations, -overlap, previous.correlations);
      reference.magnitude += std::abs(overlap) * previous.magnitude;
    }
    const bool is_accurate =
        reference.magnitude < kMaxErrorGrowth * compute_length(reference.vector);
    if (is_accurate && orthogonal.size() < kMaxReferenceCount)
      orthogonal.push_back(std::move(reference));
  }
  references_ = std::move(orthogonal);
}

ColumnGradient GradientScreen::correlate(const linalg::Vector& vector,
                                         const SelectColumns& select_columns) {
  if (design_.data.matrix.values().size() < kMinMeanColumnSize * design_.column_count())
    return read_all_columns(vector);
  ColumnGradient result = estimate(vector);
  const std::vector<std::int32_t> columns = select_columns(result);
  if (double(columns.size()) > kMaxRereadFraction * double(norms_.size())) {
    result = read_all_columns(vector);
    add_reference(vector, result.values);
    return result;
  }
  const linalg::Vector values = quantized_design_->correlate(vector, columns);
  const double length = compute_length(vector);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    result.values[columns[j]] = values[j];
    result.error_bounds[columns[j]] = length * quantized_design_->error_bounds()[columns[j]];
  }
  return result;
}

ColumnGradient GradientScreen::read_all_columns(const linalg::Vector& vector) const {
  ColumnGradient result = {quantized_design_->correlate(vector, design_.all_columns),
                           quantized_design_->error_bounds()};
  const double length = compute_length(vector);
  for (double& bound : result.error_bounds) bound *= length;
  return result;
}

}  // namespace inshi::linear
