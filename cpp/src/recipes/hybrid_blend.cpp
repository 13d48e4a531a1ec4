#include "recipes/hybrid_blend.hpp"

#include <algorithm>
#include <cmath>

#include "recipes/blend_regression.hpp"

namespace inshi::recipes {
namespace {

/// Sets the gains, and returns the optional component that most surely does not help, if any. Only
/// one, since two may stand in for each other.
std::optional<HybridComponent> test_components(const BlendRegression& regression,
                                               bool requires_factors,
                                               ComponentArray<ComponentReport>& components) {
  // Where there are too few events to tell, a component is kept, and the prior limits its cost.
  constexpr double kMinGain = 0.004;
  if (!regression.has_both_classes()) return std::nullopt;
  const ComponentArray<ComponentGain> gains = regression.estimate_gains();
  std::optional<HybridComponent> worst;
  double worst_bound = kMinGain;
  for (std::size_t index = 0; index < components.size(); ++index) {
    const auto component = HybridComponent(index);
    if (!components[component].is_kept) continue;
    components[component].gain = gains[component].estimate;
    const bool is_required = component <= HybridComponent::popularity ||
                             (component == HybridComponent::factors && requires_factors);
    if (!is_required && gains[component].upper_bound < worst_bound) {
      worst = component;
      worst_bound = gains[component].upper_bound;
    }
  }
  return worst;
}

/// Random held-out events come from the same sessions as the others, so the regression learns finer
/// distinctions than hold for future events. Where the item-item model has the greater gain, this
/// moves the blend towards that model alone, in proportion to its lead over the factors.
void shrink_towards_item_item(const ComponentArray<ComponentReport>& components,
                              std::span<float> coefs) {
  constexpr double kWeightPerLead = 12;
  constexpr double kMaxWeight = 4;
  const ComponentReport& item_item = components[HybridComponent::item_item];
  const ComponentReport& factors = components[HybridComponent::factors];
  if (!item_item.is_kept || !factors.is_kept || item_item.gain <= factors.gain) return;
  const double lead = (item_item.gain - factors.gain) / (item_item.gain + factors.gain);
  coefs[retrieval::find_signal("relative item-item")] +=
      float(std::min(kWeightPerLead * lead, kMaxWeight));
}

/// Returns a smoothed sum of the users' recall at 10. A sampled negative row counts towards a rank
/// for all the items that it represents.
double estimate_recall(const HybridExamples& examples, std::span<const float> coefs) {
  constexpr double kListLength = 10;
  double recall = 0;
  std::vector<std::pair<double, std::size_t>> ranking;
  std::size_t first_row = 0;
  for (const std::size_t row_count : examples.user_row_counts) {
    ranking.clear();
    for (std::size_t row = first_row; row < first_row + row_count; ++row)
      ranking.emplace_back(retrieval::compute_blend_score(examples.signals[row], coefs), row);
    first_row += row_count;
    std::ranges::sort(ranking, std::greater());  // a tie puts negative rows first
    double rank = 0;
    for (const auto& [score, row] : ranking) {
      if (examples.targets[row] == 0) {
        rank += examples.weights[row] * std::exp(examples.offsets[row]);
      } else {
        recall += examples.weights[row] / (1 + std::pow(rank / kListLength, 2));
      }
    }
  }
  return recall;
}

/// Returns the greater recall of the item-item model and the factors, each with popularity.
double estimate_best_component_recall(const HybridExamples& examples, EventPattern pattern,
                                      const ComponentArray<ComponentReport>& components,
                                      const Execution& execution) {
  pattern.is_ordered = false;
  double best_recall = 0;
  for (const HybridComponent component : {HybridComponent::item_item, HybridComponent::factors}) {
    ComponentArray<ComponentReport> selected = {};
    for (const auto kept : {HybridComponent::baseline, HybridComponent::popularity, component})
      selected[kept] = components[kept];
    const Buffer<float> coefs = BlendRegression(examples, pattern, selected, execution).get_coefs();
    best_recall = std::max(best_recall, estimate_recall(examples, coefs));
  }
  return best_recall;
}

}  // namespace

double choose_next_weight(const HybridExamples& latest, const HybridExamples& random,
                          EventPattern pattern, const ComponentArray<ComponentReport>& components,
                          const Execution& execution) {
  constexpr int kStepCount = 10;
  constexpr double kTolerance = 0.01;
  if (random.targets.empty()) return 1;
  const double min_recall =
      (1 - kTolerance) * estimate_best_component_recall(random, pattern, components, execution);
  // A blend of both kinds of examples is close to the interpolation of their own blends.
  const auto fit_coefs = [&](const HybridExamples& examples) {
    return BlendRegression(examples, pattern, components, execution, random.targets.size())
        .get_coefs();
  };
  const Buffer<float> latest_coefs = fit_coefs(latest);
  const Buffer<float> random_coefs = fit_coefs(random);
  retrieval::SignalRow coefs;
  for (int step = kStepCount; step > 1; --step) {
    const double weight = double(step) / kStepCount;
    std::ranges::transform(random_coefs, latest_coefs, coefs.begin(), [&](float from, float to) {
      return std::lerp(from, to, float(weight));
    });
    if (estimate_recall(random, coefs) >= min_recall) return weight;
  }
  return 1.0 / kStepCount;
}

Buffer<float> fit_blend(const HybridExamples& examples, EventPattern pattern, bool requires_factors,
                        ComponentArray<ComponentReport>& components, const Execution& execution) {
  while (true) {
    const BlendRegression regression(examples, pattern, components, execution);
    if (const auto dropped = test_components(regression, requires_factors, components)) {
      components[*dropped].is_kept = false;
      continue;
    }
    const Buffer<float> coefs = regression.get_coefs();
    if (!pattern.is_ordered && !pattern.has_repeats) shrink_towards_item_item(components, coefs);
    return coefs;
  }
}

}  // namespace inshi::recipes
