// `HybridRecommender`, from events with raw ids to a `Model`.
#include <algorithm>

#include "inshi/hybrid.hpp"
#include "recipes/basket_weights.hpp"
#include "recipes/recommender_fields.hpp"

namespace inshi::recipes {
namespace {

Json describe_sequences(ModelWriter& writer, const EventSequences& sequences) {
  return describe_object("EventSequences",
                         {{"starts", writer.add_array<std::int64_t>(sequences.starts)},
                          {"stops", writer.add_array<std::int64_t>(sequences.stops)},
                          {"items", writer.add_array<std::int32_t>(sequences.items)},
                          {"times", writer.add_array<double>(sequences.times)},
                          {"basket_ids", writer.add_array<std::int32_t>(sequences.basket_ids)}});
}

void set_component_fields(ModelWriter& writer, const ComponentArray<ComponentReport>& components) {
  NamedValues gains;
  Json dropped = Json::array();
  for (std::size_t index = 1; index < components.size(); ++index) {  // without the baseline
    const ComponentReport& report = components[HybridComponent(index)];
    if (report.is_kept) {
      gains.emplace_back(kHybridComponentNames[index], report.gain);
    } else if (report.is_tried) {
      dropped.push_back(kHybridComponentNames[index]);
    }
  }
  writer.set_fields({{"components_", describe_dict(gains)}, {"dropped_components_", dropped}});
}

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

Model train_hybrid(const EventTable& table, std::span<const double> times,
                   const HybridOptions& options, const Execution& execution) {
  require(times.empty() || times.size() == table.users.size(), "there are ", times.size(),
          " times for ", table.users.size(), " events");
  recipes::IndexedEvents events(table, /*only_positive_ids=*/true);
  events.times.assign(times.begin(), times.end());
  events.subtract_returns();
  const EventSequences sequences = group_into_sequences(
      {events.users.indices, events.items.indices, events.times}, events.users.size(), execution);
  const HybridFit fit = fit_hybrid(sequences, events.items.size(), options, execution);

  recipes::ModelWriter writer;
  fit.parameters.write(writer.archive);
  recipes::set_recommender_fields(writer, events, {events, {}, DuplicatePolicy::add, execution});
  recipes::set_component_fields(writer, fit.components);
  writer.set_common_parameters(options.rank, options.seed);
  writer.set_fields({{"time", "auto"},
                     {"time_column_", times.empty() ? recipes::Json() : recipes::Json("time")},
                     {"basket", nullptr},
                     {"repeats", recipes::describe_optional(options.repeats, "auto")},
                     {"repeats_", fit.repeats},
                     {"next_weight", recipes::describe_optional(options.next_weight, "auto")},
                     {"next_weight_", fit.next_weight},
                     {"n_held_out_", fit.held_out_count},
                     {"sequences_", recipes::describe_sequences(writer, sequences)}});
  if (const auto weights = recipes::fit_basket_weights(sequences, events.items.size(), execution)) {
    writer.set_fields(
        {{"basket_weights_",
          recipes::describe_lists(writer, *weights, events.items.size(), DuplicatePolicy::add)}});
  }
  return writer.build_model("HybridRecommender");
}

}  // namespace inshi
