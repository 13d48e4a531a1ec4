// Conversions of Arrow string arrays, which Python passes as their offsets and their bytes.
#pragma once

#include "bindings.hpp"

namespace inshi::python {

inline std::string_view get_bytes_view(const Array<std::uint8_t>& data) {
  return {reinterpret_cast<const char*>(data.data()), std::size_t(data.size())};
}

inline Strings get_strings_view(const Array<std::int64_t>& offsets,
                                const Array<std::uint8_t>& data) {
  return {view_as_span(offsets), get_bytes_view(data)};
}

void bind_ids(py::module_& module);

}  // namespace inshi::python
