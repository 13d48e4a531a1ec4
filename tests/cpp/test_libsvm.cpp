#include <cmath>
#include <vector>

#include "inshi/inshi.hpp"
#include "inshi/train_ffm.hpp"
#include "runtime/errors.hpp"
#include "testing.hpp"

using namespace inshi;

TEST(parser_accepts_comments_qid_tabs_and_crlf) {
  const LibsvmRows rows =
      parse_libsvm("# title\r\n+1 qid:12345678901234567 7:1\t2:.5e1 # note\r\n\r\n-1");
  CHECK(std::ranges::equal(rows.targets, std::vector{1, -1}));
  CHECK(std::ranges::equal(rows.offsets, std::vector{0, 2, 2}));
  CHECK(std::ranges::equal(rows.indices, std::vector{7, 2}));
  CHECK(std::ranges::equal(rows.values, std::vector{1, 5}));
  CHECK(rows.columns == 8 && !rows.ascending);
}

TEST(commas_separate_tokens_and_targets_may_be_missing) {
  LibsvmReader reader({.allow_missing_targets = true});
  reader.read("7:1,2:.5\n-1,3:2,\nqid:4 5:1\n");
  const LibsvmRows rows = reader.release_rows();
  CHECK(std::isnan(rows.targets[0]) && rows.targets[1] == -1 && std::isnan(rows.targets[2]));
  CHECK(std::ranges::equal(rows.offsets, std::vector{0, 2, 3, 4}));
  CHECK(std::ranges::equal(rows.indices, std::vector{7, 2, 3, 5}));
  CHECK(std::ranges::equal(rows.values, std::vector{1.0, 0.5, 2.0, 1.0}));
}

TEST(indices_of_every_length_are_parsed) {
  for (std::int32_t index = 2147483646; index > 0; index /= 7) {
    const std::string text = concat("0 ", index, ":1 0", index, ":1 ", index, ":1");
    CHECK(std::ranges::equal(parse_libsvm(text).indices, std::vector(3, index)));
  }
}

TEST(column_is_assigned_its_majority_field) {
  const std::string majority_line = "1 0:5:1 1:6:1 2:7:1\n";
  const LibsvmRows rows =
      parse_libffm("1 2:6:1\n" + majority_line + majority_line + "1 0:6:1\n" + majority_line);
  CHECK(std::ranges::equal(rows.fields, std::vector{0, 0, 0, 0, 0, 0, 1, 2}));
}

TEST(row_store_samples_partition_the_rows_uniformly) {
  RowStore store(std::filesystem::temp_directory_path());
  constexpr int kBatchRowCount = 600;
  for (const int label : {0, 1}) {  // a batch of ones, and one of other values
    std::string text;
    for (int row = label * kBatchRowCount; row < (label + 1) * kBatchRowCount; ++row)
      text += concat(row, " ", row, ":", 1 + label, "\n");
    store.append(parse_libsvm(text).dataset());
  }
  std::vector<int> read_counts(2 * kBatchRowCount);
  for (int part = 0; part < 3; ++part) {
    const RowStore::Sample rows = store.read_sample(part, 3, true);
    double mean = 0;
    for (std::size_t row = 0; row < rows.targets.size(); ++row) {
      CHECK(rows.offsets[row] == std::int64_t(row) && rows.indices[row] == rows.targets[row]);
      CHECK(rows.values[row] == 1 + (rows.targets[row] >= kBatchRowCount));
      ++read_counts[rows.indices[row]];
      mean += rows.targets[row] / double(rows.targets.size());
    }
    testing::check_near(mean, kBatchRowCount, 30);
  }
  CHECK(std::ranges::count(read_counts, 1) == 2 * kBatchRowCount &&
        store.column_count == 2 * kBatchRowCount);
}

TEST(fields_are_inferred_from_positions_in_the_line) {
  const LibsvmRows rows = parse_libsvm("1 3:1 0:1\n0 1:1 2:1\n1 3:1 2:1\n0 1:1 0:1\n1 5:1 0:1\n");
  const Fields fields = infer_fields(rows.dataset().features.get_flat_matrix());
  CHECK(fields.count == 2);
  CHECK(std::ranges::equal(fields.by_column, std::vector{1, 0, 1, 0, 0, 0}));
  CHECK(train_ffm(rows.dataset(), {.loss = Loss::logistic}).kind() == "FFMClassifier");
}

TEST(fields_of_sorted_rows_are_runs_of_columns) {
  const LibsvmRows rows = parse_libsvm("1 0:1 3:1\n0 1:1 2:1 4:1\n");
  const Fields fields = infer_fields(rows.dataset().features.get_flat_matrix());
  CHECK(std::ranges::equal(fields.by_column, std::vector{0, 0, 1, 1, 2}));
}
