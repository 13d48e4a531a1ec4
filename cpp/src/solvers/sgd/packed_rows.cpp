#include "solvers/sgd/packed_rows.hpp"

#include <atomic>
#include <limits>
#include <numeric>

#include "runtime/random.hpp"

namespace inshi::sgd {
namespace {

using Position = PackedRows::Position;

/// Null for an array that is omitted.
template <class T>
T* get_pointer(const Buffer<T>& array, std::int64_t index) {
  return array.empty() ? nullptr : array.data() + index;
}

/// Stratified assignment of rows to splits: each run of `split_count` consecutive rows goes round
/// the splits from a random one. So the splits have equal sizes, and each is a representative
/// sample however the rows are sorted.
class SplitAssigner {
 public:
  SplitAssigner(std::int64_t split_count, runtime::Random random)
      : split_count_(std::uint32_t(split_count)), random_(random) {}

  std::uint32_t assign_next() {
    if (remaining_ == 0) {
      remaining_ = split_count_;
      split_ = random_.next_below(split_count_);
    }
    --remaining_;
    split_ = split_ + 1 == split_count_ ? 0 : split_ + 1;
    return split_;
  }

 private:
  std::uint32_t split_count_;
  runtime::Random random_;
  std::uint32_t remaining_ = 0;
  std::uint32_t split_ = 0;
};

/// A parallel counting sort of the rows by task.
class RowPacker {
 public:
  RowPacker(const data::Selection& rows, const Schedule& schedule, const PackingContext& context,
            const Execution& execution)
      : rows_(rows),
        schedule_(schedule),
        context_(context),
        execution_(execution),
        parts_(std::min<std::int64_t>(
            runtime::get_requested_thread_count(execution),
            data::choose_partition_count(rows.data.features.get_flat_matrix().values().size(),
                                         schedule.task_count()))) {}

  PackedRows pack() {
    count_rows();
    allocate_arrays();
    scatter_rows();
    return std::move(packed_);
  }

 private:
  /// One thread's range of the input rows.
  struct Part {
    std::vector<Position> cursors;  // [tasks]: first its counts, and then where it writes next
    std::uint32_t min_length = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t max_length = 0;
    bool is_all_ones = true;
  };

  /// Calls `visit(block, row, first entry, length, task)`. Every call assigns the same tasks.
  template <class Visit>
  void for_each_row(std::int64_t part, const Worker& worker, Visit visit) const {
    const Matrix& matrix = rows_.data.features.get_flat_matrix();
    SplitAssigner assigner(schedule_.split_count,
                           {context_.seed, runtime::RandomStream::partition, std::uint64_t(part)});
    const Range range = runtime::get_partition_range(matrix.rows(), part, std::ssize(parts_));
    data::RowReader(matrix, context_.centers)
        .for_each_block(range, worker, [&](const data::RowBlock& block) {
          rows_.for_each_row(block, [&](std::int64_t row, std::size_t first, std::uint32_t length) {
            visit(block, row, first, length,
                  schedule_.find_task(assigner.assign_next(), &block.columns[first]));
          });
        });
  }

  void count_rows() {
    parallel_for(execution_, std::ssize(parts_), [&](std::int64_t index, const Worker& worker) {
      Part part = {std::vector<Position>(schedule_.task_count())};
      for_each_row(
          index, worker,
          [&](const data::RowBlock& block, auto, auto, std::uint32_t length, std::int64_t task) {
            ++part.cursors[task].row;
            part.cursors[task].entry += length;
            part.min_length = std::min(part.min_length, length);
            part.max_length = std::max(part.max_length, length);
            part.is_all_ones &= block.all_ones;
          });
      parts_[index] = std::move(part);
    });
  }

