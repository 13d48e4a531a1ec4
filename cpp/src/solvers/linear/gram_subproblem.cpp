// `Subproblem` on the working set's Gram matrix. Its Newton step is an exact active-set step, with
// a Cholesky factor that is updated as the support changes, and is kept from one α to the next.
#include <algorithm>
#include <utility>

#include "linalg/cholesky.hpp"
#include "solvers/linear/subproblem.hpp"

namespace inshi::linear {
namespace {

/// The Hessian's diagonal is increased by this fraction. Along a combination of linearly dependent
/// columns the step is then huge but finite, and stops where one of them reaches zero.
constexpr double kHessianDamping = 1e-13;
/// Marks a variable that has been removed from the Cholesky factor.
constexpr std::int32_t kRemoved = -1;
/// A matrix product does this many multiply-adds in the time of a memory-bound one.
constexpr double kMatrixProductSpeedup = 4;

class GramSubproblem final : public Subproblem {
 public:
  GramSubproblem(CoordinateState& state, const linalg::DenseMatrix& gram,
                 const Execution& execution)
      : Subproblem(state, execution), gram_(gram) {}

  void recompute_residual() override {
    linalg::Vector gram_times_coefs(state_.size());
    linalg::accumulate_rows(gram_.view_rows(), state_.coefs.data(), gram_times_coefs.data(),
                            execution_);
    std::ranges::transform(state_.target_correlations, gram_times_coefs,
                           state_.correlations.begin(), std::minus());
    update_residual_norm();
  }

  void keep_coordinates(linalg::IndexSpan ascending_indices) override {
    if (is_factor_stale()) clear_factor();
    remove_zeros_from_factor();
    for (std::int32_t& j : coordinates_) {
      if (j == kRemoved) continue;
      j = std::int32_t(std::ranges::lower_bound(ascending_indices, j) - ascending_indices.begin());
    }
    Subproblem::keep_coordinates(ascending_indices);
    factored_l2_ = state_.l2;
  }

 private:
  void update_residual_norm() {
    state_.residual_squared_norm = std::max(
        0.0, state_.target_squared_norm - linalg::dot(state_.coefs, state_.target_correlations) -
                 linalg::dot(state_.coefs, state_.correlations));
  }

  /// Coordinate updates are applied to the correlations in batches, to make fewer passes over them.
  void run_sweep() override {
    constexpr std::size_t kBatchSize = 4;
    std::int32_t pending_coordinates[kBatchSize];
    double pending_decreases[kBatchSize];
    std::size_t pending_count = 0;
    const auto apply_pending = [&] {
      linalg::get_typed_kernels<double>().accumulate_rows(
          gram_.view_rows({pending_coordinates, pending_count}), pending_decreases,
          state_.correlations.data());
      pending_count = 0;
    };
    for (std::int32_t j = 0; j < state_.size(); ++j) {
      double correlation = state_.correlations[j];
      for (std::size_t i = 0; i < pending_count; ++i) {
        correlation += pending_decreases[i] * gram_[pending_coordinates[i]][j];
      }
      const double coef = state_.minimize_coordinate(j, correlation);
      if (coef == state_.coefs[j]) continue;
      pending_coordinates[pending_count] = j;
      pending_decreases[pending_count] = state_.coefs[j] - coef;
      state_.coefs[j] = coef;
      if (++pending_count == kBatchSize) apply_pending();
    }
    apply_pending();
    update_residual_norm();
  }

  double count_nonzeros() const {
    return double(state_.size() - std::ranges::count(state_.coefs, 0.0));
  }
  double estimate_sweep_cost() const override {
    return (count_nonzeros() + 20) * double(state_.size());
  }

  /// Whether the L2 penalties have changed since the factorization.
  bool is_factor_stale() const {
    return std::ranges::any_of(coordinates_, [&](std::int32_t j) {
      return j != kRemoved && state_.l2[j] != factored_l2_[j];
    });
  }

