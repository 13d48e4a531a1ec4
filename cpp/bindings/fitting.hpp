// The solvers' entry points. Each has an overload for every type that can hold the rows: in memory,
// on disk or on a cluster.
#pragma once

#include "bindings.hpp"

namespace inshi::python {

template <class Rows>
void bind_train_sgd(py::module_& module) {
  module.def(
      "train_sgd",
      [](SgdModel& trained, const Rows& rows, const SgdOptions& options, const Stopping& stopping,
         int thread_count, const FitCallbacks& callbacks) {
        return train_sgd(trained, rows, options, stopping, callbacks.make_execution(thread_count),
                         callbacks.callback);
      },
      py::arg("trained"), py::arg("rows"), py::arg("options"), py::arg("stopping"),
      py::arg("thread_count"), py::arg("callbacks"), py::call_guard<py::gil_scoped_release>());
}

template <class Rows, class InteractionMatrix>
void bind_block_fits(py::module_& module) {
  const py::call_guard<py::gil_scoped_release> release_gil;
  module.def(
      "fit_blocks",
      [](const Rows& data, const BlockOptions& options, const Stopping& stopping, int thread_count,
         const FitCallbacks& callbacks) {
        return fit_blocks(data, options, stopping, callbacks.make_execution(thread_count),
                          callbacks.callback);
      },
      py::arg("data"), py::arg("options"), py::arg("stopping"), py::arg("thread_count"),
      py::arg("callbacks"), release_gil);
  module.def(
      "fit_full_matrix",
      [](const InteractionMatrix& matrix, const BlockOptions& options,
         const FullMatrixOptions& matrix_options, int thread_count, const FitCallbacks& callbacks) {
        return fit_full_matrix(matrix, options, matrix_options,
                               callbacks.make_execution(thread_count), callbacks.callback);
      },
      py::arg("matrix"), py::arg("options"), py::arg("matrix_options"), py::arg("thread_count"),
      py::arg("callbacks"), release_gil);
  module.def(
      "compute_confidence_scale",
      [](const InteractionMatrix& matrix, int thread_count) {
        return compute_confidence_scale(matrix, make_interruptible_execution(thread_count));
      },
      py::arg("matrix"), py::arg("thread_count"), release_gil);
}

}  // namespace inshi::python
