// Checks the dense linear algebra of every instruction set against the definitions.
#include <random>

#include "linalg/cholesky.hpp"
#include "linalg/eigensystem.hpp"
#include "linalg/products.hpp"
#include "linalg/shifted_systems.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

/// The elements are small integers, so products of these matrices are exact even in float32.
linalg::DenseMatrix make_random_matrix(int row_count, int column_count) {
  std::mt19937 random(row_count * column_count);
  const linalg::DenseMatrix matrix(row_count, column_count);
  for (int row = 0; row < row_count; ++row) {
    for (double& element : matrix[row]) element = int(random() % 19) - 9;
  }
  return matrix;
}

template <class Check>
void for_each_simd_level(Check check) {
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    check();
  }
}

}  // namespace

TEST(matrix_products_equal_dot_products) {
  for_each_simd_level([] {
    for (const auto& [depth, width] : {std::pair{1, 1}, {131, 53}, {3, 541}}) {
      const linalg::DenseMatrix a = make_random_matrix(depth, width);
      const linalg::DenseMatrix b = make_random_matrix(depth, 7);
      const linalg::DenseMatrix a_columns = a.transpose();
      const linalg::DenseMatrix b_columns = b.transpose();
      const linalg::DenseMatrix gram64 =
          linalg::compute_gram(linalg::Operand::from_matrix(a), linalg::Precision::float64, {});
      const linalg::DenseMatrix gram32 = linalg::compute_gram(
          linalg::Operand::from_matrix(a_columns).transpose(), linalg::Precision::float32, {});
      const linalg::DenseMatrix product = linalg::multiply_matrices(a_columns, b, {});
      for (int i = 0; i < width; ++i) {
        for (int j = 0; j < width; ++j) {
          CHECK(gram64[i][j] == linalg::dot(a_columns[i], a_columns[j]));
          CHECK(gram32[i][j] == gram64[i][j]);
        }
        for (int j = 0; j < 7; ++j) CHECK(product[i][j] == linalg::dot(a_columns[i], b_columns[j]));
      }
    }
  });
}

TEST(cholesky_solves_after_appending_and_removing_variables) {
  for_each_simd_level([] {
    const linalg::DenseMatrix matrix = linalg::compute_gram(
        linalg::Operand::from_matrix(make_random_matrix(120, 90)), linalg::Precision::float64, {});
    std::vector<std::int32_t> variables;
    linalg::Cholesky factor(0);
    const auto append_range = [&](int first, int last) {
      for (int j = first; j < last; ++j) variables.push_back(j);
      const auto write_row = [&](std::int64_t row, std::span<double> output) {
        for (int j = first; j < last; ++j) output[j - first] = matrix[variables[row]][j];
      };
      factor.append_variables(last - first, write_row, {});
    };
    append_range(0, 45);
    for (const int removed : {44, 3}) {
      factor.remove_variable(removed);
      std::erase(variables, removed);
    }
    factor.keep_variables(variables);
    append_range(45, 46);
    append_range(46, 90);

    // With the row sums as the right-hand side, the solution is all ones.
    linalg::Vector solution;
    for (const int row : variables) {
      const double row_sum = std::reduce(matrix[row].begin(), matrix[row].end());
      solution.push_back(row_sum - matrix[row][3] - matrix[row][44]);
    }
    factor.solve(solution);
    for (const double element : solution) testing::check_near(element, 1, 1e-10);
  });
}

TEST(shifted_systems_match_a_cholesky_factor_for_each_shift) {
  for_each_simd_level([] {
    const linalg::Vector shifts = {1, 300};
    for (const int size : {1, 12, 13, 61}) {
      // The matrix has rank 20 at most, so some panels are only rounding error.
      const linalg::DenseMatrix gram =
          linalg::compute_gram(linalg::Operand::from_matrix(make_random_matrix(20, size)),
                               linalg::Precision::float64, {});
      const Execution execution;
      const linalg::ShiftedSystems systems(gram, shifts, execution);
      CHECK(systems.is_well_conditioned(1e-9));
      CHECK(size <= 20 || !systems.is_well_conditioned(0.01));
      const linalg::DenseMatrix identity(size, size);
      for (int i = 0; i < size; ++i) identity[i][i] = 1;
      const linalg::DenseMatrix solutions = systems.solve(identity);
      const linalg::DenseMatrix diagonals = systems.compute_inverse_diagonals();
      for (int shift = 0; shift < 2; ++shift) {
        const linalg::DenseMatrix shifted = gram.copy(execution);
        for (int i = 0; i < size; ++i) shifted[i][i] += shifts[shift];
        const linalg::Cholesky factor(shifted, 0, execution);
        for (int i = 0; i < size; ++i) {
          linalg::Vector expected(size);
          expected[i] = 1;
          factor.solve(expected);
          testing::check_near(diagonals[shift][i], expected[i], 1e-10);
          for (int j = 0; j < size; ++j) {
            testing::check_near(solutions[2 * i + shift][j], expected[j], 1e-10);
          }
        }
      }
    }
  });
}

TEST(eigenvectors_are_orthonormal_and_satisfy_the_eigenvalue_equation) {
  for_each_simd_level([] {
    for (const auto& [depth, size] : {std::pair{1, 1}, {5, 2}, {10, 37}, {90, 70}}) {
      const linalg::DenseMatrix a = make_random_matrix(depth, size);
      const linalg::DenseMatrix gram =
          linalg::compute_gram(linalg::Operand::from_matrix(a), linalg::Precision::float64, {});
      for (const linalg::Eigensystem& system :
           {linalg::compute_eigensystem(gram.transpose(), {}),
            linalg::orthogonalize_rows(a.transpose(), linalg::Vector(size, 100), {})}) {
        for (int i = 0; i < size; ++i) {
          for (int j = 0; j < size; ++j) {
            testing::check_near(linalg::dot(system.vectors[i], system.vectors[j]), i == j, 1e-12);
            testing::check_near(linalg::dot(gram[j], system.vectors[i]),
                                system.values[i] * system.vectors[i][j], 1e-9);
          }
        }
      }
    }
  });
}
