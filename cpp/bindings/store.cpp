#include <pybind11/stl/filesystem.h>

#include "bindings.hpp"
#include "serialization/float16.hpp"

namespace inshi::python {
namespace {

template <class Number>
void bind_numbers(py::class_<Archive>& archive, const char* getter) {
  archive.def(
      "put",
      [](Archive& self, const std::string& name, const Array<Number>& numbers) {
        self.put<Number>(name, borrow_buffer(numbers), {numbers.size()});
      },
      py::arg("name"), py::arg("numbers").noconvert());
  archive.def(
      getter,
      [](const Archive& self, const std::string& name) {
        return share_buffer(self.get<Number>(name));
      },
      py::arg("name"));
}

}  // namespace

py::bytes archive_to_bytes(const Archive& archive) {
  const Buffer<std::byte> file = archive.to_bytes();
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

Archive archive_from_bytes(const py::bytes& bytes) {
  const std::string_view text = bytes;
  const Buffer<std::byte> file(text.size());
  std::ranges::copy(std::as_bytes(std::span(text)), file.begin());
  return Archive::from_bytes(file);
}

void bind_store(py::module_& module) {
  py::class_<Archive> archive(module, "Archive");
  archive.def(py::init())
      .def("put_text", &Archive::put_text, py::arg("name"), py::arg("text"))
      .def_property_readonly("is_verified", &Archive::is_verified)
      .def("contains", &Archive::contains, py::arg("name"))
      .def("put_nested", &Archive::put_nested, py::arg("prefix"), py::arg("nested"))
      .def("get_nested", &Archive::get_nested, py::arg("prefix"))
      .def("get_text", &Archive::get_text, py::arg("name"))
      .def(
          "get_bytes",
          [](const Archive& self, const std::string& name) {
            const Buffer<std::byte>& bytes = self.get_array(name).bytes;
            return py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size());
          },
          py::arg("name"))
      .def("narrow_factors", &serialization::narrow_factors,
           py::call_guard<py::gil_scoped_release>())
      .def("save", &Archive::save, py::arg("path"), py::call_guard<py::gil_scoped_release>())
      .def_static(
          "load",
          [](const std::filesystem::path& path, bool mmap) {
            return Archive::load(path, mmap ? Access::map : Access::read);
          },
          py::arg("path"), py::arg("mmap"), py::call_guard<py::gil_scoped_release>());
  bind_numbers<std::uint8_t>(archive, "get_uint8");
  bind_numbers<std::int32_t>(archive, "get_int32");
  bind_numbers<std::int64_t>(archive, "get_int64");
  bind_numbers<float>(archive, "get_float32");
  bind_numbers<double>(archive, "get_float64");
}

}  // namespace inshi::python
