#pragma once

#include "bindings.hpp"

namespace inshi::python {

void bind_glm(py::module_& module);

}  // namespace inshi::python
