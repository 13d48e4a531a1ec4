#include <algorithm>
#include <array>
#include <cmath>

#include "data/value_checks.hpp"
#include "inshi/fm.hpp"
#include "models/block_scorer.hpp"
#include "models/kernel_views.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kFeaturesPerTask = 2048;
constexpr int kFloatsPerCacheLine = 16;

bool all_in_range(std::span<const std::int32_t> indices, std::int64_t size) {
  return std::ranges::all_of(indices,
                             [=](std::int32_t index) { return index >= 0 && index < size; });
}

}  // namespace

FmModel::FmModel(std::int64_t feature_count, int rank, const Interactions& interactions)
    : rank_(rank),
      degree_(interactions.degree),
      field_count_(interactions.field_count),
      fields_(interactions.fields.size()),
      embedding_count_(field_count_ ? 1 : feature_count) {
  std::ranges::copy(interactions.fields, fields_.begin());
  check_shape(feature_count);
  require(has_valid_fields(), "each of fields must be from 0 to ", field_count_ - 1);
  const double float_count = double(embedding_count_) * feature_stride() + double(feature_count);
  require_memory(float_count * sizeof(float),
                 concat("a model of ", feature_count, " features and ", rank, " factors"));
  embedding_indices_ = Buffer<std::int32_t>(fields_.size());
  weights_ = Buffer<float>(feature_count);
  factors_ = Buffer<float>(embedding_count_ * feature_stride());
}

void FmModel::check_shape(std::int64_t feature_count) const {
  require(feature_count > 0 && feature_count <= kMaxColumns, "a model has 1 to ", kMaxColumns,
          " features, not ", feature_count);
  require(rank_ >= 0 && rank_ <= kMaxRank, "a model has 0 to ", kMaxRank, " factors, not ", rank_);
  require(degree_ >= 2 && degree_ <= kMaxDegree, "degree must be from 2 to ", kMaxDegree, ", got ",
          degree_);
  if (field_count_ == 0 && fields_.empty()) return;
  require(field_count_ > 0 && field_count_ <= kMaxFields, "a field-aware model has 1 to ",
          kMaxFields, " fields, not ", field_count_);
  require(degree_ == 2 && rank_ > 0,
          "a field-aware model needs degree=2 and a positive rank, got degree=", degree_,
          " and rank=", rank_);
  require(std::ssize(fields_) == feature_count, "fields has ", fields_.size(),
          " entries, but there are ", feature_count, " features");
}

bool FmModel::has_valid_fields() const { return all_in_range(fields_, field_count_); }

int FmModel::vector_stride() const { return kernels::get_padded_stride(rank_); }

int FmModel::feature_stride() const {
  if (is_second_order()) return vector_stride();
  const int float_count = vector_count() * vector_stride();
  return (float_count + kFloatsPerCacheLine - 1) / kFloatsPerCacheLine * kFloatsPerCacheLine;
}

void FmModel::allocate_embeddings(std::span<const std::int32_t> features) {
  if (field_count_ == 0) return;
  const std::int64_t required_count =
      embedding_count_ + std::ranges::count(features, 0, [&](std::int32_t feature) {
        return embedding_indices_[feature];
      });
  if (required_count * feature_stride() > std::ssize(factors_)) {
    // Geometric growth keeps a series of small batches from copying the table each time.
    const Buffer<float> grown(std::max(required_count, embedding_count_ + embedding_count_ / 4) *
                              feature_stride());
    std::copy_n(factors_.begin(), embedding_count_ * feature_stride(), grown.begin());
    factors_ = grown;
  }
  for (const std::int32_t feature : features) {
    if (embedding_indices_[feature] == 0)
      embedding_indices_[feature] = std::int32_t(embedding_count_++);
  }
}

FmModel FmModel::clone() const {
  models::require_second_order(*this);
  FmModel copy(feature_count(), rank_);
  std::ranges::copy(weights_, copy.weights_.begin());
  std::ranges::copy(factors_, copy.factors_.begin());
  copy.intercept = intercept;
  copy.centers = centers;
  return copy;
}

FmModel FmModel::select_features(std::span<const std::int32_t> features) const {
  models::require_second_order(*this);
  require(centers.columns.empty(), "select_features needs an uncentered model, but ",
          centers.columns.size(), " columns are centered");
  FmModel copy(std::ssize(features), rank_);
  copy.intercept = intercept;
  for (std::int64_t i = 0; i < copy.feature_count(); ++i) {
    if (features[i] == -1) continue;
    require(features[i] >= 0 && features[i] < feature_count(), "the model has no feature ",
            features[i], "; it has ", feature_count(), " features");
    copy.weights_[i] = weights_[features[i]];
    std::ranges::copy(factors(features[i]), copy.factors(i).begin());
  }
  return copy;
}

