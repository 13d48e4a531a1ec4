// Cox's partial likelihood, with Efron's rule for ties. A row's risk is weight × exp(score). At an
// event time, let S be the total risk of the rows at risk, and D that of the events, whose total
// weight is m. With d terms, the time's loss is
//
//     (m / d) Σ_{l < d} log(S − (l / d) D)  −  Σ_events weight × score
//
// Integer weights are frequencies, so d = m, as for repeated rows. Otherwise d counts the events.
#include <algorithm>
#include <cmath>
#include <limits>

#include "objective/likelihood.hpp"
#include "objective/risk_sets.hpp"

namespace inshi::objective {
namespace {

/// Weights are frequencies only while their events add at most this many terms.
constexpr double kMaxRepeatedEvents = 1 << 20;

/// The highest score is shifted to this, so that the risks can use the whole range of exp.
constexpr double kMaxShiftedScore = 0.9 * kernels::kMaxExponent;

struct EfronTerms {
  std::int64_t count;  ///< d
  double weight;       ///< m / d
};

/// The vectors of risks and of other row values here are in the order of `RiskSets::rows`.
class CoxLikelihood final : public Likelihood {
 public:
  explicit CoxLikelihood(const Response& response)
      : Likelihood(response), events_(response.events), sets_(response) {
    for (const std::int32_t row : sets_.rows) {
      sorted_weights_.push_back(weights_[row]);
      event_weights_.push_back(weights_[row] * events_[row]);
    }
    const bool has_frequencies =
        std::ranges::all_of(weights_, [](double weight) { return weight == std::floor(weight); }) &&
        linalg::dot(weights_, events_) <= double(row_count()) + kMaxRepeatedEvents;
    for (const Range events : sets_.tied_events) {
      double weight = 0;
      for (std::int64_t i = events.first; i < events.last; ++i) weight += event_weights_[i];
      const double count = has_frequencies ? weight : double(events.size());
      terms_.push_back({std::int64_t(count), weight / count});
      term_count_ += terms_.back().count;
      // The infimum has equal scores for the events, far above those of the other rows at risk.
      for (std::int64_t l = 0; l < terms_.back().count; ++l) {
        saturated_loss_ += weight / count * std::log(weight * (1 - double(l) / count));
      }
    }
  }

  bool is_separable() const override { return false; }
  std::optional<std::string> find_degeneracy() const override {
    if (!terms_.empty()) return std::nullopt;
    return "Cox's model needs an event, but every row with a positive sample_weight is censored";
  }
  linalg::Vector estimate_intercepts() const override { return {0}; }

  kernels::LossSums differentiate(Range, const linalg::DenseMatrix& scores,
                                  const linalg::DenseMatrix& gradients) const override {
    const Risks risks = compute_risks(scores[0]);
    linalg::Vector denominators = compute_denominators(risks.values);
    const std::span<double> gradient = gradients[0];
    write_expected_events(risks.values, denominators, gradient);
    for (std::int64_t row = 0; row < row_count(); ++row)
      gradient[row] -= weights_[row] * events_[row];

    kernels::get_active().glm->compute_logarithms(denominators.data(), denominators.size());
    double loss = -risks.event_score_sum;
    const double* logarithm = denominators.data();
    for (const EfronTerms& terms : terms_) {
      for (std::int64_t l = 0; l < terms.count; ++l) loss += terms.weight * *logarithm++;
    }
    return {loss, std::numeric_limits<double>::infinity()};
  }

  std::unique_ptr<ScoreHessian> compute_hessian(const linalg::DenseMatrix& scores,
                                                const Execution&) const override {
    return std::make_unique<Hessian>(*this, compute_risks(scores[0]).values);
  }

 private:
  struct Risks {
    linalg::Vector values;
    double event_score_sum = 0;  ///< Σ_events weight × score
  };

  /// diag(expected events), minus the outer product of each term's shares of the risk.
  class Hessian final : public ScoreHessian {
   public:
    Hessian(const CoxLikelihood& likelihood, linalg::Vector risks)
        : likelihood_(likelihood),
          risks_(std::move(risks)),
          denominators_(likelihood.compute_denominators(risks_)),
          expected_events_(likelihood.row_count()) {
      likelihood.write_expected_events(risks_, denominators_, expected_events_);
    }

