#include "encoding/ids.hpp"
#include "encoding/words.hpp"

#include "encoding.hpp"
#include "encoding/factorize.hpp"
#include "encoding/id_vocabulary.hpp"
#include "encoding/missing_tokens.hpp"
#include "encoding/primitive.hpp"

namespace inshi::python {
namespace {

using StringOffsets = Array<std::int64_t>;
using StringData = Array<std::uint8_t>;
using StringBuffers = std::pair<StringOffsets, py::bytes>;

StringBuffers copy_string_buffers(std::span<const std::int64_t> offsets, std::string_view bytes) {
  return {StringOffsets(std::ssize(offsets), offsets.data()), py::bytes(bytes)};
}

struct StringArrayBuilder {
  void append(std::string_view text) { offsets.push_back(std::ssize(bytes.append(text))); }

  std::vector<std::int64_t> offsets = {0};
  std::string bytes;
};

/// Returns the strings `get_string(i)` for each i below `count`.
StringBuffers collect_strings(std::int64_t count, const auto& get_string) {
  StringArrayBuilder builder;
  call_without_gil([&] {
    for (std::int64_t i = 0; i < count; ++i) builder.append(get_string(i));
  });
  return copy_string_buffers(builder.offsets, builder.bytes);
}

/// Returns the codes, one for each string, that `write_codes(strings, codes)` writes.
Array<std::int32_t> collect_codes(const StringOffsets& offsets, const StringData& data,
                                  const auto& write_codes) {
  const Strings strings = get_strings_view(offsets, data);
  Array<std::int32_t> codes(strings.size());
  call_without_gil([&, output = view_as_writable_span(codes)] { write_codes(strings, output); });
  return codes;
}

/// Returns `find_code(i)` for each i below `count`, or nullopt if any is unknown.
std::optional<Array<std::int32_t>> try_find_all(std::size_t count, const auto& find_code) {
  Array<std::int32_t> codes(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::int32_t code = find_code(i);
    if (code == Vocabulary::kUnknown) return std::nullopt;
    codes.mutable_data()[i] = code;
  }
  return codes;
}

/// An object of any type but the expected one, `int` or `str`, is unknown.
std::int32_t find_object(const Vocabulary& vocabulary, py::handle id, bool expects_integer) {
  if (expects_integer) {
    py::detail::make_caster<std::int64_t> integer;
    const bool is_integer = PyLong_CheckExact(id.ptr()) && integer.load(id, false);
    return is_integer ? vocabulary.find(std::int64_t(integer)) : Vocabulary::kUnknown;
  }
  py::detail::make_caster<std::string_view> text;
  const bool is_string = py::isinstance<py::str>(id) && text.load(id, false);
  return is_string ? vocabulary.find(std::string_view(text)) : Vocabulary::kUnknown;
}

void bind_vocabulary(py::module_& module) {
  py::class_<Vocabulary>(module, "Vocabulary")
      .def(py::init())
      .def("__len__", &Vocabulary::size)
      .def("copy", [](const Vocabulary& self) { return self; })
      .def(
          "add",
          [](Vocabulary& self, const StringOffsets& offsets, const StringData& data,
             int thread_count) {
            return collect_codes(offsets, data, [&](const Strings& ids, auto codes) {
              self.add(ids, codes, make_interruptible_execution(thread_count));
            });
          },
          py::arg("offsets"), py::arg("data"), py::arg("thread_count"))
      .def(
          "find",
          [](const Vocabulary& self, const StringOffsets& offsets, const StringData& data,
             int thread_count) {
            return collect_codes(offsets, data, [&](const Strings& ids, auto codes) {
              self.find(ids, codes, make_interruptible_execution(thread_count));
            });
          },
          py::arg("offsets"), py::arg("data"), py::arg("thread_count"))
      .def(
          "try_find_objects",
          [](const Vocabulary& self, const py::list& ids, bool expects_integers) {
            return try_find_all(ids.size(), [&](std::size_t i) {
              return find_object(self, ids[i], expects_integers);
            });
          },
          py::arg("ids"), py::arg("expects_integers"))
      .def(
          "try_find_integers",
          [](const Vocabulary& self, const ConvertedArray<std::int64_t>& ids) {
            return try_find_all(ids.size(),
                                [&](std::size_t i) { return self.find(ids.data()[i]); });
          },
          py::arg("ids"))
      .def("get_strings",
           [](const Vocabulary& self) { return copy_string_buffers(self.offsets(), self.bytes()); })
      .def(
          "get_slots",
          [](const Vocabulary& self) {
            return Array<std::uint32_t>(std::ssize(self.slots()), self.slots().data(),
                                        py::cast(&self));
          },
          "A view of the hash table, which `add` invalidates.");
}

void bind_id_vocabulary(py::module_& module) {
  using TickRate = std::optional<std::int64_t>;
  py::class_<encoding::IdVocabulary>(module, "IdVocabulary",
                                     "A view of `ids`, which `add` invalidates.")
      .def(py::init([](const Vocabulary& ids, bool is_non_string, TickRate ticks_per_second) {
             const IdIndex index = {ids.offsets(), ids.bytes(), ids.slots()};
             return encoding::IdVocabulary(index, is_non_string, ticks_per_second);
           }),
           py::arg("ids"), py::arg("is_non_string"), py::arg("ticks_per_second"),
           py::keep_alive<1, 2>())
      .def_property_readonly("is_non_string", &encoding::IdVocabulary::is_non_string)
      .def_property_readonly("ticks_per_second", &encoding::IdVocabulary::ticks_per_second)
      .def("get_strings",
           [](const encoding::IdVocabulary& self) {
             return copy_string_buffers(self.index().offsets, self.index().bytes);
           })
      .def("find_missing_id", &encoding::IdVocabulary::find_missing_id)
      .def(
          "find",
          [](const encoding::IdVocabulary& self, const StringOffsets& offsets,
             const StringData& data, bool is_non_string, TickRate ticks_per_second,
             const std::string& column, int thread_count) {
            return collect_codes(offsets, data, [&](const Strings& ids, auto codes) {
              encoding::parallel_indices(
                  make_interruptible_execution(thread_count), ids.size(), [&](std::int64_t i) {
                    codes[i] =
                        self.find(encoding::Id{ids[i], is_non_string, ticks_per_second}, column);
                  });
            });
          },
          py::arg("offsets"), py::arg("data"), py::arg("is_non_string"),
          py::arg("ticks_per_second"), py::arg("column"), py::arg("thread_count"))
      .def(
          "convert_ids",
          [](const encoding::IdVocabulary& self, const StringOffsets& offsets,
             const StringData& data, bool is_non_string, TickRate ticks_per_second,
             const std::string& column) {
            const Strings ids = get_strings_view(offsets, data);
            return collect_strings(ids.size(), [&](std::int64_t i) {
              return self.convert_id({ids[i], is_non_string, ticks_per_second}, column);
            });
          },
          py::arg("offsets"), py::arg("data"), py::arg("is_non_string"),
          py::arg("ticks_per_second"), py::arg("column"));
}

template <class Float>
StringBuffers format_float_ids(const Array<Float>& numbers, const std::string& column) {
  const std::span<const Float> values = view_as_span(numbers);
  encoding::IdFormatter formatter;
  return collect_strings(std::ssize(values),
                         [&](std::int64_t i) { return formatter.format(values[i], column); });
}

StringBuffers compute_value_keys(const StringOffsets& offsets, const StringData& data) {
  const Strings ids = get_strings_view(offsets, data);
  std::string buffer;
  return collect_strings(
      ids.size(), [&](std::int64_t i) { return encoding::compute_value_key(ids[i], buffer); });
}

/// Returns the number of members in each cell, and all the members. An empty `separator` gives
/// words.
std::pair<Array<std::int32_t>, StringBuffers> split_cells(const StringOffsets& offsets,
                                                          const StringData& data,
                                                          const std::string& separator) {
  StringArrayBuilder members;
  const auto counts = collect_codes(offsets, data, [&](const Strings& cells, auto member_counts) {
    for (std::int64_t i = 0; i < cells.size(); ++i) {
      const std::size_t previous_size = members.offsets.size();
      encoding::split_members_or_words(cells[i], separator,
                                       [&](std::string_view member) { members.append(member); });
      member_counts[i] = std::int32_t(members.offsets.size() - previous_size);
    }
  });
  return {counts, copy_string_buffers(members.offsets, members.bytes)};
}

using IntegerCodes = std::optional<std::pair<Array<std::int64_t>, Array<std::int32_t>>>;

template <class Integer>
IntegerCodes factorize_integers(const Array<Integer>& values, int thread_count) {
  const auto result = call_without_gil([&, view = view_as_span(values)] {
    return encoding::factorize_by_range_table(view, make_interruptible_execution(thread_count));
  });
  if (!result) return std::nullopt;
  const std::vector<std::int64_t>& distinct = result->distinct_values;
  return {
      {Array<std::int64_t>(std::ssize(distinct), distinct.data()), share_buffer(result->codes)}};
}

Array<std::int64_t> count_codes(const ConvertedArray<std::int32_t>& codes, std::int32_t code_count,
                                int thread_count) {
  return share_buffer(call_without_gil([&, view = view_as_span(codes)] {
    return encoding::count_codes(view, code_count, make_interruptible_execution(thread_count));
  }));
}

Array<std::int32_t> map_codes(const ConvertedArray<std::int32_t>& codes,
                              const ConvertedArray<std::int32_t>& table, int thread_count) {
  return share_buffer(call_without_gil([&, code_view = view_as_span(codes),
                                        table_view = view_as_span(table)] {
    return encoding::map_codes(code_view, table_view, make_interruptible_execution(thread_count));
  }));
}

}  // namespace

void bind_ids(py::module_& module) {
  bind_vocabulary(module);
  bind_id_vocabulary(module);
  module.def("get_missing_tokens", [] {
    return std::vector(encoding::kMissingTokens.begin(), encoding::kMissingTokens.end());
  });
  module.def("get_numeric_missing_tokens", [] {
    return std::vector(encoding::kNumericMissingTokens.begin(),
                       encoding::kNumericMissingTokens.end());
  });
  module.def("format_float_ids", format_float_ids<float>, py::arg("numbers").noconvert(),
             py::arg("column"));
  module.def("format_float_ids", format_float_ids<double>, py::arg("numbers"), py::arg("column"));
  module.def("factorize_integers", factorize_integers<std::int32_t>, py::arg("values"),
             py::arg("thread_count"));
  module.def("factorize_integers", factorize_integers<std::int64_t>, py::arg("values"),
             py::arg("thread_count"));
  module.def("count_codes", count_codes, py::arg("codes"), py::arg("code_count"),
             py::arg("thread_count"));
  module.def("map_codes", map_codes, py::arg("codes"), py::arg("table"), py::arg("thread_count"));
  module.def("compute_value_keys", compute_value_keys, py::arg("offsets"), py::arg("data"));
  module.def("split_cells", split_cells, py::arg("offsets"), py::arg("data"), py::arg("separator"));
  module.def(
      "depends_on_source_type",
      [](const StringData& data) { return encoding::depends_on_source_type(get_bytes_view(data)); },
      py::arg("data"));
  module.def(
      "argsort_ids",
      [](const StringOffsets& offsets, const StringData& data) {
        return collect_codes(offsets, data, [](const Strings& ids, auto order) {
          std::ranges::copy(encoding::argsort_ids(ids), order.begin());
        });
      },
      py::arg("offsets"), py::arg("data"));
  module.def(
      "hash_to_buckets",
      [](const StringOffsets& offsets, const StringData& data, std::int32_t bucket_count,
         int thread_count) {
        return collect_codes(offsets, data, [&](const Strings& ids, auto buckets) {
          hash_to_buckets(ids, bucket_count, buckets, make_interruptible_execution(thread_count));
        });
      },
      py::arg("offsets"), py::arg("data"), py::arg("bucket_count"), py::arg("thread_count"));
}

}  // namespace inshi::python
