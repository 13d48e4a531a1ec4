// Each model's defaults, and the rules that turn its options into a solver's. The functions of
// train.hpp and the Python estimators both train through these, so the same data and seed give the
// same model in both languages. An absent option is Python's "auto".
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "inshi/block_solver.hpp"
#include "inshi/sgd.hpp"

namespace inshi {

enum class SolverType { sgd, als, mcmc };

/// Python's `solver` parameter, which model files store.
std::string_view get_solver_name(SolverType solver);
SolverType get_solver_type(BlockUpdateRule rule);

/// The solver that is likely to be the most accurate within a default's budget of time and memory.
/// It considers the shape of the matrix, and the tails of the targets and weights.
SolverType choose_solver(const Dataset& data, int rank, const Objective& objective,
                         const Execution& execution = {});

/// For `FMRegressor` and `FMClassifier` or, with fields, `FFMRegressor` and `FFMClassifier`.
struct FmOptions {
  int get_rank() const { return rank.value_or(interactions.field_count > 0 ? 4 : kDefaultFmRank); }

  std::optional<int> rank = {};
  Loss loss = Loss::squared;
  std::optional<SolverType> solver = {};
  std::optional<double> learning_rate = {};
  std::vector<Penalty> penalties = {Penalty{}};  ///< one for all features, or one for each group
  std::span<const std::int32_t> groups = {};     ///< [features], or empty
  std::optional<int> draw_count =
      {};  ///< the most draws that MCMC keeps; if absent, very large ones are compressed
  std::uint64_t seed = 0;
  Interactions interactions = {};
  double power = kDefaultTweediePower;  ///< of the Tweedie loss, from 1 to 2
  CalibrationOptions calibration = {};
};

/// Whether an absent `solver` depends on the data. If not, it is SGD.
bool may_select_block_solver(const FmOptions& options, const Stopping& stopping);
SolverType select_solver(const Dataset& data, const FmOptions& options, const Stopping& stopping,
                         const Execution& execution = {});
SgdOptions make_sgd_options(const FmOptions& options);
/// Throws std::invalid_argument if only SGD can train the model.
BlockOptions make_block_options(const FmOptions& options, SolverType solver);

/// A model for `partial_fit_sgd` and `train_sgd` to resume from. It is the members' aligned mean,
/// since SGD's small steps would never remove the noise of a single draw.
SgdModel convert_to_sgd_model(const FmEnsemble& ensemble, const SgdState& state);

/// For `BiasedMF` and `SVDpp` or, with `nonnegative`, `NMF`.
struct RatingOptions {
  int get_rank() const { return rank.value_or(nonnegative ? 16 : 32); }
  bool has_biases() const { return biases && !nonnegative; }

  std::optional<int> rank = {};
  std::optional<SolverType> solver = {};
  bool biases = true;
  bool nonnegative = false;  ///< it implies ALS, and no biases
  bool missing_as_zero =
      false;  ///< fit every pair of a user and an item, as `fit_full_matrix` does
  std::optional<double> penalty = {};  ///< on the factors
  std::optional<double> bias_penalty = {};
  std::optional<double> learning_rate = {};
  std::optional<int> draw_count = {};
  double tolerance = 1e-5;  ///< with `missing_as_zero`: see `FullMatrixOptions::tolerance`
  std::uint64_t seed = 0;
};

/// `data` has a shared block of the users' features, and one of the items'.
SolverType select_solver(const Dataset& data, const RatingOptions& options,
                         const Stopping& stopping, const Execution& execution = {});
/// For `missing_as_zero`, where the data does not matter. Throws std::invalid_argument for SGD.
SolverType select_solver(const RatingOptions& options);
/// `groups` has each feature's penalty group. If it is empty, the users are one and the items
/// another.
SgdOptions make_sgd_options(const RatingOptions& options,
                            std::span<const std::int32_t> groups = {});
BlockOptions make_block_options(const RatingOptions& options, SolverType solver,
                                std::span<const std::int32_t> groups = {});
FullMatrixOptions make_full_matrix_options(const RatingOptions& options, const Stopping& stopping);
/// The inverse of `make_block_options`. Throws std::invalid_argument if no rating model has
/// `options`.
RatingOptions make_rating_options(const BlockOptions& options);

/// Each user's or item's weight in the mean embedding that scores an unknown id, or nothing for
/// equal weights. Without biases the penalty shrinks a rare id's scores towards zero, and not
/// towards the mean rating, so ids are weighted by their `event_counts`.
std::optional<std::vector<double>> compute_mean_weights(const RatingOptions& options,
                                                        std::span<const std::int64_t> event_counts);

enum class ImplicitSolver {
  exact,
  cg,  ///< conjugate-gradient steps
};

/// For `ImplicitALS`. `FullMatrixOptions` describes most of the fields.
struct ImplicitOptions {
  int rank = 128;
  std::optional<double> confidence_scale = {};
  std::optional<double> penalty = {};
  std::optional<int> max_sweeps = {};
  std::uint64_t seed = 0;
  double frequency_scaling = 1;
  bool biases = false;
  std::optional<ImplicitSolver> solver = {};
  int cg_steps = 2;
  double tolerance = 1e-4;
};

std::string_view get_solver_name(ImplicitSolver solver);
ImplicitSolver select_solver(const ImplicitOptions& options);
BlockOptions make_block_options(const ImplicitOptions& options);
FullMatrixOptions make_full_matrix_options(const ImplicitOptions& options);

}  // namespace inshi
