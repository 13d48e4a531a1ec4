// Recommenders, from events with raw ids to a `Model`.
#include <algorithm>

#include "inshi/train_item_item.hpp"
#include "recipes/recommender_fields.hpp"

namespace inshi::recipes {
namespace {

void check_no_validation_rows(const Stopping& stopping) {
  require(!stopping.validation,
          "Stopping::validation cannot refer to raw ids: set Stopping::early to hold out events");
}

/// Writes the model that predicts and, after Gibbs sampling, the draws.
TrainingReport write_block_fit(ModelWriter& writer, BlockFit fit, SolverType solver) {
  (fit.mean ? *fit.mean : fit.model.members().front()).write(writer.archive);
  if (solver == SolverType::mcmc) fit.model.write(writer.archive);
  return std::move(fit.report);
}

/// SGD does not take shared blocks, so it trains on one-hot rows of a user and an item.
TrainingReport train_ratings_by_sgd(ModelWriter& writer, const IndexedEvents& events,
                                    const RatingOptions& options, const Stopping& stopping,
                                    const Execution& execution) {
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int32_t> columns;
  for (std::size_t row = 0; row < events.values.size(); ++row) {
    columns.push_back(events.users.indices[row]);
    columns.push_back(events.users.size() + events.items.indices[row]);
    offsets.push_back(std::ssize(columns));
  }
  const std::vector<float> ones(columns.size(), 1);
  const Matrix rows =
      Matrix::sparse(events.users.size() + events.items.size(), offsets, columns, ones);
  SgdFit fit = fit_sgd({rows, events.values}, make_sgd_options(options), stopping, execution);
  // This multiplies out any centers.
  const BlockMatrix blocks({events.users.view_as_block(), events.items.view_as_block()});
  aggregate_embeddings(fit.trained.model, blocks, execution).write(writer.archive);
  return std::move(fit.report);
}

void train_on_observed_ratings(ModelWriter& writer, const IndexedEvents& events,
                               const RatingOptions& options, const Stopping& stopping,
                               const Execution& execution) {
  const auto [min_rating, max_rating] = std::ranges::minmax(events.values);
  require(events.values.size() == 1 || min_rating < max_rating, "every rating is ", min_rating,
          ", so a rating model would score all items equally: for purchases or clicks use "
          "train_implicit, which is ImplicitALS");
  const Dataset data = {BlockMatrix({events.users.view_as_block(), events.items.view_as_block()}),
                        events.values};
  const SolverType solver = select_solver(data, options, stopping, execution);
  const TrainingReport report =
      solver == SolverType::sgd
          ? train_ratings_by_sgd(writer, events, options, stopping, execution)
          : write_block_fit(
                writer, fit_blocks(data, make_block_options(options, solver), stopping, execution),
                solver);
  writer.set_report(report, get_solver_name(solver), stopping.metric.value_or(Metric::rmse));
  writer.set_fields({{"rating_range_", Json::array({min_rating, max_rating})}});
  const StoredInteractions interactions(events, events.values, DuplicatePolicy::average, execution);
  set_recommender_fields(writer, events, interactions, &options);
}

void train_on_full_matrix(ModelWriter& writer, IndexedEvents& events, const RatingOptions& options,
                          const Stopping& stopping, const Execution& execution) {
  const SolverType solver = select_solver(options);
  if (options.nonnegative) events.subtract_returns();
  StoredInteractions interactions(events, events.values, DuplicatePolicy::add, execution);
  const Matrix matrix = interactions.view_as_matrix();
  BlockFit fit = fit_full_matrix(matrix, make_block_options(options, solver),
                                 make_full_matrix_options(options, stopping), execution);
  writer.set_report(write_block_fit(writer, std::move(fit), solver), get_solver_name(solver),
                    Metric::rmse);
  double min_value = 0;
  double max_value = 0;
  for (std::int64_t entry = 0; entry < matrix.values().size(); ++entry) {
    min_value = std::min(min_value, matrix.values()[entry]);
    max_value = std::max(max_value, matrix.values()[entry]);
  }
  writer.set_fields({{"rating_range_", Json::array({min_value, max_value})}});
  set_recommender_fields(writer, events, interactions, &options);
}

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

Model train_ratings(const EventTable& table, const RatingOptions& options, const Stopping& stopping,
                    const Execution& execution) {
  require(!table.values.empty(), "train_ratings needs a value for each event, but values is empty");
  recipes::check_no_validation_rows(stopping);
  recipes::IndexedEvents events(table, /*only_positive_ids=*/false);
  recipes::ModelWriter writer;
  if (options.missing_as_zero) {
    recipes::train_on_full_matrix(writer, events, options, stopping, execution);
  } else {
    recipes::train_on_observed_ratings(writer, events, options, stopping, execution);
  }
  writer.set_common_parameters(options.get_rank(), options.seed);
  writer.set_stopping_parameters(stopping, Metric::rmse);
  writer.set_fields({{"rating", "rating"},
                     {"missing", options.missing_as_zero ? "zero" : "ignore"},
                     {"regularization", recipes::describe_optional(options.penalty, "auto")},
                     {"tol", options.tolerance}});
  if (options.nonnegative) return writer.build_model("NMF");
  const bool has_one_penalty = options.bias_penalty == options.penalty;
  writer.set_fields({{"solver", recipes::describe_solver(options.solver)},
                     {"biases", options.biases},
                     {"bias_regularization",
                      has_one_penalty ? recipes::Json()
                                      : recipes::describe_optional(options.bias_penalty, "auto")},
                     {"learning_rate", recipes::describe_optional(options.learning_rate, "auto")},
                     {"n_draws", recipes::describe_optional(options.draw_count)}});
  return writer.build_model("BiasedMF");
}

Model train_implicit(const EventTable& table, const ImplicitOptions& options,
                     const Execution& execution) {
  recipes::IndexedEvents events(table, /*only_positive_ids=*/true);
  events.subtract_returns();
  recipes::StoredInteractions interactions(events, events.values, DuplicatePolicy::add, execution);
  const Matrix matrix = interactions.view_as_matrix();
  FullMatrixOptions matrix_options = make_full_matrix_options(options);
  if (!options.confidence_scale)
    matrix_options.confidence_scale = compute_confidence_scale(matrix, execution);
  const BlockFit fit =
      fit_full_matrix(matrix, make_block_options(options), matrix_options, execution);

  recipes::ModelWriter writer;
  fit.model.members().front().write(writer.archive);
  recipes::set_recommender_fields(writer, events, interactions);
  writer.set_common_parameters(options.rank, options.seed);
  writer.set_report(fit.report, get_solver_name(select_solver(options)), Metric::rmse);
  writer.set_fields(
      {{"weight", table.values.empty() ? recipes::Json() : recipes::Json("weight")},
       {"confidence", "linear"},
       {"confidence_scale", recipes::describe_optional(options.confidence_scale, "auto")},
       {"regularization", recipes::describe_optional(options.penalty, "auto")},
       {"frequency_scaling", options.frequency_scaling},
       {"biases", options.biases},
       {"solver", recipes::describe_solver(options.solver)},
       {"cg_steps", options.cg_steps},
       {"max_iter", recipes::describe_optional(options.max_sweeps)},
       {"early_stopping", "auto"},
       {"tol", options.tolerance},
       {"confidence_scale_", *matrix_options.confidence_scale}});
  return writer.build_model("ImplicitALS");
}

Model train_item_item(const EventTable& table, const ItemItemOptions& options,
                      const Execution& execution) {
  recipes::IndexedEvents events(table, /*only_positive_ids=*/true);
  events.subtract_returns();
  const recipes::StoredInteractions interactions(events, events.values, DuplicatePolicy::add,
                                                 execution);
  const ItemItemFit fit =
      fit_item_item(interactions.get_lists(), events.items.size(), options, execution);

  recipes::ModelWriter writer;
  fit.weights.write(writer.archive);
  recipes::set_recommender_fields(writer, events, interactions);
  const auto set_option = [&](const std::string& key, auto option) {
    writer.set_fields({{key, recipes::describe_optional(options.*option, "auto")},
                       {key + "_", *(fit.options.*option)}});
  };
  set_option("regularization", &ItemItemOptions::penalty);
  set_option("relative_regularization", &ItemItemOptions::relative_penalty);
  if (options.nonnegative) set_option("l1_regularization", &ItemItemOptions::l1_penalty);
  set_option("degree_exponent", &ItemItemOptions::degree_exponent);
  set_option("popularity_exponent", &ItemItemOptions::popularity_exponent);
  set_option("n_neighbors", &ItemItemOptions::neighbor_count);
  if (options.neighbor_count == kAllNeighbors) writer.set_fields({{"n_neighbors", nullptr}});
  if (fit.options.neighbor_count == kAllNeighbors) writer.set_fields({{"n_neighbors_", nullptr}});
  writer.set_fields(
      {{"weight", table.values.empty() ? recipes::Json() : recipes::Json("weight")},
       {"weight_transform", std::array{"log", "linear", "binary"}[int(options.transform)]},
       {"tol", recipes::describe_optional(options.tolerance, "auto")},
       {"n_jobs", nullptr},
       {"random_state", options.seed},
       {"verbose", "auto"},
       {"non_outcome_columns_", recipes::Json::array()}});
  return writer.build_model(options.nonnegative ? "SLIM" : "EASE");
}

Model train_ranker(const EventTable& table, const RankerOptions& options, const Stopping& requested,
                   const Execution& execution) {
  require(!options.history_block, "history_block refers to a block of the input: use fit_ranker");
  recipes::check_no_validation_rows(requested);
  const Stopping stopping = resolve_ranker_stopping(requested);
  recipes::IndexedEvents events(table, /*only_positive_ids=*/false);
  events.subtract_returns();
  const std::int32_t user_count = events.users.size();
  const std::int32_t item_count = events.items.size();
  const std::vector<double> targets(events.items.indices.begin(), events.items.indices.end());
  const std::vector<std::int32_t> empty_offsets(item_count + 1);
  const Matrix no_attributes = Matrix::sparse(0, empty_offsets, {}, {});
  const RankerFit fit =
      fit_ranker({BlockMatrix({events.users.view_as_block()}), targets, events.values},
                 no_attributes, options, stopping, execution);

  FmModel model(user_count + item_count, options.rank);
  const auto item_embeddings =
      std::ranges::copy(fit.contexts.embeddings(), model.embeddings().begin()).out;
  std::ranges::copy(fit.items.embeddings(), item_embeddings);
  std::ranges::copy(fit.items.weights(), model.weights().begin() + user_count);

  recipes::ModelWriter writer;
  model.write(writer.archive);
  recipes::set_recommender_fields(writer, events, {events, {}, DuplicatePolicy::add, execution});
  writer.set_common_parameters(options.rank, options.seed);
  writer.set_stopping_parameters(stopping, Metric::ndcg);
  writer.set_report(fit.report, get_solver_name(SolverType::sgd), Metric::ndcg);
  writer.set_fields(
      {{"context", nullptr},
       {"history", false},
       {"loss", std::array{"softmax", "bpr", "warp"}[int(options.loss)]},
       {"n_negatives", recipes::describe_optional(options.negative_count)},
       {"regularization", recipes::describe_optional(options.penalty, "auto")},
       {"learning_rate", recipes::describe_optional(options.learning_rate, "auto")},
       {"encoder_", nullptr},
       {"user_map_", nullptr},  // Python fits the fold-in regression when it first needs it
       {"counts_repeats_", true},
       {"user_context_indices_", nullptr},
       {"context_factors_", writer.add_array<float>({}, Archive::Shape{0, options.rank})},
       {"usual_context_", writer.add_array<float>(std::vector<float>(options.rank))}});
  return writer.build_model("FMRanker");
}

}  // namespace inshi
