#pragma once

#include "bindings.hpp"

namespace inshi::python {

void bind_event_sequences(py::module_& module);
void bind_hybrid(py::module_& module);

}  // namespace inshi::python