  double estimate_newton_cost() const override {
    const double size = count_nonzeros();
    double kept_count = 0, leaving_count = 0;
    for (const std::int32_t j :
         is_factor_stale() ? linalg::IndexSpan() : linalg::IndexSpan(coordinates_)) {
      if (j == kRemoved) continue;
      if (state_.coefs[j] != 0) {
        ++kept_count;
      } else {
        ++leaving_count;
      }
    }
    const double append_cost =
        (size * size * size - kept_count * kept_count * kept_count) / 6 / kMatrixProductSpeedup;
    const double removal_cost = std::min(leaving_count, size / 12) * size * size / 2;
    return append_cost + removal_cost + 3 * size * size + 2 * estimate_sweep_cost();
  }

  double get_hessian(std::int32_t a, std::int32_t b) const {
    return a == b ? (1 + kHessianDamping) * (gram_[a][a] + state_.l2[a]) : gram_[a][b];
  }

  void clear_factor() {
    factor_.keep_variables({});
    coordinates_.clear();
  }

  void remove_zeros_from_factor() {
    for (std::int64_t i = std::ssize(coordinates_) - 1; i >= 0; --i) {
      if (coordinates_[i] == kRemoved || state_.coefs[coordinates_[i]] != 0) continue;
      factor_.remove_variable(i);
      coordinates_[i] = kRemoved;
    }
  }

  /// Makes `factor_` the Cholesky factor of the Hessian of the nonzero coefficients.
  void update_factor() {
    const auto leaving_count = std::ranges::count_if(
        coordinates_, [&](std::int32_t j) { return j != kRemoved && state_.coefs[j] == 0; });
    // Refactoring is cheaper than removing many variables.
    if (is_factor_stale() || 12 * leaving_count > std::ssize(coordinates_) + 100) clear_factor();
    remove_zeros_from_factor();
    if (16 * std::ranges::count(coordinates_, kRemoved) > std::ssize(coordinates_)) {
      std::vector<std::int32_t> kept;
      for (std::int32_t i = 0; i < std::ssize(coordinates_); ++i) {
        if (coordinates_[i] != kRemoved) kept.push_back(i);
      }
      factor_.keep_variables(kept);
      std::erase(coordinates_, kRemoved);
    }

    std::vector<std::uint8_t> is_factored(state_.size());
    for (const std::int32_t j : coordinates_) {
      if (j != kRemoved) is_factored[j] = true;
    }
    const std::int64_t old_size = std::ssize(coordinates_);
    for (std::int32_t j = 0; j < state_.size(); ++j) {
      if (state_.coefs[j] != 0 && !is_factored[j]) coordinates_.push_back(j);
    }
    // The smallest coefficients are the likeliest to become zero, and go last, where removal is
    // cheapest.
    std::ranges::stable_sort(coordinates_.begin() + old_size, coordinates_.end(), std::greater(),
                             [&](std::int32_t j) {
                               return state_.coefs[j] * state_.coefs[j] * state_.squared_norms[j];
                             });
    const auto write_row = [&](std::int64_t row, std::span<double> output) {
      const std::int32_t j = coordinates_[row];
      for (std::size_t i = 0; i < output.size(); ++i) {
        output[i] = j == kRemoved ? 0 : get_hessian(coordinates_[old_size + i], j);
      }
    };
    factor_.append_variables(std::ssize(coordinates_) - old_size, write_row, execution_);
    factored_l2_ = state_.l2;
  }

  /// A variable of the factor whose coefficient a step clips at zero.
  struct ClippedVariable {
    std::int64_t index;
    double correction;  // what clipping adds to its step
  };

  /// A multiple of the Newton direction, projected onto the current orthant.
  struct ProjectedStep {
    double step_size;
    std::vector<ClippedVariable> clipped;
    double objective_change;
  };

