// The mapping between ids and indices for the users, or the items, of a saved recommender.
#pragma once

#include "data/id_lookup.hpp"
#include "encoding/id_vocabulary.hpp"
#include "encoding/rows.hpp"
#include "inference/input_table.hpp"
#include "retrieval/scorer.hpp"
#include "serialization/description.hpp"

namespace inshi::inference {

class EntityIndex {
 public:
  /// Adds the column that held the ids during training to `columns`.
  EntityIndex(const serialization::Node& state, encoding::ColumnNames& columns)
      : column_(columns.add(state["column"].as_string())),
        role_(state["role"].as_string()),
        ids_(state["ids"]),
        missing_id_(ids_.find_missing_id()),
        status_(state["known"].as_array<std::uint8_t>()),
        mean_weights_(state.contains("shares") ? state["shares"].as_array<double>()
                                               : Buffer<double>()) {
    require<BadModel>(size() > 0 && std::ssize(status_) == size() &&
                          (mean_weights_.empty() || mean_weights_.size() == status_.size()),
                      "the ", role_, " index is inconsistent: it has ", size(), " ids, ",
                      status_.size(), " statuses and ", mean_weights_.size(), " mean weights");
  }

  /// Lets a row name the column by its role. Call it last, so that it hides no real column's name.
  void add_role_alias(encoding::ColumnNames& columns) const { columns.add_alias(role_, column_); }

  std::int32_t size() const { return ids_.size(); }
  std::string_view get_id(std::int32_t index) const { return ids_.index()[index]; }
  /// 0 for an id that is listed but unknown, such as an empty row of a matrix.
  const Buffer<std::uint8_t>& get_status() const { return status_; }
  const Buffer<double>& get_mean_weights() const { return mean_weights_; }

  /// Returns the index of `id`, whatever its status, or `kUnknownEntity`. Some readers turn a token
  /// such as "NA" into a missing value, so if exactly one id is such a token, a missing value
  /// denotes it.
  std::int32_t find_listed_index(const Value& id) const {
    const bool is_missing =
        missing_id_ != IdIndex::kUnknown && encoding::IdFormatter().format(id, role_).empty();
    const std::int32_t index = is_missing ? missing_id_ : ids_.find(id, role_);
    return index != IdIndex::kUnknown ? index : retrieval::kUnknownEntity;
  }
  /// The same, but an id that is only listed is unknown too.
  std::int32_t find_index(const Value& id) const {
    const std::int32_t index = find_listed_index(id);
    return index >= 0 && status_[index] ? index : retrieval::kUnknownEntity;
  }
  std::int32_t find_listed_index_in_row(const encoding::InputRow& row) const {
    return find_listed_index(row[column_]);
  }
  bool is_in_row(const encoding::InputRow& row) const { return row.has(column_); }
  /// Null unless the row has a list of ids in place of one id.
  const Value::List* find_list_in_row(const encoding::InputRow& row) const {
    return std::get_if<Value::List>(&row[column_].content);
  }
  std::int32_t find_index_in_row(const encoding::InputRow& row) const {
    return find_index(row[column_]);
  }

  /// Returns the index of the id in each of `rows`.
  std::vector<std::int32_t> find_indices(const InputTable& table, Range rows) const {
    const std::span<const Value> ids = table.get_values(column_, rows);
    std::vector<std::int32_t> indices(ids.size());
    const auto get_string = [&](std::size_t i) {
      return ids[i].is_string() ? std::get<std::string_view>(ids[i].content) : std::string_view();
    };
    data::find_ids(ids_.index(), indices, get_string);
    // An exact match is final, and most ids have one.
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (indices[i] == IdIndex::kUnknown || get_string(i).empty() || !status_[indices[i]])
        indices[i] = find_index(ids[i]);
    }
    return indices;
  }

 private:
  int column_;
  std::string role_;
  encoding::IdVocabulary ids_;
  std::int32_t missing_id_;
  Buffer<std::uint8_t> status_;
  Buffer<double> mean_weights_;
};

}  // namespace inshi::inference
