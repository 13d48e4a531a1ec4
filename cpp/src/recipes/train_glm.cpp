// Generalized linear models, from rows to a `Model`.
#include "inshi/train_glm.hpp"

#include <numeric>

#include "recipes/model_writer.hpp"

namespace inshi {
namespace {

/// The type id of a Python estimator, and the parameters that not every such estimator has.
struct GlmEstimator {
  const char* type_id;
  recipes::Json parameters;
};

GlmEstimator select_glm_estimator(const Objective& objective, bool fit_intercept) {
  if (objective.task() == TaskType::survival) return {"CoxRegressor", recipes::Json::object()};
  recipes::Json parameters = {{"fit_intercept", fit_intercept}, {"solver", "auto"}, {"verbose", 0}};
  if (objective.is_classification()) {
    parameters.update({{"C", nullptr},
                       {"class_weight", nullptr},
                       {"dual", false},
                       {"intercept_scaling", 1},
                       {"random_state", nullptr}});
    return {"LogisticRegression", parameters};
  }
  if (objective.loss() == Loss::poisson) return {"PoissonRegressor", parameters};
  if (objective.loss() == Loss::gamma) return {"GammaRegressor", parameters};
  const bool is_log = objective.link() == Link::log;
  parameters.update({{"power", is_log ? objective.parameters().power : 0},
                     {"link", is_log ? "log" : "identity"}});
  return {"TweedieRegressor", parameters};
}

/// Python's logistic α weighs the penalty against the sum of the losses, and the others' against
/// the mean.
double convert_glm_alpha(double alpha, const Objective& objective, const GlmData& data,
                         const GlmOptions& options) {
  if (objective.is_classification() == options.sum_loss) return alpha;
  const std::span<const double> weights = data.response.weights;
  const double total_weight =
      weights.empty() ? double(data.features.rows()) : std::reduce(weights.begin(), weights.end());
  return options.sum_loss ? alpha / total_weight : alpha * total_weight;
}

/// Returns [outputs][columns].
std::vector<double> expand_glm_coefs(const GlmPath& path, std::size_t column_count) {
  std::vector<double> coefs(path.intercepts.size() * column_count);
  for (std::size_t i = 0; i < path.coefs.size(); ++i) {
    const std::size_t output = i / path.columns.size();
    coefs[output * column_count + path.columns[i % path.columns.size()]] = path.coefs[i];
  }
  return coefs;
}

}  // namespace

Model train_glm(const Objective& objective, const GlmData& data, double alpha,
                const GlmOptions& options, const Execution& execution) {
  const GlmPath path = fit_glm(objective, data, {{&alpha, 1}}, options, execution);
  require<std::range_error>(path.converged[0],
                            "the fit did not converge: raise max_iterations, which is ",
                            options.max_iterations, ", or tolerance, which is ", options.tolerance);
  recipes::ModelWriter writer;
  const auto describe_values = [&](auto values) {
    return values.empty() ? recipes::Json() : writer.add_array(values);
  };
  const bool has_bounds = !options.lower_bounds.empty() || !options.upper_bounds.empty();
  const recipes::Json bounds = recipes::Json::array(
      {describe_values(options.lower_bounds), describe_values(options.upper_bounds)});
  const std::int64_t column_count = data.features.columns();
  writer.set_fields({{"alpha", convert_glm_alpha(alpha, objective, data, options)},
                     {"l1_ratio", options.l1_ratio},
                     {"standardize", options.standardize},
                     {"penalty_factor", describe_values(options.penalty_factors)},
                     {"feature_groups", describe_values(options.groups)},
                     {"bounds", has_bounds ? bounds : recipes::Json()},
                     {"encoder", nullptr},
                     {"tol", options.tolerance},
                     {"max_iter", options.max_iterations},
                     {"warm_start", false},
                     {"n_jobs", nullptr},
                     {"loss_", objective.name()},
                     {"dual_gap_", path.gaps[0]},
                     {"deviance_", path.deviances[0]},
                     {"null_deviance_", path.null_deviance},
                     {"n_features_in_", column_count}});

  const std::vector<double> coefs = expand_glm_coefs(path, column_count);
  if (objective.is_classification()) {
    std::vector<std::int64_t> classes(std::max(objective.output_count(), 2));
    std::iota(classes.begin(), classes.end(), 0);
    const Archive::Shape shape = {objective.output_count(), column_count};
    writer.set_fields({{"classes_", writer.add_array<std::int64_t>(classes)},
                       {"coef_", writer.add_array<double>(coefs, shape)},
                       {"intercept_", writer.add_array<double>(path.intercepts)},
                       {"n_iter_", writer.add_array<std::int32_t>(path.iterations)}});
  } else {
    writer.set_fields({{"coef_", writer.add_array<double>(coefs)},
                       {"intercept_", path.intercepts[0]},
                       {"n_iter_", path.iterations[0]}});
  }
  const GlmEstimator estimator = select_glm_estimator(objective, options.intercept);
  writer.set_fields(estimator.parameters);
  return writer.build_model(estimator.type_id);
}

}  // namespace inshi
