// The nonsmooth part of a GLM's objective, on the working set: the bounds, and
//
//     Σ_groups (l1 ‖b_g‖₂ + ½ l2 ‖b_g‖₂²)
//
// where a group's l1 and l2 are its factors times the common strengths. Without groups, each
// coordinate is a group of one. A `diagonal` below is that of the loss's Hessian.
#pragma once

#include "solvers/linear/glm/smooth_loss.hpp"

namespace inshi::linear {

class GroupPenalty {
 public:
  struct Group {
    Range coordinates;
    double l1_factor;
    double l2_factor;
  };
  struct Bounds {
    double lower;
    double upper;
  };

  /// The bounds of a group of several coordinates must be zero or infinite.
  void add_group(std::span<const Bounds> bounds, double l1_factor, double l2_factor);
  void clear_groups();
  void set_strengths(double l1, double l2);

  std::span<const Group> groups() const { return groups_; }
  std::int64_t coordinate_count() const { return std::ssize(bounds_); }
  double get_l1(const Group& group) const { return l1_ * group.l1_factor; }
  double get_l2(const Group& group) const { return l2_ * group.l2_factor; }
  /// Whether it has no bounds and no group of several coordinates.
  bool is_elastic_net() const { return is_elastic_net_; }
  bool has_l2() const { return l2_ > 0; }
  std::int64_t count_unpenalized() const;
  bool is_zero(const Group& group, const linalg::Vector& coefs) const;

  /// penalty(to) − penalty(from), without cancellation.
  double compute_change(const linalg::Vector& from, const linalg::Vector& to) const;
  /// The minimizer of the penalty plus the quadratic model at `point` whose Hessian is `diagonal`.
  linalg::Vector take_proximal_step(const Point& point, const linalg::Vector& diagonal) const;
  /// The decrease of that model in its step to `minimizer`, to within a factor. It estimates how
  /// far the objective is above its minimum, if the coordinates are uncorrelated.
  double estimate_decrease(const linalg::Vector& coefs, const linalg::Vector& minimizer,
                           const linalg::Vector& diagonal) const;
  /// An upper bound on the objective minus its minimum. The dual point is the scores' gradient
  /// times a scale of at most `max_dual_scale`. An unpenalized coordinate has no finite dual term,
  /// and adds its squared Newton decrement.
  double compute_duality_gap(const Point& point, const linalg::Vector& diagonal,
                             double max_dual_scale = 1) const;

  // The face of `coefs` is the set of points with the same zero groups, signs and active bounds.
  // The penalty is smooth on it.

  /// For each coordinate, whether it can move within the face.
  std::vector<std::uint8_t> find_free_coordinates(const linalg::Vector& coefs) const;
  /// The objective's subgradient of least norm.
  linalg::Vector compute_subgradient(const Point& point) const;
  /// Adds the penalty's Hessian on the face × `vector` to `product`.
  void add_hessian_product(const linalg::Vector& coefs, const linalg::Vector& vector,
                           linalg::Vector& product) const;
  /// Multiplies `vector` by the inverse of `diagonal` + the penalty's Hessian, on the free
  /// coordinates. The others become zero.
  void precondition(const linalg::Vector& coefs, const linalg::Vector& diagonal,
                    std::span<const std::uint8_t> is_free, linalg::Vector& vector) const;
  /// Clips `target` to the bounds, and zeroes each group that has reached zero on the way from
  /// `coefs`. Returns whether that changed it.
  bool project_onto_face(const linalg::Vector& coefs, linalg::Vector& target) const;
  void clip_to_bounds(linalg::Vector& coefs) const;

 private:
  /// `value`, or zero if a bound at zero blocks coordinate j from moving in its direction.
  double clip_direction(std::int64_t j, double value) const {
    return (value > 0 ? bounds_[j].upper : bounds_[j].lower) == 0 ? 0 : value;
  }
  void shrink_group(const Group& group, const linalg::Vector& diagonal,
                    linalg::Vector& values) const;
  /// The largest scale of the dual point at which no group's correlation exceeds its l1.
  double compute_feasible_scale(const Point& point) const;
  double compute_scaled_gap(const Point& point, const linalg::Vector& diagonal,
                            double dual_scale) const;

  std::vector<Group> groups_;
  std::vector<Bounds> bounds_;
  bool is_elastic_net_ = true;
  double l1_ = 0;
  double l2_ = 0;
};

}  // namespace inshi::linear
