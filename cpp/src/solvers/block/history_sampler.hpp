// Gibbs sampling of a shared block's histories: groups of features of which a row has many.
//
// Nearly all such features share a row, so they must be drawn one after another. Given the latent
// variables of `AugmentedRows`, a feature's parameters are independent. An entry then costs O(rank)
// and not O(rank²), and each slice of the parameters passes over the features on its own thread.
#pragma once

#include "solvers/block/augmented_rows.hpp"

namespace inshi::block {

/// The nonempty columns, ascending, of each run of one group in which the mean row is long.
std::vector<std::int32_t> find_history_columns(const SparseColumns& columns, std::int64_t row_count,
                                               std::span<const std::int32_t> groups);

class HistorySampler {
 public:
  /// Column c of `columns` is the feature `first_feature` + c. They must outlive the sampler.
  HistorySampler(const SparseColumns& columns, std::int64_t row_count, std::int64_t first_feature,
                 std::span<const std::int32_t> history_columns, int rank);

  /// Draws new latent variables, and calls `add_feature(feature, entries)` for each feature.
  template <class AddFeature>
  void restart(const ParameterUpdater& updater, AddFeature add_feature) const {
    rows_.restart(make_random(updater, 0, 0));
    for (std::size_t i = 0; i < features_.size(); ++i) add_feature(features_[i], entries_[i]);
  }
  /// Draws every feature, and updates `state`, which is from `SharedRowStatistics::gather`.
  void draw_features(ParameterUpdater& updater, const kernels::RowState& state) const;

  void serialize_state(training::StateSerializer& serializer) { rows_.serialize_state(serializer); }

 private:
  runtime::Random make_random(const ParameterUpdater& updater, int pass, std::int64_t task) const;
  kernels::FeatureSlice* get_slices(std::int64_t slice) const {
    return slices_.data() + slice * features_.size();
  }
  /// Writes the slices of `features_[index]`, with new noise.
  void split_feature(std::int64_t index, AugmentedRows::Context& context) const;
  void merge_feature(std::int64_t index, FmModel& model) const;
  void draw_slices(const ParameterUpdater& updater) const;

  AugmentedRows rows_;
  std::vector<std::int64_t> features_;
  std::vector<kernels::ColumnEntries> entries_;  // [features]
  Buffer<kernels::FeatureSlice> slices_;         // [slices][features]
};

}  // namespace inshi::block
