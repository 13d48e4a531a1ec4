// Converts a dict of Python values for `RowEncoder`. Where the batch path could give another result
// or an error, it returns None, and Python takes that path.
#include "inference/row_encoder.hpp"

#include <forward_list>

#include "inference.hpp"

// Python.h must come first.
#include <datetime.h>

namespace inshi::python {
namespace {

namespace kinds = inference::kinds;
using inference::ClassifiedValue;

/// NaT gives its column the type of a time, which some features reject.
const ClassifiedValue kMissingTime = {{}, kinds::kLocalTime};

/// Converts objects to values, which are valid as long as it and the objects are.
class ValueConverter {
 public:
  ClassifiedValue convert(py::handle object, const inference::ColumnCheck& check) {
    PyObject* const pointer = object.ptr();
    if (PyFloat_Check(pointer)) return inference::classify_float(PyFloat_AS_DOUBLE(pointer));
    if (PyUnicode_CheckExact(pointer)) {
      const std::optional<std::string_view> text = view_utf8(object);
      return text ? check.classify_string(*text) : ClassifiedValue();
    }
    if (PyLong_CheckExact(pointer)) {
      int overflow = 0;
      const long long integer = PyLong_AsLongLongAndOverflow(pointer, &overflow);
      return overflow ? ClassifiedValue() : inference::classify_integer(integer);
    }
    if (PyBool_Check(pointer)) return {pointer == Py_True, kinds::kBoolean};
    if (PyList_CheckExact(pointer)) return convert_list(object);
    // By name, because pandas is optional.
    const std::string_view type_name = Py_TYPE(pointer)->tp_name;
    if (object.is_none() || type_name.ends_with("NAType")) return {{}, kinds::kMissing};
    if (type_name.ends_with("NaTType")) return kMissingTime;
    if (type_name.starts_with("numpy.")) return convert_numpy(object, check);
    if (!PyDateTimeAPI) PyDateTime_IMPORT;
    if (!PyDateTimeAPI) throw py::error_already_set();
    return PyDate_Check(pointer) ? convert_time(object) : ClassifiedValue();
  }

 private:
  /// Returns nullopt for a string with a lone surrogate.
  static std::optional<std::string_view> view_utf8(py::handle string) {
    Py_ssize_t size = 0;
    if (const char* data = PyUnicode_AsUTF8AndSize(string.ptr(), &size))
      return std::string_view(data, size);
    PyErr_Clear();
    return std::nullopt;
  }

  py::handle keep_alive(py::object object) { return objects_.emplace_back(std::move(object)); }

  ClassifiedValue convert_numpy(py::handle object, const inference::ColumnCheck& check) {
    if (py::isinstance<py::array>(object)) {  // a list in a frame, or else unsupported
      const auto array = py::reinterpret_borrow<py::array>(object);
      const bool is_list = array.ndim() == 1 && has_kind(array.dtype(), "iOU");
      return is_list ? convert_list(keep_alive(array.attr("tolist")())) : ClassifiedValue();
    }
    const py::object dtype = py::getattr(object, "dtype", py::none());
    if (!py::isinstance<py::dtype>(dtype) || !has_kind(dtype, "biufUM")) return {};
    const py::handle item = keep_alive(object.attr("item")());
    if (item.is_none()) return kMissingTime;
    // A long double stays as it is, and a time in nanoseconds becomes an integer.
    const bool is_converted = !py::type::handle_of(item).is(py::type::handle_of(object)) &&
                              !(has_kind(dtype, "M") && PyLong_Check(item.ptr()));
    return is_converted ? convert(item, check) : ClassifiedValue();
  }

  static bool has_kind(const py::dtype& dtype, std::string_view dtype_kinds) {
    return dtype_kinds.find(dtype.kind()) != std::string_view::npos;
  }

  ClassifiedValue convert_time(py::handle time) {
    const std::string_view text = view_utf8(keep_alive(time.attr("isoformat")())).value_or("");
    const inference::ValueKinds string_kind = inference::classify_time_string(text);
    if (string_kind == kinds::kUnsupported) return {};
    if (!PyDateTime_Check(time.ptr())) return {text, kinds::kDate};
    // In nanoseconds, a fraction of a second rounds differently when it becomes a double.
    if (PyDateTime_DATE_GET_MICROSECOND(time.ptr()) != 0 &&
        py::getattr(time, "unit", py::none()).equal(py::str("ns"))) {
      return {};
    }
    if (string_kind == kinds::kLocalTimeString) return {text, kinds::kLocalTime};
    return {text, text.ends_with("+00:00") ? kinds::kUtcTime : kinds::kOffsetTime};
  }

