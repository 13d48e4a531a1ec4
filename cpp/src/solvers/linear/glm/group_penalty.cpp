#include "solvers/linear/glm/group_penalty.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace inshi::linear {
namespace {

constexpr int kMaxSecularSteps = 50;
/// A correlation may exceed its l1 by this fraction, which is the rounding error of scaling it.
constexpr double kDualRoundoff = 1e-13;

/// Σ get_term(j) over the coordinates j of `range`.
template <class GetTerm>
double sum_over(Range range, GetTerm get_term) {
  double sum = 0;
  for (std::int64_t j = range.first; j < range.last; ++j) sum += get_term(j);
  return sum;
}

template <class GetElement>
double compute_norm(Range range, GetElement get_element) {
  if (range.size() == 1) return std::abs(get_element(range.first));
  return std::sqrt(sum_over(range, [&](std::int64_t j) { return std::pow(get_element(j), 2); }));
}

double compute_coef_norm(Range range, const linalg::Vector& coefs) {
  return compute_norm(range, [&](std::int64_t j) { return coefs[j]; });
}

double soft_threshold(double value, double threshold) {
  return std::abs(value) > threshold ? value - std::copysign(threshold, value) : 0;
}

}  // namespace

void GroupPenalty::add_group(std::span<const Bounds> bounds, double l1_factor, double l2_factor) {
  groups_.push_back(
      {{std::ssize(bounds_), std::ssize(bounds_) + std::ssize(bounds)}, l1_factor, l2_factor});
  bounds_.insert(bounds_.end(), bounds.begin(), bounds.end());
  is_elastic_net_ &=
      bounds.size() == 1 && std::isinf(bounds[0].lower) && std::isinf(bounds[0].upper);
}

void GroupPenalty::clear_groups() {
  groups_.clear();
  bounds_.clear();
  is_elastic_net_ = true;
}

void GroupPenalty::set_strengths(double l1, double l2) {
  l1_ = l1;
  l2_ = l2;
}

std::int64_t GroupPenalty::count_unpenalized() const {
  std::int64_t count = 0;
  for (const Group& group : groups_)
    count += get_l1(group) + get_l2(group) == 0 ? group.coordinates.size() : 0;
  return count;
}

bool GroupPenalty::is_zero(const Group& group, const linalg::Vector& coefs) const {
  return compute_coef_norm(group.coordinates, coefs) == 0;
}

double GroupPenalty::compute_change(const linalg::Vector& from, const linalg::Vector& to) const {
  double change = 0;
  for (const Group& group : groups_) {
    const double square_change = sum_over(
        group.coordinates, [&](std::int64_t j) { return (to[j] - from[j]) * (to[j] + from[j]); });
    if (square_change == 0) continue;
    const double norm_sum =
        compute_coef_norm(group.coordinates, from) + compute_coef_norm(group.coordinates, to);
    change += square_change * (get_l1(group) / norm_sum + get_l2(group) / 2);
  }
  return change;
}

/// Replaces v with the minimizer of Σ (½ h b² − v b) + l1 ‖b‖, where h = diagonal + l2. That is
/// b = v t / (h t + l1), whose norm t solves the secular equation ‖v / (h t + l1)‖ = 1.
void GroupPenalty::shrink_group(const Group& group, const linalg::Vector& diagonal,
                                linalg::Vector& values) const {
  const Range range = group.coordinates;
  const double l1 = get_l1(group);
  const double l2 = get_l2(group);
  for (std::int64_t j = range.first; j < range.last; ++j) values[j] = clip_direction(j, values[j]);
  double norm = 0;
  // The reciprocal of the left side is concave, so Newton's method ascends to the root.
  for (int step = compute_coef_norm(range, values) > l1 ? 0 : kMaxSecularSteps;
       step < kMaxSecularSteps; ++step) {
    double squared_ratio = 0;
    double slope = 0;
    for (std::int64_t j = range.first; j < range.last; ++j) {
      const double inverse = 1 / ((diagonal[j] + l2) * norm + l1);
      squared_ratio += std::pow(values[j] * inverse, 2);
      slope += std::pow(values[j] * inverse, 2) * inverse * (diagonal[j] + l2);
    }
    const double increase = squared_ratio * (std::sqrt(squared_ratio) - 1) / slope;
    if (!(increase > 1e-15 * norm)) break;
    norm += increase;
  }
  for (std::int64_t j = range.first; j < range.last; ++j)
    values[j] *= norm / ((diagonal[j] + l2) * norm + l1);
}

