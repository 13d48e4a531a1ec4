// libsvm, svmlight and libFM text: `target [qid:n] index:value ... [# comment]`. libffm's has
// `field:index:value`. Spaces, tabs or commas separate the tokens. Invalid text throws
// std::invalid_argument, which names the first invalid line and what was expected there.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi {

struct LibsvmRows {
  std::int64_t columns = 0;           ///< the largest column index so far, plus one
  Buffer<std::int64_t> offsets = {};  ///< [rows + 1]
  Buffer<std::int32_t> indices = {};  ///< in the order written
  Buffer<double> values = {};
  Buffer<double> targets = {};
  bool ascending = true;  ///< whether every row's indices are strictly ascending
  /// [columns], for libffm text: the field that most of the column's entries have.
  Buffer<std::int32_t> fields = {};

  Dataset dataset() const { return {Matrix::sparse(columns, offsets, indices, values), targets}; }
};

struct LibsvmDialect {
  bool with_fields = false;
  /// The number of fields, if each has its own index space: the column is then index × field_count
  /// + field. With 0, the column is the index.
  int field_count = 0;
  /// Whether a row may omit its target, as in a file to predict. Its target is then NaN.
  bool allow_missing_targets = false;
};

/// Parses one or more files incrementally, in chunks of any size.
class LibsvmReader {
 public:
  explicit LibsvmReader(LibsvmDialect dialect = {});
  ~LibsvmReader();

  /// Parses the next chunk of a file. After an exception the reader must not be used again.
  void read(std::string_view text, const Execution& execution = {});
  void end_file(const Execution& execution = {});
  /// Reserves capacity for the rows in about `bytes` more text, to avoid reallocation.
  void reserve(std::int64_t bytes);
  /// Moves out the rows parsed since the previous call.
  LibsvmRows release_rows();

 private:
  class State;
  std::unique_ptr<State> state_;
};

LibsvmRows parse_libsvm(std::string_view text, const Execution& execution = {});
LibsvmRows parse_libffm(std::string_view text, const Execution& execution = {});

}  // namespace inshi
