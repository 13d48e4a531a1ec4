// `SmoothLoss` on rows in memory. One pass computes a block's scores, the likelihood's gradient and
// the columns' correlations with that, so it reads the working set from memory once.
#pragma once

#include "objective/likelihood.hpp"
#include "solvers/linear/glm/column_store.hpp"
#include "solvers/linear/glm/gradient_screen.hpp"
#include "solvers/linear/glm/smooth_loss.hpp"

namespace inshi::linear {

class RowLoss final : public SmoothLoss {
 public:
  /// The rows have the weights of `design`, and the columns `scales`. `alpha_count` is the number
  /// of values of α that it will be used for. `design` and the arrays of `data` must outlive it.
  RowLoss(const Objective& objective, const GlmData& data, const Design& design,
          linalg::Vector scales, std::int64_t alpha_count);

  const objective::Likelihood& likelihood() const { return *likelihood_; }
  /// At the current point, as [outputs][rows], including the rows whose weight is zero.
  const linalg::DenseMatrix& scores() const { return scores_; }

  int output_count() const override { return int(scores_.row_count()); }
  double total_weight() const override { return design_.total_weight; }
  std::span<const double> scales() const override { return scales_; }
  double get_mean(std::int32_t column) const override {
    return design_.means[column] + design_.data.get_column_offset(column);
  }
  double get_center(std::int32_t column) const override {
    return store_->get_center(column) + design_.data.get_column_offset(column);
  }
  linalg::Vector estimate_intercepts() const override;
  bool is_quadratic() const override { return is_quadratic_; }
  bool has_exact_hessian_columns() const override { return likelihood_->is_separable(); }

  bool prefers_all_columns(std::int64_t column_count) const override;
  std::int64_t count_columns_to_reserve(linalg::IndexSpan columns) const override;
  void reserve_columns(linalg::IndexSpan columns) override;
  void set_coordinates(std::span<const Coordinate> coordinates) override;
  LossCosts estimate_costs() const override { return costs_; }

  Point evaluate(linalg::Vector coefs) override;
  linalg::Vector compute_gradient(std::int64_t first) const override;
  std::vector<ColumnGradient> compute_full_gradient(const SelectColumns& select_columns) override;

  void update_hessian() override;
  linalg::DenseMatrix compute_hessian_columns(std::int64_t first) const override;
  linalg::Vector compute_hessian_diagonal(std::int64_t first) const override;
  linalg::Vector multiply_hessian(const linalg::Vector& vector) override;

 private:
  /// Some coordinates of one output. Its intercept, if that is among them, is not in the vectors.
  struct Selection {
    std::vector<std::int32_t> slots;
    std::vector<std::int32_t> coordinates;  ///< −1 for a slot that only pads the others
    std::int32_t intercept = -1;            ///< its coordinate
  };
  using Selections = std::vector<Selection>;  ///< one for each output

  /// The coordinates from `first` on.
  Selections select_coordinates(std::int64_t first) const;
  /// Makes each output's slots consecutive, if the store needs that for a pass.
  Selections pad_selections(Selections selections) const;
  double get_scale(std::int64_t coordinate) const {
    const std::int32_t column = coordinates_[coordinate].column;
    return column == kInterceptColumn ? 1 : scales_[column];
  }
  void update_costs();

  std::int64_t count_tasks() const;
  /// Calls `visit(rows, task)` on each block of rows, in parallel.
  template <class Visitor>
  void for_each_block(Visitor visit) const;
  /// Calls `add_sums(rows, task, sums)` on each block. `sums[k]` has an element for each column of
  /// `selections[k]`, and then one for the intercept. Returns each coordinate's total.
  template <class AddSums>
  linalg::Vector reduce_blocks(const Selections& selections, AddSums add_sums) const;
  void add_correlations(Range rows, const Selection& selection, const double* vector, double* sums,
                        linalg::Precision precision = linalg::Precision::float64) const;
  /// Writes the scores of `coefs` to `scores`, calls `transform(rows, task)` to write `vectors`
  /// from them, and returns the coordinates' correlations with those, for each unit of weight.
  template <class Transform>
  linalg::Vector run_pass(const linalg::Vector& coefs, std::span<const double> offsets,
                          const linalg::DenseMatrix& scores, const linalg::DenseMatrix& vectors,
                          linalg::Precision precision, Transform transform) const;
  /// The elements of `sums` from `first` on, times their scale to the `power` over the total
  /// weight.
  linalg::Vector normalize_sums(const linalg::Vector& sums, std::int64_t first, int power) const;

  const Design& design_;
  std::span<const double> offsets_;
  linalg::Vector scales_;
  bool is_quadratic_;
  bool is_path_;
  bool uses_quantization_;
  std::unique_ptr<objective::Likelihood> likelihood_;
  std::unique_ptr<ColumnStore> store_;
  std::int64_t stored_column_count_ = 0;
  std::optional<GradientScreen> screen_;  // built on first use

  std::vector<Coordinate> coordinates_;
  Selections selections_;  // padded
  LossCosts costs_ = {};
  linalg::DenseMatrix scores_;
  linalg::DenseMatrix score_gradients_;
  linalg::DenseMatrix score_directions_;  // for products with the Hessian
  std::unique_ptr<objective::ScoreHessian> hessian_;
};

}  // namespace inshi::linear
