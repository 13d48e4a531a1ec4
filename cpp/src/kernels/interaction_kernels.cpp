// Scoring and SGD for the FMs that have several factor vectors for each feature: higher-order and
// field-aware. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/field_aware.hpp"
#include "kernels/higher_orders.hpp"

namespace inshi::kernels::INSHI_LEVEL {
namespace {

/// Calls `function.operator()<Fm>(vector stride, cursor)` with the types for `layout` and `rows`.
template <class Function>
INSHI_INLINE void dispatch_fm(const FactorLayout& layout, const Rows& rows, Function function) {
  [[maybe_unused]] const FlushSubnormals flush;
  const auto dispatch_values = [&]<class Stride>(Stride stride) {
    const auto dispatch_kind = [&]<bool HasValues>() {
      if (layout.field_count) {
        function.template operator()<FieldAwareFm<Stride, HasValues>>(stride,
                                                                      FieldCursor<HasValues>(rows));
      } else {
        function.template operator()<HigherOrderFm<Stride>>(stride, RowCursor<0, HasValues>(rows));
      }
    };
    if (rows.values) return dispatch_kind.template operator()<true>();
    dispatch_kind.template operator()<false>();
  };
  if (layout.vector_stride == 4) return dispatch_values(FixedStride<4>{});
  if (layout.vector_stride == 8) return dispatch_values(FixedStride<8>{});
  if (layout.vector_stride == 16) return dispatch_values(FixedStride<16>{});
  dispatch_values(DynamicStride{std::size_t(layout.vector_stride)});
}

template <class Fm, class Stride, class Cursor>
[[gnu::noinline, gnu::flatten]] void score_each_row(const Parameters& model, Stride stride,
                                                    Cursor row, std::size_t row_count,
                                                    float* scores) {
  Fm fm(model, stride);
  for (std::size_t i = 0; i < row_count; ++i, row.advance()) {
    if constexpr (requires { fm.score_for_inference(row); }) {
      scores[i] = fm.score_for_inference(row);
    } else {
      scores[i] = fm.score(row);
    }
  }
}

}  // namespace

void score_multi_vector(const Parameters& model, const Rows& rows, float* scores) {
  dispatch_fm(model.layout, rows, [&]<class Fm>(auto stride, auto row) {
    score_each_row<Fm>(model, stride, row, rows.count, scores);
  });
}

void train_multi_vector(const ParameterTable& table, const Rows& rows, const Labels& labels,
                        const StepParameters& step, ThreadAccumulator& accumulator) {
  dispatch_fm(table.layout, rows, [&]<class Fm>(auto stride, auto row) {
    train_rows<Fm>(table, stride, row, rows.count, labels, step, accumulator);
  });
}

}  // namespace inshi::kernels::INSHI_LEVEL
