// The smooth part of a GLM's objective: half the weighted mean deviance, as a function of the
// working set's coefficients. Those are for the columns (x − center) × scale.
#pragma once

#include "inshi/glm.hpp"
#include "linalg/dense.hpp"

namespace inshi::linear {

/// The column of an intercept's coordinate.
inline constexpr std::int32_t kInterceptColumn = -1;

struct Coordinate {
  std::int32_t output;
  std::int32_t column;
};

/// Coefficients and the loss's gradient there, with an element for each coordinate.
struct Point {
  linalg::Vector coefs;
  linalg::Vector gradient;
  double loss = 0;
  double chi_square = 0;  ///< the weighted mean of that of `kernels::LossSums`; may be infinite
};

/// One output's gradient for every column of X, centered at its mean.
struct ColumnGradient {
  linalg::Vector values;
  linalg::Vector error_bounds = {};  ///< empty if the values are exact
};

/// Returns the columns for which the error bounds are too loose.
using SelectColumns = std::function<std::vector<std::int32_t>(const ColumnGradient&)>;

/// In the time of a multiply-add that reads its operand from memory.
struct LossCosts {
  double pass;     ///< of `evaluate`, or of `multiply_hessian`
  double hessian;  ///< of `compute_hessian_columns(0)`
};

class SmoothLoss {
 public:
  virtual ~SmoothLoss() = default;

  virtual int output_count() const = 0;
  virtual double total_weight() const = 0;
  /// For each column of X. A constant column's is zero, and it never has a coordinate.
  virtual std::span<const double> scales() const = 0;
  virtual double get_mean(std::int32_t column) const = 0;
  virtual double get_center(std::int32_t column) const = 0;
  /// Intercepts near the best, with every other coefficient zero.
  virtual linalg::Vector estimate_intercepts() const = 0;
  /// Whether the Hessian is constant.
  virtual bool is_quadratic() const = 0;
  /// Whether `compute_hessian_columns` is exact. Otherwise it is an upper bound.
  virtual bool has_exact_hessian_columns() const = 0;

  /// Whether a working set of all columns is cheaper than one of `column_count`, with its checks.
  virtual bool prefers_all_columns(std::int64_t column_count) const = 0;
  /// The number of columns that `reserve_columns` should get, given that `columns` are needed. It
  /// is zero if reserving would gain nothing.
  virtual std::int64_t count_columns_to_reserve(linalg::IndexSpan /*columns*/) const { return 0; }
  /// Prepares `columns` for joining the working set later.
  virtual void reserve_columns(linalg::IndexSpan /*columns*/) {}
  /// Sets the working set. The coefficients of a coordinate that joins or leaves it must be zero.
  virtual void set_coordinates(std::span<const Coordinate> coordinates) = 0;
  virtual LossCosts estimate_costs() const = 0;

  /// Makes `coefs` the current point.
  virtual Point evaluate(linalg::Vector coefs) = 0;
  /// At the current point, for the coordinates from `first` on.
  virtual linalg::Vector compute_gradient(std::int64_t first) const = 0;
  /// At the current point, for each output. The columns that `select_columns` picks from a rough
  /// estimate are computed accurately.
  virtual std::vector<ColumnGradient> compute_full_gradient(
      const SelectColumns& select_columns) = 0;

  /// The methods below use the Hessian at the point that was current at the last call.
  virtual void update_hessian() = 0;
  /// [coordinates][coordinates from `first` on]
  virtual linalg::DenseMatrix compute_hessian_columns(std::int64_t first) const = 0;
  /// For the coordinates from `first` on. It may be an upper bound.
  virtual linalg::Vector compute_hessian_diagonal(std::int64_t first) const = 0;
  virtual linalg::Vector multiply_hessian(const linalg::Vector& vector) = 0;
  /// If `compute_hessian_columns` is not exact, this takes a pass for each column.
  linalg::DenseMatrix compute_exact_hessian_columns(std::int64_t first,
                                                    std::int64_t coordinate_count);
};

/// `objective`, `data` and `options` must outlive the loss.
std::unique_ptr<SmoothLoss> create_remote_loss(const Objective& objective,
                                               const RemoteGlmData& data,
                                               const GlmOptions& options);

}  // namespace inshi::linear
