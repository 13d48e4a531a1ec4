#include "data/field_voter.hpp"

#include <algorithm>

#include "runtime/parameter_error.hpp"

namespace inshi::data {
namespace {

/// Hash collisions make less than this fraction of the entries disagree with their column's field.
constexpr double kMaxMismatchFraction = 0.25;

}  // namespace

void FieldVoter::reserve_columns(std::size_t column_count) {
  if (column_count <= fields_.size()) return;
  const std::size_t capacity = std::max(column_count, fields_.size() + fields_.size() / 2);
  fields_ = fields_.copy_resized(capacity);
  vote_margins_ = vote_margins_.copy_resized(capacity);
}

void FieldVoter::add_votes(const ParsedLines& lines) {
  reserve_columns(lines.max_index + 1);
  for (std::size_t entry = 0; entry < lines.entry_count; ++entry) {
    const std::int32_t column = lines.indices[entry];
    const std::int32_t field = lines.fields[entry];
    field_flags_[field] |= column <= 1 ? kHasEntries | kHasLowIndex : kHasEntries;
    add_vote(column, field);
  }
}

bool FieldVoter::are_repeats_consistent() const {
  return double(mismatch_count_) < kMaxMismatchFraction * double(repeat_count_);
}

void FieldVoter::check_shared_index_space() const {
  const auto field_count = field_flags_.size() - std::ranges::count(field_flags_, 0);
  const std::size_t low_index_field_count =
      std::ranges::count(field_flags_, kHasEntries | kHasLowIndex);
  if (mismatch_count_ == 0 || (mismatch_count_ <= kMaxMismatchFraction * entry_count_ &&
                               2 * low_index_field_count <= field_count))
    return;
  const auto last_field = std::find_if(field_flags_.rbegin(), field_flags_.rend(), std::identity());
  throw runtime::ParameterError(
      {"its fields use the same indices for different features: pass ",
       runtime::ParameterReference{"n_fields", std::int64_t(field_flags_.rend() - last_field)}});
}

}  // namespace inshi::data
