#include "encoding/compiler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "encoding/id_primitives.hpp"
#include "encoding/numeric_primitives.hpp"

namespace inshi::encoding {
namespace {

/// A column whose values differ by less than this fraction, as sums that should be 1 do, is
/// constant up to rounding. `Numeric` uses the same value to fit `scale_`.
constexpr double kRoundingTolerance = 4e-15;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

template <class Type, class... Arguments>
void add_primitive(Primitives& primitives, const Arguments&... arguments) {
  primitives.push_back(std::make_unique<Type>(arguments...));
}

SetNorm read_norm(const serialization::Node& state) {
  if (!state.contains("norm")) return SetNorm::none;
  return state["norm"].as_string() == "l1" ? SetNorm::l1 : SetNorm::l2;
}

/// Infers the tokens that `fit` saw, for a file that does not record them.
std::vector<std::string> infer_missing_tokens(const serialization::Node& state,
                                              const IdVocabulary& vocabulary) {
  const bool has_missing = state["has_missing_"].as_bool();
  if (state.contains("hash_buckets") && !has_missing)
    return {kMissingTokens.begin(), kMissingTokens.end()};
  std::vector<std::string> tokens = find_missing_tokens(vocabulary.index());
  if (has_missing || state.type_id() == "MultiHot") tokens.insert(tokens.begin(), "");
  return tokens;
}

/// The columns are the categories or the buckets, then the infrequent one, then the missing one.
CategoryMap read_category_map(const serialization::Node& state) {
  const IdVocabulary vocabulary(state["known_"]);
  CategoryMap map = {vocabulary, state.contains("missing_tokens_")
                                     ? state["missing_tokens_"].as_strings()
                                     : infer_missing_tokens(state, vocabulary)};
  if (state.contains("hash_buckets")) {
    const double count = state["hash_buckets"].as_double();
    require<BadModel>(count >= 1 && count <= kMaxColumns, "a ", state.type_id(),
                      " has hash_buckets=", count, ", expected 1 to ", kMaxColumns);
    map.bucket_count = std::int32_t(count);
  }
  map.width = map.bucket_count.value_or(vocabulary.size());
  if (state["has_rare_"].as_bool()) map.unknown_code = std::int32_t(map.width++);
  if (state["has_missing_"].as_bool()) map.missing_code = std::int32_t(map.width++);
  return map;
}

void compile_one_hot(const serialization::Node& state, ColumnNames& columns,
                     Primitives& primitives) {
  const CategoryMap map = read_category_map(state);
  if (map.width == 1 && map.unknown_code == 0) {
    add_primitive<Constant>(primitives);
  } else {
    add_primitive<Lookup>(primitives, columns.add(state["column"].as_string()), map);
  }
}

void compile_multi_hot(const serialization::Node& state, ColumnNames& columns,
                       Primitives& primitives) {
  const std::string separator = state["sep"].as_string();
  require<BadModel>(!separator.empty(), "a MultiHot has an empty sep");
  add_primitive<SetLookup>(primitives, columns.add(state["column"].as_string()),
                           read_category_map(state), separator, read_norm(state));
}

void compile_text(const serialization::Node& state, ColumnNames& columns, Primitives& primitives) {
  add_primitive<SetLookup>(primitives, columns.add(state["column"].as_string()),
                           read_category_map(state), std::string(), read_norm(state));
}

void compile_numeric(const serialization::Node& state, ColumnNames& columns,
                     Primitives& primitives) {
  const int input = columns.add(state["column"].as_string());
  const double mean = state["mean_"].as_double();
  const double scale = state["scale_"].as_double();
  const bool standardizes = state["standardize"].as_bool();
  // A constant column has the scale 1. A solver would magnify its rounding errors.
  const double tolerance = scale == 1 ? kRoundingTolerance * std::abs(mean) : 0;
  const double lower = state.contains("lower_") ? state["lower_"].as_double() : -kUnbounded;
  const double upper = state.contains("upper_") ? state["upper_"].as_double() : kUnbounded;
  require<BadModel>(lower <= upper, "a Numeric has lower_=", lower, ", above upper_=", upper);
  add_primitive<Affine>(primitives, input,
                        Affine::Parameters{.mean = mean,
                                           .tolerance = tolerance,
                                           .offset = standardizes ? mean : 0,
                                           .scale = standardizes ? scale : 1,
                                           .lower = lower,
                                           .upper = upper});
  if (state["has_missing_"].as_bool()) add_primitive<MissingIndicator>(primitives, input);
}

void compile_bins(const serialization::Node& state, ColumnNames& columns, Primitives& primitives) {
  const Buffer<double> edges = state["edges_"].as_array<double>();
  const bool has_limit =
      state.contains("impute_above") && state["impute_above"].as_bool() && !edges.empty();
  add_primitive<PiecewiseLinear>(primitives, columns.add(state["column"].as_string()), edges,
                                 has_limit ? edges[edges.size() - 1] : kUnbounded);
}

void compile_calendar(const serialization::Node& state, ColumnNames& columns,
                      Primitives& primitives) {
  const int input = columns.add(state["column"].as_string());
  const TimeZone zone = {state["zone_changes_"].as_array<std::int64_t>(),
                         state["zone_offsets_"].as_array<std::int64_t>()};
  require<BadModel>(zone.offsets.size() == zone.transitions.size() + 1, "a Calendar has ",
                    zone.offsets.size(), " UTC offsets, expected ", zone.transitions.size() + 1);
  for (const std::string& component : state["parts_"].as_strings())
    add_primitive<DatePart>(primitives, input, get_date_cycle(component), zone);
}

void add_event_range(const serialization::Node& state, EventRange::Selection selection,
                     SetNorm norm, ColumnNames& columns, Primitives& primitives) {
  const EventRange::Events events = {.users = IdVocabulary(state["users_"]),
                                     .item_count = IdVocabulary(state["items_"]).size(),
                                     .times = state["times_"].as_array<double>(),
                                     .keys = state["keys_"].as_array<std::int64_t>(),
                                     .items = state["codes_"].as_array<std::int32_t>()};
  require<BadModel>(events.keys.size() == events.items.size(), "a ", state.type_id(), " has ",
                    events.keys.size(), " event keys, but ", events.items.size(), " items");
  std::vector<int> inputs = {columns.add(state["by"].as_string())};
  if (state.contains("time")) inputs.push_back(columns.add(state["time"].as_string()));
  add_primitive<EventRange>(primitives, inputs, events, selection, norm);
}

void compile_history(const serialization::Node& state, ColumnNames& columns,
                     Primitives& primitives) {
  add_event_range(state, EventRange::Selection::all, read_norm(state), columns, primitives);
}

void compile_last_item(const serialization::Node& state, ColumnNames& columns,
                       Primitives& primitives) {
  add_event_range(state, EventRange::Selection::latest, SetNorm::l1, columns, primitives);
}

struct FeatureCompiler {
  std::string_view type_id;
  void (*compile)(const serialization::Node& state, ColumnNames& columns, Primitives& primitives);
};

constexpr FeatureCompiler kFeatureCompilers[] = {
    {"OneHot", compile_one_hot},     {"MultiHot", compile_multi_hot}, {"Numeric", compile_numeric},
    {"Bins", compile_bins},          {"Calendar", compile_calendar},  {"History", compile_history},
    {"LastItem", compile_last_item}, {"Text", compile_text}};

}  // namespace

Primitives compile_feature(const serialization::Node& state, std::int64_t first_column,
                           ColumnNames& columns) {
  const std::string type_id = state.type_id();
  const auto compiler = std::ranges::find(kFeatureCompilers, type_id, &FeatureCompiler::type_id);
  require<BadModel>(compiler != std::end(kFeatureCompilers), "the feature type '", type_id,
                    "' is unknown");
  Primitives primitives;
  compiler->compile(state, columns, primitives);

  std::int64_t width = 0;
  for (const auto& primitive : primitives) {
    primitive->first_column = first_column + width;
    width += primitive->width;
  }
  require<BadModel>(first_column + width <= kMaxColumns, "the features have ", first_column + width,
                    " encoded columns; the limit is ", kMaxColumns);
  if (state.contains("usual_")) set_imputation_row(primitives, state["usual_"].as_array<double>());
  return primitives;
}

void set_imputation_row(const Primitives& primitives, const Buffer<double>& row) {
  std::int64_t width = 0;
  for (const auto& primitive : primitives) width += primitive->width;
  require<BadModel>(std::ssize(row) == width, "a feature has an imputation row of length ",
                    row.size(), ", expected width=", width);
  double* slice = row.data();
  for (const auto& primitive : primitives) {
    primitive->imputation_row.emplace(std::shared_ptr<void>(row.memory(), slice), primitive->width);
    slice += primitive->width;
  }
}

}  // namespace inshi::encoding
