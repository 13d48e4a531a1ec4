// The scans of delimited text that Python's reader calls.
#pragma once

#include "bindings.hpp"

namespace inshi::python {

void bind_csv(py::module_& module);

}  // namespace inshi::python
