#include "encoding.hpp"

#include <pybind11/native_enum.h>

#include "encoding/assemble.hpp"
#include "encoding/compiler.hpp"
#include "encoding/id_primitives.hpp"
#include "encoding/numeric_primitives.hpp"
#include "encoding/words.hpp"

namespace inshi::python {
namespace {

/// A column, with the Python objects whose memory it views.
struct OwnedInputColumn {
  encoding::InputColumn view;
  py::object owners;
};

/// The fields of Python's `EntryBlock`: first_column, codes, starts, stops, values, imputation_row.
using BlockTuple = std::tuple<std::int64_t, Array<std::int32_t>, std::optional<Array<std::int64_t>>,
                              std::optional<Array<std::int64_t>>, std::optional<Array<double>>,
                              std::optional<Array<double>>>;

std::optional<Array<double>> share_optional(const std::optional<Buffer<double>>& buffer) {
  return buffer ? std::optional(share_buffer(*buffer)) : std::nullopt;
}

BlockTuple convert_to_tuple(const encoding::EntryBlock& block) {
  std::optional<Array<std::int64_t>> starts;
  std::optional<Array<std::int64_t>> stops;
  if (block.ranges) {
    starts = share_buffer(block.ranges->starts);
    stops = share_buffer(block.ranges->stops);
  }
  return {block.first_column,           share_buffer(block.codes),           starts, stops,
          share_optional(block.values), share_optional(block.imputation_row)};
}

encoding::EntryBlock convert_from_tuple(const BlockTuple& fields) {
  const auto& [first_column, codes, starts, stops, values, imputation_row] = fields;
  encoding::EntryBlock block = {first_column, borrow_buffer(codes)};
  if (starts && stops) block.ranges = {borrow_buffer(*starts), borrow_buffer(*stops)};
  if (values) block.values = borrow_buffer(*values);
  if (imputation_row) block.imputation_row = borrow_buffer(*imputation_row);
  return block;
}

/// A feature's primitives, with the archive that they view.
class CompiledFeature {
 public:
  using Columns = std::vector<const OwnedInputColumn*>;

  explicit CompiledFeature(const Archive& archive)
      : archive_(archive),
        primitives_(encoding::compile_feature(serialization::Node(archive_), 0, names_)) {}
  CompiledFeature(const CompiledFeature&) = delete;

  std::vector<std::string> get_input_names() const {
    return {names_.names().begin(), names_.names().end()};
  }

  std::vector<const encoding::Primitive*> get_primitives() const {
    std::vector<const encoding::Primitive*> pointers;
    for (const auto& primitive : primitives_) pointers.push_back(primitive.get());
    return pointers;
  }

  void set_imputation_row(const Array<double>& row) {
    encoding::set_imputation_row(primitives_, borrow_buffer(row));
  }

  std::vector<BlockTuple> encode(const Columns& columns, std::int64_t row_count,
                                 int thread_count) const {
    const std::vector<encoding::InputColumn> views = get_views(columns);
    std::vector<BlockTuple> tuples;
    for (const auto& primitive : primitives_) {
      const std::vector<encoding::EntryBlock> blocks = call_without_gil([&] {
        return primitive->encode({row_count, names_.names(), views},
                                 make_interruptible_execution(thread_count));
      });
      for (const encoding::EntryBlock& block : blocks) tuples.push_back(convert_to_tuple(block));
    }
    return tuples;
  }

  std::int64_t count_unknown_rows(const Columns& columns, std::int64_t row_count,
                                  int thread_count) const {
    const std::vector<encoding::InputColumn> views = get_views(columns);
    const py::gil_scoped_release released;
    std::int64_t count = 0;
    for (const auto& primitive : primitives_) {
      count += primitive->count_unknown_rows({row_count, names_.names(), views},
                                             make_interruptible_execution(thread_count));
    }
    return count;
  }

 private:
  std::vector<encoding::InputColumn> get_views(const Columns& columns) const {
    require(columns.size() == names_.names().size() && std::ranges::count(columns, nullptr) == 0,
            "expected ", names_.names().size(), " input columns, got ", columns.size());
    std::vector<encoding::InputColumn> views;
    for (const OwnedInputColumn* column : columns) views.push_back(column->view);
    return views;
  }

