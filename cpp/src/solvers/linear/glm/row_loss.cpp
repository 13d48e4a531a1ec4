#include "solvers/linear/glm/row_loss.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::linear {
namespace {

Response replace_weights(Response response, std::span<const double> weights) {
  response.weights = weights;
  return response;
}

}  // namespace

RowLoss::RowLoss(const Objective& objective, const GlmData& data, const Design& design,
                 linalg::Vector scales, std::int64_t alpha_count)
    : design_(design),
      offsets_(data.offsets),
      scales_(std::move(scales)),
      is_quadratic_(objective.is_quadratic()),
      is_path_(alpha_count > 1),
      uses_quantization_(QuantizedDesign::is_worthwhile(design, alpha_count)),
      likelihood_(
          objective.create_likelihood(replace_weights(data.response, design.rows().weights))),
      store_(ColumnStore::create(design)),
      scores_(objective.output_count(), design.data.row_count()),
      score_gradients_(objective.output_count(), design.data.row_count()) {}

linalg::Vector RowLoss::estimate_intercepts() const {
  linalg::Vector intercepts = likelihood_->estimate_intercepts();
  const std::size_t row_count = design_.data.row_count();
  for (int k = 0; k < output_count() && !offsets_.empty(); ++k) {
    intercepts[k] -=
        linalg::dot(design_.rows().weights, offsets_.subspan(k * row_count, row_count)) /
        total_weight();
  }
  return intercepts;
}

template <class Visitor>
void RowLoss::for_each_block(Visitor visit) const {
  const std::int64_t row_count = design_.data.row_count();
  const std::int64_t block_size = store_->get_block_row_count(std::ssize(coordinates_));
  const std::int64_t task_count = count_tasks();
  parallel_for(design_.execution, task_count, [&](std::int64_t task, const Worker&) {
    const Range blocks =
        runtime::get_partition_range(divide_up(row_count, block_size), task, task_count);
    for (std::int64_t block = blocks.first; block < blocks.last; ++block) {
      visit(Range{block * block_size, std::min((block + 1) * block_size, row_count)}, task);
    }
  });
}

template <class AddSums>
linalg::Vector RowLoss::reduce_blocks(const Selections& selections, AddSums add_sums) const {
  std::int64_t sum_count = 0;
  for (const Selection& selection : selections) sum_count += std::ssize(selection.slots) + 1;
  const linalg::DenseMatrix sums(count_tasks(), sum_count);
  std::vector<double*> outputs;  // [tasks][outputs]
  for (std::int64_t task = 0; task < sums.row_count(); ++task) {
    double* next = sums[task].data();
    for (const Selection& selection : selections) {
      outputs.push_back(next);
      next += selection.slots.size() + 1;
    }
  }
  for_each_block([&](Range rows, std::int64_t task) {
    add_sums(rows, task, &outputs[task * output_count()]);
  });
  for (std::int64_t task = 1; task < sums.row_count(); ++task)
    linalg::add_scaled(sums[0], 1, sums[task]);

  linalg::Vector totals(coordinates_.size());
  for (int k = 0; k < output_count(); ++k) {
    const Selection& selection = selections[k];
    for (std::size_t j = 0; j < selection.slots.size(); ++j) {
      if (selection.coordinates[j] >= 0) totals[selection.coordinates[j]] = outputs[k][j];
    }
    if (selection.intercept >= 0) totals[selection.intercept] = outputs[k][selection.slots.size()];
  }
  return totals;
}

void RowLoss::add_correlations(Range rows, const Selection& selection, const double* vector,
                               double* sums, linalg::Precision precision) const {
  store_->add_correlations(rows, selection.slots, vector, sums, precision);
  sums[selection.slots.size()] += std::reduce(vector + rows.first, vector + rows.last);
}

linalg::Vector RowLoss::normalize_sums(const linalg::Vector& sums, std::int64_t first,
                                       int power) const {
  linalg::Vector result(sums.begin() + first, sums.end());
  const double inverse_weight = 1 / total_weight();
  for (std::int64_t j = 0; j < std::ssize(result); ++j) {
    const double scale = get_scale(first + j);
    result[j] *= (power == 2 ? scale * scale : scale) * inverse_weight;
  }
  return result;
}

