#include "data/duplicates.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "runtime/map_ranges.hpp"
#include "runtime/random.hpp"

namespace inshi::data {
namespace {

constexpr std::int64_t kSampleRows = 1 << 15;
constexpr std::uint64_t kMaxHash = std::numeric_limits<std::uint64_t>::max();
constexpr std::int64_t kHashedRowsPerTask = 1 << 15;
/// The significance level of a peak: counts are shifted against it by this many standard
/// deviations.
constexpr double kStandardDeviations = 3;
/// Duplicates disagree in their labels at most this fraction as often as unrelated rows do.
constexpr double kMaxDisagreement = 0.25;
/// In a resample, a typical row's feature vector occurs at most this often. Above it, future rows
/// are mostly known ones, and memorizing them is right.
constexpr double kMaxResampledMultiplicity = 4;
/// Fewer duplicated vectors than this fraction of the rows do no harm.
constexpr double kMinResampledFraction = 0.01;
/// In a resample, chance explains at most this fraction of the pairs of equal feature vectors.
constexpr double kMaxChanceFraction = 0.5;
constexpr std::size_t kKeepOne = std::numeric_limits<std::size_t>::max();

struct RowKey {
  std::uint64_t features;  ///< a hash
  std::uint64_t label;     ///< a hash of the target and the weight
  std::uint32_t segment;
  std::uint32_t row;

  auto operator<=>(const RowKey&) const = default;
};

std::uint64_t hash_number(double number, std::uint64_t seed) {
  return runtime::mix_bits(std::bit_cast<std::uint64_t>(number + 0.0) +
                           runtime::mix_bits(seed));  // −0 becomes 0
}

/// The entries of a row that are hashed, by the parity of their index.
enum class EntrySubset { all, even, odd };

/// A row's hash is the sum of its entries' hashes, so that of all does not depend on the blocks.
Buffer<std::uint64_t> hash_rows(const BlockMatrix& features, EntrySubset subset,
                                const Execution& execution) {
  const std::size_t step = subset == EntrySubset::all ? 1 : 2;
  Buffer<std::uint64_t> total;
  for (std::size_t index = 0; index < features.blocks().size(); ++index) {
    const Block& block = features.blocks()[index];
    const std::uint64_t first_key = features.first_column(index) + 1;
    const Buffer<std::uint64_t> hashes(block.matrix.rows());
    // The parity alternates with the block too, since a block may have one entry in each row.
    const std::size_t offset = (index + (subset == EntrySubset::odd ? 1 : 0)) % step;
    const auto hash_block = [&](const RowBlock& rows) {
      for (std::size_t row = 0, end = 0; row < rows.lengths.size(); ++row) {
        const std::size_t first = std::exchange(end, end + rows.lengths[row]);
        std::uint64_t hash = 0;
        for (std::size_t entry = first + offset; entry < end; entry += step) {
          const std::uint64_t key = first_key + rows.columns[entry];
          hash +=
              rows.value(entry) == 1 ? runtime::mix_bits(key) : hash_number(rows.value(entry), key);
        }
        hashes[rows.rows.first + row] = hash;
      }
    };
    const Centers no_centers;
    parallel_ranges(execution, block.matrix.rows(), kHashedRowsPerTask,
                    [&](Range range, const Worker& worker) {
                      RowReader(block.matrix, no_centers).for_each_block(range, worker, hash_block);
                    });
    if (features.is_flat()) return hashes;
    if (total.empty()) total = Buffer<std::uint64_t>(features.row_count());
    parallel_ranges(execution, features.row_count(), kHashedRowsPerTask,
                    [&](Range range, const Worker&) {
                      for (std::int64_t row = range.first; row < range.last; ++row)
                        total[row] += hashes[block.is_shared() ? block.row_indices[row] : row];
                    });
  }
  return total;
}

/// Sorted keys of the rows for which `is_sampled(hash, row)` holds.
template <class IsSampled>
std::vector<RowKey> collect_keys(const Segments& rows, EntrySubset subset, IsSampled is_sampled,
                                 const Execution& execution) {
  std::vector<RowKey> keys;
  std::uint32_t segment = 0;
  rows.for_each([&](const Selection& selection) {
    const Dataset& data = selection.data;
    const Buffer<std::uint64_t> hashes = hash_rows(data.features, subset, execution);
    const auto collect_range = [&](Range range, const Worker&) {
      std::vector<RowKey> range_keys;
      for (std::int64_t row = range.first; row < range.last; ++row) {
        if (!is_sampled(hashes[row], row) || !selection.contains(row)) continue;
        const double weight = data.weights.empty() ? 1 : data.weights[row];
        const std::uint64_t label = hash_number(data.targets[row], hash_number(weight, 0));
        range_keys.push_back({hashes[row], label, segment, std::uint32_t(row)});
      }
      return range_keys;
    };
    for (const std::vector<RowKey>& range_keys : runtime::map_ranges(
             execution, data.features.row_count(), kHashedRowsPerTask, collect_range)) {
      keys.insert(keys.end(), range_keys.begin(), range_keys.end());
    }
    ++segment;
  });
  std::ranges::sort(keys);
  return keys;
}

/// The smallest multiplicity that only duplication explains; `kKeepOne` for a resample; or else 1.
std::size_t find_duplication_factor(std::span<const RowKey> keys) {
  struct Statistics {
    double count = 0;      // feature vectors with this multiplicity
    double mixed = 0;      // those whose rows differ in their labels
    double unrelated = 0;  // those whose label differs from the previous one's
    std::uint64_t previous_label = 0;

    bool labels_agree() const { return mixed + 1 <= kMaxDisagreement * unrelated; }
  };
  std::map<std::size_t, Statistics> by_multiplicity;
  for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
    while (end < keys.size() && keys[end].features == keys[first].features) ++end;
    Statistics& statistics = by_multiplicity[end - first];
    statistics.mixed += keys[first].label != keys[end - 1].label;
    statistics.unrelated += statistics.count > 0 && keys[first].label != statistics.previous_label;
    statistics.previous_label = keys[first].label;
    ++statistics.count;
  }

