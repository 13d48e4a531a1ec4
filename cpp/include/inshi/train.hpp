// Trains each family of models on the caller's arrays, with the recipe of the Python estimator of
// that name. The result can predict and be saved, and Python loads it as that estimator. The
// solvers offer more, such as paths, cross-validation, attributes and batches.
#pragma once

#include <optional>
#include <span>

#include "inshi/block_solver.hpp"
#include "inshi/compression.hpp"
#include "inshi/linear.hpp"
#include "inshi/model.hpp"
#include "inshi/ranker.hpp"
#include "inshi/recipes.hpp"
#include "inshi/sgd.hpp"

namespace inshi {

/// `FMRegressor`, `FMClassifier`, `FFMRegressor` or `FFMClassifier`, by the solver that
/// `select_solver` picks. A classifier's targets are two labels, of which one is positive, or more
/// than two integers.
Model train_fm(const Dataset& data, const FmOptions& options = {}, const Stopping& stopping = {},
               const Execution& execution = {});
/// By SGD.
Model train_fm(const Dataset& data, const SgdOptions& options, const Stopping& stopping = {},
               const Execution& execution = {});
/// By Gibbs sampling or ALS.
Model train_fm(const Dataset& data, const BlockOptions& options, const Stopping& stopping = {},
               const Execution& execution = {});

/// An `FMRegressor` or `FMClassifier`, from `train_fm` or from a file, with one FM in place of
/// MCMC's draws: see compression.hpp. It keeps the model's encoder and classes.
Model compress(const Model& model, int rank = kDefaultCompressedRank,
               const Execution& execution = {});

/// `Ridge`, `Lasso` or `ElasticNet`, for one target. Throws std::range_error if it does not
/// converge.
Model train_linear(const LinearData& data, double alpha, const LinearOptions& options = {},
                   const Execution& execution = {});

/// Interactions of users with items, by their raw ids.
struct EventTable {
  std::span<const Value> users;
  std::span<const Value> items;
  std::span<const float> values = {};  ///< ratings or quantities; empty if each event counts 1
};

/// `BiasedMF` or `NMF`.
Model train_ratings(const EventTable& events, const RatingOptions& options = {},
                    const Stopping& stopping = {}, const Execution& execution = {});

/// By the block solver. It is a template so that a braced list which suits both structs, such as
/// `{.rank = 8}`, selects the overload above.
template <class = void>
Model train_ratings(const EventTable& events, const BlockOptions& options,
                    const Stopping& stopping = {}, const Execution& execution = {}) {
  return train_ratings(events, make_rating_options(options), stopping, execution);
}

/// `ImplicitALS`. A negative value is a return.
Model train_implicit(const EventTable& events, const ImplicitOptions& options = {},
                     const Execution& execution = {});

/// `FMRanker`. Any values are the sample weights, and a negative one is a return.
Model train_ranker(const EventTable& events, const RankerOptions& options = {},
                   const Stopping& stopping = {}, const Execution& execution = {});

}  // namespace inshi
