// Cross-validation. If X is tall and dense and the folds partition its rows, one pass computes each
// test set's `AugmentedGram`. Sums of those give every fold's fit and its test errors.
#include <algorithm>

#include "runtime/errors.hpp"
#include "runtime/team.hpp"
#include "solvers/linear/paths.hpp"

namespace inshi::linear {
namespace {

constexpr std::int64_t kPredictionsPerBlock = 1 << 20;
/// A fold's elastic-net path on a small working set costs about as much as the Gram matrix of this
/// many columns, for each column of X.
constexpr std::int64_t kGramColumnsPerFold = 400;
/// The serial fraction of a fold whose time goes to products with X, and of any other.
constexpr double kProductSerialFraction = 0.1;
constexpr double kSolverSerialFraction = 0.5;

/// Whether the test sets partition the rows, and each training set lists all other rows, ascending.
bool is_partition(std::span<const Fold> folds, std::int64_t row_count, const Execution& execution) {
  std::vector<std::int32_t> test_folds(row_count, -1);
  std::int64_t test_row_count = 0;
  for (std::int32_t fold = 0; fold < std::ssize(folds); ++fold) {
    for (const std::int64_t row : folds[fold].test) {
      if (row < 0 || row >= row_count || test_folds[row] >= 0) return false;
      test_folds[row] = fold;
    }
    test_row_count += std::ssize(folds[fold].test);
  }
  std::atomic<bool> has_complements = true;
  parallel_for(execution, std::ssize(folds), [&](std::int64_t fold, const Worker&) {
    const auto [train, test] = folds[fold];
    const auto is_training_row = [&](std::int64_t row) {
      return row >= 0 && row < row_count && test_folds[row] != fold;
    };
    const bool is_complement =
        std::ssize(train) + std::ssize(test) == row_count &&
        std::ranges::all_of(train, is_training_row) &&
        std::ranges::adjacent_find(train, std::greater_equal()) == train.end();
    if (!is_complement) has_complements = false;
  });
  return test_row_count == row_count && has_complements;
}

/// The mean squared error at each α, from predictions for the test rows.
linalg::Vector compute_row_errors(const Design& design, const Fold& fold, std::int64_t target,
                                  const PathSolution& solution) {
  const Buffer<double> test_weights = design.data.make_weights(fold.test);
  std::vector<std::int32_t> test_rows;
  for (std::int32_t row = 0; row < design.data.row_count(); ++row) {
    if (test_weights[row] > 0) test_rows.push_back(row);
  }
  require(!test_rows.empty(), "a fold has no test row of weight above zero");
  const double total_test_weight = std::reduce(test_weights.begin(), test_weights.end());

  const linalg::DenseMatrix coefs = solution.coefs.transpose();
  linalg::Vector errors(coefs.column_count());
  const std::int64_t block_size = divide_up(kPredictionsPerBlock, std::ssize(errors));
  for (std::int64_t first = 0; first < std::ssize(test_rows); first += block_size) {
    const linalg::IndexSpan rows = linalg::IndexSpan(test_rows).subspan(
        first, std::min(block_size, std::ssize(test_rows) - first));
    const linalg::DenseMatrix predictions =
        design.predict(rows, solution.columns, coefs, design.execution);
    for (std::int64_t i = 0; i < predictions.row_count(); ++i) {
      const double y = design.data.get_target(target)[rows[i]] - design.target_means[target];
      const double weight = test_weights[rows[i]] / total_test_weight;
      for (std::size_t alpha = 0; alpha < errors.size(); ++alpha) {
        const double residual = y - predictions[i][alpha];
        errors[alpha] += weight * residual * residual;
      }
    }
  }
  return errors;
}

/// The same from the statistics of the test rows, unless that is inaccurate.
std::optional<linalg::Vector> try_gram_errors(const Design& design, const AugmentedGram& test_gram,
                                              std::int64_t target, const PathSolution& solution) {
  if (!design.gram || test_gram.row_count() == 0) return std::nullopt;
  const linalg::DenseMatrix residual_coefs(solution.coefs.row_count(),
                                           design.column_count() + design.data.target_count() + 1);
  for (std::int64_t alpha = 0; alpha < residual_coefs.row_count(); ++alpha) {
    residual_coefs[alpha][design.column_count() + target] = 1;
    for (std::size_t j = 0; j < solution.columns.size(); ++j) {
      const std::int32_t column = solution.columns[j];
      residual_coefs[alpha][column] = -solution.coefs[alpha][j] * design.scales[column];
    }
  }
  return test_gram.compute_mean_squares(residual_coefs, *design.gram, design.execution);
}

class CrossValidation {
 public:
  CrossValidation(const ValidatedData& data, std::span<const Fold> folds,
                  const LinearOptions& options)
      : data_(data), folds_(folds), options_(options) {}

