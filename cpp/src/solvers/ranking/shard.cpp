#include "solvers/ranking/shard.hpp"

#include "kernels/kernels.hpp"

namespace inshi::ranking {
namespace {

using kernels::EmbeddingTerm;
using Content = kernels::DeferredFeature::Content;

/// The examples of one kernel call. Their term lists stay in cache until the kernel reads them.
constexpr std::size_t kExamplesPerCall = 512;
/// A longer history is subsampled to this size, which bounds the cost of an example.
constexpr std::size_t kMaxHistorySample = 16;
/// Adjacent features' optimizer states share cache lines, so they have the same owner shard.
constexpr std::uint32_t kFeaturesPerOwnerBlock = 4;

/// Assigns each field in place. Building the struct on the stack and copying it would cause a
/// store-forwarding stall.
[[gnu::always_inline]] inline void append_term(std::vector<EmbeddingTerm>& terms,
                                               std::uint32_t feature, float value) {
  EmbeddingTerm& term = terms.emplace_back();
  term.feature = feature;
  term.value = value;
  term.deferred_index = EmbeddingTerm::kNotDeferred;
}

}  // namespace

Shard::Shard(const SharedTrainingState& state)
    : state_(state),
      deferred_numbers_(state.has_shared_features ? state.is_shared.size() : 0),
      deferred_by_owner_(state.shard_count) {}

void Shard::start_round(std::span<float> scratch) {
  scratch_ = scratch;
  loss_ = 0;
  if (state_.has_shared_features) {
    for (const kernels::DeferredFeature& deferred : deferred_)
      deferred_numbers_[deferred.feature] = 0;
  }
  deferred_.clear();
  deferred_vector_count_ = 0;
  for (std::vector<std::int32_t>& indices : deferred_by_owner_) indices.clear();
}

[[gnu::always_inline]] inline std::int32_t Shard::defer_gradient(std::uint32_t feature,
                                                                 std::uint32_t vector_index,
                                                                 Content content) {
  const auto index = std::int32_t(deferred_.size());
  kernels::DeferredFeature& entry = deferred_.emplace_back();
  entry.feature = feature;
  entry.vector_index = vector_index;
  entry.content = content;
  deferred_by_owner_[hash_to_range(feature / kFeaturesPerOwnerBlock, state_.shard_count)].push_back(
      index);
  return index;
}

void Shard::defer_remaining_terms(SumList& list) {
  for (EmbeddingTerm& term : list.terms) {
    if (state_.has_shared_features && state_.is_shared[term.feature]) {
      std::int32_t& number = deferred_numbers_[term.feature];
      if (number == 0)
        number = 1 + defer_gradient(term.feature, deferred_vector_count_++, Content::unset);
      term.deferred_index = number - 1;
    } else if (state_.defers_ids && term.deferred_index == EmbeddingTerm::kNotDeferred) {
      term.deferred_index = defer_gradient(term.feature, deferred_vector_count_++, Content::unset);
    }
  }
}

inline void Shard::add_context(const PositiveExample& example, runtime::Random& random) {
  const RankingDataset& dataset = state_.dataset;
  const std::size_t first_term = contexts_.terms.size();
  for (std::size_t block = 0; block < dataset.block_count(); ++block) {
    const auto entries = dataset.get_entries(block, example);
    if (!dataset.is_history(block)) {
      for (const auto [feature, value] : entries) append_term(contexts_.terms, feature, value);
      continue;
    }
    // Systematic sampling: equal strides from a random start include each item equally often.
    const std::size_t size = entries.size();
    const std::size_t sample_size = std::min(size, kMaxHistorySample);
    const std::size_t start = random.next_below(std::uint32_t(size));
    for (std::size_t i = 0; i < sample_size; ++i) {
      const auto [feature, value] = entries[(start + i * size) / sample_size];
      if (feature == dataset.get_history_feature(example.item)) continue;
      append_term(contexts_.terms, feature, value * float(size) / float(sample_size));
    }
  }
  contexts_.lengths.push_back(std::uint32_t(contexts_.terms.size() - first_term));
}

[[gnu::always_inline]] inline void Shard::add_item(std::uint32_t position) {
  append_term(items_.terms, state_.first_item_feature + position, 1);
  if (state_.attributes.empty()) {
    items_.lengths.push_back(1);
    return;
  }
  const auto attributes = state_.attributes[state_.sampler.get_item(position)];
  for (const auto [feature, value] : attributes) append_term(items_.terms, feature, value);
  items_.lengths.push_back(std::uint32_t(1 + attributes.size()));
}

inline void Shard::add_negatives(NegativeSample sample, std::uint32_t count) {
  for (std::uint32_t i = 0; i < sample.size; ++i) {
    add_item(state_.sampler.wrap_position(sample.start + i));
  }
  if (sample.size == count) return;
  items_.lengths.resize(items_.lengths.size() + count - sample.size);
  has_padding_ = true;
}

void Shard::add_examples(std::span<const PositiveExample> examples, runtime::Random& random) {
  // A separate prefetch loop lets the examples' cache misses overlap.
  for (std::size_t block = 0; block < state_.dataset.block_count(); ++block) {
    for (const PositiveExample& example : examples)
      __builtin_prefetch(state_.dataset.get_entries(block, example).data());
  }
  for (const PositiveExample& example : examples) {
    add_context(example, random);
    add_item(state_.sampler.get_position(example.item));
  }
}

/// The fast path of `add_examples` for `SharedTrainingState::is_id_only`.
void Shard::add_id_only_examples(std::span<const PositiveExample> examples) {
  const auto append_terms = [&](SumList& list) {
    list.lengths.resize(list.lengths.size() + examples.size(), 1);
    list.terms.resize(list.terms.size() + examples.size());
    return &list.terms.back() + 1 - examples.size();
  };
  EmbeddingTerm* context = append_terms(contexts_);
  EmbeddingTerm* item = append_terms(items_);
  for (const PositiveExample& example : examples) {
    const auto [feature, value] = state_.dataset.get_entries(0, example)[0];
    const std::uint32_t position = state_.sampler.get_position(example.item);
    *context++ = {feature, value, EmbeddingTerm::kNotDeferred};
    *item++ = {state_.first_item_feature + position, 1, EmbeddingTerm::kNotDeferred};
  }
}

void Shard::add_batch(std::span<const PositiveExample> examples, NegativeSample sample,
                      runtime::Random& random) {
  add_negatives(sample, state_.padded_negative_count);
  if (state_.is_id_only) {
    add_id_only_examples(examples);
  } else {
    add_examples(examples, random);
  }
  for (const PositiveExample& example : examples) {
    weights_.push_back(state_.dataset.get_weight(example));
    mask_offsets_.push_back(state_.sampler.get_mask_offset(example.query) + sample.start);
  }
  finish_batch(std::ssize(examples));
}

void Shard::add_batch(std::span<const ExampleGroup> groups,
                      std::span<const kernels::NegativeBlock> negative_blocks,
                      runtime::Random& random) {
  const RankingDataset& dataset = state_.dataset;
  for (const ExampleGroup& group : groups) {
    __builtin_prefetch(&dataset.get_examples(group).front());
    __builtin_prefetch(&dataset.get_examples(group).back());
  }
  for (const kernels::NegativeBlock& block : negative_blocks) {
    negative_blocks_.push_back(block);
    constexpr std::uint32_t kBlockSize = kernels::kNegativesPerBlock;
    const std::uint32_t start = block.first_bit;
    add_negatives({start, std::min(kBlockSize, state_.sampler.size() - start)}, kBlockSize);
  }
  for (const ExampleGroup& group : groups) {
    const PositiveExample& example = dataset.get_examples(group).front();
    mask_offsets_.push_back(state_.sampler.get_mask_offset(example.query));
    __builtin_prefetch(dataset.get_entries(0, example).data());
    for (const PositiveExample& positive : dataset.get_examples(group))
      state_.sampler.prefetch_position(positive.item);
  }
  for (const ExampleGroup& group : groups) {
    add_context(dataset.get_examples(group).front(), random);
    positive_counts_.push_back(std::uint8_t(group.size));
    for (const PositiveExample& example : dataset.get_examples(group)) {
      const std::size_t id_term = items_.terms.size();
      add_item(state_.sampler.get_position(example.item));
      weights_.push_back(dataset.get_weight(example));
      if (!state_.defers_ids) continue;
      EmbeddingTerm& term = items_.terms[id_term];
      term.deferred_index = defer_gradient(term.feature, deferred_vector_count_, Content::context);
    }
    if (state_.defers_ids) ++deferred_vector_count_;
  }
  positive_counts_.resize(positive_counts_.size() + state_.batch_size - groups.size(), 1);
  finish_batch(std::ssize(groups));
}

/// Pads a batch of `row_count` rows with rows whose one positive has weight 0.
inline void Shard::finish_batch(std::int64_t row_count) {
  for (std::int64_t row = row_count; row < state_.batch_size; ++row) {
    contexts_.lengths.push_back(0);
    items_.lengths.push_back(0);
    weights_.push_back(0);
    mask_offsets_.push_back(0);
    has_padding_ = true;
  }
  if (weights_.size() >= kExamplesPerCall) train_batches();
}

void Shard::train_batches() {
  const int batch_count = int(mask_offsets_.size()) / state_.batch_size;
  // The kernel reads past the ends of the offsets and the terms to prefetch.
  mask_offsets_.resize(mask_offsets_.size() + state_.batch_size);
  for (SumList* list : {&contexts_, &items_}) {
    if (state_.has_shared_features || state_.defers_ids) defer_remaining_terms(*list);
    list->terms.resize(list->terms.size() + kernels::kTermLookahead);
  }
  const std::size_t float_count = std::size_t(deferred_vector_count_) * state_.table.stride;
  if (deferred_vectors_.size() < float_count) {
    deferred_vectors_ = deferred_vectors_.copy_resized(float_count + float_count / 2);
  }
  const kernels::RankerBatches batches = {
      .batch_count = batch_count,
      .row_count = state_.batch_size,
      .negative_count = state_.padded_negative_count,
      .contexts = {contexts_.lengths.data(), contexts_.terms.data()},
      .items = {items_.lengths.data(), items_.terms.data()},
      .weights = weights_.data(),
      .exclusion_bits = state_.sampler.positive_mask(),
      .bit_offsets = mask_offsets_.data(),
      .is_single_term = state_.is_id_only && !has_padding_,
      .positive_counts = positive_counts_.empty() ? nullptr : positive_counts_.data(),
      .negative_blocks = negative_blocks_.empty() ? nullptr : negative_blocks_.data()};
  loss_ += kernels::get_active().ranker->train(state_.table, batches, state_.steps,
                                               {deferred_.data(), deferred_vectors_.data()},
                                               scratch_.data());
  for (SumList* list : {&contexts_, &items_}) {
    list->lengths.clear();
    list->terms.clear();
  }
  weights_.clear();
  positive_counts_.clear();
  negative_blocks_.clear();
  mask_offsets_.clear();
  has_padding_ = false;
}

double Shard::finish_round() {
  if (!weights_.empty()) train_batches();
  return loss_;
}

void Shard::apply_deferred_gradients(int owner_shard) {
  const std::vector<std::int32_t>& indices = deferred_by_owner_[owner_shard];
  kernels::get_active().ranker->apply_deferred_gradients(
      state_.table, {deferred_.data(), deferred_vectors_.data()}, indices.data(), indices.size(),
      state_.steps);
}

}  // namespace inshi::ranking
