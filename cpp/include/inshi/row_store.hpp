// Rows on disk, for data that is larger than memory. They may be appended in any order, even sorted
// by label: each batch is shuffled as it is written, and a sample takes a slice of every batch.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"

namespace inshi {

namespace runtime {
class ScratchFile;
}

class RowStore {
 public:
  /// Its files in `directory` are unlinked, so nothing remains there however the process ends.
  explicit RowStore(const std::filesystem::path& directory);

  /// Batches may differ in their column counts. Tens of megabytes is a good batch size.
  void append(const Dataset& batch, const Execution& execution = {});

  std::int64_t row_count() const { return row_count_; }
  std::int64_t entry_count() const { return entry_count_; }
  const std::filesystem::path& directory() const { return directory_; }
  /// A hash of all that was appended.
  std::uint64_t fingerprint() const { return fingerprint_; }

  /// The maximum over the batches. The caller may increase it.
  std::int64_t column_count = 0;

  /// Maps labels to 0 or 1 and applies class weights on reading, since the classes are known only
  /// after the last batch.
  struct LabelMapping {
    double positive;                        ///< the label that becomes 1
    std::map<double, double> weights = {};  ///< by label, for every label; or empty for ones
  };
  std::optional<LabelMapping> label_mapping;
  /// Whether rows are read back scaled to unit L2 norm.
  bool normalize_rows = false;

  /// Rows in CSR form.
  struct Sample {
    Buffer<std::int64_t> offsets;
    Buffer<std::int32_t> indices;
    Buffer<double> values;
    Buffer<float> ones;  ///< replaces `values` when every value is 1
    Buffer<double> targets;
    Buffer<double> weights;

    Dataset dataset(std::int64_t column_count) const;
  };
  /// The largest `part_count` for which no sample is empty.
  std::int64_t max_part_count() const { return max_part_count_; }
  /// Reads one of `part_count` disjoint random samples. Unless `with_entries`, its rows have only
  /// targets and weights.
  Sample read_sample(std::int64_t part, std::int64_t part_count, bool with_entries,
                     const Execution& execution = {}) const;

 private:
  /// A batch's size, and the byte offset of each of its arrays in the file.
  struct Batch {
    std::int64_t row_count;
    std::int64_t offsets, indices, targets;
    std::optional<std::int64_t> values, weights;
  };

  std::filesystem::path directory_;
  std::shared_ptr<runtime::ScratchFile> file_;
  std::vector<Batch> batches_;
  std::int64_t row_count_ = 0;
  std::int64_t entry_count_ = 0;
  std::int64_t max_part_count_ = 0;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace inshi
