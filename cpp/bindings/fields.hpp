#pragma once

#include "bindings.hpp"

namespace inshi::python {

void bind_fields(py::module_& module);

}  // namespace inshi::python
