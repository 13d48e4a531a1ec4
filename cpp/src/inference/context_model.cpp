#include "inference/context_model.hpp"

#include <algorithm>

#include "inference/entity_index.hpp"

namespace inshi::inference {
namespace {

/// FMRanker's context: any columns, through an encoder.
class EncodedContext final : public ContextModel {
 public:
  EncodedContext(const serialization::Node& state, int rank, encoding::ColumnNames& columns)
      : encoder_(state["encoder_"], columns) {
    read_factors(state, encoder_.width(), rank);
  }

 private:
  bool encode(const encoding::InputRow& row, encoding::EncodedRow& entries) const override {
    if (!encoder_.reads_any_column(row)) return false;
    encoder_.encode(row, entries);
    return true;
  }

  encoding::Encoder encoder_;
};

/// PITF's context: the item that is being tagged. The ranked "items" are tags.
class TaggedItemContext final : public ContextModel {
 public:
  TaggedItemContext(const serialization::Node& state, int rank, encoding::ColumnNames& columns)
      : items_(state["tagged_"], columns) {
    read_factors(state, items_.size(), rank);
    if (!state.contains("posts_")) return;
    assignment_keys_ = state["posts_"]["keys"].as_array<std::int64_t>();
    assignment_tags_ = state["posts_"]["tags"].as_array<std::int32_t>();
    require<BadModel>(assignment_keys_.size() == assignment_tags_.size(),
                      "the tag assignments have ", assignment_keys_.size(), " keys but ",
                      assignment_tags_.size(), " tags");
  }

  void add_role_aliases(encoding::ColumnNames& columns) const override {
    items_.add_role_alias(columns);
  }

  bool ranks_unknown_user(const encoding::InputRow& row) const override {
    return find_item(row) != retrieval::kUnknownEntity;
  }

  std::optional<std::span<const std::int32_t>> find_seen_items(
      std::int32_t user, const encoding::InputRow& row) const override {
    // An unknown item makes the key negative, and no stored key is.
    const auto [first, last] =
        std::ranges::equal_range(assignment_keys_, std::int64_t(user) << 32 | find_item(row));
    return assignment_tags_.subspan(first - assignment_keys_.begin(), last - first);
  }

 private:
  std::int32_t find_item(const encoding::InputRow& row) const {
    return items_.is_in_row(row) ? items_.find_index_in_row(row) : retrieval::kUnknownEntity;
  }

  bool encode(const encoding::InputRow& row, encoding::EncodedRow& entries) const override {
    if (const std::int32_t item = find_item(row); item != retrieval::kUnknownEntity)
      entries.append(item, 1);
    return items_.is_in_row(row);
  }

  EntityIndex items_;
  Buffer<std::int64_t> assignment_keys_;  ///< user << 32 | item, ascending
  Buffer<std::int32_t> assignment_tags_;
};

}  // namespace

void ContextModel::read_factors(const serialization::Node& state, std::int64_t feature_count,
                                int rank) {
  feature_count_ = feature_count;
  factors_ = state["context_factors_"].as_array<float>();
  mean_factors_ = state["usual_context_"].as_array<float>();
  require<BadModel>(
      std::ssize(mean_factors_) == rank && std::ssize(factors_) == feature_count * rank,
      "the context is inconsistent: it has ", factors_.size(), " factors and a mean of length ",
      mean_factors_.size(), ", expected ", feature_count, " features of rank ", rank);
}

bool ContextModel::compute_offset(Workspace& workspace, std::vector<float>& offset) const {
  workspace.entries.resize(0);
  if (!encode(workspace.row, workspace.entries)) return false;
  const kernels::Rows row =
      workspace.read(workspace.entries.columns, workspace.entries.values, feature_count_, {});
  offset.assign(mean_factors_.size(), 0);
  for (std::uint32_t entry = 0; entry < row.width; ++entry) {
    const float* factors = factors_.data() + row.features[entry] * offset.size();
    for (float& sum : offset) sum += float(workspace.reader.get_value(entry)) * *factors++;
  }
  std::ranges::transform(offset, mean_factors_, offset.begin(), std::minus());
  return true;
}

std::unique_ptr<ContextModel> read_context_model(const serialization::Node& state, int rank,
                                                 encoding::ColumnNames& columns) {
  require<BadModel>(!(state.contains("encoder_") && state.contains("tagged_")),
                    "the context is inconsistent: it has both an encoder and tagged items");
  if (state.contains("encoder_")) return std::make_unique<EncodedContext>(state, rank, columns);
  if (state.contains("tagged_")) return std::make_unique<TaggedItemContext>(state, rank, columns);
  return nullptr;
}

}  // namespace inshi::inference
