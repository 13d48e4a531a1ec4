// Compiled once for each instruction set, into the namespace INSHI_LEVEL.
//
// Kernels call no inline function from outside that namespace, the standard library's included:
// the linker keeps one copy of each, and it could be the one that an older CPU cannot run.
#include "kernels/kernels.hpp"

#include "kernels/fm_score.hpp"
#include "kernels/fm_train.hpp"
#include "kernels/losses.hpp"
#include "kernels/replicas.hpp"

namespace inshi::kernels::INSHI_LEVEL {

extern const AlgebraKernels kAlgebraKernels;
extern const BlockKernels kBlockKernels;
extern const GlmKernels kGlmKernels;
extern const ItemItemKernels kItemItemKernels;
extern const RankerKernels kRankerKernels;
extern const SearchKernels kSearchKernels;

extern const Kernels kKernels = {
    .name = INSHI_LEVEL_NAME,
    .score = score,
    .extend_scores = extend_scores,
    .train = train,
    .compute_total_loss = compute_total_loss,
    .copy_to_replicas = copy_to_replicas,
    .merge_replicas = merge_replicas,
    .algebra = &kAlgebraKernels,
    .block = &kBlockKernels,
    .glm = &kGlmKernels,
    .item_item = &kItemItemKernels,
    .ranker = &kRankerKernels,
    .search = &kSearchKernels,
};

}  // namespace inshi::kernels::INSHI_LEVEL
