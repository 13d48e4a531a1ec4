// The table of SIMD kernels for one instruction set, and the raw views that they take. Callers
// validate the input and own the memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "inshi/loss.hpp"

namespace inshi::kernels {

struct AlgebraKernels;
struct BlockKernels;

/// Prefetch distance in entries. `Rows::features` must be padded with this many elements.
inline constexpr std::size_t kLookahead = 48;
inline constexpr int kMaxStride = 4096;
inline constexpr int kMaxDegree = 32;
inline constexpr int kMaxFields = 1024;
/// The losses with a log link clamp their score to this, a mean of 5 × 10⁸ times the targets' mean,
/// so that sums of squared gradients stay finite in float32.
inline constexpr float kMaxLogScore = 20;

/// Pads `rank` to a whole SIMD vector or to whole cache lines, so no load is split or masked.
constexpr int get_padded_stride(int rank) {
  return rank <= 8 ? (rank + 3) / 4 * 4 : (rank + 15) / 16 * 16;
}

/// Consecutive sparse rows, with no duplicate feature in a row.
struct Rows {
  std::size_t count;
  const std::uint32_t* lengths;  ///< [count], or null if every row has `width` entries
  std::uint32_t width;
  const std::uint32_t* features;
  const float* values;  ///< null if all are 1
  /// For a field-aware FM: each entry's field, or null if that equals its index in the row.
  const std::uint16_t* fields = nullptr;
};

/// How a feature's `stride` floats divide into factor vectors: one for each order from 2 to
/// `degree`, or one for each field. The default is a second-order FM, with a single vector.
struct FactorLayout {
  int degree = 2;
  int field_count = 0;
  int vector_stride = 0;  ///< floats from one vector to the next; 0 for a single vector
};

struct Labels {
  const float* targets;
  const float* weights;  ///< null if all are 1
};

/// An FM's parameters, read-only.
struct Parameters {
  const float* weights;
  std::size_t weight_stride;
  const float* factors;  ///< [features][stride]
  int stride;
  FactorLayout layout = {};
  /// Needed by a layout with several vectors: [orders or fields + 1][stride].
  float* scratch = nullptr;
};

/// A feature's linear weight and optimizer state.
struct alignas(16) FeatureState {
  float weight;
  float squared_gradients;  ///< AdaGrad's accumulator, shared by the weight and the factors
  float weight_penalty;     ///< the part of λ that one row applies
  float factor_penalty;
};

/// An FM's parameters during SGD. The last four members are as in `Parameters`.
struct ParameterTable {
  FeatureState* states;
  float* factors;
  int stride;
  FactorLayout layout = {};
  float* scratch = nullptr;
};

struct LossFunction {
  constexpr LossFunction(Loss type = Loss::squared, float power = 0) : type(type), power(power) {}

  Loss type;
  float power;  ///< of the gamma and the Tweedie loss
};

/// The loss and the learning rates of an SGD step.
struct StepParameters {
  LossFunction loss;
  float weight_rate;
  float factor_rate;
};

/// One thread's copy of the intercept, and its running sums over rows.
struct alignas(64) ThreadAccumulator {
  double intercept;
  double intercept_squared_gradients;
  double loss;
  double squared_loss_gradients;  ///< Σ (∂loss/∂score)²
  double squared_gradients;       ///< of the weight and factors of a feature whose value is 1
};

/// A feature that several shards train in one round, each on its own replica.
struct ReplicatedFeature {
  std::uint32_t slot;
  std::uint16_t shard_count;
  std::uint16_t visit_count;  ///< rows with the feature, over all shards; saturates
};

/// Offsets model averaging. After a long round the replicas are averaged, so they would progress by
/// a fraction of what a single model does. Each therefore scales up its step size, and its delta is
/// scaled down by the same factor when it is merged.
struct StepScaling {
  float max_scale = 1;             ///< limit, as a multiple of the feature's unscaled step size
  float max_initial_fraction = 1;  ///< limit, as a fraction of a new feature's first step size
};

/// One shard's replicas. That of the feature in `slots[i]` is in slot `first + i`.
struct Replicas {
  const std::uint32_t* slots;
  std::size_t count;
  std::size_t first;
};

/// Features to merge. `replica_slots` lists each one's `shard_count` replicas in turn.
struct MergeList {
  const ReplicatedFeature* features;
  std::size_t feature_count;
  const std::uint32_t* replica_slots;
  std::size_t replica_count;
};

/// The mean contribution of one row to a feature's AdaGrad accumulator and to its curvatures.
struct MeanRowStatistics {
  float squared_gradient;
  float weight_curvature;
  float factor_curvature;
};

struct GlmKernels;
struct ItemItemKernels;
struct RankerKernels;
struct SearchKernels;

struct Kernels {
  const char* name;
  /// Writes each row's score, without the intercept.
  void (*score)(const Parameters&, const Rows&, float* scores);
  /// Appends each row's entries to a partly scored row, updating its score and its q = Σ v x.
  void (*extend_scores)(const Parameters&, const Rows&, float* scores, float* sums);
  /// Takes one AdaGrad step for each row, in order.
  void (*train)(const ParameterTable&, const Rows&, const Labels&, const StepParameters&,
                ThreadAccumulator&);
  /// Returns Σ weight × loss.
  double (*compute_total_loss)(LossFunction, const float* scores, const Labels&, std::size_t count);
  void (*copy_to_replicas)(const ParameterTable&, const Replicas&);
  /// Adds to each shared feature the weighted sum of its replicas' differences from it.
  void (*merge_replicas)(const ParameterTable&, const MergeList&, const StepParameters&,
                         const MeanRowStatistics&, StepScaling);
  const AlgebraKernels* algebra;
  const BlockKernels* block;
  const GlmKernels* glm;
  const ItemItemKernels* item_item;
  const RankerKernels* ranker;
  const SearchKernels* search;
};

/// The kernels of the selected instruction set.
const Kernels& get_active();

}  // namespace inshi::kernels
