// Writes a trainer's state to an archive, or reads it back. One `serialize_state` function serves
// both directions, so they cannot disagree.
#pragma once

#include <optional>
#include <ranges>
#include <vector>

#include "inshi/fm.hpp"

namespace inshi::training {

class StateSerializer {
 public:
  enum Direction { kWrite, kRead };

  /// Writing copies nothing, so the state must not change until the archive is saved.
  StateSerializer(Archive& archive, std::string prefix, Direction direction)
      : archive_(archive), prefix_(std::move(prefix)), is_reading_(direction == kRead) {}

  /// Serializes trivially copyable values, models, and arrays that already have the right size.
  template <class... Items>
  void operator()(Items&... items) {
    (serialize_item(items), ...);
  }

  /// Serializes a vector whose size is part of the state.
  template <class T>
  void serialize_resizable(std::vector<T>& items) {
    if (is_reading_)
      items.resize(archive_.get_array(make_array_name(item_count_)).bytes.size() / sizeof(T));
    serialize_item(items);
  }

  std::size_t byte_count() const { return byte_count_; }

 private:
  template <class T>
  void serialize_item(T& item) {
    if constexpr (std::ranges::contiguous_range<T>) {
      serialize_bytes(std::as_writable_bytes(std::span(item.data(), item.size())));
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      serialize_bytes(std::as_writable_bytes(std::span(&item, 1)));
    }
  }
  void serialize_item(FmModel& model);
  void serialize_item(std::optional<FmModel>& model);
  void serialize_item(std::vector<FmModel>& models);

  void serialize_bytes(std::span<std::byte> bytes);
  std::string make_array_name(int item_index) const {
    return prefix_ + "." + std::to_string(item_index);
  }

  Archive& archive_;
  std::string prefix_;
  bool is_reading_;
  int item_count_ = 0;
  std::size_t byte_count_ = 0;
};

}  // namespace inshi::training