  ClassifiedValue convert_list(py::handle list) {
    std::vector<std::string_view>& members = lists_.emplace_front();
    inference::ValueKinds kind = 0;
    for (const py::handle member : list) {
      const bool is_integer = PyLong_CheckExact(member.ptr());
      if (!is_integer && !PyUnicode_CheckExact(member.ptr())) return {};
      if (is_integer && convert(member, {}).kind == kinds::kUnsupported) return {};
      const std::optional<std::string_view> text = view_utf8(keep_alive(py::str(member)));
      if (!text) return {};
      members.push_back(*text);
      kind |= is_integer ? kinds::kIntegerList : kinds::kStringList;
    }
    return {members, members.empty() ? kinds::kStringList : kind};
  }

  std::vector<py::object> objects_;
  std::forward_list<std::vector<std::string_view>> lists_;
};

/// A matrix that owns its entries.
struct OwnedRows : BlockMatrix {
  OwnedRows(inference::EncodedRows source, std::int64_t column_count)
      : BlockMatrix(source.view(column_count)), rows(std::move(source)) {}
  OwnedRows(OwnedRows&&) = default;  // a copy would view the original's entries

  inference::EncodedRows rows;
};

/// Returns the length of the lists in `columns`, or 1 if it has only scalars, which are repeated
/// for every row. Returns 0 if it has another container, lists of unequal lengths or a key that is
/// not a string.
std::size_t count_rows(const py::dict& columns) {
  std::optional<std::size_t> row_count;
  for (const auto& [name, values] : columns) {
    PyObject* const pointer = values.ptr();
    if (!PyUnicode_CheckExact(name.ptr())) return 0;
    if (PyList_CheckExact(pointer)) {
      if (row_count.value_or(py::len(values)) != py::len(values)) return 0;
      row_count = py::len(values);
    } else if (!PyFloat_Check(pointer) && !PyUnicode_Check(pointer) && !PyLong_Check(pointer) &&
               py::hasattr(values, "__len__")) {
      return 0;
    }
  }
  return columns.empty() ? 0 : row_count.value_or(1);
}

class DictEncoder {
 public:
  /// `features` are `CompiledFeature`s.
  explicit DictEncoder(const py::list& features) : features_(features) {
    for (const py::handle feature : features_) {
      encoder_.add_feature(
          feature.attr("primitives").cast<std::vector<const encoding::Primitive*>>(),
          feature.attr("input_names").cast<std::vector<std::string>>());
    }
    for (const std::string& name : encoder_.column_names()) names_.emplace_back(name);
  }

  std::optional<OwnedRows> encode(const py::dict& columns, std::size_t max_row_count,
                                  bool normalize) const {
    const std::size_t row_count = count_rows(columns);
    if (row_count == 0 || row_count > max_row_count) return std::nullopt;
    ValueConverter converter;
    std::vector<Value> values;
    std::vector<py::object> objects;  // a conversion may run Python code, which may change the dict
    values.reserve(names_.size() * row_count);
    objects.reserve(values.capacity());
    for (std::size_t column = 0; column < names_.size(); ++column) {
      const auto cells =
          py::reinterpret_borrow<py::object>(PyDict_GetItem(columns.ptr(), names_[column].ptr()));
      if (!cells) return std::nullopt;
      const inference::ColumnCheck& check = encoder_.get_check(column);
      inference::ValueKinds present = 0;
      for (std::size_t row = 0; row < row_count; ++row) {
        objects.push_back(
            PyList_CheckExact(cells.ptr()) ? py::reinterpret_borrow<py::list>(cells)[row] : cells);
        const auto [value, kind] = converter.convert(objects.back(), check);
        values.push_back(value);
        present |= kind;
      }
      if (!check.accepts(present)) return std::nullopt;
    }
    try {
      return OwnedRows(encoder_.encode(values, row_count, normalize), encoder_.width());
    } catch (const std::invalid_argument&) {
      return std::nullopt;
    }
  }

 private:
  py::tuple features_;  // they own the primitives
  inference::RowEncoder encoder_;
  std::vector<py::str> names_;
};

}  // namespace

void bind_row_encoder(py::module_& module) {
  py::class_<OwnedRows, BlockMatrix>(module, "OwnedRows")
      .def("copy_csr_arrays", [](const OwnedRows& self) {
        const auto& [entries, offsets] = self.rows;
        return std::tuple(Array<double>(std::ssize(entries.values), entries.values.data()),
                          Array<std::int32_t>(std::ssize(entries.columns), entries.columns.data()),
                          Array<std::int64_t>(std::ssize(offsets), offsets.data()));
      });
  py::class_<DictEncoder>(module, "DictEncoder")
      .def(py::init<const py::list&>(), py::arg("features"))
      .def("encode", &DictEncoder::encode, py::arg("columns"), py::arg("max_row_count"),
           py::arg("normalize"));
}

}  // namespace inshi::python
