#include "solvers/ranking/trainer.hpp"

#include <cmath>
#include <numeric>

#include "runtime/errors.hpp"

namespace inshi::ranking {
namespace {

constexpr std::int64_t kFeaturesPerTask = 1024;

/// A feature's total penalty grows as this power of its example count. At `kReferenceExposure`
/// examples it is λ for each.
constexpr double kPenaltyExponent = 0.75;
constexpr double kReferenceExposure = 20;
constexpr float kInitialAccumulator = 10;

/// The learning rate decays linearly to this fraction of its initial value.
constexpr double kFinalRateFraction = 0.05;

/// Larger groups save more of the matrix products, but each example then meets fewer negatives.
constexpr int kMaxGroupSize = 8;
static_assert(kMaxGroupSize <= kernels::kMaxPositivesPerRow);
/// Smaller groups would not repay the cost of deferring every gradient.
constexpr double kMinMeanGroupSize = 1.5;

constexpr int round_up(std::int64_t number, int step) {
  return int(divide_up(number, step) * step);
}

int count_negatives(const RankingDataset& dataset, const RankerOptions& options,
                    const LossDefaults& defaults) {
  const std::int64_t requested_count = options.negative_count.value_or(defaults.negative_count);
  return round_up(std::min(requested_count, dataset.count_observed_items()),
                  kernels::kNegativeMultiple);
}

bool uses_large_batches(const RankingDataset& dataset, const RankerOptions& options) {
  return count_negatives(dataset, options, get_loss_defaults(options.loss)) >= kManyNegatives &&
         std::ssize(dataset.examples) >= kMinExamplesPerShard;
}

/// Returns groups of examples that have one context, or none if they would not speed up training.
std::vector<ExampleGroup> choose_groups(RankingDataset& dataset, const RankerOptions& options) {
  // With several blocks, the examples of one query differ in their contexts.
  if (options.loss != RankingLoss::softmax || dataset.block_count() > 1 ||
      !uses_large_batches(dataset, options)) {
    return {};
  }
  std::vector<ExampleGroup> groups = dataset.group_examples(kMaxGroupSize);
  if (double(dataset.examples.size()) < kMinMeanGroupSize * double(groups.size())) return {};
  return groups;
}

}  // namespace

RankerTrainer::RankerTrainer(const data::Selection& rows, const Matrix& attributes,
                             const RankerOptions& options, const Execution& execution,
                             RankerFit& result)
    : options_(options),
      execution_(execution),
      result_(result),
      dataset_(rows, attributes.rows(), options.history_block, execution),
      groups_(choose_groups(dataset_, options)),
      defaults_(groups_.empty()
                    ? get_loss_defaults(options.loss)
                    : get_grouped_softmax_defaults(dataset_.compute_repeat_fraction(groups_))),
      sampler_(dataset_, groups_.empty() ? ItemOrder::random : ItemOrder::by_popularity,
               count_negatives(dataset_, options, defaults_), options.seed),
      attributes_(attributes, rows.data.features.column_count() + sampler_.size(), execution),
      state_{.dataset = dataset_,
             .sampler = sampler_,
             .attributes = attributes_,
             .first_item_feature = std::uint32_t(rows.data.features.column_count()),
             .negative_count = count_negatives(dataset_, options, defaults_)} {
  const std::size_t feature_count =
      state_.first_item_feature + sampler_.size() + attributes.columns();
  const int stride = round_up(options.rank, 16);
  require_memory(double(feature_count) * stride * sizeof(float),
                 concat("training ", feature_count, " vectors of ", options.rank, " factors"));
  feature_states_ = Buffer<kernels::RankerFeatureState>(feature_count);
  factors_ = Buffer<float>(feature_count * stride);
  state_.table = {feature_states_.data(), factors_.data(), stride};
  state_.batch_size = uses_large_batches(dataset_, options) ? kernels::kMaxRankerBatchRows
                                                            : kernels::kRankerRowMultiple;
  state_.padded_negative_count =
      round_up(state_.negative_count, groups_.empty() ? 1 : kernels::kNegativesPerBlock);
  analyze_features();
  create_shards();
}

void RankerTrainer::analyze_features() {
  exposures_.resize(feature_states_.size());
  state_.is_shared.resize(feature_states_.size());
  dataset_.for_each_entry([&](FeatureRows::Entry entry, std::uint32_t example_count,
                              std::size_t block, std::uint32_t block_row) {
    exposures_[entry.feature] += float(example_count) * entry.value * entry.value;
    state_.is_shared[entry.feature] |=
        block > 0 || entry.feature != dataset_.get_partition_feature(block_row);
  });
  for (std::uint32_t position = 0; position < sampler_.size(); ++position) {
    const std::uint32_t item = sampler_.get_item(position);
    const auto example_count = float(dataset_.get_example_count(item));
    exposures_[state_.first_item_feature + position] = example_count;
    for (const auto [feature, value] : attributes_[item]) {
      exposures_[feature] += example_count * value * value;
      state_.is_shared[feature] = true;
    }
  }
  state_.has_shared_features = std::ranges::find(state_.is_shared, true) != state_.is_shared.end();
  state_.is_id_only = !state_.has_shared_features && dataset_.block_count() == 1 &&
                      !dataset_.is_history(0) && groups_.empty() &&
                      std::ranges::all_of(dataset_.examples, [&](const PositiveExample& example) {
                        return dataset_.get_entries(0, example).size() == 1;
                      });
}

void RankerTrainer::create_shards() {
  schedule_ = groups_.empty()
                  ? make_stratified_schedule(dataset_, state_, options_.seed, execution_)
                  : make_grouped_schedule(groups_, state_, options_.seed, execution_);
  const Schedule::Shape shape = schedule_->get_shape();
  state_.shard_count = shape.shard_count;
  state_.defers_ids = shape.shards_overlap;
  shards_.reserve(shape.shard_count);
  for (int shard = 0; shard < shape.shard_count; ++shard) shards_.emplace_back(state_);
  for (int thread = 0; thread < runtime::get_running_thread_count(execution_); ++thread) {
    scratch_.emplace_back(kernels::get_ranker_scratch_size(
        state_.batch_size, state_.padded_negative_count, state_.table.stride));
  }
}

void RankerTrainer::restart(PenaltyStrength strength, const training::RunConfig& run) {
  epoch_ = 0;
  epoch_count_ = run.max_epochs;
  penalty_ = options_.penalty.value_or(strength.factors * defaults_.penalty);
  const auto initial_scale = float(defaults_.initial_norm / std::sqrt(options_.rank));
  const auto initialize_features = [&](Range features, const Worker&) {
    for (std::int64_t feature = features.first; feature < features.last; ++feature) {
      const double exposure = exposures_[feature];
      const double penalty_per_example =
          penalty_ * std::pow(std::max(exposure, 1.0) / kReferenceExposure, kPenaltyExponent - 1);
      feature_states_[feature] = {0, kInitialAccumulator, kInitialAccumulator,
                                  float(std::min(penalty_per_example, kMaxMagnitude))};
      const bool is_random = exposure > 0 && !state_.is_shared[feature];
      runtime::Random random(options_.seed, runtime::RandomStream::initialization, feature);
      for (float& factor : factors_.subspan(feature * state_.table.stride, options_.rank)) {
        factor = is_random ? initial_scale * random.draw_symmetric_uniform() : 0;
      }
    }
  };
  parallel_ranges(execution_, std::ssize(feature_states_), kFeaturesPerTask, initialize_features);
}

void RankerTrainer::run_round(std::int64_t chunk, int round, std::span<double> losses) {
  const int shard_count = state_.shard_count;
  parallel_for(execution_, shard_count, [&](std::int64_t index, const Worker& worker) {
    runtime::Random random(options_.seed, runtime::RandomStream::batch, epoch_,
                           (chunk * shard_count + round) * shard_count + index);
    Shard& shard = shards_[index];
    shard.start_round(scratch_[worker.index]);
    schedule_->add_batches({epoch_, chunk, round, int(index)}, shard, random, worker);
    losses[index] += shard.finish_round();
  });
  if (!state_.has_shared_features && !state_.defers_ids) return;
  parallel_for(execution_, shard_count, [&](std::int64_t owner_shard, const Worker&) {
    for (Shard& shard : shards_) shard.apply_deferred_gradients(int(owner_shard));
  });
}

training::Trainer::Progress RankerTrainer::step() {
  const Schedule::Shape shape = schedule_->get_shape();
  std::vector<std::int64_t> chunks(shape.chunk_count);
  std::iota(chunks.begin(), chunks.end(), 0);
  runtime::Random(options_.seed, runtime::RandomStream::order, epoch_).shuffle(std::span(chunks));

  const double initial_rate = options_.learning_rate.value_or(defaults_.learning_rate);
  std::vector<double> losses(shape.shard_count);
  for (std::int64_t i = 0; i < shape.chunk_count; ++i) {
    const double progress = (epoch_ + double(i) / double(shape.chunk_count)) / epoch_count_;
    const double rate = initial_rate * std::lerp(1, kFinalRateFraction, progress);
    state_.steps = {options_.loss, float(rate), float(rate * defaults_.bias_rate_fraction),
                    float(sampler_.size()) / float(state_.negative_count)};
    for (int round = 0; round < shape.rounds_per_chunk; ++round)
      run_round(chunks[i], round, losses);
  }
  const double loss = std::reduce(losses.begin(), losses.end()) / double(dataset_.examples.size());
  ++epoch_;
  require<std::range_error>(std::isfinite(loss), "training diverged in epoch ", epoch_,
                            ": lower learning_rate (now ", initial_rate,
                            "), or scale the features down");
  return {loss};
}

void RankerTrainer::write_parameters(FmModel& contexts, FmModel& items) const {
  const auto get_vector = [&](std::size_t feature) {
    return factors_.subspan(feature * state_.table.stride, options_.rank);
  };
  const auto write_contexts = [&](Range features, const Worker&) {
    for (std::int64_t feature = features.first; feature < features.last; ++feature) {
      std::ranges::copy(get_vector(feature), contexts.factors(feature).begin());
    }
  };
  const auto write_items = [&](Range range, const Worker&) {
    for (auto item = std::uint32_t(range.first); item < range.last; ++item) {
      if (dataset_.get_example_count(item) == 0) continue;
      const std::uint32_t id_feature = state_.first_item_feature + sampler_.get_position(item);
      const std::span<float> sum = items.factors(item);
      std::ranges::copy(get_vector(id_feature), sum.begin());
      items.weights()[item] = feature_states_[id_feature].bias;
      for (const auto [feature, value] : attributes_[item]) {
        items.weights()[item] += value * feature_states_[feature].bias;
        for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += value * get_vector(feature)[k];
      }
    }
  };
  parallel_ranges(execution_, contexts.feature_count(), kFeaturesPerTask, write_contexts);
  parallel_ranges(execution_, items.feature_count(), kFeaturesPerTask, write_items);
}

void RankerTrainer::commit(bool) { write_parameters(result_.contexts, result_.items); }

void RankerTrainer::set_validation(const data::Selection& rows) {
  validator_.emplace(RankingDataset(rows, attributes_.size(), options_.history_block, execution_),
                     dataset_, options_.seed, execution_);
}

std::int64_t RankerTrainer::validation_row_count() const {
  return validator_ ? validator_->size() : 0;
}

double RankerTrainer::validate(Metric) {
  FmModel contexts(state_.first_item_feature, options_.rank);
  FmModel items(attributes_.size(), options_.rank);
  // An item with no training example keeps this bias, which excludes it from the search.
  std::ranges::fill(items.weights(), -std::numeric_limits<float>::infinity());
  write_parameters(contexts, items);
  return validator_->compute_ndcg(contexts, items, execution_);
}

}  // namespace inshi::ranking
