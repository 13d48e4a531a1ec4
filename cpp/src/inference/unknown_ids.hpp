// Counts the raw rows with ids that an encoder did not see during `fit`, as
// `Primitive::count_unknown_rows` does for Arrow columns. It does not support event features.
#pragma once

#include <string>
#include <vector>

#include "encoding/encoder.hpp"
#include "inference/input_table.hpp"

namespace inshi::inference {

/// The rows whose id is not in one primitive's vocabulary.
struct UnknownIdCount {
  std::string column;
  std::int64_t row_count = 0;
  bool has_infrequent = false;  ///< whether such an id may have been infrequent during `fit`
  bool is_numeric = false;      ///< whether the primitive has no vocabulary
};

/// Returns a count for each primitive of `encoder`.
std::vector<UnknownIdCount> count_unknown_ids(const encoding::Encoder& encoder,
                                              const encoding::ColumnNames& names,
                                              const InputTable& table);

}  // namespace inshi::inference
