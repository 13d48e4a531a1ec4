#include "solvers/linear/glm/path_solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/linear/glm/path_builder.hpp"

namespace inshi::linear {
namespace {

/// For the automatic grid, a smaller `l1_ratio` counts as this, as in glmnet.
constexpr double kMinGridL1Ratio = 1e-3;
/// Fills a relative grid if no column is correlated with the targets.
constexpr double kFallbackGlmAlpha = 1e-15;
/// The first α of a relative grid is larger by this fraction, so that its solution is exactly zero.
constexpr double kMaxAlphaMargin = 1e-9;
/// The tolerance for the estimated decrease is this × the square of that for the gap.
constexpr double kDecreaseToleranceFactor = 10;
/// One fit whose pass costs at most this is solved to `kExactDecrease`, and so are the intercepts.
constexpr double kMaxExactFitCost = 1e6;
constexpr double kExactDecrease = 1e-20;
constexpr int kMaxNullIterations = 100;
/// While violators are missing from the working set, the estimated decrease is reduced only to this
/// fraction.
constexpr double kCoarseReduction = 0.02;
/// A batch of new blocks may double the nonzero coordinates, or add this many.
constexpr std::int64_t kMinBatchCoordinates = 64;
/// A block is added once its entry strength is above the first fraction of l1, and dropped below
/// the second.
constexpr double kEntryMargin = 0.96;
constexpr double kExitMargin = 0.92;
constexpr double kNoLimit = std::numeric_limits<double>::infinity();

}  // namespace

GlmPathSolver::GlmPathSolver(const Objective& objective, SmoothLoss& loss,
                             const GlmOptions& options, std::int64_t alpha_count,
                             const Execution& execution)
    : loss_(loss),
      options_(options),
      execution_(execution),
      is_survival_(objective.task() == TaskType::survival),
      // Cox's loss ignores an intercept, but one centers the columns in the Gram matrix.
      has_intercepts_(options.intercept || is_survival_),
      objective_scale_(options.sum_loss ? loss.total_weight() : 1),
      groups_(options, loss.scales()),
      newton_(loss, penalty_, alpha_count, execution),
      is_member_(groups_.size() * loss.output_count()) {
  fit_intercepts();
}

void GlmPathSolver::fit_intercepts() {
  append_intercepts();
  loss_.set_coordinates(coordinates_);
  newton_.set_coefs(has_intercepts_ ? loss_.estimate_intercepts() : linalg::Vector());
  const double initial_loss = std::abs(newton_.point().loss);
  Certificate certificate;
  if (has_intercepts_)
    newton_.solve({kNoLimit, kExactDecrease * initial_loss, initial_loss}, kMaxNullIterations,
                  certificate);
  null_loss_ = std::max(newton_.point().loss, kExactDecrease * initial_loss);
}

std::vector<double> GlmPathSolver::resolve_alphas(const Alphas& alphas) {
  std::vector<double> values(alphas.values.begin(), alphas.values.end());
  if (!alphas.is_relative) return values;
  add_unpenalized_blocks();
  Certificate certificate;
  if (!blocks_.empty())
    newton_.solve({kNoLimit, kExactDecrease * null_loss_, null_loss_}, kMaxNullIterations,
                  certificate);
  solved_l1_ = update_entry_strengths(0);
  const double max_alpha = solved_l1_ * (1 + kMaxAlphaMargin) * objective_scale_ /
                           std::max(options_.l1_ratio, kMinGridL1Ratio);
  for (double& alpha : values) alpha = max_alpha > 0 ? alpha * max_alpha : kFallbackGlmAlpha;
  return values;
}

void GlmPathSolver::set_initial_coefs() {
  const std::int64_t column_count = std::ssize(loss_.scales());
  const auto get_coef = [&](std::int64_t output, std::int32_t column) {
    return options_.initial_coefs[output * column_count + column];
  };
  add_blocks(find_excluded_blocks([&](BlockIndex block) {
    return std::ranges::any_of(get_columns(block), [&](std::int32_t column) {
      return get_coef(block / groups_.size(), column) != 0;
    });
  }));
  linalg::Vector coefs = newton_.point().coefs;
  for (std::size_t j = 0; j < coefs.size(); ++j) {
    const auto [output, column] = coordinates_[j];
    if (column == kInterceptColumn) continue;
    const double scale = loss_.scales()[column];
    const double change = get_coef(output, column) - coefs[j] * scale;
    coefs[j] = get_coef(output, column) / scale;
    if (has_intercepts_)
      coefs[output] -= change * (loss_.get_mean(column) - loss_.get_center(column));
  }
  penalty_.clip_to_bounds(coefs);
  const Point previous = newton_.point();
  newton_.set_coefs(std::move(coefs));
  // Coefficients from other data can be far worse than none.
  if (!(newton_.point().loss <= previous.loss)) newton_.set_coefs(previous.coefs);
  entry_strengths_.clear();
}

NewtonTolerances GlmPathSolver::get_tolerances(bool is_single_fit) const {
  const double decrease = kDecreaseToleranceFactor * options_.tolerance * options_.tolerance;
  const bool is_exact = is_single_fit && loss_.estimate_costs().pass <= kMaxExactFitCost;
  return {options_.tolerance * null_loss_,
          (is_exact ? std::min(decrease, kExactDecrease) : decrease) * null_loss_, null_loss_};
}

GlmPath GlmPathSolver::solve_path(std::span<const double> alphas,
                                  const std::function<void(std::size_t)>& on_solution) {
  if (!options_.initial_coefs.empty()) set_initial_coefs();
  add_unpenalized_blocks();
  GlmPathBuilder builder(loss_, groups_, !is_survival_);
  for (std::size_t index = 0; index < alphas.size(); ++index) {
    Certificate certificate = solve(alphas[index] / objective_scale_, alphas.size() == 1);
    certificate.duality_gap *= objective_scale_;
    builder.add_solution(alphas[index], coordinates_, newton_.point(), certificate);
    if (on_solution) on_solution(index);
  }
  GlmPath path = builder.release_path();
  path.null_deviance = 2 * null_loss_;
  return path;
}

Certificate GlmPathSolver::solve(double alpha, bool is_single_fit) {
  const double l1 = alpha * options_.l1_ratio;
  penalty_.set_strengths(l1, alpha - l1);
  if (l1 == 0) add_all_blocks();
  if (entry_strengths_.empty() && !is_complete()) solved_l1_ = update_entry_strengths(0);
  if (!is_complete()) prune_blocks(kExitMargin * l1);
  // The strong rule: a correlation changes no faster than l1.
  double threshold = std::clamp(2 * l1 - solved_l1_, kEntryMargin * l1, l1);
  solved_l1_ = l1;

  for (Certificate certificate;; threshold = kEntryMargin * l1) {
    const bool is_coarse = add_candidates(threshold, l1);
    const NewtonTolerances tolerances =
        is_coarse
            ? NewtonTolerances{kNoLimit, kCoarseReduction * newton_.estimate_decrease(), null_loss_}
            : get_tolerances(is_single_fit);
    newton_.solve(tolerances, options_.max_iterations, certificate);
    if (is_complete()) return certificate;
    const double max_strength = update_entry_strengths(l1);
    if (!is_coarse && max_strength <= l1) return certificate;
    if (certificate.iteration_count < options_.max_iterations) continue;
    certificate.duality_gap = newton_.compute_duality_gap(std::min(1.0, l1 / max_strength));
    certificate.converged = certificate.duality_gap <= options_.tolerance * null_loss_;
    return certificate;
  }
}

template <class Predicate>
std::vector<GlmPathSolver::BlockIndex> GlmPathSolver::find_excluded_blocks(
    Predicate predicate) const {
  std::vector<BlockIndex> blocks;
  const BlockIndex block_count = is_complete() ? 0 : std::ssize(is_member_);
  for (BlockIndex block = 0; block < block_count; ++block) {
    if (predicate(block) && !is_member_[block]) blocks.push_back(block);
  }
  return blocks;
}

void GlmPathSolver::keep_strongest(std::vector<BlockIndex>& blocks, std::int64_t count) const {
  if (count >= std::ssize(blocks)) return;
  std::ranges::nth_element(blocks, blocks.begin() + count, std::greater(), [&](BlockIndex block) {
    return std::pair(entry_strengths_[block], block);
  });
  blocks.resize(count);
  std::ranges::sort(blocks);
}

void GlmPathSolver::append_intercepts() {
  for (std::int32_t output = 0; output < loss_.output_count() && has_intercepts_; ++output) {
    coordinates_.push_back({output, kInterceptColumn});
    penalty_.add_group({{{-kNoLimit, kNoLimit}}}, 0, 0);
  }
}

void GlmPathSolver::append_block(BlockIndex block) {
  const std::int64_t group = block % groups_.size();
  std::vector<GroupPenalty::Bounds> bounds;
  for (const std::int32_t column : get_columns(block)) {
    coordinates_.push_back({std::int32_t(block / groups_.size()), column});
    bounds.push_back(groups_.get_bounds(column));
  }
  penalty_.add_group(bounds, groups_.get_l1_factor(group), groups_.get_l2_factor(group));
  blocks_.push_back(block);
  is_member_[block] = true;
}

void GlmPathSolver::add_blocks(const std::vector<BlockIndex>& blocks) {
  if (blocks.empty()) return;
  for (const BlockIndex block : blocks) append_block(block);
  loss_.set_coordinates(coordinates_);
  newton_.add_coordinates();
}

void GlmPathSolver::add_all_blocks() {
  add_blocks(find_excluded_blocks([](BlockIndex) { return true; }));
}

void GlmPathSolver::add_unpenalized_blocks() {
  add_blocks(find_excluded_blocks(
      [&](BlockIndex block) { return groups_.get_l1_factor(block % groups_.size()) == 0; }));
}

void GlmPathSolver::reserve_likely_columns(const std::vector<BlockIndex>& blocks) {
  const auto list_columns = [&](const std::vector<BlockIndex>& list) {
    std::vector<std::int32_t> columns;
    for (const BlockIndex block : list)
      std::ranges::copy(get_columns(block), std::back_inserter(columns));
    return columns;
  };
  const std::int64_t count = loss_.count_columns_to_reserve(list_columns(blocks));
  if (count == 0) return;
  std::vector<BlockIndex> likely_blocks = find_excluded_blocks([](BlockIndex) { return true; });
  keep_strongest(likely_blocks, std::ssize(blocks) + count);
  loss_.reserve_columns(list_columns(likely_blocks));
}

bool GlmPathSolver::add_candidates(double threshold, double l1) {
  if (is_complete()) return false;
  std::vector<BlockIndex> blocks =
      find_excluded_blocks([&](BlockIndex block) { return entry_strengths_[block] > threshold; });
  const linalg::Vector& coefs = newton_.point().coefs;
  const std::int64_t nonzero_count = std::ssize(coefs) - std::ranges::count(coefs, 0.0);
  const double mean_group_size = double(loss_.scales().size()) / double(groups_.size());
  const auto max_count = std::int64_t(
      std::ceil(double(std::max(kMinBatchCoordinates, nonzero_count)) / mean_group_size));
  const bool omits_violators = std::ranges::count_if(blocks, [&](BlockIndex block) {
                                 return entry_strengths_[block] > l1;
                               }) > max_count;
  keep_strongest(blocks, max_count);

  const double column_count =
      double(blocks_.size() + blocks.size()) * mean_group_size / loss_.output_count();
  if (!blocks.empty() && loss_.prefers_all_columns(std::int64_t(column_count))) {
    add_all_blocks();
    return false;
  }
  reserve_likely_columns(blocks);
  add_blocks(blocks);
  return omits_violators;
}

void GlmPathSolver::prune_blocks(double threshold) {
  if (!newton_.is_rebuild_due()) return;
  const std::size_t intercept_count = has_intercepts_ ? loss_.output_count() : 0;
  std::vector<std::int32_t> kept_coordinates(intercept_count);
  std::iota(kept_coordinates.begin(), kept_coordinates.end(), 0);
  std::vector<BlockIndex> kept_blocks;
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    const GroupPenalty::Group& group = penalty_.groups()[intercept_count + i];
    if (group.l1_factor > 0 && entry_strengths_[blocks_[i]] < threshold &&
        penalty_.is_zero(group, newton_.point().coefs))
      continue;
    kept_blocks.push_back(blocks_[i]);
    for (std::int64_t j = group.coordinates.first; j < group.coordinates.last; ++j)
      kept_coordinates.push_back(std::int32_t(j));
  }
  if (kept_blocks.size() == blocks_.size()) return;
  for (const BlockIndex block : blocks_) is_member_[block] = false;
  blocks_.clear();
  coordinates_.clear();
  penalty_.clear_groups();
  append_intercepts();
  for (const BlockIndex block : kept_blocks) append_block(block);
  loss_.set_coordinates(coordinates_);
  newton_.keep_coordinates(kept_coordinates);
}

double GlmPathSolver::update_entry_strengths(double l1) {
  entry_strengths_.resize(is_member_.size());
  const auto write_strengths = [&](int output, const ColumnGradient& gradient) {
    groups_.compute_entry_strengths(
        gradient, std::span(entry_strengths_).subspan(output * groups_.size(), groups_.size()),
        execution_);
  };
  const std::vector<ColumnGradient> gradients =
      loss_.compute_full_gradient([&](const ColumnGradient& estimate) {
        write_strengths(0, estimate);
        std::vector<std::int32_t> columns;
        for (std::int64_t group = 0; group < groups_.size(); ++group) {
          if (entry_strengths_[group] >= kExitMargin * l1)
            std::ranges::copy(groups_.get_columns(group), std::back_inserter(columns));
        }
        return columns;
      });
  for (int output = 0; output < loss_.output_count(); ++output)
    write_strengths(output, gradients[output]);
  double max_strength = 0;
  for (std::size_t block = 0; block < is_member_.size(); ++block) {
    if (entry_strengths_[block] > max_strength && !is_member_[block])
      max_strength = entry_strengths_[block];
  }
  return max_strength;
}

}  // namespace inshi::linear
