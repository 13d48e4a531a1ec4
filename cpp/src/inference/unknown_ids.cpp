#include "inference/unknown_ids.hpp"

#include <algorithm>

#include "encoding/id_primitives.hpp"

namespace inshi::inference {
namespace {

/// `separator` is empty unless a cell is a set.
bool has_unknown_id(const Value& value, const encoding::CategoryMap& categories,
                    std::string_view separator) {
  encoding::IdFormatter formatter;
  const encoding::Id cell =
      categories.resolve_alias(categories.vocabulary.read_id(value, formatter, {}));
  if (separator.empty()) return categories.is_unknown(cell, {});
  bool is_unknown = false;
  encoding::split_members(cell.text, separator, [&](std::string_view member) {
    is_unknown |= categories.is_unknown({member}, {});
  });
  return is_unknown;
}

}  // namespace

std::vector<UnknownIdCount> count_unknown_ids(const encoding::Encoder& encoder,
                                              const encoding::ColumnNames& names,
                                              const InputTable& table) {
  std::vector<UnknownIdCount> counts;
  for (const encoding::Primitive* primitive : encoder.primitives()) {
    const int column = primitive->inputs[0];
    UnknownIdCount& count = counts.emplace_back(UnknownIdCount{names.names()[column]});
    const auto count_rows = [&](const encoding::CategoryMap& categories,
                                std::string_view separator) {
      count.has_infrequent = categories.unknown_code != encoding::kNoEntry;
      count.row_count = std::ranges::count_if(
          table.get_values(column, {0, table.row_count()}),
          [&](const Value& value) { return has_unknown_id(value, categories, separator); });
    };
    if (const auto* lookup = dynamic_cast<const encoding::Lookup*>(primitive)) {
      count_rows(lookup->categories, {});
    } else if (const auto* set = dynamic_cast<const encoding::SetLookup*>(primitive)) {
      if (!set->separator.empty()) count_rows(set->categories, set->separator);  // not free text
    } else {
      count.is_numeric = true;
    }
  }
  return counts;
}

}  // namespace inshi::inference
