// The design matrix that the solvers see: Z = diag(√w) (X − means) diag(scales), restricted to the
// rows with a positive weight. The targets are centered and weighted in the same way. Z is never
// materialized, and this interface lets one solver serve every layout of X.
#pragma once

#include <functional>
#include <memory>

#include "runtime/lazy.hpp"
#include "solvers/linear/augmented_gram.hpp"
#include "solvers/linear/weighted_rows.hpp"

namespace inshi::linear {

/// A growing subset of the columns of Z, stored for fast access by column. Its vectors have one
/// element for each of its columns, in the order in which they were added.
class ColumnSet {
 public:
  /// `update(index, z·residual)` returns the change in that column's coefficient.
  using CoordinateUpdate = std::function<double(std::int64_t, double)>;

  virtual ~ColumnSet() = default;

  virtual void add_columns(linalg::IndexSpan columns) = 0;
  /// Drops all columns but those at `ascending_indices`.
  virtual void keep_columns(linalg::IndexSpan ascending_indices) = 0;
  /// The cost of one pass over the columns, in elements of a dense matrix.
  virtual double get_pass_cost() const = 0;
  /// The columns of the Gram matrix from `first` on. Only its upper triangle must be valid.
  virtual linalg::DenseMatrix compute_gram_columns(std::int64_t first) const = 0;
  /// Z b and Zᵀ r, for these columns.
  virtual linalg::Vector multiply(const linalg::Vector& coefs) const = 0;
  virtual linalg::Vector correlate(const linalg::Vector& residual) const = 0;
  /// One sweep of coordinate descent: calls `update` on each column, and updates the residual.
  virtual void sweep(linalg::Vector residual, const CoordinateUpdate& update) const = 0;
};

/// The rows of a `Design`.
struct DesignRows {
  const Fold* fold = nullptr;  ///< for its training rows; null for all rows
  /// Their statistics, if known. Unless those are inaccurate, the design then reads X only if a
  /// solver needs residuals.
  std::optional<AugmentedGram> gram = {};
};

class Design {
 public:
  static std::unique_ptr<Design> create(const ValidatedData& data, DesignRows selection,
                                        const LinearOptions& options, const Execution& execution);
  virtual ~Design() = default;

  std::int64_t row_count() const { return gram ? gram->row_count() : std::ssize(rows().indices); }
  std::int64_t column_count() const { return data.column_count(); }
  /// Whether Zᵀ Z can have full rank, with a degree of freedom to spare.
  bool is_tall() const { return row_count() > column_count() + is_centered; }
  /// Built on first use.
  const WeightedRows& rows() const;

  /// Z b
  linalg::Vector multiply(std::span<const double> coefs) const;
  /// Zᵀ v
  linalg::Vector correlate(std::span<const double> vector) const;
  /// Zᵀ y
  linalg::Vector correlate_target(std::int64_t target) const;
  /// ‖y‖²
  double compute_target_squared_norm(std::int64_t target) const;
  /// Zᵀ v for each row v of `vectors`.
  virtual linalg::DenseMatrix correlate_rows(const linalg::DenseMatrix& vectors) const;
  /// Z_aᵀ Z_b, for the columns `a` and `b`.
  virtual linalg::DenseMatrix compute_cross_product(linalg::IndexSpan a,
                                                    linalg::IndexSpan b) const = 0;
  /// Zᵀ Z, for `columns`.
  virtual linalg::DenseMatrix compute_gram(linalg::IndexSpan columns,
                                           linalg::Precision precision) const = 0;
  /// Z Zᵀ
  virtual linalg::DenseMatrix compute_kernel_matrix(linalg::Precision precision) const = 0;
  /// Writes `columns` of Z to the rows of `output`, starting at `first_row`.
  virtual void write_columns(linalg::IndexSpan columns, const linalg::DenseMatrix& output,
                             std::int64_t first_row) const = 0;
  /// Returns (X − means) diag(scales) × coefs, with no weights, as [rows][models]. `rows` are any
  /// ascending rows of `data`, and `coefs` is [columns][models].
  virtual linalg::DenseMatrix predict(linalg::IndexSpan rows, linalg::IndexSpan columns,
                                      const linalg::DenseMatrix& coefs,
                                      const Execution& task_execution) const = 0;
  virtual std::unique_ptr<ColumnSet> create_column_set() const = 0;

  /// Multiplies a column of Z by `scale`.
  void scale_column(std::int64_t column, double scale);

  const ValidatedData& data;
  const Execution& execution;
  const bool is_centered;
  const std::optional<AugmentedGram> gram;
  double total_weight = 0;
  std::vector<std::int32_t> all_columns;  ///< 0 .. column_count() − 1

  linalg::Vector means;
  linalg::Vector scales;         ///< zero for a constant column
  linalg::Vector squared_norms;  ///< ‖z‖² of each column
  linalg::Vector target_means;

 protected:
  Design(const ValidatedData& data, DesignRows selection, bool is_centered,
         const Execution& execution);

  /// Computes Σ w x, Σ w x² and Σ u x for each column x of X − means. It may first set `means` to
  /// an estimate.
  virtual void compute_moments(std::span<const double> u, const kernels::Moments& moments) = 0;
  /// (X − means) b and (X − means)ᵀ v, over all rows of `data`.
  virtual linalg::Vector multiply_centered(const linalg::Vector& coefs) const = 0;
  virtual linalg::Vector correlate_centered(std::span<const double> vector) const = 0;

 private:
  /// Σ w x for each column x of X − means, and Σ w y for the first target minus its mean.
  struct ShiftedSums {
    linalg::Vector columns;
    double target;
  };

  /// Both set `means` to an estimate, and the other statistics to their values about that.
  ShiftedSums read_gram_statistics();
  ShiftedSums compute_row_statistics();
  void center_statistics(const ShiftedSums& sums, bool standardize);

  const Fold* fold_;
  runtime::Lazy<WeightedRows> rows_;
  // Zᵀ y, a by-product of the pass that computes the moments. Unused if there is a `gram`.
  linalg::Vector first_target_correlations_;
};

std::unique_ptr<Design> create_dense_design(const ValidatedData& data, DesignRows selection,
                                            bool is_centered, const Execution& execution);
std::unique_ptr<Design> create_sparse_design(const ValidatedData& data, DesignRows selection,
                                             bool is_centered, const Execution& execution);

/// `columns` of the Z of a dense `design`.
linalg::Operand make_dense_operand(const Design& design, linalg::IndexSpan columns);
/// For a dense `design`, returns Zᵀ Z b for each row b of `coefs`, which is zero outside `columns`
/// and has an element for each of them. The result is [all columns][rows of `coefs`].
linalg::DenseMatrix multiply_dense_gram(const Design& design, linalg::IndexSpan columns,
                                        const linalg::DenseMatrix& coefs);

}  // namespace inshi::linear