  /// `decrement` is <direction, negative_gradient>, the squared Newton decrement.
  ProjectedStep project_step(double step_size, const linalg::Vector& direction,
                             const linalg::Vector& negative_gradient, double decrement) const {
    ProjectedStep step = {step_size, {}, -step_size * (1 - step_size / 2) * decrement};
    for (std::int64_t i = 0; i < std::ssize(coordinates_); ++i) {
      const std::int32_t j = coordinates_[i];
      if (j == kRemoved || !state_.crosses_zero(j, step_size * direction[i] * (1 + 1e-15)))
        continue;
      const double correction = -state_.coefs[j] - step_size * direction[i];
      double hessian_term = correction * get_hessian(j, j) / 2;
      for (const ClippedVariable& other : step.clipped) {
        hessian_term += other.correction * get_hessian(j, coordinates_[other.index]);
      }
      step.objective_change += correction * (hessian_term - (1 - step_size) * negative_gradient[i]);
      step.clipped.push_back({i, correction});
    }
    return step;
  }

  /// The step to the first zero crossing always decreases the objective. A longer one removes
  /// several coefficients at once, so the step size is doubled for as long as the objective
  /// improves.
  ProjectedStep search_line(const linalg::Vector& direction,
                            const linalg::Vector& negative_gradient) const {
    double first_crossing = 1;
    for (std::int64_t i = 0; i < std::ssize(coordinates_); ++i) {
      const std::int32_t j = coordinates_[i];
      if (j != kRemoved && state_.crosses_zero(j, direction[i])) {
        first_crossing = std::min(first_crossing, -state_.coefs[j] / direction[i]);
      }
    }
    const double decrement = linalg::dot(direction, negative_gradient);
    ProjectedStep best = project_step(first_crossing, direction, negative_gradient, decrement);
    for (double step_size = first_crossing; step_size < 1;) {
      step_size = std::min(1.0, std::max(2 * step_size, first_crossing + 1e-300));
      ProjectedStep candidate = project_step(step_size, direction, negative_gradient, decrement);
      if (!(candidate.objective_change <= best.objective_change)) break;
      best = std::move(candidate);
    }
    return best;
  }

  void take_newton_step() override {
    update_factor();
    const std::int64_t size = std::ssize(coordinates_);
    linalg::Vector negative_gradient(size);
    for (std::int64_t i = 0; i < size; ++i) {
      if (coordinates_[i] == kRemoved) continue;
      negative_gradient[i] = state_.compute_negative_gradient(coordinates_[i]);
    }
    // Repeats on the smaller support until a step clips no coefficient.
    for (bool is_optimal = size == 0; !is_optimal;) {
      if (execution_.poll) execution_.poll();
      linalg::Vector direction = negative_gradient;
      factor_.solve(direction);
      const ProjectedStep step = search_line(direction, negative_gradient);
      if (!(step.objective_change <= 0)) break;
      for (std::int64_t i = 0; i < size; ++i) {
        const std::int32_t j = coordinates_[i];
        if (j == kRemoved) continue;
        state_.coefs[j] += step.step_size * direction[i];
        negative_gradient[i] *= 1 - step.step_size;
        for (const ClippedVariable& clipped : step.clipped) {
          negative_gradient[i] -= clipped.correction * gram_[coordinates_[clipped.index]][j];
        }
      }
      for (const ClippedVariable& clipped : step.clipped) {
        state_.coefs[coordinates_[clipped.index]] = 0;
        negative_gradient[clipped.index] = 0;
      }
      remove_zeros_from_factor();
      is_optimal = step.clipped.empty();
    }
    recompute_residual();
  }

  const linalg::DenseMatrix& gram_;
  linalg::Cholesky factor_{kHessianDamping / 2};
  std::vector<std::int32_t> coordinates_;  // of each variable of the factor, or `kRemoved`
  linalg::Vector factored_l2_;
};

}  // namespace

std::unique_ptr<Subproblem> create_gram_subproblem(CoordinateState& state,
                                                   const linalg::DenseMatrix& gram,
                                                   const Execution& execution) {
  return std::make_unique<GramSubproblem>(state, gram, execution);
}

}  // namespace inshi::linear
