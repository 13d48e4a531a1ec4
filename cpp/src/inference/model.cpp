#include "inshi/model.hpp"

#include <algorithm>

#include "inference/hybrid_predictor.hpp"
#include "inference/predictor.hpp"
#include "serialization/float16.hpp"

namespace inshi::inference {
namespace {

struct PredictorFactory {
  std::string_view type_id;
  std::unique_ptr<Predictor> (*create)(const serialization::Node& state, const Archive& archive);
};

constexpr PredictorFactory kPredictorFactories[] = {
    {"FMRegressor", create_fm_predictor},
    {"FMClassifier", create_fm_predictor},
    {"FFMRegressor", create_fm_predictor},
    {"FFMClassifier", create_fm_predictor},
    {"Ridge", create_linear_predictor},
    {"RidgeCV", create_linear_predictor},
    {"Lasso", create_linear_predictor},
    {"LassoCV", create_linear_predictor},
    {"ElasticNet", create_linear_predictor},
    {"ElasticNetCV", create_linear_predictor},
    {"LogisticRegression", create_linear_predictor},
    {"LogisticRegressionCV", create_linear_predictor},
    {"PoissonRegressor", create_linear_predictor},
    {"PoissonRegressorCV", create_linear_predictor},
    {"GammaRegressor", create_linear_predictor},
    {"GammaRegressorCV", create_linear_predictor},
    {"TweedieRegressor", create_linear_predictor},
    {"TweedieRegressorCV", create_linear_predictor},
    {"CoxRegressor", create_linear_predictor},
    {"CoxRegressorCV", create_linear_predictor},
    {"BiasedMF", create_recommender_predictor},
    {"SVDpp", create_recommender_predictor},
    {"NMF", create_recommender_predictor},
    {"ImplicitALS", create_recommender_predictor},
    {"FMRanker", create_recommender_predictor},
    {"FPMC", create_recommender_predictor},
    {"PITF", create_recommender_predictor},
    {"Popularity", create_popularity_predictor},
    {"EASE", create_item_item_predictor},
    {"SLIM", create_item_item_predictor},
    {"HybridRecommender", create_hybrid_predictor},
};

}  // namespace

std::unique_ptr<Predictor> create_predictor(const Archive& archive) {
  const serialization::Node state(archive);
  state.check_schema();
  std::string type_id = state.type_id();
  const auto factory = std::ranges::find(kPredictorFactories, type_id, &PredictorFactory::type_id);
  require<BadModel>(factory != std::end(kPredictorFactories), "it holds the type '", type_id,
                    "', which is not a model that can be served");
  std::unique_ptr<Predictor> predictor = factory->create(state, archive);
  predictor->type_id = std::move(type_id);
  return predictor;
}

}  // namespace inshi::inference

namespace inshi {

struct Model::Impl {
  const encoding::ColumnNames& get_column_names() const {
    require(!predictor->columns.names().empty(),
            "the model was fitted on a matrix, so pass it indices and values");
    return predictor->columns;
  }

  /// Returns the calling thread's workspace, with `row` as its input.
  inference::Workspace& prepare_workspace(Row row) const {
    inference::Workspace& workspace = inference::Workspace::get_thread_local();
    workspace.row.assign(get_column_names(), row);
    return workspace;
  }

