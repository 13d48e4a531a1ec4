// Collects the solutions of a path, and converts them to the units of X.
#pragma once

#include "solvers/linear/glm/column_groups.hpp"
#include "solvers/linear/solvers.hpp"

namespace inshi::linear {

class GlmPathBuilder {
 public:
  /// `loss` and `groups` must outlive the builder. Unless `keeps_intercepts`, they are all zero.
  GlmPathBuilder(const SmoothLoss& loss, const ColumnGroups& groups, bool keeps_intercepts)
      : loss_(loss), groups_(groups), keeps_intercepts_(keeps_intercepts) {}

  /// `point` has an element for each of `coordinates`.
  void add_solution(double alpha, std::span<const Coordinate> coordinates, const Point& point,
                    const Certificate& certificate);
  /// Call it once, after the last solution.
  GlmPath release_path();

 private:
  void center_classes();

  const SmoothLoss& loss_;
  const ColumnGroups& groups_;
  bool keeps_intercepts_;
  GlmPath path_;
  std::vector<std::vector<std::pair<Coordinate, double>>> solutions_;  // the nonzero coefficients
};

}  // namespace inshi::linear
