#include "encoding/id_vocabulary.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "encoding/missing_tokens.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {
namespace {

IdIndex read_id_index(const serialization::Node& state) {
  const auto offsets = state["offsets"].as_array<std::int64_t>();
  const auto bytes = state["data"].as_array<std::uint8_t, char>();
  const auto slots = state["slots"].as_array<std::int32_t, std::uint32_t>();
  require<BadModel>(!offsets.empty() && std::has_single_bit(slots.size()) &&
                        offsets.size() <= slots.size() &&
                        slots.size() - 1 <= std::numeric_limits<std::uint32_t>::max(),
                    "an id vocabulary has ", offsets.size(), " offsets and ", slots.size(),
                    " hash slots, expected a power of two of slots and no more offsets");
  return {offsets, {bytes.data(), bytes.size()}, slots};
}

std::optional<std::int64_t> read_ticks_per_second(const serialization::Node& state) {
  if (!state.contains("ticks_per_second")) return std::nullopt;
  const double rate = state["ticks_per_second"].as_double();
  require<BadModel>(rate >= 1 && rate <= 1e9, "an id vocabulary has ticks_per_second=", rate,
                    ", expected 1 to 1e9");
  return std::int64_t(rate);
}

}  // namespace

IdVocabulary::IdVocabulary(const IdIndex& index, bool is_non_string,
                           std::optional<std::int64_t> ticks_per_second)
    : index_(index),
      is_non_string_(is_non_string),
      ticks_per_second_(ticks_per_second),
      has_times_(index.size() > 0 && parse_time_id(index[0])) {}

IdVocabulary::IdVocabulary(const serialization::Node& state)
    : IdVocabulary(read_id_index(state), state["typed"].as_bool(), read_ticks_per_second(state)) {}

Id IdVocabulary::read_id(const Value& value, IdFormatter& formatter,
                         std::string_view column) const {
  constexpr double kMaxSeconds = 1e12;  // whose microseconds fit in 64 bits
  const double* seconds = std::get_if<double>(&value.content);
  if (seconds && std::abs(*seconds) < kMaxSeconds) {
    if (ticks_per_second_) return {formatter.format(std::round(*seconds * 1e9) / 1e9), true, 1};
    if (has_times_) {
      thread_local std::string buffer;
      return {compute_value_key(Timestamp{std::llround(*seconds * 1e6)}, buffer), true};
    }
  }
  const std::string_view text = formatter.format(value, column);
  if (has_times_ && is_non_string_ && value.is_string()) {
    // Python parses more date formats than ISO 8601, so calling this id unknown could be wrong.
    require(index_.find(text) != IdIndex::kUnknown || parse_time_id(text) ||
                is_numeric_missing_token(text),
            "column '", column, "' has times as ids, so pass a time such as 2024-01-31T09:30:00, ",
            "not '", text, "'");
  }
  return {text, !value.is_string()};
}

std::int32_t IdVocabulary::find(const Id& id, std::string_view column) const {
  const std::string_view text = convert_ticks(id);
  const std::int32_t code = index_.find(text);
  if (code != IdIndex::kUnknown || text.empty()) return code;
  if (is_non_string_) return find_among_non_strings(id.is_non_string ? text : normalize_id(text));
  return id.is_non_string ? find_among_strings(text, column) : IdIndex::kUnknown;
}

std::int32_t IdVocabulary::find(const Value& value, std::string_view column) const {
  IdFormatter formatter;
  return find(read_id(value, formatter, column), column);
}

std::int32_t IdVocabulary::find_missing_id() const {
  std::int32_t result = IdIndex::kUnknown;
  for (const std::string_view token : kMissingTokens) {
    const std::int32_t code = index_.find(token);
    if (code == IdIndex::kUnknown) continue;
    if (result != IdIndex::kUnknown) return IdIndex::kUnknown;
    result = code;
  }
  return result;
}

