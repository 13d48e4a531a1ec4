// The interface that each family of models implements to serve `Model`.
#pragma once

#include <memory>

#include "encoding/encoder.hpp"
#include "inference/input_table.hpp"
#include "inshi/model.hpp"
#include "models/row_scorer.hpp"

namespace inshi::inference {

/// A thread's scratch memory. It only grows, so that repeated calls allocate nothing.
struct Workspace {
  static Workspace& get_thread_local();

  /// Converts a sparse row to the kernels' form: validated, sorted, and with `centers` subtracted.
  /// The result is valid until the next call.
  kernels::Rows read(std::span<const std::int32_t> indices, std::span<const double> values,
                     std::int64_t width, const Centers& centers);

  encoding::InputRow row;
  encoding::EncodedRow entries;
  models::KernelRowReader reader;
  models::RowScorer scorer;
  std::vector<int> candidate_columns;
};

/// Rows that differ from a shared context only in a few columns.
struct Candidates {
  /// Overwrites those columns of `row` with the values of one candidate.
  void apply(std::size_t candidate, encoding::InputRow& row) const;

  std::span<const int> columns;   ///< indices of `ColumnNames`, or `IdIndex::kUnknown`
  Row cells;                      ///< [candidates × columns]
  std::span<double> predictions;  ///< [candidates], the output
};

/// The top items of each query.
using RecommendationLists = std::vector<std::vector<Recommendation>>;

class Predictor {
 public:
  virtual ~Predictor() = default;

  // These three read the raw values in `workspace.row`.
  virtual double predict(Workspace& workspace) const = 0;
  virtual void predict(Workspace& workspace, const Candidates& candidates) const;
  /// Returns the number of recommendations written to `output`. By default it throws.
  virtual std::size_t recommend(Workspace& workspace, std::span<Recommendation> output,
                                const Filter& filter) const;

  /// Writes a prediction for each of `rows`, on the calling thread. Returns the number of them
  /// whose user or item a recommender does not know.
  virtual std::int64_t predict(const InputTable& table, Range rows,
                               std::span<double> predictions) const;

  // These three are for recommenders. By default they throw.
  virtual RecommendationLists recommend(const InputTable& table, std::size_t n,
                                        const Filter& filter, const Execution& execution) const;
  virtual RecommendationLists complete_baskets(ValueLists baskets, std::size_t n,
                                               const Filter& filter,
                                               const Execution& execution) const;
  virtual PreparedRules prepare_rules(const Filter& filter) const;

  // These two read encoded rows. By default they throw.
  virtual double predict(Workspace& workspace, std::span<const std::int32_t> indices,
                         std::span<const double> values) const;
  virtual void predict(const Matrix& rows, std::span<double> predictions,
                       const Execution& execution) const;

  // These two implement `Model::predict_outputs`. By default they throw.
  virtual void predict_outputs(Workspace& workspace, std::span<double> outputs,
                               std::span<const double> offsets) const;
  virtual void predict_outputs(Workspace& workspace, std::span<const std::int32_t> indices,
                               std::span<const double> values, std::span<double> outputs,
                               std::span<const double> offsets) const;

  /// The encoder of a factorization machine or a linear model, if it has one.
  virtual const encoding::Encoder* get_encoder() const { return nullptr; }

  std::string type_id;
  encoding::ColumnNames columns;     ///< empty if the model was fitted on a matrix
  std::vector<std::string> classes;  ///< empty unless it is a classifier
};

/// Throws unless `rows` has `feature_count` columns, and a row for each prediction.
void check_batch_shape(const Matrix& rows, std::int64_t feature_count,
                       std::span<const double> predictions);

/// Checks the description in `archive`, which must outlive the result. Throws BadModel.
std::unique_ptr<Predictor> create_predictor(const Archive& archive);

// `state` is the root of the description in `archive`. model.cpp maps type ids to these.
std::unique_ptr<Predictor> create_fm_predictor(const serialization::Node& state,
                                               const Archive& archive);
std::unique_ptr<Predictor> create_linear_predictor(const serialization::Node& state,
                                                   const Archive& archive);
std::unique_ptr<Predictor> create_recommender_predictor(const serialization::Node& state,
                                                        const Archive& archive);
std::unique_ptr<Predictor> create_item_item_predictor(const serialization::Node& state,
                                                      const Archive& archive);
std::unique_ptr<Predictor> create_popularity_predictor(const serialization::Node& state,
                                                       const Archive& archive);

}  // namespace inshi::inference
