// The part of a saved ranker that turns a row's other columns into an offset of the user's factors.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "inference/predictor.hpp"

namespace inshi::inference {

class ContextModel {
 public:
  virtual ~ContextModel() = default;

  /// Writes the factors of the context in `workspace.row`, minus those of the mean context, which
  /// each stored user embedding includes. Returns false if the row has no context.
  bool compute_offset(Workspace& workspace, std::vector<float>& offset) const;

  virtual void add_role_aliases(encoding::ColumnNames&) const {}
  /// Whether the context of `row` is enough to rank by, if its user is unknown.
  virtual bool ranks_unknown_user(const encoding::InputRow&) const { return false; }
  /// The items that `user` has seen in the context of `row`, if that differs from all their items.
  virtual std::optional<std::span<const std::int32_t>> find_seen_items(
      std::int32_t /*user*/, const encoding::InputRow&) const {
    return std::nullopt;
  }

 protected:
  void read_factors(const serialization::Node& state, std::int64_t feature_count, int rank);

 private:
  /// Appends the context's features to `entries`. Returns false if the row has no context.
  virtual bool encode(const encoding::InputRow& row, encoding::EncodedRow& entries) const = 0;

  std::int64_t feature_count_ = 0;
  Buffer<float> factors_;       ///< [features][rank]
  Buffer<float> mean_factors_;  ///< [rank]
};

/// Returns null if the model reads no context. FPMC needs none: a stored user embedding includes
/// the last basket. The context's columns are added to `columns`.
std::unique_ptr<ContextModel> read_context_model(const serialization::Node& state, int rank,
                                                 encoding::ColumnNames& columns);

}  // namespace inshi::inference
