// Splits text into chunks of complete lines, parses them in parallel, and concatenates their rows.
#include "inshi/libsvm.hpp"

#include <algorithm>
#include <utility>

#include "data/field_voter.hpp"
#include "data/line_parser.hpp"
#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi {
namespace {

constexpr std::size_t kBytesPerChunk = 1 << 17;
constexpr std::size_t kChunksPerThread = 16;
constexpr std::size_t kMaxLineBytes = 1 << 30;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The index just past the first line terminator at or after `from`, or 0 if there is none. A final
/// "\r" does not count, since the next chunk may start with "\n".
std::size_t find_next_line(std::string_view text, std::size_t from) {
  const std::size_t end =
      std::find_if(text.begin() + from, text.end(), data::is_line_end) - text.begin();
  if (end == text.size() || text.substr(end) == "\r") return 0;
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

/// The first token of `text`, truncated and made printable for an error message.
std::string format_first_token(std::string_view text) {
  constexpr std::size_t kMaxTokenLength = 40;
  std::string token;
  for (const char character : text.substr(0, kMaxTokenLength)) {
    if (data::is_token_end(character) && character != ',') break;  // shows all the labels of '1,2'
    token += character > ' ' && character <= '~' ? character : '?';
  }
  return token;
}

}  // namespace

class LibsvmReader::State {
 public:
  explicit State(LibsvmDialect dialect) : dialect_(dialect) {
    require(dialect.field_count >= 0, "n_fields must not be negative, got ", dialect.field_count);
  }

  void read(std::string_view text, const Execution& execution) {
    const std::size_t first = find_next_line(text, 0);
    partial_line_ += text.substr(0, first ? first : text.size());
    require(partial_line_.size() <= kMaxLineBytes, "line ", line_number_,
            " is over the limit of 1 GB");
    if (first == 0) return;
    text.remove_prefix(first);

    std::vector<std::string_view> chunks = {partial_line_};
    if (line_number_ == 1 && chunks[0].starts_with(kByteOrderMark))
      chunks[0].remove_prefix(kByteOrderMark.size());
    for (;;) {
      std::size_t size = find_next_line(text, std::min(kBytesPerChunk, text.size()));
      if (size == 0)
        size = text.substr(0, text.size() - text.ends_with('\r')).find_last_of("\r\n") + 1;
      if (size == 0) break;
      require(size <= kMaxLineBytes, "a line is over the limit of 1 GB");
      if (chunks.size() > kChunksPerThread * runtime::get_running_thread_count(execution))
        parse_chunks(std::exchange(chunks, {}), execution);
      chunks.push_back(text.substr(0, size));
      text.remove_prefix(size);
    }
    parse_chunks(chunks, execution);
    partial_line_ = text;
  }

  void end_file(const Execution& execution) {
    read("\n", execution);
    line_number_ = 1;
    field_voter_.check_shared_index_space();
  }

  void reserve(std::int64_t bytes) { expected_bytes_ = parsed_bytes_ + bytes; }

  LibsvmRows release_rows() {
    LibsvmRows rows = std::exchange(rows_, {.columns = rows_.columns});
    rows.offsets = row_count_ ? rows.offsets.prefix(row_count_ + 1) : Buffer<std::int64_t>(1);
    rows.targets = rows.targets.prefix(row_count_);
    rows.indices = rows.indices.prefix(entry_count_);
    rows.values = rows.values.prefix(entry_count_);
    if (dialect_.field_count) {
      rows.columns = std::min(kMaxColumns,
                              divide_up(rows.columns, dialect_.field_count) * dialect_.field_count);
      rows.fields = Buffer<std::int32_t>(rows.columns);
      for (std::int32_t index = 0; index < rows.columns; ++index)
        rows.fields[index] = index % dialect_.field_count;
    } else if (dialect_.with_fields) {
      rows.fields = field_voter_.get_majority_fields(rows.columns);
    }
    row_count_ = entry_count_ = parsed_bytes_ = expected_bytes_ = 0;
    return rows;
  }

 private:
  void parse_chunks(const std::vector<std::string_view>& chunks, const Execution& execution) {
    parsed_.resize(std::max(parsed_.size(), chunks.size()));
    parallel_for(execution, std::ssize(chunks), [&](std::int64_t chunk, const Worker&) {
      data::parse_lines(chunks[chunk], dialect_, parsed_[chunk]);
    });
    for (const std::string_view chunk : chunks) parsed_bytes_ += std::ssize(chunk);
    append_parts(std::span(parsed_).first(chunks.size()), execution);
  }

