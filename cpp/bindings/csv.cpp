#include "csv.hpp"

#include <pybind11/native_enum.h>

#include "data/csv_text.hpp"
#include "encoding.hpp"
#include "encoding/plain_cells.hpp"

namespace inshi::python {
namespace {

void bind_csv_text(py::module_& module) {
  module.def(
      "count_line_feeds", [](const py::bytes& text) { return data::count_line_feeds(text); },
      py::arg("text"));
  py::class_<data::CsvDialect>(module, "CsvDialect")
      .def(py::init<std::string, bool, bool, std::size_t>(), py::arg("separator"),
           py::arg("has_backslash_escapes"), py::arg("allows_multiline_cells"),
           py::arg("max_quoted_length"));
  module.def(
      "skip_standard_cells",
      [](const py::bytes& text, std::size_t start, const data::CsvDialect& dialect) {
        const std::string_view view = text;
        const auto skip_cells = [&] { return data::skip_standard_cells(view, start, dialect); };
        // Later calls may be one for each cell, too short to be worth waiting for the GIL again.
        return start == 0 ? call_without_gil(skip_cells) : skip_cells();
      },
      py::arg("text"), py::arg("start"), py::arg("dialect"));
}

void bind_plain_cells(py::module_& module) {
  using encoding::PlainCells;
  using encoding::PlainType;
  py::native_enum<PlainType>(module, "PlainType", "enum.Enum")
      .value("missing", PlainType::missing)
      .value("boolean", PlainType::boolean)
      .value("integer", PlainType::integer)
      .value("decimal", PlainType::decimal)
      .value("other", PlainType::other)
      .finalize();
  py::class_<PlainCells>(module, "PlainCells")
      .def_readonly("type", &PlainCells::type)
      .def_readonly("decimal_mark", &PlainCells::decimal_mark)
      .def_readonly("example_index", &PlainCells::example_index);
  module.def(
      "parse_plain_cells",
      [](const Array<std::int64_t>& offsets, const Array<std::uint8_t>& data,
         Array<std::int64_t>& values, Array<std::uint8_t>& validity) {
        return call_without_gil([&] {
          return encoding::parse_plain_cells(get_strings_view(offsets, data),
                                             view_as_writable_span(values),
                                             view_as_writable_span(validity));
        });
      },
      py::arg("offsets"), py::arg("data"), py::arg("values").noconvert(),
      py::arg("validity").noconvert());
  module.def(
      "has_padded_cell",
      [](const Array<std::int64_t>& offsets, const Array<std::uint8_t>& data) {
        return call_without_gil(
            [&] { return encoding::has_padded_cell(get_strings_view(offsets, data)); });
      },
      py::arg("offsets"), py::arg("data"));
}

}  // namespace

void bind_csv(py::module_& module) {
  bind_csv_text(module);
  bind_plain_cells(module);
}

}  // namespace inshi::python
