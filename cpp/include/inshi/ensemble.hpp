// One or more factorization machines whose predictions are averaged: the draws of MCMC, or the
// single model of another solver.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "inshi/calibration.hpp"
#include "inshi/fm.hpp"
#include "inshi/objective.hpp"

namespace inshi {

/// Converts the scores of an ensemble with the probit link to calibrated log odds. Model files
/// store it as it is laid out here.
struct EnsembleCalibration {
  Calibration get_combined_map() const {
    return {combined.scale, combined.offset + sampling_offset};
  }
  Calibration get_mean_score_map() const {
    return {mean_score.scale, mean_score.offset + sampling_offset};
  }

  Calibration combined;        ///< from the log odds of the members' mean probability
  Calibration mean_score;      ///< from the members' mean score, for one FM in their place
  double sampling_offset = 0;  ///< see `CalibrationOptions::get_sampling_offset`
};

class FmEnsemble {
 public:
  /// The members must have the same feature count, rank and centers. `link` is identity or probit.
  explicit FmEnsemble(std::vector<FmModel> members, Link link = Link::identity,
                      double noise_stddev = 0);
  FmEnsemble(FmEnsemble&&) = default;
  FmEnsemble& operator=(FmEnsemble&&) = default;

  std::span<const FmModel> members() const { return members_; }
  std::span<FmModel> members() { return members_; }
  /// The models that predictions come from: `compressed` if it is present, or else the members.
  std::span<const FmModel> get_scoring_members() const {
    return compressed ? std::span(&*compressed, 1) : members();
  }
  Link link() const { return link_; }
  /// The standard deviation of a target about its score, or 0 if the solver does not estimate it.
  double noise_stddev() const { return noise_stddev_; }
  std::int64_t feature_count() const { return members_.front().feature_count(); }

  /// The mean of the members' parameters. It is less accurate than the mean of their predictions.
  FmModel compute_mean_model() const;

  /// Keeps `count` evenly spaced members, which include the last.
  void thin_members(std::size_t count);

  /// A copy that has `transform(model)` in place of each member, and of `compressed`.
  FmEnsemble transform_models(const std::function<FmModel(const FmModel&)>& transform) const;
  /// Applies `FmModel::select_features` to each model.
  FmEnsemble select_features(std::span<const std::int32_t> features) const;

  /// Writes the members' mean score or, under the probit link, the calibrated log odds of their
  /// mean probability. Unless `stddevs` is empty, it receives the standard deviation of the target
  /// or of that probability.
  void predict(const BlockMatrix& rows, std::span<double> scores, std::span<double> stddevs = {},
               const Execution& execution = {}) const;

  struct CombinedScore {
    double score;
    double variance;  ///< among the members
  };
  /// Combines one row's scores under `get_scoring_members()`, which exclude their intercepts and
  /// are `stride` floats apart.
  CombinedScore combine_scores(const float* scores, std::size_t stride) const;

  void write(Archive& archive) const;
  /// Also reads a single `FmModel`, as an ensemble of one.
  static FmEnsemble read(const Archive& archive,
                         IndexValidation validation = IndexValidation::on_load);

  EnsembleCalibration calibration;
  /// One FM that predicts in place of the members, which then only give standard deviations. Its
  /// scores need no link or calibration.
  std::optional<FmModel> compressed;

 private:
  CombinedScore combine_member_scores(const float* scores, std::size_t stride) const;

  std::vector<FmModel> members_;
  Link link_;
  double noise_stddev_;
};

/// Changes the parameters so that each score s becomes `calibration.apply(s)`.
void apply_calibration(FmModel& model, const Calibration& calibration);

/// An equivalent model with one feature for each row of each block, which replaces all of that
/// row's features. For example, a user's id, history and attributes become one bias and one vector.
FmModel aggregate_embeddings(const FmModel& model, const BlockMatrix& rows,
                             const Execution& execution = {});

}  // namespace inshi
