#include "solvers/linear/path_check.hpp"

#include <algorithm>

namespace inshi::linear {
namespace {

/// The basis grows until no correlation is uncertain by more than this fraction of its l1.
constexpr double kMaxUncertainty = 0.25;
/// The pass costs as much for any number of vectors up to a multiple of this.
constexpr std::int64_t kBasisSizeStep = 8;

/// Each solution is its coordinates × the basis, plus a remainder. Norms are those of Z × a vector.
struct PathBasis {
  linalg::DenseMatrix vectors;      // [basis][members], orthonormal
  linalg::DenseMatrix coordinates;  // [penalties][basis]
  linalg::Vector remainder_norms;   // [penalties]: upper bounds
};

/// Gram-Schmidt on the rows of `coefs`. Each pivot is the one whose remainder most exceeds its
/// element of `max_norms`.
PathBasis select_basis(const linalg::DenseMatrix& coefs, const linalg::DenseMatrix& gram,
                       const linalg::Vector& max_norms, const linalg::Vector& member_norms,
                       const Execution& execution) {
  const std::int64_t count = coefs.row_count();
  const linalg::DenseMatrix remainders = coefs.copy(execution);
  const linalg::DenseMatrix products = linalg::multiply_matrices(coefs, gram, execution);
  linalg::Vector rounding_errors;  // of each squared norm
  for (std::int64_t i = 0; i < count; ++i) {
    rounding_errors.push_back(kRelativeRoundoff *
                              std::pow(sum_scaled_norms(coefs[i], member_norms), 2));
  }

  PathBasis basis;
  for (std::int64_t size = 0; size < std::min(count, coefs.column_count()); ++size) {
    linalg::Vector excesses(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const double square = linalg::dot(remainders[i], products[i]);
      if (square > rounding_errors[i]) excesses[i] = std::sqrt(square) / max_norms[i];
    }
    const std::int64_t pivot = std::ranges::max_element(excesses) - excesses.begin();
    if (excesses[pivot] <= (size % kBasisSizeStep == 0 ? 1 : 0)) break;

    const double scale = 1 / std::sqrt(linalg::dot(remainders[pivot], products[pivot]));
    basis.vectors.resize(size + 1, coefs.column_count());
    basis.coordinates.resize(count, size + 1);
    linalg::Vector product(coefs.column_count());
    linalg::add_scaled(basis.vectors[size], scale, remainders[pivot]);
    linalg::add_scaled(product, scale, products[pivot]);
    for (std::int64_t i = 0; i < count; ++i) {
      const double coordinate = linalg::dot(remainders[i], product);
      basis.coordinates[i][size] = coordinate;
      linalg::add_scaled(remainders[i], -coordinate, basis.vectors[size]);
      linalg::add_scaled(products[i], -coordinate, product);
    }
  }

  // The updated products have lost digits, so the bounds use new ones.
  const linalg::DenseMatrix exact_products = linalg::multiply_matrices(remainders, gram, execution);
  for (std::int64_t i = 0; i < count; ++i) {
    const double rounding_error =
        kRelativeRoundoff * std::pow(sum_scaled_norms(remainders[i], member_norms), 2);
    basis.remainder_norms.push_back(
        std::sqrt(std::abs(linalg::dot(remainders[i], exact_products[i])) + rounding_error));
  }
  return basis;
}

}  // namespace

std::vector<std::int32_t> find_path_violators(const Design& design, const ElasticNetSolver& solver,
                                              const linalg::DenseMatrix& coefs,
                                              std::span<const ElasticNetPenalty> penalties,
                                              const LinearOptions& options) {
  const WorkingSet& working_set = solver.working_set();
  const Buffer<double> norms = compute_square_roots(design.squared_norms, design.execution);
  std::vector<std::int32_t> columns;
  double max_norm_ratio = 0;  // of a column's norm to its penalty factor
  for (const std::int32_t column : design.all_columns) {
    if (working_set.contains(column) || norms[column] == 0) continue;
    columns.push_back(column);
    max_norm_ratio = std::max(max_norm_ratio, norms[column] / get_penalty_factor(options, column));
  }
  if (columns.empty()) return columns;

  linalg::Vector max_norms;
  for (const auto [l1, l2] : penalties) max_norms.push_back(kMaxUncertainty * l1 / max_norm_ratio);
  const PathBasis basis =
      select_basis(coefs, *working_set.gram(), max_norms, solver.state().norms, design.execution);
  // [all columns][penalties]: the inner products with the parts of the fits that the basis spans
  const linalg::DenseMatrix products =
      basis.vectors.row_count() == 0
          ? linalg::DenseMatrix(design.column_count(), std::ssize(penalties))
          : linalg::multiply_matrices(
                multiply_dense_gram(design, working_set.columns(), basis.vectors),
                basis.coordinates.transpose(), design.execution);

  const CoordinateState& state = solver.state();
  const double rounding_tolerance = kRelativeRoundoff * std::sqrt(state.target_squared_norm);
  std::erase_if(columns, [&](std::int32_t column) {
    for (std::size_t i = 0; i < penalties.size(); ++i) {
      const double correlation = solver.target_correlations()[column] - products[column][i];
      const double bound = state.get_abs_correlation(correlation) +
                           norms[column] * (basis.remainder_norms[i] - rounding_tolerance);
      if (!(bound <= penalties[i].l1 * get_penalty_factor(options, column))) return false;
    }
    return true;
  });
  return columns;
}

}  // namespace inshi::linear
