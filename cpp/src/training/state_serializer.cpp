#include "training/state_serializer.hpp"

#include <algorithm>

namespace inshi::training {

void StateSerializer::serialize_bytes(std::span<std::byte> bytes) {
  const std::string name = make_array_name(item_count_++);
  const Archive::Shape shape = {std::ssize(bytes)};
  byte_count_ += bytes.size();
  if (is_reading_) {
    std::ranges::copy(archive_.get<std::uint8_t, std::byte>(name, shape), bytes.begin());
  } else {
    const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), bytes.data());
    archive_.put<std::uint8_t>(name, Buffer<std::byte>(borrowed, bytes.size()), shape);
  }
}

void StateSerializer::serialize_item(FmModel& model) {
  const std::string name = make_array_name(item_count_++);
  byte_count_ += model.embeddings().size_bytes();
  if (!is_reading_) return model.write(archive_, name);
  model = FmModel::read(archive_, name).clone();
}

void StateSerializer::serialize_item(std::optional<FmModel>& model) {
  if (is_reading_ && archive_.contains(make_array_name(item_count_) + ".rank")) model.emplace(1, 0);
  if (model) {
    serialize_item(*model);
  } else {
    ++item_count_;
  }
}

void StateSerializer::serialize_item(std::vector<FmModel>& models) {
  while (is_reading_ &&
         archive_.contains(make_array_name(item_count_ + int(models.size())) + ".rank"))
    models.emplace_back(1, 0);
  for (FmModel& model : models) serialize_item(model);
  ++item_count_;  // a skipped index marks the end of the vector
}

}  // namespace inshi::training
