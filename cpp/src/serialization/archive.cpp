// The layout: the header's size as 8 bytes, a JSON header padded with spaces, then the contiguous
// arrays. The header has each array's dtype, shape and data_offsets, and the strings in
// __metadata__.
#include "inshi/archive.hpp"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "runtime/errors.hpp"
#include "runtime/files.hpp"
#include "runtime/hash.hpp"
#include "serialization/description.hpp"
#include "serialization/float16.hpp"
#include "serialization/schema.hpp"

namespace inshi {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kPrefixBytes = sizeof(std::uint64_t);
constexpr std::size_t kMaxHeaderBytes = 100'000'000;  // as in safetensors
constexpr int kMaxHeaderDepth = 4;
constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kVersionKey = "inshi.format";
constexpr const char* kChecksumKey = "inshi.checksum";
constexpr const char* kEndsChecksumKey = "inshi.checksum_of_ends";
/// How many bytes at each end of an array the two checksums cover.
constexpr std::size_t kFullChecksumSize = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kEndsChecksumSize = 2048;
constexpr const char* kChecksumErrorMessage = "the file is damaged: its checksum is wrong";

int parse_version(const std::string& text) {
  for (int version = 1; version <= kFormatVersion; ++version) {
    if (text == std::to_string(version)) return version;
  }
  fail<BadModel>("the file has format version ", text, ", and this inshi reads versions 1 to ",
                 kFormatVersion, "; upgrade inshi");
}

std::string_view view_as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::size_t get_item_size(const std::string& type) {
  if (type == "U8") return 1;
  if (type == serialization::kFloat16TypeName) return 2;
  if (type == "I32" || type == "F32") return 4;
  require<BadModel>(type == "I64" || type == "F64", "an array has the unknown type ", type);
  return 8;
}

std::string format_array_type(std::string_view type, const Archive::Shape& shape) {
  return concat(type, Json(shape).dump());
}

/// The largest power of two, up to a cache line, that divides `bytes`.
std::size_t get_alignment(std::size_t bytes) {
  return std::size_t(1) << std::countr_zero(bytes | kAlignment);
}

Json parse_header(std::span<const std::byte> file) {
  require<BadModel>(file.size() > kPrefixBytes && view_as_chars(file)[kPrefixBytes] == '{',
                    "this is not an inshi model file");
  const auto size = runtime::load_word<std::uint64_t>(view_as_chars(file).data());
  require<BadModel>(size <= kMaxHeaderBytes, "this is not an inshi model file");
  require<BadModel>(size <= file.size() - kPrefixBytes, "the file is cut short, inside its header");
  return Json::parse(view_as_chars(file).substr(kPrefixBytes, size), [](int depth, auto,
                                                                        const Json&) {
    require<BadModel>(depth <= kMaxHeaderDepth, "the header is nested too deeply: the limit is ",
                      kMaxHeaderDepth, " levels");
    return true;
  });
}

Archive::Array parse_array(const std::string& name, const Json& entry,
                           const Buffer<std::byte>& file, std::size_t data_start) {
  Archive::Array array = {entry.at("dtype"), entry.at("shape"), {}};
  const std::array<std::uint64_t, 2> offsets = entry.at("data_offsets");
  require<BadModel>(offsets[1] <= file.size() - data_start, "the file is cut short, inside ", name);

  auto bytes = double(get_item_size(array.type));
  for (const std::int64_t extent : array.shape) bytes *= extent >= 0 ? double(extent) : NAN;
  require<BadModel>(offsets[0] <= offsets[1] && bytes == double(offsets[1] - offsets[0]), name,
                    " is ", format_array_type(array.type, array.shape),
                    ", which does not match its size in data_offsets");
  const std::size_t start = data_start + offsets[0];
  require<BadModel>(start % get_item_size(array.type) == 0, name, " is not aligned");
  array.bytes = {{file.memory(), file.data() + start}, offsets[1] - offsets[0]};
  return array;
}

}  // namespace

const std::string& Archive::get_text(const std::string& name) const {
  require<BadModel>(texts_.contains(name), "the file has no text named ", name);
  return texts_.at(name);
}

const Archive::Array& Archive::get_array(const std::string& name) const {
  require<BadModel>(arrays_.contains(name), "the file has no array named ", name);
  return arrays_.at(name);
}

void Archive::put_nested(const std::string& prefix, const Archive& nested) {
  for (const auto& [name, array] : nested.arrays_) arrays_[prefix + name] = array;
}

Archive Archive::get_nested(const std::string& prefix) const {
  Archive nested;
  nested.unverified_checksum_ = unverified_checksum_;
  for (auto entry = arrays_.lower_bound(prefix);
       entry != arrays_.end() && entry->first.starts_with(prefix); ++entry) {
    nested.arrays_[entry->first.substr(prefix.size())] = entry->second;
  }
  return nested;
}

std::vector<std::string> Archive::get_array_names() const {
  std::vector<std::string> array_names;
  for (const auto& [name, array] : arrays_) array_names.push_back(name);
  return array_names;
}

const Archive::Array& Archive::get_checked_array(const std::string& name, std::string_view type,
                                                 const Shape& shape) const {
  const Array& stored = get_array(name);
  const auto matches = [](std::int64_t size, std::int64_t expected) {
    return expected == kAny || size == expected;
  };
  require<BadModel>(stored.type == type && std::ranges::equal(stored.shape, shape, matches), name,
                    " is ", format_array_type(stored.type, stored.shape), ", not ",
                    format_array_type(type, shape));
  return stored;
}

