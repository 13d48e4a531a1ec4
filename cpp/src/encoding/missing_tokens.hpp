// Strings such as "NA", which pandas reads as missing values and other readers as strings.
//
// A feature records which of these tokens `fit` saw, where "" is a missing value proper. Any other
// token is an alias of the first that it saw, or else of "". The result then does not depend on
// which library read the data.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "encoding/strings.hpp"
#include "inshi/vocabulary.hpp"

namespace inshi::encoding {

/// The default `na_values` of `pandas.read_csv`.
inline constexpr auto kMissingTokens = std::to_array<std::string_view>(
    {"", "NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan", "<NA>", "#N/A", "#N/A N/A",
     "#NA", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"});

/// The tokens, in lowercase, that are always missing in a column of numbers or times: those of
/// pandas, of spreadsheets and of database dumps. In a column of strings, "NA" may be Namibia.
inline constexpr auto kNumericMissingTokens = std::to_array<std::string_view>(
    {"",         "na",  "n/a",  "<na>",    "nan",     "nat",     "null",    "none",   "?",
     "-",        "\\n", "#n/a", "#div/0!", "#value!", "#ref!",   "#num!",   "#name?", "#null!",
     "#n/a n/a", "#na", "-nan", "1.#ind",  "-1.#ind", "1.#qnan", "-1.#qnan"});

/// Ignores case and surrounding whitespace.
inline bool is_numeric_missing_token(std::string_view text) {
  const std::string_view trimmed = trim_whitespace(text);
  return std::ranges::any_of(kNumericMissingTokens, [&](std::string_view token) {
    return equals_ignoring_case(trimmed, token);
  });
}

/// Returns those of `kMissingTokens` that are in `ids`.
inline std::vector<std::string> find_missing_tokens(const IdIndex& ids) {
  std::vector<std::string> tokens;
  for (const std::string_view token : kMissingTokens) {
    if (ids.find(token) != IdIndex::kUnknown) tokens.emplace_back(token);
  }
  return tokens;
}

/// Returns `text`, or the token that it is an alias of, given the tokens that `fit` saw.
inline std::string_view resolve_token_alias(std::string_view text,
                                            std::span<const std::string> fitted_tokens) {
  const bool is_alias = std::ranges::find(kMissingTokens, text) != kMissingTokens.end() &&
                        std::ranges::find(fitted_tokens, text) == fitted_tokens.end();
  if (!is_alias) return text;
  return fitted_tokens.empty() ? std::string_view() : fitted_tokens.front();
}

}  // namespace inshi::encoding
