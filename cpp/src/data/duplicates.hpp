// Detects duplicated rows, as when a file was loaded twice. A fit that learns its own penalties
// would treat them as independent evidence that the data has no noise, and overfit.
//
// Rows that repeat by chance must stay, since their frequency is the signal. Independent draws from
// any population have a mixture of Poisson distributions as their multiplicities, so k! × (the
// number of feature vectors that occur k times) is log-convex in k. Duplication makes a peak at
// some k instead, and the k rows of each of those vectors all have one label.
#pragma once

#include "data/segments.hpp"

namespace inshi::data {

/// For each such peak k, keeps one of every k identical rows. Resampling makes no peak, but gives
/// many vectors a few rows with one label and none many; unless chance explains most of those
/// repeats, one of each is then kept. Most data has no duplicates, and costs one pass over the
/// rows.
Segments drop_duplicates(Segments rows, const Execution& execution);

/// For interactions, whose repeats are the signal. If every row occurs a multiple of k times, keeps
/// one of every k, which changes no relative frequency.
Segments drop_uniform_duplicates(Segments rows, const Execution& execution);

}  // namespace inshi::data