template <class Transform>
linalg::Vector RowLoss::run_pass(const linalg::Vector& coefs, std::span<const double> offsets,
                                 const linalg::DenseMatrix& scores,
                                 const linalg::DenseMatrix& vectors, linalg::Precision precision,
                                 Transform transform) const {
  std::vector<std::vector<std::int32_t>> read_slots(output_count());
  std::vector<linalg::Vector> read_coefs(output_count());
  for (int k = 0; k < output_count(); ++k) {
    for (std::size_t i = 0; i < selections_[k].slots.size(); ++i) {
      const std::int32_t j = selections_[k].coordinates[i];
      const double coef = j < 0 ? 0 : coefs[j] * get_scale(j);
      if (coef == 0 && !store_->needs_consecutive_slots()) continue;
      read_slots[k].push_back(selections_[k].slots[i]);
      read_coefs[k].push_back(coef);
    }
  }
  const auto write_scores = [&](Range rows, std::int64_t) {
    for (int k = 0; k < output_count(); ++k) {
      const double intercept = selections_[k].intercept >= 0 ? coefs[selections_[k].intercept] : 0;
      const std::span<double> block = scores[k].subspan(rows.first, rows.size());
      std::ranges::fill(block, intercept);
      if (!offsets.empty())
        linalg::add_scaled(block, 1,
                           offsets.subspan(k * scores.column_count() + rows.first, rows.size()));
      store_->add_scores(rows, read_slots[k], read_coefs[k].data(), scores[k].data(), precision);
    }
  };
  const bool is_fused = likelihood_->is_separable();
  if (!is_fused) {
    for_each_block(write_scores);
    transform(Range{0, scores.column_count()}, 0);
  }
  const linalg::Vector sums =
      reduce_blocks(selections_, [&](Range rows, std::int64_t task, double* const* outputs) {
        if (is_fused) {
          write_scores(rows, task);
          transform(rows, task);
        }
        for (int k = 0; k < output_count(); ++k)
          add_correlations(rows, selections_[k], vectors[k].data(), outputs[k], precision);
      });
  return normalize_sums(sums, 0, 1);
}

Point RowLoss::evaluate(linalg::Vector coefs) {
  std::vector<kernels::LossSums> sums(count_tasks());
  linalg::Vector gradient = run_pass(
      coefs, offsets_, scores_, score_gradients_, linalg::Precision::float64,
      [&](Range rows, std::int64_t task) {
        const kernels::LossSums block = likelihood_->differentiate(rows, scores_, score_gradients_);
        sums[task].loss += block.loss;
        sums[task].chi_square += block.chi_square;
      });
  Point point = {std::move(coefs), std::move(gradient),
                 -likelihood_->saturated_loss() / total_weight()};
  for (const kernels::LossSums& task : sums) {
    point.loss += task.loss / total_weight();
    point.chi_square += task.chi_square / total_weight();
  }
  return point;
}

linalg::Vector RowLoss::compute_gradient(std::int64_t first) const {
  const Selections selections = pad_selections(select_coordinates(first));
  const linalg::Vector sums =
      reduce_blocks(selections, [&](Range rows, std::int64_t, double* const* outputs) {
        for (int k = 0; k < output_count(); ++k)
          add_correlations(rows, selections[k], score_gradients_[k].data(), outputs[k]);
      });
  return normalize_sums(sums, first, 1);
}

std::vector<ColumnGradient> RowLoss::compute_full_gradient(const SelectColumns& select_columns) {
  // The design's rows are multiplied by √w, which these vectors cancel.
  const WeightedRows& rows = design_.rows();
  const double inverse_weight = 1 / total_weight();
  const linalg::DenseMatrix vectors(output_count(), design_.row_count());
  for (int k = 0; k < output_count(); ++k) {
    std::ranges::transform(
        rows.indices, vectors[k].begin(), [&, gradients = score_gradients_[k]](std::int32_t row) {
          return inverse_weight *
                 (rows.has_unit_weights ? gradients[row] : gradients[row] / rows.sqrt_weights[row]);
        });
  }
  std::vector<ColumnGradient> gradients(output_count());
  if (output_count() > 1) {
    const linalg::DenseMatrix products = design_.correlate_rows(vectors);
    for (int k = 0; k < output_count(); ++k)
      gradients[k].values.assign(products[k].begin(), products[k].end());
    return gradients;
  }
  if (uses_quantization_ && !screen_) screen_.emplace(design_);
  gradients[0] = screen_
                     ? screen_->correlate({vectors[0].begin(), vectors[0].end()}, select_columns)
                     : ColumnGradient{design_.correlate(vectors[0])};
  return gradients;
}

