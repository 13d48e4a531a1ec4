// Each model's options, and the rules that turn them into a solver's.
#include <pybind11/native_enum.h>

#include "bindings.hpp"

namespace inshi::python {
namespace {

template <class Options>
void bind_solver_selection(py::module_& module) {
  module.def(
      "select_solver",
      [](const Dataset& data, const Options& options, const Stopping& stopping, int thread_count) {
        return select_solver(data, options, stopping, make_interruptible_execution(thread_count));
      },
      py::arg("data"), py::arg("options"), py::arg("stopping"), py::arg("thread_count"),
      py::call_guard<py::gil_scoped_release>());
}

void bind_recipe_types(py::module_& module) {
  py::native_enum<SolverType>(module, "SolverType", "enum.Enum")
      .value("sgd", SolverType::sgd)
      .value("als", SolverType::als)
      .value("mcmc", SolverType::mcmc)
      .finalize();
  py::native_enum<ImplicitSolver>(module, "ImplicitSolver", "enum.Enum")
      .value("exact", ImplicitSolver::exact)
      .value("cg", ImplicitSolver::cg)
      .finalize();

  py::class_<CalibrationOptions>(module, "CalibrationOptions")
      .def(py::init<bool, double>(), py::kw_only(), py::arg("enabled"),
           py::arg("negative_sampling_rate"));

  py::class_<FmOptions>(module, "FmOptions")
      .def(py::init([](int rank, Loss loss, std::optional<SolverType> solver,
                       std::optional<double> learning_rate, const PenaltyPairs& penalties,
                       const Array<std::int32_t>& groups, std::optional<int> draw_count,
                       std::uint64_t seed, const Interactions& interactions,
                       const CalibrationOptions& calibration, double power) {
             return FmOptions{rank,
                              loss,
                              solver,
                              learning_rate,
                              convert_penalties(penalties),
                              view_as_span(groups),
                              draw_count,
                              seed,
                              interactions,
                              power,
                              calibration};
           }),
           py::kw_only(), py::arg("rank"), py::arg("loss"), py::arg("solver"),
           py::arg("learning_rate"), py::arg("penalties"), py::arg("groups").noconvert(),
           py::arg("draw_count"), py::arg("seed"), py::arg("interactions"), py::arg("calibration"),
           py::arg("power") = kDefaultTweediePower, py::keep_alive<1, 7>(), py::keep_alive<1, 10>())
      .def_property_readonly("rank", &FmOptions::get_rank)
      .def_readonly("loss", &FmOptions::loss)
      .def_readonly("solver", &FmOptions::solver)
      .def_readonly("seed", &FmOptions::seed)
      .def_readonly("interactions", &FmOptions::interactions);

  const RatingOptions defaults;
  py::class_<RatingOptions>(module, "RatingOptions")
      .def(py::init<int, std::optional<SolverType>, bool, bool, bool, std::optional<double>,
                    std::optional<double>, std::optional<double>, std::optional<int>, double,
                    std::uint64_t>(),
           py::kw_only(), py::arg("rank"), py::arg("solver") = defaults.solver,
           py::arg("biases") = defaults.biases, py::arg("nonnegative") = defaults.nonnegative,
           py::arg("missing_as_zero") = defaults.missing_as_zero,
           py::arg("penalty") = defaults.penalty, py::arg("bias_penalty") = defaults.bias_penalty,
           py::arg("learning_rate") = defaults.learning_rate,
           py::arg("draw_count") = defaults.draw_count, py::arg("tolerance") = defaults.tolerance,
           py::arg("seed"))
      .def_property_readonly("rank", &RatingOptions::get_rank)
      .def_readonly("solver", &RatingOptions::solver)
      .def_property_readonly("biases", &RatingOptions::has_biases)
      .def_readonly("nonnegative", &RatingOptions::nonnegative)
      .def_readonly("missing_as_zero", &RatingOptions::missing_as_zero)
      .def_readonly("penalty", &RatingOptions::penalty)
      .def_readonly("bias_penalty", &RatingOptions::bias_penalty)
      .def_readonly("learning_rate", &RatingOptions::learning_rate)
      .def_readonly("draw_count", &RatingOptions::draw_count)
      .def_readonly("tolerance", &RatingOptions::tolerance)
      .def_readonly("seed", &RatingOptions::seed);

  py::class_<ImplicitOptions>(module, "ImplicitOptions")
      .def(py::init<int, std::optional<double>, std::optional<double>, std::optional<int>,
                    std::uint64_t, double, bool, std::optional<ImplicitSolver>, int, double>(),
           py::kw_only(), py::arg("rank"), py::arg("confidence_scale"), py::arg("penalty"),
           py::arg("max_sweeps"), py::arg("seed"), py::arg("frequency_scaling"), py::arg("biases"),
           py::arg("solver"), py::arg("cg_steps"), py::arg("tolerance"))
      .def_readonly("rank", &ImplicitOptions::rank)
      .def_readwrite("confidence_scale", &ImplicitOptions::confidence_scale)
      .def_readonly("penalty", &ImplicitOptions::penalty)
      .def_readonly("max_sweeps", &ImplicitOptions::max_sweeps)
      .def_readonly("seed", &ImplicitOptions::seed)
      .def_readonly("frequency_scaling", &ImplicitOptions::frequency_scaling)
      .def_readonly("biases", &ImplicitOptions::biases)
      .def_readonly("solver", &ImplicitOptions::solver)
      .def_readonly("cg_steps", &ImplicitOptions::cg_steps)
      .def_readonly("tolerance", &ImplicitOptions::tolerance);
}

// The solvers' options view the arrays that they were made from, so they keep those alive.

void bind_fm_recipe(py::module_& module) {
  module.def("convert_to_sgd_model", convert_to_sgd_model, py::arg("ensemble"), py::arg("state"));
  bind_solver_selection<FmOptions>(module);
  module.def("may_select_block_solver", may_select_block_solver, py::arg("options"),
             py::arg("stopping"));
  module.def("make_sgd_options", py::overload_cast<const FmOptions&>(make_sgd_options),
             py::arg("options"), py::keep_alive<0, 1>());
  module.def("make_block_options",
             py::overload_cast<const FmOptions&, SolverType>(make_block_options),
             py::arg("options"), py::arg("solver"), py::keep_alive<0, 1>());
}

void bind_rating_recipe(py::module_& module) {
  bind_solver_selection<RatingOptions>(module);
  module.def("select_solver", py::overload_cast<const RatingOptions&>(select_solver),
             py::arg("options"));
  module.def(
      "make_sgd_options",
      [](const RatingOptions& options, const Array<std::int32_t>& groups) {
        return make_sgd_options(options, view_as_span(groups));
      },
      py::arg("options"), py::arg("groups").noconvert(), py::keep_alive<0, 2>());
  module.def(
      "make_block_options",
      [](const RatingOptions& options, SolverType solver, const Array<std::int32_t>& groups) {
        return make_block_options(options, solver, view_as_span(groups));
      },
      py::arg("options"), py::arg("solver"), py::arg("groups").noconvert(), py::keep_alive<0, 3>());
  module.def("make_full_matrix_options",
             py::overload_cast<const RatingOptions&, const Stopping&>(make_full_matrix_options),
             py::arg("options"), py::arg("stopping"));
  module.def(
      "compute_mean_weights",
      [](const RatingOptions& options,
         const ConvertedArray<std::int64_t>& event_counts) -> std::optional<Array<double>> {
        const auto weights = compute_mean_weights(options, view_as_span(event_counts));
        if (!weights) return std::nullopt;
        return Array<double>(std::ssize(*weights), weights->data());
      },
      py::arg("options"), py::arg("event_counts"));
}

void bind_implicit_recipe(py::module_& module) {
  module.def("select_solver", py::overload_cast<const ImplicitOptions&>(select_solver),
             py::arg("options"));
  module.def("make_block_options", py::overload_cast<const ImplicitOptions&>(make_block_options),
             py::arg("options"));
  module.def("make_full_matrix_options",
             py::overload_cast<const ImplicitOptions&>(make_full_matrix_options),
             py::arg("options"));
}

}  // namespace

void bind_recipes(py::module_& module) {
  bind_recipe_types(module);
  bind_fm_recipe(module);
  bind_rating_recipe(module);
  bind_implicit_recipe(module);
}

}  // namespace inshi::python
