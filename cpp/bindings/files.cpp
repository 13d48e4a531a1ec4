#include <pybind11/stl/filesystem.h>

#include "bindings.hpp"
#include "csv.hpp"

namespace inshi::python {
namespace {

void bind_reader(py::module_& module) {
  py::class_<LibsvmRows>(module, "LibsvmRows")
      .def_readonly("columns", &LibsvmRows::columns)
      .def_readonly("ascending", &LibsvmRows::ascending)
      .def_property_readonly("arrays", [](const LibsvmRows& self) {
        return std::tuple(share_buffer(self.values), share_buffer(self.indices),
                          share_buffer(self.offsets), share_buffer(self.targets),
                          share_buffer(self.fields));
      });

  py::class_<LibsvmReader>(module, "LibsvmReader")
      .def(py::init([](bool with_fields, int field_count, bool allow_missing_targets) {
             return std::make_unique<LibsvmReader>(
                 LibsvmDialect{with_fields, field_count, allow_missing_targets});
           }),
           py::arg("with_fields"), py::arg("field_count"), py::arg("allow_missing_targets"))
      .def(
          "read",
          [](LibsvmReader& self, const Array<std::uint8_t>& text, int thread_count) {
            const std::string_view view(reinterpret_cast<const char*>(text.data()), text.size());
            call_without_gil([&] { self.read(view, make_interruptible_execution(thread_count)); });
          },
          py::arg("text"), py::arg("thread_count"))
      .def("end_file", [](LibsvmReader& self) { self.end_file({1}); })
      .def("reserve", &LibsvmReader::reserve, py::arg("byte_count"))
      .def("release_rows", &LibsvmReader::release_rows);
}

void bind_row_store(py::module_& module) {
  py::class_<RowStore>(module, "RowStore")
      .def(py::init<std::filesystem::path>(), py::arg("directory"))
      .def(
          "append",
          [](RowStore& self, const Dataset& batch, int thread_count) {
            self.append(batch, make_interruptible_execution(thread_count));
          },
          py::arg("batch"), py::arg("thread_count"), py::call_guard<py::gil_scoped_release>())
      .def(
          "set_classes",
          [](RowStore& self, std::optional<std::pair<double, std::map<double, double>>> classes) {
            self.label_mapping.reset();
            if (classes) self.label_mapping = {classes->first, classes->second};
          },
          py::arg("positive_and_weights"))
      .def(
          "sample_entries",
          [](const RowStore& self, int thread_count) {
            constexpr std::int64_t kSampleEntries = 1 << 21;
            const std::int64_t part_count =
                std::min(self.entry_count() / kSampleEntries + 1, self.max_part_count());
            const RowStore::Sample rows = self.read_sample(0, part_count, true, {thread_count});
            return std::pair(share_buffer(rows.offsets), share_buffer(rows.indices));
          },
          py::arg("thread_count"))
      .def_readwrite("normalize_rows", &RowStore::normalize_rows)
      .def_readwrite("columns", &RowStore::column_count);
}

}  // namespace

void bind_files(py::module_& module) {
  bind_csv(module);
  bind_reader(module);
  bind_row_store(module);
}

}  // namespace inshi::python
