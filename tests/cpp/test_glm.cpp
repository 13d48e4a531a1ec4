// Checks the generalized linear models against finite differences and their optimality conditions.
#include <algorithm>
#include <numeric>
#include <random>

#include "inshi/glm.hpp"
#include "kernels/glm_kernels.hpp"
#include "kernels/kernels.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

constexpr std::array kGlmLosses = {"squared", "logistic", "multinomial", "poisson",
                                   "gamma",   "tweedie",  "cox"};

/// Random rows for one loss. The columns' densities run from 1 down to a quarter, and every third
/// column has only zeros and ones.
struct GlmExample {
  GlmExample(std::string_view loss_name, int row_count, int column_count)
      : objective(create_objective(loss_name, {.class_count = 3})),
        row_count(row_count),
        column_count(column_count) {
    std::mt19937 random(row_count);
    std::normal_distribution<double> normal;
    for (int row = 0; row < row_count; ++row) {
      for (int column = 0; column < column_count; ++column) {
        const bool has_entry = random() % (1 + column % 4) == 0;
        dense.push_back(!has_entry ? 0 : column % 3 == 2 ? 1 : normal(random));
        if (!has_entry) continue;
        indices.push_back(column);
        values.push_back(dense.back());
      }
      offsets.push_back(std::int32_t(values.size()));
      targets.push_back(make_target(dense[row * column_count] + normal(random)));
      weights.push_back(double(random() % 3));
      events.push_back(random() % 4 > 0);
    }
  }

  double make_target(double score) const {
    if (objective->is_classification())
      return (score > 0) + (objective->output_count() > 1 && score > 1);
    return objective->loss() == Loss::squared ? score : std::ceil(std::exp(score));
  }
  GlmData make_data(bool is_sparse) const {
    return {is_sparse ? Matrix::sparse(column_count, offsets, indices, values)
                      : Matrix::dense(row_count, column_count, dense),
            {targets, weights,
             objective->task() == TaskType::survival ? events : std::span<const double>()}};
  }
  /// One solution of `path`, as `differentiate_glm` takes it.
  std::vector<double> get_parameters(const GlmPath& path, std::size_t index) const {
    const int output_count = objective->output_count();
    std::vector<double> parameters(output_count * (column_count + 1));
    for (int k = 0; k < output_count; ++k) {
      const std::size_t model = index * output_count + k;
      parameters[k * (column_count + 1)] = path.intercepts[model];
      for (std::size_t j = 0; j < path.columns.size(); ++j) {
        parameters[k * (column_count + 1) + 1 + path.columns[j]] =
            path.coefs[model * path.columns.size() + j];
      }
    }
    return parameters;
  }

  std::unique_ptr<Objective> objective;
  int row_count;
  int column_count;
  std::vector<double> dense;
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::vector<double> targets;
  std::vector<double> weights;
  std::vector<double> events;
};

/// Checks the group lasso's conditions, for groups of `group_size` consecutive columns.
void check_glm_optimality(const GlmExample& example, const GlmPath& path, std::size_t index,
                          int group_size) {
  const std::vector<double> parameters = example.get_parameters(path, index);
  const std::vector<double> gradient =
      differentiate_glm(*example.objective, example.make_data(false), {}, parameters).gradient;
  const double total_weight = std::reduce(example.weights.begin(), example.weights.end());
  const double l1 = total_weight * path.alphas[index] * std::sqrt(group_size);
  const auto compute_norm = [&](const double* first) {
    return std::sqrt(std::inner_product(first, first + group_size, first, 0.0));
  };
  CHECK(path.converged[index]);
  for (std::size_t intercept = 0; intercept < parameters.size();
       intercept += example.column_count + 1) {
    testing::check_near(gradient[intercept], 0, 1e-4 * l1);
    for (std::size_t first = intercept + 1; first <= intercept + example.column_count;
         first += group_size) {
      const double norm = compute_norm(&parameters[first]);
      CHECK(compute_norm(&gradient[first]) <= l1 * (1 + 1e-4));
      for (std::size_t j = first; j < first + group_size && norm > 0; ++j)
        testing::check_near(gradient[j], -l1 * parameters[j] / norm, 1e-4 * l1);
    }
  }
}

}  // namespace

TEST(vectorized_exp_and_log_match_the_standard_library) {
  const std::string initial_level = simd_level();
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    std::vector<double> arguments(4001);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = 299 * std::pow((double(i) - 2000) / 2000, 3);
    std::vector<double> values = arguments;
    kernels::get_active().glm->compute_exponentials(values.data(), values.size());
    std::vector<double> logarithms = values;
    kernels::get_active().glm->compute_logarithms(logarithms.data(), logarithms.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      testing::check_near(values[i] / std::exp(arguments[i]), 1, 1e-15);
      testing::check_near(logarithms[i], std::log(values[i]), 1e-15 * std::abs(arguments[i]));
    }
  }
  set_simd_level(initial_level);
}

