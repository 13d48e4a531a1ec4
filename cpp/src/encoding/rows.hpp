// The input and the output of encoding one row.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoding/numeric_value.hpp"
#include "inshi/value.hpp"
#include "inshi/vocabulary.hpp"
#include "runtime/errors.hpp"

namespace inshi::encoding {

/// The input columns that a model reads. Each has an index, a name, and possibly aliases.
class ColumnNames {
 public:
  /// Returns the index of the column `name`, which is added if it is new.
  int add(const std::string& name) {
    if (const int index = find(name); index != IdIndex::kUnknown) return index;
    const int index = int(names_.size());
    names_.push_back(name);
    add_alias(name, index);
    return index;
  }
  /// Does nothing if `alias` is already in use.
  void add_alias(std::string_view alias, int column) {
    if (keys_.add(alias) == std::ssize(column_indices_)) column_indices_.push_back(column);
  }

  /// Returns the index of the column with this name or alias, or `IdIndex::kUnknown`.
  int find(std::string_view name) const {
    const std::int32_t key = keys_.find(name);
    return key == IdIndex::kUnknown ? key : column_indices_[key];
  }
  std::span<const std::string> names() const { return names_; }

 private:
  std::vector<std::string> names_;
  Vocabulary keys_;                  // names and aliases
  std::vector<int> column_indices_;  // [keys]
};

/// One row's values, by the indices of `ColumnNames`. It points into the caller's cells.
class InputRow {
 public:
  void assign(const ColumnNames& columns, Row row) {
    names_ = columns.names();
    values_.assign(names_.size(), nullptr);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool is_in_order = i < names_.size() && row[i].column == names_[i];
      set(is_in_order ? int(i) : columns.find(row[i].column), row[i].value);
    }
  }
  /// Ignores the column `IdIndex::kUnknown`.
  void set(int column, const Value& value) {
    if (column != IdIndex::kUnknown) values_[column] = &value;
    parsed_value_ = nullptr;
  }

  bool has(int column) const { return values_[column]; }
  std::string_view name(int column) const { return names_[column]; }
  const Value& operator[](int column) const {
    require(has(column), "the row has no column '", name(column),
            "'; for a missing value, pass Value()");
    return *values_[column];
  }

  /// Returns nullopt for a missing value.
  const std::optional<NumericValue>& read_number(int column) const {
    const Value& value = (*this)[column];
    if (&value != parsed_value_) parsed_number_ = read_numeric_value(value, name(column));
    parsed_value_ = &value;
    return parsed_number_;
  }

 private:
  std::span<const std::string> names_;
  std::vector<const Value*> values_;
  // The last result of `read_number`, because consecutive primitives often read the same column.
  mutable const Value* parsed_value_ = nullptr;
  mutable std::optional<NumericValue> parsed_number_;
};

/// The entries of one sparse row.
struct EncodedRow {
  std::size_t size() const { return columns.size(); }
  void clear() { resize(0); }
  void resize(std::size_t entry_count) {
    columns.resize(entry_count);
    values.resize(entry_count);
  }
  void append(std::int64_t column, double value) {
    columns.push_back(std::int32_t(column));
    values.push_back(value);
  }

  std::vector<std::int32_t> columns;
  std::vector<double> values;
  std::vector<IdLookup> lookups;  ///< scratch memory of `Encoder::encode`
};

}  // namespace inshi::encoding
