#include "serialization/float16.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/errors.hpp"
#include "serialization/description.hpp"
#include "serialization/schema.hpp"

namespace inshi {

template <>
inline constexpr std::string_view kTypeName<Eigen::half> = serialization::kFloat16TypeName;

}  // namespace inshi

namespace inshi::serialization {
namespace {

/// The names of the float32 arrays that have a row of factors for each feature or id.
constexpr std::string_view kFactorSuffixes[] = {".factors", ".last_item_factors_",
                                                ".context_factors_", "_map_.slopes"};
constexpr const char* kExponentsSuffix = ".exponents";
/// A row's largest magnitude is scaled to [2¹⁴, 2¹⁵), the highest binade that cannot round to
/// infinity. A stored exponent has float32's bias, 127.
constexpr int kExponentOffset = 127 + 14;
/// A greater magnitude could round up past the largest float32.
constexpr float kMaxFactorMagnitude = 3.4e38f;

bool is_factor_array(const std::string& name, const Archive::Array& array) {
  return array.type == kTypeName<float> &&
         std::ranges::any_of(kFactorSuffixes, [&](auto suffix) { return name.ends_with(suffix); });
}

/// Records the shapes of the arrays that `value` refers to, which the archive has flattened.
void collect_shapes(const Json& value, std::map<std::string, Archive::Shape>& shapes) {
  if (value.contains("array") && value.contains("shape")) {
    shapes[value["array"]] = value["shape"].get<Archive::Shape>();
  } else if (value.is_structured()) {
    for (const Json& child : value) collect_shapes(child, shapes);
  }
}

void narrow_array(const std::string& name, const Archive::Shape& shape, std::size_t row_length,
                  Archive& archive) {
  const Buffer<float> values = archive.get<float>(name, shape);
  const auto is_invalid = [](float value) { return !(std::abs(value) <= kMaxFactorMagnitude); };
  if (const auto invalid = std::ranges::find_if(values, is_invalid); invalid != values.end()) {
    fail("float16 cannot hold ", *invalid, ", in row ", (invalid - values.begin()) / row_length,
         " of ", name, ": save the model as float32");
  }

  const Buffer<std::uint16_t> halves(values.size());
  const Buffer<std::uint8_t> exponents(values.size() / row_length);
  for (std::size_t row = 0; row < exponents.size(); ++row) {
    const std::size_t first = row * row_length;
    float max_magnitude = 0;
    for (const float value : values.subspan(first, row_length))
      max_magnitude = std::max(max_magnitude, std::abs(value));
    exponents[row] = std::uint8_t(std::bit_cast<std::uint32_t>(max_magnitude) >> 23);
    const double scale = std::ldexp(1.0, kExponentOffset - exponents[row]);
    for (std::size_t i = first; i < first + row_length; ++i)
      halves[i] = Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(float(values[i] * scale)));
  }
  archive.put<Eigen::half>(name, halves, shape);
  archive.put<std::uint8_t>(name + kExponentsSuffix, exponents, {std::ssize(exponents)});
}

Archive::Array widen_array(const Archive::Array& array, std::span<const std::byte> exponents) {
  const Buffer<std::uint16_t> halves(array.bytes.memory(), array.bytes.size() / 2);
  const Buffer<float> values(halves.size());
  const std::size_t row_length = halves.size() / exponents.size();
  for (std::size_t row = 0; row < exponents.size(); ++row) {
    const double scale = std::ldexp(1.0, int(exponents[row]) - kExponentOffset);
    for (std::size_t i = row * row_length; i < (row + 1) * row_length; ++i)
      values[i] = float(float(Eigen::numext::bit_cast<Eigen::half>(halves[i])) * scale);
  }
  return {std::string(kTypeName<float>), array.shape, {values.memory(), values.size_bytes()}};
}

}  // namespace

Archive narrow_factors(const Archive& archive) {
  std::map<std::string, Archive::Shape> described_shapes;
  collect_shapes(parse_description(archive.get_text(kDescriptionKey)), described_shapes);
  Archive narrowed = archive;
  bool has_factors = false;
  for (const std::string& name : archive.get_array_names()) {
    const Archive::Array& array = archive.get_array(name);
    if (!is_factor_array(name, array)) continue;
    has_factors = true;
    const Archive::Shape& shape = described_shapes.try_emplace(name, array.shape).first->second;
    const auto value_count = std::int64_t(array.bytes.size() / sizeof(float));
    if (value_count > 0 && shape.size() == 2 && shape[1] > 0 && value_count % shape[1] == 0)
      narrow_array(name, array.shape, shape[1], narrowed);
  }
  require(has_factors, "float16 applies to factors, and the model has none");
  return narrowed;
}

bool has_float16_arrays(const std::map<std::string, Archive::Array>& arrays) {
  return std::ranges::any_of(
      arrays, [](const auto& entry) { return entry.second.type == kFloat16TypeName; });
}

void widen_factors(std::map<std::string, Archive::Array>& arrays) {
  for (auto& [name, array] : arrays) {
    if (array.type != kFloat16TypeName) continue;
    const auto entry = arrays.extract(name + kExponentsSuffix);
    const bool has_exponents =
        entry && entry.mapped().type == kTypeName<std::uint8_t> && !entry.mapped().bytes.empty();
    require<BadModel>(has_exponents && array.bytes.size() / 2 % entry.mapped().bytes.size() == 0,
                      name, " is float16, but has no exponent for each of its rows");
    array = widen_array(array, entry.mapped().bytes);
  }
}

}  // namespace inshi::serialization
