#include "inshi/compression.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/eigensystem.hpp"
#include "linalg/products.hpp"
#include "runtime/errors.hpp"

namespace inshi::training {
namespace {

/// The factors of this many features are copied side by side at a time.
constexpr std::int64_t kStackedFeatures = 4096;
/// An eigendecomposition is cubic in the number of factors, so more than this many new ones are
/// reduced in several steps.
constexpr int kMaxNewFactorsPerStep = 512;
/// The steps before the last keep this many times the final rank.
constexpr int kIntermediateRankRatio = 4;

/// The features × total rank matrix of several models' factors, for the features that occurred.
class StackedFactors {
 public:
  StackedFactors(const SgdState& state, std::span<const FmModel* const> models)
      : state_(state), models_(models) {
    for (const FmModel* model : models) width_ += model->rank();
    for (std::int32_t feature = 0; feature < std::ssize(state.features); ++feature) {
      if (state.features[feature].row_count > 0) features_.push_back(feature);
    }
  }

  /// Returns a model with the projections on the first `rank` principal components as its factors.
  FmModel project(int rank, const Execution& execution) const {
    FmModel projected(std::ssize(state_.features), std::min(rank, width_));
    if (projected.rank() == 0) return projected;
    const linalg::DenseMatrix components = compute_components(projected.rank(), execution);
    for_each_block([&](linalg::IndexSpan features, const linalg::Operand& block) {
      const linalg::DenseMatrix products = linalg::compute_cross_product(
          block.transpose(), linalg::Operand::from_matrix(components).transpose(), execution);
      for (std::int64_t i = 0; i < std::ssize(features); ++i) {
        std::ranges::transform(products[i], projected.factors(features[i]).begin(),
                               [](double factor) { return float(factor); });
      }
    });
    return projected;
  }

 private:
  /// Calls `visit(features, their rows)`.
  template <class Visit>
  void for_each_block(Visit visit) const {
    std::vector<float> rows;
    for (linalg::IndexSpan remaining = features_; !remaining.empty();) {
      const auto features = remaining.first(std::min(kStackedFeatures, std::ssize(remaining)));
      remaining = remaining.subspan(features.size());
      rows.resize(features.size() * width_);
      auto output = rows.begin();
      for (const std::int32_t feature : features) {
        for (const FmModel* model : models_)
          output = std::ranges::copy(model->factors(feature), output).out;
      }
      visit(features,
            linalg::Operand{
                std::span<const float>(rows), {std::ssize(features), width_}, {width_, 1}});
    }
  }

  /// [count][total rank]: the leading eigenvectors of the weighted Gram matrix.
  linalg::DenseMatrix compute_components(int count, const Execution& execution) const {
    linalg::DenseMatrix gram(width_, width_);
    for_each_block([&](linalg::IndexSpan features, linalg::Operand block) {
      linalg::Vector norms(features.size());
      std::ranges::transform(features, norms.begin(), [&](std::int32_t feature) {
        return state_.features[feature].magnitude *
               std::sqrt(double(state_.features[feature].row_count));
      });
      block.depth.scales = norms.data();
      const linalg::DenseMatrix term =
          linalg::compute_gram(block, linalg::Precision::float64, execution);
      for (int row = 0; row < width_; ++row) linalg::add_scaled(gram[row], 1, term[row]);
    });
    const linalg::Eigensystem eigensystem = linalg::compute_eigensystem(std::move(gram), execution);
    std::vector<int> order(width_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](int i) { return eigensystem.values[i]; });
    linalg::DenseMatrix components(count, width_);
    for (int i = 0; i < count; ++i)
      std::ranges::copy(eigensystem.vectors[order[i]], components[i].begin());
    return components;
  }

  const SgdState& state_;
  std::span<const FmModel* const> models_;
  std::vector<std::int32_t> features_;
  int width_ = 0;
};

/// An FM whose interactions approximate the sum of the models'. It has no other parameters.
FmModel sum_interactions(std::span<const FmModel> models, const SgdState& state, int rank,
                         const Execution& execution) {
  const std::size_t models_per_step =
      std::max(kMaxNewFactorsPerStep / std::max(models[0].rank(), 1), 1);
  const int intermediate_rank = std::min(kIntermediateRankRatio * rank, kMaxCompressedRank);
  FmModel sum(models[0].feature_count(), 0);
  while (!models.empty()) {
    std::vector<const FmModel*> terms(1 + std::min(models_per_step, models.size()), &sum);
    for (std::size_t i = 1; i < terms.size(); ++i) terms[i] = &models[i - 1];
    models = models.subspan(terms.size() - 1);
    sum =
        StackedFactors(state, terms).project(models.empty() ? rank : intermediate_rank, execution);
  }
  return sum;
}

/// An FM whose score approximates the calibrated mean of the models' scores.
FmModel compress_models(std::span<const FmModel> models, const Calibration& calibration,
                        const SgdState& state, int rank, const Execution& execution) {
  require(rank >= 0 && rank <= kMaxCompressedRank, "compress takes 0 to ", kMaxCompressedRank,
          " factors, not ", rank);
  require(models[0].is_second_order(),
          "compress needs an FM of degree 2 that is not field-aware, got degree=",
          models[0].interactions().degree, " and ", models[0].interactions().field_count,
          " fields");
  require(std::ssize(state.features) == models[0].feature_count(), "the training state has ",
          state.features.size(), " features, but the model has ", models[0].feature_count());
  FmModel compressed = sum_interactions(models, state, rank, execution);
  compressed.centers = models[0].centers;
  for (const FmModel& model : models) {
    compressed.intercept += model.intercept;
    std::ranges::transform(compressed.weights(), model.weights(), compressed.weights().begin(),
                           std::plus{});
  }
  apply_calibration(compressed, {calibration.scale / double(models.size()), calibration.offset});
  return compressed;
}

}  // namespace
}  // namespace inshi::training

namespace inshi {

FmModel compress(const FmEnsemble& ensemble, const SgdState& state, int rank,
                 const Execution& execution) {
  const Calibration calibration =
      ensemble.compressed ? Calibration{} : ensemble.calibration.get_mean_score_map();
  return training::compress_models(ensemble.get_scoring_members(), calibration, state, rank,
                                   execution);
}

FmModel compress(const FmModel& model, const SgdState& state, int rank,
                 const Execution& execution) {
  return training::compress_models({&model, 1}, {}, state, rank, execution);
}

void compact_large_ensemble(FmEnsemble& ensemble, const SgdState& state,
                            const Execution& execution) {
  constexpr double kMaxEnsembleBytes = 100e6;
  constexpr int kRankRatio = 4;
  constexpr int kRetainedDrawCount = 4;
  const FmModel& first = ensemble.members().front();
  const auto draw_count = std::ssize(ensemble.members());
  const double byte_count =
      double(draw_count * first.feature_count()) * (first.feature_stride() + 1) * sizeof(float);
  if (byte_count <= kMaxEnsembleBytes || draw_count <= kRankRatio + kRetainedDrawCount) return;
  const int rank = std::min(kRankRatio * first.rank(), kMaxCompressedRank);
  ensemble.compressed = compress(ensemble, state, rank, execution);
  ensemble.thin_members(kRetainedDrawCount);
}

}  // namespace inshi
