// `Design` for a CSR or CSC matrix. The means are subtracted after each sum, so X stays sparse.
#include <utility>

#include "solvers/linear/design.hpp"
#include "solvers/linear/sparse_vectors.hpp"

namespace inshi::linear {
namespace {

/// The cost of a sparse entry, in dense elements.
constexpr double kSparseEntryCost = 6;

template <class Index, class Value>
class SparseDesign final : public Design {
  using VectorView = SparseVector<Index, Value>;

  /// Holds views of the columns of X or, if X is CSR, copies of them.
  class SparseColumnSet final : public ColumnSet {
   public:
    SparseColumnSet(const SparseDesign& design, linalg::IndexSpan columns)
        : design_(design), rows_(design.rows()) {
      add_columns(columns);
    }

    void add_columns(linalg::IndexSpan columns) override {
      column_indices_.insert(column_indices_.end(), columns.begin(), columns.end());
      if (design_.is_csr_) return copy_from_csr(columns);
      for (const std::int32_t column : columns) vectors.push_back(design_.vectors_[column]);
    }
    void keep_columns(linalg::IndexSpan ascending_indices) override {
      const SparseVectorList<VectorView> previous = std::exchange(vectors, {});
      for (const std::int32_t index : ascending_indices) {
        column_indices_[vectors.size()] = column_indices_[index];
        vectors.push_back(previous[index]);
      }
      column_indices_.resize(vectors.size());
    }
    double get_pass_cost() const override { return kSparseEntryCost * double(vectors.cost()); }

    linalg::DenseMatrix compute_gram_columns(std::int64_t first) const override {
      return compute_cross_product(*this, first);
    }
    /// The inner products of these columns of Z with those of `right` from `first` on.
    linalg::DenseMatrix compute_cross_product(const SparseColumnSet& right,
                                              std::int64_t first) const {
      const linalg::DenseMatrix products(vectors.size(), right.vectors.size() - first);
      // `right` is transposed in blocks, to limit the memory.
      const std::int64_t max_block_entries =
          std::max<std::int64_t>(design_.vectors_.cost() / 8, 4 * design_.data.row_count());
      for (Range block = {first, first}; block.first < right.vectors.size();
           block.first = block.last) {
        std::int64_t entry_count = 0;
        while (block.last < right.vectors.size() && entry_count < max_block_entries) {
          entry_count += right.vectors[block.last++].size;
        }
        add_uncentered_products(right, block, products, first);
      }
      vectors.for_each_index(design_.execution, [&](std::int64_t i) {
        for (std::int64_t j = 0; j < products.column_count(); ++j) {
          double& product = products[i][j];
          product = get_scale(i) * right.get_scale(first + j) *
                    (product - design_.total_weight * get_mean(i) * right.get_mean(first + j));
        }
      });
      return products;
    }

    linalg::Vector multiply(const linalg::Vector& coefs) const override {
      linalg::Vector scaled_coefs(coefs.size());
      double offset = 0;
      for (std::int64_t j = 0; j < vectors.size(); ++j) {
        scaled_coefs[j] = get_scale(j) * coefs[j];
        offset += get_mean(j) * scaled_coefs[j];
      }
      linalg::Vector sums =
          vectors.sum_scaled(scaled_coefs, design_.data.row_count(), design_.execution);
      for (double& sum : sums) sum -= offset;
      return rows_.gather_weighted(sums);
    }
    linalg::Vector correlate(const linalg::Vector& residual) const override {
      const linalg::Vector weighted = rows_.scatter_weighted(residual);
      const double total = std::reduce(weighted.begin(), weighted.end());
      linalg::Vector correlations = vectors.dot_each(weighted, design_.execution);
      for (std::int64_t j = 0; j < vectors.size(); ++j) {
        correlations[j] = get_scale(j) * (correlations[j] - get_mean(j) * total);
      }
      return correlations;
    }
    /// A centered column is orthogonal to a constant, so the residual's update omits the mean, and
    /// stays sparse.
    void sweep(linalg::Vector residual, const CoordinateUpdate& update) const override {
      linalg::Vector weighted = rows_.scatter_weighted(residual);
      double total = std::reduce(weighted.begin(), weighted.end());
      for (std::int64_t j = 0; j < vectors.size(); ++j) {
        const double correlation =
            get_scale(j) * (vectors[j].dot(weighted.data()) - get_mean(j) * total);
        const double change = get_scale(j) * update(j, correlation);
        if (change == 0) continue;
        vectors[j].for_each_entry(
            [&](std::int64_t row, double x) { weighted[row] -= change * rows_.weights[row] * x; });
        total -= change * get_mean(j) * design_.total_weight;
      }
    }