TEST(glm_derivatives_match_finite_differences) {
  constexpr double kStep = 1e-5;
  for (const char* loss_name : kGlmLosses) {
    const GlmExample example(loss_name, 40, 4);
    const std::vector<double> centers = {0.5, -1, 0, 2};
    std::vector<double> parameters(example.objective->output_count() * 5);
    for (std::size_t j = 0; j < parameters.size(); ++j) parameters[j] = 0.3 * std::sin(double(j));
    const GlmDerivatives actual =
        differentiate_glm(*example.objective, example.make_data(true), centers, parameters);
    for (std::size_t j = 0; j < parameters.size(); ++j) {
      const auto differentiate_after = [&](double step) {
        std::vector<double> moved = parameters;
        moved[j] += step;
        return differentiate_glm(*example.objective, example.make_data(false), centers, moved);
      };
      const GlmDerivatives above = differentiate_after(kStep);
      const GlmDerivatives below = differentiate_after(-kStep);
      testing::check_near(actual.gradient[j], (above.loss - below.loss) / (2 * kStep), 1e-5);
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        testing::check_near(actual.hessian[j * parameters.size() + i],
                            (above.gradient[i] - below.gradient[i]) / (2 * kStep), 1e-5);
      }
    }
  }
}

TEST(glm_paths_meet_their_optimality_conditions) {
  const std::vector<double> fractions = {1, 0.7, 0.4};
  for (const char* loss_name : kGlmLosses) {
    for (const auto& [row_count, column_count] : {std::pair(90, 12), std::pair(30, 150)}) {
      const GlmExample example(loss_name, row_count, column_count);
      for (const auto& [group_size, is_sparse] :
           {std::pair(1, false), std::pair(1, true), std::pair(3, false)}) {
        std::vector<std::int32_t> groups(column_count);
        for (int column = 0; column < column_count; ++column) groups[column] = column / group_size;
        const GlmPath path = fit_glm(*example.objective, example.make_data(is_sparse),
                                     {fractions, true}, {.groups = groups, .tolerance = 1e-9});
        CHECK(!path.columns.empty());
        check_glm_optimality(example, path, 0, group_size);
        check_glm_optimality(example, path, 2, group_size);
      }
    }
  }
}

TEST(a_screened_glm_path_misses_no_column_at_any_thread_count) {
  const GlmExample example("logistic", 64, 4200);
  std::vector<double> fractions(12);
  for (std::size_t i = 0; i < fractions.size(); ++i) fractions[i] = std::pow(0.93, double(i));
  const auto fit = [&](int thread_count) {
    return fit_glm(*example.objective, example.make_data(false), {fractions, true},
                   {.tolerance = 1e-9}, {thread_count});
  };
  const GlmPath path = fit(1);
  CHECK(fit(2).coefs == path.coefs);
  for (std::size_t index = 0; index < fractions.size(); ++index) {
    const std::vector<double> parameters = example.get_parameters(path, index);
    std::vector<double> gradient(example.column_count);
    for (int row = 0; row < example.row_count; ++row) {
      const double* const x = &example.dense[row * example.column_count];
      const double score =
          std::inner_product(x, x + example.column_count, &parameters[1], parameters[0]);
      const double residual =
          example.weights[row] * (1 / (1 + std::exp(-score)) - example.targets[row]);
      for (int column = 0; column < example.column_count; ++column)
        gradient[column] += residual * x[column];
    }
    const auto [lowest, highest] = std::ranges::minmax(gradient);
    const double total_weight = std::reduce(example.weights.begin(), example.weights.end());
    testing::check_near(std::max(highest, -lowest) / total_weight / path.alphas[index], 1, 1e-3);
  }
}

TEST(a_glm_fold_scores_its_test_rows) {
  const GlmExample example("poisson", 60, 5);
  std::vector<std::int64_t> rows(60);
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<Fold> folds = {{std::span(rows).first(40), std::span(rows).last(20)}};
  const std::vector<double> alphas = {0.1};
  const GlmCrossValidation result =
      cross_validate_glm(*example.objective, example.make_data(true), folds, {alphas});
  GlmExample test_rows("poisson", 60, 5);
  std::fill_n(test_rows.weights.begin(), 40, 0);
  const double loss = differentiate_glm(*example.objective, test_rows.make_data(false), {},
                                        example.get_parameters(result.fold_paths[0], 0))
                          .loss;
  testing::check_near(result.scores[0],
                      2 * loss / std::reduce(test_rows.weights.begin(), test_rows.weights.end()),
                      1e-10);
}
