// Training objectives. An `Objective` is everything that depends on the loss, apart from the
// vectorized loss structs that the kernels inline. Solvers, inference, ONNX export and the command
// line query it, and do not test for a particular loss.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "inshi/loss.hpp"
#include "inshi/matrix.hpp"
#include "inshi/metrics.hpp"

namespace inshi {

namespace objective {
class Likelihood;
}

enum class TaskType { regression, binary_classification, multiclass_classification, survival };

/// The function g in score = g(prediction). Model files store these values.
enum class Link : std::int32_t {
  identity = 0,
  probit = 1,   ///< the probability of the positive class is Φ(score)
  logit = 2,    ///< the probability of the positive class is 1 / (1 + exp(−score))
  log = 3,      ///< the mean is exp(score)
  softmax = 4,  ///< the probabilities of the classes are proportional to exp(scores)
};

/// The log link clamps scores to ± this, so that a prediction is positive and finite even as
/// float32.
inline constexpr double kMaxLogMean = 80;

/// Weighted moments of the targets. Class labels count as −1 or 1.
struct TargetMoments {
  double row_count = 0;
  double mean = 0;
  double variance = 0;
};

/// Maps raw units, which models and penalties have, to the training units in which solvers work.
/// There targets and scores are of order 1, so one set of step sizes suits all data.
struct TargetTransform {
  /// Whether a target is a class label, which becomes 1 if it is positive and −1 otherwise.
  bool binarize = false;
  double target_offset = 0;
  double target_scale = 1;
  double score_offset = 0;
  double score_scale = 1;
  /// The loss's second derivative in raw units, divided by that in training units.
  double curvature_scale = 1;

  double to_training_target(double target) const {
    if (binarize) return target > 0 ? 1 : -1;
    return (target - target_offset) / target_scale;
  }
  double to_training_score(double score) const { return (score - score_offset) / score_scale; }
  double to_raw_score(double score) const { return score_offset + score_scale * score; }
  double to_raw_loss(double loss) const {
    return loss * score_scale * score_scale * curvature_scale;
  }
  /// A metric other than the deviance is in the target's units, or of classes, whose scale is 1.
  double to_raw_metric(Metric metric, double value) const {
    return metric == Metric::deviance ? to_raw_loss(value) : value * target_scale;
  }
};

/// The loss of one row, and its first and second derivatives with respect to the score.
struct LossDerivatives {
  float value = 0;
  float gradient = 0;
  float curvature = 0;
};

/// The observed values that a likelihood explains. Each span has an element for each row.
struct Response {
  /// Real values, class indices from 0, or the times of Cox's model.
  std::span<const double> targets;
  std::span<const double> weights = {};       ///< or empty for ones
  std::span<const double> events = {};        ///< for Cox's model: 1, or 0 for a censored time
  std::span<const std::int32_t> strata = {};  ///< for Cox's model, or empty for one stratum
};

inline constexpr double kDefaultTweediePower = 1.5;

/// The values that select one loss of a family. An objective ignores those of other families.
struct ObjectiveParameters {
  double power = kDefaultTweediePower;
  int class_count = 2;  ///< the multinomial's
};

/// Immutable, and so thread-safe. Scores and targets are in training units unless stated otherwise.
class Objective {
 public:
  struct Traits {
    std::string_view name;  ///< Python's `loss` parameter, which model files store
    Loss loss;
    TaskType task;
    Link link;
    std::vector<Metric> metrics;  ///< those that early stopping accepts; the first is the default
    int output_count = 1;         ///< scores for each row
    bool is_quadratic = false;    ///< if so, a Newton step is exact and needs no damping
    ObjectiveParameters parameters = {};
  };

  explicit Objective(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Objective() = default;

  std::string_view name() const { return traits_.name; }
  Loss loss() const { return traits_.loss; }
  TaskType task() const { return traits_.task; }
  Link link() const { return traits_.link; }
  std::span<const Metric> metrics() const { return traits_.metrics; }
  Metric default_metric() const { return traits_.metrics.front(); }
  int output_count() const { return traits_.output_count; }
  bool is_quadratic() const { return traits_.is_quadratic; }
  const ObjectiveParameters& parameters() const { return traits_.parameters; }
  bool is_classification() const {
    return task() == TaskType::binary_classification ||
           task() == TaskType::multiclass_classification;
  }
  bool has_probabilities() const { return is_classification() && link() != Link::identity; }

  /// Throws std::invalid_argument, naming the row, if a finite raw target is outside the domain.
  /// The rows are numbered from `first_row`.
  virtual void check_targets(const FloatSpan& /*targets*/, std::int64_t /*first_row*/) const {}

  /// The loss of these rows in double precision and raw units, for the linear models. `response`
  /// must outlive it. Throws std::invalid_argument for a loss that is not a likelihood.
  virtual std::unique_ptr<objective::Likelihood> create_likelihood(const Response& response) const;

  /// Without an intercept, a raw score of zero is also zero in training units.
  virtual TargetTransform fit_target_transform(const TargetMoments& /*moments*/,
                                               bool /*fit_intercept*/) const {
    return {};
  }

  /// The intercept that training starts from.
  virtual double compute_initial_score(const TargetMoments& /*moments*/) const { return 0; }

  /// The mean squared gradient of the loss at the initial score.
  virtual double compute_initial_noise(const TargetMoments& /*moments*/) const { return 1; }

  /// Only for the losses that a factor model's solver supports.
  virtual LossDerivatives differentiate(float score, float target) const;

  /// `metric` must be one of `metrics()`.
  virtual double evaluate(Metric metric, std::span<const float> scores,
                          std::span<const float> targets, std::span<const float> weights) const {
    return compute_metric(metric, scores, targets, weights);
  }

  /// `noise` is the mean squared gradient, which equals dispersion × mean curvature. A classifier's
  /// likelihood fixes the dispersion at 1; a regressor's training units fix the curvature at 1.
  double estimate_dispersion(double noise) const { return is_classification() ? 1 : noise; }
  double estimate_curvature(double noise) const { return is_classification() ? noise : 1; }

  /// The prediction for a raw score: a mean, a probability, or the hinge loss's margin.
  double apply_inverse_link(double score) const;
  /// Replaces each raw score by its prediction. `scores` is [rows][output_count()].
  void transform_scores(std::span<double> scores) const;

 private:
  Traits traits_;
};

/// Throws std::invalid_argument for an unknown name or invalid parameters.
std::unique_ptr<Objective> create_objective(std::string_view name,
                                            const ObjectiveParameters& parameters = {});

/// Each objective with the default parameters. They are not destroyed before the program exits.
std::span<const Objective* const> list_objectives();
const Objective& get_objective(Loss loss);
/// As a factor model has it. Only the Tweedie loss reads `power`, which must be from 1 to 2.
const Objective& get_objective(Loss loss, double power);
/// Throws std::invalid_argument for an unknown name.
const Objective& get_objective(std::string_view name);

/// `supported_losses` is a solver's declaration, such as `SgdOptions::kSupportedLosses`.
bool is_supported(const Objective& objective, std::span<const Loss> supported_losses);
/// Throws std::invalid_argument unless `is_supported`.
void check_supported(const Objective& objective, std::span<const Loss> supported_losses,
                     std::string_view solver_name);

}  // namespace inshi
