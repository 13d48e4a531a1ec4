// `Design` for a dense X: row-major or column-major, float32 or float64. The means are subtracted
// from each element as it is read, which avoids cancellation.
#include <algorithm>
#include <cmath>

#include "solvers/linear/design.hpp"

namespace inshi::linear {
namespace {

/// A column whose mean is within this many standard deviations of zero loses few digits if it is
/// not centered.
constexpr double kMaxUncenteredMean = 10;

/// Holds a copy of each column of Z, as a row.
class DenseColumnSet final : public ColumnSet {
 public:
  explicit DenseColumnSet(const Design& design) : design_(design) {}

  void add_columns(linalg::IndexSpan columns) override {
    const std::int64_t first = columns_.row_count();
    columns_.resize(first + std::ssize(columns), design_.row_count());
    parallel_ranges(design_.execution, std::ssize(columns),
                    divide_up(kElementsPerCopyTask, design_.row_count()),
                    [&](Range range, const Worker&) {
                      design_.write_columns(columns.subspan(range.first, range.size()), columns_,
                                            first + range.first);
                    });
  }
  void keep_columns(linalg::IndexSpan ascending_indices) override {
    for (std::int64_t j = 0; j < std::ssize(ascending_indices); ++j) {
      if (ascending_indices[j] == j) continue;
      std::ranges::copy(columns_[ascending_indices[j]], columns_[j].begin());
    }
    columns_.resize(std::ssize(ascending_indices), design_.row_count());
  }
  double get_pass_cost() const override {
    return double(columns_.row_count()) * double(columns_.column_count());
  }

  /// The kernel can stream the stored columns as its left operand, so only the new ones are packed.
  linalg::DenseMatrix compute_gram_columns(std::int64_t first) const override {
    constexpr std::int64_t kWidth = kernels::kPackedWidth<double>;
    constexpr std::int64_t kMaxDepth = 1024;
    constexpr std::int64_t kRowsPerTask = 96;
    const std::int64_t count = columns_.row_count();
    const std::int64_t length = columns_.column_count();
    const linalg::DenseMatrix gram(count, count - first);
    const linalg::DenseMatrix panel(std::min(length, kMaxDepth), kWidth);
    for (std::int64_t left = first; left < count; left += kWidth) {
      const std::int64_t width = std::min(kWidth, count - left);
      for (std::int64_t start = 0; start < length; start += kMaxDepth) {
        const std::int64_t depth = std::min(kMaxDepth, length - start);
        for (std::int64_t d = 0; d < depth; ++d) {
          for (std::int64_t w = 0; w < kWidth; ++w) {
            panel[d][w] = w < width ? columns_[left + w][start + d] : 0;
          }
        }
        const auto multiply_rows = [&](Range rows, const Worker&) {
          linalg::get_typed_kernels<double>().multiply_matrices(
              {.left = &columns_[rows.first][start],
               .left_row_stride = columns_.stride(),
               .left_column_stride = 1,
               .right = panel[0].data(),
               .right_stride = panel.stride(),
               .output = &gram[rows.first][left - first],
               .output_stride = gram.stride(),
               .height = std::size_t(rows.size()),
               .depth = std::size_t(depth),
               .width = std::size_t(divide_up(width, 8) * 8)});
        };
        parallel_ranges(design_.execution, left + width, kRowsPerTask, multiply_rows);
      }
    }
    return gram;
  }

  linalg::Vector multiply(const linalg::Vector& coefs) const override {
    linalg::Vector product(design_.row_count());
    linalg::accumulate_rows(columns_.view_rows(), coefs.data(), product.data(), design_.execution);
    return product;
  }
  linalg::Vector correlate(const linalg::Vector& residual) const override {
    linalg::Vector correlations(columns_.row_count());
    linalg::dot_rows(columns_.view_rows(), residual.data(), correlations.data(), design_.execution);
    return correlations;
  }
  void sweep(linalg::Vector residual, const CoordinateUpdate& update) const override {
    for (std::int64_t j = 0; j < columns_.row_count(); ++j) {
      const double change = update(j, linalg::dot(columns_[j], residual));
      if (change != 0) linalg::add_scaled(residual, -change, columns_[j]);
    }
  }