void FmModel::scale_scores(float multiplier) {
  intercept *= multiplier;
  for (float& weight : weights_) weight *= multiplier;
  for (int vector = 0; vector < vector_count(); ++vector) {
    const int order = field_count_ ? 2 : 2 + vector;
    const auto root = float(std::pow(multiplier, 1.0 / order));
    for (std::int64_t embedding = 0; embedding < embedding_count_; ++embedding) {
      for (float& factor :
           factors_.subspan(embedding * feature_stride() + vector * vector_stride(), rank_))
        factor *= root;
    }
  }
}

void FmModel::add_scaled(const FmModel& other, float multiplier, const Execution& execution) {
  models::require_second_order(*this);
  models::require_second_order(other);
  require(other.feature_count() == feature_count() && other.rank_ == rank_,
          "cannot add a model of ", other.feature_count(), " features and rank ", other.rank_,
          " to one of ", feature_count(), " features and rank ", rank_);
  intercept += multiplier * other.intercept;
  parallel_ranges(execution, feature_count(), kFeaturesPerTask, [&](Range range, const Worker&) {
    const auto accumulate = [=](float* sums, const float* terms, std::int64_t width) {
      for (auto i = range.first * width; i < range.last * width; ++i)
        sums[i] += multiplier * terms[i];
    };
    accumulate(weights_.data(), other.weights_.data(), 1);
    accumulate(factors_.data(), other.factors_.data(), feature_stride());
  });
}

void FmModel::predict(const BlockMatrix& rows, std::span<double> scores,
                      const Execution& execution) const {
  require(std::ssize(scores) == rows.row_count(), "scores has length ", scores.size(),
          ", but X has ", rows.row_count(), " rows");
  models::score_blocks(
      {this, 1}, rows, execution, [&](Range range, std::span<const float> partial_scores) {
        std::ranges::transform(partial_scores, &scores[range.first],
                               [offset = intercept](float score) { return offset + score; });
      });
}

void FmModel::write(Archive& archive, const std::string& name) const {
  archive.put_copy<std::int32_t>(name + ".rank", std::span(&rank_, 1));
  archive.put_copy<double>(name + ".intercept", std::span(&intercept, 1));
  archive.put<float>(name + ".weights", weights_, {feature_count()});
  archive.put_copy<std::int32_t>(name + ".degree_and_fields", std::array{degree_, field_count_});
  archive.put<float>(name + ".factors",
                     Buffer<float>(factors_.memory(), embedding_count_ * feature_stride()),
                     {embedding_count_, feature_stride()});
  if (field_count_) {
    archive.put<std::int32_t>(name + ".fields", fields_, {feature_count()});
    archive.put<std::int32_t>(name + ".records", embedding_indices_, {feature_count()});
  }
  archive.put_copy<std::int32_t>(name + ".centre_columns", centers.columns);
  archive.put_copy<double>(name + ".centre_values", centers.values);
}

FmModel FmModel::read(const Archive& archive, const std::string& name, IndexValidation validation) {
  FmModel model;
  const auto degree_and_fields = archive.get<std::int32_t>(name + ".degree_and_fields", {2});
  model.rank_ = archive.get<std::int32_t>(name + ".rank", {1})[0];
  model.degree_ = degree_and_fields[0];
  model.field_count_ = degree_and_fields[1];
  model.weights_ = archive.get<float>(name + ".weights");
  const std::int64_t feature_count = model.feature_count();
  model.embedding_count_ = feature_count;
  if (model.field_count_) {
    model.fields_ = archive.get<std::int32_t>(name + ".fields", {feature_count});
    model.embedding_indices_ = archive.get<std::int32_t>(name + ".records", {feature_count});
  }
  try {
    model.check_shape(feature_count);
  } catch (const std::invalid_argument& error) {
    fail<BadModel>("invalid model file: ", error.what());
  }
  model.factors_ = archive.get<float>(
      name + ".factors",
      {model.field_count_ ? Archive::kAny : feature_count, model.feature_stride()});
  if (model.field_count_) {
    model.embedding_count_ = std::ssize(model.factors_) / model.feature_stride();
    require<BadModel>(validation == IndexValidation::on_use ||
                          (model.has_valid_fields() &&
                           all_in_range(model.embedding_indices_, model.embedding_count_)),
                      "invalid model file: ", name, ".records or ", name,
                      ".fields has an index out of range");
  }
  model.intercept = archive.get<double>(name + ".intercept", {1})[0];

  const auto columns = archive.get<std::int32_t>(name + ".centre_columns");
  const auto values = archive.get<double>(name + ".centre_values", {std::ssize(columns)});
  model.centers = {{columns.begin(), columns.end()}, {values.begin(), values.end()}};
  require<BadModel>(
      columns.empty() ||
          (columns.front() >= 0 && columns.back() < feature_count &&
           std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end()),
      "invalid model file: ", name, ".centre_columns must ascend, and be below ", feature_count);
  require<BadModel>(std::isfinite(model.intercept) && data::all_finite<double>(values) &&
                        (!archive.is_verified() || (data::all_finite<float>(model.weights_) &&
                                                    data::all_finite<float>(model.factors_))),
                    "invalid model file: ", name, " has parameters that are not finite");
  return model;
}

}  // namespace inshi
