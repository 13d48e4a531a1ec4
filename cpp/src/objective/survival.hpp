// The objective for censored times.
#pragma once

#include "inshi/objective.hpp"
#include "objective/likelihood.hpp"

namespace inshi::objective {

/// Cox's negative log partial likelihood. A prediction is the score: the log of a relative hazard.
class CoxObjective final : public Objective {
 public:
  CoxObjective()
      : Objective({.name = "cox",
                   .loss = Loss::cox,
                   .task = TaskType::survival,
                   .link = Link::identity,
                   .metrics = {Metric::deviance, Metric::concordance}}) {}

  std::unique_ptr<Likelihood> create_likelihood(const Response& response) const override {
    return create_cox_likelihood(response);
  }
};

}  // namespace inshi::objective
