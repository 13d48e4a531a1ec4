// Measures a ranker on held-out examples.
#pragma once

#include "inshi/interactions.hpp"
#include "solvers/ranking/dataset.hpp"

namespace inshi::ranking {

class Validator {
 public:
  /// Keeps a random sample of `examples`, whose first block must be that of `training`.
  Validator(RankingDataset examples, const RankingDataset& training, std::uint64_t seed,
            const Execution& execution);

  std::int64_t size() const { return std::ssize(dataset_.examples); }
  /// The weighted mean nDCG, where each example has one relevant item.
  double compute_ndcg(const FmModel& contexts, const FmModel& items,
                      const Execution& execution) const;

 private:
  /// The context vector of each example.
  FmModel compute_queries(const FmModel& contexts, const Execution& execution) const;

  RankingDataset dataset_;
  InteractionLists training_items_;  // of each example's query; they are not ranked
};

}  // namespace inshi::ranking
