// Trains a field-aware FM on a matrix whose fields are not given.
#pragma once

#include "inshi/fields.hpp"
#include "inshi/train.hpp"

namespace inshi {

/// `FFMRegressor` or `FFMClassifier`. Unless `options.interactions` has fields, they are those of
/// `infer_fields`.
Model train_ffm(const Dataset& data, FmOptions options = {}, const Stopping& stopping = {},
                const Execution& execution = {});

}  // namespace inshi
