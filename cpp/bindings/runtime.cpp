#include <pybind11/stl/filesystem.h>

#include <cerrno>
#include <chrono>

#include "bindings.hpp"
#include "runtime/parallel.hpp"
#include "runtime/parameter_error.hpp"
#include "runtime/task_recorder.hpp"
#include "runtime/team.hpp"

namespace inshi::python {
namespace {

void set_parameter_error(const runtime::ParameterError& error) {
  const py::module_ utilities = py::module_::import("inshi._utils");
  py::list parts;
  for (const runtime::ParameterError::Part& part : error.parts()) {
    const auto* parameter = std::get_if<runtime::ParameterReference>(&part);
    if (!parameter) {
      parts.append(std::get<std::string>(part));
    } else if (std::holds_alternative<std::monostate>(parameter->value)) {
      parts.append(utilities.attr("Parameter")(parameter->name));
    } else {
      parts.append(utilities.attr("Parameter")(parameter->name, parameter->value));
    }
  }
  const py::object type = utilities.attr("ParameterError");
  py::set_error(type, type(*parts));
}

}  // namespace

Execution make_interruptible_execution(int thread_count) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL can mean waiting milliseconds for another Python thread.
  constexpr auto kInterval = std::chrono::milliseconds(50);
  return {thread_count, [next = Clock::now() + kInterval, kInterval]() mutable {
            if (Clock::now() < next) return;
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            next = Clock::now() + kInterval;
          }};
}

void bind_runtime(py::module_& module) {
  module.def("simd_levels", simd_levels);
  module.def("simd_level", simd_level);
  module.def("set_simd_level", set_simd_level, py::arg("level"));
  module.def("require_memory", require_memory, py::arg("bytes"), py::arg("purpose"));
  module.def("thread_limit", runtime::get_thread_limit);
  module.def(
      "run_in_team",
      [](const py::function& function, int thread_count) {
        return runtime::compute_in_team({thread_count}, [&] { return function(); });
      },
      py::arg("function"), py::arg("thread_count"));

  py::class_<runtime::LoopRecord>(module, "LoopRecord")
      .def_readonly("function_type", &runtime::LoopRecord::function_type)
      .def_readonly("thread_count", &runtime::LoopRecord::thread_count)
      .def_readonly("start_seconds", &runtime::LoopRecord::start_seconds)
      .def_readonly("task_seconds", &runtime::LoopRecord::task_seconds);
  module.def("start_task_recording", runtime::start_task_recording);
  module.def("stop_task_recording", runtime::stop_task_recording);

  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const runtime::ParameterError& error) {
      set_parameter_error(error);
    } catch (const std::filesystem::filesystem_error& error) {
      const py::str name(py::cast(error.path1()));
      errno = error.code().default_error_condition().value();  // Windows has codes of its own
      PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, name.ptr());
    }
  });
}

}  // namespace inshi::python
