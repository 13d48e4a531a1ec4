// `ColumnStore` for a sparse X. A column with entries in most rows is copied densely and centered.
// The others need no centering: their mean is at most √2 standard deviations.
#include "solvers/linear/glm/column_store.hpp"
#include "solvers/linear/glm/dense_columns.hpp"
#include "solvers/linear/glm/sparse_columns.hpp"

namespace inshi::linear {
namespace {

/// At this density, a dense column takes the memory of a sparse one.
constexpr double kMinDenseFraction = 2.0 / 3;

class SparseStore final : public ColumnStore {
 public:
  explicit SparseStore(const Design& design) : ColumnStore(design), sparse_(design.data) {}

  bool prefers_batches() const override {
    return design_.data.matrix.layout() == Layout::sparse_rows;
  }

  void add_columns(linalg::IndexSpan columns) override {
    std::vector<std::int32_t> sparse_columns;
    std::vector<std::int32_t> dense_columns;
    for (const std::int32_t column : columns) {
      slots_[column] = std::int32_t(locations_.size());
      if (is_dense(column)) {
        locations_.push_back({std::int32_t(dense_centers_.size()), true});
        dense_columns.push_back(column);
        dense_centers_.push_back(get_center(column));
      } else {
        locations_.push_back(
            {std::int32_t(sparse_.column_count() + std::ssize(sparse_columns)), false});
        sparse_columns.push_back(column);
      }
    }
    dense_copies_.resize(std::ssize(dense_centers_), design_.data.row_count());
    dense_ = DenseColumns::view_transpose(dense_copies_, dense_centers_);
    sparse_.add_columns(sparse_columns, dense_columns, dense_copies_, design_.execution);
  }

  double get_center(std::int32_t column) const override {
    return is_dense(column) ? design_.means[column] : 0;
  }

  StoredSize get_size(linalg::IndexSpan slots) const override {
    StoredSize size;
    for (const std::int32_t slot : slots) {
      const auto [index, is_dense] = locations_[slot];
      size.dense_column_count += is_dense;
      size.sparse_entry_count += is_dense ? 0 : sparse_.count_entries(index);
    }
    return size;
  }
  std::int64_t get_block_row_count(std::int64_t) const override {
    return sparse_.block_row_count();
  }

  void add_scores(Range rows, linalg::IndexSpan slots, const double* coefs, double* scores,
                  linalg::Precision) const override {
    const Subset dense = visit_pieces(rows, slots, [&](std::size_t j, const ColumnPiece& piece) {
      piece.for_each_entry([output = scores + rows.first, coef = coefs[j]](
                               std::int64_t row, double x) { output[row] += coef * x; });
    });
    linalg::Vector dense_coefs;
    for (const std::int32_t j : dense.positions) dense_coefs.push_back(coefs[j]);
    dense_.add_scores(rows, dense.indices, dense_coefs.data(), scores);
  }

  void add_correlations(Range rows, linalg::IndexSpan slots, const double* vector, double* sums,
                        linalg::Precision) const override {
    const Subset dense = visit_pieces(rows, slots, [&](std::size_t j, const ColumnPiece& piece) {
      sums[j] += piece.dot(vector + rows.first);
    });
    linalg::Vector dense_sums(dense.indices.size());
    dense_.add_correlations(rows, dense.indices, vector, dense_sums.data());
    dense.add_values(dense_sums, sums);
  }

  void add_weighted_squares(Range rows, linalg::IndexSpan slots, const double* weights,
                            double* sums) const override {
    const Subset dense = visit_pieces(rows, slots, [&](std::size_t j, const ColumnPiece& piece) {
      double sum = 0;
      piece.for_each_entry(
          [&](std::int64_t row, double x) { sum += weights[rows.first + row] * x * x; });
      sums[j] += sum;
    });
    linalg::Vector dense_sums(dense.indices.size());
    dense_.add_weighted_squares(rows, dense.indices, weights, dense_sums.data());
    dense.add_values(dense_sums, sums);
  }

