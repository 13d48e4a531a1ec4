#include "bindings.hpp"
#include "solvers/linear/fit.hpp"
#include "solvers/linear/prediction.hpp"

namespace inshi::python {
namespace {

/// The arrays must not change while this exists, and only one thread may use it at a time.
struct CachedLinearData {
  LinearData views;
  linear::ProductCache cache = {};
};

/// The training rows and the test rows of one fold.
using FoldIndices = std::pair<ConvertedArray<std::int64_t>, ConvertedArray<std::int64_t>>;

/// Returns the members of `LinearPath`, with each buffer flattened.
auto fit_linear_path(CachedLinearData& data, const ConvertedArray<double>& alphas, bool is_relative,
                     const LinearOptions& options, int thread_count) {
  const Alphas grid = {view_as_span(alphas), is_relative};
  const LinearPath path = call_without_gil([&] {
    return linear::fit_path(data.views, grid, options, make_interruptible_execution(thread_count),
                            data.cache);
  });
  return std::tuple(Array<double>(path.alphas.size(), path.alphas.data()), share_buffer(path.coefs),
                    share_buffer(path.intercepts), share_buffer(path.gaps),
                    share_buffer(path.iterations), share_buffer(path.converged));
}

/// Returns the members of `FoldErrors`, with the errors flattened.
auto cross_validate_linear(CachedLinearData& data, const std::vector<FoldIndices>& fold_indices,
                           const ConvertedArray<double>& alphas, bool is_relative,
                           const LinearOptions& options, int thread_count) {
  std::vector<Fold> folds;
  for (const auto& [train, test] : fold_indices)
    folds.push_back({view_as_span(train), view_as_span(test)});
  const Alphas grid = {view_as_span(alphas), is_relative};
  const FoldErrors result = call_without_gil([&] {
    return linear::evaluate_folds(data.views, folds, grid, options,
                                  make_interruptible_execution(thread_count), data.cache);
  });
  return std::tuple(Array<double>(result.alphas.size(), result.alphas.data()),
                    share_buffer(result.errors), result.converged);
}

Array<double> compute_ridge_residuals(CachedLinearData& data, const ConvertedArray<double>& alphas,
                                      const LinearOptions& options, int thread_count) {
  const auto grid = view_as_span(alphas);
  return share_buffer(call_without_gil([&] {
    return linear::evaluate_leave_one_out(data.views, grid, options,
                                          make_interruptible_execution(thread_count), data.cache);
  }));
}

Array<double> multiply_dense(const Matrix& features, const ConvertedArray<double>& coefs,
                             int thread_count) {
  const auto vector = view_as_span(coefs);
  return share_buffer(call_without_gil([&] {
    return linear::multiply_dense(features, vector, make_interruptible_execution(thread_count));
  }));
}

}  // namespace

void bind_linear(py::module_& module) {
  py::class_<CachedLinearData>(module, "LinearData")
      .def(py::init([](const Matrix& features, const Array<double>& targets,
                       const Array<double>& weights, const Array<double>& column_offsets) {
             return CachedLinearData{{features, view_as_span(targets), view_as_span(weights),
                                      view_as_span(column_offsets)}};
           }),
           py::arg("features"), py::arg("targets").noconvert(), py::arg("weights").noconvert(),
           py::arg("column_offsets").noconvert(), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 5>())
      .def("get_moments", [](const CachedLinearData& self) {
        const auto& [gram, dual_matrix, means, variances] = self.cache;
        return std::pair(Array<double>(means.size(), means.data()),
                         Array<double>(variances.size(), variances.data()));
      });

  py::class_<LinearOptions>(module, "LinearOptions")
      .def(py::init([](std::optional<double> l1_ratio, bool intercept, bool standardize,
                       bool positive, const Array<double>& penalty_factors, double tolerance,
                       int max_iterations, const Array<double>& initial_coefs) {
             return LinearOptions{.l1_ratio = l1_ratio,
                                  .intercept = intercept,
                                  .standardize = standardize,
                                  .positive = positive,
                                  .penalty_factors = view_as_span(penalty_factors),
                                  .tolerance = tolerance,
                                  .max_iterations = max_iterations,
                                  .initial_coefs = view_as_span(initial_coefs)};
           }),
           py::arg("l1_ratio"), py::arg("intercept"), py::arg("standardize"), py::arg("positive"),
           py::arg("penalty_factors").noconvert(), py::arg("tolerance"), py::arg("max_iterations"),
           py::arg("initial_coefs").noconvert(), py::keep_alive<1, 6>(), py::keep_alive<1, 9>());

  module.def("multiply_dense", multiply_dense, py::arg("features"), py::arg("coefs"),
             py::arg("thread_count"));
  module.def("fit_linear", fit_linear_path, py::arg("data"), py::arg("alphas"),
             py::arg("is_relative"), py::arg("options"), py::arg("thread_count"));
  module.def("cross_validate", cross_validate_linear, py::arg("data"), py::arg("folds"),
             py::arg("alphas"), py::arg("is_relative"), py::arg("options"),
             py::arg("thread_count"));
  module.def("compute_leave_one_out_residuals", compute_ridge_residuals, py::arg("data"),
             py::arg("alphas"), py::arg("options"), py::arg("thread_count"));
}

}  // namespace inshi::python
