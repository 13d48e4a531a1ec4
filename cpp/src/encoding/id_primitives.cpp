#include "encoding/id_primitives.hpp"

#include <algorithm>
#include <cmath>

#include "data/id_lookup.hpp"
#include "encoding/words.hpp"

namespace inshi::encoding {
namespace {

constexpr std::int64_t kSetsPerTask = 1 << 12;

double compute_member_value(std::int64_t member_count, SetNorm norm) {
  if (norm == SetNorm::none || member_count <= 1) return 1;
  return norm == SetNorm::l1 ? 1 / double(member_count) : std::pow(double(member_count), -0.5);
}

/// Gives each row of a block with ranges the value of its members.
void normalize_ranges(EntryBlock& block, SetNorm norm, const Execution& execution) {
  if (norm == SetNorm::none) return;
  const EntryBlock::Ranges& ranges = *block.ranges;
  const Buffer<double>& values = block.values.emplace(ranges.starts.size());
  parallel_indices(execution, std::ssize(values), [&](std::int64_t row) {
    values[row] = compute_member_value(ranges.stops[row] - ranges.starts[row], norm);
  });
}

/// Returns `compute(id)` for each id of the column's dictionary.
template <class Compute>
auto map_dictionary(const IdColumn& column, const Execution& execution, const Compute& compute) {
  Buffer<std::invoke_result_t<Compute, Id>> results(column.dictionary.size());
  parallel_indices(execution, column.dictionary.size(),
                   [&](std::int64_t code) { results[code] = compute(column.get_id(code)); });
  return results;
}

/// Returns the element of `table`, which is indexed like the dictionary, for each row.
template <class T>
Buffer<T> gather_rows(const Buffer<T>& table, const IdColumn& column, const Execution& execution) {
  const Buffer<T> results(column.row_count());
  parallel_indices(execution, column.row_count(),
                   [&](std::int64_t row) { results[row] = table[column.get_code(row)]; });
  return results;
}

std::int64_t count_rows_if(const IdColumn& column, const Execution& execution,
                           const auto& predicate) {
  const Buffer<bool> matches = map_dictionary(column, execution, predicate);
  return std::ranges::count(gather_rows(matches, column, execution), true);
}

/// Sorts the codes from the index `start`, and removes the duplicates among them.
void sort_unique(std::vector<std::int32_t>& codes, std::size_t start) {
  std::sort(codes.begin() + start, codes.end());
  codes.erase(std::unique(codes.begin() + start, codes.end()), codes.end());
}

/// Returns a block with one range for each set. `append_codes(set, codes)` appends a set's codes.
EntryBlock collect_sets(std::int64_t set_count, const Execution& execution,
                        const auto& append_codes) {
  const EntryBlock::Ranges ranges = {Buffer<std::int64_t>(set_count),
                                     Buffer<std::int64_t>(set_count)};
  std::vector<std::vector<std::int32_t>> task_codes(divide_up(set_count, kSetsPerTask));
  parallel_ranges(execution, set_count, kSetsPerTask, [&](Range sets, const Worker&) {
    std::vector<std::int32_t> codes;
    for (std::int64_t set = sets.first; set < sets.last; ++set) {
      ranges.starts[set] = std::ssize(codes);
      append_codes(set, codes);
      sort_unique(codes, ranges.starts[set]);
      ranges.stops[set] = std::ssize(codes);
    }
    task_codes[sets.first / kSetsPerTask] = std::move(codes);
  });

  std::vector<std::int64_t> task_offsets = {0};
  for (const auto& codes : task_codes) task_offsets.push_back(task_offsets.back() + codes.size());
  const Buffer<std::int32_t> codes(task_offsets.back());
  parallel_ranges(execution, set_count, kSetsPerTask, [&](Range sets, const Worker&) {
    const std::int64_t task = sets.first / kSetsPerTask;
    std::ranges::copy(task_codes[task], codes.begin() + task_offsets[task]);
    for (std::int64_t set = sets.first; set < sets.last; ++set) {
      ranges.starts[set] += task_offsets[task];
      ranges.stops[set] += task_offsets[task];
    }
  });
  return {.codes = codes, .ranges = ranges};
}

}  // namespace

void Constant::encode_row(const InputRow&, EncodedRow& output) const { append_entry(0, 1, output); }

std::vector<EntryBlock> Constant::encode_batch(const InputBatch& batch, const Execution&) const {
  return {{.codes = Buffer<std::int32_t>(batch.row_count)}};
}

const IdIndex* Lookup::get_exact_index() const {
  return categories.bucket_count ? nullptr : &categories.vocabulary.index();
}

void Lookup::encode_row(const InputRow& row, EncodedRow& output) const {
  const std::string_view name = row.name(inputs[0]);
  IdFormatter formatter;
  const Id id = categories.vocabulary.read_id(row[inputs[0]], formatter, name);
  append_entry(categories.find_code(categories.resolve_alias(id), name), 1, output);
}

std::vector<EntryBlock> Lookup::encode_batch(const InputBatch& batch,
                                             const Execution& execution) const {
  const auto& column = batch.get_column<IdColumn>(inputs[0]);
  const auto find_code = [&](const Id& id) {
    return categories.find_code(categories.resolve_alias(id), batch.names[inputs[0]]);
  };
  // With the same type on both sides an exact match is final, and most ids have one.
  const IdVocabulary& vocabulary = categories.vocabulary;
  const bool has_same_type = column.is_non_string == vocabulary.is_non_string() &&
                             column.ticks_per_second == vocabulary.ticks_per_second();
  if (!has_same_type || !get_exact_index())
    return {
        {.codes = gather_rows(map_dictionary(column, execution, find_code), column, execution)}};

  const Buffer<std::int32_t> codes(column.dictionary.size());
  data::find_ids(*get_exact_index(), column.dictionary, codes, execution);
  parallel_indices(execution, std::ssize(codes), [&](std::int64_t i) {
    if (codes[i] == IdIndex::kUnknown) codes[i] = find_code(column.get_id(i));
  });
  return {{.codes = gather_rows(codes, column, execution)}};
}

std::int64_t Lookup::count_unknown_rows(const InputBatch& batch, const Execution& execution) const {
  return count_rows_if(batch.get_column<IdColumn>(inputs[0]), execution, [&](const Id& id) {
    return categories.is_unknown(categories.resolve_alias(id), batch.names[inputs[0]]);
  });
}

/// Calls `visit(Id)` on each member of a cell that is not a list.
void SetLookup::split_cell(const Id& cell, const auto& visit) const {
  split_members_or_words(categories.resolve_alias(cell).text, separator,
                         [&](std::string_view member) { visit(Id{member}); });
}

/// Returns a block whose rows have the distinct results of `find_code(Id)` on their members.
EntryBlock SetLookup::map_members(const InputBatch& batch, const Execution& execution,
                                  const auto& find_code) const {
  using Codes = std::vector<std::int32_t>;
  const auto append_code = [](std::int32_t code, Codes& codes) {
    if (code != kNoEntry) codes.push_back(code);
  };

  if (std::holds_alternative<IdListColumn>(batch.columns[inputs[0]])) {
    const auto& lists = batch.get_column<IdListColumn>(inputs[0]);
    require(lists.offsets.front() >= 0 && lists.offsets.back() <= lists.members.row_count() &&
                std::ranges::is_sorted(lists.offsets),
            "list offsets must ascend and stay within the ", lists.members.row_count(), " members");
    const Buffer<std::int32_t> member_codes = map_dictionary(lists.members, execution, find_code);
    return collect_sets(batch.row_count, execution, [&](std::int64_t row, Codes& codes) {
      for (std::int64_t i = lists.offsets[row]; i < lists.offsets[row + 1]; ++i)
        append_code(member_codes[lists.members.get_code(i)], codes);
    });
  }

  // Each distinct cell is split once, and its rows share the range.
  const auto& cells = batch.get_column<IdColumn>(inputs[0]);
  EntryBlock block =
      collect_sets(cells.dictionary.size(), execution, [&](std::int64_t cell, Codes& codes) {
        split_cell(cells.get_id(cell), [&](const Id& id) { append_code(find_code(id), codes); });
      });
  block.ranges = {gather_rows(block.ranges->starts, cells, execution),
                  gather_rows(block.ranges->stops, cells, execution)};
  return block;
}

void SetLookup::encode_row(const InputRow& row, EncodedRow& output) const {
  const Value& value = row[inputs[0]];
  const std::string_view name = row.name(inputs[0]);
  const std::size_t start = output.size();
  const auto append_member = [&](const Id& id) {
    append_entry(categories.find_code(id, name), 1, output);
  };
  if (const auto* list = std::get_if<Value::List>(&value.content)) {
    for (const std::string_view member : *list) append_member(Id{member});
  } else {
    IdFormatter formatter;
    split_cell(Id{formatter.format(value, name)}, append_member);
  }
  sort_unique(output.columns, start);
  output.values.resize(start);
  output.values.resize(output.size(), compute_member_value(output.size() - start, norm));
}

std::vector<EntryBlock> SetLookup::encode_batch(const InputBatch& batch,
                                                const Execution& execution) const {
  EntryBlock block = map_members(batch, execution, [&](const Id& id) {
    return categories.find_code(id, batch.names[inputs[0]]);
  });
  normalize_ranges(block, norm, execution);
  return {block};
}

std::int64_t SetLookup::count_unknown_rows(const InputBatch& batch,
                                           const Execution& execution) const {
  if (separator.empty()) return 0;  // a word is not an id
  const EntryBlock unknown = map_members(batch, execution, [&](const Id& id) {
    return categories.is_unknown(id, batch.names[inputs[0]]) ? 0 : kNoEntry;
  });
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < batch.row_count; ++row)
    count += unknown.ranges->stops[row] > unknown.ranges->starts[row];
  return count;
}

