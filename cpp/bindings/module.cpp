#include "bindings.hpp"
#include "fields.hpp"
#include "glm.hpp"
#include "hybrid.hpp"
#include "inference.hpp"
#include "item_item.hpp"
#include "multiclass.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace inshi::python;
  module.doc() = "The C++ core. Private: use the names in `inshi`. `make stub` generates the stub.";
  // A signature can name only the types that are already registered, so the order matters.
  bind_runtime(module);
  bind_store(module);
  bind_data(module);
  bind_fields(module);
  bind_files(module);
  bind_encoding(module);
  bind_objective(module);
  bind_fm(module);
  bind_event_sequences(module);
  bind_retrieval(module);
  bind_item_item(module);
  bind_block_solver(module);
  bind_ranker(module);
  bind_hybrid(module);
  bind_recipes(module);
  bind_multiclass(module);
  bind_linear(module);
  bind_glm(module);
  bind_cluster(module);
  bind_row_encoder(module);
  bind_predictor(module);
}
