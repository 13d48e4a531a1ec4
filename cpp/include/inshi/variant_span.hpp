// Views of arrays whose precision is known only at run time.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

namespace inshi {

/// A read-only span whose element type is either `Narrow` or `Wide`.
template <class Narrow, class Wide>
class VariantSpan {
 public:
  VariantSpan() = default;
  template <class Range>
    requires std::is_constructible_v<std::span<const Narrow>, const Range&>
  VariantSpan(const Range& items) : items_(std::span<const Narrow>(items)) {}
  template <class Range>
    requires std::is_constructible_v<std::span<const Wide>, const Range&>
  VariantSpan(const Range& items) : items_(std::span<const Wide>(items)) {}

  /// Calls `visitor` with a std::span of the actual element type.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return items_.index() == 0 ? visitor(*std::get_if<0>(&items_))
                               : visitor(*std::get_if<1>(&items_));
  }
  std::int64_t size() const {
    return visit([](auto items) { return std::ssize(items); });
  }
  bool empty() const { return size() == 0; }
  Wide operator[](std::int64_t index) const {
    return visit([index](auto items) { return Wide(items[index]); });
  }

 private:
  std::variant<std::span<const Narrow>, std::span<const Wide>> items_;
};

using FloatSpan = VariantSpan<float, double>;
using Indices = VariantSpan<std::int32_t, std::int64_t>;

}  // namespace inshi
