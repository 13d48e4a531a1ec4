// Concatenates blocks of entries into a compressed sparse row matrix.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "encoding/columns.hpp"
#include "runtime/parallel.hpp"

namespace inshi::encoding {

template <class Index, class Number>
struct CsrOutput {
  std::span<Index> offsets;  ///< [rows + 1]
  std::span<Index> indices;  ///< [entries]
  std::span<Number> values;  ///< [entries]
};

/// It counts first and writes second, so that the caller can choose the index type and allocate.
class RowAssembler {
 public:
  /// Checks that each block has `row_count` rows, and counts the entries. Within a row, the columns
  /// of successive blocks must ascend. `blocks` must outlive the assembler.
  RowAssembler(std::span<const EntryBlock> blocks, std::int64_t row_count,
               const Execution& execution);

  std::int64_t entry_count() const { return task_offsets_.back(); }

  /// Each row's column indices come out sorted.
  template <class Index, class Number>
  void write_rows(const CsrOutput<Index, Number>& output, const Execution& execution) const;

 private:
  std::span<const EntryBlock> blocks_;
  std::int64_t row_count_;
  std::vector<std::int64_t> task_offsets_;  // [tasks + 1]: each task's first entry
};

}  // namespace inshi::encoding