  Archive archive;
  std::unique_ptr<inference::Predictor> predictor;  // views `archive`
};

Model::Model(Archive archive) {
  const auto impl = std::make_shared<Impl>();
  impl->archive = std::move(archive);
  impl->predictor = inference::create_predictor(impl->archive);
  impl_ = impl;
}

Model Model::load(const std::filesystem::path& path, Access access) try {
  return Model(Archive::load(path, access));
} catch (const BadModel& error) {
  fail<BadModel>(path.string(), " is not a usable inshi model: ", error.what());
}

void Model::verify() const { impl_->archive.verify(); }

void Model::save(const std::filesystem::path& path) const { save(path, Precision::float32); }

void Model::save(const std::filesystem::path& path, Precision precision) const {
  verify();  // otherwise a corrupt mapped file would be saved with a valid checksum
  const Archive& archive = impl_->archive;
  (precision == Precision::float16 ? serialization::narrow_factors(archive) : archive).save(path);
}

const Archive& Model::archive() const { return impl_->archive; }
const std::string& Model::kind() const { return impl_->predictor->type_id; }
std::span<const std::string> Model::columns() const { return impl_->predictor->columns.names(); }
std::span<const std::string> Model::classes() const { return impl_->predictor->classes; }

double Model::predict(Row row) const {
  return impl_->predictor->predict(impl_->prepare_workspace(row));
}

void Model::predict(Row context, Row candidates, std::span<double> predictions) const {
  const std::size_t cell_count = predictions.empty() ? 0 : candidates.size() / predictions.size();
  require(candidates.size() == cell_count * predictions.size(), "candidates has ",
          candidates.size(), " cells, which is not a multiple of the ", predictions.size(),
          " predictions");
  if (predictions.empty()) return;
  inference::Workspace& workspace = impl_->prepare_workspace(context);
  std::vector<int>& columns = workspace.candidate_columns;
  columns.clear();
  for (const Cell& cell : candidates.first(cell_count)) {
    const int column = impl_->predictor->columns.find(cell.column);
    require(column == IdIndex::kUnknown || std::ranges::count(columns, column) == 0,
            "a candidate has column '", cell.column,
            "' twice: predictions must have one element for each candidate");
    columns.push_back(column);
  }
  require(std::ranges::count(columns, IdIndex::kUnknown) < std::ssize(columns),
          "the candidates have no column that the model reads");
  impl_->predictor->predict(workspace, inference::Candidates{columns, candidates, predictions});
}

void Model::predict_batch(const std::vector<NamedColumn>& columns, std::span<double> predictions,
                          const Execution& execution) const {
  constexpr std::int64_t kRowsPerTask = 2048;
  const inference::InputTable table(impl_->get_column_names(), columns);
  require(table.row_count() == std::ssize(predictions), "the columns have ", table.row_count(),
          " rows, but predictions has length ", predictions.size());
  parallel_ranges(execution, table.row_count(), kRowsPerTask, [&](Range rows, const Worker&) {
    impl_->predictor->predict(table, rows, predictions.subspan(rows.first, rows.size()));
  });
}

double Model::predict(std::span<const std::int32_t> indices, std::span<const double> values) const {
  return impl_->predictor->predict(inference::Workspace::get_thread_local(), indices, values);
}

void Model::predict(const Matrix& rows, std::span<double> predictions,
                    const Execution& execution) const {
  impl_->predictor->predict(rows, predictions, execution);
}

void Model::predict_outputs(Row row, std::span<double> outputs,
                            std::span<const double> offsets) const {
  impl_->predictor->predict_outputs(impl_->prepare_workspace(row), outputs, offsets);
}

void Model::predict_outputs(std::span<const std::int32_t> indices, std::span<const double> values,
                            std::span<double> outputs, std::span<const double> offsets) const {
  impl_->predictor->predict_outputs(inference::Workspace::get_thread_local(), indices, values,
                                    outputs, offsets);
}

std::span<Recommendation> Model::recommend(Row row, std::span<Recommendation> output,
                                           const Filter& filter) const {
  return output.first(impl_->predictor->recommend(impl_->prepare_workspace(row), output, filter));
}

std::vector<std::vector<Recommendation>> Model::recommend_batch(
    const std::vector<NamedColumn>& columns, std::size_t n, const Filter& filter,
    const Execution& execution) const {
  return impl_->predictor->recommend({impl_->get_column_names(), columns}, n, filter, execution);
}

PreparedRules Model::prepare_rules(const Filter& filter) const {
  return impl_->predictor->prepare_rules(filter);
}

std::vector<Recommendation> Model::complete_basket(std::span<const Value> items, std::size_t n,
                                                   const Filter& filter) const {
  return std::move(complete_baskets({&items, 1}, n, filter, {.thread_count = 1}).front());
}

std::vector<std::vector<Recommendation>> Model::complete_baskets(ValueLists baskets, std::size_t n,
                                                                 const Filter& filter,
                                                                 const Execution& execution) const {
  return impl_->predictor->complete_baskets(baskets, n, filter, execution);
}

}  // namespace inshi
