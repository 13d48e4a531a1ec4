// The block solver, its ensembles, their warm start, and fold-in.
#include <pybind11/native_enum.h>

#include "fitting.hpp"
#include "inshi/compression.hpp"
#include "inshi/feature_groups.hpp"

namespace inshi::python {
namespace {

/// The second array is empty unless `with_std`.
auto predict_ensemble(const FmEnsemble& ensemble, const BlockMatrix& rows, bool with_std,
                      int thread_count) {
  Array<double> scores(rows.row_count());
  Array<double> standard_deviations(with_std ? rows.row_count() : 0);
  call_without_gil([&, output = view_as_writable_span(scores),
                    std_output = view_as_writable_span(standard_deviations)] {
    ensemble.predict(rows, output, std_output, make_interruptible_execution(thread_count));
  });
  return std::pair(scores, standard_deviations);
}

void bind_ensemble(py::module_& module) {
  py::class_<FmEnsemble> ensemble(module, "FmEnsemble");
  ensemble
      .def_property_readonly("members",
                             [](const FmEnsemble& self) {
                               std::vector<const FmModel*> members;
                               for (const FmModel& member : self.members())
                                 members.push_back(&member);
                               return members;
                             })
      .def_property_readonly("compressed",
                             [](const FmEnsemble& self) -> std::optional<const FmModel*> {
                               if (!self.compressed) return std::nullopt;
                               return &*self.compressed;
                             })
      .def_property_readonly("calibration",
                             [](const FmEnsemble& self) {
                               const auto [scale, offset] = self.calibration.get_combined_map();
                               return std::pair(scale, offset);
                             })
      .def_property_readonly("link", &FmEnsemble::link)
      .def_property_readonly("noise", &FmEnsemble::noise_stddev)
      .def_property_readonly("feature_count", &FmEnsemble::feature_count)
      .def("mean", &FmEnsemble::compute_mean_model)
      .def(
          "predict",
          [](const FmEnsemble& self, const BlockMatrix& rows, int thread_count) {
            return predict_ensemble(self, rows, false, thread_count).first;
          },
          py::arg("rows"), py::arg("thread_count"))
      .def(
          "predict_with_std",
          [](const FmEnsemble& self, const BlockMatrix& rows, int thread_count) {
            return predict_ensemble(self, rows, true, thread_count);
          },
          py::arg("rows"), py::arg("thread_count"));
  bind_serialization(ensemble);
  bind_select(ensemble);

  module.def(
      "aggregate_embeddings",
      [](const FmModel& model, const BlockMatrix& rows, int thread_count) {
        return aggregate_embeddings(model, rows, make_interruptible_execution(thread_count));
      },
      py::arg("model"), py::arg("rows"), py::arg("thread_count"),
      py::call_guard<py::gil_scoped_release>());
}

void bind_compression(py::module_& module) {
  module.attr("MAX_COMPRESSED_RANK") = kMaxCompressedRank;
  module.def(
      "compress",
      [](const FmEnsemble& ensemble, const SgdState& state, int rank, int thread_count) {
        return SgdModel(compress(ensemble, state, rank, make_interruptible_execution(thread_count)),
                        state.clone());
      },
      py::arg("ensemble"), py::arg("state"), py::arg("rank"), py::arg("thread_count"),
      py::call_guard<py::gil_scoped_release>());
  module.def(
      "compress",
      [](const SgdModel& trained, int rank, int thread_count) {
        return SgdModel(compress(trained.model, trained.state, rank,
                                 make_interruptible_execution(thread_count)),
                        trained.state.clone());
      },
      py::arg("trained"), py::arg("rank"), py::arg("thread_count"),
      py::call_guard<py::gil_scoped_release>());
}

void bind_block_options(py::module_& module) {
  module.attr("MAX_BLOCK_RANK") = kMaxBlockRank;
  module.attr("LINEAR_ONLY_GROUP") = kLinearOnlyGroup;
  py::native_enum<BlockUpdateRule>(module, "BlockUpdateRule", "enum.Enum")
      .value("als", BlockUpdateRule::als)
      .value("nonnegative", BlockUpdateRule::nonnegative)
      .value("gibbs", BlockUpdateRule::gibbs)
      .finalize();

  py::class_<BlockOptions> options(module, "BlockOptions");
  bind_initial_parameters(options);
  options.def(
      py::init([](int rank, BlockUpdateRule update_rule, Loss loss, bool biases,
                  const PenaltyPairs& penalties, const Array<std::int32_t>& groups,
                  std::optional<int> draw_count, bool aggregate_by_entity, std::uint64_t seed) {
        // libFM, which this constructor serves, does not calibrate.
        return BlockOptions{.rank = rank,
                            .update_rule = update_rule,
                            .loss = loss,
                            .biases = biases,
                            .penalties = convert_penalties(penalties),
                            .groups = view_as_span(groups),
                            .draw_count = draw_count,
                            .aggregate_by_entity = aggregate_by_entity,
                            .seed = seed,
                            .calibration = {.enabled = false}};
      }),
      py::arg("rank"), py::arg("update_rule"), py::arg("loss"), py::arg("biases"),
      py::arg("penalties"), py::arg("groups").noconvert(), py::arg("draw_count"),
      py::arg("aggregate_by_entity"), py::arg("seed"), py::keep_alive<1, 7>());

  // Only `make_full_matrix_options` creates one.
  py::class_<FullMatrixOptions>(module, "FullMatrixOptions");
}

template <class Rows>
void bind_warm_start(py::module_& module) {
  module.def(
      "warm_start",
      [](FmEnsemble& model, SgdState& state, const Rows& rows, const SgdOptions& options,
         const Stopping& stopping, int thread_count, const FitCallbacks& callbacks) {
        return warm_start(model, state, rows, options, stopping,
                          callbacks.make_execution(thread_count), callbacks.callback);
      },
      py::arg("model"), py::arg("state"), py::arg("rows"), py::arg("options"), py::arg("stopping"),
      py::arg("thread_count"), py::arg("callbacks"), py::call_guard<py::gil_scoped_release>());
}

void bind_block_training(py::module_& module) {
  py::class_<BlockFit>(module, "BlockFit")
      .def_readonly("model", &BlockFit::model)
      .def_property_readonly("mean",
                             [](const BlockFit& self) -> std::optional<const FmModel*> {
                               if (!self.mean) return std::nullopt;
                               return &*self.mean;
                             })
      .def_readonly("report", &BlockFit::report)
      .def_readonly("state", &BlockFit::state);
  module.def("is_incremental", is_incremental, py::arg("state"), py::arg("row_count"));
  module.def(
      "resize_features",
      [](const FmEnsemble& model, const SgdState& state, std::int64_t feature_count,
         const Array<std::int32_t>& columns) {
        return resize_features(model, state, feature_count, view_as_span(columns));
      },
      py::arg("model"), py::arg("state"), py::arg("feature_count"), py::arg("columns"));
  bind_warm_start<Dataset>(module);
  bind_warm_start<RowStore>(module);
  bind_block_fits<Dataset, Matrix>(module);
}

void bind_fold_in(py::module_& module) {
  py::class_<FoldInOptions>(module, "FoldInOptions")
      .def(py::init<double, double, bool, bool, std::optional<FullMatrixOptions>>(),
           py::arg("bias_penalty"), py::arg("factor_penalty"), py::arg("biases"),
           py::arg("nonnegative"), py::arg("full_matrix"));

  py::class_<FoldIn>(module, "FoldIn")
      .def(py::init([](const py::array_t<float>& factors, const ConvertedArray<float>& biases,
                       double intercept, const FoldInOptions& options) {
             return FoldIn(view_as_embeddings(factors), view_as_span(biases), intercept, options);
           }),
           py::arg("factors"), py::arg("biases"), py::arg("intercept"), py::arg("options"))
      .def(
          "update",
          [](const FoldIn& self, const InteractionLists& interactions,
             const InteractionLists& added, Array<float>& parameters, int thread_count) {
            call_without_gil([&, output = view_as_writable_span(parameters)] {
              self.update(interactions, added, output, make_interruptible_execution(thread_count));
            });
          },
          py::arg("interactions"), py::arg("added"), py::arg("parameters").noconvert(),
          py::arg("thread_count"))
      .def(
          "refresh_items",
          [](FoldIn& self, const py::array_t<float>& factors,
             const ConvertedArray<std::int32_t>& indices, const ConvertedArray<float>& biases) {
            self.refresh_items(view_as_embeddings(factors), view_as_span(indices),
                               view_as_span(biases));
          },
          py::arg("factors"), py::arg("indices"), py::arg("biases"))
      .def("compute_contributions", &FoldIn::compute_contributions, py::arg("interactions"),
           py::arg("item"));
}

}  // namespace

void bind_block_solver(py::module_& module) {
  bind_ensemble(module);
  bind_compression(module);
  bind_block_options(module);
  bind_block_training(module);
  bind_fold_in(module);
}

}  // namespace inshi::python
