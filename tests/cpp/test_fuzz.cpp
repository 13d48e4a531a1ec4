// Corrupted text and model files. They may be rejected, but must not crash or trip a sanitizer.
// INSHI_FUZZ="seed trials" sets the random seed and the trial count.
#include <cstdlib>
#include <cstring>
#include <optional>
#include <random>
#include <sstream>
#include <variant>
#include <vector>

#include "inshi/inshi.hpp"
#include "testing.hpp"

using namespace inshi;

namespace {

struct Fuzzer {
  Fuzzer() {
    unsigned seed = 0;
    if (const char* setting = std::getenv("INSHI_FUZZ"))
      std::istringstream(setting) >> seed >> trial_count;
    random.seed(seed);
  }

  std::size_t draw_index(std::size_t count) { return random() % count; }
  template <class T>
  T draw_choice(std::initializer_list<T> items) {
    return items.begin()[draw_index(items.size())];
  }

  std::string corrupt_text(std::string text, std::initializer_list<std::string_view> tokens) {
    for (std::size_t edit_count = draw_index(4); edit_count > 0; --edit_count) {
      const std::size_t position = draw_index(text.size() + 1);
      const std::string random_byte(1, char(random()));
      text.replace(position, draw_index(3), draw_index(8) ? draw_choice(tokens) : random_byte);
    }
    return text.substr(0, text.size() - draw_index(std::min<std::size_t>(text.size(), 4) + 1));
  }

  std::mt19937 random;
  int trial_count = 4000;
};

struct ParsedRows {
  std::vector<double> targets, values;
  std::vector<std::int64_t> offsets = {0}, indices;
  bool operator==(const ParsedRows&) const = default;
};
/// The rows, or the number of the first invalid line.
using ParseResult = std::variant<ParsedRows, int>;

std::optional<double> parse_decimal(const std::string& token) {
  char* end = nullptr;
  const double number = std::strtod(token.c_str(), &end);
  const bool is_decimal = token.find_first_not_of("0123456789+-.eE") == token.npos;
  if (token.empty() || !is_decimal || *end || !std::isfinite(number)) return {};
  return number;
}

/// A simple, slow reference implementation of the format.
ParseResult parse_by_reference(std::string text, bool with_fields) {
  for (std::size_t position = 0; (position = text.find("\r\n", position)) != text.npos; ++position)
    text.erase(position, 1);
  std::ranges::replace(text, '\r', '\n');
  std::ranges::replace(text, '\t', ' ');
  std::istringstream lines(text);
  ParsedRows rows;
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::istringstream tokens(line.substr(0, line.find('#')));
    for (std::string token; std::getline(tokens, token, ' ');) {
      const bool is_target = rows.targets.size() < rows.offsets.size();
      if (token.empty() || (!is_target && token.starts_with("qid:"))) continue;
      for (int remaining = is_target ? 0 : 1 + with_fields; remaining > 0; --remaining) {
        const std::size_t colon = token.find_first_not_of("0123456789");
        if (colon == 0 || colon == token.npos || token[colon] != ':') return number;
        const double index = std::strtod(token.substr(0, colon).c_str(), nullptr);
        if (index >= (remaining == 2 ? 65536 : kMaxColumns)) return number;
        if (remaining == 1) rows.indices.push_back(std::int64_t(index));
        token.erase(0, colon + 1);
      }
      if (!parse_decimal(token)) return number;
      (is_target ? rows.targets : rows.values).push_back(*parse_decimal(token));
    }
    if (rows.targets.size() == rows.offsets.size()) rows.offsets.push_back(std::ssize(rows.values));
  }
  return rows;
}

/// Feeds LibsvmReader random chunks, each exactly sized so that the sanitizer sees a read past its
/// end.
std::optional<ParseResult> parse_by_reader(std::string_view text, bool with_fields,
                                           Fuzzer& fuzzer) try {
  LibsvmReader reader({with_fields});
  while (!text.empty()) {
    const std::string_view chunk =
        text.substr(0, 1 + fuzzer.draw_index(fuzzer.draw_choice({3, 200})));
    const std::vector<char> copy(chunk.begin(), chunk.end());
    reader.read({copy.data(), copy.size()}, {1});
    text.remove_prefix(chunk.size());
  }
  reader.end_file({1});
  const LibsvmRows rows = reader.release_rows();
  const auto copy = []<class T>(T, auto items) {
    return std::vector<T>(items.begin(), items.end());
  };
  return ParsedRows{copy(0.0, rows.targets), copy(0.0, rows.values),
                    copy(std::int64_t(), rows.offsets), copy(std::int64_t(), rows.indices)};
} catch (const std::invalid_argument& error) {
  if (std::string_view(error.what()).starts_with("its fields")) return {};
  return std::atoi(error.what() + std::strlen("line "));
} catch (const OutOfMemory&) {
  return {};
}

const LibsvmRows& get_sample_rows() {
  static const LibsvmRows rows = parse_libsvm(
      "1 0:1 2:3.5\n0 1:1 2:1.5\n1 0:1 2:4 3:1\n0 1:1 2:2\n1 0:1 2:3\n0 1:1 2:1\n1 2:5 3:1\n0 "
      "2:2\n");
  return rows;
}