 private:
  static constexpr std::int64_t kElementsPerCopyTask = 1 << 15;

  const Design& design_;
  linalg::DenseMatrix columns_;
};

class DenseDesign final : public Design {
 public:
  DenseDesign(const ValidatedData& data, DesignRows selection, bool is_centered,
              const Execution& execution)
      : Design(data, std::move(selection), is_centered, execution),
        is_row_major_(data.matrix.layout() == Layout::row_major) {}

  linalg::DenseMatrix correlate_rows(const linalg::DenseMatrix& vectors) const override {
    return inshi::linalg::compute_cross_product(linalg::Operand::from_matrix(vectors).transpose(),
                                                make_operand(all_columns), execution);
  }
  linalg::DenseMatrix compute_cross_product(linalg::IndexSpan a,
                                            linalg::IndexSpan b) const override {
    return inshi::linalg::compute_cross_product(make_operand(a), make_operand(b), execution);
  }
  linalg::DenseMatrix compute_gram(linalg::IndexSpan columns,
                                   linalg::Precision precision) const override {
    if (!gram) return inshi::linalg::compute_gram(make_operand(columns), precision, execution);
    const linalg::DenseMatrix products(std::ssize(columns), std::ssize(columns));
    for (std::int64_t i = 0; i < std::ssize(columns); ++i) {
      std::ranges::transform(columns, products[i].begin(), [&](std::int32_t column) {
        return scales[columns[i]] * scales[column] * gram->get_centered_product(columns[i], column);
      });
    }
    return products;
  }
  linalg::DenseMatrix compute_kernel_matrix(linalg::Precision precision) const override {
    return inshi::linalg::compute_gram(make_operand(all_columns).transpose(), precision, execution);
  }
  void write_columns(linalg::IndexSpan columns, const linalg::DenseMatrix& output,
                     std::int64_t first_row) const override {
    linalg::write_transpose(make_operand(columns), output, first_row);
  }
  linalg::DenseMatrix predict(linalg::IndexSpan rows, linalg::IndexSpan columns,
                              const linalg::DenseMatrix& coefs,
                              const Execution& task_execution) const override {
    linalg::Operand unweighted = make_operand(columns);
    unweighted.depth = unweighted.depth.select(rows);
    unweighted.depth.scales = nullptr;
    return inshi::linalg::compute_cross_product(
        unweighted.transpose(), linalg::Operand::from_matrix(coefs), task_execution);
  }
  std::unique_ptr<ColumnSet> create_column_set() const override {
    return std::make_unique<DenseColumnSet>(*this);
  }

 private:
  linalg::Operand make_operand(linalg::IndexSpan columns) const {
    return make_dense_operand(*this, columns);
  }

  /// Calls `visit` with a `kernels::RowsView` of X − means, or of its transpose if X is
  /// column-major.
  template <class Visitor>
  void visit_centered_view(Visitor visit) const {
    data.matrix.values().visit([&]<class T>(std::span<const T> values) {
      const std::size_t height = data.row_count();
      const std::size_t width = column_count();
      if (is_row_major_) {
        visit(kernels::RowsView<T>{values.data(), width, height, width, nullptr, nullptr,
                                   means.data()});
      } else {
        visit(kernels::RowsView<T>{values.data(), height, width, height, nullptr, means.data()});
      }
    });
  }

