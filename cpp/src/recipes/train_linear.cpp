// Linear models, from rows to a `Model`.
#include "recipes/model_writer.hpp"

namespace inshi {

Model train_linear(const LinearData& data, double alpha, const LinearOptions& options,
                   const Execution& execution) {
  require(std::ssize(data.targets) == data.features.rows(), "X has ", data.features.rows(),
          " rows but y has ", data.targets.size());
  const LinearPath path = fit_linear(data, {{&alpha, 1}}, options, execution);
  require<std::range_error>(path.converged[0],
                            "the fit did not converge: raise max_iterations, which is ",
                            options.max_iterations, ", or tolerance, which is ", options.tolerance);
  recipes::ModelWriter writer;
  writer.set_fields({{"alpha", alpha},
                     {"fit_intercept", options.intercept},
                     {"standardize", options.standardize},
                     {"penalty_factor", options.penalty_factors.empty()
                                            ? recipes::Json()
                                            : writer.add_array(options.penalty_factors)},
                     {"feature_groups", nullptr},
                     {"bounds", nullptr},
                     {"encoder", nullptr},
                     {"positive", options.positive},
                     {"tol", options.tolerance},
                     {"max_iter", options.max_iterations},
                     {"n_jobs", nullptr},
                     {"copy_X", true},
                     {"random_state", nullptr},
                     {"coef_", writer.add_array<double>(path.coefs)},
                     {"intercept_", path.intercepts[0]},
                     {"dual_gap_", path.gaps[0]},
                     {"n_iter_", std::max(path.iterations[0], 1)},
                     {"n_features_in_", data.features.columns()}});
  if (!options.l1_ratio) {
    writer.set_fields({{"solver", "auto"}});
    return writer.build_model("Ridge");
  }
  writer.set_fields({{"warm_start", false}, {"precompute", false}, {"selection", "cyclic"}});
  if (*options.l1_ratio == 1) return writer.build_model("Lasso");
  writer.set_fields({{"l1_ratio", *options.l1_ratio}});
  return writer.build_model("ElasticNet");
}

}  // namespace inshi
