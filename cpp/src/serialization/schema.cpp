#include "serialization/schema.hpp"

#include <algorithm>

#include "inshi/errors.hpp"
#include "runtime/errors.hpp"

namespace inshi::serialization {
namespace {

constexpr int kMaxDescriptionDepth = 64;

// The build wraps the JSON files of this directory in string literals.
constexpr const char* kModelSchema =
#include "serialization/model_schema.json.inc"
    ;
/// By type id, the value that each absent key had in format 1.
constexpr const char* kFormat1Defaults =
#include "serialization/format1_defaults.json.inc"
    ;

/// Calls `visit(type_id, object)` for each object in `value`, at any depth.
template <class Value, class Visit>
void visit_objects(Value& value, const Visit& visit, int depth = 0) {
  if (!value.is_structured()) return;
  require<BadModel>(depth <= kMaxDescriptionDepth, "the description is nested too deeply");
  const auto type = value.find("type");
  const auto fields = value.find("fields");
  if (type != value.end() && type->is_string() && fields != value.end() && fields->is_object())
    visit(type->template get_ref<const std::string&>(), value);
  for (Value& child : value) visit_objects(child, visit, depth + 1);
}

bool contains_key(const Json& keys, const std::string& key) {
  return std::any_of(keys.begin(), keys.end(),
                     [&](const Json& item) { return item.get_ref<const std::string&>() == key; });
}

bool has_key(const Json& type, const std::string& key) {
  return contains_key(type["required"], key) || contains_key(type["optional"], key);
}

/// By type id, the required and the optional keys.
const Json& get_types() {
  static const Json types = Json::parse(kModelSchema)["types"];
  return types;
}

void add_format1_defaults(Json& description) {
  static const Json defaults = Json::parse(kFormat1Defaults);
  visit_objects(description, [](const std::string& type_id, Json& object) {
    if (!defaults.contains(type_id)) return;
    for (const auto& [key, value] : defaults[type_id].items()) object["fields"].emplace(key, value);
  });
}

/// Format 1 has the attributes that a user set, if they end in an underscore, among the fields.
void separate_user_attributes(Json& description) {
  visit_objects(description, [](const std::string& type_id, Json& object) {
    if (!get_types().contains(type_id)) return;
    Json fields = Json::object();
    Json attributes = Json::object();
    for (auto& [key, value] : object["fields"].items()) {
      const bool is_user_attribute = key.ends_with('_') && !has_key(get_types()[type_id], key);
      (is_user_attribute ? attributes : fields)[key] = std::move(value);
    }
    object["fields"] = std::move(fields);
    if (!attributes.empty()) object["user_attributes"] = std::move(attributes);
  });
}

}  // namespace

Json parse_description(const std::string& text) try {
  return Json::parse(text);
} catch (const Json::exception& error) {
  fail<BadModel>("the description is not valid JSON (error ", error.id, ")");
}

void check_keys(const Json& description) {
  visit_objects(description, [](const std::string& type_id, const Json& object) {
    require<BadModel>(get_types().contains(type_id), "the type '", type_id, "' is unknown");
    const Json& type = get_types()[type_id];
    const Json& fields = object["fields"];
    for (const auto& [key, value] : fields.items())
      require<BadModel>(has_key(type, key), type_id, " has the unknown key '", key, "'");
    for (const Json& key : type["required"]) {
      const auto& name = key.get_ref<const std::string&>();
      require<BadModel>(fields.contains(name), type_id, " lacks the key '", name, "'");
    }
  });
}

std::string migrate_description(const std::string& text, int version) {
  Json description = parse_description(text);
  if (version < 2) {
    separate_user_attributes(description);
    add_format1_defaults(description);
  }
  return description.dump();
}

}  // namespace inshi::serialization
