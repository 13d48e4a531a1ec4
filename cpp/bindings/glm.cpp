#include "glm.hpp"

#include "inshi/glm.hpp"
#include "objective/score_metrics.hpp"
#include "runtime/errors.hpp"

namespace inshi::python {
namespace {

/// The loss, the gradient and the flattened Hessian.
using DerivativeArrays = std::tuple<double, ConvertedArray<double>, ConvertedArray<double>>;
using Differentiate = std::function<DerivativeArrays(Array<double>, Array<double>)>;
using GlmFold = std::pair<ConvertedArray<std::int64_t>, ConvertedArray<std::int64_t>>;

template <class Container>
auto copy_to_array(const Container& values) {
  return Array<typename Container::value_type>(std::ssize(values), values.data());
}

template <class T>
void bind_path_array(py::class_<GlmPath>& type, const char* name,
                     std::vector<T> GlmPath::* member) {
  type.def_property_readonly(name,
                             [member](const GlmPath& self) { return copy_to_array(self.*member); });
}

void bind_glm_types(py::module_& module) {
  py::class_<GlmData>(module, "GlmData")
      .def(py::init([](const Matrix& features, const Array<double>& targets,
                       const Array<double>& weights, const Array<double>& offsets,
                       const Array<double>& events, const Array<std::int32_t>& strata) {
             return GlmData{features,
                            {view_as_span(targets), view_as_span(weights), view_as_span(events),
                             view_as_span(strata)},
                            view_as_span(offsets)};
           }),
           py::arg("features"), py::arg("targets").noconvert(), py::arg("weights").noconvert(),
           py::arg("offsets").noconvert(), py::arg("events").noconvert(),
           py::arg("strata").noconvert(), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 5>(), py::keep_alive<1, 6>(),
           py::keep_alive<1, 7>());

  py::class_<GlmOptions>(module, "GlmOptions")
      .def(py::init([](const Array<double>& penalty_factors, const Array<double>& lower_bounds,
                       const Array<double>& upper_bounds, const Array<std::int32_t>& groups,
                       const Array<double>& initial_coefs, double l1_ratio, bool intercept,
                       bool standardize, bool sum_loss, double tolerance, int max_iterations) {
             return GlmOptions{.l1_ratio = l1_ratio,
                               .intercept = intercept,
                               .standardize = standardize,
                               .sum_loss = sum_loss,
                               .penalty_factors = view_as_span(penalty_factors),
                               .lower_bounds = view_as_span(lower_bounds),
                               .upper_bounds = view_as_span(upper_bounds),
                               .groups = view_as_span(groups),
                               .tolerance = tolerance,
                               .max_iterations = max_iterations,
                               .initial_coefs = view_as_span(initial_coefs)};
           }),
           py::kw_only(), py::arg("penalty_factors").noconvert(),
           py::arg("lower_bounds").noconvert(), py::arg("upper_bounds").noconvert(),
           py::arg("groups").noconvert(), py::arg("initial_coefs").noconvert(), py::arg("l1_ratio"),
           py::arg("intercept"), py::arg("standardize"), py::arg("sum_loss") = false,
           py::arg("tolerance"), py::arg("max_iterations"), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>(), py::keep_alive<1, 4>(), py::keep_alive<1, 5>(),
           py::keep_alive<1, 6>());

  py::class_<GlmPath> path(module, "GlmPath");
  bind_path_array(path, "alphas", &GlmPath::alphas);
  bind_path_array(path, "columns", &GlmPath::columns);
  bind_path_array(path, "coefs", &GlmPath::coefs);
  bind_path_array(path, "intercepts", &GlmPath::intercepts);
  bind_path_array(path, "deviances", &GlmPath::deviances);
  bind_path_array(path, "gaps", &GlmPath::gaps);
  bind_path_array(path, "iterations", &GlmPath::iterations);
  bind_path_array(path, "converged", &GlmPath::converged);
  bind_path_array(path, "means", &GlmPath::means);
  bind_path_array(path, "variances", &GlmPath::variances);
  path.def_readonly("null_deviance", &GlmPath::null_deviance);
}

GlmPath fit_glm_path(const Objective& objective, const GlmData& data,
                     const ConvertedArray<double>& alphas, bool is_relative,
                     const GlmOptions& options, int thread_count) {
  const Alphas grid = {view_as_span(alphas), is_relative};
  return call_without_gil([&] {
    return fit_glm(objective, data, grid, options, make_interruptible_execution(thread_count));
  });
}

auto cross_validate_glm_path(const Objective& objective, const GlmData& data,
                             const std::vector<GlmFold>& fold_indices,
                             const ConvertedArray<double>& alphas, bool is_relative, Metric metric,
                             const GlmOptions& options, int thread_count) {
  std::vector<Fold> folds;
  folds.reserve(fold_indices.size());
  for (const auto& [train, test] : fold_indices)
    folds.push_back({view_as_span(train), view_as_span(test)});
  const Alphas grid = {view_as_span(alphas), is_relative};
  GlmCrossValidation result = call_without_gil([&] {
    return cross_validate_glm(objective, data, folds, grid, metric, options,
                              make_interruptible_execution(thread_count));
  });
  return std::tuple(std::move(result.path), std::move(result.fold_paths),
                    copy_to_array(result.scores));
}

auto differentiate_glm_loss(const Objective& objective, const GlmData& data,
                            const ConvertedArray<double>& centers,
                            const ConvertedArray<double>& parameters, int thread_count) {
  const GlmDerivatives result = call_without_gil(
      [&, center_view = view_as_span(centers), parameter_view = view_as_span(parameters)] {
        return differentiate_glm(objective, data, center_view, parameter_view,
                                 make_interruptible_execution(thread_count));
      });
  return std::tuple(result.loss, copy_to_array(result.gradient), copy_to_array(result.hessian));
}

GlmPath fit_remote_glm(const Objective& objective, double total_weight,
                       const ConvertedArray<double>& means, const ConvertedArray<double>& variances,
                       const Differentiate& differentiate, const ConvertedArray<double>& alphas,
                       bool is_relative, const GlmOptions& options, int thread_count) {
  const auto call_python = [&](std::span<const double> centers,
                               std::span<const double> parameters) {
    const py::gil_scoped_acquire acquired;
    const auto [loss, gradient, hessian] =
        differentiate(copy_to_array(centers), copy_to_array(parameters));
    return GlmDerivatives{loss,
                          {gradient.data(), gradient.data() + gradient.size()},
                          {hessian.data(), hessian.data() + hessian.size()}};
  };
  const RemoteGlmData data = {total_weight, view_as_span(means), view_as_span(variances),
                              call_python};
  const Alphas grid = {view_as_span(alphas), is_relative};
  return call_without_gil([&] {
    return fit_glm(objective, data, grid, options, make_interruptible_execution(thread_count));
  });
}

double evaluate_glm_scores(const Objective& objective, Metric metric,
                           const ConvertedArray<double>& scores,
                           const ConvertedArray<double>& targets,
                           const ConvertedArray<double>& weights,
                           const ConvertedArray<double>& events,
                           const ConvertedArray<std::int32_t>& strata) {
  const std::int64_t row_count = targets.size();
  require(scores.size() == row_count * objective.output_count(), "there are ", scores.size(),
          " scores, expected ", objective.output_count(), " for each of the ", row_count,
          " rows of y");
  const linalg::DenseMatrix matrix(objective.output_count(), row_count);
  for (int k = 0; k < objective.output_count(); ++k)
    std::copy_n(scores.data() + k * row_count, row_count, matrix[k].begin());
  const Response response = {view_as_span(targets), view_as_span(weights), view_as_span(events),
                             view_as_span(strata)};
  return call_without_gil(
      [&] { return objective::ScoreMetric(objective, metric, response).evaluate(matrix); });
}

}  // namespace

void bind_glm(py::module_& module) {
  bind_glm_types(module);
  module.def("fit_glm", fit_glm_path, py::arg("objective"), py::arg("data"), py::arg("alphas"),
             py::arg("is_relative"), py::arg("options"), py::arg("thread_count"));
  module.def("cross_validate_glm", cross_validate_glm_path, py::arg("objective"), py::arg("data"),
             py::arg("folds"), py::arg("alphas"), py::arg("is_relative"), py::arg("metric"),
             py::arg("options"), py::arg("thread_count"));
  module.def("differentiate_glm", differentiate_glm_loss, py::arg("objective"), py::arg("data"),
             py::arg("centers"), py::arg("parameters"), py::arg("thread_count"));
  module.def("fit_remote_glm", fit_remote_glm, py::arg("objective"), py::arg("total_weight"),
             py::arg("means"), py::arg("variances"), py::arg("differentiate"), py::arg("alphas"),
             py::arg("is_relative"), py::arg("options"), py::arg("thread_count"));
  module.def("evaluate_glm_scores", evaluate_glm_scores, py::arg("objective"), py::arg("metric"),
             py::arg("scores"), py::arg("targets"), py::arg("weights"), py::arg("events"),
             py::arg("strata"));
}

}  // namespace inshi::python