std::vector<Archive> fit_sample_models() {
  const std::vector<std::int32_t> fields = {0, 0, 1, 2};
  std::vector<Archive> archives;
  for (const Interactions& interactions : {Interactions{}, {3}, {2, 3, fields}}) {
    fit_sgd(get_sample_rows().dataset(), {.rank = 3, .interactions = interactions}, {2})
        .trained.write(archives.emplace_back());
  }
  fit_blocks(get_sample_rows().dataset(), {.rank = 2, .loss = Loss::logistic, .draw_count = 2}, {4})
      .model.write(archives.emplace_back());
  return archives;
}

/// Loads the file, predicts and trains with it. Returns false if it is rejected.
bool try_use_model(const Buffer<std::byte>& file, Access access = Access::read) try {
  const Archive archive = Archive::from_bytes(file, access);
  const Dataset data = get_sample_rows().dataset();
  std::vector<double> scores(data.features.row_count());
  FmEnsemble::read(archive, IndexValidation::on_use).predict(data.features, scores, {}, {1});
  if (!archive.contains("sgd.totals")) return true;
  SgdModel trained = SgdModel::read(archive);
  partial_fit_sgd(trained, data, {}, {1});
  return true;
} catch (const std::invalid_argument&) {
  return false;
} catch (const std::range_error&) {
  return false;
}

/// Corrupts an array before serialization, so that the checksum is valid and the later checks run.
template <class T>
void corrupt_array(Archive& archive, const std::string& name, Fuzzer& fuzzer) {
  Archive::Shape shape = archive.get_array(name).shape;
  const Buffer<T> original = archive.get<T>(name, shape);
  if (fuzzer.draw_index(3) == 0)
    shape[fuzzer.draw_index(shape.size())] = fuzzer.draw_choice({0, 1, 2, 3, 4, 5, 16});
  const Buffer<T> items = original.copy_resized(shape.size() == 1 ? shape[0] : shape[0] * shape[1]);
  using Limits = std::numeric_limits<T>;
  for (std::size_t edit_count = items.empty() ? 0 : fuzzer.draw_index(3); edit_count > 0;
       --edit_count) {
    items[fuzzer.draw_index(items.size())] =
        fuzzer.draw_choice<T>({0, 1, -1, 2, 3, 4, 33, 5000, Limits::max(), Limits::lowest(),
                               Limits::min(), Limits::quiet_NaN()});
  }
  archive.put<T>(name, items, shape);
}

}  // namespace

TEST(corrupted_text_parses_as_in_the_reference) {
  Fuzzer fuzzer;
  int rejected_count = 0;
  for (int trial = 0; trial < fuzzer.trial_count; ++trial) {
    const bool with_fields = trial % 2;
    const std::string text = fuzzer.corrupt_text(
        with_fields ? "1 0:2:1.5 1:12:1e-3\r\n-1 3:123456:1 4:54:1 # c\n\n0 0:2:1\n"
                    : "1 qid:3 0:1.5 12:1e-3\r\n-1 1234567:1 12345678:1 4:2 # c\n\n0 2:1\n",
        {"",  "0", "1",  "9",  ":",  "+",    "-",   ".",   "e",          "e-400", "e400",
         "#", " ", "\t", "\r", "\n", "qid:", "nan", "inf", "4294967297", "\xBA"});
    const ParseResult expected = parse_by_reference(text, with_fields);
    const std::optional<ParseResult> actual = parse_by_reader(text, with_fields, fuzzer);
    if (actual && *actual != expected)
      testing::fail("the reader and the reference differ on  " + text,
                    testing::Location::current());
    rejected_count += std::holds_alternative<int>(expected);
  }
  CHECK(rejected_count > fuzzer.trial_count / 10 && rejected_count < fuzzer.trial_count * 9 / 10);
}

TEST(corrupted_header_is_rejected_or_harmless) {
  Fuzzer fuzzer;
  const std::vector<Archive> models = fit_sample_models();
  int accepted_count = 0;
  for (int trial = 0; trial < fuzzer.trial_count / 4; ++trial) {
    const Buffer<std::byte> file = models[trial % models.size()].to_bytes();
    std::uint64_t size;
    std::memcpy(&size, file.data(), sizeof size);
    std::string header =
        fuzzer.corrupt_text({reinterpret_cast<const char*>(file.data()) + sizeof size, size},
                            {"", "0", "7", "-", "-1", "1e9", "99999999999999999999", "[", "]", "{",
                             "}", "\"", ",", "null"});
    header.resize(size, ' ');
    std::memcpy(file.data() + sizeof size, header.data(), size);
    accepted_count += try_use_model(file);
  }
  CHECK(accepted_count > 0 && accepted_count < fuzzer.trial_count / 8);
}

TEST(corrupted_arrays_are_rejected_or_harmless) {
  Fuzzer fuzzer;
  const std::vector<Archive> models = fit_sample_models();
  int accepted_count = 0;
  for (int trial = 0; trial < fuzzer.trial_count; ++trial) {
    Archive archive = models[trial % models.size()];
    const std::vector<std::string> names = archive.get_array_names();
    for (std::size_t edit_count = 1 + fuzzer.draw_index(2); edit_count > 0; --edit_count) {
      const std::string& name = names[fuzzer.draw_index(names.size())];
      const std::string& type = archive.get_array(name).type;
      (type == "I32"   ? corrupt_array<std::int32_t>
       : type == "F32" ? corrupt_array<float>
                       : corrupt_array<double>)(archive, name, fuzzer);
    }
    accepted_count +=
        try_use_model(archive.to_bytes(), fuzzer.draw_choice({Access::read, Access::map}));
  }
  CHECK(accepted_count > fuzzer.trial_count / 10 && accepted_count < fuzzer.trial_count * 9 / 10);
}