    SparseVectorList<VectorView> vectors;  ///< the columns of X: not centered, weighted or scaled

   private:
    double get_mean(std::int64_t j) const { return design_.means[column_indices_[j]]; }
    double get_scale(std::int64_t j) const { return design_.scales[column_indices_[j]]; }

    void copy_from_csr(linalg::IndexSpan columns) {
      if (columns.empty()) return;
      const std::vector<std::int32_t>& entry_counts = design_.data.column_entry_counts;
      // Where each column's next entry goes, or −1 if the column is not copied.
      std::vector<std::int64_t> cursors(design_.column_count(), -1);
      std::int64_t entry_count = 0;
      for (const std::int32_t column : columns) {
        cursors[column] = entry_count;
        entry_count += entry_counts[column];
      }
      const Buffer<Index>& indices = index_buffers_.emplace_back(entry_count);
      const Buffer<Value>& values = value_buffers_.emplace_back(entry_count);
      for (const std::int32_t column : columns) {
        vectors.push_back({indices.data() + cursors[column], values.data() + cursors[column],
                           entry_counts[column]});
      }
      for (std::int64_t row = 0; row < design_.vectors_.size(); ++row) {
        design_.vectors_[row].for_each_entry([&](std::int64_t column, double x) {
          if (cursors[column] < 0) return;
          indices[cursors[column]] = Index(row);
          values[cursors[column]++] = Value(x);
        });
      }
    }

    /// Adds Xᵀ diag(w) X for the columns `block` of `right`. Their entries are counting-sorted by
    /// row, so that only pairs of entries in the same row are visited.
    void add_uncentered_products(const SparseColumnSet& right, Range block,
                                 const linalg::DenseMatrix& products, std::int64_t first) const {
      std::vector<std::int64_t> row_starts(design_.data.row_count() + 2);
      for (std::int64_t j = block.first; j < block.last; ++j) {
        right.vectors[j].for_each_entry([&](std::int64_t row, double) { ++row_starts[row + 2]; });
      }
      std::partial_sum(row_starts.begin(), row_starts.end(), row_starts.begin());
      std::vector<std::int32_t> output_columns(row_starts.back());
      linalg::Vector weighted_values(row_starts.back());
      for (std::int64_t j = block.first; j < block.last; ++j) {
        right.vectors[j].for_each_entry([&](std::int64_t row, double x) {
          const std::int64_t entry = row_starts[row + 1]++;
          output_columns[entry] = std::int32_t(j - first);
          weighted_values[entry] = rows_.weights[row] * x;
        });
      }
      vectors.for_each_index(design_.execution, [&](std::int64_t i) {
        double* const sums = products[i].data();
        vectors[i].for_each_entry([&](std::int64_t row, double x) {
          for (std::int64_t entry = row_starts[row]; entry < row_starts[row + 1]; ++entry) {
            sums[output_columns[entry]] += x * weighted_values[entry];
          }
        });
      });
    }

    const SparseDesign& design_;
    const WeightedRows& rows_;
    std::vector<std::int32_t> column_indices_;
    std::vector<Buffer<Index>> index_buffers_;
    std::vector<Buffer<Value>> value_buffers_;
  };

