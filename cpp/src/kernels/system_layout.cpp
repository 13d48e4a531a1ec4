#include <algorithm>

#include "kernels/block_kernels.hpp"
#include "kernels/kernels.hpp"

namespace inshi::kernels {

SystemLayout make_system_layout(int rank) {
  const auto pad_to_cache_lines = [](int float_count) { return (float_count + 15) / 16 * 16; };
  SystemLayout layout = {};
  layout.rank = rank;
  layout.stride = get_padded_stride(rank);
  layout.gram_stride = pad_to_cache_lines(rank);
  layout.vector_length = pad_to_cache_lines(rank + 1);
  layout.system_size = layout.gram_stride * layout.gram_stride;
  for (int* offset : {&layout.bias_row_offset, &layout.rhs_offset, &layout.penalty_offset,
                      &layout.prior_rhs_offset, &layout.noise_offset, &layout.lower_bound_offset,
                      &layout.solution_offset}) {
    *offset = layout.system_size;
    layout.system_size += layout.vector_length;
  }
  // Building needs the gathered regressors, unweighted and weighted. Solving needs a batch of
  // matrices and a few vectors.
  layout.scratch_size = std::max(2 * kGatheredRows * (layout.gram_stride + 16),
                                 kMaxBatchSystems * (rank + 12) * (layout.vector_length + 3));
  return layout;
}

}  // namespace inshi::kernels