std::string_view IdVocabulary::convert_id(const Id& id, std::string_view column) const {
  if (const std::int32_t code = find(id, column); code != IdIndex::kUnknown) return index_[code];
  if (!is_non_string_) return convert_ticks(id);
  const std::string_view text = id.is_non_string ? convert_ticks(id) : normalize_id(id.text);
  const std::optional<std::string_view> equivalent = find_boolean_equivalent(text);
  if (!equivalent || size() == 0) return text;
  const bool has_booleans =
      index_.find("true") != IdIndex::kUnknown || index_.find("false") != IdIndex::kUnknown;
  const bool is_boolean = text == "true" || text == "false";
  return is_boolean == has_booleans ? text : *equivalent;
}

std::string_view IdVocabulary::convert_ticks(const Id& id) const {
  if (!id.ticks_per_second || !ticks_per_second_ || id.ticks_per_second == ticks_per_second_)
    return id.text;
  return rescale_ticks(id.text, *id.ticks_per_second, *ticks_per_second_);
}

IdVocabulary::ValueKeyTable IdVocabulary::build_value_key_table() const {
  ValueKeyTable table;
  const bool has_only_integers = is_non_string_ && !depends_on_source_type(index_.bytes) &&
                                 index_.bytes.find('.') == std::string_view::npos;
  if (has_only_integers) return table;
  std::string buffer;
  for (std::int32_t code = 0; code < size(); ++code) {
    const std::string_view key = compute_value_key(index_[code], buffer);
    if (key != index_[code] && table.keys.add(key) == std::ssize(table.codes))
      table.codes.push_back(code);
  }
  return table;
}

/// Looks only at the ids that differ from their key.
std::int32_t IdVocabulary::find_by_value_key(std::string_view key) const {
  const ValueKeyTable& table = value_key_table_->get([&] { return build_value_key_table(); });
  const std::int32_t index = table.keys.find(key);
  return index == IdIndex::kUnknown ? index : table.codes[index];
}

std::int32_t IdVocabulary::find_equal_value(std::string_view text) const {
  thread_local std::string buffer;
  const std::string_view key = compute_value_key(text, buffer);
  const std::int32_t code = index_.find(key);
  return code != IdIndex::kUnknown ? code : find_by_value_key(key);
}

/// `text` is normalized.
std::int32_t IdVocabulary::find_among_non_strings(std::string_view text) const {
  std::int32_t code = find_equal_value(text);
  const std::optional<std::string_view> equivalent = find_boolean_equivalent(text);
  if (code == IdIndex::kUnknown && equivalent) code = index_.find(*equivalent);
  return code;
}

/// `text` was formatted from a non-string value, and has no exact match.
std::int32_t IdVocabulary::find_among_strings(std::string_view text,
                                              std::string_view column) const {
  for (const std::string_view boolean : {"True", "False", "TRUE", "FALSE"}) {
    if (!equals_ignoring_case(boolean, text)) continue;
    if (const std::int32_t code = index_.find(boolean); code != IdIndex::kUnknown) return code;
  }
  reject_ambiguous_id(text, column);
  return depends_on_source_type(text) ? find_equal_value(text) : IdIndex::kUnknown;
}

/// If `fit` saw the string "007", the number 7 is most likely that id as a reader has parsed it.
/// It could also be "07", so it is neither matched nor treated as a new id.
void IdVocabulary::reject_ambiguous_id(std::string_view text, std::string_view column) const {
  for (const std::string_view candidate : {text, find_boolean_equivalent(text).value_or(text)}) {
    std::int32_t code = index_.find(candidate);
    if (code == IdIndex::kUnknown) code = find_by_value_key(candidate);
    if (code == IdIndex::kUnknown || normalize_id(index_[code]) != candidate) continue;
    fail("column '", column, "' has ", text, ", but was fitted on strings such as '", index_[code],
         "': pass it as a string too");
  }
}

}  // namespace inshi::encoding
