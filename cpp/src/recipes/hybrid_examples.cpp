#include "recipes/hybrid_examples.hpp"

#include <algorithm>
#include <cmath>

#include "retrieval/candidate_finder.hpp"
#include "runtime/map_ranges.hpp"
#include "runtime/random.hpp"

namespace inshi::recipes {
namespace {

constexpr std::size_t kMaxPositives = 32;
/// The expected number of a user's negative candidates: this many for each positive, within bounds.
constexpr double kNegativesPerPositive = 8;
constexpr double kMinNegatives = 16;
constexpr double kMaxNegativeCandidates = 64;
/// The number of draws from all items, for each user.
constexpr int kRandomNegatives = 4;
/// The items beyond the candidates matter little to a top-n list.
constexpr double kNonCandidateWeight = 0.03;
/// The candidates are those of a search for this many items.
constexpr int kListLength = 20;

class ExampleSampler {
 public:
  ExampleSampler(const retrieval::HybridTable& table, bool repeats, std::uint64_t seed)
      : table_(table), repeats_(repeats), seed_(seed) {}

  HybridExamples sample_batch(const EventSequences& training,
                              std::span<const HybridHoldout::User> users) {
    std::vector<EventSequence> histories;
    for (const HybridHoldout::User& user : users) histories.push_back(training[user.index]);
    finder_.start_batch(table_, histories, {}, kListLength);
    HybridExamples examples;
    for (std::size_t i = 0; i < users.size(); ++i) {
      profile_ = &finder_.get_profile(i);
      held_out_.clear();
      std::ranges::copy_if(users[i].items, std::back_inserter(held_out_),
                           [&](std::int32_t item) { return can_recommend(item); });
      if (held_out_.empty()) continue;
      std::ranges::sort(held_out_);
      held_out_.erase(std::ranges::unique(held_out_).begin(), held_out_.end());
      sample_user(finder_.find_candidates(i, signals_),
                  {seed_, runtime::RandomStream::batch, std::uint64_t(users[i].index)}, examples);
    }
    return examples;
  }

 private:
  bool can_recommend(std::int32_t item) const {
    return table_.is_known(item) && (repeats_ || !profile_->find_history(item));
  }

  void sample_user(std::span<const std::int32_t> candidates, runtime::Random random,
                   HybridExamples& examples) {
    const auto is_negative = [&](std::int32_t item) {
      return can_recommend(item) && !std::ranges::binary_search(held_out_, item);
    };
    std::vector<std::int32_t> positives = held_out_;
    random.shuffle(std::span(positives));
    positives.resize(std::min(positives.size(), kMaxPositives));
    const auto positive_count = double(positives.size());
    const double candidate_rate = std::min(
        1.0,
        std::clamp(kNegativesPerPositive * positive_count, kMinNegatives, kMaxNegativeCandidates) /
            double(std::ranges::count_if(candidates, is_negative)));
    const double other_rate = double(kRandomNegatives) / table_.size();

    std::vector<std::int32_t> items;
    const auto add_row = [&](std::int32_t item, bool is_positive) {
      const bool is_candidate = std::ranges::binary_search(candidates, item);
      items.push_back(item);
      examples.targets.push_back(is_positive);
      examples.weights.push_back((is_candidate ? 1 : kNonCandidateWeight) / positive_count);
      examples.offsets.push_back(
          std::log(positive_count / (is_candidate ? candidate_rate : other_rate)));
    };
    for (const std::int32_t item : positives) add_row(item, true);
    for (const std::int32_t item : candidates) {
      if (is_negative(item) && random.uniform() <= candidate_rate) add_row(item, false);
    }
    for (int draw = 0; draw < kRandomNegatives; ++draw) {
      const auto item = std::int32_t(random.next_below(table_.size()));
      if (is_negative(item) && !std::ranges::binary_search(candidates, item)) add_row(item, false);
    }
    std::ranges::copy(signals_.compute(items), std::back_inserter(examples.signals));
    examples.user_row_counts.push_back(items.size());
  }

  const retrieval::HybridTable& table_;
  bool repeats_;
  std::uint64_t seed_;
  retrieval::CandidateFinder finder_;
  retrieval::SignalComputer signals_;
  const retrieval::UserProfile* profile_ = nullptr;
  std::vector<std::int32_t> held_out_;  ///< the current user's, distinct and ascending
};

}  // namespace

void HybridExamples::append(const HybridExamples& other) {
  signals.insert(signals.end(), other.signals.begin(), other.signals.end());
  targets.insert(targets.end(), other.targets.begin(), other.targets.end());
  weights.insert(weights.end(), other.weights.begin(), other.weights.end());
  offsets.insert(offsets.end(), other.offsets.begin(), other.offsets.end());
  user_row_counts.insert(user_row_counts.end(), other.user_row_counts.begin(),
                         other.user_row_counts.end());
}

HybridExamples mix_examples(HybridExamples first, HybridExamples second, double first_weight) {
  if (first_weight == 0 || first.targets.empty()) return second;
  if (first_weight == 1 || second.targets.empty()) return first;
  const double user_ratio =
      double(first.user_row_counts.size()) / double(second.user_row_counts.size());
  for (double& weight : second.weights) weight *= user_ratio * (1 - first_weight) / first_weight;
  first.signals.reserve(first.signals.size() + second.signals.size());  // and not twice as many
  first.append(second);
  return first;
}

HybridExamples sample_examples(const retrieval::HybridTable& table, const HybridHoldout& holdout,
                               bool repeats, std::uint64_t seed, const Execution& execution) {
  std::vector samplers(runtime::get_running_thread_count(execution),
                       ExampleSampler(table, repeats, seed));
  const auto sample_batch = [&](Range users, const Worker& worker) {
    return samplers[worker.index].sample_batch(
        holdout.training, std::span(holdout.users).subspan(users.first, users.size()));
  };
  const std::vector<HybridExamples> batches = runtime::map_ranges(
      execution, std::ssize(holdout.users), retrieval::CandidateFinder::kBatchSize, sample_batch);
  HybridExamples examples;
  std::size_t row_count = 0;
  for (const HybridExamples& batch : batches) row_count += batch.targets.size();
  examples.signals.reserve(row_count);
  for (const HybridExamples& batch : batches) examples.append(batch);
  return examples;
}

}  // namespace inshi::recipes
