#include "multiclass.hpp"

#include "bindings.hpp"
#include "inshi/multiclass.hpp"

namespace inshi::python {
namespace {

void bind_softmax_layer(py::module_& module) {
  py::class_<SoftmaxLayer> layer(module, "SoftmaxLayer");
  bind_serialization(layer);
  layer.def(py::init<int>(), py::arg("class_count"))
      .def_property_readonly("class_count", &SoftmaxLayer::class_count)
      .def_property_readonly("coefficients",
                             [](const SoftmaxLayer& self) {
                               return Array<double>({self.class_count(), self.class_count()},
                                                    self.coefficients().data());
                             })
      .def_property_readonly("intercepts",
                             [](const SoftmaxLayer& self) {
                               return Array<double>(self.class_count(), self.intercepts().data());
                             })
      .def_property_readonly("log_probability_weight", &SoftmaxLayer::log_probability_weight)
      .def(
          "compute_scores",
          [](const SoftmaxLayer& self, const ConvertedArray<double>& margins, int thread_count) {
            Array<double> scores({margins.shape(0), margins.shape(1)});
            call_without_gil([&, output = view_as_writable_span(scores)] {
              self.compute_scores(view_as_span(margins), output,
                                  make_interruptible_execution(thread_count));
            });
            return scores;
          },
          py::arg("margins"), py::arg("thread_count"));
}

}  // namespace

void bind_multiclass(py::module_& module) {
  module.attr("MAX_CLASS_COUNT") = kMaxClassCount;
  bind_softmax_layer(module);
  module.def("get_class_prefix", get_class_prefix, py::arg("class_index"));
  module.def("limit_draw_count", limit_draw_count, py::arg("feature_count"), py::arg("rank"),
             py::arg("class_count"));
  module.def(
      "average_reports",
      [](const std::vector<TrainingReport>& reports) { return average_reports(reports); },
      py::arg("reports"));
  module.def(
      "fit_softmax_layer",
      [](const ConvertedArray<double>& margins, const Dataset& data, int thread_count) {
        const auto class_count = int(margins.shape(1));
        return call_without_gil([&] {
          return fit_softmax_layer(view_as_span(margins), data.targets, data.weights, class_count,
                                   make_interruptible_execution(thread_count));
        });
      },
      py::arg("margins"), py::arg("data"), py::arg("thread_count"));
  module.def(
      "cross_fit_softmax_layer",
      [](const Dataset& data, int class_count, std::uint64_t seed,
         const std::function<Array<double>(int, Dataset)>& compute_margins, int thread_count) {
        const auto copy_margins = [&](int class_index, const Dataset& rows,
                                      std::span<double> margins) {
          const py::gil_scoped_acquire acquired;
          const Array<double> result = compute_margins(class_index, rows);
          if (result.size() != std::ssize(margins))
            throw py::value_error("compute_margins must return a margin for each row");
          std::ranges::copy(view_as_span(result), margins.begin());
        };
        return call_without_gil([&] {
          return cross_fit_softmax_layer(data, class_count, seed, copy_margins,
                                         make_interruptible_execution(thread_count));
        });
      },
      py::arg("data"), py::arg("class_count"), py::arg("seed"), py::arg("compute_margins"),
      py::arg("thread_count"));
}

}  // namespace inshi::python