linalg::Vector GroupPenalty::take_proximal_step(const Point& point,
                                                const linalg::Vector& diagonal) const {
  linalg::Vector result(point.coefs.size());
  for (std::size_t j = 0; j < result.size(); ++j)
    result[j] = diagonal[j] * point.coefs[j] - point.gradient[j];
  for (const Group& group : groups_) {
    if (group.coordinates.size() > 1 && get_l1(group) > 0) {
      shrink_group(group, diagonal, result);
      continue;
    }
    for (std::int64_t j = group.coordinates.first; j < group.coordinates.last; ++j) {
      const double unbounded =
          soft_threshold(result[j], get_l1(group)) / (diagonal[j] + get_l2(group));
      result[j] = std::clamp(unbounded, bounds_[j].lower, bounds_[j].upper);
    }
  }
  return result;
}

double GroupPenalty::estimate_decrease(const linalg::Vector& coefs, const linalg::Vector& minimizer,
                                       const linalg::Vector& diagonal) const {
  double decrease = 0;
  for (const Group& group : groups_) {
    decrease += sum_over(group.coordinates, [&](std::int64_t j) {
      return (diagonal[j] + get_l2(group)) * std::pow(minimizer[j] - coefs[j], 2) / 2;
    });
  }
  return decrease;
}

double GroupPenalty::compute_feasible_scale(const Point& point) const {
  double scale = 1;
  for (const Group& group : groups_) {
    if (get_l1(group) == 0) continue;
    const double norm = compute_norm(group.coordinates, [&](std::int64_t j) {
      const double correlation = -point.gradient[j] - get_l2(group) * point.coefs[j];
      const bool is_blocked =
          point.coefs[j] == (correlation > 0 ? bounds_[j].upper : bounds_[j].lower);
      return is_blocked ? 0 : correlation;
    });
    if (scale * norm > get_l1(group)) scale = get_l1(group) / norm;
  }
  return scale;
}

/// The gap is a sum of Fenchel–Young terms. A group's is P(b) + P*(v) − v·b, for its scaled
/// correlations v. The loss's is zero at a scale s of 1, and convex in s, so it is at most
/// (1 − s) × the loss. For every separable family it is also at most (1 − s)² χ².
double GroupPenalty::compute_scaled_gap(const Point& point, const linalg::Vector& diagonal,
                                        double dual_scale) const {
  const double shortfall = 1 - dual_scale;
  double gap = shortfall > 0
                   ? shortfall * std::min(std::max(point.loss, 0.0), shortfall * point.chi_square)
                   : 0;
  const auto get_correlation = [&](std::int64_t j) { return -dual_scale * point.gradient[j]; };
  for (const Group& group : groups_) {
    const Range range = group.coordinates;
    const double l1 = get_l1(group);
    const double l2 = get_l2(group);
    if (l1 + l2 == 0) {
      gap += sum_over(range, [&](std::int64_t j) {
        const double target = std::clamp(point.coefs[j] - point.gradient[j] / diagonal[j],
                                         bounds_[j].lower, bounds_[j].upper);
        return point.gradient[j] * (point.coefs[j] - target);
      });
      continue;
    }
    const double norm = compute_coef_norm(range, point.coefs);
    gap += norm * (l1 + l2 * norm / 2) -
           sum_over(range, [&](std::int64_t j) { return get_correlation(j) * point.coefs[j]; });
    const double excess =
        compute_norm(range, [&](std::int64_t j) { return clip_direction(j, get_correlation(j)); }) -
        l1;
    if (excess <= kDualRoundoff * l1) continue;
    // P*(v) is the maximum of excess × t − ½ l2 t², over the norms t that the bounds allow.
    const Bounds& bounds = bounds_[range.first];
    const double limit = get_correlation(range.first) > 0 ? bounds.upper : -bounds.lower;
    const double best_norm = range.size() == 1 ? std::min(excess / l2, limit) : excess / l2;
    if (std::isinf(best_norm)) return best_norm;
    gap += best_norm * (excess - l2 * best_norm / 2);
  }
  return std::max(gap, 0.0);
}

double GroupPenalty::compute_duality_gap(const Point& point, const linalg::Vector& diagonal,
                                         double max_dual_scale) const {
  const double feasible_scale = std::min(compute_feasible_scale(point), max_dual_scale);
  const double gap = compute_scaled_gap(point, diagonal, feasible_scale);
  // With an L2 penalty every dual point is feasible.
  if (l2_ == 0 || feasible_scale == max_dual_scale) return gap;
  return std::min(gap, compute_scaled_gap(point, diagonal, max_dual_scale));
}

