// Conversions that every area of the bindings uses.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "inshi/inshi.hpp"

namespace inshi::python {

namespace py = pybind11;

/// With `noconvert`, the caller's own array of exactly this dtype, so a view of it stays valid.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

/// Copies the caller's array if it has another dtype or layout.
template <class T>
using ConvertedArray = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T, int Flags>
std::span<const T> view_as_span(const py::array_t<T, Flags>& array) {
  return {array.data(), std::size_t(array.size())};
}

template <class T>
std::span<T> view_as_writable_span(Array<T>& array) {
  return {array.mutable_data(), std::size_t(array.size())};
}

template <class Narrow, class Wide>
VariantSpan<Narrow, Wide> view_as_variant_span(const py::array& array) {
  if (Array<Narrow>::check_(array))
    return view_as_span(py::reinterpret_borrow<Array<Narrow>>(array));
  if (Array<Wide>::check_(array)) return view_as_span(py::reinterpret_borrow<Array<Wide>>(array));
  throw py::type_error("expected a C-contiguous array of 32-bit or 64-bit numbers, got dtype " +
                       std::string(py::str(array.dtype())));
}

// NOLINTBEGIN(readability-identifier-naming): these are functions.
inline constexpr auto view_as_float_span = view_as_variant_span<float, double>;
inline constexpr auto view_as_index_span = view_as_variant_span<std::int32_t, std::int64_t>;
// NOLINTEND(readability-identifier-naming)

inline py::capsule make_owner_capsule(std::shared_ptr<void> memory) {
  return {new std::shared_ptr<void>(std::move(memory)),
          [](void* owner) { delete static_cast<std::shared_ptr<void>*>(owner); }};
}

/// A NumPy array that shares ownership of the memory of `buffer`.
template <class T>
Array<T> share_buffer(const Buffer<T>& buffer) {
  return Array<T>(std::ssize(buffer), buffer.data(), make_owner_capsule(buffer.memory()));
}

/// A buffer that shares the memory of `array` and keeps it alive. It must only be read.
template <class T>
Buffer<T> borrow_buffer(const Array<T>& array) {
  const auto release = [owner = py::handle(array).inc_ref()](void*) {
    const py::gil_scoped_acquire acquired;
    owner.dec_ref();
  };
  return {std::shared_ptr<void>(const_cast<T*>(array.data()), release), std::size_t(array.size())};
}

/// A view of a two-dimensional array. Its rows may be padded, as a model's factors are.
inline Vectors view_as_embeddings(const py::array_t<float>& table) {
  constexpr auto kFloatSize = py::ssize_t(sizeof(float));
  if (table.ndim() != 2 ||
      (table.size() > 0 && table.shape(1) > 1 && table.strides(1) != kFloatSize) ||
      table.strides(0) % kFloatSize) {
    throw py::type_error("expected a float32 table whose rows are contiguous");
  }
  return {table.data(), table.shape(0), int(table.shape(1)), table.strides(0) / kFloatSize};
}

template <class Function>
auto call_without_gil(Function function) {
  const py::gil_scoped_release released;
  return function();
}

/// An `Execution` that polls for signals, so that Ctrl-C works while the GIL is released.
Execution make_interruptible_execution(int thread_count);

py::bytes archive_to_bytes(const Archive& archive);
Archive archive_from_bytes(const py::bytes& bytes);

/// Adds `write`, `read` and pickling to a class.
template <class Model>
void bind_serialization(py::class_<Model>& type) {
  type.def(
          "write", [](const Model& self, Archive& archive) { self.write(archive); },
          py::arg("archive"))
      .def_static(
          "read", [](const Archive& archive) { return Model::read(archive); }, py::arg("archive"))
      .def(py::pickle(
          [](const Model& self) {
            Archive archive;
            self.write(archive);
            return archive_to_bytes(archive);
          },
          [](const py::bytes& bytes) { return Model::read(archive_from_bytes(bytes)); }));
}

template <class Model>
void bind_select(py::class_<Model>& type) {
  type.def(
      "select",
      [](const Model& self, const ConvertedArray<std::int32_t>& features) {
        return self.select_features(view_as_span(features));
      },
      py::arg("features"));
}

/// Adds `start_from` to a class of options.
template <class Options>
void bind_initial_parameters(py::class_<Options>& type) {
  type.def(
      "start_from",
      [](Options& self, const FmModel& model, bool fixed_intercept) {
        self.start = {&model, fixed_intercept};
      },
      py::arg("model"), py::arg("fixed_intercept"), py::keep_alive<1, 2>());
}

/// The per-epoch hooks of a fit.
struct FitCallbacks {
  EpochCallback callback;
  std::optional<Checkpoint> checkpoint;

  Execution make_execution(int thread_count) const {
    Execution execution = make_interruptible_execution(thread_count);
    execution.checkpoint = checkpoint;
    return execution;
  }
};

using PenaltyPairs = std::vector<std::pair<std::optional<double>, std::optional<double>>>;

inline std::vector<Penalty> convert_penalties(const PenaltyPairs& pairs) {
  std::vector<Penalty> penalties;
  for (const auto& [linear, factors] : pairs) penalties.push_back({linear, factors});
  return penalties;
}

void bind_runtime(py::module_& module);
void bind_store(py::module_& module);
void bind_data(py::module_& module);
void bind_files(py::module_& module);
void bind_encoding(py::module_& module);
void bind_objective(py::module_& module);
void bind_fm(py::module_& module);
void bind_block_solver(py::module_& module);
void bind_retrieval(py::module_& module);
void bind_ranker(py::module_& module);
void bind_recipes(py::module_& module);
void bind_linear(py::module_& module);
void bind_cluster(py::module_& module);

}  // namespace inshi::python
