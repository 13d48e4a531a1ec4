#include "solvers/linear/item_coefficients.hpp"

#include <algorithm>

#include "linalg/symmetric_inverse.hpp"
#include "runtime/map_ranges.hpp"
#include "solvers/linear/item_regression.hpp"

namespace inshi::linear {
namespace {

constexpr std::int64_t kTargetsPerTask = 32;
/// The head's table may always have this many elements, and this many more for each interaction.
constexpr std::int64_t kMinHeadElements = std::int64_t(1) << 26;
constexpr std::int64_t kHeadElementsPerEntry = 8;

/// The nonzero coefficients of consecutive targets.
class CoefColumns {
 public:
  void append(InteractionList column) {
    for (std::size_t i = 0; i < column.items.size(); ++i) {
      if (column.values[i] == 0) continue;
      sources_.push_back(column.items[i]);
      coefs_.push_back(column.values[i]);
    }
    offsets_.push_back(sources_.size());
  }
  std::int64_t coef_count() const { return std::ssize(coefs_); }
  InteractionList get_column(std::int64_t index) const {
    const std::size_t length = offsets_[index + 1] - offsets_[index];
    return {std::span(sources_).subspan(offsets_[index], length),
            std::span(coefs_).subspan(offsets_[index], length)};
  }

 private:
  std::vector<std::size_t> offsets_ = {0};
  std::vector<std::int32_t> sources_;
  std::vector<float> coefs_;
};

HeadGram build_head_gram(const ItemDesign& design, int neighbor_count, std::int64_t target_count,
                         const Execution& execution) {
  if (neighbor_count == kAllNeighbors) return {design, design.item_count(), 0, execution};
  const std::int64_t max_elements = kMinHeadElements + kHeadElementsPerEntry * design.entry_count();
  // A row costs about as much as a target, so a few targets would not repay many rows.
  const std::int64_t max_size = std::min(max_elements / design.item_count(), target_count);
  return {design, max_size, neighbor_count, execution};
}

float refit_held_out_score(const ItemDesign& design, ItemRegressor& regressor,
                           const DesignEntry& entry) {
  const auto [sources, coefs] = regressor.solve_without(entry);
  const InteractionList row = design.get_row(entry.user);
  float score = 0;
  for (std::size_t i = 0; i < sources.size(); ++i)
    score += coefs[i] * retrieval::find_value(row, sources[i]);
  return score;
}

/// Returns a block for each `kTargetsPerTask` targets.
std::vector<CoefColumns> solve_columns(const ItemDesign& design, const ItemItemOptions& options,
                                       std::span<const std::int32_t> targets,
                                       std::span<HeldOutEntry> held_out,
                                       const Execution& execution) {
  const HeadGram head =
      build_head_gram(design, *options.neighbor_count, std::ssize(targets), execution);
  std::vector<ItemRegressor> regressors(runtime::get_running_thread_count(execution),
                                        {design, head, options});
  parallel_for(execution, std::ssize(held_out), [&](std::int64_t index, const Worker& worker) {
    held_out[index].score = refit_held_out_score(design, regressors[worker.index], held_out[index]);
  });
  const auto solve_block = [&](Range range, const Worker& worker) {
    ItemRegressor& regressor = regressors[worker.index];
    CoefColumns block;
    for (const std::int32_t target : targets.subspan(range.first, range.size())) {
      worker.throw_if_cancelled();
      block.append(regressor.solve(target));
    }
    return CoefColumns(block);  // a copy has no spare capacity
  };
  return runtime::map_ranges(execution, std::ssize(targets), kTargetsPerTask, solve_block);
}

/// Zeroing the entry z_j of a row z subtracts z_j Q z from column j's coefficients, where
/// Q = P − P_j P_jᵀ / P_jj is the inverse of the Gram matrix without item j.
float compute_held_out_score(const ItemDesign& design, std::span<const float> inverse,
                             const HeldOutEntry& entry) {
  const auto [items, values] = design.get_row(entry.user);
  const auto multiply_row = [&](std::int32_t item, std::size_t length) {
    const float* const row = &inverse[std::int64_t(item) * design.item_count()];
    double sum = 0;
    for (std::size_t i = 0; i < length; ++i) sum += double(row[items[i]]) * values[i];
    return sum;
  };
  const auto get_diagonal = [&](std::int32_t item) -> double {
    return inverse[std::int64_t(item) * (design.item_count() + 1)];
  };
  double quadratic_form = 0;  // zᵀ P z
  for (std::size_t i = 0; i < items.size(); ++i) {
    quadratic_form +=
        values[i] * (2 * multiply_row(items[i], i) + values[i] * get_diagonal(items[i]));
  }
  const double product = multiply_row(entry.item, items.size());
  const double in_sample_score = entry.value - product / get_diagonal(entry.item);
  const double leverage = quadratic_form - product * product / get_diagonal(entry.item);
  return float(in_sample_score - entry.value * leverage);
}

}  // namespace

InteractionLists solve_sparse_coefs(const ItemDesign& design, const ItemItemOptions& options,
                                    std::span<const std::int32_t> targets,
                                    std::span<HeldOutEntry> held_out, const Execution& execution) {
  const std::vector<CoefColumns> blocks =
      solve_columns(design, options, targets, held_out, execution);
  std::int64_t coef_count = 0;
  for (const CoefColumns& block : blocks) coef_count += block.coef_count();
  const auto get_column = [&](std::int64_t index) {
    return blocks[index / kTargetsPerTask].get_column(index % kTargetsPerTask);
  };
  const InteractionLists coefs =
      transpose_lists(std::ssize(targets), design.item_count(), coef_count, get_column, execution);
  if (std::ssize(targets) < design.item_count()) {
    for (std::int32_t& target : coefs.items) target = targets[target];
  }
  return coefs;
}

std::optional<Buffer<float>> solve_dense_coefs(const ItemDesign& design,
                                               std::span<HeldOutEntry> held_out,
                                               const Execution& execution) {
  const std::int64_t size = design.item_count();
  const auto write_row = [&](std::int64_t item, std::span<float> row) {
    design.add_gram_row(std::int32_t(item), row);
    row[item] = 1;
  };
  std::optional<Buffer<float>> inverse = linalg::invert_symmetric(size, write_row, execution);
  if (!inverse) return std::nullopt;
  parallel_for(execution, std::ssize(held_out), [&](std::int64_t index, const Worker&) {
    held_out[index].score = compute_held_out_score(design, *inverse, held_out[index]);
  });
  std::vector<float> scales(size);
  for (std::int64_t item = 0; item < size; ++item)
    scales[item] = -1 / (*inverse)[item * (size + 1)];
  parallel_for(execution, size, [&](std::int64_t source, const Worker&) {
    const std::span<float> row = inverse->subspan(source * size, size);
    std::ranges::transform(row, scales, row.begin(), std::multiplies());
    row[source] = 0;
  });
  return inverse;
}

}  // namespace inshi::linear
