// Conversions between `SgdTrainer`'s working copy and the model, which is in raw units.
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/errors.hpp"
#include "runtime/pages.hpp"
#include "runtime/random.hpp"
#include "solvers/sgd/defaults.hpp"
#include "solvers/sgd/trainer.hpp"

namespace inshi::sgd {

std::span<float> SgdTrainer::get_factors(std::int64_t slot, int vector) const {
  return factors_.subspan(slot * feature_stride_ + vector * vector_stride_, trained_.model.rank());
}

int SgdTrainer::get_order(int vector) const {
  return trained_.model.interactions().field_count ? 2 : 2 + vector;
}

std::vector<double> SgdTrainer::compute_vector_scales() const {
  std::vector<double> scales;
  for (int vector = 0; vector < trained_.model.vector_count(); ++vector)
    scales.push_back(std::pow(normalization_.transform.score_scale, 1.0 / get_order(vector)));
  return scales;
}

/// Above order 2, zero is too flat a saddle point to escape, so each order starts with a fraction
/// of the target variance. An order for which no row has enough entries stays zero.
void SgdTrainer::choose_initial_scales(
    const std::function<std::vector<double>(int)>& compute_products) {
  const FmModel& model = trained_.model;
  const int rank = std::max(model.rank(), 1);
  const int degree = model.interactions().degree;
  const double norm =
      model.interactions().field_count ? kInitialFieldAwareNorm : kInitialFactorNorm;
  initial_half_widths_.assign(model.vector_count(),
                              compute_initial_half_width(normalization_, norm, rank));
  if (degree == 2) return;
  const std::vector<double> products = compute_products(degree);
  for (int order = 3; order <= degree; ++order) {
    const double variance =
        std::pow(kInitialOrderVariance / rank / std::max(products[order], 1.0), 1.0 / order);
    initial_half_widths_[order - 2] = products[order] > 0 ? float(std::sqrt(3 * variance)) : 0;
  }
}

void SgdTrainer::initialize_features(const FmModel* initial_model, float min_accumulator) {
  const std::vector<double> vector_scales = compute_vector_scales();
  feature_states_[SlotMap::kNullSlot] = {0, min_accumulator, 0, 0};
  slots_.for_each_slot(execution_, [&](std::int64_t slot, std::int32_t column) {
    const float weight =
        initial_model ? float(initial_model->weights()[column] / get_weight_scale(slot)) : 0;
    feature_states_[slot] = {
        weight, std::max(normalization_.features[slot].squared_gradients, min_accumulator), 0, 0};
    runtime::Random random(seed_, runtime::RandomStream::initialization, column);
    for (int vector = 0; vector < std::ssize(vector_scales); ++vector) {
      const std::span<float> factors = get_factors(slot, vector);
      const float half_width = initial_half_widths_[vector];
      if (initial_model) {
        const double to_training = 1 / (normalization_.multipliers[slot] * vector_scales[vector]);
        std::ranges::transform(initial_model->factors(column, vector), factors.begin(),
                               [=](float raw) { return float(raw * to_training); });
        // A vector that is nearly zero is at a saddle point, so it is drawn again.
        const auto is_nonzero = [=](float v) { return std::abs(v) > 1e-6f * half_width; };
        if (std::ranges::any_of(factors, is_nonzero)) continue;
      }
      for (float& factor : factors) factor = half_width * random.draw_symmetric_uniform();
    }
  });
}

void SgdTrainer::restart(PenaltyStrength strength, const training::RunConfig& run) {
  const SgdState::Totals& totals = normalization_.totals;
  const bool is_warm_start = trained_.state.is_trained();
  const FmModel* const initial_model = is_warm_start ? &trained_.model : options_.start.model;
  initialize_features(initial_model,
                      options_.constant_rate
                          ? kSaturatedAccumulator
                          : get_initial_accumulator(
                                normalization_, initial_model ? *initial_model : trained_.model));

  accumulator_ = {};
  const float min_accumulator =
      options_.constant_rate ? kSaturatedAccumulator : kInitialSquaredGradients;
  accumulator_.intercept_squared_gradients =
      options_.start.fixed_intercept
          ? std::numeric_limits<double>::max()
          : std::max<double>(totals.intercept_squared_gradients, min_accumulator);
  if (initial_model) {
    noise_ = is_warm_start ? totals.noise : 1;
    accumulator_.intercept = normalization_.transform.to_training_score(initial_model->intercept);
  } else {
    noise_ = get_baseline_noise(normalization_, options_);
    if (options_.biases) {
      accumulator_.intercept =
          normalization_.objective.compute_initial_score(normalization_.get_target_moments());
    }
  }
  strength_ = strength;
  run_ = run;
  min_noise_ = training::kMinGradientNoise;
  epoch_number_ = 0;
}

void SgdTrainer::commit(bool last) {
  FmModel& model = trained_.model;
  const double max_vector_scale = std::ranges::max(compute_vector_scales());
  slots_.for_each_slot(execution_, [&](std::int64_t slot, std::int32_t column) {
    const kernels::FeatureState& state = feature_states_[slot];
    const auto embedding = factors_.subspan(slot * feature_stride_, feature_stride_);
    const float l1_norm = std::transform_reduce(embedding.begin(), embedding.end(), 0.f,
                                                std::plus(), [](float v) { return std::abs(v); });
    if (!std::isfinite(l1_norm + state.weight + state.squared_gradients)) throw_diverged();
    require(std::isfinite(float(l1_norm * normalization_.multipliers[slot] * max_vector_scale)) &&
                std::isfinite(float(state.weight * get_weight_scale(slot))),
            "column ", column, " is too small relative to y for float32 parameters: rescale it");
  });

  model.allocate_embeddings(slots_.get_used_columns());

  // Nothing below throws or polls for cancellation, so the model is never partly written.
  write_parameters(model, /*releases_memory=*/last);
  slots_.for_each_slot({execution_.thread_count}, [&](std::int64_t slot, std::int32_t column) {
    trained_.state.features[column] = normalization_.features[slot];
    trained_.state.features[column].squared_gradients = feature_states_[slot].squared_gradients;
  });
  SgdState::Totals& totals = trained_.state.totals;
  totals = normalization_.totals;
  totals.noise = noise_;
  totals.intercept_squared_gradients = accumulator_.intercept_squared_gradients;
  totals.strength = strength_;
}

void SgdTrainer::write_parameters(FmModel& model, bool releases_memory) const {
  const std::vector<double> vector_scales = compute_vector_scales();
  model.centers = statistics_.centers;
  slots_.for_each_slot({execution_.thread_count}, [&](std::int64_t slot, std::int32_t column) {
    model.weights()[column] = float(feature_states_[slot].weight * get_weight_scale(slot));
    float* const embedding = model.factors(column).data();
    for (int vector = 0; vector < std::ssize(vector_scales); ++vector) {
      const double to_raw = normalization_.multipliers[slot] * vector_scales[vector];
      std::ranges::transform(get_factors(slot, vector), embedding + vector * vector_stride_,
                             [=](float v) { return float(v * to_raw); });
    }
    // After each task, so that the two copies are never fully resident together.
    if (releases_memory && slot % SlotMap::kSlotsPerTask == 0) {
      const std::size_t float_count = SlotMap::kSlotsPerTask * feature_stride_;
      runtime::release_pages(
          std::as_writable_bytes(factors_.first((slot + 1) * feature_stride_).last(float_count)));
    }
  });
  model.intercept = normalization_.transform.to_raw_score(accumulator_.intercept);
}

FmModel SgdTrainer::snapshot() const {
  FmModel model = (options_.start.model ? *options_.start.model : trained_.model).clone();
  write_parameters(model, /*releases_memory=*/false);
  return model;
}

}  // namespace inshi::sgd
