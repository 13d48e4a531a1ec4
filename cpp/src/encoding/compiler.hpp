// Compiles a fitted feature, from its saved state, to primitives. It is the only code that knows
// how each type of feature encodes: C++ inference, Python and the ONNX exporter all use its result.
#pragma once

#include <memory>
#include <vector>

#include "encoding/primitive.hpp"
#include "serialization/description.hpp"

namespace inshi::encoding {

using Primitives = std::vector<std::unique_ptr<Primitive>>;

/// Returns primitives whose encoded columns are consecutive from `first_column`, and adds the input
/// columns that they read to `columns`. They are views of the archive of `state`. Throws BadModel
/// if the state is inconsistent.
Primitives compile_feature(const serialization::Node& state, std::int64_t first_column,
                           ColumnNames& columns);

/// Gives each of a feature's primitives its slice of `row`, which spans all their columns.
void set_imputation_row(const Primitives& primitives, const Buffer<double>& row);

}  // namespace inshi::encoding
