// The primitives that read ids.
#pragma once

#include <string>

#include "encoding/category_map.hpp"
#include "encoding/primitive.hpp"

namespace inshi::encoding {

/// Each of a set's n members has the value 1, 1/n or 1/√n.
enum class SetNorm { none, l1, l2 };

/// One column with the value 1: a lookup in which every id is infrequent, so it reads no input.
class Constant final : public Primitive {
 public:
  Constant() : Primitive({}, 1) {}

 private:
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

/// One id, one-hot.
class Lookup final : public Primitive {
 public:
  Lookup(int input, const CategoryMap& categories)
      : Primitive({input}, categories.width), categories(categories) {}

  std::int64_t count_unknown_rows(const InputBatch&, const Execution&) const override;
  const IdIndex* get_exact_index() const override;

  const CategoryMap categories;

 private:
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

/// A set of ids, from a list or from a string with separators. Each encoded column counts once.
class SetLookup final : public Primitive {
 public:
  SetLookup(int input, const CategoryMap& categories, std::string separator, SetNorm norm)
      : Primitive({input}, categories.width),
        categories(categories),
        separator(std::move(separator)),
        norm(norm) {}

  std::int64_t count_unknown_rows(const InputBatch&, const Execution&) const override;

  const CategoryMap categories;
  const std::string separator;  ///< empty if the members are the words of free text
  const SetNorm norm;

 private:
  void split_cell(const Id& cell, const auto& visit) const;
  EntryBlock map_members(const InputBatch&, const Execution&, const auto& find_code) const;
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

/// The items of a range of stored events: those of the row's user that are strictly before the
/// row's time. The inputs are the user and, optionally, the time; without it every event counts.
class EventRange final : public Primitive {
 public:
  /// Events sorted by their key, which is user × (number of times) + the rank of the time. A
  /// user's events are therefore contiguous, and in order of time.
  struct Events {
    IdVocabulary users;
    std::int64_t item_count;
    Buffer<double> times;        ///< distinct and ascending
    Buffer<std::int64_t> keys;   ///< [events]
    Buffer<std::int32_t> items;  ///< [events]
  };
  enum class Selection { all, latest };  ///< `latest` keeps the events at the range's last time

  EventRange(std::vector<int> inputs, const Events& events, Selection selection, SetNorm norm);

  std::int64_t count_unknown_rows(const InputBatch&, const Execution&) const override;

 private:
  /// A user's first key, and the indices of the user's events.
  struct UserEvents {
    std::int64_t first_key;
    Range range;
  };

  bool reads_time() const { return inputs.size() > 1; }
  Id resolve_alias(Id user) const;
  std::int64_t find_key(Range range, std::int64_t key) const;
  UserEvents find_user_events(const Id& user, std::string_view column) const;
  Range select_events(const UserEvents& user, std::optional<double> time) const;
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;

  Events events_;
  std::vector<std::string> missing_tokens_;  // those that are users
  Selection selection_;
  SetNorm norm_;
};

}  // namespace inshi::encoding
