#include <pybind11/native_enum.h>

#include "bindings.hpp"

namespace inshi::python {

void bind_ranker(py::module_& module) {
  py::native_enum<RankingLoss>(module, "RankingLoss", "enum.Enum")
      .value("softmax", RankingLoss::softmax)
      .value("bpr", RankingLoss::bpr)
      .value("warp", RankingLoss::warp)
      .finalize();

  py::class_<RankerOptions>(module, "RankerOptions")
      .def(py::init<int, RankingLoss, std::optional<int>, std::optional<double>,
                    std::optional<double>, std::optional<int>, std::uint64_t>(),
           py::arg("rank"), py::arg("loss"), py::arg("negative_count"), py::arg("learning_rate"),
           py::arg("penalty"), py::arg("history_block"), py::arg("seed"));

  module.def(
      "fit_ranker",
      [](const Dataset& examples, const Matrix& attributes, const RankerOptions& options,
         const Stopping& stopping, int thread_count, const FitCallbacks& callbacks) {
        RankerFit fit = fit_ranker(examples, attributes, options, stopping,
                                   callbacks.make_execution(thread_count), callbacks.callback);
        return std::tuple(std::move(fit.contexts), std::move(fit.items), std::move(fit.report));
      },
      py::arg("examples"), py::arg("attributes"), py::arg("options"), py::arg("stopping"),
      py::arg("thread_count"), py::arg("callbacks"), py::call_guard<py::gil_scoped_release>());
}

}  // namespace inshi::python
