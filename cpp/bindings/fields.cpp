#include "fields.hpp"

#include "inshi/fields.hpp"

namespace inshi::python {

void bind_fields(py::module_& module) {
  py::class_<PositionVoter>(module, "PositionVoter")
      .def(py::init())
      .def("add_rows", &PositionVoter::add_rows, py::arg("rows"),
           py::call_guard<py::gil_scoped_release>())
      .def(
          "get_fields",
          [](const PositionVoter& self,
             std::int64_t column_count) -> std::optional<Array<std::int32_t>> {
            const std::optional<Fields> fields = self.get_fields(column_count);
            if (!fields) return {};
            return share_buffer(fields->by_column);
          },
          py::arg("column_count"));

  module.def(
      "infer_fields",
      [](const Matrix& sample, const PositionVoter& voter) {
        const Fields fields = call_without_gil(
            [&] { return infer_fields(sample, voter, make_interruptible_execution(1)); });
        return share_buffer(fields.by_column);
      },
      py::arg("sample"), py::arg("voter"));
}

}  // namespace inshi::python
