// Checks the linear models, through the public API, against their optimality conditions.
#include <algorithm>
#include <numeric>
#include <random>

#include "inshi/inshi.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

struct CompressedArrays {
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
};

/// CSR arrays of a row-major matrix, or CSC arrays of a column-major one.
CompressedArrays compress_matrix(const std::vector<double>& dense, int inner_size) {
  CompressedArrays arrays;
  for (int i = 0; i < std::ssize(dense); ++i) {
    if (dense[i] != 0) {
      arrays.indices.push_back(i % inner_size);
      arrays.values.push_back(dense[i]);
    }
    if (i % inner_size == inner_size - 1) {
      arrays.offsets.push_back(std::int32_t(arrays.values.size()));
    }
  }
  return arrays;
}

/// A random regression problem. Half of X is zero, and X is stored in every layout.
struct RegressionProblem {
  RegressionProblem(int row_count, int column_count)
      : row_count(row_count),
        column_count(column_count),
        row_major(row_count * column_count),
        column_major(row_count * column_count),
        y(row_count) {
    std::mt19937 random(row_count);
    std::normal_distribution<double> normal;
    for (int row = 0; row < row_count; ++row) {
      double* const x = &row_major[row * column_count];
      for (int column = 0; column < column_count; ++column) {
        x[column] = random() % 2 ? 1 + normal(random) : 0;
        column_major[column * row_count + row] = x[column];
      }
      y[row] = x[0] - 2 * x[column_count - 1] + normal(random);
    }
    csr = compress_matrix(row_major, column_count);
    csc = compress_matrix(column_major, row_count);
  }

  std::vector<Matrix> get_matrices() const {
    return {Matrix::dense(row_count, column_count, row_major),
            Matrix::dense(row_count, column_count, column_major, Layout::column_major),
            Matrix::sparse(column_count, csr.offsets, csr.indices, csr.values),
            Matrix::sparse_columns(row_count, csc.offsets, csc.indices, csc.values)};
  }

  double compute_residual(int row, const double* coefs, double intercept) const {
    return y[row] - std::inner_product(coefs, coefs + column_count, &row_major[row * column_count],
                                       intercept);
  }

  int row_count;
  int column_count;
  std::vector<double> row_major, column_major, y;
  CompressedArrays csr, csc;
};

/// Checks the KKT conditions at the last α of `path`.
void check_kkt_conditions(const RegressionProblem& problem, const LinearPath& path,
                          double l1_ratio) {
  const double* coefs = &path.coefs[(path.alphas.size() - 1) * problem.column_count];
  std::vector<double> residuals;
  for (int row = 0; row < problem.row_count; ++row) {
    residuals.push_back(problem.compute_residual(row, coefs, path.intercepts.back()));
  }
  for (int column = 0; column < problem.column_count; ++column) {
    const double correlation = std::inner_product(
        residuals.begin(), residuals.end(), &problem.column_major[column * problem.row_count], 0.0);
    // This must be a subgradient of l1_ratio × |coefficient|.
    const double subgradient =
        correlation / problem.row_count / path.alphas.back() - (1 - l1_ratio) * coefs[column];
    const double expected = coefs[column] != 0 ? std::copysign(l1_ratio, coefs[column])
                                               : std::clamp(subgradient, -l1_ratio, l1_ratio);
    testing::check_near(subgradient, expected, 1e-5);
  }
}

}  // namespace

TEST(paths_satisfy_the_kkt_conditions) {
  const std::vector<double> alphas = {0.9, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1, 0.02};
  for (const RegressionProblem& problem :
       {RegressionProblem(9, 1), RegressionProblem(400, 110), RegressionProblem(60, 4500)}) {
    for (const Matrix& X : problem.get_matrices()) {
      for (const double l1_ratio : {1.0, 0.5, 0.0}) {
        const LinearPath path =
            fit_linear({X, problem.y}, {alphas}, {.l1_ratio = l1_ratio, .tolerance = 1e-12});
        CHECK(path.alphas == alphas);
        check_kkt_conditions(problem, path, l1_ratio);
      }
    }
  }
}

TEST(leave_one_out_equals_a_fold_with_one_test_row) {
  const std::vector<double> alphas = {3, 1e-15};
  for (const RegressionProblem& problem :
       {RegressionProblem(30, 6), RegressionProblem(12, 11), RegressionProblem(8, 20)}) {
    std::vector<std::int64_t> rows(problem.row_count);
    std::iota(rows.begin(), rows.end(), 0);
    const Fold fold = {std::span(rows).subspan(1), std::span(rows).first(1)};
    for (const Matrix& X : problem.get_matrices()) {
      const LinearOptions ridge = {.l1_ratio = {}};
      const Buffer<double> residuals =
          compute_leave_one_out_residuals({X, problem.y}, alphas, ridge);
      const FoldErrors expected = cross_validate({X, problem.y}, {&fold, 1}, {alphas}, ridge);
      for (const int alpha : {0, 1}) {
        testing::check_near(std::abs(residuals[alpha * problem.row_count]),
                            std::sqrt(expected.errors[alpha]), 1e-6);
      }
    }
  }
}

TEST(out_of_range_indices_are_rejected) {
  const std::vector<std::int32_t> offsets = {0, 1}, indices = {7};
  const std::vector<double> values = {1}, y = {1}, alphas = {1};
  testing::check_throws<std::invalid_argument>(
      [&] { fit_linear({Matrix::sparse(2, offsets, indices, values), y}, {alphas}); },
      "row 0 must ascend");
}
