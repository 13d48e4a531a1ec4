#pragma once

#include <pybind11/pybind11.h>

namespace inshi::python {

void bind_multiclass(pybind11::module_& module);

}  // namespace inshi::python
