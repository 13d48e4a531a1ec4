#include "encoding/numeric_primitives.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <numeric>

#include "inshi/archive.hpp"

namespace inshi::encoding {
namespace {

constexpr std::int64_t kSecondsPerHour = 3600;
constexpr std::int64_t kSecondsPerDay = 24 * kSecondsPerHour;
constexpr double kSecondsUntilYear10000 = 253'402'300'800;

double read_number_or_nan(const InputRow& row, int column) {
  const std::optional<NumericValue>& value = row.read_number(column);
  return value ? value->number : std::numeric_limits<double>::quiet_NaN();
}

EntryBlock allocate_valued_block(std::int64_t row_count) {
  return {.codes = Buffer<std::int32_t>(row_count), .values = Buffer<double>(row_count)};
}

/// The month of each day in the 400 years from 1970, after which the Gregorian calendar repeats.
std::vector<std::uint8_t> build_month_cycle() {
  using namespace std::chrono;
  std::vector<std::uint8_t> codes;
  for (year_month month = 1970y / January; month.year() < 2370y; month += months(1)) {
    const unsigned day_count = unsigned((month / last).day());
    codes.insert(codes.end(), day_count, std::uint8_t(unsigned(month.month()) - 1));
  }
  return codes;
}

}  // namespace

double Affine::compute_value(double x) const {
  const auto& [mean, tolerance, offset, scale, lower, upper] = parameters;
  const bool is_near_mean = mean - tolerance <= x && x <= mean + tolerance;
  return ((std::isnan(x) || is_near_mean ? mean : std::clamp(x, lower, upper)) - offset) / scale;
}

void Affine::encode_row(const InputRow& row, EncodedRow& output) const {
  const double value = compute_value(read_number_or_nan(row, inputs[0]));
  if (value != 0) append_entry(0, value, output);
}

std::vector<EntryBlock> Affine::encode_batch(const InputBatch& batch,
                                             const Execution& execution) const {
  const auto& column = batch.get_column<NumericColumn>(inputs[0]);
  const EntryBlock block = allocate_valued_block(batch.row_count);
  parallel_indices(execution, batch.row_count, [&](std::int64_t row) {
    const double value = compute_value(column.values[row]);
    block.codes[row] = value != 0 ? 0 : kNoEntry;
    (*block.values)[row] = value;
  });
  return {block};
}

void MissingIndicator::encode_row(const InputRow& row, EncodedRow& output) const {
  if (!row.read_number(inputs[0])) append_entry(0, 1, output);
}

std::vector<EntryBlock> MissingIndicator::encode_batch(const InputBatch& batch,
                                                       const Execution& execution) const {
  const auto& column = batch.get_column<NumericColumn>(inputs[0]);
  const Buffer<std::int32_t> codes(batch.row_count);
  parallel_indices(execution, batch.row_count, [&](std::int64_t row) {
    codes[row] = std::isnan(column.values[row]) ? 0 : kNoEntry;
  });
  return {{.codes = codes}};
}

/// The fractional index of x among the edges.
double PiecewiseLinear::compute_position(double x) const {
  const std::int64_t upper = std::ranges::upper_bound(edges, x) - edges.begin();
  if (upper == 0) return 0;
  const std::int64_t lower = upper - 1;
  if (upper == width || x == edges[lower]) return double(lower);
  const double slope = 1 / (edges[upper] - edges[lower]);
  const double position = slope * (x - edges[lower]) + double(lower);
  return position < double(upper) ? position : double(upper);  // also if it overflowed to NaN
}

std::array<PiecewiseLinear::Entry, 2> PiecewiseLinear::compute_entries(double x) const {
  if (std::isnan(x) || x > limit || width == 0) return {};
  const double position = compute_position(x);
  const auto lower = std::int32_t(position);
  const double fraction = position - lower;
  return {{{lower, 1 - fraction}, {fraction > 0 ? lower + 1 : kNoEntry, fraction}}};
}

void PiecewiseLinear::encode_row(const InputRow& row, EncodedRow& output) const {
  for (const auto& [code, value] : compute_entries(read_number_or_nan(row, inputs[0])))
    append_entry(code, value, output);
}

std::vector<EntryBlock> PiecewiseLinear::encode_batch(const InputBatch& batch,
                                                      const Execution& execution) const {
  const auto& column = batch.get_column<NumericColumn>(inputs[0]);
  std::vector blocks = {allocate_valued_block(batch.row_count),
                        allocate_valued_block(batch.row_count)};
  parallel_indices(execution, batch.row_count, [&](std::int64_t row) {
    const std::array<Entry, 2> entries = compute_entries(column.values[row]);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      blocks[i].codes[row] = entries[i].code;
      (*blocks[i].values)[row] = entries[i].value;
    }
  });
  return blocks;
}

DateCycle get_date_cycle(std::string_view component) {
  if (component == "month") {
    static const std::vector<std::uint8_t> months = build_month_cycle();
    return {kSecondsPerDay, months, 12};
  }
  if (component == "weekday") {
    static constexpr std::uint8_t kWeekdays[] = {3, 4, 5, 6, 0, 1, 2};  // 1970 began on a Thursday
    return {kSecondsPerDay, kWeekdays, 7};
  }
  require<BadModel>(component == "hour", "a Calendar has the component '", component,
                    "', expected 'month', 'weekday' or 'hour'");
  static constexpr auto kHours = [] {
    std::array<std::uint8_t, 24> hours;
    std::iota(hours.begin(), hours.end(), 0);
    return hours;
  }();
  return {kSecondsPerHour, kHours, 24};
}

std::int32_t DatePart::get_code(std::int64_t step_index) const {
  const std::int32_t code = cycle.codes[step_index];
  return !imputation_row || (*imputation_row)[code] > 0 ? code : kNoEntry;
}

std::int32_t DatePart::compute_code(double seconds, bool is_local_time) const {
  if (std::isnan(seconds)) return kNoEntry;
  if (!is_local_time) {
    const auto next_transition = std::ranges::upper_bound(zone.transitions, seconds);
    seconds += double(zone.offsets[next_transition - zone.transitions.begin()]);
  }
  const auto step_count = std::int64_t(std::floor(seconds / double(cycle.step_seconds)));
  const std::int64_t remainder = step_count % std::ssize(cycle.codes);
  return get_code(remainder < 0 ? remainder + std::ssize(cycle.codes) : remainder);
}

void DatePart::encode_row(const InputRow& row, EncodedRow& output) const {
  const std::optional<NumericValue>& time = row.read_number(inputs[0]);
  if (!time) return;
  require(time->is_time || !row[inputs[0]].is_string(), "column '", row.name(inputs[0]),
          "' must hold a time such as 2024-01-31T09:30:00, but has '", time->number, "'");
  // A larger number is most likely in milliseconds.
  require(time->is_time || std::abs(time->number) < kSecondsUntilYear10000, "column '",
          row.name(inputs[0]), "' has ", time->number,
          ", which is out of range for seconds since 1970");
  append_entry(compute_code(time->number, time->is_local_time), 1, output);
}

std::vector<EntryBlock> DatePart::encode_batch(const InputBatch& batch,
                                               const Execution& execution) const {
  const auto& column = batch.get_column<NumericColumn>(inputs[0]);
  const Buffer<std::int32_t> codes(batch.row_count);
  parallel_indices(execution, batch.row_count, [&](std::int64_t row) {
    codes[row] = compute_code(column.values[row], column.is_local_time);
  });
  return {{.codes = codes}};
}

}  // namespace inshi::encoding