  void append_parts(std::span<const data::ParsedLines> parts, const Execution& execution) {
    std::vector<std::int64_t> first_rows = {row_count_};
    std::vector<std::int64_t> first_entries = {entry_count_};
    for (const data::ParsedLines& part : parts) {
      line_number_ += part.line_count;
      if (part.expected)
        fail("line ", line_number_, ": expected ", part.expected, ", found '",
             format_first_token(part.found), "'");
      rows_.columns = std::max<std::int64_t>(rows_.columns, part.max_index + 1);
      rows_.ascending &= part.ascending;
      first_rows.push_back(first_rows.back() + std::ssize(part.targets));
      first_entries.push_back(first_entries.back() + std::int64_t(part.entry_count));
    }
    ensure_capacity(rows_.offsets, row_count_ + 1, first_rows.back() + 1);
    ensure_capacity(rows_.targets, row_count_, first_rows.back());
    ensure_capacity(rows_.indices, entry_count_, first_entries.back());
    ensure_capacity(rows_.values, entry_count_, first_entries.back());
    row_count_ = first_rows.back();
    entry_count_ = first_entries.back();

    // Each thread copies adjacent parts. Otherwise threads would contend to zero the same huge
    // page.
    const bool needs_votes = dialect_.with_fields && !dialect_.field_count;
    const int thread_count = runtime::get_running_thread_count(execution);
    parallel_for(execution, needs_votes + thread_count, [&](std::int64_t task, const Worker&) {
      if (needs_votes && task == 0) {
        for (const data::ParsedLines& part : parts) field_voter_.add_votes(part);
        return;
      }
      const auto [first, last] =
          runtime::get_partition_range(std::ssize(parts), task - needs_votes, thread_count);
      for (std::int64_t index = first; index < last; ++index)
        copy_part(parts[index], first_rows[index], first_entries[index]);
    });
  }

  template <class T>
  void ensure_capacity(Buffer<T>& items, std::size_t used_count, std::size_t required_count) const {
    if (required_count <= items.size()) return;
    // Unwritten capacity uses no physical memory, but too large an estimate could fail to allocate.
    constexpr double kMargin = 1.25;
    constexpr double kMaxEstimate = 1 << 28;
    const double growth = std::max(1.0, double(expected_bytes_) / double(parsed_bytes_));
    const double estimate = std::min(kMargin * growth * double(required_count), kMaxEstimate);
    items = items.prefix(std::min(used_count, items.size()))
                .copy_resized(
                    std::max({required_count, std::size_t(estimate), used_count + used_count / 2}));
  }

  void copy_part(const data::ParsedLines& part, std::int64_t row, std::int64_t entry) const {
    std::ranges::copy(part.targets, rows_.targets.data() + row);
    std::ranges::transform(part.row_ends, rows_.offsets.data() + row + 1,
                           [=](std::int32_t end) { return entry + end; });
    std::copy_n(part.indices.data(), part.entry_count, rows_.indices.data() + entry);
    double* const values = rows_.values.data() + entry;
    std::fill(std::ranges::copy(part.values, values).out, values + part.entry_count, 1.0);
  }

  const LibsvmDialect dialect_;
  std::string partial_line_;
  std::int64_t line_number_ = 1;
  std::vector<data::ParsedLines> parsed_;
  data::FieldVoter field_voter_;

  LibsvmRows rows_;  // with spare capacity
  std::int64_t row_count_ = 0;
  std::int64_t entry_count_ = 0;
  std::int64_t parsed_bytes_ = 0;
  std::int64_t expected_bytes_ = 0;
};

LibsvmReader::LibsvmReader(LibsvmDialect dialect) : state_(std::make_unique<State>(dialect)) {}
LibsvmReader::~LibsvmReader() = default;

void LibsvmReader::read(std::string_view text, const Execution& execution) {
  state_->read(text, execution);
}
void LibsvmReader::end_file(const Execution& execution) { state_->end_file(execution); }
void LibsvmReader::reserve(std::int64_t bytes) { state_->reserve(bytes); }
LibsvmRows LibsvmReader::release_rows() { return state_->release_rows(); }

namespace {

LibsvmRows parse_text(std::string_view text, LibsvmDialect dialect, const Execution& execution) {
  LibsvmReader reader(dialect);
  reader.reserve(std::ssize(text));
  reader.read(text, execution);
  reader.end_file(execution);
  return reader.release_rows();
}

}  // namespace

LibsvmRows parse_libsvm(std::string_view text, const Execution& execution) {
  return parse_text(text, {}, execution);
}

LibsvmRows parse_libffm(std::string_view text, const Execution& execution) {
  return parse_text(text, {.with_fields = true}, execution);
}

}  // namespace inshi
