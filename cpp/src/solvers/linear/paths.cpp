#include "solvers/linear/paths.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::linear {
namespace {

/// Fills a relative grid if no column is correlated with the targets.
constexpr double kFallbackAlpha = 1e-15;
/// Ridge's relative grid runs from the first multiple of the sum of the columns' squared norms to
/// the second multiple of the smallest.
constexpr double kRidgeGridStart = 100;
constexpr double kRidgeGridEnd = 1e-5;
/// The Gram matrix of this many columns costs about as much as the passes over X that it saves.
constexpr std::int64_t kMaxCheapGramColumns = 96;

void check_nonnegative(const char* name, double value) {
  require(value >= 0 && std::isfinite(value), name, " must be finite and not negative, got ",
          value);
}

std::vector<double> make_ridge_grid(const Design& design, std::size_t alpha_count) {
  double total = 0;
  double smallest = kMaxLinearValue * kMaxLinearValue;
  for (const double squared_norm : design.squared_norms) {
    total += squared_norm;
    if (squared_norm > 0) smallest = std::min(smallest, squared_norm);
  }
  std::vector<double> alphas(alpha_count, kFallbackAlpha);
  if (total == 0) return alphas;
  const double first = kRidgeGridStart * total;
  const double step_count = std::max(1.0, double(alpha_count) - 1);
  for (std::size_t i = 0; i < alpha_count; ++i) {
    alphas[i] = first * std::pow(kRidgeGridEnd * smallest / first, double(i) / step_count);
  }
  return alphas;
}

}  // namespace

void check_options(std::span<const double> alphas, const LinearOptions& options,
                   std::int64_t column_count, std::int64_t target_count) {
  require(!alphas.empty(), "there must be at least one alpha");
  for (const double alpha : alphas) check_nonnegative("alpha", alpha);
  const double l1_ratio = options.l1_ratio.value_or(0);
  require(l1_ratio >= 0 && l1_ratio <= 1, "l1_ratio must be from 0 to 1, got ", l1_ratio);
  check_nonnegative("tol", options.tolerance);
  require(options.max_iterations > 0, "max_iter must be at least 1, got ", options.max_iterations);
  require(options.penalty_factors.empty() || std::ssize(options.penalty_factors) == column_count,
          "penalty_factor has ", options.penalty_factors.size(), " entries, but X has ",
          column_count, " columns");
  for (const double factor : options.penalty_factors) check_nonnegative("penalty_factor", factor);
  const std::int64_t coef_count = target_count * column_count;
  require(options.initial_coefs.empty() || std::ssize(options.initial_coefs) == coef_count,
          "there are ", options.initial_coefs.size(), " initial coefficients, expected ",
          coef_count, ": one for each column and target");
  for (const double coef : options.initial_coefs) {
    require(std::isfinite(coef), "the initial coefficients must be finite, got ", coef);
  }
}

void prepare_data(ValidatedData& data, std::span<const double> alphas,
                  const LinearOptions& options) {
  check_options(alphas, options, data.column_count(), data.target_count());
  require(options.intercept || data.column_offsets.empty(), "column_offsets requires an intercept");
  if (options.intercept) data.shift_large_mean_columns();
}

bool is_ridge(std::span<const double> alphas, const LinearOptions& options) {
  const bool has_l1_penalty = options.l1_ratio.value_or(0) != 0 && std::ranges::max(alphas) != 0;
  return !has_l1_penalty && !options.positive;
}

std::unique_ptr<Design> create_full_design(const ValidatedData& data, bool needs_gram,
                                           const LinearOptions& options, const Execution& execution,
                                           ProductCache& cache) {
  if (cache.gram && cache.gram->is_centered() != options.intercept) cache.gram.reset();
  if (!cache.gram && (needs_gram || data.column_count() <= kMaxCheapGramColumns) &&
      AugmentedGram::is_compact(data, 1)) {
    cache.gram = AugmentedGram::compute(data, options.intercept, execution);
  }
  auto design = Design::create(data, {.gram = cache.gram}, options, execution);
  cache.means.assign(design->means.begin(), design->means.end());
  cache.variances.resize(data.column_count());
  std::ranges::transform(design->squared_norms, design->scales, cache.variances.begin(),
                         [&](double squared_norm, double scale) {
                           return scale ? squared_norm / design->total_weight / scale / scale : 0;
                         });
  return design;
}

std::vector<double> resolve_alphas(const Alphas& alphas, const Design& design,
                                   const LinearOptions& options) {
  std::vector<double> values(alphas.values.begin(), alphas.values.end());
  if (!alphas.is_relative) return values;
  if (!options.l1_ratio) return make_ridge_grid(design, values.size());
  require(*options.l1_ratio != 0,
          "if l1_ratio is 0, no alpha makes every coefficient zero, so give the alphas explicitly");
  // The margin for rounding error makes the first solution exactly zero.
  const double max_alpha = compute_max_alpha(design, options) * (1 + 1e-14);
  for (double& alpha : values) alpha = max_alpha > 0 ? alpha * max_alpha : kFallbackAlpha;
  return values;
}

std::vector<PathSolution> solve_paths(Design& design, std::span<const double> alphas,
                                      const LinearOptions& options, bool certify,
                                      const std::optional<StoredDualMatrix>& dual_matrix) {
  if (is_ridge(alphas, options)) {
    linalg::Vector ridge_alphas(alphas.begin(), alphas.end());
    for (double& alpha : ridge_alphas) alpha *= options.l1_ratio ? design.total_weight : 1;
    absorb_penalty_factors(design, ridge_alphas, options);
    return solve_ridge(design, ridge_alphas, options, certify, dual_matrix);
  }
  LinearOptions solver_options = options;
  if (!options.l1_ratio) solver_options.tolerance *= options.tolerance;
  std::vector<PathSolution> solutions;
  solutions.reserve(design.data.target_count());
  for (std::int64_t target = 0; target < design.data.target_count(); ++target) {
    solutions.push_back(solve_elastic_net(design, target, alphas, solver_options));
  }
  return solutions;
}

}  // namespace inshi::linear