  Archive archive_;
  encoding::ColumnNames names_;
  encoding::Primitives primitives_;
};

using CsrArrays = std::tuple<py::array, py::array, py::array>;

template <class Index, class Number>
CsrArrays write_csr_arrays(const encoding::RowAssembler& assembler, std::int64_t row_count,
                           const Execution& execution) {
  const std::int64_t entry_count = assembler.entry_count();
  require_memory(double(entry_count) * (sizeof(Index) + sizeof(Number)),
                 concat("an encoded matrix of ", entry_count, " entries"));
  Array<Index> offsets(row_count + 1);
  Array<Index> indices(entry_count);
  Array<Number> values(entry_count);
  const encoding::CsrOutput<Index, Number> output = {view_as_writable_span(offsets),
                                                     view_as_writable_span(indices),
                                                     view_as_writable_span(values)};
  call_without_gil([&] { assembler.write_rows(output, execution); });
  return {values, indices, offsets};
}

CsrArrays assemble_rows(const std::vector<BlockTuple>& tuples, std::int64_t row_count,
                        bool use_float64, int thread_count) {
  std::vector<encoding::EntryBlock> blocks;
  for (const BlockTuple& fields : tuples) blocks.push_back(convert_from_tuple(fields));
  const Execution execution = make_interruptible_execution(thread_count);
  const encoding::RowAssembler assembler =
      call_without_gil([&] { return encoding::RowAssembler(blocks, row_count, execution); });
  if (std::max(assembler.entry_count(), row_count) < kMaxColumns) {
    return use_float64 ? write_csr_arrays<std::int32_t, double>(assembler, row_count, execution)
                       : write_csr_arrays<std::int32_t, float>(assembler, row_count, execution);
  }
  return use_float64 ? write_csr_arrays<std::int64_t, double>(assembler, row_count, execution)
                     : write_csr_arrays<std::int64_t, float>(assembler, row_count, execution);
}

void bind_input_column(py::module_& module) {
  py::class_<OwnedInputColumn>(module, "InputColumn")
      .def_static(
          "from_ids",
          [](const Array<std::int64_t>& offsets, const Array<std::uint8_t>& data,
             const Array<std::int32_t>& codes, bool is_non_string,
             std::optional<std::int64_t> ticks_per_second) {
            return OwnedInputColumn{
                encoding::IdColumn{get_strings_view(offsets, data), view_as_span(codes),
                                   is_non_string, ticks_per_second},
                py::make_tuple(offsets, data, codes)};
          },
          py::arg("offsets"), py::arg("data"), py::arg("codes"), py::arg("is_non_string"),
          py::arg("ticks_per_second"))
      .def_static(
          "from_id_lists",
          [](const OwnedInputColumn& members, const Array<std::int64_t>& offsets) {
            return OwnedInputColumn{
                encoding::IdListColumn{std::get<encoding::IdColumn>(members.view),
                                       view_as_span(offsets)},
                py::make_tuple(members.owners, offsets)};
          },
          py::arg("members"), py::arg("offsets"))
      .def_static(
          "from_numbers",
          [](const Array<double>& values, bool is_local_time) {
            return OwnedInputColumn{encoding::NumericColumn{view_as_span(values), is_local_time},
                                    values};
          },
          py::arg("values"), py::arg("is_local_time") = false);
}

void bind_id_primitives(py::module_& module) {
  py::class_<encoding::CategoryMap>(module, "CategoryMap")
      .def_readonly("vocabulary", &encoding::CategoryMap::vocabulary)
      .def_readonly("missing_tokens", &encoding::CategoryMap::missing_tokens)
      .def_readonly("bucket_count", &encoding::CategoryMap::bucket_count)
      .def_readonly("unknown_code", &encoding::CategoryMap::unknown_code)
      .def_readonly("missing_code", &encoding::CategoryMap::missing_code)
      .def(
          "resolve_alias",
          [](const encoding::CategoryMap& self, std::string_view cell) {
            return std::string(self.resolve_alias({cell}).text);
          },
          py::arg("cell"));
  py::native_enum<encoding::SetNorm>(module, "SetNorm", "enum.Enum")
      .value("none", encoding::SetNorm::none)
      .value("l1", encoding::SetNorm::l1)
      .value("l2", encoding::SetNorm::l2)
      .finalize();
  py::class_<encoding::Constant, encoding::Primitive>(module, "Constant");
  py::class_<encoding::Lookup, encoding::Primitive>(module, "Lookup")
      .def_readonly("categories", &encoding::Lookup::categories);
  module.attr("WORD_SEPARATORS") = encoding::kWordSeparators;
  py::class_<encoding::SetLookup, encoding::Primitive>(module, "SetLookup")
      .def_readonly("categories", &encoding::SetLookup::categories)
      .def_readonly("separator", &encoding::SetLookup::separator)
      .def_readonly("norm", &encoding::SetLookup::norm);
  py::class_<encoding::EventRange, encoding::Primitive>(module, "EventRange");
}

void bind_numeric_primitives(py::module_& module) {
  py::class_<encoding::Affine, encoding::Primitive>(module, "Affine")
      .def_property_readonly("mean",
                             [](const encoding::Affine& self) { return self.parameters.mean; })
      .def_property_readonly("tolerance",
                             [](const encoding::Affine& self) { return self.parameters.tolerance; })
      .def_property_readonly("offset",
                             [](const encoding::Affine& self) { return self.parameters.offset; })
      .def_property_readonly("scale",
                             [](const encoding::Affine& self) { return self.parameters.scale; })
      .def_property_readonly("bounds", [](const encoding::Affine& self) {
        return std::pair(self.parameters.lower, self.parameters.upper);
      });
  py::class_<encoding::MissingIndicator, encoding::Primitive>(module, "MissingIndicator");
  py::class_<encoding::PiecewiseLinear, encoding::Primitive>(module, "PiecewiseLinear")
      .def_readonly("limit", &encoding::PiecewiseLinear::limit)
      .def_property_readonly(
          "edges", [](const encoding::PiecewiseLinear& self) { return share_buffer(self.edges); });
  py::class_<encoding::DatePart, encoding::Primitive>(module, "DatePart")
      .def_property_readonly("step_seconds",
                             [](const encoding::DatePart& self) { return self.cycle.step_seconds; })
      .def_property_readonly(
          "utc_offsets",
          [](const encoding::DatePart& self) { return share_buffer(self.zone.offsets); })
      .def("get_codes", [](const encoding::DatePart& self) {
        Array<std::int32_t> codes(std::ssize(self.cycle.codes));
        for (py::ssize_t i = 0; i < codes.size(); ++i) codes.mutable_data()[i] = self.get_code(i);
        return codes;
      });
}

}  // namespace

void bind_encoding(py::module_& module) {
  bind_ids(module);
  bind_input_column(module);
  py::class_<encoding::Primitive>(module, "Primitive")
      .def_readonly("inputs", &encoding::Primitive::inputs)
      .def_readonly("first_column", &encoding::Primitive::first_column)
      .def_readonly("width", &encoding::Primitive::width)
      .def_property_readonly("needs_float64", &encoding::Primitive::needs_float64)
      .def_property_readonly("imputation_row", [](const encoding::Primitive& self) {
        return share_optional(self.imputation_row);
      });
  bind_id_primitives(module);
  bind_numeric_primitives(module);

  py::class_<CompiledFeature>(module, "CompiledFeature")
      .def(py::init<const Archive&>(), py::arg("archive"))
      .def_property_readonly("input_names", &CompiledFeature::get_input_names)
      .def_property_readonly("primitives", &CompiledFeature::get_primitives,
                             py::return_value_policy::reference_internal)
      .def("set_imputation_row", &CompiledFeature::set_imputation_row, py::arg("row"))
      .def("encode", &CompiledFeature::encode, py::arg("columns"), py::arg("row_count"),
           py::arg("thread_count"))
      .def("count_unknown_rows", &CompiledFeature::count_unknown_rows, py::arg("columns"),
           py::arg("row_count"), py::arg("thread_count"));
  module.def("assemble_rows", assemble_rows, py::arg("blocks"), py::arg("row_count"),
             py::arg("use_float64"), py::arg("thread_count"));
}

}  // namespace inshi::python
