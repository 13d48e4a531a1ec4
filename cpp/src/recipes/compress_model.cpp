// Compresses a whole model, by replacing the parameters in its archive.
#include "inshi/softmax_layer.hpp"
#include "recipes/model_writer.hpp"
#include "serialization/schema.hpp"

namespace inshi::recipes {
namespace {

/// Adds the compressed FM and the training state of `source` to `output`. Returns its rank.
int write_compressed_fm(const Archive& source, int rank, Archive& output,
                        const Execution& execution) {
  require(source.contains("sgd.totals"),
          "compress needs the training state, which a model that was imported from libFM lacks");
  const SgdState state = SgdState::read(source);
  const FmModel compressed = compress(FmEnsemble::read(source), state, rank, execution);
  compressed.write(output);
  state.write(output);
  return compressed.rank();
}

/// The same for each class of a multiclass model, whose softmax layer is kept.
int write_compressed_classes(const Archive& source, int rank, Archive& output,
                             const Execution& execution) {
  const SoftmaxLayer layer = SoftmaxLayer::read(source);
  layer.write(output);
  int compressed_rank = 0;
  for (int k = 0; k < layer.class_count(); ++k) {
    Archive arrays;
    compressed_rank =
        write_compressed_fm(source.get_nested(get_class_prefix(k)), rank, arrays, execution);
    output.put_nested(get_class_prefix(k), arrays);
  }
  return compressed_rank;
}

}  // namespace
}  // namespace inshi::recipes

namespace inshi {

Model compress(const Model& model, int rank, const Execution& execution) {
  require(model.kind() == "FMRegressor" || model.kind() == "FMClassifier",
          "compress takes an FMRegressor or an FMClassifier, not ", model.kind());
  model.verify();
  const Archive& source = model.archive();
  const std::string description_prefix = concat(serialization::kDescriptionKey, ".");
  Archive output;
  output.put_nested(description_prefix, source.get_nested(description_prefix));
  recipes::Json description =
      serialization::parse_description(source.get_text(serialization::kDescriptionKey));
  description["fields"]["n_factors"] =
      model.classes().size() > 2
          ? recipes::write_compressed_classes(source, rank, output, execution)
          : recipes::write_compressed_fm(source, rank, output, execution);
  output.put_text(serialization::kDescriptionKey, description.dump());
  return Model(std::move(output));
}

}  // namespace inshi
