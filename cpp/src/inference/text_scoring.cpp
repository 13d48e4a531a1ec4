#include "inference/text_scoring.hpp"

#include <algorithm>
#include <cmath>

#include "encoding/missing_tokens.hpp"
#include "inference/value_kinds.hpp"
#include "inshi/libsvm.hpp"

namespace inshi::inference {
namespace {

/// A chunk's values stay in the cache between parsing and scoring.
constexpr std::size_t kChunkBytes = 1 << 16;

struct ChunkResult {
  std::vector<double> predictions;
  std::int64_t unknown_pair_count = 0;
  std::vector<UnknownIdCount> unknown_ids;
  std::vector<ValueKinds> kinds;  // [columns]
};

std::vector<std::string_view> split_chunks(std::string_view lines) {
  std::vector<std::string_view> chunks;
  while (!lines.empty()) {
    const std::size_t last = lines.find('\n', std::min(kChunkBytes, lines.size() - 1));
    chunks.push_back(lines.substr(0, last + 1));
    lines.remove_prefix(last + 1);
  }
  return chunks;
}

bool is_padded(std::string_view cell) {
  const auto is_visible_ascii = [](char byte) { return static_cast<signed char>(byte) > ' '; };
  if (cell.empty() || (is_visible_ascii(cell.front()) && is_visible_ascii(cell.back())))
    return false;
  return encoding::trim_whitespace(cell).size() < cell.size();
}

ClassifiedValue read_text_cell(std::string_view cell, const ColumnCheck& check) {
  if (cell.empty()) return {{}, kinds::kMissing};
  // The general reader trims a cell, undoes the escaping of formulas, and reads 7.0 as 7.
  if (is_padded(cell) || cell.starts_with('\'') || cell.ends_with(".0")) return {};
  return check.classify_string(cell);
}

ClassifiedValue read_typed_cell(std::string_view cell) {
  if (const std::optional<double> number = parse_plain_number(cell)) return classify_float(*number);
  if (const ValueKinds kind = classify_time_string(cell); kind != kinds::kUnsupported)
    return {cell, kind == kinds::kZonedTimeString ? kinds::kUtcTime : kinds::kLocalTime};
  if (encoding::equals_ignoring_case(cell, "true")) return {true, kinds::kBoolean};
  if (encoding::equals_ignoring_case(cell, "false")) return {false, kinds::kBoolean};
  return {{}, encoding::is_numeric_missing_token(cell) ? kinds::kMissing : kinds::kUnsupported};
}

class TableScorer {
 public:
  TableScorer(const Predictor& predictor, const TextLayout& layout)
      : predictor_(predictor), layout_(layout), checks_(predictor.columns.names().size()) {
    if (const encoding::Encoder* encoder = predictor.get_encoder()) {
      for (const encoding::Primitive* primitive : encoder->primitives()) {
        for (std::size_t i = 0; i < primitive->inputs.size(); ++i)
          checks_[primitive->inputs[i]].add_reader(*primitive, i);
      }
    }
  }

  /// Throws std::invalid_argument if a line is not plain.
  ChunkResult score_chunk(std::string_view chunk) const {
    ChunkResult result;
    const std::size_t row_count = std::ranges::count(chunk, '\n');
    const std::vector<Value> values = parse_chunk(chunk, row_count, result.kinds);
    std::vector<NamedColumn> columns;
    for (const std::string& name : predictor_.columns.names())
      columns.push_back({name, std::span(values).subspan(columns.size() * row_count, row_count)});
    const InputTable table(predictor_.columns, columns);
    result.predictions.resize(row_count);
    result.unknown_pair_count =
        predictor_.predict(table, {0, table.row_count()}, result.predictions);
    if (const encoding::Encoder* encoder = predictor_.get_encoder())
      result.unknown_ids = count_unknown_ids(*encoder, predictor_.columns, table);
    return result;
  }

  /// A column's type depends on all of its cells, so it is checked only here.
  TextPredictions merge_chunks(std::span<const ChunkResult> chunks) const {
    TextPredictions merged;
    std::vector<ValueKinds> kinds(checks_.size());
    for (const ChunkResult& chunk : chunks) {
      merged.predictions.insert(merged.predictions.end(), chunk.predictions.begin(),
                                chunk.predictions.end());
      merged.unknown_pair_count += chunk.unknown_pair_count;
      std::ranges::transform(kinds, chunk.kinds, kinds.begin(), std::bit_or());
    }
    merged.unknown_ids = chunks[0].unknown_ids;
    for (const ChunkResult& chunk : chunks.subspan(1)) {
      for (std::size_t i = 0; i < chunk.unknown_ids.size(); ++i)
        merged.unknown_ids[i].row_count += chunk.unknown_ids[i].row_count;
    }
    check_kinds(kinds);
    return merged;
  }