  FoldErrors run(const Alphas& alphas, const Execution& execution, ProductCache& cache) {
    const std::int64_t fold_count = std::ssize(folds_);
    const bool is_gram_cheaper = is_ridge(alphas.values, options_) ||
                                 data_.column_count() <= kGramColumnsPerFold * fold_count;
    if (is_gram_cheaper && AugmentedGram::is_compact(data_, fold_count) &&
        is_partition(folds_, data_.row_count(), execution)) {
      test_grams_ = AugmentedGram::compute_for_folds(data_, folds_, options_.intercept, execution);
      cache.gram = AugmentedGram::merge(test_grams_, std::nullopt);
    }
    alphas_ = resolve_alphas(alphas, *create_full_design(data_, false, options_, execution, cache),
                             options_);
    errors_ = Buffer<double>(fold_count * data_.target_count() * alphas_.size());

    const std::int64_t parallel_count =
        count_parallel_folds(runtime::get_running_thread_count(execution));
    parallel_for(execution, parallel_count, [&](std::int64_t fold, const Worker& worker) {
      evaluate_fold(fold, {1, [&] { worker.throw_if_cancelled(); }});
    });
    for (std::int64_t fold = parallel_count; fold < fold_count; ++fold) {
      evaluate_fold(fold, execution);
    }
    return {alphas_, errors_, converged_};
  }

 private:
  /// One thread for each fold scales best, but the last few folds leave threads idle. By Amdahl's
  /// law, those may be faster in sequence, each on all threads.
  std::int64_t count_parallel_folds(int thread_count) const {
    const bool is_wide_or_sparse = data_.is_sparse() || data_.column_count() > data_.row_count();
    const bool is_mostly_products =
        test_grams_.empty() && (is_ridge(alphas_, options_) || !is_wide_or_sparse);
    const double serial_fraction =
        is_mostly_products ? kProductSerialFraction : kSolverSerialFraction;
    const std::int64_t remainder = std::ssize(folds_) % thread_count;
    const double relative_time = serial_fraction + (1 - serial_fraction) / thread_count;
    return std::ssize(folds_) - (double(remainder) * relative_time < 1 ? remainder : 0);
  }

  void evaluate_fold(std::int64_t fold, const Execution& execution) {
    DesignRows training_rows = {&folds_[fold]};
    if (!test_grams_.empty()) training_rows.gram = AugmentedGram::merge(test_grams_, fold);
    const auto design = Design::create(data_, std::move(training_rows), options_, execution);
    const std::vector<PathSolution> solutions = solve_paths(*design, alphas_, options_, false);
    for (std::int64_t target = 0; target < data_.target_count(); ++target) {
      const PathSolution& solution = solutions[target];
      if (!std::ranges::all_of(solution.certificates, &Certificate::converged)) converged_ = false;
      std::optional<linalg::Vector> errors;
      if (!test_grams_.empty())
        errors = try_gram_errors(*design, test_grams_[fold], target, solution);
      if (!errors) errors = compute_row_errors(*design, folds_[fold], target, solution);
      std::ranges::copy(*errors, &errors_[(fold * data_.target_count() + target) * alphas_.size()]);
    }
  }

  const ValidatedData& data_;
  std::span<const Fold> folds_;
  const LinearOptions& options_;
  std::vector<AugmentedGram> test_grams_;  // for each fold, or empty
  std::vector<double> alphas_;
  Buffer<double> errors_;
  std::atomic<bool> converged_ = true;
};

}  // namespace

FoldErrors evaluate_folds(const LinearData& linear_data, std::span<const Fold> folds,
                          const Alphas& alphas, const LinearOptions& options,
                          const Execution& execution, ProductCache& cache) {
  ValidatedData data(linear_data, execution);
  prepare_data(data, alphas.values, options);
  require(!folds.empty(), "there must be at least one fold");
  return runtime::compute_in_team(execution, [&] {
    return CrossValidation(data, folds, options).run(alphas, execution, cache);
  });
}

}  // namespace inshi::linear
