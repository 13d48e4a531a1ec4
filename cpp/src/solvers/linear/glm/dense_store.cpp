// `ColumnStore` for a dense X. While the working set is a small part of X, it is copied to a
// row-major matrix, which a pass streams through. Otherwise X is read in place.
#include <algorithm>

#include "solvers/linear/glm/column_copies.hpp"
#include "solvers/linear/glm/column_store.hpp"
#include "solvers/linear/glm/dense_columns.hpp"

namespace inshi::linear {
namespace {

/// Beyond this fraction of the columns, the copies would be too large and save too little.
constexpr double kMaxCopiedFraction = 0.4;
/// A block of rows has about this many elements, so that it stays in the L2 cache.
constexpr std::int64_t kDenseBlockElements = 1 << 15;
/// Shorter pieces of a column would defeat the hardware prefetcher.
constexpr std::int64_t kMinColumnPieceLength = 256;
constexpr std::int64_t kMinDenseBlockRows = 8;
constexpr std::int64_t kMaxDenseBlockRows = 4096;
/// A column whose variance is within this factor of 1 is safe from float32's range.
constexpr double kMaxFloatVariance = 1e40;

class DenseStore final : public ColumnStore {
 public:
  explicit DenseStore(const Design& design)
      : ColumnStore(design), matrix_(design.data.make_operand()) {
    matrix_.width.shifts = design.means.data();
    copies_.emplace(design.data.row_count(), design.execution);
    const bool is_tall = design.data.row_count() > design.column_count();
    if (is_tall && design.data.matrix.layout() == Layout::column_major) read_in_place();
  }

  bool prefers_batches() const override { return false; }
  bool needs_consecutive_slots() const override {
    return copies_ || design_.data.matrix.layout() == Layout::row_major;
  }

  void add_columns(linalg::IndexSpan columns) override {
    if (double(copied_columns_.size() + columns.size()) >
        kMaxCopiedFraction * double(design_.column_count()))
      return read_in_place();
    for (const std::int32_t column : columns) {
      slots_[column] = std::int32_t(copied_columns_.size());
      copied_columns_.push_back(column);
    }
    copies_->append_columns(matrix_, columns);
    if (rounded_copies_) extend_rounded_copies();
  }

  /// The last columns fill the slots of the dropped ones.
  void release_other_columns(linalg::IndexSpan columns) override {
    std::vector<std::uint8_t> is_kept(copied_columns_.size());
    for (const std::int32_t column : columns) {
      if (copies_ && slots_[column] >= 0) is_kept[slots_[column]] = true;
    }
    const std::int64_t kept_count = std::ranges::count(is_kept, 1);
    if (kept_count == std::ssize(is_kept)) return;
    std::vector<std::pair<std::int32_t, std::int32_t>> moves;
    auto source = std::int32_t(kept_count);
    for (std::int32_t slot = 0; slot < std::ssize(is_kept); ++slot) {
      if (is_kept[slot]) continue;
      slots_[copied_columns_[slot]] = -1;
      if (slot >= kept_count) continue;
      while (!is_kept[source]) ++source;
      copied_columns_[slot] = copied_columns_[source];
      slots_[copied_columns_[slot]] = slot;
      moves.emplace_back(source++, slot);
    }
    copied_columns_.resize(kept_count);
    copies_->shrink(kept_count, moves);
    if (rounded_copies_) rounded_copies_->shrink(kept_count, moves);
  }

  void prepare_single_precision() override {
    if (!copies_ || rounded_copies_ ||
        !std::ranges::all_of(design_.all_columns,
                             [&](std::int32_t column) { return fits_float(column); }))
      return;
    rounded_copies_.emplace(design_.data.row_count(), design_.execution);
    extend_rounded_copies();
  }

  double get_center(std::int32_t column) const override { return design_.means[column]; }

  StoredSize get_size(linalg::IndexSpan slots) const override { return {double(slots.size())}; }
  std::int64_t get_block_row_count(std::int64_t used_column_count) const override {
    const std::int64_t min_count =
        needs_consecutive_slots() ? kMinDenseBlockRows : kMinColumnPieceLength;
    return std::clamp(kDenseBlockElements / (used_column_count + 1) / 8 * 8, min_count,
                      kMaxDenseBlockRows);
  }

  void add_scores(Range rows, linalg::IndexSpan slots, const double* coefs, double* scores,
                  linalg::Precision precision) const override {
    view_columns(precision).add_scores(rows, slots, coefs, scores);
  }
  void add_correlations(Range rows, linalg::IndexSpan slots, const double* vector, double* sums,
                        linalg::Precision precision) const override {
    view_columns(precision).add_correlations(rows, slots, vector, sums);
  }
  void add_weighted_squares(Range rows, linalg::IndexSpan slots, const double* weights,
                            double* sums) const override {
    view_columns(linalg::Precision::float32).add_weighted_squares(rows, slots, weights, sums);
  }
  linalg::DenseMatrix compute_weighted_products(linalg::IndexSpan a, linalg::IndexSpan b,
                                                std::span<const double> weights) const override {
    return view_columns(linalg::Precision::float64)
        .compute_weighted_products(a, b, weights, design_.execution);
  }

 private:
  DenseColumns view_columns(linalg::Precision precision) const {
    if (rounded_copies_ && precision == linalg::Precision::float32)
      return {rounded_copies_->make_operand(), true};
    return {copies_ ? copies_->make_operand() : matrix_, needs_consecutive_slots()};
  }

  bool fits_float(std::int32_t column) const {
    const double scale = design_.scales[column];
    const double variance = design_.squared_norms[column] / (scale * scale * design_.total_weight);
    return scale == 0 || (variance < kMaxFloatVariance && variance > 1 / kMaxFloatVariance);
  }

  void extend_rounded_copies() {
    const std::int64_t first = rounded_copies_->column_count();
    const linalg::IndexSpan new_slots =
        linalg::IndexSpan(design_.all_columns).subspan(first, copies_->column_count() - first);
    rounded_copies_->append_columns(copies_->make_operand(), new_slots);
  }

  void read_in_place() {
    copies_.reset();
    rounded_copies_.reset();
    copied_columns_.clear();
    slots_ = design_.all_columns;
  }

  linalg::Operand matrix_;  // X − means
  std::vector<std::int32_t> copied_columns_;
  std::optional<ColumnCopies<double>> copies_;
  std::optional<ColumnCopies<float>> rounded_copies_;
};

}  // namespace

std::unique_ptr<ColumnStore> ColumnStore::create(const Design& design) {
  if (design.data.is_sparse()) return create_sparse_store(design);
  return std::make_unique<DenseStore>(design);
}

}  // namespace inshi::linear
