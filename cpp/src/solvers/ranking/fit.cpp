// The ranker's entry point.
#include <cmath>

#include "data/duplicates.hpp"
#include "inshi/inner_product_index.hpp"
#include "runtime/errors.hpp"
#include "solvers/ranking/defaults.hpp"
#include "solvers/ranking/trainer.hpp"

namespace inshi {
namespace {

void check_ranker_options(const RankerOptions& options) {
  require(options.rank > 0 && options.rank <= kMaxRank, "n_factors must be from 1 to ", kMaxRank,
          ", got ", options.rank);
  const int negative_count = options.negative_count.value_or(1);
  require(negative_count > 0 && negative_count <= kMaxNegatives, "n_negatives must be from 1 to ",
          kMaxNegatives, ", got ", negative_count);
  const double rate = options.learning_rate.value_or(1);
  require(rate > 0 && std::isfinite(rate), "learning_rate must be above zero, got ", rate);
}

}  // namespace

Stopping resolve_ranker_stopping(Stopping stopping) {
  constexpr double kValidationFraction = 0.1;
  stopping.metric = stopping.metric.value_or(Metric::ndcg);
  require(stopping.metric == Metric::ndcg, "a ranker's early-stopping metric must be ndcg, got ",
          get_metric_name(*stopping.metric));
  stopping.validation_fraction = stopping.validation_fraction.value_or(kValidationFraction);
  return stopping;
}

RankerFit fit_ranker(const Dataset& examples, const Matrix& attributes,
                     const RankerOptions& options, const Stopping& stopping,
                     const Execution& execution, const EpochCallback& epoch_callback) {
  check_ranker_options(options);
  const std::vector<Penalty> penalties = {{0, options.penalty}};
  training::check_penalties(penalties, {}, 0);
  const std::int64_t context_feature_count = examples.features.column_count();
  const std::int64_t item_feature_count = attributes.rows() + attributes.columns();
  require(context_feature_count > 0 && context_feature_count + item_feature_count < kMaxItems,
          "a ranker needs a context feature, and supports ", kMaxItems - 1,
          " features in all, got ", context_feature_count, " of contexts and ", item_feature_count,
          " of items");

  RankerFit fit = {
      FmModel(context_feature_count, options.rank), FmModel(attributes.rows(), options.rank), {}};
  const training::SolverTraits traits = {
      .objective = nullptr,
      .seed = options.seed,
      .searchable_penalties = penalties,
      .search_ratio = 2,
      .benefits_from_early_stopping = false,
      .refit_epoch_ratio = 1,
      .get_default_epochs =
          [&](std::int64_t row_count, bool) {
            return ranking::choose_ranker_epoch_count(options.loss, row_count);
          },
      .fingerprint =
          [&] {
            return data::compute_fingerprint(attributes,
                                             runtime::get_requested_thread_count(execution));
          },
  };

  const auto make_trainer = [&](const data::Segments& segments) {
    return std::make_unique<ranking::RankerTrainer>(segments.first_segment(), attributes, options,
                                                    execution, fit);
  };
  data::Segments rows = data::select_nonzero_weight_rows(examples, execution);
  if (!options.penalty) rows = data::drop_uniform_duplicates(rows, execution);
  fit.report = training::train(traits, rows, make_trainer, resolve_ranker_stopping(stopping),
                               execution, epoch_callback);
  return fit;
}

}  // namespace inshi
