// The bindings that take Python's own values, and need neither NumPy nor Arrow.
#pragma once

#include "bindings.hpp"

namespace inshi::python {

void bind_row_encoder(py::module_& module);
void bind_predictor(py::module_& module);

}  // namespace inshi::python
