// `SmoothLoss` on rows in other processes. Each evaluation also returns the whole Hessian, so the
// working set has every column, and every Newton step is exact.
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"
#include "solvers/linear/glm/smooth_loss.hpp"

namespace inshi::linear {
namespace {

class RemoteLoss final : public SmoothLoss {
 public:
  RemoteLoss(const Objective& objective, const RemoteGlmData& data, const GlmOptions& options)
      : objective_(objective),
        data_(data),
        centers_(data.means.size()),
        scales_(data.means.size()) {
    require(objective.task() != TaskType::survival,
            "Cox's model cannot be fitted on remote rows, since its loss is not a sum over them");
    require(data.variances.size() == data.means.size(), "there are ", data.means.size(),
            " means, but ", data.variances.size(), " variances");
    require(data.total_weight > 0, "there is nothing to fit: total_weight is ", data.total_weight);
    for (std::size_t j = 0; j < scales_.size(); ++j) {
      centers_[j] = options.intercept ? data.means[j] : 0;
      const double mean_square = data.variances[j] + std::pow(data.means[j] - centers_[j], 2);
      require(std::isfinite(mean_square), "the mean or the variance of column ", j,
              " is not finite");
      if (mean_square > 0) scales_[j] = options.standardize ? 1 / std::sqrt(mean_square) : 1;
    }
  }

  int output_count() const override { return objective_.output_count(); }
  double total_weight() const override { return data_.total_weight; }
  std::span<const double> scales() const override { return scales_; }
  double get_mean(std::int32_t column) const override { return centers_[column]; }
  double get_center(std::int32_t column) const override { return centers_[column]; }
  bool is_quadratic() const override { return objective_.is_quadratic(); }
  bool has_exact_hessian_columns() const override { return true; }

  /// Under the log link, the gradient at zero is the weight − Σ w y, if there are no offsets.
  /// Newton's method would approach a large or a small mean by only one unit in each pass.
  linalg::Vector estimate_intercepts() const override {
    linalg::Vector intercepts(output_count());
    if (objective_.link() != Link::log) return intercepts;
    const double mean =
        1 - request_derivatives(linalg::Vector(count_parameters())).gradient[0] / total_weight();
    if (mean > 0) intercepts[0] = std::log(mean);
    return intercepts;
  }

  bool prefers_all_columns(std::int64_t) const override { return true; }
  void set_coordinates(std::span<const Coordinate> coordinates) override {
    parameter_indices_.clear();
    coordinate_scales_.clear();
    for (const auto [output, column] : coordinates) {
      parameter_indices_.push_back(output * (std::ssize(scales_) + 1) + column + 1);
      coordinate_scales_.push_back(column == kInterceptColumn ? 1 : scales_[column]);
    }
  }
  LossCosts estimate_costs() const override {
    return {.pass = std::numeric_limits<float>::max(), .hessian = 0};
  }

  Point evaluate(linalg::Vector coefs) override {
    linalg::Vector parameters(count_parameters());
    for (std::size_t j = 0; j < coefs.size(); ++j)
      parameters[parameter_indices_[j]] = coefs[j] * coordinate_scales_[j];
    derivatives_ = request_derivatives(parameters);
    return {std::move(coefs), compute_gradient(0), derivatives_.loss / total_weight(),
            std::numeric_limits<double>::infinity()};
  }
  linalg::Vector compute_gradient(std::int64_t first) const override {
    linalg::Vector gradient;
    for (std::int64_t j = first; j < size(); ++j) {
      gradient.push_back(derivatives_.gradient[parameter_indices_[j]] * coordinate_scales_[j] /
                         total_weight());
    }
    return gradient;
  }
  std::vector<ColumnGradient> compute_full_gradient(const SelectColumns&) override {
    std::vector<ColumnGradient> gradients(output_count(), {scales_});
    for (int k = 0; k < output_count(); ++k) {
      const double* const sums = &derivatives_.gradient[k * (scales_.size() + 1)] + 1;
      for (std::size_t j = 0; j < scales_.size(); ++j)
        gradients[k].values[j] *= sums[j] / total_weight();
    }
    return gradients;
  }

  void update_hessian() override { hessian_ = derivatives_.hessian; }
  linalg::DenseMatrix compute_hessian_columns(std::int64_t first) const override {
    const linalg::DenseMatrix columns(size(), size() - first);
    for (std::int64_t i = 0; i < size(); ++i) {
      for (std::int64_t j = first; j < size(); ++j) columns[i][j - first] = get_hessian(i, j);
    }
    return columns;
  }
  linalg::Vector compute_hessian_diagonal(std::int64_t first) const override {
    linalg::Vector diagonal;
    for (std::int64_t j = first; j < size(); ++j) diagonal.push_back(get_hessian(j, j));
    return diagonal;
  }
  linalg::Vector multiply_hessian(const linalg::Vector& vector) override {
    linalg::Vector product(size());
    for (std::int64_t i = 0; i < size(); ++i) {
      for (std::int64_t j = 0; j < size(); ++j) product[i] += get_hessian(i, j) * vector[j];
    }
    return product;
  }

 private:
  std::int64_t size() const { return std::ssize(parameter_indices_); }
  std::size_t count_parameters() const { return output_count() * (scales_.size() + 1); }
  double get_hessian(std::int64_t i, std::int64_t j) const {
    return hessian_[parameter_indices_[i] * count_parameters() + parameter_indices_[j]] *
           coordinate_scales_[i] * coordinate_scales_[j] / total_weight();
  }

  GlmDerivatives request_derivatives(const linalg::Vector& parameters) const {
    GlmDerivatives result = data_.differentiate(centers_, parameters);
    require(result.gradient.size() == parameters.size() &&
                result.hessian.size() == parameters.size() * parameters.size(),
            "differentiate returned a gradient of ", result.gradient.size(),
            " elements and a Hessian of ", result.hessian.size(), ", for ", parameters.size(),
            " parameters");
    return result;
  }

  const Objective& objective_;
  const RemoteGlmData& data_;
  linalg::Vector centers_;
  linalg::Vector scales_;
  std::vector<std::int64_t> parameter_indices_;  // for each coordinate
  linalg::Vector coordinate_scales_;
  GlmDerivatives derivatives_;  // at the current point
  linalg::Vector hessian_;
};

}  // namespace

std::unique_ptr<SmoothLoss> create_remote_loss(const Objective& objective,
                                               const RemoteGlmData& data,
                                               const GlmOptions& options) {
  return std::make_unique<RemoteLoss>(objective, data, options);
}

}  // namespace inshi::linear
