// The training rows, in memory or on disk, as a sequence of segments. Each segment fits in memory
// and is a uniform random sample. Rows that are already in memory are one segment.
#pragma once

#include <functional>

#include "data/selection.hpp"
#include "inshi/row_store.hpp"

namespace inshi::data {

class Segments {
 public:
  Segments(Selection rows)
      : first_segment_(std::move(rows)), row_count_(first_segment_.row_count) {}
  /// `store` and `execution` must outlive this object.
  Segments(const RowStore& store, const Execution& execution);

  std::int64_t row_count() const { return row_count_; }
  std::int64_t column_count() const { return first_segment_.data.features.column_count(); }
  /// The first segment stays in memory.
  const Selection& first_segment() const { return first_segment_; }
  /// Null if the rows are in memory.
  const RowStore* store() const { return store_; }

  /// Reads each segment in turn. Unless `with_entries`, only targets and weights are read.
  void for_each(const std::function<void(const Selection&)>& visit_segment,
                bool with_entries = true) const;

  /// Keeps only the rows that each segment's mask marks. They must be selected already.
  void restrict_to(std::vector<Buffer<std::uint8_t>> masks);

  /// Removes and returns validation rows, as `split_holdout` does, from the first segment only.
  Selection extract_holdout(double fraction, bool stratify, std::uint64_t seed,
                            const Execution& execution);

  std::uint64_t fingerprint() const;

 private:
  const RowStore* store_ = nullptr;
  const Execution* execution_ = nullptr;
  std::int64_t segment_count_ = 1;
  RowStore::Sample first_segment_storage_;
  Selection first_segment_;
  std::int64_t row_count_ = 0;
  std::vector<Buffer<std::uint8_t>> masks_;  // [segments], or empty
};

/// Hashes of the arrays in their stored precision.
std::uint64_t compute_fingerprint(const Matrix& matrix, std::uint64_t hash = 0);
std::uint64_t compute_fingerprint(const Dataset& data, std::uint64_t hash = 0);

}  // namespace inshi::data
