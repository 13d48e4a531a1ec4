// Replaces an ensemble by one factorization machine.
//
// The mean of D members' scores is itself an FM, whose factors are all of theirs side by side,
// divided by √D. Those are projected on their principal components, with each feature weighted by
// the sum of its squared values in the training rows.
#pragma once

#include "inshi/ensemble.hpp"
#include "inshi/sgd_state.hpp"

namespace inshi {

inline constexpr int kDefaultCompressedRank = 64;
inline constexpr int kMaxCompressedRank = 1024;

/// Returns an FM of `rank` factors, or of the ensemble's total if that is less. A classifier's
/// scores are calibrated log odds. `state` is from the ensemble's fit. Throws std::invalid_argument
/// unless the members are second-order.
FmModel compress(const FmEnsemble& ensemble, const SgdState& state,
                 int rank = kDefaultCompressedRank, const Execution& execution = {});
FmModel compress(const FmModel& model, const SgdState& state, int rank = kDefaultCompressedRank,
                 const Execution& execution = {});

/// If the draws are very large, sets `ensemble.compressed` and discards all but a few of them. That
/// takes a quarter of the memory, and predicts over ten times as fast.
void compact_large_ensemble(FmEnsemble& ensemble, const SgdState& state,
                            const Execution& execution = {});

}  // namespace inshi
