// Factorization machines that rank items for a context, trained by SGD with AdaGrad steps. Without
// the terms that are the same for every item,
//
//     score(context, item) = b(item) + <Σ_{features of the context} x v, q(item)>
//
// where b and q are the item's own bias and vector plus those of its attributes. Each row is a
// context and the item that was observed in it. The solver minimizes
//
//     Σ_rows weight × loss(score of that item, scores of sampled negatives)
//         + ½ Σ_features λ_feature ‖v‖²
//
// with weights normalized to a mean of 1. For a feature in n rows, λ_feature = λ × 20^¼ × n^¾.
//
// It runs a number of epochs that depends on the loss and the row count, while the learning rate
// decays linearly. Early stopping, on nDCG@100, is off unless `Stopping::early` is true. The same
// seed and thread count give the same bits.
#pragma once

#include <cstdint>
#include <optional>

#include "inshi/fm.hpp"
#include "inshi/training.hpp"

namespace inshi {

inline constexpr int kMaxNegatives = 4096;

/// An absent option has a default that depends on the loss.
struct RankerOptions {
  int rank = 64;
  RankingLoss loss = RankingLoss::softmax;
  std::optional<int> negative_count = {};  ///< sampled for each row
  std::optional<double> learning_rate = {};
  std::optional<double> penalty = {};  ///< λ
  /// The index of the block, if any, that has a column for each item and lists the items of the
  /// row's user. A row's own item is masked there, since it would leak the target.
  std::optional<int> history_block = {};
  std::uint64_t seed = 0;
};

struct RankerFit {
  FmModel contexts;  ///< v for each context feature
  FmModel items;     ///< b and q for each item; zero for an item that is in no row
  TrainingReport report;
};

/// A copy with the ranker's metric, and its default validation fraction.
Stopping resolve_ranker_stopping(Stopping stopping);

/// `examples` has the contexts as its features, and the observed items' indices as its targets.
/// `attributes` has a row for each item, and may have no columns.
///
/// Rows that share a row of the first block, such as a user's, never have each other's items as
/// negatives. Validation rows must use that same block. Rows are partitioned among threads by their
/// last feature in it, which should be the user id.
RankerFit fit_ranker(const Dataset& examples, const Matrix& attributes,
                     const RankerOptions& options = {}, const Stopping& stopping = {},
                     const Execution& execution = {},
                     const EpochCallback& epoch_callback = nullptr);

}  // namespace inshi