EventRange::EventRange(std::vector<int> inputs, const Events& events, Selection selection,
                       SetNorm norm)
    : Primitive(std::move(inputs), events.item_count),
      events_(events),
      missing_tokens_(find_missing_tokens(events.users.index())),
      selection_(selection),
      norm_(norm) {}

Id EventRange::resolve_alias(Id user) const {
  user.text = resolve_token_alias(user.text, missing_tokens_);
  return user;
}

/// Returns the first event of `range` whose key is at least `key`.
std::int64_t EventRange::find_key(Range range, std::int64_t key) const {
  const std::int64_t* keys = events_.keys.data();
  return std::lower_bound(keys + range.first, keys + range.last, key) - keys;
}

EventRange::UserEvents EventRange::find_user_events(const Id& user, std::string_view column) const {
  const std::int32_t code = events_.users.find(resolve_alias(user), column);
  if (code == IdIndex::kUnknown) return {};
  const std::int64_t time_count = std::ssize(events_.times);
  const std::int64_t event_count = std::ssize(events_.keys);
  const std::int64_t first_key = code * time_count;
  const std::int64_t start = find_key({0, event_count}, first_key);
  return {first_key, {start, find_key({start, event_count}, first_key + time_count)}};
}

Range EventRange::select_events(const UserEvents& user, std::optional<double> time) const {
  Range range = user.range;
  if (time) {
    const auto is_earlier = [&](std::int64_t key) {
      const std::uint64_t rank = std::uint64_t(key) - std::uint64_t(user.first_key);
      return rank < events_.times.size() && events_.times[rank] < *time;  // a key may be corrupt
    };
    const std::int64_t* keys = events_.keys.data();
    range.last = std::partition_point(keys + range.first, keys + range.last, is_earlier) - keys;
  }
  if (selection_ == Selection::latest && range.size() > 0)
    range.first = find_key(range, events_.keys[range.last - 1]);
  return range;
}

