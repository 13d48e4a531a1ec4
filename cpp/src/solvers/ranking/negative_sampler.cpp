#include "solvers/ranking/negative_sampler.hpp"

#include <algorithm>

namespace inshi::ranking {
namespace {

constexpr std::uint64_t kMaskBitsPerExample = 32;
constexpr std::uint64_t kMinMaskBits = 1 << 26;
/// The kernels read the mask in 64-bit words, which may extend past its last bit.
constexpr std::uint64_t kMaskPaddingBytes = 16;

}  // namespace

NegativeSampler::NegativeSampler(const RankingDataset& dataset, ItemOrder order,
                                 int max_sample_size, std::uint64_t seed)
    : positions_(dataset.item_count()) {
  const auto get_example_count = [&](std::uint32_t item) {
    return dataset.get_example_count(item);
  };
  for (std::uint32_t item = 0; item < dataset.item_count(); ++item) {
    if (get_example_count(item) > 0) items_.push_back(item);
  }
  runtime::Random(seed, runtime::RandomStream::partition).shuffle(std::span(items_));
  if (order == ItemOrder::by_popularity)
    std::ranges::stable_sort(items_, std::greater(), get_example_count);
  for (std::uint32_t position = 0; position < size(); ++position)
    positions_[items_[position]] = position;

  // Each query's mask repeats its first bits at the end, so that a sample never has to wrap.
  bits_per_query_ = size() + max_sample_size;
  const std::uint64_t max_bits =
      std::max(kMinMaskBits, kMaskBitsPerExample * dataset.examples.size());
  const std::uint64_t exact_bits = dataset.query_count() * bits_per_query_;
  if (exact_bits > max_bits)
    hashed_mask_bytes_ = std::min<std::uint64_t>(max_bits / 8, kMaxColumns);
  const std::uint64_t byte_count =
      hashed_mask_bytes_ ? hashed_mask_bytes_ + bits_per_query_ / 8 : exact_bits / 8;
  positive_mask_ = Buffer<std::uint8_t>(byte_count + kMaskPaddingBytes);
  for (const PositiveExample& example : dataset.examples) {
    const std::uint64_t offset = get_mask_offset(example.query);
    const std::uint64_t end = offset + bits_per_query_;
    for (std::uint64_t bit = offset + positions_[example.item]; bit < end; bit += size()) {
      positive_mask_[bit / 8] |= 1 << bit % 8;
    }
  }
}

}  // namespace inshi::ranking
