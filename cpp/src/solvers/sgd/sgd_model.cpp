#include "solvers/sgd/sgd_model.hpp"

#include "runtime/errors.hpp"

namespace inshi {

SgdModel::SgdModel(std::int64_t feature_count, int rank, const Interactions& interactions)
    : model(feature_count, rank, interactions),
      state{Buffer<SgdState::Feature>(feature_count), {}} {}

SgdModel::SgdModel(FmModel model, SgdState state)
    : model(std::move(model)), state(std::move(state)) {
  require(std::ssize(this->state.features) == this->model.feature_count(),
          "the training state has ", this->state.features.size(), " features, but the model has ",
          this->model.feature_count());
}

SgdModel SgdModel::resize_features(std::int64_t feature_count,
                                   std::span<const std::int32_t> columns,
                                   const Interactions& interactions) const {
  require(std::ssize(columns) == model.feature_count() && std::ranges::min(columns) >= 0 &&
              std::ranges::max(columns) < feature_count &&
              std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end(),
          "columns must have ", model.feature_count(), " ascending indices below ", feature_count);
  SgdModel resized(feature_count, model.rank(), interactions);
  const Interactions current = model.interactions();
  require(interactions.degree == current.degree && interactions.field_count == current.field_count,
          "the resized model must keep degree=", current.degree, " and ", current.field_count,
          " fields, got degree=", interactions.degree, " and ", interactions.field_count);
  const auto map_column = [&](std::int32_t column) { return columns[column]; };
  sgd::copy_features(*this, resized, model.feature_count(), std::identity(), map_column);
  sgd::copy_global_state(*this, resized, map_column);
  return resized;
}

void SgdModel::write(Archive& archive) const {
  model.write(archive);
  state.write(archive);
}

SgdModel SgdModel::read(const Archive& archive) {
  FmModel model = FmModel::read(archive);
  SgdState state = SgdState::read(archive);
  require<BadModel>(std::ssize(state.features) == model.feature_count(), "sgd.features has ",
                    state.features.size(), " rows, but the model has ", model.feature_count(),
                    " features");
  return {std::move(model), std::move(state)};
}

}  // namespace inshi