    void multiply(Range, const linalg::DenseMatrix& vectors) const override {
      const std::span<double> vector = vectors[0];
      linalg::Vector changes(risks_.size());
      for (std::size_t i = 0; i < risks_.size(); ++i)
        changes[i] = risks_[i] * vector[likelihood_.sets_.rows[i]];
      const linalg::Vector denominator_changes = likelihood_.compute_denominators(changes);
      linalg::Vector outer_products(vector.size());
      likelihood_.distribute_terms(
          risks_,
          [&](std::int64_t term) {
            return denominator_changes[term] / denominators_[term] / denominators_[term];
          },
          outer_products);
      for (std::size_t row = 0; row < vector.size(); ++row) {
        vector[row] = expected_events_[row] * vector[row] - outer_products[row];
      }
    }
    Buffer<double> get_row_curvatures(int, int) const override { return expected_events_; }

   private:
    const CoxLikelihood& likelihood_;
    linalg::Vector risks_;
    linalg::Vector denominators_;
    Buffer<double> expected_events_;
  };

  /// Each stratum's scores are shifted, which leaves the loss unchanged.
  Risks compute_risks(std::span<const double> scores) const {
    Risks risks = {linalg::Vector(sets_.rows.size())};
    linalg::Vector& values = risks.values;
    for (const RiskSets::Stratum& stratum : sets_.strata) {
      const auto [first, last] = stratum.positions;
      double max_score = scores[sets_.rows[first]];
      for (std::int64_t i = first; i < last; ++i) {
        values[i] = scores[sets_.rows[i]];
        max_score = std::max(max_score, values[i]);
      }
      for (std::int64_t i = first; i < last; ++i) {
        values[i] += kMaxShiftedScore - max_score;
        risks.event_score_sum += event_weights_[i] * values[i];
      }
    }
    kernels::get_active().glm->compute_exponentials(values.data(), values.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= sorted_weights_[i];
    return risks;
  }

  /// S − (l / d) D for each term. It is linear in `risks`.
  linalg::Vector compute_denominators(const linalg::Vector& risks) const {
    linalg::Vector denominators(term_count_);
    double* output = denominators.data();
    for (const RiskSets::Stratum& stratum : sets_.strata) {
      double total = 0;
      std::int64_t i = stratum.positions.first;
      for (std::int64_t time = stratum.event_times.first; time < stratum.event_times.last; ++time) {
        double event_total = 0;
        for (; i < sets_.tied_events[time].first; ++i) total += risks[i];
        for (; i < sets_.tied_events[time].last; ++i) event_total += risks[i];
        total += event_total;
        const auto count = double(terms_[time].count);
        *output++ = total;
        for (std::int64_t l = 1; l < terms_[time].count; ++l)
          *output++ = total - double(l) / count * event_total;
      }
    }
    return denominators;
  }

  /// Writes each row's risk × Σ_terms (m / d) × get_factor(term) × ∂denominator/∂risk. `output` is
  /// in the order of the response.
  template <class GetFactor>
  void distribute_terms(const linalg::Vector& risks, GetFactor get_factor,
                        std::span<double> output) const {
    std::ranges::fill(output, 0);
    std::int64_t term = term_count_;
    for (auto stratum = sets_.strata.rbegin(); stratum != sets_.strata.rend(); ++stratum) {
      double cumulative = 0;  // over the event times so far, which ascend
      std::int64_t i = stratum->positions.last;
      const auto write_down_to = [&](std::int64_t first, double coefficient) {
        for (; i > first; --i) output[sets_.rows[i - 1]] = risks[i - 1] * coefficient;
      };
      for (std::int64_t time = stratum->event_times.last - 1; time >= stratum->event_times.first;
           --time) {
        write_down_to(sets_.tied_events[time].last, cumulative);
        const auto [count, weight] = terms_[time];
        term -= count;
        double event_correction = 0;
        cumulative += weight * get_factor(term);
        for (std::int64_t l = 1; l < count; ++l) {
          const double factor = weight * get_factor(term + l);
          cumulative += factor;
          event_correction += factor * double(l) / double(count);
        }
        write_down_to(sets_.tied_events[time].first, cumulative - event_correction);
      }
      write_down_to(stratum->positions.first, cumulative);
    }
  }

  void write_expected_events(const linalg::Vector& risks, const linalg::Vector& denominators,
                             std::span<double> output) const {
    distribute_terms(risks, [&](std::int64_t term) { return 1 / denominators[term]; }, output);
  }

  std::span<const double> events_;
  RiskSets sets_;
  linalg::Vector sorted_weights_;
  linalg::Vector event_weights_;   // zero for a censored row
  std::vector<EfronTerms> terms_;  // for each event time
  std::int64_t term_count_ = 0;
};

}  // namespace

std::unique_ptr<Likelihood> create_cox_likelihood(const Response& response) {
  return std::make_unique<CoxLikelihood>(response);
}

}  // namespace inshi::objective
