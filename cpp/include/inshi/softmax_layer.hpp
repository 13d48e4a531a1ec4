// Classification with more than two classes. Each class has a binary FM, which any solver trains
// against the other classes. A `SoftmaxLayer` turns their margins into the classes' scores.
#pragma once

#include <span>
#include <string>

#include "inshi/archive.hpp"
#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"

namespace inshi {

inline constexpr int kMaxClassCount = 1000;

/// What precedes the names of the arrays of a class's FM in a model file.
std::string get_class_prefix(int class_index);

/// Maps the margins z to scores whose softmax is the probabilities of the classes:
///
///     score_c = intercept_c + Σ_k z_k coefficient_kc + log_probability_weight × log σ(z_c)
class SoftmaxLayer {
 public:
  /// The untrained layer, which divides each σ(z_c) by their sum.
  explicit SoftmaxLayer(int class_count);

  int class_count() const { return class_count_; }
  /// [classes][classes], [classes] and the one weight, in this order.
  std::span<double> parameters() const { return parameters_; }
  std::span<double> coefficients() const { return parameters_.first(class_count_ * class_count_); }
  std::span<double> intercepts() const {
    return parameters_.subspan(coefficients().size(), class_count_);
  }
  double log_probability_weight() const { return parameters().back(); }

  /// Both are [rows][classes], and must not overlap.
  void compute_scores(std::span<const double> margins, std::span<double> scores,
                      const Execution& execution = {1}) const;

  void write(Archive& archive) const;
  static SoftmaxLayer read(const Archive& archive);

 private:
  int class_count_;
  Buffer<double> parameters_;
};

}  // namespace inshi
