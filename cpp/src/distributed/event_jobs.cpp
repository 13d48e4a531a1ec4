#include "distributed/event_jobs.hpp"

#include "solvers/block/updater.hpp"

namespace inshi::distributed {
namespace {

constexpr std::int64_t kEntitiesPerTask = 1024;

/// The rows are only counted, so any matrix of the right length serves as their features.
data::Selection select_training_events(const EventShard& events, bool hold_out) {
  const FloatSpan values = events.labels.targets.view();
  return events.labels.select_rows(Matrix::dense(values.size(), 1, values), hold_out);
}

bool are_all_below(std::span<const std::int32_t> ids, std::int64_t limit) {
  return std::ranges::all_of(ids, [=](std::int32_t id) { return id >= 0 && id < limit; });
}

}  // namespace

EventStatistics count_events(const EventShard& events, bool hold_out, const Execution& execution) {
  const data::Selection rows = select_training_events(events, hold_out);
  require(are_all_below(events.entities, events.entity_count) &&
              are_all_below(events.partners, events.partner_count),
          "a shard has an entity index that is out of range");
  EventStatistics statistics = {
      {rows.row_count, objective::summarize_targets(rows, get_objective(Loss::squared), execution)},
      std::vector<std::uint32_t>(events.entity_count),
      std::vector<double>(events.entity_count)};
  for (std::int64_t row = 0; row < std::ssize(events.entities); ++row) {
    if (!rows.contains(row)) continue;
    ++statistics.counts[events.entities[row]];
    statistics.sums[events.entities[row]] += rows.data.targets[row];
  }
  return statistics;
}

GroupedShard group_events(const EventShard& events, const GroupingRequest& grouping,
                          const Execution& execution) {
  const data::Selection rows = select_training_events(events, grouping.hold_out);
  const Dataset& data = rows.data;
  const auto gather_events = [&](std::int64_t count, auto is_selected) {
    const block::SparseColumnsShape shape = {count > 0 ? data.features.row_count() : 0,
                                             events.entity_count, count, true,
                                             !data.weights.empty()};
    return block::build_sparse_columns(shape, execution, [&](Range range, const Worker&, auto add) {
      for (std::int64_t row = range.first; row < range.last; ++row) {
        if (!is_selected(row)) continue;
        add(events.entities[row], events.partners[row],
            float((data.targets[row] - grouping.target_offset) / grouping.target_scale),
            shape.has_weights ? float(data.weights[row] / grouping.mean_weight) : 1);
      }
    });
  };
  const auto& held_out = events.labels.held_out;
  GroupedShard cells = {
      gather_events(rows.row_count, [&](std::int64_t row) { return rows.contains(row); }),
      gather_events(grouping.hold_out ? std::ranges::count(held_out, 1) : 0,
                    [&](std::int64_t row) { return held_out[row]; })};
  if (std::ranges::count(cells.train.values, 1) == rows.row_count) cells.train.values = {};
  return cells;
}

ParameterSlice ParameterSlice::from_model(const FmModel& model, Range features) {
  const auto biases = model.weights().subspan(features.first, features.size());
  const Buffer<float>& embeddings = model.embeddings();
  const std::size_t stride = model.feature_stride();
  return {{biases.begin(), biases.end()},
          {{embeddings.memory(), embeddings.data() + features.first * stride},
           features.size() * stride}};
}

void ParameterSlice::write(FmModel& model, std::int64_t first_feature) const {
  std::ranges::copy(biases, model.weights().begin() + first_feature);
  std::ranges::copy(factors, model.embeddings().begin() + first_feature * model.feature_stride());
}

SolveResponse solve_side(const GroupedShard& cells, const HalfSweep& half,
                         const SolveRequest& request, const Execution& execution) {
  const HalfSweep::Settings& settings = half.settings;
  FmModel model(cells.train.size(), settings.rank);
  request.start.write(model, 0);
  const block::PenaltyTable penalties(settings.rank, request.penalties, request.mean);
  const BlockOptions options = {
      .rank = settings.rank, .update_rule = settings.update_rule, .biases = settings.biases};
  block::ParameterUpdater updater(model, penalties, options, execution);
  const kernels::FixedFactors fixed = {settings.biases ? half.fixed.biases.data() : nullptr,
                                       half.fixed.factors.data(), settings.intercept,
                                       settings.curvature, settings.linear_term};
  const block::SideSolver::Totals totals =
      block::LocalSideSolver(cells.train, 0, settings.cg_steps).solve(updater, fixed, half.common);
  return {ParameterSlice::from_model(model, {0, model.feature_count()}), totals};
}

ValidationResult evaluate_validation(const GroupedShard& grouped, const ValidationRequest& request,
                                     const ParameterSlice& entity_parameters,
                                     const Execution& execution) {
  const block::SparseColumns& cells = grouped.held_out;
  if (cells.rows.empty()) return {0, 0};
  const int rank = request.settings.rank;
  const int stride = kernels::get_padded_stride(rank);
  const Buffer<float> scores(cells.rows.size());
  parallel_ranges(execution, cells.size(), kEntitiesPerTask, [&](Range ids, const Worker&) {
    for (std::int64_t id = ids.first; id < ids.last; ++id) {
      const float* const factors = entity_parameters.factors.data() + id * stride;
      for (std::int64_t i = cells.offsets[id]; i < cells.offsets[id + 1]; ++i) {
        const std::size_t partner = cells.rows[i];
        const float biases = float(request.settings.intercept) + entity_parameters.biases[id] +
                             request.partners.biases[partner];
        scores[i] = std::transform_reduce(
            factors, factors + rank, request.partners.factors.data() + partner * stride, biases);
      }
    }
  });
  return {compute_metric(request.settings.metric, scores, cells.values, cells.weights),
          cells.weights.empty() ? double(scores.size())
                                : std::reduce(cells.weights.begin(), cells.weights.end(), 0.0)};
}

}  // namespace inshi::distributed