  // The square root of a Poisson count has a standard deviation of ½.
  const auto shift_count = [&](std::size_t multiplicity, double direction) {
    const auto found = by_multiplicity.find(multiplicity);
    const double count = found == by_multiplicity.end() ? 0 : found->second.count;
    return std::pow(std::max(std::sqrt(count) + direction * kStandardDeviations / 2, 0.0), 2);
  };
  double squared_multiplicities = 0;
  for (const auto& [k, statistics] : by_multiplicity) {
    squared_multiplicities += double(k * k) * statistics.count;
    if (k == 1 || !statistics.labels_agree()) continue;
    const double bound = double(k + 1) * shift_count(k - 1, 1) * shift_count(k + 1, 1);
    if (double(k) * std::pow(shift_count(k, -1), 2) > bound) return k;
  }
  const auto row_count = double(keys.size());
  const bool is_resampled = shift_count(2, -1) > kMinResampledFraction * row_count &&
                            by_multiplicity[2].labels_agree() &&
                            squared_multiplicities <= kMaxResampledMultiplicity * row_count;
  return is_resampled ? kKeepOne : 1;
}

bool are_identical(const RowKey& a, const RowKey& b) {
  return a.features == b.features && a.label == b.label;
}

/// The greatest common divisor of identical rows' multiplicities, or 0 if there are no rows.
std::size_t compute_multiplicity_gcd(std::span<const RowKey> keys) {
  std::size_t divisor = 0;
  for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
    while (end < keys.size() && are_identical(keys[end], keys[first])) ++end;
    divisor = std::gcd(divisor, end - first);
  }
  return divisor;
}

