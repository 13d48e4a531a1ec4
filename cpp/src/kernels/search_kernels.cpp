// The kernels of top-k search. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/quantized_top_k.hpp"

namespace inshi::kernels::INSHI_LEVEL {

extern const SearchKernels kSearchKernels = {
    .update_top_k = update_top_k,
    .update_top_k_quantized = update_top_k_quantized,
};

}  // namespace inshi::kernels::INSHI_LEVEL
