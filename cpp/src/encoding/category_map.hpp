// Maps an id to an encoded column, through a vocabulary or by hashing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoding/columns.hpp"
#include "encoding/id_vocabulary.hpp"
#include "encoding/missing_tokens.hpp"

namespace inshi::encoding {

/// In every method, `column` is the input column's name, for messages.
struct CategoryMap {
  /// Replaces a missing-value token that `fit` did not see. This applies to a whole cell, and not
  /// to a member of a set, because only whole cells are read differently by different libraries.
  Id resolve_alias(Id cell) const {
    cell.text = resolve_token_alias(cell.text, missing_tokens);
    return cell;
  }

  bool is_missing(const Id& id) const {
    if (id.text.empty()) return true;
    return vocabulary.is_non_string() && !id.is_non_string && is_numeric_missing_token(id.text);
  }

  /// Whether `id` is neither missing nor in the vocabulary. With hashing, no id is unknown.
  bool is_unknown(const Id& id, std::string_view column) const {
    return !bucket_count && !is_missing(id) && vocabulary.find(id, column) == IdIndex::kUnknown;
  }

  /// Returns the encoded column of `id`, or `kNoEntry`.
  std::int32_t find_code(const Id& id, std::string_view column) const {
    if (is_missing(id)) return missing_code;
    // No vocabulary records the form in which `fit` saw a value, so all forms share a bucket.
    if (bucket_count)
      return hash_to_bucket(canonicalize_id(vocabulary.convert_ticks(id)), *bucket_count);
    const std::int32_t code = vocabulary.find(id, column);
    return code == IdIndex::kUnknown ? unknown_code : code;
  }

  IdVocabulary vocabulary;                  ///< with hashing, it has no ids, only their type
  std::vector<std::string> missing_tokens;  ///< those of `kMissingTokens` that `fit` saw
  std::optional<std::int32_t> bucket_count = {};
  std::int32_t unknown_code = kNoEntry;  ///< the column of infrequent and unknown ids
  std::int32_t missing_code = kNoEntry;
  std::int64_t width = 0;
};

}  // namespace inshi::encoding
