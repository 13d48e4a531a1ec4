// Factorization machines, from rows to a `Model`.
#include "inshi/multiclass.hpp"
#include "recipes/model_writer.hpp"
#include "recipes/train_classes.hpp"

namespace inshi::recipes {
namespace {

/// A number or "auto" for all features, or a list with one for each group.
Json describe_penalties(std::span<const Penalty> penalties, std::optional<double> Penalty::* part) {
  Json values = Json::array();
  for (const Penalty& penalty : penalties)
    values.push_back(describe_optional(penalty.*part, "auto"));
  return values.size() == 1 ? values[0] : values;
}

/// Trains an FM by either solver, and describes it as the estimator that has `options`.
class FmRecipe {
 public:
  FmRecipe(const Dataset& data, const FmOptions& options, const Stopping& stopping)
      : data_(data),
        options_(options),
        stopping_(stopping),
        objective_(get_objective(options.loss)) {
    if (objective_.is_classification()) labels_ = find_class_labels(data.targets);
  }

  Model train(const SgdOptions& solver_options, const Execution& execution) {
    check_biases(solver_options.biases);
    const auto train_one = [&](const Dataset& data, const Stopping& stopping,
                               const Execution& fit_execution) {
      const SgdFit fit = fit_sgd(data, solver_options, stopping, fit_execution);
      TrainedFm trained = {{}, fit.report};
      fit.trained.write(trained.arrays);
      return trained;
    };
    return train_model(train_one, SolverType::sgd, execution);
  }

  Model train(BlockOptions solver_options, const Execution& execution) {
    check_biases(solver_options.biases);
    require(!solver_options.aggregate_by_entity,
            "aggregate_by_entity is for recommenders: use train_ratings");
    if (labels_.size() > 2 && !solver_options.draw_count) {
      solver_options.draw_count =
          limit_draw_count(data_.features.column_count(), solver_options.rank, int(labels_.size()));
      solver_options.may_compact &= !solver_options.draw_count;
    }
    const auto train_one = [&](const Dataset& data, const Stopping& stopping,
                               const Execution& fit_execution) {
      const BlockFit fit = fit_blocks(data, solver_options, stopping, fit_execution);
      TrainedFm trained = {{}, fit.report};
      fit.model.write(trained.arrays);
      fit.state.write(trained.arrays);
      return trained;
    };
    return train_model(train_one, get_solver_type(solver_options.update_rule), execution);
  }

 private:
  /// Python has no FM estimator without biases.
  static void check_biases(bool biases) {
    require(biases, "train_fm needs biases=true; fit_sgd and fit_blocks can train without them");
  }

  Model train_model(const TrainFm& train_one, SolverType solver, const Execution& execution) {
    TrainedFm trained = labels_.size() > 2 ? train_classes(data_, labels_, train_one, options_,
                                                           stopping_, execution)
                                           : train_one(data_, stopping_, execution);
    writer_.archive = std::move(trained.arrays);
    return build_model(trained.report, solver);
  }

  Model build_model(const TrainingReport& report, SolverType solver) {
    const Metric default_metric = objective_.default_metric();
    writer_.set_common_parameters(options_.get_rank(), options_.seed);
    writer_.set_stopping_parameters(stopping_, default_metric);
    writer_.set_report(report, get_solver_name(solver), stopping_.metric.value_or(default_metric));
    const Json linear = describe_penalties(options_.penalties, &Penalty::linear);
    const Json factors = describe_penalties(options_.penalties, &Penalty::factors);
    writer_.set_fields(
        {{"regularization", factors},
         {"linear_regularization", linear == factors ? Json() : linear},
         {"learning_rate", describe_optional(options_.learning_rate, "auto")},
         {"feature_groups", options_.groups.empty() ? Json() : writer_.add_array(options_.groups)},
         {"encoder", nullptr},
         {"loss", objective_.name()},
         {"encoder_", nullptr},
         {"n_features_in_", data_.features.column_count()}});

    const Interactions& interactions = options_.interactions;
    const bool is_field_aware = interactions.field_count > 0;
    if (is_field_aware) {
      writer_.set_fields(
          {{"fields", writer_.add_array(interactions.fields)}, {"normalize", false}});
    } else {
      writer_.set_fields({{"degree", interactions.degree},
                          {"solver", describe_solver(options_.solver)},
                          {"n_draws", describe_optional(options_.draw_count)}});
    }
    if (labels_.empty()) {
      writer_.set_fields({{"power", options_.power}});
      return writer_.build_model(is_field_aware ? "FFMRegressor" : "FMRegressor");
    }
    writer_.set_fields({{"class_weight", nullptr},
                        {"calibrate", options_.calibration.enabled},
                        {"negative_sampling_rate", options_.calibration.negative_sampling_rate},
                        {"classes_", writer_.add_array<double>(labels_)}});
    return writer_.build_model(is_field_aware ? "FFMClassifier" : "FMClassifier");
  }

  const Dataset& data_;
  const FmOptions& options_;
  const Stopping& stopping_;
  const Objective& objective_;
  std::vector<double> labels_;  // empty for a regressor
  ModelWriter writer_;
};

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

Model train_fm(const Dataset& data, const FmOptions& options, const Stopping& stopping,
               const Execution& execution) {
  recipes::FmRecipe recipe(data, options, stopping);
  const SolverType solver = select_solver(data, options, stopping, execution);
  if (solver == SolverType::sgd) return recipe.train(make_sgd_options(options), execution);
  return recipe.train(make_block_options(options, solver), execution);
}

Model train_fm(const Dataset& data, const SgdOptions& options, const Stopping& stopping,
               const Execution& execution) {
  const FmOptions estimator_options = {.rank = options.rank,
                                       .loss = options.loss,
                                       .solver = SolverType::sgd,
                                       .learning_rate = options.learning_rate,
                                       .penalties = options.penalties,
                                       .groups = options.groups,
                                       .seed = options.seed,
                                       .interactions = options.interactions,
                                       .power = options.power,
                                       .calibration = options.calibration};
  return recipes::FmRecipe(data, estimator_options, stopping).train(options, execution);
}

Model train_fm(const Dataset& data, const BlockOptions& options, const Stopping& stopping,
               const Execution& execution) {
  const FmOptions estimator_options = {.rank = options.rank,
                                       .loss = options.loss,
                                       .solver = get_solver_type(options.update_rule),
                                       .penalties = options.penalties,
                                       .groups = options.groups,
                                       .draw_count = options.draw_count,
                                       .seed = options.seed,
                                       .calibration = options.calibration};
  return recipes::FmRecipe(data, estimator_options, stopping).train(options, execution);
}

}  // namespace inshi
