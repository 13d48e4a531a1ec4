// The likelihoods' kernels. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/double_math.hpp"

namespace inshi::kernels::INSHI_LEVEL {
namespace {

/// One row's loss, up to a constant, and its derivatives with respect to the score.
struct RowDerivatives {
  double loss;
  double gradient;
  double curvature;
};

struct GaussianFamily {
  INSHI_INLINE RowDerivatives operator()(double score, double y) const {
    return {(score - y) * (score - y) / 2, score - y, 1};
  }
};

struct BinomialFamily {
  INSHI_INLINE RowDerivatives operator()(double score, double y) const {
    const double sign = 2 * y - 1;
    const double margin = sign * score;
    const double odds = compute_exponential(margin > 0 ? -margin : margin);
    const double larger_probability = 1 / (1 + odds);
    const double curvature = odds * larger_probability * larger_probability;
    return {compute_logarithm(1 + odds) - (margin < 0 ? margin : 0),
            -sign * (margin > 0 ? odds : 1) * larger_probability,
            curvature > kMinClassCurvature ? curvature : kMinClassCurvature};
  }
};

struct PoissonFamily {
  INSHI_INLINE RowDerivatives operator()(double score, double y) const {
    const double mean = compute_exponential(score);
    return {mean - y * score, mean - y, mean};
  }
};

struct GammaFamily {
  INSHI_INLINE RowDerivatives operator()(double score, double y) const {
    const double ratio = y * compute_exponential(-score);
    return {score + ratio, 1 - ratio, ratio};
  }
};

class TweedieFamily {
 public:
  explicit TweedieFamily(double power)
      : mean_exponent_(2 - power),
        ratio_exponent_(1 - power),
        inverse_mean_exponent_(1 / mean_exponent_),
        inverse_ratio_exponent_(1 / ratio_exponent_),
        // The second derivative of a loss that is not convex is replaced by its expectation.
        mean_curvature_(1 < power && power < 2 ? mean_exponent_ : 1),
        ratio_curvature_(1 - mean_curvature_) {}

  INSHI_INLINE RowDerivatives operator()(double score, double y) const {
    const double mean_term = compute_exponential(mean_exponent_ * score);
    const double ratio_term = y * compute_exponential(ratio_exponent_ * score);
    return {mean_term * inverse_mean_exponent_ - ratio_term * inverse_ratio_exponent_,
            mean_term - ratio_term, mean_curvature_ * mean_term + ratio_curvature_ * ratio_term};
  }

 private:
  double mean_exponent_;
  double ratio_exponent_;
  double inverse_mean_exponent_;
  double inverse_ratio_exponent_;
  double mean_curvature_;
  double ratio_curvature_;
};

template <class Family>
INSHI_INLINE LossSums differentiate_family(const Family family, const LikelihoodRows rows,
                                           double* curvatures) {
  double loss = 0;
  double chi_square = 0;
  // Scalars and not the struct are declared in the loop, since GCC would keep that in memory.
  const auto differentiate_row = [&](std::size_t i, double& loss_sum, double& chi_square_sum) {
    const double weight = rows.weights[i];
    const RowDerivatives row = family(rows.scores[i], rows.targets[i]);
    rows.gradients[i] = weight * row.gradient;
    curvatures[i] = weight * row.curvature;
    loss_sum += weight * row.loss;
    chi_square_sum += weight * row.gradient * (row.gradient / row.curvature);
  };
#pragma omp simd reduction(+ : loss, chi_square)
  for (std::size_t i = 0; i < rows.count; ++i) differentiate_row(i, loss, chi_square);
  return {loss, chi_square};
}

[[gnu::flatten]] LossSums differentiate_rows(Loss loss, double power, const LikelihoodRows& rows,
                                             double* curvatures) {
  switch (loss) {
    case Loss::logistic:
      return differentiate_family(BinomialFamily(), rows, curvatures);
    case Loss::poisson:
      return differentiate_family(PoissonFamily(), rows, curvatures);
    case Loss::gamma:
      return differentiate_family(GammaFamily(), rows, curvatures);
    case Loss::tweedie:
      return differentiate_family(TweedieFamily(power), rows, curvatures);
    default:
      return differentiate_family(GaussianFamily(), rows, curvatures);
  }
}

constexpr std::size_t kSoftmaxChunkSize = 128;

/// `rows` has at most `kSoftmaxChunkSize` rows.
INSHI_INLINE void add_softmax_chunk(int class_count, const LikelihoodRows rows, LossSums& sums) {
  double max_scores[kSoftmaxChunkSize];
  double target_scores[kSoftmaxChunkSize];
  double totals[kSoftmaxChunkSize];
  for (std::size_t i = 0; i < rows.count; ++i) {
    target_scores[i] = rows.scores[int(rows.targets[i]) * rows.stride + i];
    max_scores[i] = target_scores[i];
    totals[i] = 0;
  }
  for (int k = 0; k < class_count; ++k) {
    const double* const scores = rows.scores + k * rows.stride;
#pragma omp simd
    for (std::size_t i = 0; i < rows.count; ++i) {
      max_scores[i] = scores[i] > max_scores[i] ? scores[i] : max_scores[i];
    }
  }
  for (int k = 0; k < class_count; ++k) {
    const double* const scores = rows.scores + k * rows.stride;
    double* const gradients = rows.gradients + k * rows.stride;
#pragma omp simd
    for (std::size_t i = 0; i < rows.count; ++i) {
      gradients[i] = compute_exponential(scores[i] - max_scores[i]);
      totals[i] += gradients[i];
    }
  }
  double loss = 0;
  double chi_square = 0;
#pragma omp simd reduction(+ : loss, chi_square)
  for (std::size_t i = 0; i < rows.count; ++i) {
    const double deficit = max_scores[i] - target_scores[i];
    loss += rows.weights[i] * (compute_logarithm(totals[i]) + deficit);
    chi_square += rows.weights[i] * (totals[i] * compute_exponential(deficit) - 1);
    totals[i] = rows.weights[i] / totals[i];
  }
  for (int k = 0; k < class_count; ++k) {
    double* const gradients = rows.gradients + k * rows.stride;
#pragma omp simd
    for (std::size_t i = 0; i < rows.count; ++i) {
      const double weight = rows.weights[i];
      gradients[i] = gradients[i] * totals[i] - (rows.targets[i] == k ? weight : 0);
    }
  }
  sums.loss += loss;
  sums.chi_square += chi_square;
}

LossSums differentiate_softmax(int class_count, const LikelihoodRows& rows) {
  LossSums sums = {0, 0};
  for (std::size_t first = 0; first < rows.count; first += kSoftmaxChunkSize) {
    const std::size_t remaining = rows.count - first;
    add_softmax_chunk(
        class_count,
        {remaining < kSoftmaxChunkSize ? remaining : kSoftmaxChunkSize, rows.scores + first,
         rows.targets + first, rows.weights + first, rows.gradients + first, rows.stride},
        sums);
  }
  return sums;
}

void compute_exponentials(double* values, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) values[i] = compute_exponential(values[i]);
}

void compute_logarithms(double* values, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) values[i] = compute_logarithm(values[i]);
}

}  // namespace

extern const GlmKernels kGlmKernels = {
    .differentiate_rows = differentiate_rows,
    .differentiate_softmax = differentiate_softmax,
    .compute_exponentials = compute_exponentials,
    .compute_logarithms = compute_logarithms,
};

}  // namespace inshi::kernels::INSHI_LEVEL
