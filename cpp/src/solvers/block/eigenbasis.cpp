#include "solvers/block/eigenbasis.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/eigensystem.hpp"

namespace inshi::block {

Eigenbasis::Eigenbasis(const kernels::SystemLayout& layout, const float* system,
                       const Execution& execution)
    : eigenvector_panels_(layout.stride * layout.stride), rotated_system_(3 * layout.stride + 2) {
  using kernels::kPanelWidth;
  const int rank = layout.rank;
  const int stride = layout.stride;
  const linalg::DenseMatrix gram(rank, rank);
  for (int row = 0; row < rank; ++row) {
    for (int column = 0; column <= row; ++column)
      gram[row][column] = gram[column][row] = system[row * layout.gram_stride + column];
  }
  const linalg::Eigensystem eigensystem = linalg::compute_eigensystem(gram, execution);
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int i) { return eigensystem.values[i]; });

  float* const diagonal = rotated_system_.data();
  float* const bias_row = diagonal + stride;
  float* const rhs = bias_row + stride + 1;
  bias_row[stride] = system[layout.bias_row_offset + rank];
  rhs[stride] = system[layout.rhs_offset + rank];
  for (int column = 0; column < rank; ++column) {
    diagonal[column] = std::max(float(eigensystem.values[order[column]]), 0.f);
    const std::span<const double> eigenvector = eigensystem.vectors[order[column]];
    for (int row = 0; row < rank; ++row) {
      const auto component = float(eigenvector[row]);
      const int panel = column / kPanelWidth;
      eigenvector_panels_[(panel * stride + row) * kPanelWidth + column % kPanelWidth] = component;
      bias_row[column] += component * system[layout.bias_row_offset + row];
      rhs[column] += component * system[layout.rhs_offset + row];
    }
  }
}

void Eigenbasis::rotate_factors(FmModel& model, const Execution& execution) const {
  constexpr std::int64_t kFeaturesPerTask = 240;
  parallel_ranges(
      execution, model.feature_count(), kFeaturesPerTask, [&](Range range, const Worker&) {
        const Buffer<float> scratch(16 * model.feature_stride());
        kernels::get_active().block->rotate_rows(model.feature_stride(),
                                                 model.factors(range.first).data(), range.size(),
                                                 eigenvector_panels_.data(), scratch.data());
      });
}

}  // namespace inshi::block