  void allocate_arrays() {
    Position end;
    for (std::int64_t task = 0; task < schedule_.task_count(); ++task) {
      packed_.task_offsets.push_back(end);
      for (Part& part : parts_) {
        const Position size = std::exchange(part.cursors[task], end);
        end = {end.row + size.row, end.entry + size.entry};
      }
    }
    packed_.task_offsets.push_back(end);

    packed_.width = std::ranges::max_element(parts_, {}, &Part::max_length)->max_length;
    if (std::ranges::min_element(parts_, {}, &Part::min_length)->min_length != packed_.width) {
      packed_.lengths = Buffer<std::uint32_t>(end.row);
    }
    if (!context_.normalization.is_identity || !std::ranges::all_of(parts_, &Part::is_all_ones)) {
      packed_.values = Buffer<float>(end.entry);
    }
    if (!rows_.data.weights.empty()) packed_.weights = Buffer<float>(end.row);
    packed_.slots = Buffer<std::uint32_t>(end.entry + kernels::kLookahead);
    packed_.targets = Buffer<float>(end.row);
  }

  void scatter_rows() {
    parallel_for(execution_, std::ssize(parts_), [&](std::int64_t index, const Worker& worker) {
      Position* const cursors = parts_[index].cursors.data();
      for_each_row(index, worker,
                   [this, cursors](const data::RowBlock& block, std::int64_t row, std::size_t first,
                                   std::uint32_t length, std::int64_t task) {
                     const Position position = cursors[task];
                     cursors[task] = {position.row + 1, position.entry + length};
                     write_row(block, row, first, length, position);
                   });
    });
  }

  void write_row(const data::RowBlock& block, std::int64_t row, std::size_t first,
                 std::uint32_t length, Position position) const {
    const SgdNormalization& normalization = context_.normalization;
    const std::uint32_t* column_slots = context_.slots.column_slots.data();
    const std::uint32_t* columns = &block.columns[first];
    std::uint32_t* slots = &packed_.slots[position.entry];
    for (std::uint32_t i = 0; i < length; ++i) slots[i] = column_slots[columns[i]];
    if (float* values = get_pointer(packed_.values, position.entry)) {
      for (std::uint32_t i = 0; i < length; ++i) {
        values[i] = float(block.value(first + i) * normalization.multipliers[slots[i]]);
      }
    }
    packed_.targets[position.row] = normalization.to_training_target(rows_.data.targets[row]);
    if (!packed_.lengths.empty()) packed_.lengths[position.row] = length;
    if (!packed_.weights.empty()) {
      packed_.weights[position.row] = float(rows_.data.weights[row] / normalization.mean_weight);
    }
  }

  const data::Selection& rows_;
  const Schedule& schedule_;
  const PackingContext& context_;
  const Execution& execution_;
  std::vector<Part> parts_;
  PackedRows packed_;
};

/// One thread's buffers for shuffling the rows within a task, which fits in cache.
class alignas(64) TaskShuffler {
 public:
  void shuffle_task(const PackedRows& packed, std::int64_t task, runtime::Random random) {
    const Position start = packed.task_offsets[task];
    const kernels::Rows rows = packed.get_rows(task);
    permutation_.resize(rows.count);
    std::iota(permutation_.begin(), permutation_.end(), 0);
    random.shuffle(std::span(permutation_));

    offsets_.resize(rows.count + 1);
    for (std::size_t row = 0; row < rows.count; ++row) {
      offsets_[row + 1] = offsets_[row] + (rows.lengths ? rows.lengths[row] : rows.width);
    }
    permute_entries(get_pointer(packed.slots, start.entry), integer_scratch_);
    permute_entries(get_pointer(packed.values, start.entry), float_scratch_);
    permute_rows(get_pointer(packed.lengths, start.row), integer_scratch_);
    permute_rows(get_pointer(packed.targets, start.row), float_scratch_);
    permute_rows(get_pointer(packed.weights, start.row), float_scratch_);
  }

 private:
  template <class T>
  void permute_rows(T* array, std::vector<T>& scratch) const {
    if (!array) return;
    scratch.assign(array, array + permutation_.size());
    for (const std::uint32_t row : permutation_) *array++ = scratch[row];
  }

  template <class T>
  void permute_entries(T* array, std::vector<T>& scratch) const {
    if (!array) return;
    scratch.assign(array, array + offsets_.back());
    for (const std::uint32_t row : permutation_) {
      array = std::copy(scratch.data() + offsets_[row], scratch.data() + offsets_[row + 1], array);
    }
  }

