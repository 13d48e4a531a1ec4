// The primitives that read a number or a time. NaN is a missing value.
#pragma once

#include <array>
#include <span>

#include "encoding/primitive.hpp"

namespace inshi::encoding {

/// One column with the value (x − offset) / scale, after x is clipped to [lower, upper].
class Affine final : public Primitive {
 public:
  struct Parameters {
    double mean;  ///< replaces a missing x, and any x within `tolerance` of it
    double tolerance;
    double offset;
    double scale;
    double lower;
    double upper;
  };

  Affine(int input, const Parameters& parameters) : Primitive({input}, 1), parameters(parameters) {}
  bool needs_float64() const override { return true; }

  const Parameters parameters;

 private:
  double compute_value(double x) const;
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

/// One column with the value 1 where x is missing.
class MissingIndicator final : public Primitive {
 public:
  explicit MissingIndicator(int input) : Primitive({input}, 1) {}

 private:
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

/// A column for each edge, with the weights that interpolate x linearly between the two edges
/// around it. x is clipped to the outer edges. An x that is missing or above `limit` has no entry.
class PiecewiseLinear final : public Primitive {
 public:
  PiecewiseLinear(int input, const Buffer<double>& edges, double limit)
      : Primitive({input}, std::ssize(edges)), edges(edges), limit(limit) {}

  const Buffer<double> edges;  ///< ascending
  const double limit;

 private:
  struct Entry {
    std::int32_t code = kNoEntry;
    double value = 0;
  };

  double compute_position(double x) const;
  std::array<Entry, 2> compute_entries(double x) const;
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

/// A periodic function of local time t, in seconds since 1970: codes[⌊t / step⌋ mod size].
struct DateCycle {
  std::int64_t step_seconds;
  std::span<const std::uint8_t> codes;
  int code_count;
};

/// `component` is "month", "weekday" or "hour"; January and Monday have the code 0.
DateCycle get_date_cycle(std::string_view component);

/// A zone's offsets from UTC, in seconds. offsets[i] applies before the instant transitions[i].
struct TimeZone {
  Buffer<std::int64_t> transitions;
  Buffer<std::int64_t> offsets;  ///< [transitions + 1]
};

/// One component of a date, one-hot. A missing time has no entry, and neither has a code whose
/// column is zero in `imputation_row`, since `fit` never saw it.
class DatePart final : public Primitive {
 public:
  DatePart(int input, const DateCycle& cycle, const TimeZone& zone)
      : Primitive({input}, cycle.code_count), cycle(cycle), zone(zone) {}

  /// Returns the code at this index of the cycle, or `kNoEntry`.
  std::int32_t get_code(std::int64_t step_index) const;

  const DateCycle cycle;
  const TimeZone zone;

 private:
  std::int32_t compute_code(double seconds, bool is_local_time) const;
  void encode_row(const InputRow& row, EncodedRow& output) const override;
  std::vector<EntryBlock> encode_batch(const InputBatch&, const Execution&) const override;
};

}  // namespace inshi::encoding