 private:
  void check_kinds(std::span<const ValueKinds> kinds) const {
    for (std::size_t column = 0; column < checks_.size(); ++column)
      require(checks_[column].accepts(kinds[column]), "column ", column, " is not plain");
  }

  /// Returns [columns][rows].
  std::vector<Value> parse_chunk(std::string_view chunk, std::size_t row_count,
                                 std::vector<ValueKinds>& kinds) const {
    std::vector<Value> values(checks_.size() * row_count);
    std::vector<std::string_view> cells(layout_.cell_count);
    kinds.resize(checks_.size());
    const char* position = chunk.data();
    for (std::size_t row = 0; row < row_count; ++row) {
      position = split_line(position, cells);
      bool has_value = false;
      for (std::size_t column = 0; column < checks_.size(); ++column) {
        const std::string_view cell = cells[layout_.cell_indices[column]];
        const auto [value, kind] =
            layout_.is_text[column] ? read_text_cell(cell, checks_[column]) : read_typed_cell(cell);
        values[column * row_count + row] = value;
        kinds[column] |= kind;
        has_value |= kind != kinds::kMissing;
      }
      require(has_value, "a line may be blank");
    }
    check_kinds(kinds);
    return values;
  }

  /// Fills `cells` from the line at `position`, and returns the start of the next line.
  const char* split_line(const char* position, std::span<std::string_view> cells) const {
    for (std::string_view& cell : cells) {
      const char* const start = position;
      while (*position != layout_.separator && *position != '\n') ++position;
      cell = {start, position};
      require((*position == '\n') == (&cell == &cells.back()), "a line has another cell count");
      ++position;
    }
    return position;
  }

  const Predictor& predictor_;
  const TextLayout& layout_;
  std::vector<ColumnCheck> checks_;
};

bool is_plain_string(std::string_view text) {
  // An empty string is quoted, and these first characters may start a formula.
  return !text.empty() && !is_padded(text) &&
         std::string_view("'-+=@").find(text[0]) == std::string_view::npos &&
         text.find_first_of("\",\t\r\n") == std::string_view::npos;
}

bool is_plain_float(double number) {
  // From here on Arrow writes an exponent, even for an integer. It also keeps the sign of zero.
  constexpr double kMaxFixed = 1e10;
  return std::abs(number) < kMaxFixed && !(number == 0 && std::signbit(number));
}

}  // namespace

std::optional<TextPredictions> predict_table(const Predictor& predictor, std::string_view lines,
                                             const TextLayout& layout,
                                             const Execution& execution) try {
  const std::size_t column_count = predictor.columns.names().size();
  const auto is_cell_index = [&](int index) { return 0 <= index && index < layout.cell_count; };
  if (!lines.ends_with('\n') || column_count == 0 || layout.is_text.size() != column_count ||
      layout.cell_indices.size() != column_count ||
      !std::ranges::all_of(layout.cell_indices, is_cell_index)) {
    return std::nullopt;
  }
  const TableScorer scorer(predictor, layout);
  const std::vector<std::string_view> chunks = split_chunks(lines);
  std::vector<ChunkResult> results(chunks.size());
  parallel_for(execution, std::ssize(chunks), [&](std::int64_t chunk, const Worker&) {
    results[chunk] = scorer.score_chunk(chunks[chunk]);
  });
  return scorer.merge_chunks(results);
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

std::optional<TextPredictions> predict_libsvm(const Predictor& predictor, std::string_view text,
                                              std::int64_t feature_count,
                                              const Execution& execution) try {
  LibsvmReader reader({.allow_missing_targets = true});
  reader.read(text, execution);
  reader.end_file(execution);
  const LibsvmRows rows = reader.release_rows();
  if (rows.targets.empty() || rows.columns > feature_count || !rows.ascending) return std::nullopt;
  TextPredictions result = {std::vector<double>(rows.targets.size())};
  predictor.predict(Matrix::sparse(feature_count, rows.offsets, rows.indices, rows.values),
                    result.predictions, execution);
  return result;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

bool append_plain_cell(const Value& value, std::string& output) {
  const auto* text = std::get_if<std::string_view>(&value.content);
  const auto* number = std::get_if<double>(&value.content);
  if ((text && !is_plain_string(*text)) || (number && !is_plain_float(*number))) return false;
  output += encoding::IdFormatter().format(value, {});
  return true;
}

}  // namespace inshi::inference
