// Interaction lists, rules and the scorers.
#include "bindings.hpp"
#include "retrieval/embedding_scorer.hpp"
#include "retrieval/popularity_scorer.hpp"
#include "runtime/errors.hpp"

namespace inshi::python {
namespace {

/// Returns a view that keeps `array` alive, and so may outlive the call.
template <class T>
Buffer<T> borrow_as_buffer(const ConvertedArray<T>& array) {
  const auto release = [owner = py::handle(array).inc_ref()](void*) {
    const py::gil_scoped_acquire gil;
    owner.dec_ref();
  };
  return {{const_cast<T*>(array.data()), release}, std::size_t(array.size())};
}

DuplicatePolicy get_duplicate_policy(bool average) {
  return average ? DuplicatePolicy::average : DuplicatePolicy::add;
}

using Histories = std::variant<std::monostate, InteractionLists, EventSequences>;
using FactorArray = py::array_t<float>;
using EmbeddingArrays = std::pair<FactorArray, ConvertedArray<float>>;

retrieval::Queries view_queries(const ConvertedArray<std::int32_t>& users,
                                const std::optional<EmbeddingArrays>& user_embeddings,
                                const std::optional<FactorArray>& context_offsets,
                                const Histories& histories) {
  retrieval::Queries queries = {view_as_span(users)};
  queries.histories = std::get_if<InteractionLists>(&histories);
  queries.sequences = std::get_if<EventSequences>(&histories);
  if (user_embeddings) {
    queries.user_embeddings = {view_as_embeddings(user_embeddings->first),
                               view_as_span(user_embeddings->second)};
  }
  if (context_offsets) queries.context_offsets = view_as_embeddings(*context_offsets);
  return queries;
}

/// The output of a search: items and scores, each of shape (queries, n).
struct TopItemArrays {
  TopItemArrays(py::ssize_t query_count, py::ssize_t n)
      : items({query_count, n}), scores({query_count, n}) {}
  TopItemsView get_view() { return {view_as_writable_span(items), view_as_writable_span(scores)}; }

