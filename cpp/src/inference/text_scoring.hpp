// Scores lines of text in one pass, for the command line's direct path. A function returns nullopt
// for any text that the general readers might read otherwise, or reject.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inference/predictor.hpp"
#include "inference/unknown_ids.hpp"

namespace inshi::inference {

/// Where the model's columns are in each line.
struct TextLayout {
  char separator;
  int cell_count;
  std::vector<int> cell_indices;  ///< [columns]
  std::vector<bool> is_text;      ///< [columns]: whether its cells are ids that stay strings
};

struct TextPredictions {
  std::vector<double> predictions = {};
  std::int64_t unknown_pair_count = 0;  ///< a recommender's rows with an unknown user or item
  std::vector<UnknownIdCount> unknown_ids = {};  ///< [primitives]
};

/// `lines` has no header and no quotes, and each line ends in a line feed.
std::optional<TextPredictions> predict_table(const Predictor& predictor, std::string_view lines,
                                             const TextLayout& layout, const Execution& execution);

std::optional<TextPredictions> predict_libsvm(const Predictor& predictor, std::string_view text,
                                              std::int64_t feature_count,
                                              const Execution& execution);

/// Appends `value` to `output` as the general CSV writer would. Returns false for a value that the
/// writer would quote or escape, or whose notation may differ.
bool append_plain_cell(const Value& value, std::string& output);

}  // namespace inshi::inference
