// Users' event sequences, and the hybrid recommender's fit, parameters and scorer.
#include "hybrid.hpp"

#include <numeric>

#include "inshi/hybrid.hpp"
#include "retrieval/hybrid_scorer.hpp"
#include "retrieval/hybrid_signals.hpp"

namespace inshi::python {
namespace {

/// Pairs each component's name with its value.
template <class T>
std::vector<std::pair<std::string_view, T>> pair_with_component_names(
    const ComponentArray<T>& values) {
  std::vector<std::pair<std::string_view, T>> pairs;
  pairs.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    pairs.emplace_back(kHybridComponentNames[i], values[HybridComponent(i)]);
  return pairs;
}

/// Returns a copy whose factors Python may modify, since no scorer reads them yet.
HybridParameters unshare_factors(HybridParameters parameters) {
  std::vector<std::int32_t> items(parameters.item_count());
  std::iota(items.begin(), items.end(), 0);
  parameters.factors = std::make_shared<FmModel>(parameters.factors->select_features(items));
  return parameters;
}

void bind_hybrid_parameters(py::module_& module) {
  py::class_<HybridParameters> parameters(module, "HybridParameters");
  parameters.def_property_readonly("item_count", &HybridParameters::item_count)
      .def_readonly("is_ordered", &HybridParameters::is_ordered)
      .def_property_readonly("end_time",
                             [](const HybridParameters& self) { return self.time_decay.end_time; })
      .def_property_readonly("factors",
                             [](const HybridParameters& self) { return self.factors.get(); })
      .def("unshare_factors", unshare_factors)
      .def_property_readonly("coefs", [](const HybridParameters& self) {
        std::vector<std::tuple<std::string_view, std::string_view, float>> coefs;
        coefs.reserve(std::size(retrieval::kSignals));
        for (const retrieval::Signal& signal : retrieval::kSignals) {
          coefs.emplace_back(kHybridComponentNames[std::size_t(signal.component)], signal.name,
                             self.coefs[coefs.size()]);
        }
        return coefs;
      });
  bind_serialization(parameters);
}

void bind_hybrid_fit(py::module_& module) {
  module.attr("MIN_REPEAT_FRACTION") = kMinRepeatFraction;
  const HybridOptions defaults;
  py::class_<HybridOptions>(module, "HybridOptions")
      .def(py::init<std::optional<bool>, std::optional<double>, int, bool, std::uint64_t>(),
           py::kw_only(), py::arg("repeats") = defaults.repeats,
           py::arg("next_weight") = defaults.next_weight, py::arg("rank") = defaults.rank,
           py::arg("requires_factors") = defaults.requires_factors, py::arg("seed") = defaults.seed)
      .def_readonly("repeats", &HybridOptions::repeats)
      .def_readonly("next_weight", &HybridOptions::next_weight)
      .def_readonly("rank", &HybridOptions::rank);
  py::class_<ComponentReport>(module, "ComponentReport")
      .def_readonly("is_tried", &ComponentReport::is_tried)
      .def_readonly("is_kept", &ComponentReport::is_kept)
      .def_readonly("gain", &ComponentReport::gain);
  py::class_<HybridFit>(module, "HybridFit")
      .def_property_readonly("parameters", [](const HybridFit& self) { return self.parameters; })
      .def_readonly("repeats", &HybridFit::repeats)
      .def_readonly("next_weight", &HybridFit::next_weight)
      .def_readonly("held_out_count", &HybridFit::held_out_count)
      .def_property_readonly("components", [](const HybridFit& self) {
        return pair_with_component_names(self.components);
      });
  module.def(
      "fit_hybrid",
      [](const EventSequences& sequences, std::int32_t item_count, const HybridOptions& options,
         int thread_count, const FitCallbacks& callbacks) {
        return fit_hybrid(sequences, item_count, options, callbacks.make_execution(thread_count),
                          callbacks.callback);
      },
      py::arg("sequences"), py::arg("item_count"), py::arg("options"), py::arg("thread_count"),
      py::arg("callbacks"), py::call_guard<py::gil_scoped_release>());
  module.def(
      "fold_in_hybrid_items",
      [](const HybridParameters& fitted, const EventSequences& sequences,
         const ConvertedArray<std::uint8_t>& is_trained,
         const ConvertedArray<std::int32_t>& changed_items, int thread_count) {
        return call_without_gil([&] {
          return fold_in_hybrid_items(fitted, sequences, view_as_span(is_trained),
                                      view_as_span(changed_items),
                                      make_interruptible_execution(thread_count));
        });
      },
      py::arg("fitted"), py::arg("sequences"), py::arg("is_trained"), py::arg("changed_items"),
      py::arg("thread_count"));
}

void bind_hybrid_scorer(py::module_& module) {
  using retrieval::HybridScorer;
  py::class_<retrieval::HybridTable>(module, "HybridTable")
      .def(py::init([](const HybridParameters& parameters, const Array<std::uint8_t>& status) {
             return std::make_unique<retrieval::HybridTable>(parameters, borrow_buffer(status));
           }),
           py::arg("parameters"), py::arg("status"));

  py::class_<HybridScorer, retrieval::Scorer>(module, "HybridScorer")
      .def(py::init<const retrieval::HybridTable&, std::optional<EventSequences>>(),
           py::arg("table"), py::arg("users"), py::keep_alive<1, 2>())
      .def(
          "score_all_items",
          [](const HybridScorer& self, const ConvertedArray<std::int32_t>& users,
             int thread_count) {
            const retrieval::Queries queries = {view_as_span(users)};
            self.prepare_pairs(queries, {});
            Array<double> scores({users.size(), py::ssize_t(self.get_item_count())});
            call_without_gil([&, output = view_as_writable_span(scores)] {
              self.score_all_items(queries, output, make_interruptible_execution(thread_count));
            });
            return scores;
          },
          py::arg("users"), py::arg("thread_count"))
      .def(
          "explain",
          [](const HybridScorer& self, std::int32_t user, std::int32_t item) {
            const auto [terms, items, products] = self.explain(user, item);
            return std::tuple(pair_with_component_names(terms), items, products);
          },
          py::arg("user"), py::arg("item"));
}

}  // namespace

void bind_event_sequences(py::module_& module) {
  using Offsets = Array<std::int64_t>;
  module.attr("NO_BASKET_ID") = kNoBasketId;
  py::class_<EventSequences>(module, "EventSequences")
      .def(
          py::init([](const Offsets& starts, const Offsets& stops, const Array<std::int32_t>& items,
                      const Array<double>& times, const Array<std::int32_t>& basket_ids) {
            return EventSequences{borrow_buffer(starts), borrow_buffer(stops), borrow_buffer(items),
                                  borrow_buffer(times), borrow_buffer(basket_ids)};
          }),
          py::arg("starts"), py::arg("stops"), py::arg("items"), py::arg("times"),
          py::arg("basket_ids"));
  module.def(
      "group_into_sequences",
      [](const ConvertedArray<std::int32_t>& users, const ConvertedArray<std::int32_t>& items,
         const ConvertedArray<double>& times, const ConvertedArray<std::int32_t>& basket_ids,
         std::int32_t user_count, int thread_count) {
        const TimedEvents events = {view_as_span(users), view_as_span(items), view_as_span(times),
                                    view_as_span(basket_ids)};
        const EventSequences sequences = call_without_gil([&] {
          return group_into_sequences(events, user_count,
                                      make_interruptible_execution(thread_count));
        });
        return std::tuple(share_buffer(sequences.starts), share_buffer(sequences.stops),
                          share_buffer(sequences.items), share_buffer(sequences.times),
                          share_buffer(sequences.basket_ids));
      },
      py::arg("users"), py::arg("items"), py::arg("times"), py::arg("basket_ids"),
      py::arg("user_count"), py::arg("thread_count"));
}

void bind_hybrid(py::module_& module) {
  bind_hybrid_parameters(module);
  bind_hybrid_fit(module);
  bind_hybrid_scorer(module);
}

}  // namespace inshi::python
