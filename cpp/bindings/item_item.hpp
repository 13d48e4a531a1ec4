#pragma once

#include "bindings.hpp"

namespace inshi::python {

void bind_item_item(py::module_& module);

}  // namespace inshi::python
