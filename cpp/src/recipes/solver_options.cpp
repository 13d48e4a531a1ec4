// Converts each model's options to those of the solver that trains it.
#include <algorithm>
#include <numeric>

#include "inshi/compression.hpp"
#include "inshi/recipes.hpp"
#include "runtime/errors.hpp"
#include "runtime/parameter_error.hpp"

namespace inshi {
namespace {

[[noreturn]] void throw_needs_sgd(std::string_view subject, SolverType solver) {
  throw runtime::ParameterError({concat(subject, " needs "),
                                 runtime::ParameterReference{"solver", std::string("sgd")},
                                 concat(", not '", get_solver_name(solver), "'")});
}

BlockUpdateRule get_update_rule(SolverType solver) {
  require(solver != SolverType::sgd, "the block solver runs solver='als' or 'mcmc', not 'sgd'");
  return solver == SolverType::mcmc ? BlockUpdateRule::gibbs : BlockUpdateRule::als;
}

}  // namespace

SolverType get_solver_type(BlockUpdateRule rule) {
  return rule == BlockUpdateRule::gibbs ? SolverType::mcmc : SolverType::als;
}

SgdOptions make_sgd_options(const FmOptions& options) {
  return {.rank = options.get_rank(),
          .loss = options.loss,
          .learning_rate = options.learning_rate,
          .penalties = options.penalties,
          .groups = options.groups,
          .seed = options.seed,
          .interactions = options.interactions,
          .power = options.power,
          .calibration = options.calibration};
}

BlockOptions make_block_options(const FmOptions& options, SolverType solver) {
  const Objective& objective = get_objective(options.loss);
  if (!is_supported(objective, BlockOptions::kSupportedLosses))
    throw_needs_sgd(concat("the ", objective.name(), " loss"), solver);
  if (options.interactions.degree > 2) throw_needs_sgd("a degree above 2", solver);
  if (options.interactions.field_count > 0) throw_needs_sgd("a field-aware model", solver);
  return {.rank = options.get_rank(),
          .update_rule = get_update_rule(solver),
          .loss = options.loss,
          .penalties = options.penalties,
          .groups = options.groups,
          .draw_count = options.draw_count,
          .seed = options.seed,
          .calibration = options.calibration,
          .may_compact = !options.draw_count};
}

SgdModel convert_to_sgd_model(const FmEnsemble& ensemble, const SgdState& state) {
  if (ensemble.compressed)
    return {compress(ensemble, state, ensemble.members().front().rank()), state.clone()};
  FmModel mean = compute_aligned_mean(ensemble, state);
  apply_calibration(mean, ensemble.calibration.get_mean_score_map());
  return {std::move(mean), state.clone()};
}

SgdOptions make_sgd_options(const RatingOptions& options, std::span<const std::int32_t> groups) {
  return {.rank = options.get_rank(),
          .learning_rate = options.learning_rate,
          .penalties = {{options.bias_penalty, options.penalty}},
          .groups = groups,
          .seed = options.seed,
          .biases = options.has_biases()};
}

BlockOptions make_block_options(const RatingOptions& options, SolverType solver,
                                std::span<const std::int32_t> groups) {
  return {
      .rank = options.get_rank(),
      .update_rule = options.nonnegative ? BlockUpdateRule::nonnegative : get_update_rule(solver),
      .biases = options.has_biases(),
      .penalties = {{options.nonnegative ? 0 : options.bias_penalty, options.penalty}},
      .groups = groups,
      .draw_count = options.draw_count,
      .aggregate_by_entity = true,
      .seed = options.seed};
}

RatingOptions make_rating_options(const BlockOptions& options) {
  require(options.loss == Loss::squared && options.penalties.size() == 1,
          "a rating model needs the squared loss and one penalty, got the ",
          options.objective().name(), " loss and ", options.penalties.size());
  require(options.groups.empty() && !options.start.model,
          "groups and start refer to features, which a rating model creates from the ids: use "
          "fit_blocks");
  return {.rank = options.rank,
          .solver = get_solver_type(options.update_rule),
          .biases = options.biases,
          .nonnegative = options.update_rule == BlockUpdateRule::nonnegative,
          .penalty = options.penalties[0].factors,
          .bias_penalty = options.penalties[0].linear,
          .draw_count = options.draw_count,
          .seed = options.seed};
}

FullMatrixOptions make_full_matrix_options(const RatingOptions& options, const Stopping& stopping) {
  return {.max_sweeps = stopping.max_epochs,
          .tolerance = stopping.early.value_or(true) ? options.tolerance : 0};
}

std::optional<std::vector<double>> compute_mean_weights(
    const RatingOptions& options, std::span<const std::int64_t> event_counts) {
  if (options.has_biases() || options.missing_as_zero) return std::nullopt;
  const auto trained_count = std::ssize(event_counts) - std::ranges::count(event_counts, 0);
  const double mean_count =
      double(std::reduce(event_counts.begin(), event_counts.end())) / double(trained_count);
  std::vector<double> weights;
  for (const std::int64_t count : event_counts) weights.push_back(double(count) / mean_count);
  return weights;
}

BlockOptions make_block_options(const ImplicitOptions& options) {
  return {.rank = options.rank,
          .update_rule = BlockUpdateRule::als,
          .biases = options.biases,
          .penalties = {{options.penalty, options.penalty}},
          .seed = options.seed};
}

FullMatrixOptions make_full_matrix_options(const ImplicitOptions& options) {
  const bool uses_cg = select_solver(options) == ImplicitSolver::cg;
  require(!uses_cg || options.cg_steps > 0, "cg_steps must be at least 1, got ", options.cg_steps);
  return {.implicit = true,
          .confidence_scale = options.confidence_scale,
          .frequency_scaling = options.frequency_scaling,
          .cg_steps = uses_cg ? options.cg_steps : 0,
          .max_sweeps = options.max_sweeps,
          .tolerance = options.tolerance};
}

}  // namespace inshi