  void compute_moments(std::span<const double> u, const kernels::Moments& moments) override {
    const linalg::IndexSpan indices = rows().indices;
    const std::span<const double> weights = rows().weights;
    if (is_centered) {
      means = data.compute_column_medians(
          {indices.front(), indices[indices.size() / 2], indices.back()});
    }

    linalg::DenseMatrix partial_sums;  // [blocks of the rows of X][3 moments][columns]
    visit_centered_view([&]<class T>(const kernels::RowsView<T>& view) {
      const linalg::Tiling tiling(view.row_count, view.column_count);
      partial_sums.resize(
          3 * (is_row_major_ ? tiling.row_block_count() : tiling.column_block_count()),
          column_count());
      const auto add_tile = [&](Range view_rows, Range view_columns, std::int64_t row_block,
                                std::int64_t column_block) {
        const std::int64_t first_row = (is_row_major_ ? view_rows : view_columns).first;
        const std::int64_t first_column = (is_row_major_ ? view_columns : view_rows).first;
        const auto get_output = [&](int moment) {
          return &partial_sums[3 * (is_row_major_ ? row_block : column_block) + moment]
                              [first_column];
        };
        linalg::get_typed_kernels<T>().accumulate_moments(
            linalg::slice_view(view, view_rows, view_columns), &weights[first_row], &u[first_row],
            {get_output(0), get_output(1), get_output(2)});
      };
      tiling.for_each_tile(execution, add_tile);
    });
    double* const totals[] = {moments.sums, moments.squares, moments.products};
    for (std::int64_t i = 0; i < partial_sums.row_count(); ++i) {
      linalg::add_scaled({totals[i % 3], std::size_t(column_count())}, 1, partial_sums[i]);
    }
  }

  /// Multiplies `vector` by the centered view, or by its transpose.
  linalg::Vector multiply_view(std::span<const double> vector, bool is_transposed,
                               std::int64_t output_size) const {
    linalg::Vector product(output_size);
    visit_centered_view([&](const auto& view) {
      if (is_transposed) {
        linalg::accumulate_rows(view, vector.data(), product.data(), execution);
      } else {
        linalg::dot_rows(view, vector.data(), product.data(), execution);
      }
    });
    return product;
  }
  linalg::Vector multiply_centered(const linalg::Vector& coefs) const override {
    return multiply_view(coefs, !is_row_major_, data.row_count());
  }
  linalg::Vector correlate_centered(std::span<const double> vector) const override {
    return multiply_view(vector, is_row_major_, column_count());
  }

  bool is_row_major_;
};

}  // namespace

std::unique_ptr<Design> create_dense_design(const ValidatedData& data, DesignRows selection,
                                            bool is_centered, const Execution& execution) {
  return std::make_unique<DenseDesign>(data, std::move(selection), is_centered, execution);
}

linalg::Operand make_dense_operand(const Design& design, linalg::IndexSpan columns) {
  linalg::Operand z = design.data.make_operand();
  if (!design.rows().has_unit_weights) {
    z.depth.scales = design.rows().sqrt_weights.data();
    z.depth = z.depth.select(design.rows().indices);
  }
  z.width = z.width.select(columns);
  z.width.shifts = design.means.data();
  z.width.scales = design.scales.data();
  return z;
}

linalg::DenseMatrix multiply_dense_gram(const Design& design, linalg::IndexSpan columns,
                                        const linalg::DenseMatrix& coefs) {
  const linalg::Operand x = design.data.make_operand();
  const bool has_small_means = std::ranges::all_of(design.all_columns, [&](std::int32_t column) {
    return std::pow(design.means[column] * design.scales[column], 2) * design.total_weight <=
           kMaxUncenteredMean * kMaxUncenteredMean * design.squared_norms[column];
  });
  // Z b is centered, so X need not be. With the weights also moved to Z b, X needs no packing.
  const bool reads_x_directly = has_small_means && 3 * design.row_count() >= 2 * x.depth.count;
  linalg::Operand z = make_dense_operand(design, columns);
  if (reads_x_directly) {
    z.depth = x.depth;
    z.depth.scales = design.rows().weights.data();
  }
  const linalg::DenseMatrix combinations = linalg::compute_cross_product(
      linalg::Operand::from_matrix(coefs).transpose(), z.transpose(), design.execution);
  const linalg::DenseMatrix products = linalg::compute_cross_product(
      reads_x_directly ? x : make_dense_operand(design, design.all_columns),
      linalg::Operand::from_matrix(combinations).transpose(), design.execution);
  for (std::int64_t j = 0; reads_x_directly && j < products.row_count(); ++j) {
    for (double& product : products[j]) product *= design.scales[j];
  }
  return products;
}

}  // namespace inshi::linear
