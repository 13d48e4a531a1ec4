#include "data/line_parser.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "data/decimal.hpp"
#include "runtime/hash.hpp"

namespace inshi::data {
namespace {

constexpr std::size_t kMinEntryLength = std::string_view("0:1 ").size();
constexpr std::uint64_t kEachByte = 0x0101010101010101;

constexpr bool is_digit(char character) { return character >= '0' && character <= '9'; }

/// The decimal number whose digit values are the low `count` bytes. Adjacent digits are combined in
/// groups of two, four and eight within one register.
constexpr std::uint64_t combine_digits(std::uint64_t digits, int count) {
  digits <<= 64 - 8 * count;
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return (digits * (10'000ull << 32 | 1)) >> 32;
}

template <bool WithFields>
class LineParser {
 public:
  LineParser(std::string_view text, LibsvmDialect dialect, ParsedLines& output)
      : output_(output),
        field_count_(dialect.field_count),
        allow_missing_targets_(dialect.allow_missing_targets),
        cursor_(text.data()),
        end_(cursor_ + text.size()) {}

  /// Stops at the first invalid token, and records it. Flattened, so that `cursor_` stays in a
  /// register.
  [[gnu::flatten]] void parse() {
    for (; cursor_ < end_; ++output_.line_count) {
      if (seek_token() && !parse_row()) return;
      while (!is_line_end(*cursor_)) ++cursor_;
      cursor_ += cursor_[0] == '\r' && cursor_ + 1 < end_ && cursor_[1] == '\n' ? 2 : 1;
    }
  }

 private:
  static constexpr const char* kEntrySyntax = WithFields ? "field:index:value" : "index:value";

  bool seek_token() {
    while (is_separator(*cursor_)) ++cursor_;
    token_start_ = cursor_;
    return !is_token_end(*cursor_);
  }

  bool report_expected(const char* description) {
    output_.expected = description;
    output_.found = {token_start_, end_};
    return false;
  }

  bool parse_row() {
    if (!parse_target(output_.targets.emplace_back())) return false;
    const std::size_t first = entry_count_;
    while (seek_token()) {
      if (*cursor_ == 'q' && std::string_view(cursor_, end_).starts_with("qid:")) {
        cursor_ = std::find_if(cursor_, end_, is_token_end);
        continue;
      }
      do {
        if (!parse_entry()) return false;
        token_start_ = cursor_ + 1;
      } while (cursor_[0] == ' ' && is_digit(cursor_[1]) &&
               ++cursor_);  // the fast path for a single space
    }
    end_row({output_.indices.data() + first, output_.indices.data() + entry_count_});
    return true;
  }

  bool parse_target(double& target) {
    if (parse_number(target)) {
      if (*cursor_ != ',' || is_token_end(cursor_[1]) || is_entry(cursor_ + 1)) return true;
      return report_expected("one target (multi-label rows and decimal commas are not supported)");
    }
    if (!is_entry(token_start_)) return report_expected("a finite number as target");
    if (!allow_missing_targets_)
      return report_expected("a target (rows without labels can only be predicted)");
    target = NAN;
    cursor_ = token_start_;
    return true;
  }

  /// Whether the token at `start` has a colon, which no target has.
  bool is_entry(const char* start) const {
    const char* const stop = std::find_if(start, end_, is_token_end);
    return std::find(start, stop, ':') != stop;
  }

  void end_row(std::span<const std::int32_t> indices) {
    output_.entry_count = entry_count_;
    output_.row_ends.push_back(std::int32_t(entry_count_));
    std::int32_t max_index = -1;
    bool ascending = true;
    for (const std::int32_t index : indices) {
      ascending &= index > max_index;
      max_index = std::max(max_index, index);
    }
    output_.ascending &= ascending;
    output_.max_index = std::max(output_.max_index, max_index);
  }

  bool parse_entry() {
    std::uint64_t field = 0;
    std::uint64_t index = 0;
    if ((WithFields && !parse_index(field)) || !parse_index(index))
      return report_expected(kEntrySyntax);
    if constexpr (WithFields) {
      if (field > kMaxFieldIndex) return report_expected("a field below 65536");
      if (field_count_ && field >= field_count_) return report_expected("a field below n_fields");
      if (field_count_) index = index * field_count_ + field;
      output_.fields[entry_count_] = std::uint16_t(field);
    }
    if (index >= kMaxColumns) return report_expected("an index below 2147483647");
    output_.indices[entry_count_] = std::int32_t(index);

    if (cursor_[0] == '1' && is_token_end(cursor_[1])) {
      ++cursor_;
    } else {
      output_.values.resize(entry_count_, 1);
      if (!parse_number(output_.values.emplace_back()))
        return report_expected("a finite number as value");
    }
    ++entry_count_;
    return true;
  }

  /// Also consumes the colon after the index.
  bool parse_index(std::uint64_t& index) {
    if (end_ - cursor_ >= 8) {  // eight bytes at once, with no branch on the digit count
      const std::uint64_t digits = runtime::load_word<std::uint64_t>(cursor_) ^ ('0' * kEachByte);
      const std::uint64_t non_digit_flags =
          ((digits + (0x80 - 10) * kEachByte) | digits) & 0x80 * kEachByte;
      if (const int count = std::countr_zero(non_digit_flags) / 8; count > 0 && count < 8) {
        index = combine_digits(digits, count);
        cursor_ += count;
        return *cursor_++ == ':';
      }
    }
    const char* const start = cursor_;
    for (; is_digit(*cursor_); ++cursor_)
      index = std::min<std::uint64_t>(10 * index + (*cursor_ - '0'), kMaxColumns);
    return cursor_ > start && *cursor_++ == ':';
  }

  bool parse_number(double& number) {
    if (is_digit(cursor_[0]) && is_token_end(cursor_[1])) {
      number = *cursor_++ - '0';
      return true;
    }
    if (cursor_[0] == '+' && cursor_[1] != '-') ++cursor_;  // parse_double rejects a plus sign
    const auto [stop, error] = parse_double(cursor_, end_, number);
    const bool rounds_to_zero =
        error == std::errc::result_out_of_range && std::find(cursor_ + 1, stop, '-') != stop;
    if (rounds_to_zero) number = 0;
    cursor_ = stop;
    return (error == std::errc{} || rounds_to_zero) && is_token_end(*cursor_) &&
           std::isfinite(number);
  }

  ParsedLines& output_;
  const std::uint64_t field_count_;
  const bool allow_missing_targets_;
  const char* cursor_;
  const char* const end_;
  const char* token_start_ = nullptr;
  std::size_t entry_count_ = 0;
};

}  // namespace

void parse_lines(std::string_view text, LibsvmDialect dialect, ParsedLines& output) {
  output.targets.clear();
  output.row_ends.clear();
  output.values.clear();
  output.entry_count = 0;
  output.line_count = 0;
  output.max_index = -1;
  output.ascending = true;
  output.indices.resize(std::max(output.indices.size(), text.size() / kMinEntryLength + 1));
  if (!dialect.with_fields) return LineParser<false>(text, dialect, output).parse();
  output.fields.resize(output.indices.size());
  LineParser<true>(text, dialect, output).parse();
}

}  // namespace inshi::data