  Array<std::int32_t> items;
  Array<double> scores;
};

/// Drops the padding of a search's output. Returns each entry's query, rank from 1, item and score.
auto flatten_top_items(const Array<std::int32_t>& items, const Array<double>& scores) {
  const auto item_rows = items.unchecked<2>();
  require(scores.size() == items.size(), "there are ", items.size(), " items but ", scores.size(),
          " scores");
  const py::ssize_t count = items.size() - std::ranges::count(view_as_span(items), TopItems::kNone);
  std::tuple columns = {Array<py::ssize_t>(count), Array<py::ssize_t>(count),
                        Array<py::ssize_t>(count), Array<double>(count)};
  py::ssize_t* flat_queries = std::get<0>(columns).mutable_data();
  py::ssize_t* flat_ranks = std::get<1>(columns).mutable_data();
  py::ssize_t* flat_items = std::get<2>(columns).mutable_data();
  double* flat_scores = std::get<3>(columns).mutable_data();
  const double* score = scores.data();
  for (py::ssize_t query = 0; query < item_rows.shape(0); ++query) {
    for (py::ssize_t position = 0; position < item_rows.shape(1); ++position, ++score) {
      if (item_rows(query, position) == TopItems::kNone) continue;
      *flat_queries++ = query;
      *flat_ranks++ = position + 1;
      *flat_items++ = item_rows(query, position);
      *flat_scores++ = *score;
    }
  }
  return columns;
}

void bind_interactions(py::module_& module) {
  py::class_<InteractionLists>(module, "InteractionLists")
      .def(py::init([](const ConvertedArray<std::int64_t>& offsets,
                       const ConvertedArray<std::int32_t>& items,
                       const ConvertedArray<float>& values, std::int64_t item_count) {
             const InteractionLists lists = {borrow_as_buffer(offsets), borrow_as_buffer(items),
                                             borrow_as_buffer(values)};
             lists.check(item_count);
             return lists;
           }),
           py::arg("offsets"), py::arg("items"), py::arg("values"), py::arg("item_count"))
      .def("__len__", &InteractionLists::size)
      .def_property_readonly(
          "offsets", [](const InteractionLists& self) { return share_buffer(self.offsets); })
      .def_property_readonly("items",
                             [](const InteractionLists& self) { return share_buffer(self.items); })
      .def_property_readonly(
          "values", [](const InteractionLists& self) { return share_buffer(self.values); });

  module.def(
      "group_by_user",
      [](const ConvertedArray<std::int32_t>& users, const ConvertedArray<std::int32_t>& items,
         const ConvertedArray<float>& values, std::int64_t user_count, bool average,
         int thread_count) {
        const InteractionEvents events = {view_as_span(users), view_as_span(items),
                                          view_as_span(values)};
        return call_without_gil([&] {
          return group_by_user(events, user_count, get_duplicate_policy(average),
                               make_interruptible_execution(thread_count));
        });
      },
      py::arg("users"), py::arg("items"), py::arg("values"), py::arg("user_count"),
      py::arg("average"), py::arg("thread_count"));

  py::class_<InteractionStore>(module, "InteractionStore")
      .def(py::init([](const InteractionLists& lists, bool average) {
             return InteractionStore(lists, get_duplicate_policy(average));
           }),
           py::arg("lists"), py::arg("average"))
      .def(
          "gather",
          [](const InteractionStore& self, const ConvertedArray<std::int32_t>& users) {
            return self.gather(view_as_span(users));
          },
          py::arg("users"))
      .def(
          "add",
          [](InteractionStore& self, const ConvertedArray<std::int32_t>& users,
             const InteractionLists& lists) { self.add(view_as_span(users), lists); },
          py::arg("users"), py::arg("lists"))
      .def(
          "clear",
          [](InteractionStore& self, const ConvertedArray<std::int32_t>& users) {
            self.clear(view_as_span(users));
          },
          py::arg("users"));
}

void bind_popularity_scorer(py::module_& module) {
  py::class_<retrieval::PopularityScorer, retrieval::Scorer>(module, "PopularityScorer")
      .def(py::init([](const ConvertedArray<std::uint8_t>& item_status,
                       const ConvertedArray<double>& popularity, std::int32_t user_count) {
             return std::make_unique<retrieval::PopularityScorer>(
                 borrow_as_buffer(item_status), user_count,
                 [values = borrow_as_buffer(popularity)] { return values; });
           }),
           py::arg("item_status"), py::arg("popularity"), py::arg("user_count"))
      .def(py::init([](const ConvertedArray<std::uint8_t>& item_status,
                       const InteractionStore& interactions, std::int32_t user_count,
                       bool is_decayed) {
             return std::make_unique<retrieval::PopularityScorer>(
                 borrow_as_buffer(item_status), user_count,
                 [&interactions, user_count, is_decayed,
                  item_count = std::int32_t(item_status.size())] {
                   return is_decayed ? retrieval::compute_decayed_popularity(interactions,
                                                                             user_count, item_count)
                                     : interactions.compute_popularity(user_count, item_count);
                 });
           }),
           py::arg("item_status"), py::arg("interactions"), py::arg("user_count"),
           py::arg("is_decayed"), py::keep_alive<1, 3>())
      .def("get_popularity", [](const retrieval::PopularityScorer& self) {
        return share_buffer(self.get_popularity());
      });
}

void bind_rules(py::module_& module) {
  using Indices = ConvertedArray<std::int32_t>;
  py::class_<retrieval::ResolvedRules>(module, "ResolvedRules")
      .def(py::init([](std::optional<const retrieval::ResolvedRules*> base,
                       const retrieval::PopularityScorer& popularity,
                       const std::optional<Indices>& allowed, const Indices& blocked,
                       const Indices& grouped_items, const Indices& groups,
                       std::optional<int> max_per_group, const Indices& boosted_items,
                       const ConvertedArray<double>& boosts, double popularity_penalty) {
             retrieval::ItemRules rules = {.blocked = view_as_span(blocked),
                                           .grouped_items = view_as_span(grouped_items),
                                           .groups = view_as_span(groups),
                                           .max_per_group = max_per_group,
                                           .boosted_items = view_as_span(boosted_items),
                                           .boosts = view_as_span(boosts),
                                           .popularity_penalty = popularity_penalty};
             if (allowed) rules.allowed = view_as_span(*allowed);
             if (popularity_penalty != 0) rules.log_popularity = popularity.get_log_popularity();
             auto resolved = std::make_unique<retrieval::ResolvedRules>();
             resolved->assign(popularity.get_item_count(), rules, base.value_or(nullptr));
             return resolved;
           }),
           py::arg("base"), py::arg("popularity"), py::arg("allowed"), py::arg("blocked"),
           py::arg("grouped_items"), py::arg("groups"), py::arg("max_per_group"),
           py::arg("boosted_items"), py::arg("boosts"), py::arg("popularity_penalty"),
           py::keep_alive<1, 2>());
}

// Caches are built before the GIL is released. Another Python thread then cannot fork while a
// cache's mutex is held, which would leave it locked in the child.
void bind_scorer_interface(py::module_& module) {
  module.attr("MEAN_USER") = retrieval::kMeanUser;
  module.def("flatten_top_items", flatten_top_items, py::arg("items"), py::arg("scores"));
  py::class_<retrieval::Scorer> scorer_class(module, "Scorer");
  bind_popularity_scorer(module);
  bind_rules(module);
  scorer_class
      .def(
          "score_pairs",
          [](const retrieval::Scorer& self, const ConvertedArray<std::int32_t>& users,
             const std::optional<EmbeddingArrays>& user_embeddings,
             const std::optional<FactorArray>& context_offsets, const Histories& histories,
             const ConvertedArray<std::int32_t>& items, int thread_count) {
            const retrieval::Queries queries =
                view_queries(users, user_embeddings, context_offsets, histories);
            self.prepare_pairs(queries, view_as_span(items));
            Array<double> scores(items.size());
            call_without_gil([&, output = view_as_writable_span(scores)] {
              self.score_pairs(queries, view_as_span(items), output,
                               make_interruptible_execution(thread_count));
            });
            return scores;
          },
          py::arg("users"), py::arg("user_embeddings"), py::arg("context_offsets"),
          py::arg("histories"), py::arg("items"), py::arg("thread_count"))
      .def(
          "find_top_n",
          [](const retrieval::Scorer& self, const ConvertedArray<std::int32_t>& users,
             const std::optional<EmbeddingArrays>& user_embeddings,
             const std::optional<FactorArray>& context_offsets, const Histories& histories,
             const std::optional<InteractionLists>& seen, bool only_seen,
             const std::optional<InteractionLists>& allowed,
             const std::optional<InteractionLists>& blocked,
             const std::optional<InteractionLists>& disliked,
             std::optional<const retrieval::ResolvedRules*> rules, int n, int thread_count) {
            const retrieval::Queries queries =
                view_queries(users, user_embeddings, context_offsets, histories);
            retrieval::ItemFilter filter = {.only_seen = only_seen};
            if (seen) filter.seen = *seen;
            if (allowed) filter.allowed = *allowed;
            if (blocked) filter.blocked = *blocked;
            if (disliked) filter.disliked = *disliked;
            if (rules) filter.arrays = (*rules)->get_arrays();
            self.prepare_search(queries);
            TopItemArrays top(users.size(), n);
            call_without_gil([&, output = top.get_view()] {
              retrieval::SearchWorkspace workspace;
              self.find_top_n(queries, filter, n, output, workspace,
                              make_interruptible_execution(thread_count));
            });
            return std::pair(top.items, top.scores);
          },
          py::arg("users"), py::arg("user_embeddings"), py::arg("context_offsets"),
          py::arg("histories"), py::arg("seen"), py::arg("only_seen"), py::arg("allowed"),
          py::arg("blocked"), py::arg("disliked"), py::arg("rules"), py::arg("n"),
          py::arg("thread_count"));
}

void bind_scorers(py::module_& module) {
  py::class_<retrieval::FallbackScorer, retrieval::Scorer>(module, "FallbackScorer")
      .def(py::init<const retrieval::Scorer&, const retrieval::Scorer&>(), py::arg("primary"),
           py::arg("fallback"), py::keep_alive<1, 2>(), py::keep_alive<1, 3>());

  py::class_<retrieval::EmbeddingTable>(module, "EmbeddingTable")
      .def(py::init([](const FmModel& model, std::int64_t first_feature,
                       const ConvertedArray<std::uint8_t>& status,
                       const std::optional<ConvertedArray<double>>& mean_weights) {
             return std::make_unique<retrieval::EmbeddingTable>(
                 model, first_feature, borrow_as_buffer(status),
                 mean_weights ? borrow_as_buffer(*mean_weights) : Buffer<double>());
           }),
           py::arg("model"), py::arg("first_feature"), py::arg("status"), py::arg("mean_weights"),
           py::keep_alive<1, 2>())
      .def(
          "refresh",
          [](retrieval::EmbeddingTable& self, const ConvertedArray<std::int32_t>& entities) {
            self.refresh(view_as_span(entities));
          },
          py::arg("entities"));

  py::class_<retrieval::EmbeddingScorer, retrieval::Scorer>(module, "EmbeddingScorer")
      .def(py::init<const retrieval::EmbeddingTable&, const retrieval::EmbeddingTable&>(),
           py::arg("users"), py::arg("items"), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def(
          "compute_query_factors",
          [](const retrieval::EmbeddingScorer& self, const ConvertedArray<std::int32_t>& users,
             const std::optional<EmbeddingArrays>& user_embeddings,
             const std::optional<FactorArray>& context_offsets, const Histories& histories) {
            Array<float> factors({users.size(), py::ssize_t(self.get_rank())});
            self.compute_query_factors(
                view_queries(users, user_embeddings, context_offsets, histories),
                view_as_writable_span(factors));
            return factors;
          },
          py::arg("users"), py::arg("user_embeddings"), py::arg("context_offsets"),
          py::arg("histories"));
}

}  // namespace

void bind_retrieval(py::module_& module) {
  bind_interactions(module);
  bind_scorer_interface(module);
  bind_scorers(module);
}

}  // namespace inshi::python