void RowLoss::update_hessian() {
  hessian_ = likelihood_->compute_hessian(scores_, design_.execution);
}

linalg::DenseMatrix RowLoss::compute_hessian_columns(std::int64_t first) const {
  const Selections all = select_coordinates(0);
  const Selections added = select_coordinates(first);
  const std::int64_t size = std::ssize(coordinates_);
  const linalg::DenseMatrix result(size, size - first);
  const double inverse_weight = 1 / total_weight();
  const auto write_element = [&](std::int64_t i, std::int64_t j, double sum) {
    const double element = sum * get_scale(i) * get_scale(j) * inverse_weight;
    if (j >= first) result[i][j - first] = element;
    if (i >= first) result[j][i - first] = element;
  };
  for (int b = 0; b < output_count(); ++b) {
    if (added[b].slots.empty() && added[b].intercept < 0) continue;
    // For the whole matrix, symmetry gives the blocks of the later outputs.
    for (int a = 0; a < (first == 0 ? b + 1 : output_count()); ++a) {
      const Buffer<double> curvatures = hessian_->get_row_curvatures(a, b);
      const linalg::DenseMatrix products =
          store_->compute_weighted_products(all[a].slots, added[b].slots, curvatures);
      for (std::int64_t i = 0; i < products.row_count(); ++i) {
        for (std::int64_t j = 0; j < products.column_count(); ++j) {
          write_element(all[a].coordinates[i], added[b].coordinates[j], products[i][j]);
        }
      }
      // The intercepts are the first coordinates, so they are either all new or all old.
      if (all[a].intercept < 0) continue;
      Selections pair(output_count());
      pair[a] = first == 0 ? added[a] : Selection();
      pair[b] = added[b];
      pair = pad_selections(pair);
      const linalg::Vector sums =
          reduce_blocks(pair, [&](Range rows, std::int64_t, double* const* outputs) {
            add_correlations(rows, pair[b], curvatures.data(), outputs[b]);
            if (a != b) add_correlations(rows, pair[a], curvatures.data(), outputs[a]);
          });
      for (const std::int32_t j : added[b].coordinates) write_element(all[a].intercept, j, sums[j]);
      if (first > 0) continue;
      for (const std::int32_t j : added[a].coordinates) write_element(all[b].intercept, j, sums[j]);
      write_element(all[a].intercept, pair[b].intercept, sums[pair[b].intercept]);
    }
  }
  return result;
}

linalg::Vector RowLoss::compute_hessian_diagonal(std::int64_t first) const {
  const Selections selections = pad_selections(select_coordinates(first));
  std::vector<Buffer<double>> curvatures(output_count());
  for (int k = 0; k < output_count(); ++k) curvatures[k] = hessian_->get_row_curvatures(k, k);
  const linalg::Vector sums =
      reduce_blocks(selections, [&](Range rows, std::int64_t, double* const* outputs) {
        for (int k = 0; k < output_count(); ++k) {
          const double* const weights = curvatures[k].data();
          store_->add_weighted_squares(rows, selections[k].slots, weights, outputs[k]);
          outputs[k][selections[k].slots.size()] +=
              std::reduce(weights + rows.first, weights + rows.last);
        }
      });
  return normalize_sums(sums, first, 2);
}

linalg::Vector RowLoss::multiply_hessian(const linalg::Vector& vector) {
  score_directions_.resize(scores_.row_count(), scores_.column_count());
  store_->prepare_single_precision();
  return run_pass(vector, {}, score_directions_, score_directions_, linalg::Precision::float32,
                  [&](Range rows, std::int64_t) { hessian_->multiply(rows, score_directions_); });
}

}  // namespace inshi::linear
