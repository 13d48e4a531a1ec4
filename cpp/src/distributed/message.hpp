// Messages between processes: lists of arrays that the transport carries without parsing them.
#pragma once

#include <tuple>
#include <vector>

#include "inshi/buffer.hpp"
#include "runtime/errors.hpp"

namespace inshi::distributed {

struct Message {
  std::vector<Buffer<std::byte>> arrays;
};

/// Makes argument-dependent lookup search this namespace for the `tie_fields` of a foreign type.
template <class T>
struct FieldOwner {
  T& value;
  operator T&() const { return value; }
};

/// A serializable struct is trivially copyable, or has a `tie_fields` overload that ties its
/// members. Those are buffers, which are shared and not copied, vectors, or serializable structs.
template <class T>
concept HasFields = requires(T& value) { tie_fields(FieldOwner<T>{value}); };

template <class T>
void write_field(const Buffer<T>& items, Message& message) {
  message.arrays.emplace_back(items.memory(), items.size_bytes());
}

template <class T>
void write_copy(std::span<const T> items, Message& message) {
  const Buffer<T> copy(items.size());
  std::ranges::copy(items, copy.begin());
  write_field(copy, message);
}

template <class T>
void write_field(const std::vector<T>& items, Message& message) {
  write_copy<T>(items, message);
}

template <class T>
void write_field(const T& value, Message& message) {
  if constexpr (HasFields<T>) {
    std::apply([&](const auto&... fields) { (write_field(fields, message), ...); },
               tie_fields(FieldOwner<T>{const_cast<T&>(value)}));
  } else {
    write_copy<T>({&value, 1}, message);
  }
}

using UnreadArrays = std::span<const Buffer<std::byte>>;

inline constexpr const char* kMessageTypeError = "a message does not match the type of its job";

template <class T>
void read_field(Buffer<T>& items, UnreadArrays& unread) {
  require(!unread.empty() && unread[0].size() % sizeof(T) == 0, kMessageTypeError);
  items = {unread[0].memory(), unread[0].size() / sizeof(T)};
  unread = unread.subspan(1);
}

template <class T>
void read_field(std::vector<T>& items, UnreadArrays& unread) {
  Buffer<T> buffer;
  read_field(buffer, unread);
  items.assign(buffer.begin(), buffer.end());
}

template <class T>
void read_field(T& value, UnreadArrays& unread) {
  if constexpr (HasFields<T>) {
    std::apply([&](auto&... fields) { (read_field(fields, unread), ...); },
               tie_fields(FieldOwner<T>{value}));
  } else {
    Buffer<T> buffer;
    read_field(buffer, unread);
    require(buffer.size() == 1, kMessageTypeError);
    value = buffer[0];
  }
}

template <class T>
Message serialize(const T& value) {
  Message message;
  write_field(value, message);
  return message;
}

template <class T>
T deserialize(const Message& message) {
  T value = {};
  UnreadArrays unread = message.arrays;
  read_field(value, unread);
  require(unread.empty(), kMessageTypeError);
  return value;
}

}  // namespace inshi::distributed
