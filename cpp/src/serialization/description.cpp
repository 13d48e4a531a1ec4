#include "serialization/description.hpp"

#include "runtime/errors.hpp"
#include "serialization/schema.hpp"

namespace inshi::serialization {
namespace {

const Json& get_json(const std::shared_ptr<const void>& pointer) {
  return *static_cast<const Json*>(pointer.get());
}

/// Returns nullptr if `object` is not an object, or if its `key` is absent or null.
const Json* find_member(const Json* object, const std::string& key) {
  if (!object || !object->is_object()) return nullptr;
  const auto member = object->find(key);
  return member == object->end() || member->is_null() ? nullptr : &*member;
}

}  // namespace

Node::Node(const Archive& archive)
    : archive_(&archive),
      json_(std::make_shared<Json>(parse_description(archive.get_text(kDescriptionKey)))),
      path_(kDescriptionKey) {}

Node::Node(const Node& parent, const void* json, std::string path)
    : archive_(parent.archive_), json_(parent.json_, json), path_(std::move(path)) {}

void Node::check_schema() const { check_keys(get_json(json_)); }

void Node::throw_type_error(const char* expected) const {
  fail<BadModel>(path_, " is not ", expected);
}

std::string Node::type_id() const {
  const Json* type = find_member(&get_json(json_), "type");
  if (!type || !type->is_string()) throw_type_error("an object");
  return *type;
}

bool Node::contains(const std::string& key) const {
  return find_member(find_member(&get_json(json_), "fields"), key) != nullptr;
}

Node Node::operator[](const std::string& key) const {
  const Json* value = find_member(find_member(&get_json(json_), "fields"), key);
  require<BadModel>(value != nullptr, path_, " has no ", key);
  return {*this, value, path_ + "." + key};
}

bool Node::as_bool() const {
  return get_json(json_).is_boolean() ? get_json(json_).get<bool>() : as_double() != 0;
}

double Node::as_double() const {
  if (!get_json(json_).is_number()) throw_type_error("a number");
  return get_json(json_);
}

std::string Node::as_string() const {
  const Json& json = get_json(json_);
  if (json.is_structured()) throw_type_error("a string");
  return json.is_string() ? json.get<std::string>() : json.dump();
}

std::vector<Node> Node::as_list() const {
  const Json* items = find_member(&get_json(json_), "items");
  const Json& list = items ? *items : get_json(json_);
  if (!list.is_array()) throw_type_error("a list");
  std::vector<Node> nodes;
  for (const Json& item : list)
    nodes.push_back({*this, &item, path_ + "." + std::to_string(nodes.size())});
  return nodes;
}

std::vector<std::string> Node::as_strings() const {
  std::vector<std::string> strings;
  for (const Node& item : as_list()) strings.push_back(item.as_string());
  return strings;
}

bool Node::is_array() const { return find_member(&get_json(json_), "array") != nullptr; }

std::string Node::get_array_name() const {
  const Json* name = find_member(&get_json(json_), "array");
  if (!name || !name->is_string()) throw_type_error("an array");
  return *name;
}

std::string Node::array_type() const { return archive_->get_array(get_array_name()).type; }

}  // namespace inshi::serialization
