// The registry of objectives, and the inverse links.
#include "inshi/objective.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>
#include <string>

#include "objective/classification.hpp"
#include "objective/likelihood.hpp"
#include "objective/probit.hpp"
#include "objective/regression.hpp"
#include "objective/survival.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

template <class Type>
std::unique_ptr<Objective> construct_objective(const ObjectiveParameters& parameters) {
  if constexpr (std::is_default_constructible_v<Type>) {
    return std::make_unique<Type>();
  } else {
    return std::make_unique<Type>(parameters);
  }
}

/// In the order of `Loss`.
constexpr std::array kObjectiveFactories = {
    construct_objective<objective::SquaredObjective>,
    construct_objective<objective::LogisticObjective>,
    construct_objective<objective::HingeObjective>,
    construct_objective<objective::PoissonObjective>,
    construct_objective<objective::GammaObjective>,
    construct_objective<objective::TweedieObjective>,
    construct_objective<objective::MultinomialObjective>,
    construct_objective<objective::CoxObjective>,
};

/// The quoted names of the objectives for which `predicate` holds, for error messages.
template <class Predicate>
std::string join_objective_names(Predicate predicate) {
  std::string names;
  for (const Objective* objective : list_objectives()) {
    if (predicate(*objective)) names += concat(names.empty() ? "'" : ", '", objective->name(), "'");
  }
  return names;
}

}  // namespace

std::unique_ptr<Objective> create_objective(std::string_view name,
                                            const ObjectiveParameters& parameters) {
  const Loss loss = get_objective(name).loss();
  return kObjectiveFactories[int(loss)](parameters);
}

std::span<const Objective* const> list_objectives() {
  static const auto owners = [] {
    std::array<std::unique_ptr<Objective>, kObjectiveFactories.size()> result;
    std::ranges::transform(kObjectiveFactories, result.begin(),
                           [](auto create) { return create({}); });
    return result;
  }();
  static const auto objectives = [] {
    std::array<const Objective*, kObjectiveFactories.size()> result;
    std::ranges::transform(owners, result.begin(), [](const auto& owner) { return owner.get(); });
    return result;
  }();
  return objectives;
}

const Objective& get_objective(Loss loss) {
  for (const Objective* objective : list_objectives()) {
    if (objective->loss() == loss) return *objective;
  }
  fail("loss has the invalid value ", int(loss));
}

const Objective& get_objective(Loss loss, double power) {
  if (loss != Loss::tweedie) return get_objective(loss);
  require(power >= 1 && power <= 2, "power must be from 1 to 2, got ", power);
  static std::mutex mutex;
  static std::map<double, objective::TweedieObjective> by_power;
  const std::scoped_lock lock(mutex);
  return by_power.try_emplace(power, ObjectiveParameters{.power = power}).first->second;
}

const Objective& get_objective(std::string_view name) {
  for (const Objective* objective : list_objectives()) {
    if (objective->name() == name) return *objective;
  }
  fail("loss must be one of ", join_objective_names([](const Objective&) { return true; }),
       ", got '", name, "'");
}

bool is_supported(const Objective& objective, std::span<const Loss> supported_losses) {
  return std::ranges::find(supported_losses, objective.loss()) != supported_losses.end();
}

void check_supported(const Objective& objective, std::span<const Loss> supported_losses,
                     std::string_view solver_name) {
  const auto is_listed = [=](const Objective& candidate) {
    return is_supported(candidate, supported_losses);
  };
  if (is_listed(objective)) return;
  fail(solver_name, " does not support the ", objective.name(), " loss, only ",
       join_objective_names(is_listed));
}

std::unique_ptr<objective::Likelihood> Objective::create_likelihood(const Response&) const {
  fail("the linear models do not support the ", name(), " loss, which is not a likelihood");
}

LossDerivatives Objective::differentiate(float, float) const {
  fail("the factor models do not support the ", name(), " loss");
}

double Objective::apply_inverse_link(double score) const {
  switch (link()) {
    case Link::identity:
      return score;
    case Link::probit:
      return objective::normal_cdf(score);
    case Link::logit:
      return 1 / (1 + std::exp(-score));
    case Link::log:
      return std::exp(std::clamp(score, -kMaxLogMean, kMaxLogMean));
    case Link::softmax:
      fail("the softmax link needs the scores of all classes: call transform_scores");
  }
  fail("link has the invalid value ", int(link()));
}

void Objective::transform_scores(std::span<double> scores) const {
  if (link() == Link::identity) return;
  if (link() != Link::softmax) {
    for (double& score : scores) score = apply_inverse_link(score);
    return;
  }
  require(scores.size() % output_count() == 0, "scores must have ", output_count(),
          " columns, but has ", scores.size(), " elements");
  for (std::size_t first = 0; first < scores.size(); first += output_count()) {
    const auto row = scores.subspan(first, output_count());
    const double max_score = std::ranges::max(row);
    double total = 0;
    for (double& score : row) {
      score = std::exp(score - max_score);
      total += score;
    }
    for (double& score : row) score /= total;
  }
}

}  // namespace inshi
