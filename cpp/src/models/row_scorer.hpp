// Converts a matrix's rows to the kernels' form, and scores them. Each object serves one thread,
// and reuses its buffers from call to call.
#pragma once

#include <vector>

#include "data/row_reader.hpp"
#include "inshi/fm.hpp"
#include "kernels/kernels.hpp"

namespace inshi::models {

class KernelRowReader {
 public:
  /// The result is valid until the next call.
  kernels::Rows read(const Matrix& matrix, const Centers& centers, Range range);
  /// The value of an entry of the last result, before it was rounded to float.
  double get_value(std::size_t entry) const { return reader_.last_block().value(entry); }

 private:
  data::RowReader reader_;
  std::vector<float> values_;
};

class RowScorer {
 public:
  /// Writes each row's score, without the intercept.
  void score(const FmModel& model, const kernels::Rows& rows, float* scores);
  void reserve(std::size_t entry_count) {
    embedding_indices_.reserve(entry_count + kernels::kLookahead);
    fields_.reserve(entry_count);
  }

 private:
  void score_field_aware(const FmModel& model, kernels::Parameters parameters, kernels::Rows rows,
                         float* scores);

  Buffer<float> scratch_;
  std::vector<std::uint32_t> embedding_indices_;
  std::vector<std::uint16_t> fields_;
  std::vector<float> linear_terms_;
};

}  // namespace inshi::models
