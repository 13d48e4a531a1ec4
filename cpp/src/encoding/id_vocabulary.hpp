// Finds an id among those that `fit` saw, whichever type each side was read as.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "encoding/ids.hpp"
#include "inshi/value.hpp"
#include "inshi/vocabulary.hpp"
#include "runtime/lazy.hpp"
#include "serialization/description.hpp"

namespace inshi::encoding {

/// A view of fitted ids. An id's code is its index. In every method, `column` is for messages.
class IdVocabulary {
 public:
  IdVocabulary(const IdIndex& index, bool is_non_string,
               std::optional<std::int64_t> ticks_per_second);
  /// `state` is a saved `Ids` object.
  explicit IdVocabulary(const serialization::Node& state);

  const IdIndex& index() const { return index_; }
  std::int32_t size() const { return index_.size(); }
  /// Whether `fit` saw numbers, booleans or times, so that the string "007" is the id 7.
  bool is_non_string() const { return is_non_string_; }
  /// The unit, if the ids are the ticks of durations.
  std::optional<std::int64_t> ticks_per_second() const { return ticks_per_second_; }

  /// Converts a row's value. A `double` is in seconds if the ids are times or durations. The result
  /// is valid until the next call with `formatter` or on this thread.
  Id read_id(const Value& value, IdFormatter& formatter, std::string_view column) const;

  /// Returns the code of `id`, or `IdIndex::kUnknown`. Throws if `id` is a number or a boolean that
  /// the vocabulary has only as a different string, such as 7 for "007".
  std::int32_t find(const Id& id, std::string_view column) const;
  std::int32_t find(const Value& value, std::string_view column) const;

  /// Returns the code that a missing value denotes in a recommender: that of the only id which is
  /// a token such as "NA", since pandas reads it as missing. Otherwise `IdIndex::kUnknown`.
  std::int32_t find_missing_id() const;

  /// Returns the string under which `id` is stored, or would be if it were added.
  std::string_view convert_id(const Id& id, std::string_view column) const;

  /// Returns the string of `id`, in the vocabulary's unit if both are durations.
  std::string_view convert_ticks(const Id& id) const;

 private:
  /// The ids that differ from their `compute_value_key`.
  struct ValueKeyTable {
    Vocabulary keys;
    std::vector<std::int32_t> codes;  // [keys]
  };

  ValueKeyTable build_value_key_table() const;
  std::int32_t find_by_value_key(std::string_view key) const;
  std::int32_t find_equal_value(std::string_view text) const;
  std::int32_t find_among_non_strings(std::string_view text) const;
  std::int32_t find_among_strings(std::string_view text, std::string_view column) const;
  void reject_ambiguous_id(std::string_view text, std::string_view column) const;

  IdIndex index_;
  bool is_non_string_;
  std::optional<std::int64_t> ticks_per_second_;
  bool has_times_;
  // Built for the first id without an exact match, so that loading takes no pass over the ids.
  std::shared_ptr<runtime::Lazy<ValueKeyTable>> value_key_table_ =
      std::make_shared<runtime::Lazy<ValueKeyTable>>();
};

}  // namespace inshi::encoding