 public:
  SparseDesign(const ValidatedData& data, const Index* indices, const Value* values,
               DesignRows selection, bool is_centered, const Execution& execution)
      : Design(data, std::move(selection), is_centered, execution),
        is_csr_(data.matrix.layout() == Layout::sparse_rows) {
    const auto& offsets = data.matrix.offsets();
    vectors_.reserve(offsets.size() - 1);
    for (std::int64_t i = 0; i + 1 < offsets.size(); ++i) {
      vectors_.push_back({indices + offsets[i], values + offsets[i], offsets[i + 1] - offsets[i]});
    }
  }

  linalg::DenseMatrix compute_cross_product(linalg::IndexSpan a,
                                            linalg::IndexSpan b) const override {
    return SparseColumnSet(*this, a).compute_cross_product(SparseColumnSet(*this, b), 0);
  }
  linalg::DenseMatrix compute_gram(linalg::IndexSpan columns, linalg::Precision) const override {
    return SparseColumnSet(*this, columns).compute_gram_columns(0);
  }

  linalg::DenseMatrix compute_kernel_matrix(linalg::Precision) const override {
    const SparseColumnSet column_set(*this, all_columns);
    const linalg::IndexSpan row_indices = rows().indices;
    const std::span<const double> sqrt_weights = rows().sqrt_weights;
    std::vector<std::int32_t> z_rows(data.row_count(), -1);  // the inverse of `row_indices`
    for (std::int32_t i = 0; i < row_count(); ++i) z_rows[row_indices[i]] = i;
    // With D = diag(scales²): (a − m)ᵀ D (b − m) = aᵀ D b − (a − m)ᵀ D m − (b − m)ᵀ D m − mᵀ D m.
    linalg::Vector scaled_means(column_count());
    for (std::int64_t j = 0; j < column_count(); ++j) {
      scaled_means[j] = scales[j] * scales[j] * means[j];
    }
    const linalg::Vector row_terms = multiply_centered(scaled_means);
    const double constant = linalg::dot(scaled_means, means);

    const linalg::DenseMatrix kernel(row_count(), row_count());
    parallel_ranges(execution, row_count(), 256, [&](Range rows, const Worker&) {
      const Range data_rows = {row_indices[rows.first], row_indices[rows.last - 1] + 1};
      for (std::int64_t j = 0; j < column_count(); ++j) {
        const VectorView& column = column_set.vectors[j];
        column.slice(data_rows).for_each_entry([&](std::int64_t a, double x_a) {
          if (z_rows[a] < 0) return;
          double* const sums = kernel[z_rows[a]].data();
          x_a *= scales[j] * scales[j];
          column.for_each_entry([&](std::int64_t b, double x_b) {
            if (z_rows[b] >= 0) sums[z_rows[b]] += x_a * x_b;
          });
        });
      }
      for (std::int64_t i = rows.first; i < rows.last; ++i) {
        for (std::int64_t k = 0; k < row_count(); ++k) {
          const std::int32_t a = row_indices[i], b = row_indices[k];
          kernel[i][k] = sqrt_weights[a] * sqrt_weights[b] *
                         (kernel[i][k] - row_terms[a] - row_terms[b] - constant);
        }
      }
    });
    return kernel;
  }

  void write_columns(linalg::IndexSpan columns, const linalg::DenseMatrix& output,
                     std::int64_t first_row) const override {
    const SparseColumnSet column_set(*this, columns);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const double scale = scales[columns[j]];
      linalg::Vector column(data.row_count(), -scale * means[columns[j]]);
      column_set.vectors[j].for_each_entry(
          [&](std::int64_t row, double x) { column[row] += scale * x; });
      std::ranges::copy(rows().gather_weighted(column), output[first_row + j].begin());
    }
  }