  std::vector<std::uint32_t> permutation_;
  std::vector<std::size_t> offsets_;
  std::vector<std::uint32_t> integer_scratch_;
  std::vector<float> float_scratch_;
};

/// Whether every row has one entry of each field, in the order of the fields.
bool are_fields_in_order(const PackedRows& packed, std::span<const std::uint16_t> slot_fields,
                         const Execution& execution) {
  if (!packed.lengths.empty() || packed.width == 0) return false;
  std::atomic<bool> is_in_order = true;
  parallel_for(execution, packed.task_count(), [&](std::int64_t task, const Worker&) {
    std::uint32_t expected_field = 0;
    for (const std::uint32_t slot : packed.get_slots(task)) {
      if (slot_fields[slot] != expected_field) {
        is_in_order = false;
        return;
      }
      if (++expected_field == packed.width) expected_field = 0;
    }
  });
  return is_in_order;
}

}  // namespace

std::span<std::uint32_t> PackedRows::get_slots(std::int64_t task) const {
  return slots.first(task_offsets[task + 1].entry).subspan(task_offsets[task].entry);
}

kernels::Rows PackedRows::get_rows(std::int64_t task) const {
  const auto [row, entry] = task_offsets[task];
  return {std::size_t(task_offsets[task + 1].row - row),
          get_pointer(lengths, row),
          width,
          slots.data() + entry,
          get_pointer(values, entry),
          get_pointer(fields, entry)};
}

kernels::Labels PackedRows::get_labels(std::int64_t task) const {
  return {targets.data() + task_offsets[task].row, get_pointer(weights, task_offsets[task].row)};
}

void PackedRows::assign_fields(std::span<const std::int32_t> column_fields, const SlotMap& slot_map,
                               const Execution& execution) {
  if (column_fields.empty()) return;
  std::vector<std::uint16_t> slot_fields(slot_map.size());
  for (std::int64_t slot = 1; slot < slot_map.size(); ++slot)
    slot_fields[slot] = std::uint16_t(column_fields[slot_map.slot_columns[slot]]);
  if (are_fields_in_order(*this, slot_fields, execution)) return;
  fields = Buffer<std::uint16_t>(slots.size());
  parallel_for(execution, task_count(), [&](std::int64_t task, const Worker&) {
    std::ranges::transform(get_slots(task), fields.data() + task_offsets[task].entry,
                           [&](std::uint32_t slot) { return slot_fields[slot]; });
  });
}

std::vector<double> PackedRows::compute_mean_squared_products(int degree) const {
  std::vector<double> means(degree + 1);
  std::vector<double> sums(degree + 1);  // one row's elementary symmetric polynomials of x²
  // If all rows are ones and have the same length, one row represents them all.
  const std::size_t row_count = lengths.empty() && values.empty() ? 1 : targets.size();
  std::size_t entry = 0;
  for (std::size_t row = 0; row < row_count; ++row) {
    std::ranges::fill(sums, 0);
    sums[0] = 1;
    const std::size_t end = entry + (lengths.empty() ? width : lengths[row]);
    for (; entry < end; ++entry) {
      const double square = values.empty() ? 1 : double(values[entry]) * values[entry];
      for (int order = degree; order > 0; --order) sums[order] += square * sums[order - 1];
    }
    for (int order = 0; order <= degree; ++order) means[order] += sums[order] / double(row_count);
  }
  return means;
}

PackedRows pack_rows(const data::Selection& rows, const Schedule& schedule,
                     const PackingContext& context, const Execution& execution) {
  PackedRows packed = RowPacker(rows, schedule, context, execution).pack();
  std::vector<TaskShuffler> shufflers(runtime::get_running_thread_count(execution));
  parallel_for(execution, packed.task_count(), [&](std::int64_t task, const Worker& worker) {
    shufflers[worker.index].shuffle_task(
        packed, task, {context.seed, runtime::RandomStream::shuffle, std::uint64_t(task)});
  });
  return packed;
}

}  // namespace inshi::sgd
