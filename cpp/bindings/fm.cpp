#include <pybind11/native_enum.h>
#include <pybind11/stl/filesystem.h>

#include "fitting.hpp"

namespace inshi::python {
namespace {

void bind_stage(py::module_& module) {
  py::native_enum<Stage>(module, "Stage", "enum.Enum")
      .value("search", Stage::search)
      .value("train", Stage::train)
      .value("refit", Stage::refit)
      .finalize();
}

void bind_model(py::module_& module) {
  module.attr("MAX_RANK") = kMaxRank;
  module.attr("MAX_DEGREE") = kMaxDegree;
  module.attr("MAX_FIELDS") = kMaxFields;
  py::class_<Interactions>(module, "Interactions")
      .def(py::init([](int degree, int field_count, const Array<std::int32_t>& fields) {
             return Interactions{degree, field_count, view_as_span(fields)};
           }),
           py::arg("degree"), py::arg("field_count"), py::arg("fields").noconvert(),
           py::keep_alive<1, 4>())
      .def_readonly("degree", &Interactions::degree)
      .def_readonly("field_count", &Interactions::field_count);

  const auto view_indices = [](const FmModel& owner, std::span<const std::int32_t> indices) {
    return Array<std::int32_t>(indices.size(), indices.data(), py::cast(&owner));
  };
  py::class_<FmModel> model(module, "FmModel");
  bind_serialization(model);
  bind_select(model);
  model.def(py::init<std::int64_t, int>(), py::arg("feature_count"), py::arg("rank"))
      .def_readwrite("intercept", &FmModel::intercept)
      .def_property_readonly("feature_count", &FmModel::feature_count)
      .def_property_readonly("rank", &FmModel::rank)
      .def_property_readonly("weights",
                             [](FmModel& self) {
                               return py::array_t<float>(self.feature_count(),
                                                         self.weights().data(), py::cast(&self));
                             })
      .def_property_readonly("interactions",
                             py::cpp_function(&FmModel::interactions, py::keep_alive<0, 1>()))
      .def_property_readonly(
          "fields",
          [=](const FmModel& self) { return view_indices(self, self.interactions().fields); })
      .def_property_readonly(
          "embedding_indices",
          [=](const FmModel& self) { return view_indices(self, self.embedding_indices()); })
      .def_property_readonly("embeddings",
                             [](const FmModel& self) {
                               return py::array_t<float>(
                                   {self.embedding_count(), std::int64_t(self.vector_count()),
                                    std::int64_t(self.rank())},
                                   {self.feature_stride() * sizeof(float),
                                    self.vector_stride() * sizeof(float), sizeof(float)},
                                   self.embeddings().data(),
                                   make_owner_capsule(self.embeddings().memory()));
                             })
      .def_property_readonly("factors",
                             [](const py::object& self) {
                               const py::slice all(std::nullopt, std::nullopt, std::nullopt);
                               const py::object first_vectors =
                                   self.attr("embeddings")[py::make_tuple(all, 0)];
                               return py::array_t<float>(first_vectors);
                             })
      .def_property_readonly(
          "centers",
          [](const FmModel& self) { return std::pair(self.centers.columns, self.centers.values); })
      .def(
          "predict",
          [](const FmModel& self, const BlockMatrix& rows, int thread_count) {
            Array<double> scores(rows.row_count());
            call_without_gil([&, output = view_as_writable_span(scores)] {
              self.predict(rows, output, make_interruptible_execution(thread_count));
            });
            return scores;
          },
          py::arg("rows"), py::arg("thread_count"));

  py::class_<SgdState> state(module, "SgdState");
  state.def_property_readonly("row_count",
                              [](const SgdState& self) { return self.totals.row_count; });
  bind_serialization(state);

  py::class_<SgdModel> sgd_model(module, "SgdModel");
  sgd_model
      .def(py::init<std::int64_t, int, Interactions>(), py::arg("feature_count"), py::arg("rank"),
           py::arg("interactions"))
      .def_readonly("model", &SgdModel::model)
      .def_readonly("state", &SgdModel::state)
      .def(
          "resize_features",
          [](const SgdModel& self, std::int64_t feature_count, const Array<std::int32_t>& columns,
             const Interactions& interactions) {
            return self.resize_features(feature_count, view_as_span(columns), interactions);
          },
          py::arg("feature_count"), py::arg("columns"), py::arg("interactions"));
  bind_serialization(sgd_model);
}

void bind_sgd_options(py::module_& module) {
  py::class_<SgdOptions> options(module, "SgdOptions");
  bind_initial_parameters(options);
  options.def_readwrite("constant_rate", &SgdOptions::constant_rate)
      .def(py::init([](int rank, Loss loss, std::optional<double> learning_rate,
                       const PenaltyPairs& penalties, const Array<std::int32_t>& groups,
                       std::uint64_t seed, bool biases, const Interactions& interactions) {
             // libFM, which this constructor serves, does not calibrate.
             return SgdOptions{.rank = rank,
                               .loss = loss,
                               .learning_rate = learning_rate,
                               .penalties = convert_penalties(penalties),
                               .groups = view_as_span(groups),
                               .seed = seed,
                               .biases = biases,
                               .interactions = interactions,
                               .calibration = {.enabled = false}};
           }),
           py::arg("rank"), py::arg("loss"), py::arg("learning_rate"), py::arg("penalties"),
           py::arg("groups").noconvert(), py::arg("seed"), py::arg("biases"),
           py::arg("interactions"), py::keep_alive<1, 6>(), py::keep_alive<1, 9>());

  py::class_<Stopping>(module, "Stopping")
      .def(py::init<std::optional<int>, std::optional<bool>, std::optional<Metric>, int,
                    std::optional<Dataset>, double>(),
           py::arg("max_epochs"), py::arg("early"), py::arg("metric"),
           py::arg("max_stalled_epochs"), py::arg("validation"), py::arg("validation_fraction"),
           py::keep_alive<1, 6>())
      .def(
          "set_holdout",
          [](Stopping& self, const Array<std::uint8_t>& mask, std::optional<BlockMatrix> features) {
            self.holdout = Holdout{view_as_span(mask), std::move(features)};
          },
          py::arg("mask").noconvert(), py::arg("features"), py::keep_alive<1, 2>(),
          py::keep_alive<1, 3>());
}

void bind_training(py::module_& module) {
  py::class_<Epoch>(module, "Epoch")
      .def_readonly("stage", &Epoch::stage)
      .def_readonly("number", &Epoch::number)
      .def_readonly("max_epochs", &Epoch::max_epochs)
      .def_readonly("train_loss", &Epoch::train_loss)
      .def_readonly("validation", &Epoch::validation)
      .def_readonly("objective", &Epoch::objective);

  py::class_<TrainingReport>(module, "TrainingReport")
      .def_readonly("history", &TrainingReport::history)
      .def_readonly("best_epoch", &TrainingReport::best_epoch)
      .def_property_readonly("selected_penalty", [](const TrainingReport& self) {
        return std::pair(self.selected_penalty.linear.value(),
                         self.selected_penalty.factors.value());
      });

  py::class_<Checkpoint>(module, "Checkpoint")
      .def(py::init<std::filesystem::path, std::string, std::optional<double>>(), py::arg("path"),
           py::arg("identity"), py::arg("interval_seconds"));
  py::class_<FitCallbacks>(module, "FitCallbacks")
      .def(py::init<std::function<bool(Epoch, Snapshot)>, std::optional<Checkpoint>>(),
           py::arg("callback"), py::arg("checkpoint"));

  bind_train_sgd<Dataset>(module);
  bind_train_sgd<RowStore>(module);
  module.def(
      "partial_fit_sgd",
      [](SgdModel& sgd_model, const Dataset& batch, const SgdOptions& options, int thread_count) {
        return partial_fit_sgd(sgd_model, batch, options,
                               make_interruptible_execution(thread_count));
      },
      py::arg("sgd_model"), py::arg("batch"), py::arg("options"), py::arg("thread_count"),
      py::call_guard<py::gil_scoped_release>());
}

}  // namespace

void bind_fm(py::module_& module) {
  bind_stage(module);
  bind_model(module);
  bind_sgd_options(module);
  bind_training(module);
}

}  // namespace inshi::python
