// Copies parameters and training state between models whose features are numbered differently.
#pragma once

#include <algorithm>
#include <vector>

#include "inshi/sgd.hpp"

namespace inshi::sgd {

/// Copies feature `get_source_index(i)` to `get_destination_index(i)`, for each i below `count`.
template <class SourceIndex, class DestinationIndex>
void copy_features(const SgdModel& source, SgdModel& destination, std::int64_t count,
                   SourceIndex get_source_index, DestinationIndex get_destination_index) {
  const auto has_embedding = [&](std::int32_t i) {
    return source.model.embedding_indices().empty() ||
           source.model.get_embedding_index(get_source_index(i)) > 0;
  };
  std::vector<std::int32_t> embedded_features;
  for (std::int32_t i = 0; i < count; ++i) {
    if (has_embedding(i)) embedded_features.push_back(get_destination_index(i));
  }
  destination.model.allocate_embeddings(embedded_features);
  for (std::int32_t i = 0; i < count; ++i) {
    const std::int32_t from = get_source_index(i);
    const std::int32_t to = get_destination_index(i);
    destination.model.weights()[to] = source.model.weights()[from];
    destination.state.features[to] = source.state.features[from];
    if (!has_embedding(i)) continue;
    std::copy_n(source.model.factors(from).data(), destination.model.feature_stride(),
                destination.model.factors(to).data());
  }
}

/// Copies the intercept, the totals and the centers, whose columns go through `map_column`.
template <class MapColumn>
void copy_global_state(const SgdModel& source, SgdModel& destination, MapColumn map_column) {
  destination.model.centers = source.model.centers;
  for (std::int32_t& column : destination.model.centers.columns) column = map_column(column);
  destination.model.intercept = source.model.intercept;
  destination.state.totals = source.state.totals;
}

}  // namespace inshi::sgd
