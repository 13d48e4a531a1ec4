// The solver, the weights and the scorer of item-item models.
#include "item_item.hpp"

#include <pybind11/native_enum.h>

#include "inshi/item_item.hpp"
#include "recipes/basket_weights.hpp"
#include "retrieval/basket_scorer.hpp"
#include "runtime/errors.hpp"

namespace inshi::python {
namespace {

void bind_item_weights(py::module_& module) {
  py::native_enum<InputTransform>(module, "InputTransform", "enum.Enum")
      .value("log", InputTransform::log)
      .value("linear", InputTransform::linear)
      .value("binary", InputTransform::binary)
      .finalize();

  py::class_<ItemWeights> weights(module, "ItemWeights");
  weights.def_property_readonly("item_count", &ItemWeights::item_count)
      .def_readonly("transform", &ItemWeights::transform)
      .def_property_readonly("biases",
                             [](const ItemWeights& self) { return share_buffer(self.biases); })
      .def_property_readonly(
          "dense",
          [](const ItemWeights& self) -> py::array_t<float> {
            return share_buffer(self.dense).reshape({self.dense_size, self.dense_size});
          })
      .def_readonly("sparse", &ItemWeights::sparse)
      .def_readonly("folded_in", &ItemWeights::folded_in)
      .def(
          "copy_resized",
          [](ItemWeights copy, std::size_t item_count) {
            copy.biases = copy.biases.copy_resized(std::max(item_count, copy.biases.size()));
            return copy;
          },
          py::arg("item_count"))
      .def(
          "compute_terms",
          [](const ItemWeights& self, const InteractionLists& history, std::int32_t target) {
            history.check(self.item_count());
            require(target >= 0, "target must not be negative, got ", target);
            std::vector<double> terms;
            terms.reserve(history.items.size());
            for (std::int64_t i = 0; i < std::ssize(history.items); ++i) {
              terms.push_back(double(transform_input(self.transform, history.get_value(i))) *
                              self.get_weight(history.items[i], target));
            }
            return terms;
          },
          py::arg("history"), py::arg("target"));
  bind_serialization(weights);
}

void bind_item_item_solver(py::module_& module) {
  using Number = std::optional<double>;
  module.attr("ALL_NEIGHBORS") = kAllNeighbors;
  const ItemItemOptions defaults;
  py::class_<ItemItemOptions>(module, "ItemItemOptions")
      .def(py::init<bool, Number, Number, Number, Number, Number, std::optional<int>, Number,
                    InputTransform, std::uint64_t>(),
           py::kw_only(), py::arg("nonnegative") = defaults.nonnegative,
           py::arg("penalty") = defaults.penalty,
           py::arg("relative_penalty") = defaults.relative_penalty,
           py::arg("l1_penalty") = defaults.l1_penalty,
           py::arg("degree_exponent") = defaults.degree_exponent,
           py::arg("popularity_exponent") = defaults.popularity_exponent,
           py::arg("neighbor_count") = defaults.neighbor_count,
           py::arg("tolerance") = defaults.tolerance,
           py::arg_v("transform", defaults.transform, "InputTransform.log"),
           py::arg("seed") = defaults.seed)
      .def_readonly("nonnegative", &ItemItemOptions::nonnegative)
      .def_readonly("penalty", &ItemItemOptions::penalty)
      .def_readonly("relative_penalty", &ItemItemOptions::relative_penalty)
      .def_readonly("l1_penalty", &ItemItemOptions::l1_penalty)
      .def_readonly("degree_exponent", &ItemItemOptions::degree_exponent)
      .def_readonly("popularity_exponent", &ItemItemOptions::popularity_exponent)
      .def_readonly("neighbor_count", &ItemItemOptions::neighbor_count)
      .def_readonly("tolerance", &ItemItemOptions::tolerance)
      .def_readonly("transform", &ItemItemOptions::transform)
      .def_readonly("seed", &ItemItemOptions::seed);

  module.def(
      "fit_item_item",
      [](const InteractionLists& interactions, std::int32_t item_count,
         const ItemItemOptions& options, int thread_count) {
        const ItemItemFit fit = fit_item_item(interactions, item_count, options,
                                              make_interruptible_execution(thread_count));
        return std::pair(fit.weights, fit.options);
      },
      py::arg("interactions"), py::arg("item_count"), py::arg("options"), py::arg("thread_count"),
      py::call_guard<py::gil_scoped_release>());

  module.def(
      "fold_in_items",
      [](const ItemWeights& weights, const ItemItemOptions& options,
         const InteractionLists& interactions, const ConvertedArray<std::uint8_t>& is_trained,
         const ConvertedArray<std::int32_t>& items, int thread_count) {
        return call_without_gil([&] {
          return fold_in_items(weights, options, interactions, view_as_span(is_trained),
                               view_as_span(items), make_interruptible_execution(thread_count));
        });
      },
      py::arg("weights"), py::arg("options"), py::arg("interactions"), py::arg("is_trained"),
      py::arg("items"), py::arg("thread_count"));
}

void bind_item_item_scorer(py::module_& module) {
  module.attr("DISLIKE_INPUT") = retrieval::kDislikeInput;
  py::class_<retrieval::ItemTable>(module, "ItemTable")
      .def(py::init([](const ItemWeights& weights, const Array<std::uint8_t>& status) {
             return std::make_unique<retrieval::ItemTable>(weights, borrow_buffer(status));
           }),
           py::arg("weights"), py::arg("status"))
      .def("check", [](const retrieval::ItemTable& self) { self.get_weights(); });

  py::class_<retrieval::ItemItemScorer, retrieval::Scorer>(module, "ItemItemScorer")
      .def(py::init([](const retrieval::ItemTable& items,
                       std::optional<const InteractionStore*> interactions,
                       std::optional<const InteractionStore*> dislikes, std::int32_t user_count) {
             const retrieval::UserStores stores = {interactions.value_or(nullptr),
                                                   dislikes.value_or(nullptr)};
             return std::make_unique<retrieval::ItemItemScorer>(
                 items, [stores] { return stores; }, user_count);
           }),
           py::arg("items"), py::arg("interactions"), py::arg("dislikes"), py::arg("user_count"),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def(
          "score_all_items",
          [](const retrieval::ItemItemScorer& self, const ConvertedArray<std::int32_t>& users,
             int thread_count) {
            const retrieval::Queries queries = {view_as_span(users)};
            self.prepare_pairs(queries, {});
            Array<float> scores({users.size(), py::ssize_t(self.get_item_count())});
            call_without_gil([&, output = view_as_writable_span(scores)] {
              self.score_all_items(queries, output, make_interruptible_execution(thread_count));
            });
            return scores;
          },
          py::arg("users"), py::arg("thread_count"));
}

void bind_basket_model(py::module_& module) {
  module.def(
      "fit_basket_weights",
      [](const EventSequences& sequences, std::int32_t item_count, int thread_count) {
        return call_without_gil([&] {
          return recipes::fit_basket_weights(sequences, item_count,
                                             make_interruptible_execution(thread_count));
        });
      },
      py::arg("sequences"), py::arg("item_count"), py::arg("thread_count"));
  py::class_<retrieval::BasketModel>(module, "BasketModel")
      .def(py::init<const InteractionLists&, const retrieval::PopularityScorer&>(),
           py::arg("weights"), py::arg("popularity"), py::keep_alive<1, 3>())
      .def("get_scorer", &retrieval::BasketModel::get_scorer,
           py::return_value_policy::reference_internal);
}

}  // namespace

void bind_item_item(py::module_& module) {
  bind_item_weights(module);
  bind_item_item_solver(module);
  bind_item_item_scorer(module);
  bind_basket_model(module);
}

}  // namespace inshi::python
