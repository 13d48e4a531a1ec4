// Factorization machines by stochastic gradient descent with AdaGrad steps. It minimizes
//
//     Σ_rows weight × loss(score, target) + ½ Σ_features (λ_linear w² + λ_factors ‖v‖²)
//
// where the squared loss is ½ (score − target)². The loss is a sum and not a mean, so at rank 0 λ
// is ridge regression's α. Each row that has a feature applies an equal part of its penalty.
//
// With enough rows it stops early on validation rows, as `Stopping` describes. Otherwise it runs a
// number of epochs that depends on the row count, and decays the learning rate to zero over their
// second half. The same seed and thread count give the same bits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "inshi/archive.hpp"
#include "inshi/calibration.hpp"
#include "inshi/execution.hpp"
#include "inshi/fm.hpp"
#include "inshi/row_store.hpp"
#include "inshi/sgd_state.hpp"
#include "inshi/training.hpp"

namespace inshi {

struct SgdOptions {
  static constexpr std::array kSupportedLosses = {Loss::squared, Loss::logistic, Loss::hinge,
                                                  Loss::poisson, Loss::gamma,    Loss::tweedie};

  const Objective& objective() const { return get_objective(loss, power); }

  int rank = kDefaultFmRank;  ///< of a new model
  Loss loss = Loss::squared;
  std::optional<double> learning_rate = {};      ///< default: from the norm of a typical row
  std::vector<Penalty> penalties = {Penalty{}};  ///< one for all features, or one for each group
  std::span<const std::int32_t> groups = {};     ///< [features], if there are several penalties
  std::uint64_t seed = 0;
  bool biases = true;              ///< if false, the intercept and every linear weight are zero
  Interactions interactions = {};  ///< of a new model
  InitialParameters start = {};    ///< of a new model
  /// If true, each step is `learning_rate` × the gradient, as in libFM, without AdaGrad's scaling.
  bool constant_rate = false;
  double power = kDefaultTweediePower;  ///< of the Tweedie loss, from 1 to 2
  CalibrationOptions calibration = {};
};

/// A model with the state that training resumes from.
struct SgdModel {
  SgdModel(std::int64_t feature_count, int rank, const Interactions& interactions = {});
  SgdModel(FmModel model, SgdState state);

  /// A copy with `feature_count` features. Feature i moves to `columns[i]`, and new ones are zero.
  SgdModel resize_features(std::int64_t feature_count, std::span<const std::int32_t> columns,
                           const Interactions& interactions = {}) const;

  void write(Archive& archive) const;
  static SgdModel read(const Archive& archive);

  FmModel model;
  SgdState state;
};

struct SgdFit {
  SgdModel trained;
  TrainingReport report;
};

/// Trains a new model. Throws std::invalid_argument for invalid data or options, and
/// std::range_error if training diverges.
SgdFit fit_sgd(const Dataset& data, const SgdOptions& options = {}, const Stopping& stopping = {},
               const Execution& execution = {}, const EpochCallback& epoch_callback = nullptr);

/// Trains `trained` in place. If it has been trained before, this is a warm start (see
/// warm_start.hpp). If this throws, the model is unchanged or as it was at the end of an epoch.
TrainingReport train_sgd(SgdModel& trained, const Dataset& data, const SgdOptions& options = {},
                         const Stopping& stopping = {}, const Execution& execution = {},
                         const EpochCallback& epoch_callback = nullptr);
/// For rows on disk. It needs memory for the model and a few million entries, at any row count.
TrainingReport train_sgd(SgdModel& trained, const RowStore& rows, const SgdOptions& options = {},
                         const Stopping& stopping = {}, const Execution& execution = {},
                         const EpochCallback& epoch_callback = nullptr);

/// Runs one epoch over `batch`, in time that does not depend on the model's feature count. If it
/// throws, the model is unchanged.
TrainingReport partial_fit_sgd(SgdModel& trained, const Dataset& batch,
                               const SgdOptions& options = {}, const Execution& execution = {});

}  // namespace inshi