std::uint64_t Archive::hash_texts() const {
  std::uint64_t hash = 0;
  for (const auto& [name, text] : texts_)
    hash = runtime::hash_bytes(text, runtime::hash_bytes(name, hash));
  return hash;
}

std::string Archive::compute_checksum(std::uint64_t text_hash, std::size_t end_size) const {
  std::uint64_t hash = text_hash;
  for (const auto& [name, array] : arrays_) {
    hash = runtime::hash_bytes(name + format_array_type(array.type, array.shape), hash);
    const std::string_view bytes = view_as_chars(array.bytes);
    hash = runtime::hash_bytes(bytes.substr(0, end_size), hash);
    if (bytes.size() > end_size)
      hash = runtime::hash_bytes(bytes.substr(bytes.size() - end_size), hash);
  }
  return concat(std::hex, hash);
}

std::vector<Buffer<std::byte>> Archive::serialize_chunks() const {
  Json header = {{kMetadataKey, texts_}};
  header[kMetadataKey][kVersionKey] = std::to_string(kFormatVersion);
  const std::uint64_t text_hash = hash_texts();
  header[kMetadataKey][kChecksumKey] = compute_checksum(text_hash, kFullChecksumSize);
  header[kMetadataKey][kEndsChecksumKey] = compute_checksum(text_hash, kEndsChecksumSize);

  // safetensors allows no padding between arrays, so they are ordered by descending alignment of
  // their sizes.
  std::vector<Buffer<std::byte>> chunks(1);
  std::size_t offset = 0;
  for (std::size_t alignment = kAlignment; alignment > 0; alignment /= 2) {
    for (const auto& [name, array] : arrays_) {
      if (get_alignment(array.bytes.size()) != alignment) continue;
      header[name] = {{"dtype", array.type},
                      {"shape", array.shape},
                      {"data_offsets", {offset, offset + array.bytes.size()}}};
      offset += array.bytes.size();
      chunks.push_back(array.bytes);
    }
  }

  std::string text = header.dump();
  text.append(-(kPrefixBytes + text.size()) % kAlignment, ' ');
  const std::uint64_t size = text.size();
  require(size <= kMaxHeaderBytes, "the model's description is over ", kMaxHeaderBytes, " bytes");
  chunks[0] = Buffer<std::byte>(kPrefixBytes + size);
  std::memcpy(chunks[0].data(), &size, kPrefixBytes);
  std::memcpy(chunks[0].data() + kPrefixBytes, text.data(), size);
  return chunks;
}

Buffer<std::byte> Archive::to_bytes() const {
  const auto chunks = serialize_chunks();
  std::size_t size = 0;
  for (const auto& chunk : chunks) size += chunk.size();
  const Buffer<std::byte> file(size);
  std::byte* end = file.data();
  for (const auto& chunk : chunks) end = std::ranges::copy(chunk, end).out;
  return file;
}

Archive Archive::from_bytes(const Buffer<std::byte>& file, Access access) try {
  const Json header = parse_header(file);
  require<BadModel>(header.contains(kMetadataKey) && header[kMetadataKey].contains(kVersionKey),
                    "this is not an inshi model file");
  Archive archive;
  header[kMetadataKey].get_to(archive.texts_);
  const int version = parse_version(archive.get_text(kVersionKey));
  const std::string full_checksum = archive.get_text(kChecksumKey);
  const std::string ends_checksum = archive.get_text(kEndsChecksumKey);
  for (const char* key : {kVersionKey, kChecksumKey, kEndsChecksumKey}) archive.texts_.erase(key);
  archive.stored_text_hash_ = archive.hash_texts();

  const std::size_t data_start =
      kPrefixBytes + runtime::load_word<std::uint64_t>(view_as_chars(file).data());
  std::size_t size = data_start;
  for (const auto& [name, entry] : header.items()) {
    if (name == kMetadataKey) continue;
    size += (archive.arrays_[name] = parse_array(name, entry, file, data_start)).bytes.size();
  }
  require<BadModel>(size == file.size(), "the file has ", file.size(),
                    " bytes, but its header describes ", size);
  require<BadModel>(
      archive.compute_checksum(archive.stored_text_hash_, kEndsChecksumSize) == ends_checksum &&
          !full_checksum.empty(),
      kChecksumErrorMessage);
  // Widening reads the arrays, and then no longer has the bytes that `verify` would check.
  if (serialization::has_float16_arrays(archive.arrays_)) access = Access::read;
  if (access == Access::map) archive.unverified_checksum_ = full_checksum;
  require<BadModel>(
      access == Access::map ||
          archive.compute_checksum(archive.stored_text_hash_, kFullChecksumSize) == full_checksum,
      kChecksumErrorMessage);
  serialization::widen_factors(archive.arrays_);

  // A checkpoint has no description.
  const auto description = archive.texts_.find(serialization::kDescriptionKey);
  if (version < kFormatVersion && description != archive.texts_.end())
    description->second = serialization::migrate_description(description->second, version);
  return archive;
} catch (const Json::exception& error) {
  fail<BadModel>("the file's header is damaged (JSON error ", error.id, ")");
}

void Archive::verify() const {
  require<BadModel>(is_verified() || compute_checksum(stored_text_hash_, kFullChecksumSize) ==
                                         unverified_checksum_,
                    kChecksumErrorMessage);
}

void Archive::save(const std::filesystem::path& path) const {
  runtime::write_file_atomically(path, serialize_chunks());
}

Archive Archive::load(const std::filesystem::path& path, Access access) {
  return from_bytes(runtime::read_file(path, access == Access::map), access);
}

}  // namespace inshi
