#include "training/holdout.hpp"

#include <algorithm>
#include <array>

#include "runtime/errors.hpp"

namespace inshi::training {
namespace {

constexpr std::int64_t kMinClassRowsPerSide = 10;

}  // namespace

std::optional<data::HoldoutSplit> split_by_mask(const data::Segments& rows, const Holdout& holdout,
                                                bool needs_both_classes) {
  require(!rows.store(), "a holdout mask needs rows in memory, not a RowStore");
  const data::Selection& selected = rows.first_segment();
  Dataset data = selected.data;
  const std::int64_t row_count = data.features.row_count();
  data.features = holdout.features.value_or(data.features);
  require(std::ssize(holdout.mask) == row_count && data.features.row_count() == row_count &&
              data.features.column_count() == rows.column_count(),
          "the holdout has a mask of ", holdout.mask.size(), " rows and features of shape (",
          data.features.row_count(), ", ", data.features.column_count(), "), but X has shape (",
          row_count, ", ", rows.column_count(), ")");

  data::HoldoutSplit split = {{data, Buffer<std::uint8_t>(row_count), 0},
                              {data, Buffer<std::uint8_t>(row_count), 0}};
  std::array<std::int64_t, 4> class_counts = {};  // [side][class]
  for (std::int64_t row = 0; row < row_count; ++row) {
    if (!selected.contains(row)) continue;
    const bool is_held_out = holdout.mask[row] != 0;
    data::Selection& side = is_held_out ? split.held_out : split.train;
    side.mask[row] = 1;
    ++side.row_count;
    ++class_counts[2 * is_held_out + (data.targets[row] > 0)];
  }
  if (split.train.row_count == 0 || split.held_out.row_count == 0) return std::nullopt;
  if (needs_both_classes && std::ranges::min(class_counts) < kMinClassRowsPerSide)
    return std::nullopt;
  return split;
}

}  // namespace inshi::training
