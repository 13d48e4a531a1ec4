#include "inshi/row_store.hpp"

#include <cmath>
#include <numeric>

#include "data/selection.hpp"
#include "runtime/errors.hpp"
#include "runtime/files.hpp"
#include "runtime/hash.hpp"
#include "runtime/random.hpp"

namespace inshi::data {
namespace {

/// Validates and canonicalizes the rows, and copies them in a random order.
RowStore::Sample shuffle_rows(const Dataset& data, runtime::Random random,
                              const Execution& execution) {
  const Matrix& matrix = data.features.get_flat_matrix();
  const std::int64_t row_count = matrix.rows();
  const std::int64_t part_count = runtime::get_running_thread_count(execution);
  require(row_count <= std::numeric_limits<std::uint32_t>::max(),
          "a batch must have fewer than 2^32 rows, got ", row_count);
  std::vector<std::uint32_t> destinations(row_count);
  std::iota(destinations.begin(), destinations.end(), 0);
  random.shuffle(std::span(destinations));

  const Centers no_centers;
  const Selection all_rows = {data, {}, row_count};
  const auto for_each_row = [&](auto visit_row) {
    parallel_for(execution, part_count, [&](std::int64_t part, const Worker& worker) {
      RowReader(matrix, no_centers)
          .for_each_block(runtime::get_partition_range(row_count, part, part_count), worker,
                          [&](const RowBlock& block) {
                            all_rows.for_each_row(block, [&](std::int64_t row, std::size_t first,
                                                             std::uint32_t length) {
                              visit_row(block, row, first, length);
                            });
                          });
    });
  };

  RowStore::Sample output;
  output.offsets = Buffer<std::int64_t>(row_count + 1);
  std::atomic<bool> has_values = false;
  for_each_row([&](const RowBlock& block, std::int64_t row, std::size_t, std::uint32_t length) {
    output.offsets[destinations[row] + 1] = length;
    if (!block.all_ones && !has_values) has_values = true;
  });
  std::partial_sum(output.offsets.begin(), output.offsets.end(), output.offsets.begin());

  output.indices = Buffer<std::int32_t>(output.offsets.back());
  output.values = Buffer<double>(has_values ? output.offsets.back() : 0);
  output.targets = Buffer<double>(row_count);
  output.weights = Buffer<double>(data.weights.size());
  for_each_row(
      [&](const RowBlock& block, std::int64_t row, std::size_t first, std::uint32_t length) {
        const std::int64_t destination = destinations[row];
        const std::int64_t start = output.offsets[destination];
        std::copy_n(&block.columns[first], length, output.indices.data() + start);
        for (std::uint32_t index = 0; index < length && !output.values.empty(); ++index)
          output.values[start + index] = block.value(first + index);
        output.targets[destination] = data.targets[row];
        if (!output.weights.empty()) output.weights[destination] = data.weights[row];
      });
  return output;
}

}  // namespace

}  // namespace inshi::data

