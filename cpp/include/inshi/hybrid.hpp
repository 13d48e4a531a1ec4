// The hybrid recommender: a penalized logistic regression on signals from a factor model, an
// item-item model, transitions between baskets, popularity and the user's own history.
//
// A fit holds out random events and, if there are times, each user's latest. It fits the components
// on the rest, and the regression on the held-out events. Then it drops the components that do not
// help, and fits the others again on all events. The same seed and thread count give the same bits.
#pragma once

#include <optional>

#include "inshi/event_sequences.hpp"
#include "inshi/hybrid_parameters.hpp"
#include "inshi/train.hpp"

namespace inshi {

/// An absent option is Python's "auto".
struct HybridOptions {
  /// Whether to recommend items that the user has interacted with. By default true if at least
  /// `kMinRepeatFraction` of the events repeat an item.
  std::optional<bool> repeats = {};
  /// From 0 to 1: the weight of users' latest events in the regression. Random events have the
  /// rest. By default the greatest at which the blend ranks random events as well as any component.
  std::optional<double> next_weight = {};
  int rank = 64;                  ///< of the factor model; 0 for none
  bool requires_factors = false;  ///< whether to keep the factor model even if it does not help
  std::uint64_t seed = 0;
};

/// A lower fraction of repeated items is taken for noise.
inline constexpr double kMinRepeatFraction = 0.01;

struct ComponentReport {
  bool is_tried = false;  ///< whether the events and the options allow it
  bool is_kept = false;
  /// The log-likelihood of a held-out event that is lost if only this component is dropped.
  double gain = 0;
};

struct HybridFit {
  HybridParameters parameters = {};
  bool repeats = false;
  double next_weight = 0;  ///< 0 if the events have no order
  ComponentArray<ComponentReport> components = {};
  std::int64_t held_out_count = 0;  ///< the events that the regression was fitted on
};

/// `callback` sees the epochs of the factor model, and its result is ignored.
HybridFit fit_hybrid(const EventSequences& sequences, std::int32_t item_count,
                     const HybridOptions& options = {}, const Execution& execution = {},
                     const EpochCallback& callback = nullptr);

/// Returns parameters for as many items as `is_trained` has flags. Those of a trained item are
/// kept, and those of any other are estimated from its users in `sequences`. `changed_items` are
/// the untrained items whose users have changed since `fitted`.
HybridParameters fold_in_hybrid_items(const HybridParameters& fitted,
                                      const EventSequences& sequences,
                                      std::span<const std::uint8_t> is_trained,
                                      std::span<const std::int32_t> changed_items,
                                      const Execution& execution = {});

/// `HybridRecommender`. `times` has a time for each event, or is empty if they have no order. A
/// user's events of one time are a basket. A negative value is a return.
Model train_hybrid(const EventTable& events, std::span<const double> times = {},
                   const HybridOptions& options = {}, const Execution& execution = {});

}  // namespace inshi
