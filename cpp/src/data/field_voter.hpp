// Finds each column's field in one pass. Hashing may put an index in several fields; it is assigned
// the one that has most of its entries, by Boyer and Moore's majority vote.
#pragma once

#include <cstdint>
#include <vector>

#include "data/line_parser.hpp"
#include "inshi/buffer.hpp"

namespace inshi::data {

class FieldVoter {
 public:
  void reserve_columns(std::size_t column_count);
  /// `column` must be reserved.
  void add_vote(std::int64_t column, std::int32_t field) {
    const std::uint32_t previous = vote_margins_[column];
    // The margin is stored plus one, so that 0 marks a column without votes.
    const std::uint32_t margin = previous - (previous > 0);
    if (margin == 0) fields_[column] = field;
    const bool is_match = fields_[column] == field;
    vote_margins_[column] = is_match ? margin + 2 : margin;
    mismatch_count_ += !is_match;
    repeat_count_ += previous > 0;
    ++entry_count_;
  }
  void add_votes(const ParsedLines& lines);
  /// Whether some columns have several votes, and nearly all of those agree.
  bool are_repeats_consistent() const;
  /// Throws if each field appears to have its own index space.
  void check_shared_index_space() const;
  /// [columns]. Later votes may change it.
  Buffer<std::int32_t> get_majority_fields(std::size_t column_count) const {
    return column_count <= fields_.size() ? fields_.prefix(column_count)
                                          : fields_.copy_resized(column_count);
  }

 private:
  /// A low index is 0 or 1, where an index space starts.
  enum FieldFlag : std::uint8_t { kHasEntries = 1, kHasLowIndex = 2 };

  Buffer<std::int32_t> fields_;
  Buffer<std::uint32_t> vote_margins_;
  std::vector<std::uint8_t> field_flags_ = std::vector<std::uint8_t>(kMaxFieldIndex + 1);
  std::int64_t entry_count_ = 0;
  std::int64_t repeat_count_ = 0;  ///< the entries that are not the first of their column
  std::int64_t mismatch_count_ = 0;
};

}  // namespace inshi::data