std::vector<std::uint8_t> GroupPenalty::find_free_coordinates(const linalg::Vector& coefs) const {
  std::vector<std::uint8_t> is_free(coefs.size());
  for (const Group& group : groups_) {
    if (get_l1(group) > 0 && is_zero(group, coefs)) continue;
    for (std::int64_t j = group.coordinates.first; j < group.coordinates.last; ++j) {
      is_free[j] = bounds_[j].lower < coefs[j] && coefs[j] < bounds_[j].upper;
    }
  }
  return is_free;
}

linalg::Vector GroupPenalty::compute_subgradient(const Point& point) const {
  linalg::Vector result = point.gradient;
  for (const Group& group : groups_) {
    const Range range = group.coordinates;
    const double norm = compute_coef_norm(range, point.coefs);
    const double slope = norm > 0 ? get_l1(group) / norm + get_l2(group) : 0;
    for (std::int64_t j = range.first; j < range.last; ++j) {
      result[j] += slope * point.coefs[j];
      if (point.coefs[j] == (result[j] < 0 ? bounds_[j].upper : bounds_[j].lower)) result[j] = 0;
    }
    if (norm > 0) continue;
    const double gradient_norm = compute_coef_norm(range, result);
    const double fraction = gradient_norm > get_l1(group) ? 1 - get_l1(group) / gradient_norm : 0;
    for (std::int64_t j = range.first; j < range.last; ++j) result[j] *= fraction;
  }
  return result;
}

/// The norm of a nonzero group has the Hessian (I − b bᵀ / ‖b‖²) / ‖b‖.
void GroupPenalty::add_hessian_product(const linalg::Vector& coefs, const linalg::Vector& vector,
                                       linalg::Vector& product) const {
  for (const Group& group : groups_) {
    const Range range = group.coordinates;
    for (std::int64_t j = range.first; j < range.last; ++j) product[j] += get_l2(group) * vector[j];
    const double norm = range.size() > 1 ? compute_coef_norm(range, coefs) : 0;
    if (norm == 0) continue;
    const double radial =
        sum_over(range, [&](std::int64_t j) { return coefs[j] * vector[j]; }) / (norm * norm);
    const double curvature = get_l1(group) / norm;
    for (std::int64_t j = range.first; j < range.last; ++j)
      product[j] += curvature * (vector[j] - radial * coefs[j]);
  }
}

/// A group's block is a diagonal matrix minus one of rank one, which Sherman–Morrison inverts.
void GroupPenalty::precondition(const linalg::Vector& coefs, const linalg::Vector& diagonal,
                                std::span<const std::uint8_t> is_free,
                                linalg::Vector& vector) const {
  for (const Group& group : groups_) {
    const Range range = group.coordinates;
    const double norm = range.size() > 1 ? compute_coef_norm(range, coefs) : 0;
    const double curvature = norm > 0 ? get_l1(group) / norm : 0;
    const auto get_inverse = [&](std::int64_t j) {
      return is_free[j] ? 1 / (diagonal[j] + get_l2(group) + curvature) : 0;
    };
    double correction = 0;
    if (curvature > 0) {
      const auto get_numerator = [&](std::int64_t j) {
        return coefs[j] * vector[j] * get_inverse(j);
      };
      const auto get_denominator = [&](std::int64_t j) {
        return coefs[j] * coefs[j] * (diagonal[j] + get_l2(group)) * get_inverse(j);
      };
      correction = curvature * sum_over(range, get_numerator) / sum_over(range, get_denominator);
    }
    for (std::int64_t j = range.first; j < range.last; ++j)
      vector[j] = (vector[j] + correction * coefs[j]) * get_inverse(j);
  }
}

bool GroupPenalty::project_onto_face(const linalg::Vector& coefs, linalg::Vector& target) const {
  bool has_changed = false;
  for (const Group& group : groups_) {
    const Range range = group.coordinates;
    const bool reaches_zero = get_l1(group) > 0 && sum_over(range, [&](std::int64_t j) {
                                                     return coefs[j] * target[j];
                                                   }) <= 0;
    for (std::int64_t j = range.first; j < range.last; ++j) {
      const double projected =
          reaches_zero ? 0 : std::clamp(target[j], bounds_[j].lower, bounds_[j].upper);
      has_changed |= projected != target[j];
      target[j] = projected;
    }
  }
  return has_changed;
}

void GroupPenalty::clip_to_bounds(linalg::Vector& coefs) const {
  for (std::size_t j = 0; j < coefs.size(); ++j)
    coefs[j] = std::clamp(coefs[j], bounds_[j].lower, bounds_[j].upper);
}

}  // namespace inshi::linear
