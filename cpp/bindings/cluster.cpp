#include "distributed/cluster.hpp"

#include <pybind11/native_enum.h>

#include "data/selection.hpp"
#include "fitting.hpp"

namespace inshi::python {
namespace {

using Bytes = Array<std::uint8_t>;

/// Copies the arrays, since received ones are not aligned for the kernels.
distributed::Message create_message(const std::vector<Bytes>& arrays) {
  distributed::Message message;
  for (const Bytes& array : arrays) {
    const auto bytes = std::as_bytes(view_as_span(array));
    call_without_gil([&] { distributed::write_copy(bytes, message); });
  }
  return message;
}

std::vector<Bytes> get_arrays(const distributed::Message& message) {
  std::vector<Bytes> arrays;
  for (const Buffer<std::byte>& array : message.arrays)
    arrays.push_back(share_buffer(Buffer<std::uint8_t>(array.memory(), array.size())));
  return arrays;
}

void bind_jobs(py::module_& module) {
  py::class_<distributed::Message>(module, "Message")
      .def(py::init(&create_message), py::arg("arrays"))
      .def_property_readonly("arrays", get_arrays)
      .def(py::pickle(&get_arrays, &create_message))
      .def("__sizeof__", [](const distributed::Message& self) {
        std::size_t bytes = sizeof self;
        for (const Buffer<std::byte>& array : self.arrays) bytes += array.size();
        return bytes;
      });

  py::native_enum<distributed::Job>(module, "Job", "enum.Enum")
      .value("count_events", distributed::Job::count_events)
      .value("group_events", distributed::Job::group_events)
      .value("solve_side", distributed::Job::solve_side)
      .value("evaluate_validation", distributed::Job::evaluate_validation)
      .value("count_rows", distributed::Job::count_rows)
      .value("compute_row_statistics", distributed::Job::compute_row_statistics)
      .value("pack_rows", distributed::Job::pack_rows)
      .value("compute_squared_products", distributed::Job::compute_squared_products)
      .value("train_rows", distributed::Job::train_rows)
      .finalize();
  module.def(
      "run_job",
      [](distributed::Job job, const distributed::Message& shard,
         const distributed::Message& common, const distributed::Message& specific,
         int thread_count) {
        return distributed::run_job(job, shard, common, specific, {thread_count});
      },
      py::arg("job"), py::arg("shard"), py::arg("common"), py::arg("specific"),
      py::arg("thread_count"), py::call_guard<py::gil_scoped_release>());
  module.def(
      "check_partition",
      [](const Dataset& data, int thread_count) {
        distributed::check_partition(data, {thread_count});
      },
      py::arg("data"), py::arg("thread_count"), py::call_guard<py::gil_scoped_release>());
  module.def(
      "make_holdout_mask",
      [](std::int64_t first, std::int64_t last, double fraction, std::uint64_t seed) {
        return share_buffer(data::make_holdout_mask({first, last}, fraction, seed));
      },
      py::arg("first"), py::arg("last"), py::arg("fraction"), py::arg("seed"));
}

void bind_drivers(py::module_& module) {
  py::class_<distributed::Cluster>(module, "Cluster")
      .def(py::init<distributed::Cluster::RunJob, decltype(distributed::Cluster::prepare),
                    distributed::Cluster::RunJob>(),
           py::arg("run_on_input_shards"), py::arg("prepare"), py::arg("run_on_prepared_shards"));
  py::class_<distributed::GroupedEvents>(module, "GroupedEvents")
      .def(py::init<distributed::Cluster, std::vector<std::int64_t>, std::int64_t>(),
           py::arg("cluster"), py::arg("bounds"), py::arg("user_count"));
  py::class_<distributed::ShardedRows>(module, "ShardedRows")
      .def(py::init<distributed::Cluster, std::int64_t, std::int64_t, std::function<Dataset()>>(),
           py::arg("cluster"), py::arg("shard_count"), py::arg("round_count"),
           py::arg("fetch_validation_set"));
  bind_block_fits<distributed::GroupedEvents, distributed::GroupedEvents>(module);
  bind_train_sgd<distributed::ShardedRows>(module);
}

}  // namespace

void bind_cluster(py::module_& module) {
  bind_jobs(module);
  bind_drivers(module);
}

}  // namespace inshi::python
