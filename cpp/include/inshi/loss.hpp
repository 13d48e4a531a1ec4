// Identifiers of the loss functions. objective.hpp describes each `Loss`.
#pragma once

namespace inshi {

enum class Loss {
  squared,      ///< ½ (score − y)²
  logistic,     ///< log(1 + exp(−y × score)), for y = ±1
  hinge,        ///< max(0, 1 − y × score), for y = ±1
  poisson,      ///< exp(score) − y × score, for y ≥ 0, up to a constant
  gamma,        ///< score + y × exp(−score), for y > 0, up to a constant
  tweedie,      ///< that of a variance of mean^power, between the Poisson and the gamma loss
  multinomial,  ///< log Σ exp(scores) − the score of the class y
  cox,          ///< the negative log partial likelihood, which is not a sum over rows
};

enum class RankingLoss { softmax, bpr, warp };

}  // namespace inshi