  linalg::DenseMatrix predict(linalg::IndexSpan rows, linalg::IndexSpan columns,
                              const linalg::DenseMatrix& coefs,
                              const Execution& task_execution) const override {
    linalg::Vector intercepts(coefs.column_count());
    std::vector<std::int32_t> coef_rows(column_count(), -1);  // the inverse of `columns`
    for (std::int32_t j = 0; j < std::ssize(columns); ++j) {
      coef_rows[columns[j]] = j;
      linalg::add_scaled(intercepts, -scales[columns[j]] * means[columns[j]], coefs[j]);
    }
    const linalg::DenseMatrix predictions(std::ssize(rows), coefs.column_count());
    parallel_ranges(task_execution, std::ssize(rows), 1024, [&](Range range, const Worker&) {
      const auto add_entry = [&](std::int64_t i, std::int64_t column, double x) {
        if (coef_rows[column] < 0) return;
        linalg::add_scaled(predictions[i], scales[column] * x, coefs[coef_rows[column]]);
      };
      for (std::int64_t i = range.first; i < range.last; ++i) {
        std::ranges::copy(intercepts, predictions[i].begin());
        if (!is_csr_) continue;
        vectors_[rows[i]].for_each_entry(
            [&](std::int64_t column, double x) { add_entry(i, column, x); });
      }
      if (is_csr_) return;
      const linalg::IndexSpan task_rows = rows.subspan(range.first, range.size());
      for (const std::int32_t column : columns) {
        const VectorView entries =
            vectors_[column].slice({task_rows.front(), task_rows.back() + 1});
        entries.for_each_entry([&](std::int64_t row, double x) {
          const auto match = std::ranges::lower_bound(task_rows, row);
          if (*match == row) add_entry(range.first + (match - task_rows.begin()), column, x);
        });
      }
    });
    return predictions;
  }

  std::unique_ptr<ColumnSet> create_column_set() const override {
    return std::make_unique<SparseColumnSet>(*this, linalg::IndexSpan());
  }

 private:
  void compute_moments(std::span<const double> u, const kernels::Moments& moments) override {
    const std::span<const double> weights = rows().weights;
    const auto add_entry = [&](double* sums, std::int64_t row, double x) {
      sums[0] += weights[row] * x;
      sums[1] += weights[row] * x * x;
      sums[2] += u[row] * x;
    };
    const auto store_column = [&](std::int64_t column, const double* sums) {
      moments.sums[column] = sums[0];
      moments.squares[column] = sums[1];
      moments.products[column] = sums[2];
    };
    if (is_csr_) {
      const linalg::Vector totals =
          vectors_.reduce(3 * column_count(), execution, [&](std::int64_t row, double* sums) {
            vectors_[row].for_each_entry(
                [&](std::int64_t column, double x) { add_entry(sums + 3 * column, row, x); });
          });
      for (std::int64_t column = 0; column < column_count(); ++column) {
        store_column(column, &totals[3 * column]);
      }
      return;
    }
    vectors_.for_each_index(execution, [&](std::int64_t column) {
      double sums[3] = {};
      vectors_[column].for_each_entry([&](std::int64_t row, double x) { add_entry(sums, row, x); });
      store_column(column, sums);
    });
  }

  linalg::Vector multiply_centered(const linalg::Vector& coefs) const override {
    linalg::Vector sums = is_csr_ ? vectors_.dot_each(coefs, execution)
                                  : vectors_.sum_scaled(coefs, data.row_count(), execution);
    const double offset = linalg::dot(means, coefs);
    for (double& sum : sums) sum -= offset;
    return sums;
  }
  linalg::Vector correlate_centered(std::span<const double> vector) const override {
    linalg::Vector sums = is_csr_ ? vectors_.sum_scaled(vector, column_count(), execution)
                                  : vectors_.dot_each(vector, execution);
    linalg::add_scaled(sums, -std::reduce(vector.begin(), vector.end()), means);
    return sums;
  }

  bool is_csr_;
  SparseVectorList<VectorView> vectors_;  // the rows of a CSR matrix, or the columns of a CSC one
};

}  // namespace

std::unique_ptr<Design> create_sparse_design(const ValidatedData& data, DesignRows selection,
                                             bool is_centered, const Execution& execution) {
  return data.matrix.indices().visit([&]<class Index>(std::span<const Index> indices) {
    return data.matrix.values().visit(
        [&]<class Value>(std::span<const Value> values) -> std::unique_ptr<Design> {
          return std::make_unique<SparseDesign<Index, Value>>(
              data, indices.data(), values.data(), std::move(selection), is_centered, execution);
        });
  });
}

}  // namespace inshi::linear
