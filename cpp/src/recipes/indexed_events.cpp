#include "recipes/indexed_events.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "encoding/ids.hpp"

namespace inshi::recipes {
namespace {

/// A net value below this fraction of the purchases is float32 rounding error.
constexpr double kNetTolerance = 1e-6;

bool is_utf8(std::string_view text) try {
  return !Json(text).dump().empty();
} catch (const Json::type_error&) {
  return false;
}

/// Returns the values that decide which ids are kept.
std::span<const float> check_event_table(const EventTable& events, bool only_positive_ids) {
  const std::size_t count = events.users.size();
  require(count > 0 && events.items.size() == count &&
              (events.values.empty() || events.values.size() == count),
          "there must be events, each with a user, an item, and a value if any has one, got ",
          count, " users, ", events.items.size(), " items and ", events.values.size(), " values");
  for (std::size_t row = 0; row < events.values.size(); ++row) {
    require(std::isfinite(events.values[row]), "the value at row ", row,
            " is not finite: ", events.values[row]);
  }
  return only_positive_ids ? events.values : std::span<const float>();
}

}  // namespace

EntityColumn::EntityColumn(const char* role, std::span<const Value> ids,
                           std::span<const float> values)
    : role_(role) {
  encoding::IdFormatter formatter;
  Vocabulary unsorted;
  std::vector<bool> is_kept;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const std::string_view text = formatter.format(ids[row], role);
    require(!text.empty(), "column '", role, "' has no value at row ", row,
            ": leave out such rows");
    is_non_string_ &= !ids[row].is_string();
    indices.push_back(unsorted.add(text));
    if (unsorted.size() > std::ssize(is_kept)) {
      require(is_utf8(text), "column '", role, "' is not UTF-8 at row ", row);
      is_kept.push_back(false);
    }
    if (values.empty() || values[row] > 0) is_kept[indices.back()] = true;
  }

  std::vector<std::int32_t> sorted_indices(unsorted.size(), Vocabulary::kUnknown);
  for (const std::int32_t index : encoding::argsort_ids({unsorted.offsets(), unsorted.bytes()})) {
    if (is_kept[index]) sorted_indices[index] = vocabulary_.add(unsorted[index]);
  }
  for (std::int32_t& index : indices) index = sorted_indices[index];
  sequence_.resize(size() + 1);
  std::iota(sequence_.begin(), sequence_.end(), 0);
  ones_.assign(size(), 1);
}

std::vector<std::int64_t> EntityColumn::count_events() const {
  std::vector<std::int64_t> counts(size());
  for (const std::int32_t index : indices) ++counts[index];
  return counts;
}

Block EntityColumn::view_as_block() const {
  return {Matrix::sparse(size(), sequence_, std::span(sequence_).first(size()), ones_), indices};
}

Json EntityColumn::describe(ModelWriter& writer,
                            const std::optional<std::vector<double>>& mean_weights,
                            bool are_all_known) const {
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(vocabulary_.bytes().data()),
                        vocabulary_.bytes().size());
  const std::span slots(reinterpret_cast<const std::int32_t*>(vocabulary_.slots().data()),
                        vocabulary_.slots().size());
  const Json ids = {{"offsets", writer.add_array(vocabulary_.offsets())},
                    {"data", writer.add_array(bytes)},
                    {"slots", writer.add_array(slots)},
                    {"typed", is_non_string_},
                    {"ticks_per_second", nullptr}};
  std::vector<std::uint8_t> statuses;  // 0 is unknown, and 1 is trained on events
  for (const std::int64_t count : count_events()) statuses.push_back(are_all_known || count > 0);
  return describe_object(
      "Axis", {{"role", role_},
               {"column", role_},
               {"ids", describe_object("Ids", ids)},
               {"known", writer.add_array<std::uint8_t>(statuses)},
               {"shares", mean_weights ? writer.add_array<double>(*mean_weights) : Json()},
               {"attributes", nullptr}});
}

IndexedEvents::IndexedEvents(const EventTable& events, bool only_positive_ids)
    : users("user", events.users, check_event_table(events, only_positive_ids)),
      items("item", events.items, only_positive_ids ? events.values : std::span<const float>()),
      values(events.values) {}

void IndexedEvents::subtract_returns() {
  if (std::ranges::all_of(values, [](float value) { return value > 0; })) return;
  struct PairTotals {
    double purchased = 0;
    double net = 0;
  };
  std::unordered_map<std::uint64_t, PairTotals> pairs;
  const auto find_totals = [&](std::size_t row) -> PairTotals& {
    return pairs[std::uint64_t(users.indices[row]) << 32 | std::uint32_t(items.indices[row])];
  };
  for (std::size_t row = 0; row < values.size(); ++row) {
    PairTotals& totals = find_totals(row);
    totals.purchased += std::max(values[row], 0.f);
    totals.net += values[row];
  }
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto [purchased, net] = find_totals(row);
    if (values[row] <= 0 || net <= kNetTolerance * purchased) continue;
    users.indices[net_values_.size()] = users.indices[row];
    items.indices[net_values_.size()] = items.indices[row];
    if (!times.empty()) times[net_values_.size()] = times[row];
    net_values_.push_back(float(values[row] * net / purchased));
  }
  require(!net_values_.empty(),
          "every value is zero or negative net of returns, so there is nothing to learn from");
  users.indices.resize(net_values_.size());
  items.indices.resize(net_values_.size());
  if (!times.empty()) times.resize(net_values_.size());
  values = net_values_;
}

InteractionLists IndexedEvents::group_events(std::span<const float> event_values,
                                             DuplicatePolicy policy,
                                             const Execution& execution) const {
  return group_by_user({users.indices, items.indices, event_values}, users.size(), policy,
                       execution);
}

}  // namespace inshi::recipes
