#include "distributed/row_jobs.hpp"

#include <cmath>

namespace inshi::distributed {
namespace {

data::Selection select_training_rows(const RowShard& rows, bool hold_out) {
  return rows.labels.select_rows(
      Matrix::sparse(rows.column_count, std::span<const std::int64_t>(rows.offsets),
                     std::span<const std::int32_t>(rows.indices), rows.values.view()),
      hold_out);
}

/// Returns the AdaGrad accumulator that gives the scaled step size.
float scale_accumulator(float squared_gradients, kernels::StepScaling step_scaling) {
  const float scale = std::clamp(step_scaling.max_initial_fraction * std::sqrt(squared_gradients),
                                 1.f, step_scaling.max_scale);
  return squared_gradients / (scale * scale);
}

/// Renumbers the slots that occur as 0, 1, ..., in their order.
PackedShard compact_slots(sgd::PackedRows rows, std::int64_t slot_count) {
  const auto entries = rows.slots.first(rows.task_offsets.back().entry);
  std::vector<std::uint32_t> table(slot_count);  // visit counts, and then new slots
  for (const std::uint32_t slot : entries) ++table[slot];
  const std::size_t count = table.size() - std::ranges::count(table, 0);
  const Buffer<std::uint32_t> slots(count);
  const Buffer<std::uint32_t> visit_counts(count);
  for (std::uint32_t slot = 0, next = 0; slot < table.size(); ++slot) {
    if (table[slot] == 0) continue;
    slots[next] = slot;
    visit_counts[next] = std::exchange(table[slot], next);
    ++next;
  }
  for (std::uint32_t& slot : entries) slot = table[slot];
  return {std::move(rows), slots, visit_counts};
}

}  // namespace

LabelStatistics count_rows(const RowShard& rows, const CountRequest& request,
                           const Execution& execution) {
  const data::Selection selection = select_training_rows(rows, request.hold_out);
  return {selection.row_count,
          objective::summarize_targets(selection, get_objective(request.loss, request.power),
                                       execution)};
}

data::ColumnStatistics compute_row_statistics(const RowShard& rows,
                                              const StatisticsRequest& request,
                                              const Execution& execution) {
  return data::compute_column_statistics(select_training_rows(rows, request.hold_out),
                                         request.centers, execution);
}

PackedShard pack_shard(const RowShard& rows, const PackingRequest& request,
                       const Execution& execution) {
  const PackingRequest::Settings& settings = request.settings;
  const data::Selection selection = select_training_rows(rows, settings.hold_out);
  if (selection.row_count == 0) {
    PackedShard empty;
    empty.rows.task_offsets.emplace_back();
    return empty;
  }
  const sgd::SlotMap slots(request.statistics, {});
  const sgd::SgdNormalization normalization(
      request.statistics, settings.labels.targets, settings.labels.row_count, slots, {},
      {.loss = settings.loss, .biases = settings.biases, .power = settings.power}, execution);
  // One thread, since the rows' order would otherwise depend on the worker.
  const Execution single_thread = {1, execution.poll};
  sgd::PackedRows packed = sgd::pack_rows(
      selection, sgd::Schedule::make_for_scoring(selection),
      {request.statistics.centers, slots, normalization, settings.seed}, single_thread);
  packed.assign_fields(request.fields, slots, single_thread);
  return compact_slots(std::move(packed), slots.size());
}

Replicas train_rows(const PackedShard& shard, const RoundRequest& round) {
  const RoundRequest::Settings& settings = round.settings;
  const std::size_t count = shard.slots.size();
  const std::size_t stride = settings.stride;
  Replicas replicas = {shard.slots,
                       shard.visit_counts,
                       Buffer<kernels::FeatureState>(count),
                       Buffer<float>(count * stride),
                       shard.rows.targets.size(),
                       settings.accumulator};
  for (std::size_t i = 0; i < count; ++i) {
    replicas.feature_states[i] = round.feature_states[shard.slots[i]];
    replicas.feature_states[i].squared_gradients =
        scale_accumulator(replicas.feature_states[i].squared_gradients, settings.step_scaling);
    std::copy_n(round.factors.data() + shard.slots[i] * stride, stride,
                replicas.factors.data() + i * stride);
  }
  const Buffer<float> scratch(settings.scratch_size);
  const kernels::ParameterTable table = {replicas.feature_states.data(), replicas.factors.data(),
                                         settings.stride, settings.layout, scratch.data()};
  for (std::int64_t task = 0; task < shard.rows.task_count(); ++task) {
    kernels::get_active().train(table, shard.rows.get_rows(task), shard.rows.get_labels(task),
                                settings.steps, replicas.accumulator);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const float initial = round.feature_states[shard.slots[i]].squared_gradients;
    replicas.feature_states[i].squared_gradients +=
        initial - scale_accumulator(initial, settings.step_scaling);
  }
  return replicas;
}

}  // namespace inshi::distributed