void EventRange::encode_row(const InputRow& row, EncodedRow& output) const {
  std::optional<double> time;
  if (reads_time()) {
    const std::optional<NumericValue>& value = row.read_number(inputs[1]);
    require(value.has_value(), "column '", row.name(inputs[1]), "' has no time");
    time = value->number;
  }
  const std::string_view name = row.name(inputs[0]);
  IdFormatter formatter;
  const Id user = events_.users.read_id(row[inputs[0]], formatter, name);
  const Range range = select_events(find_user_events(user, name), time);
  const double value = compute_member_value(range.size(), norm_);
  for (std::int64_t event = range.first; event < range.last; ++event)
    append_entry(events_.items[event], value, output);
}

std::vector<EntryBlock> EventRange::encode_batch(const InputBatch& batch,
                                                 const Execution& execution) const {
  const auto& users = batch.get_column<IdColumn>(inputs[0]);
  const NumericColumn* times = reads_time() ? &batch.get_column<NumericColumn>(inputs[1]) : nullptr;
  const Buffer<UserEvents> user_events = map_dictionary(users, execution, [&](const Id& user) {
    return find_user_events(user, batch.names[inputs[0]]);
  });
  const EntryBlock::Ranges ranges = {Buffer<std::int64_t>(batch.row_count),
                                     Buffer<std::int64_t>(batch.row_count)};
  parallel_indices(execution, batch.row_count, [&](std::int64_t row) {
    const auto time = times ? std::optional(times->values[row]) : std::nullopt;
    const Range range = select_events(user_events[users.get_code(row)], time);
    ranges.starts[row] = range.first;
    ranges.stops[row] = range.last;
  });
  EntryBlock block = {.codes = events_.items, .ranges = ranges};
  normalize_ranges(block, norm_, execution);
  return {block};
}

std::int64_t EventRange::count_unknown_rows(const InputBatch& batch,
                                            const Execution& execution) const {
  return count_rows_if(batch.get_column<IdColumn>(inputs[0]), execution, [&](const Id& id) {
    const Id user = resolve_alias(id);
    return !user.text.empty() &&
           events_.users.find(user, batch.names[inputs[0]]) == IdIndex::kUnknown;
  });
}

}  // namespace inshi::encoding