namespace inshi {

Dataset RowStore::Sample::dataset(std::int64_t column_count) const {
  return {Matrix::sparse(column_count, offsets, indices,
                         ones.empty() ? FloatSpan(values) : FloatSpan(ones)),
          targets, weights};
}

RowStore::RowStore(const std::filesystem::path& directory)
    : directory_(directory), file_(std::make_shared<runtime::ScratchFile>(directory)) {}

void RowStore::append(const Dataset& batch, const Execution& execution) try {
  if (batch.features.row_count() == 0) return;
  data::check_labels(batch, execution);
  const Sample rows = data::shuffle_rows(
      batch, {0, runtime::RandomStream::shuffle, std::uint64_t(row_count_)}, execution);
  const auto write_array = [&](const auto& items) {
    fingerprint_ = runtime::hash_items(items, fingerprint_);
    return file_->append(std::as_bytes(std::span(items)));
  };
  Batch written = {std::ssize(rows.targets),
                   write_array(rows.offsets),
                   write_array(rows.indices),
                   write_array(rows.targets),
                   {},
                   {}};
  if (!rows.values.empty()) written.values = write_array(rows.values);
  if (!rows.weights.empty()) written.weights = write_array(rows.weights);

  batches_.push_back(written);
  row_count_ += written.row_count;
  entry_count_ += std::ssize(rows.indices);
  max_part_count_ = std::max(max_part_count_, written.row_count);
  column_count = std::max(column_count, batch.features.column_count());
} catch (const std::invalid_argument& error) {
  if (row_count_ == 0) throw;
  fail(error.what(), ", counting from row ", row_count_);
}

RowStore::Sample RowStore::read_sample(std::int64_t part, std::int64_t part_count,
                                       bool with_entries, const Execution& execution) const {
  struct Slice {
    Range rows, entries;
    std::int64_t first_row, first_entry;  // in the sample
  };
  const auto read = [&]<class T>(std::int64_t array_offset, Range range, T* destination) {
    file_->read(array_offset + range.first * sizeof(T),
                std::as_writable_bytes(std::span(destination, range.size())));
  };

  std::vector<Slice> slices;
  std::int64_t row_count = 0;
  std::int64_t entry_count = 0;
  bool has_values = normalize_rows;
  const bool has_class_weights = label_mapping && !label_mapping->weights.empty();
  bool has_weights = has_class_weights;
  for (const Batch& batch : batches_) {
    Slice slice = {runtime::get_partition_range(batch.row_count, part, part_count),
                   {0, 0},
                   row_count,
                   entry_count};
    if (with_entries) {
      read(batch.offsets, {slice.rows.first, slice.rows.first + 1}, &slice.entries.first);
      read(batch.offsets, {slice.rows.last, slice.rows.last + 1}, &slice.entries.last);
    }
    slices.push_back(slice);
    row_count += slice.rows.size();
    entry_count += slice.entries.size();
    has_values |= batch.values.has_value();
    has_weights |= batch.weights.has_value();
  }

  const Sample output = {Buffer<std::int64_t>(row_count + 1),
                         Buffer<std::int32_t>(entry_count),
                         Buffer<double>(has_values ? entry_count : 0),
                         Buffer<float>(has_values ? 0 : entry_count),
                         Buffer<double>(row_count),
                         Buffer<double>(has_weights ? row_count : 0)};
  const auto read_or_fill_ones = [&](std::optional<std::int64_t> array_offset, Range range,
                                     double* destination) {
    if (array_offset) {
      read(*array_offset, range, destination);
    } else {
      std::fill_n(destination, range.size(), 1);
    }
  };
  const auto read_slice = [&](const Batch& batch, const Slice& slice) {
    read(batch.targets, slice.rows, output.targets.data() + slice.first_row);
    if (has_weights)
      read_or_fill_ones(batch.weights, slice.rows, output.weights.data() + slice.first_row);
    if (!with_entries) return;
    const auto ends = output.offsets.subspan(slice.first_row + 1, slice.rows.size());
    read(batch.offsets, {slice.rows.first + 1, slice.rows.last + 1}, ends.data());
    for (std::int64_t& end : ends) end += slice.first_entry - slice.entries.first;
    read(batch.indices, slice.entries, output.indices.data() + slice.first_entry);
    if (has_values) {
      read_or_fill_ones(batch.values, slice.entries, output.values.data() + slice.first_entry);
    } else {
      std::fill_n(output.ones.data() + slice.first_entry, slice.entries.size(), 1);
    }
  };
  const std::int64_t slice_count = std::ssize(slices);
  parallel_ranges(execution, slice_count,
                  divide_up(slice_count, runtime::get_running_thread_count(execution)),
                  [&](Range range, const Worker&) {
                    for (auto index = range.first; index < range.last; ++index)
                      read_slice(batches_[index], slices[index]);
                  });

  for (std::int64_t row = 0; normalize_rows && row < row_count; ++row) {
    const auto values = output.values.first(output.offsets[row + 1]).subspan(output.offsets[row]);
    const double squared_norm =
        std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
    for (double& value : values) value /= std::sqrt(squared_norm);
  }
  for (std::int64_t row = 0; label_mapping && row < row_count; ++row) {
    if (has_class_weights) output.weights[row] *= label_mapping->weights.at(output.targets[row]);
    output.targets[row] = output.targets[row] == label_mapping->positive;
  }
  return output;
}

}  // namespace inshi
