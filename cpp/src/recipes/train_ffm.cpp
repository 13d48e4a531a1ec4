#include "inshi/train_ffm.hpp"

namespace inshi {

Model train_ffm(const Dataset& data, FmOptions options, const Stopping& stopping,
                const Execution& execution) {
  Fields fields;
  if (options.interactions.field_count == 0) {
    fields = infer_fields(data.features.get_flat_matrix(), execution);
    options.interactions.field_count = fields.count;
    options.interactions.fields = fields.by_column;
  }
  return train_fm(data, options, stopping, execution);
}

}  // namespace inshi
