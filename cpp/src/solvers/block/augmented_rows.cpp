#include "solvers/block/augmented_rows.hpp"

#include <cmath>
#include <numeric>

namespace inshi::block {
namespace {

using kernels::RowSlice;

constexpr float kLatentOverRelaxation = 0.9f;
/// In training units. With a weaker prior the terms of a residual would cancel in float32.
constexpr float kMaxIdTermVariance = 100;

const kernels::HistoryKernels& get_history_kernels() {
  return *kernels::get_active().block->history;
}

}  // namespace

AugmentedRows::AugmentedRows(std::vector<std::optional<RowId>> ids,
                             const kernels::SystemLayout& layout)
    : layout_(layout),
      ids_(std::move(ids)),
      slices_(slice_count() * size()),
      precisions_(size()),
      roots_(get_matrix_offset(size())),
      latents_(size() * (2 * layout.rank + 1)) {}

std::optional<AugmentedRows::IdTerm> AugmentedRows::get_id_term(std::int64_t row,
                                                                Context& context) const {
  if (!ids_[row]) return std::nullopt;
  const auto [feature, x] = *ids_[row];
  const ParameterUpdater& updater = context.updater;
  const float* const means = updater.penalties.write_penalties(feature, context.penalties.data());
  const float precision = context.penalties[layout_.rank] / (x * x);
  if (!(precision * kMaxIdTermVariance > updater.noise_stddev * updater.noise_stddev))
    return std::nullopt;
  return IdTerm{x * (updater.model.weights()[feature] - means[layout_.rank]), precision};
}

float AugmentedRows::compute_curvatures(std::int64_t row, Context& context) const {
  const float weight = context.state.weights[row];
  const std::int64_t offset = get_matrix_offset(row);
  const float scatter_inflation =
      get_history_kernels().bound_scatter(layout_, context.state.scatters + offset, weight,
                                          context.output.data(), roots_.data() + offset);
  for (int k = 0; k < layout_.rank; ++k)
    get_element(&RowSlice::curvature, row, k) = context.output[k];
  get_element(&RowSlice::sum, row, layout_.rank) = 1;

  const std::optional<IdTerm> id_term = get_id_term(row, context);
  const float residual_variance = 1 / weight + (id_term ? 1 / id_term->precision : 0);
  precisions_[row] = float(layout_.rank + 1) / residual_variance;
  return scatter_inflation + precisions_[row] / weight;
}

void AugmentedRows::split_row(std::int64_t row, Context& context) const {
  const int rank = layout_.rank;
  const kernels::RowState& state = context.state;
  const auto noise_stddev = float(context.updater.noise_stddev);
  const std::span<float> latents = get_latents(row);
  const std::span<const float> noise = context.draw_noise(
      latents.size(), std::sqrt(1 - kLatentOverRelaxation * kLatentOverRelaxation));
  for (std::size_t i = 0; i < latents.size(); ++i)
    latents[i] = noise[i] - kLatentOverRelaxation * latents[i];

  // The linear term is c − S δ + σ Uᵀ (the latent variables) + D q.
  const std::int64_t first = row * layout_.stride;
  float* const input = context.input.data();
  float* const linear_term = context.output.data();
  for (int k = 0; k < rank; ++k) {
    input[k] = state.initial_sums[first + k] - state.sums[first + k];
    linear_term[k] = state.cross_moments[first + k];
  }
  const auto add_transposed_product = [&](const float* matrices) {
    get_history_kernels().add_transposed_product(layout_, matrices + get_matrix_offset(row), input,
                                                 linear_term);
  };
  add_transposed_product(state.scatters);
  for (int k = 0; k < rank; ++k) input[k] = noise_stddev * latents[k];
  add_transposed_product(roots_.data());
  for (int k = 0; k < rank; ++k) {
    const float sum = state.sums[first + k];
    get_element(&RowSlice::sum, row, k) = sum;
    get_element(&RowSlice::linear_term, row, k) =
        linear_term[k] + get_element(&RowSlice::curvature, row, k) * sum;
  }

  // The terms of the residual are independent, but for the condition on their sum.
  const std::span<const float> terms = latents.subspan(rank);
  const float term_stddev = noise_stddev / std::sqrt(precisions_[row]);
  const float residual = state.residuals[row] + get_id_term(row, context).value_or(IdTerm{}).value;
  const float shift =
      (residual - term_stddev * std::reduce(terms.begin(), terms.end())) / float(rank + 1);
  for (int k = 0; k <= rank; ++k)
    get_element(&RowSlice::residual, row, k) = term_stddev * terms[k] + shift;
}

void AugmentedRows::merge_row(std::int64_t row, Context& context) const {
  const int rank = layout_.rank;
  const kernels::RowState& state = context.state;
  const auto noise_stddev = float(context.updater.noise_stddev);
  const std::span<float> latents = get_latents(row);

  // z has not changed, but its mean has.
  float* const sums = state.sums + row * layout_.stride;
  for (int k = 0; k < rank; ++k) {
    const float sum = get_element(&RowSlice::sum, row, k);
    context.input[k] = (std::exchange(sums[k], sum) - sum) / noise_stddev;
  }
  get_history_kernels().add_product(layout_, roots_.data() + get_matrix_offset(row),
                                    context.input.data(), latents.data());

  const float inverse_term_stddev = std::sqrt(precisions_[row]) / noise_stddev;
  float residual = 0;
  for (int k = 0; k <= rank; ++k) {
    const float term = get_element(&RowSlice::residual, row, k);
    latents[rank + k] = inverse_term_stddev * term;
    residual += term;
  }
  if (const std::optional<IdTerm> id_term = get_id_term(row, context)) {
    const float precision = state.weights[row] + id_term->precision;
    const float value = state.weights[row] * residual / precision +
                        noise_stddev * context.random.normal() / std::sqrt(precision);
    context.updater.model.weights()[ids_[row]->feature] +=
        (value - id_term->value) / ids_[row]->value;
    residual -= value;
  }
  state.residuals[row] = residual;
}

}  // namespace inshi::block
