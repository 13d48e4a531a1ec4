#include "retrieval/hybrid_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/errors.hpp"

namespace inshi::retrieval {

HybridTable::HybridTable(HybridParameters parameters, Buffer<std::uint8_t> status)
    : parameters_(std::move(parameters)),
      status_(std::move(status)),
      embeddings_(*parameters_.factors, 0, status_, {}) {
  require<BadModel>(std::ssize(status_) == size(), "the model has ", status_.size(),
                    " items, but parameters for ", size());
}

const HybridTable::Cache& HybridTable::get_cache() const {
  return cache_.get([&] {
    parameters_.check();
    Cache cache = {{.biases = parameters_.item_weights.biases, .sparse = parameters_.transitions},
                   {},
                   std::vector<float>(size())};
    for (std::int32_t item = 0; item < size(); ++item) {
      if (is_known(item)) cache.popular_items.push_back(item);
      const std::span<const float> factors = parameters_.factors->factors(item);
      const double square =
          std::inner_product(factors.begin(), factors.end(), factors.begin(), 0.0);
      if (square > 0) cache.inverse_norms[item] = float(1 / std::sqrt(square));
    }
    std::ranges::stable_sort(cache.popular_items, std::greater(), [&](std::int32_t item) {
      const ItemStatistics& statistics = parameters_.statistics[item];
      return statistics.recent_events + statistics.last_shares + statistics.trend;
    });
    return cache;
  });
}

}  // namespace inshi::retrieval
