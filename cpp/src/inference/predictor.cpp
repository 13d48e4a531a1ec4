#include "inference/predictor.hpp"

#include <array>

namespace inshi::inference {
namespace {

/// Grows the buffers by reading a long row, so that typical rows never allocate.
Workspace create_workspace() {
  constexpr int kEntryCount = 1024;
  Workspace workspace;
  for (int column = kEntryCount - 1; column >= 0; --column) workspace.entries.append(column, 2);
  // The reader swaps two buffers, so it takes two reads to grow both.
  for (int pass = 0; pass < 2; ++pass)
    workspace.read(workspace.entries.columns, workspace.entries.values, kEntryCount, {{0}, {1}});
  workspace.scorer.reserve(kEntryCount);
  return workspace;
}

[[noreturn]] void reject_encoded_rows() {
  fail("a recommender takes a user and an item by their ids, not a matrix");
}

[[noreturn]] void reject_recommendation() {
  fail("this model is not a recommender: call predict with a context and candidates");
}

[[noreturn]] void reject_outputs() { fail("a recommender has no predict_outputs: call predict"); }

}  // namespace

Workspace& Workspace::get_thread_local() {
  thread_local Workspace workspace = create_workspace();
  return workspace;
}

kernels::Rows Workspace::read(std::span<const std::int32_t> indices, std::span<const double> values,
                              std::int64_t width, const Centers& centers) {
  const std::array<std::int64_t, 2> offsets = {0, std::ssize(indices)};
  return reader.read(Matrix::sparse(width, offsets, indices, values), centers, {0, 1});
}

void Candidates::apply(std::size_t candidate, encoding::InputRow& row) const {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Cell& cell = cells[candidate * columns.size() + i];
    require(cell.column == cells[i].column, "candidate ", candidate, " has the column '",
            cell.column, "' where the first has '", cells[i].column, "'");
    row.set(columns[i], cell.value);
  }
}

void Predictor::predict(Workspace& workspace, const Candidates& candidates) const {
  for (std::size_t i = 0; i < candidates.predictions.size(); ++i) {
    candidates.apply(i, workspace.row);
    candidates.predictions[i] = predict(workspace);
  }
}

std::size_t Predictor::recommend(Workspace&, std::span<Recommendation>, const Filter&) const {
  reject_recommendation();
}

std::int64_t Predictor::predict(const InputTable& table, Range rows,
                                std::span<double> predictions) const {
  Workspace& workspace = Workspace::get_thread_local();
  table.visit_rows(rows, workspace.row,
                   [&](std::int64_t row) { predictions[row - rows.first] = predict(workspace); });
  return 0;
}

RecommendationLists Predictor::recommend(const InputTable&, std::size_t, const Filter&,
                                         const Execution&) const {
  reject_recommendation();
}

RecommendationLists Predictor::complete_baskets(ValueLists, std::size_t, const Filter&,
                                                const Execution&) const {
  reject_recommendation();
}

PreparedRules Predictor::prepare_rules(const Filter&) const { reject_recommendation(); }

double Predictor::predict(Workspace&, std::span<const std::int32_t>,
                          std::span<const double>) const {
  reject_encoded_rows();
}

void Predictor::predict(const Matrix&, std::span<double>, const Execution&) const {
  reject_encoded_rows();
}

void Predictor::predict_outputs(Workspace&, std::span<double>, std::span<const double>) const {
  reject_outputs();
}

void Predictor::predict_outputs(Workspace&, std::span<const std::int32_t>, std::span<const double>,
                                std::span<double>, std::span<const double>) const {
  reject_outputs();
}

void check_batch_shape(const Matrix& rows, std::int64_t feature_count,
                       std::span<const double> predictions) {
  require(rows.columns() == feature_count && rows.rows() == std::ssize(predictions),
          "X has shape (", rows.rows(), ", ", rows.columns(), "), expected ", feature_count,
          " features and a row for each of the ", predictions.size(), " predictions");
}

}  // namespace inshi::inference
