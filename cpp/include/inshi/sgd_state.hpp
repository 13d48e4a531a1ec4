// The state that training resumes from. Every FM solver produces it, and SGD and warm starts read
// it.
#pragma once

#include "inshi/archive.hpp"
#include "inshi/buffer.hpp"
#include "inshi/training.hpp"

namespace inshi {

/// Model files store `Feature` and `Totals` as they are laid out here.
struct SgdState {
  struct Feature {
    float squared_gradients;  ///< AdaGrad's accumulator
    float row_count;          ///< of the rows that had the feature
    float magnitude;          ///< the root mean square of its values
  };
  struct Totals {
    double row_count = 0;
    double weight = 0;
    double target_mean = 0;
    double target_variance = 0;
    double noise = 0;  ///< a moving average of the loss's squared gradient
    double intercept_squared_gradients = 0;
    PenaltyStrength strength = {};
  };

  /// Whether any row has been trained on.
  bool is_trained() const { return totals.row_count > 0; }
  /// A copy that does not share `features`.
  SgdState clone() const;

  void write(Archive& archive) const;
  static SgdState read(const Archive& archive);

  Buffer<Feature> features;
  Totals totals;
};

}  // namespace inshi
