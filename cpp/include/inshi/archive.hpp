// The model file: named arrays and strings in the safetensors layout, with a version and a
// checksum.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "inshi/buffer.hpp"
#include "inshi/errors.hpp"

namespace inshi {

/// The version that is written. Loading migrates each earlier one to it.
inline constexpr int kFormatVersion = 2;

/// The safetensors dtype of T.
template <class T>
inline constexpr std::string_view kTypeName = {};
template <>
inline constexpr std::string_view kTypeName<std::uint8_t> = "U8";
template <>
inline constexpr std::string_view kTypeName<std::int32_t> = "I32";
template <>
inline constexpr std::string_view kTypeName<std::int64_t> = "I64";
template <>
inline constexpr std::string_view kTypeName<float> = "F32";
template <>
inline constexpr std::string_view kTypeName<double> = "F64";

enum class Access {
  read,  ///< copies the file into memory, and verifies its checksum
  /// Memory-maps the file, so processes share its pages, and verifies only the ends of large
  /// arrays. The file may be replaced, but not overwritten in place.
  map,
};

class Archive {
 public:
  using Shape = std::vector<std::int64_t>;
  struct Array {
    std::string type;
    Shape shape;
    Buffer<std::byte> bytes;
  };
  /// In an expected shape, a dimension of any size.
  static constexpr std::int64_t kAny = -1;

  void put_text(const std::string& name, std::string text) { texts_[name] = std::move(text); }
  const std::string& get_text(const std::string& name) const;

  /// Adds an array that shares the memory of `items`. An `Item` is one or more `Number`s.
  template <class Number, class Item>
  void put(const std::string& name, const Buffer<Item>& items, Shape shape) {
    arrays_[name] = {
        std::string(kTypeName<Number>), std::move(shape), {items.memory(), items.size_bytes()}};
  }
  template <class Number>
  void put_copy(const std::string& name, std::span<const Number> numbers) {
    Buffer<Number> copy(numbers.size());
    std::ranges::copy(numbers, copy.begin());
    put<Number>(name, copy, {std::ssize(copy)});
  }

  /// Throws BadModel unless the array exists, with this type and shape.
  template <class Number, class Item = Number>
  Buffer<Item> get(const std::string& name, const Shape& shape = {kAny}) const {
    const Buffer<std::byte>& bytes = get_checked_array(name, kTypeName<Number>, shape).bytes;
    return {bytes.memory(), bytes.size() / sizeof(Item)};
  }
  bool contains(const std::string& name) const { return arrays_.contains(name); }
  const Array& get_array(const std::string& name) const;
  std::vector<std::string> get_array_names() const;

  /// Adds the arrays of `nested`, with `prefix` before each name. They share its memory.
  void put_nested(const std::string& prefix, const Archive& nested);
  /// The inverse of `put_nested`. The result is for reading arrays, and cannot `verify` them.
  Archive get_nested(const std::string& prefix) const;

  /// Atomic: after any failure, `path` holds the complete old file or the complete new one.
  void save(const std::filesystem::path& path) const;
  static Archive load(const std::filesystem::path& path, Access access = Access::read);

  Buffer<std::byte> to_bytes() const;
  /// The arrays point into `file`.
  static Archive from_bytes(const Buffer<std::byte>& file, Access access = Access::read);

  /// False if the file was mapped. Readers then skip validation that needs a pass over a large
  /// array.
  bool is_verified() const { return unverified_checksum_.empty(); }
  /// Throws BadModel if a mapped file fails its full checksum.
  void verify() const;

 private:
  const Array& get_checked_array(const std::string& name, std::string_view type,
                                 const Shape& shape) const;
  /// The file's contents in order: the header, then the arrays.
  std::vector<Buffer<std::byte>> serialize_chunks() const;
  std::uint64_t hash_texts() const;
  /// Continues `text_hash` over at most `end_size` bytes at each end of each array.
  std::string compute_checksum(std::uint64_t text_hash, std::size_t end_size) const;

  std::map<std::string, std::string> texts_;
  std::map<std::string, Array> arrays_;
  std::string unverified_checksum_;
  /// The hash of the strings as the file stored them, before any migration.
  std::uint64_t stored_text_hash_ = 0;
};

}  // namespace inshi
