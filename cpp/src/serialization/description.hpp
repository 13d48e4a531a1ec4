// Reads the JSON description of a model, whose form docs/model-file.md gives. A missing key, or a
// value of another type, throws BadModel with the value's path.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inshi/archive.hpp"

namespace inshi::serialization {

inline constexpr const char* kDescriptionKey = "model";

/// One value of the description.
class Node {
 public:
  /// Parses the description, and is its root. `archive` must outlive every node.
  explicit Node(const Archive& archive);

  /// Throws if an object at any depth has an unknown key, or lacks a required one.
  void check_schema() const;

  /// For an object. A key whose value is null counts as absent.
  std::string type_id() const;
  bool contains(const std::string& key) const;
  Node operator[](const std::string& key) const;

  bool as_bool() const;
  double as_double() const;
  /// Formats a number or a boolean as JSON does.
  std::string as_string() const;
  std::vector<Node> as_list() const;
  std::vector<std::string> as_strings() const;

  bool is_array() const;
  template <class Number, class Item = Number>
  Buffer<Item> as_array() const {
    return archive_->get<Number, Item>(get_array_name());
  }
  /// The element type of an array, as in `kTypeName`.
  std::string array_type() const;

 private:
  Node(const Node& parent, const void* json, std::string path);
  std::string get_array_name() const;
  [[noreturn]] void throw_type_error(const char* expected) const;

  const Archive* archive_;
  /// Type-erased, so that its users need not parse the JSON library's header.
  std::shared_ptr<const void> json_;
  std::string path_;
};

}  // namespace inshi::serialization
