#include "data/selection.hpp"

#include <array>
#include <numeric>
#include <vector>

#include "data/value_checks.hpp"
#include "runtime/map_ranges.hpp"
#include "runtime/parameter_error.hpp"
#include "runtime/random.hpp"

namespace inshi::data {
namespace {

constexpr std::int64_t kSelectedRowsPerTask = 1 << 16;

void check_row_values(const FloatSpan& values, const char* name, std::int64_t row_count,
                      const Execution& execution) {
  require(values.size() == row_count, "X has ", row_count, " rows but ", name, " has ",
          values.size());
  parallel_ranges(execution, row_count, kSelectedRowsPerTask, [&](Range range, const Worker&) {
    values.visit([&](auto items) {
      for (std::int64_t row = range.first; row < range.last; ++row) {
        if (is_valid_value(items[row])) continue;
        fail(name, " contains ", format_invalid_value(items[row]), " at row ", row);
      }
    });
  });
}

/// Stratified sampling along the rows. Each row advances a position by `fraction`. One uniform
/// point is drawn in each unit interval, and the row that passes it is held out.
class StratifiedSampler {
 public:
  /// Starts at the stratum's row `first_position`, as if it had sampled all earlier rows.
  StratifiedSampler(double fraction, std::uint64_t seed, int stratum, std::int64_t first_position)
      : fraction_(fraction), random_(seed, runtime::RandomStream::holdout, stratum) {
    // When a row passes two points, the second is deferred to the next row. That backlog never
    // reaches this length, so a sampler that starts this much earlier catches up in time.
    const double max_backlog = 2 / (1 - fraction) + 2;
    unit_ = std::int64_t(std::max(double(first_position) * fraction - max_backlog, 0.0));
    position_ = std::max<std::int64_t>(std::int64_t(double(unit_) / fraction) - 1, 0);
    // Unit 0 takes draw 0 of the stream, and every later unit u takes draw u + 1.
    if (unit_ > 0) random_.skip(unit_ + 1);
    point_ = draw_point();
    if (unit_ == 0) random_.skip(1);
    while (position_ < first_position) sample_next_row();
  }

  bool sample_next_row() {
    const bool is_held_out = double(++position_) * fraction_ > point_;
    if (is_held_out) {
      ++unit_;
      point_ = draw_point();
    }
    return is_held_out;
  }

 private:
  double draw_point() { return double(unit_) + (random_.draw_symmetric_uniform() + 1) / 2.0; }

  double fraction_;
  runtime::Random random_;
  std::int64_t position_;
  std::int64_t unit_;
  double point_;
};

}  // namespace

void check_labels(const Dataset& data, const Execution& execution) {
  const std::int64_t row_count = data.features.row_count();
  check_row_values(data.targets, "y", row_count, execution);
  if (!data.weights.empty()) check_row_values(data.weights, "sample_weight", row_count, execution);
  for (std::int64_t row = 0; row < data.weights.size(); ++row) {
    if (data.weights[row] < 0)
      fail("sample_weight is negative at row ", row, ": ", data.weights[row]);
  }
}

Selection select_nonzero_weight_rows(const Dataset& data, const Execution& execution) {
  const std::int64_t row_count = data.features.row_count();
  require(row_count > 0, "X has no rows");
  check_labels(data, execution);
  if (data.weights.empty()) return {data, {}, row_count};

  Selection selection = {data, Buffer<std::uint8_t>(row_count), 0};
  for (std::int64_t row = 0; row < row_count; ++row) {
    selection.mask[row] = data.weights[row] > 0;
    selection.row_count += selection.mask[row];
  }
  require(selection.row_count > 0, "every sample weight is zero; at least one must be above zero");
  return selection;
}

Selection select_block(const Selection& rows, std::size_t block_index) {
  const Block& block = rows.data.features.blocks()[block_index];
  const Dataset data = {block.matrix, {}};
  if (!block.is_shared()) return {data, rows.mask, rows.row_count};
  const std::int64_t distinct_count = block.matrix.rows();
  Selection selection = {data, Buffer<std::uint8_t>(distinct_count), rows.row_count,
                         Buffer<std::uint32_t>(distinct_count)};
  for (std::size_t row = 0; row < block.row_indices.size(); ++row) {
    selection.multiplicities[block.row_indices[row]] += rows.contains(row);
  }
  std::ranges::transform(selection.multiplicities, selection.mask.begin(),
                         [](auto count) { return count > 0; });
  return selection;
}

HoldoutSplit split_holdout(const Selection& rows, double fraction, bool stratify,
                           std::uint64_t seed, const Execution& execution) {
  const std::int64_t row_count = rows.data.features.row_count();
  const auto get_stratum = [&](std::int64_t row) { return stratify && rows.data.targets[row] > 0; };
  // For each range: first its row count in each stratum, and then that of all earlier ranges.
  auto positions = runtime::map_ranges(
      execution, row_count, kSelectedRowsPerTask, [&](Range range, const Worker&) {
        std::int64_t selected_count = 0;
        std::int64_t positive_count = 0;
        for (std::int64_t row = range.first; row < range.last; ++row) {
          selected_count += rows.contains(row);
          positive_count += rows.contains(row) && get_stratum(row);
        }
        return std::array{selected_count - positive_count, positive_count};
      });
  std::array<std::int64_t, 2> totals = {};
  for (auto& counts : positions) {
    counts = std::exchange(totals, {totals[0] + counts[0], totals[1] + counts[1]});
  }

  const Buffer<std::uint8_t> train_mask(row_count);
  const Buffer<std::uint8_t> holdout_mask(row_count);
  const auto holdout_counts = runtime::map_ranges(
      execution, row_count, kSelectedRowsPerTask, [&](Range range, const Worker&) {
        const auto& first_positions = positions[range.first / kSelectedRowsPerTask];
        std::array samplers = {StratifiedSampler(fraction, seed, 0, first_positions[0]),
                               StratifiedSampler(fraction, seed, 1, first_positions[1])};
        std::int64_t count = 0;
        for (std::int64_t row = range.first; row < range.last; ++row) {
          if (!rows.contains(row)) continue;
          const bool is_held_out = samplers[get_stratum(row)].sample_next_row();
          train_mask[row] = !is_held_out;
          holdout_mask[row] = is_held_out;
          count += is_held_out;
        }
        return count;
      });
  const std::int64_t holdout_count = std::reduce(holdout_counts.begin(), holdout_counts.end());
  return {{rows.data, train_mask, totals[0] + totals[1] - holdout_count},
          {rows.data, holdout_mask, holdout_count}};
}

Buffer<std::uint8_t> make_holdout_mask(Range rows, double fraction, std::uint64_t seed) {
  check_fraction(fraction);
  StratifiedSampler sampler(fraction, seed, 0, rows.first);
  const Buffer<std::uint8_t> held_out(rows.size());
  for (std::uint8_t& flag : held_out) flag = sampler.sample_next_row();
  return held_out;
}

void check_fraction(double fraction) {
  require(fraction > 0 && fraction < 1, "validation_fraction must be between 0 and 1, got ",
          fraction);
}

void check_split(std::int64_t train_count, std::int64_t holdout_count, double fraction) {
  if (train_count > 0 && holdout_count > 0) return;
  throw runtime::ParameterError({concat("early stopping cannot hold out ", fraction, " of ",
                                        train_count + holdout_count, " rows: pass "),
                                 runtime::ParameterReference{"eval_set"}, ", or set ",
                                 runtime::ParameterReference{"early_stopping", false}});
}

}  // namespace inshi::data
