// The block solver: factorization machines and matrix factorization by block coordinate updates.
//
// The score is linear in one feature's (w, v). So, with all other parameters fixed, the objective
//
//     Σ_rows weight × loss(score, target) + ½ Σ_features (λ_linear w² + λ_factors ‖v‖²)
//
// is a ridge regression in rank + 1 unknowns. The loss is ½ (score − target)² or, for
// classification, the probit −log Φ(±score), which latent targets reduce to the former (Albert and
// Chib 1993). The loss is a sum and not a mean, so at rank 0 λ is ridge regression's α.
//
// A sweep updates every feature in order; features that share no row are updated in parallel. Gibbs
// sampling runs a fixed number of sweeps. ALS stops as `Stopping` describes or, on a full matrix,
// at `FullMatrixOptions::tolerance`. The same seed gives the same bits at any thread count.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "inshi/ensemble.hpp"
#include "inshi/sgd_state.hpp"
#include "inshi/training.hpp"

namespace inshi {

inline constexpr int kMaxBlockRank = 1024;
inline constexpr int kDefaultDrawCount = 32;

/// How a feature's parameters are updated from its ridge regression.
enum class BlockUpdateRule {
  als,          ///< to the minimizer
  nonnegative,  ///< to the minimizer with no negative factor; `biases` must be false
  gibbs,        ///< to a posterior draw; the noise and each group's prior are also sampled
};

struct BlockOptions {
  static constexpr std::array kSupportedLosses = {Loss::squared, Loss::logistic};

  const Objective& objective() const { return get_objective(loss); }

  int rank = kDefaultFmRank;
  BlockUpdateRule update_rule = BlockUpdateRule::gibbs;
  Loss loss = Loss::squared;  ///< the probit loss is minimized in place of the logistic
  bool biases = true;         ///< if false, the intercept and every linear weight are zero
  std::vector<Penalty> penalties = {Penalty{}};  ///< one for all features, or one for each group
  /// [features]. If empty, each detected one-hot field is a group, and all other features are one.
  std::span<const std::int32_t> groups = {};
  std::optional<int> draw_count = {};  ///< the maximum number of draws that Gibbs sampling keeps
  bool aggregate_by_entity = false;    ///< apply `aggregate_embeddings` to the resulting models
  std::uint64_t seed = 0;
  InitialParameters start = {};
  CalibrationOptions calibration = {};
  bool may_compact = false;  ///< apply `compact_large_ensemble` to the result
};

struct BlockFit {
  FmEnsemble model;
  /// For Gibbs sampling with `aggregate_by_entity`: the mean over all sweeps after the burn-in.
  /// With a block of users and a block of items, it predicts nearly as well as the draws.
  std::optional<FmModel> mean;
  TrainingReport report;
  SgdState state;  ///< for a warm start; it has no features with `aggregate_by_entity`
};

/// Throws std::invalid_argument for invalid data or options.
BlockFit fit_blocks(const Dataset& data, const BlockOptions& options = {},
                    const Stopping& stopping = {}, const Execution& execution = {},
                    const EpochCallback& epoch_callback = nullptr);

/// The mean of the members' parameters, after aligning them by orthogonal Procrustes rotation.
/// `state` supplies the features' magnitudes.
FmModel compute_aligned_mean(const FmEnsemble& ensemble, const SgdState& state);

/// For a users × items matrix whose missing entries are zeros.
struct FullMatrixOptions {
  /// Implicit feedback (Hu, Koren and Volinsky 2008): an entry r > 0 has the target 1 and the
  /// weight 1 + confidence_scale × r. Otherwise an entry is its own target, with weight 1.
  bool implicit = false;
  std::optional<double> confidence_scale = {};  ///< default: `compute_confidence_scale`
  /// A user's or item's penalty is λ × (the sum of its weights)^this (Rendle et al. 2022).
  double frequency_scaling = 0;
  /// If positive, ALS takes this many conjugate-gradient steps in place of each exact solve.
  int cg_steps = 0;
  std::optional<int> max_sweeps = {};
  /// Stop when a sweep lowers the objective by less than this fraction. 0 disables the test.
  double tolerance = 0;
};

/// The default confidence scale, which grows as the matrix gets sparser.
double compute_confidence_scale(const Matrix& matrix, const Execution& execution = {});

/// Fits every entry of the matrix. The model's features are its rows and then its columns.
BlockFit fit_full_matrix(const Matrix& matrix, const BlockOptions& options,
                         const FullMatrixOptions& matrix_options = {},
                         const Execution& execution = {},
                         const EpochCallback& epoch_callback = nullptr);

}  // namespace inshi
