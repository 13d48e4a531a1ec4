// The ranker's kernels. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/ranker_pairwise.hpp"
#include "kernels/ranker_softmax.hpp"

namespace inshi::kernels::INSHI_LEVEL {
namespace {

double train(const RankerTable& table, const RankerBatches& batches,
             const RankerStepParameters& step, const DeferredGradients& deferred, float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  const auto train_with_stride = [&]<class Stride>(Stride stride) {
    const RankerModel<Stride> model = {table, stride, step, deferred};
    if (step.loss == RankingLoss::softmax) return train_softmax_batches(model, batches, scratch);
    const bool is_rowwise = batches.is_single_term && batches.row_count == kRankerRowMultiple &&
                            batches.negative_count == kNegativeMultiple;
    return is_rowwise ? train_pairwise_batches<RowwiseScorer<Stride>>(model, batches, scratch)
                      : train_pairwise_batches<MatrixScorer<Stride>>(model, batches, scratch);
  };
  if (table.stride == 32) return train_with_stride(FixedStride<32>{});
  if (table.stride == 64) return train_with_stride(FixedStride<64>{});
  return train_with_stride(DynamicStride{std::size_t(table.stride)});
}

void apply_deferred_gradients(const RankerTable& table, const DeferredGradients& deferred,
                              const std::int32_t* indices, std::size_t count,
                              const RankerStepParameters& step) {
  constexpr std::size_t kPrefetchDistance = 6;
  [[maybe_unused]] const FlushSubnormals flush;
  const std::size_t stride = table.stride;
  const RankerModel<DynamicStride> model = {table, {stride}, step, deferred};
  const auto get_vector = [&](const DeferredFeature& entry) {
    return deferred.vectors + entry.vector_index * stride;
  };
  for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(deferred.features + indices[i]);
  for (std::size_t i = 0; i < count + kPrefetchDistance; ++i) {
    if (i < count) {
      const DeferredFeature& prefetched = deferred.features[indices[i]];
      prefetch_floats(get_vector(prefetched), stride);
      model.prefetch_feature(prefetched.feature);
    }
    if (i < kPrefetchDistance) continue;
    const DeferredFeature& entry = deferred.features[indices[i - kPrefetchDistance]];
    const float* const vector = get_vector(entry);
    const VectorUpdate update =
        model.update_feature_state(entry.feature, entry.scale, model.dot(vector, vector),
                                   entry.bias_gradient, entry.penalty_weight);
    model.apply_update(update, vector);
  }
}

}  // namespace

extern const RankerKernels kRankerKernels = {
    .train = train,
    .apply_deferred_gradients = apply_deferred_gradients,
};

}  // namespace inshi::kernels::INSHI_LEVEL
