// The stages of the hybrid recommender's fit.
#include "inshi/hybrid.hpp"
#include "recipes/hybrid_blend.hpp"
#include "recipes/hybrid_components.hpp"
#include "runtime/errors.hpp"
#include "runtime/team.hpp"

namespace inshi::recipes {
namespace {

/// Those that the events and the options allow are tried, and kept until they are shown not to
/// help.
ComponentArray<ComponentReport> list_components(EventPattern pattern,
                                                const HybridOptions& options) {
  ComponentArray<ComponentReport> components;
  components.fill({.is_tried = true, .is_kept = true});
  if (!pattern.is_ordered) {
    components[HybridComponent::recent_popularity] = {};
    components[HybridComponent::transitions] = {};
  }
  if (!pattern.has_repeats) components[HybridComponent::repeats] = {};
  if (options.rank == 0) components[HybridComponent::factors] = {};
  return components;
}

struct HeldOutExamples {
  HybridExamples latest;
  HybridExamples random;
};

/// Leaves out the kind of examples that `next_weight` gives no weight.
HeldOutExamples sample_held_out_examples(const EventSequences& sequences, EventPattern pattern,
                                         std::optional<double> next_weight,
                                         const ComponentArray<ComponentReport>& components,
                                         ComponentTrainer& trainer, std::uint64_t seed,
                                         const Execution& execution) {
  HybridHoldout latest = {sequences, {}};
  if (next_weight != 0) latest = hold_out_latest_events(sequences, seed);
  HybridHoldout random = {latest.training, {}};
  if (next_weight != 1) random = hold_out_random_events(latest.training, pattern, seed);
  if (latest.users.empty() && random.users.empty()) return {};

  const HybridParameters parameters = trainer.fit(random.training, components, Stage::train);
  const Buffer<std::uint8_t> status(parameters.item_count());
  std::ranges::transform(parameters.statistics, status.begin(),
                         [](const ItemStatistics& item) { return item.users > 0; });
  const retrieval::HybridTable table(parameters, status);
  return {sample_examples(table, latest, pattern.has_repeats, seed, execution),
          sample_examples(table, random, pattern.has_repeats, seed, execution)};
}

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

HybridFit fit_hybrid(const EventSequences& sequences, std::int32_t item_count,
                     const HybridOptions& options, const Execution& execution,
                     const EpochCallback& callback) {
  require(options.rank >= 0 && options.rank <= kMaxRank, "n_factors must be from 0 to ", kMaxRank,
          ", got ", options.rank);
  const double requested_weight = options.next_weight.value_or(0);
  require(requested_weight >= 0 && requested_weight <= 1, "next_weight must be from 0 to 1, got ",
          requested_weight);
  require(!execution.checkpoint, "a hybrid model cannot be fitted with a checkpoint");
  recipes::EventPattern pattern = recipes::detect_event_pattern(sequences, item_count);
  pattern.has_repeats = options.repeats.value_or(pattern.has_repeats);
  HybridFit fit = {.repeats = pattern.has_repeats,
                   .components = recipes::list_components(pattern, options)};

  runtime::run_in_team(execution, [&] {
    recipes::ComponentTrainer trainer(item_count, pattern.is_ordered, options, execution, callback);
    const std::optional<double> next_weight = pattern.is_ordered ? options.next_weight : 0;
    auto [latest, random] = recipes::sample_held_out_examples(
        sequences, pattern, next_weight, fit.components, trainer, options.seed, execution);
    fit.next_weight = next_weight ? *next_weight
                                  : recipes::choose_next_weight(latest, random, pattern,
                                                                fit.components, execution);
    recipes::HybridExamples examples =
        recipes::mix_examples(std::move(latest), std::move(random), fit.next_weight);
    fit.held_out_count = std::ranges::count(examples.targets, 1);
    const Buffer<float> coefs =
        recipes::fit_blend(examples, pattern, options.requires_factors, fit.components, execution);
    examples = {};  // frees their memory
    fit.parameters = trainer.fit(sequences, fit.components, Stage::refit);
    fit.parameters.coefs = coefs;
  });
  return fit;
}

}  // namespace inshi
