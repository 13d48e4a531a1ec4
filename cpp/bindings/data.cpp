#include "bindings.hpp"

namespace inshi::python {

void bind_data(py::module_& module) {
  py::class_<Matrix>(module, "Matrix")
      .def_static(
          "sparse",
          [](std::int64_t inner_size, const py::array& offsets, const py::array& indices,
             const py::array& values, bool is_column_major) {
            return (is_column_major ? Matrix::sparse_columns : Matrix::sparse)(
                inner_size, view_as_index_span(offsets), view_as_index_span(indices),
                view_as_float_span(values));
          },
          py::arg("inner_size"), py::arg("offsets").noconvert(), py::arg("indices").noconvert(),
          py::arg("values").noconvert(), py::arg("is_column_major"), py::keep_alive<0, 2>(),
          py::keep_alive<0, 3>(), py::keep_alive<0, 4>())
      .def_static(
          "dense",
          [](std::int64_t row_count, std::int64_t column_count, const py::array& values,
             bool is_column_major) {
            return Matrix::dense(row_count, column_count, view_as_float_span(values),
                                 is_column_major ? Layout::column_major : Layout::row_major);
          },
          py::arg("row_count"), py::arg("column_count"), py::arg("values").noconvert(),
          py::arg("is_column_major"), py::keep_alive<0, 3>())
      .def_property_readonly("rows", &Matrix::rows)
      .def_property_readonly("columns", &Matrix::columns);

  using Blocks = std::vector<std::pair<Matrix, Array<std::int32_t>>>;
  py::class_<BlockMatrix>(module, "BlockMatrix")
      .def(py::init([](const Blocks& pairs) {
             std::vector<Block> blocks;
             for (const auto& [matrix, row_indices] : pairs)
               blocks.push_back({matrix, view_as_span(row_indices)});
             return BlockMatrix(std::move(blocks));
           }),
           py::arg("blocks").noconvert(), py::keep_alive<1, 2>())
      .def_property_readonly("is_flat", &BlockMatrix::is_flat)
      .def_property_readonly("rows", &BlockMatrix::row_count)
      .def_property_readonly("columns", &BlockMatrix::column_count);

  py::class_<Dataset>(module, "Dataset")
      .def(py::init(
               [](const BlockMatrix& features, const py::array& targets, const py::array& weights) {
                 return Dataset{features, view_as_float_span(targets), view_as_float_span(weights)};
               }),
           py::arg("features"), py::arg("targets").noconvert(), py::arg("weights").noconvert(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def_readonly("features", &Dataset::features);
}

}  // namespace inshi::python
