#include "inshi/item_weights.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "retrieval/sparse_accumulator.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

std::string get_weights_array_name(const std::string& part) { return "item_weights." + part; }

float find_sparse_weight(const InteractionLists& rows, std::int32_t source, std::int32_t target) {
  return source < rows.size() ? retrieval::find_value(rows.get_list(source), target) : 0;
}

void check_sparse_weights(const InteractionLists& rows, std::int32_t item_count) {
  if (rows.offsets.empty()) return;
  require(rows.size() <= item_count && rows.values.size() == rows.items.size(),
          "the sparse item weights have ", rows.size(), " rows, ", rows.items.size(),
          " targets and ", rows.values.size(), " values, for ", item_count, " items");
  rows.check(item_count);
}

template <class Number>
void write_vector(Archive& archive, const std::string& name, const Buffer<Number>& numbers) {
  archive.put<Number>(get_weights_array_name(name), numbers, {std::ssize(numbers)});
}

void write_sparse_weights(Archive& archive, const std::string& name, const InteractionLists& rows) {
  write_vector(archive, name + ".offsets", rows.offsets);
  write_vector(archive, name + ".targets", rows.items);
  write_vector(archive, name + ".values", rows.values);
}

InteractionLists read_sparse_weights(const Archive& archive, const std::string& name) {
  const std::string prefix = get_weights_array_name(name);
  return {archive.get<std::int64_t>(prefix + ".offsets"),
          archive.get<std::int32_t>(prefix + ".targets"), archive.get<float>(prefix + ".values")};
}

}  // namespace

float transform_input(InputTransform transform, float value) {
  if (transform == InputTransform::binary || value == 1) return 1;
  return transform == InputTransform::log ? float(std::log1p(double(value)) / std::log(2)) : value;
}

float ItemWeights::get_weight(std::int32_t source, std::int32_t target) const {
  const bool is_dense = std::max(source, target) < dense_size;
  return (is_dense ? dense[std::int64_t(source) * dense_size + target] : 0) +
         find_sparse_weight(sparse, source, target) + find_sparse_weight(folded_in, source, target);
}

void ItemWeights::check() const {
  require(transform >= InputTransform::log && transform <= InputTransform::binary,
          "there is no input transform ", int(transform));
  require(dense_size >= 0 && dense_size <= item_count() &&
              std::ssize(dense) == std::int64_t(dense_size) * dense_size,
          "there are ", dense.size(), " dense item weights for ", dense_size, " of ", item_count(),
          " items");
  const auto is_finite = [](float value) { return std::isfinite(value); };
  require(std::ranges::all_of(biases, is_finite) && std::ranges::all_of(dense, is_finite),
          "an item weight or bias is not finite");
  check_sparse_weights(sparse, item_count());
  check_sparse_weights(folded_in, item_count());
}

void ItemWeights::write(Archive& archive) const {
  archive.put_copy<std::int32_t>(get_weights_array_name("transform"),
                                 std::array{std::int32_t(transform)});
  write_vector(archive, "biases", biases);
  archive.put<float>(get_weights_array_name("dense"), dense, {dense_size, dense_size});
  write_sparse_weights(archive, "sparse", sparse);
  write_sparse_weights(archive, "folded_in", folded_in);
}

ItemWeights ItemWeights::read(const Archive& archive) {
  const std::string dense_name = get_weights_array_name("dense");
  ItemWeights weights = {.transform = InputTransform(archive.get<std::int32_t>(
                             get_weights_array_name("transform"), {1})[0]),
                         .biases = archive.get<float>(get_weights_array_name("biases")),
                         .dense = archive.get<float>(dense_name, {Archive::kAny, Archive::kAny}),
                         .sparse = read_sparse_weights(archive, "sparse"),
                         .folded_in = read_sparse_weights(archive, "folded_in")};
  weights.dense_size = std::int32_t(archive.get_array(dense_name).shape[0]);
  try {
    if (archive.is_verified()) weights.check();
  } catch (const std::invalid_argument& error) {
    fail<BadModel>("invalid model file: ", error.what());
  }
  return weights;
}

}  // namespace inshi