  linalg::DenseMatrix compute_weighted_products(linalg::IndexSpan a, linalg::IndexSpan b,
                                                std::span<const double> weights) const override {
    const Execution& execution = design_.execution;
    const Subset sparse_a = select_slots(a, false);
    const Subset sparse_b = select_slots(b, false);
    const Subset dense_a = select_slots(a, true);
    const Subset dense_b = select_slots(b, true);
    linalg::DenseMatrix sparse_products =
        sparse_.compute_weighted_products(sparse_a.indices, sparse_b.indices, weights, execution);
    if (dense_a.indices.empty() && dense_b.indices.empty()) return sparse_products;

    const linalg::DenseMatrix products(std::ssize(a), std::ssize(b));
    const auto write_part = [&](const Subset& left, const Subset& right,
                                const linalg::DenseMatrix& part) {
      for (std::int64_t i = 0; i < part.row_count(); ++i)
        right.add_values(part[i], products[left.positions[i]].data());
    };
    write_part(sparse_a, sparse_b, sparse_products);
    write_part(
        dense_a, dense_b,
        dense_.compute_weighted_products(dense_a.indices, dense_b.indices, weights, execution));
    const linalg::DenseMatrix mixed = compute_mixed_products(dense_a, sparse_b, weights);
    write_part(dense_a, sparse_b, mixed);
    write_part(
        sparse_a, dense_b,
        (std::ranges::equal(a, b) ? mixed : compute_mixed_products(dense_b, sparse_a, weights))
            .transpose());
    return products;
  }

 private:
  struct Location {
    std::int32_t index;  // in `dense_` or in `sparse_`
    bool is_dense;
  };

  /// The dense or the sparse columns of a list of slots.
  struct Subset {
    std::vector<std::int32_t> positions;  // in the list
    std::vector<std::int32_t> indices;    // in `dense_` or in `sparse_`

    void add_values(std::span<const double> values, double* sums) const {
      for (std::size_t i = 0; i < positions.size(); ++i) sums[positions[i]] += values[i];
    }
  };

  bool is_dense(std::int32_t column) const {
    return design_.data.column_entry_counts[column] >
           kMinDenseFraction * double(design_.data.row_count());
  }

  Subset select_slots(linalg::IndexSpan slots, bool is_dense) const {
    Subset subset;
    for (std::int32_t j = 0; j < std::ssize(slots); ++j) {
      if (locations_[slots[j]].is_dense != is_dense) continue;
      subset.positions.push_back(j);
      subset.indices.push_back(locations_[slots[j]].index);
    }
    return subset;
  }

  /// Calls `visit(position in slots, piece)` for each sparse column, and returns the dense ones.
  template <class Visitor>
  Subset visit_pieces(Range rows, linalg::IndexSpan slots, Visitor visit) const {
    const std::int64_t block = rows.first / sparse_.block_row_count();
    for (std::size_t j = 0; j < slots.size(); ++j) {
      const auto [index, is_dense] = locations_[slots[j]];
      if (!is_dense) visit(j, sparse_.get_piece(block, index));
    }
    return dense_centers_.empty() ? Subset() : select_slots(slots, true);
  }

  /// Returns Σ weight × x_dense × x_sparse, as [dense][sparse].
  linalg::DenseMatrix compute_mixed_products(const Subset& dense, const Subset& sparse,
                                             std::span<const double> weights) const {
    const linalg::DenseMatrix products(std::ssize(dense.indices), std::ssize(sparse.indices));
    parallel_for(design_.execution, products.row_count(), [&](std::int64_t i, const Worker&) {
      const std::span<const double> column = dense_copies_[dense.indices[i]];
      const double center = dense_centers_[dense.indices[i]];
      linalg::Vector weighted(sparse_.block_row_count());
      for (std::int64_t block = 0; block < sparse_.block_count(); ++block) {
        const Range rows = sparse_.get_block_rows(block);
        for (std::int64_t row = rows.first; row < rows.last; ++row)
          weighted[row - rows.first] = weights[row] * (column[row] - center);
        for (std::int64_t j = 0; j < products.column_count(); ++j) {
          products[i][j] += sparse_.get_piece(block, sparse.indices[j]).dot(weighted.data());
        }
      }
    });
    return products;
  }

  std::vector<Location> locations_;  // for each slot
  SparseColumns sparse_;
  linalg::DenseMatrix dense_copies_;  // [columns][rows], not centered
  linalg::Vector dense_centers_;
  DenseColumns dense_ = DenseColumns::view_transpose(dense_copies_, dense_centers_);
};

}  // namespace

std::unique_ptr<ColumnStore> create_sparse_store(const Design& design) {
  return std::make_unique<SparseStore>(design);
}

}  // namespace inshi::linear
