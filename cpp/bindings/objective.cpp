#include <pybind11/native_enum.h>

#include "bindings.hpp"
#include "inshi/offsets.hpp"

namespace inshi::python {
namespace {

void bind_objective_enums(py::module_& module) {
  py::native_enum<Loss> losses(module, "Loss", "enum.Enum");
  for (const Objective* objective : list_objectives())
    losses.value(std::string(objective->name()).c_str(), objective->loss());
  losses.finalize();

  py::native_enum<Metric>(module, "Metric", "enum.Enum")
      .value("rmse", Metric::rmse)
      .value("mae", Metric::mae)
      .value("log_loss", Metric::log_loss)
      .value("hinge_loss", Metric::hinge_loss)
      .value("auc", Metric::auc)
      .value("accuracy", Metric::accuracy)
      .value("ndcg", Metric::ndcg)
      .value("poisson_deviance", Metric::poisson_deviance)
      .value("deviance", Metric::deviance)
      .value("concordance", Metric::concordance)
      .finalize();
  py::native_enum<TaskType>(module, "TaskType", "enum.Enum")
      .value("regression", TaskType::regression)
      .value("binary_classification", TaskType::binary_classification)
      .value("multiclass_classification", TaskType::multiclass_classification)
      .value("survival", TaskType::survival)
      .finalize();
  py::native_enum<Link>(module, "Link", "enum.Enum")
      .value("identity", Link::identity)
      .value("probit", Link::probit)
      .value("logit", Link::logit)
      .value("log", Link::log)
      .value("softmax", Link::softmax)
      .finalize();
}

}  // namespace

void bind_objective(py::module_& module) {
  bind_objective_enums(module);
  module.attr("MAX_LOG_MEAN") = kMaxLogMean;
  py::class_<Objective>(module, "Objective")
      .def_property_readonly("name", &Objective::name)
      .def_property_readonly("loss", &Objective::loss)
      .def_property_readonly("task", &Objective::task)
      .def_property_readonly("link", &Objective::link)
      .def_property_readonly("power", [](const Objective& self) { return self.parameters().power; })
      .def_property_readonly("output_count", &Objective::output_count)
      .def_property_readonly(
          "is_supported_by_factor_models",
          [](const Objective& self) { return is_supported(self, SgdOptions::kSupportedLosses); })
      .def_property_readonly("is_classification", &Objective::is_classification)
      .def_property_readonly("has_probabilities", &Objective::has_probabilities)
      .def_property_readonly("default_metric", &Objective::default_metric)
      .def_property_readonly("metrics",
                             [](const Objective& self) {
                               return std::vector(self.metrics().begin(), self.metrics().end());
                             })
      .def(
          "check_targets",
          [](const Objective& self, const py::array& targets, std::int64_t first_row) {
            self.check_targets(view_as_float_span(targets), first_row);
          },
          py::arg("targets"), py::arg("first_row"))
      .def(
          "absorb_offsets",
          [](const Objective& self, const py::array& targets, const py::array& weights,
             const ConvertedArray<double>& offsets, std::int64_t first_row) {
            const TargetsAndWeights result =
                absorb_offsets(self, view_as_float_span(targets), view_as_float_span(weights),
                               view_as_span(offsets), first_row);
            return std::pair(share_buffer(result.targets), share_buffer(result.weights));
          },
          py::arg("targets"), py::arg("weights"), py::arg("offsets"), py::arg("first_row"))
      .def(
          "transform_scores",
          [](const Objective& self, Array<double>& scores) {
            call_without_gil(
                [&, view = view_as_writable_span(scores)] { self.transform_scores(view); });
          },
          py::arg("scores").noconvert())
      .def("__repr__",
           [](const Objective& self) { return "<Objective '" + std::string(self.name()) + "'>"; })
      .def("__reduce__", [](const Objective& self) {
        const py::function create = py::module_::import("inshi._core").attr("create_objective");
        const auto [power, class_count] = self.parameters();
        return std::pair(create, std::tuple(self.name(), power, class_count));
      });

  module.def(
      "create_objective",
      [](std::string_view name, double power, int class_count) {
        return create_objective(name, {power, class_count});
      },
      py::arg("name"), py::arg("power") = ObjectiveParameters().power,
      py::arg("class_count") = ObjectiveParameters().class_count);
  module.def("get_objective", py::overload_cast<std::string_view>(get_objective), py::arg("name"),
             py::return_value_policy::reference);
  module.def("get_objective", py::overload_cast<Loss, double>(get_objective), py::arg("loss"),
             py::arg("power"), py::return_value_policy::reference);
  module.def(
      "list_objectives",
      [] { return std::vector(list_objectives().begin(), list_objectives().end()); },
      py::return_value_policy::reference);
}

}  // namespace inshi::python