/// Keeps the first of every `factor` identical rows.
void drop_duplicate_keys(std::vector<RowKey>& keys, std::size_t factor) {
  std::size_t kept_count = 0, position = 0;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const RowKey key = keys[index];
    position = kept_count > 0 && are_identical(key, keys[kept_count - 1]) ? position + 1 : 0;
    if (position % factor == 0) keys[kept_count++] = key;
  }
  keys.resize(kept_count);
}

/// A sample has one row in this many.
std::int64_t get_sampling_period(const Segments& rows) {
  return divide_up(rows.row_count(), kSampleRows);
}

/// Sampling by hash takes all of a feature vector's rows or none.
std::vector<RowKey> sample_keys(const Segments& rows, const Execution& execution) {
  const std::uint64_t max_hash = kMaxHash / get_sampling_period(rows);
  const auto is_sampled = [=](std::uint64_t hash, std::int64_t) { return hash <= max_hash; };
  return collect_keys(rows, EntrySubset::all, is_sampled, execution);
}

/// The fraction of the pairs of keys whose features are equal.
double compute_collision_probability(std::span<const RowKey> keys) {
  double pair_count = 0;
  for (std::size_t first = 0, index = 0; index < keys.size(); ++index) {
    if (keys[index].features != keys[first].features) first = index;
    pair_count += double(index - first);
  }
  return 2 * pair_count / std::pow(double(keys.size()), 2);
}

/// Labels with little noise agree in chance repeats too. So the repeats in `sample` are compared
/// with those expected if the rows' even and odd entries were independent.
bool are_repeats_due_to_chance(const Segments& rows, std::span<const RowKey> sample,
                               const Execution& execution) {
  const std::int64_t period = get_sampling_period(rows);
  const auto is_sampled = [=](std::uint64_t, std::int64_t row) {
    return runtime::mix_bits(row) <= kMaxHash / period;
  };
  double chance_probability = 1;
  for (const EntrySubset subset : {EntrySubset::even, EntrySubset::odd}) {
    chance_probability *=
        compute_collision_probability(collect_keys(rows, subset, is_sampled, execution));
  }
  // Sampling by hash multiplies the probability by the period.
  return chance_probability * double(period) >
         kMaxChanceFraction * compute_collision_probability(sample);
}

std::vector<RowKey> collect_all_keys(const Segments& rows, const Execution& execution) {
  require_memory(3.0 * double(rows.row_count()) * sizeof(RowKey), "removing duplicate rows");
  const auto is_sampled = [](std::uint64_t, std::int64_t) { return true; };
  return collect_keys(rows, EntrySubset::all, is_sampled, execution);
}

Segments select_keys(Segments rows, std::span<const RowKey> keys) {
  std::vector<Buffer<std::uint8_t>> masks;
  rows.for_each(
      [&](const Selection& segment) { masks.emplace_back(segment.data.features.row_count()); },
      false);
  for (const RowKey& key : keys) masks[key.segment][key.row] = 1;
  rows.restrict_to(std::move(masks));
  return rows;
}

}  // namespace

Segments drop_duplicates(Segments rows, const Execution& execution) {
  std::vector<RowKey> keys = sample_keys(rows, execution);
  std::vector<std::size_t> factors;
  for (std::size_t count = find_duplication_factor(keys); count > 1;
       count = find_duplication_factor(keys)) {
    if (count == kKeepOne && are_repeats_due_to_chance(rows, keys, execution)) break;
    factors.push_back(count);
    drop_duplicate_keys(keys, count);
  }
  if (factors.empty()) return rows;

  keys = collect_all_keys(rows, execution);
  for (const std::size_t count : factors) drop_duplicate_keys(keys, count);
  return select_keys(rows, keys);
}

Segments drop_uniform_duplicates(Segments rows, const Execution& execution) {
  if (compute_multiplicity_gcd(sample_keys(rows, execution)) == 1) return rows;
  std::vector<RowKey> keys = collect_all_keys(rows, execution);
  drop_duplicate_keys(keys, compute_multiplicity_gcd(keys));
  return select_keys(rows, keys);
}

}  // namespace inshi::data
