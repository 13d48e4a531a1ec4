// Drives the public C++ API for the Python tests, which compare its output with Python's.
//
//     probe MODEL predict | outputs | dense | candidates COLUMN,...
//     probe MODEL recommend N [RULE...]      see probe_rules.hpp
//     probe MODEL baskets N [RULE...]        each cell of a row is an item of a basket
//     probe DIRECTORY train | recipes
//
// If MODEL is a directory, each file in it is served in turn, and stderr gets a line with its path
// and "served" or "rejected".
//
// Each line of stdin is a row of tab-separated cells, `column=Tvalue`. T is the type to pass:
// s string, i integer, f float, b boolean, l comma-separated list, n missing. Each result is
// computed again on two threads at once, which must get the same result and allocate nothing.
#include <cstdlib>
#include <deque>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <thread>

#include "inshi/inshi.hpp"
#include "probe_recipes.hpp"
#include "probe_rules.hpp"

using namespace inshi;

namespace {

using Rows = std::vector<std::vector<Cell>>;
using Arguments = std::span<const std::string_view>;

thread_local std::size_t allocation_count = 0;

Value parse_value(char type, std::string_view text) {
  static std::deque<std::vector<std::string_view>> lists;  // the values are views of these
  switch (type) {
    case 's':
      return text;
    case 'i':
      return std::stoll(std::string(text));
    case 'f':
      return std::stod(std::string(text));
    case 'b':
      return text == "True";
    case 'l':
      return Value::List(lists.emplace_back(split_string(text, ',')));
    default:
      return {};
  }
}

std::vector<Cell> parse_row(std::string_view line) {
  std::vector<Cell> cells;
  for (const std::string_view cell : split_string(line, '\t')) {
    const std::size_t equals = cell.find('=');
    cells.push_back(
        {cell.substr(0, equals), parse_value(cell[equals + 1], cell.substr(equals + 2))});
  }
  return cells;
}

/// Returns the `count` numbers that `compute(output)` writes. Exits unless it repeats them on two
/// threads at once, without allocating.
std::vector<double> compute_and_repeat(std::size_t count, const auto& compute) {
  std::vector<double> expected(count);
  compute(expected);
  const auto check_repeat = [&] {
    std::vector<double> actual(count);
    compute(actual);  // grows this thread's scratch memory
    const std::size_t previous_count = allocation_count;
    compute(actual);
    if (allocation_count == previous_count && actual == expected) return;
    std::cerr << allocation_count - previous_count << " allocations, or a different result\n";
    std::exit(3);
  };
  std::thread thread(check_repeat);
  check_repeat();
  thread.join();
  return expected;
}

void print_list(std::size_t row, std::span<const Recommendation> top) {
  for (const auto& [item, score, fallback] : top)
    std::cout << row << '\t' << item << '\t' << score << '\t' << fallback << '\n';
}

/// Prints a call for each row, with prepared rules. Throws unless a batch has the same items.
void print_recommendations(const Model& model, const Rows& rows, std::size_t count,
                           const ParsedRules& rules) {
  const PreparedRules prepared = model.prepare_rules(rules.get_shared_filter());
  compute_and_repeat(rows.size(), [&](std::span<double> result_sizes) {
    Recommendation output[3];
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const Filter filter = rules.get_row_filter(row, prepared);
      result_sizes[row] = double(model.recommend(rows[row], output, filter).size());
    }
  });
  std::vector<std::vector<Value>> values(rows.at(0).size());
  std::vector<NamedColumn> columns;
  for (std::size_t column = 0; column < values.size(); ++column) {
    for (const std::vector<Cell>& row : rows) values[column].push_back(row.at(column).value);
    columns.push_back({rows[0][column].column, values[column]});
  }
  const auto lists = model.recommend_batch(columns, count, rules.get_batch_filter());
  std::vector<Recommendation> output(count);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto top = model.recommend(rows[row], output, rules.get_row_filter(row, prepared));
    if (!std::ranges::equal(top, lists[row], {}, &Recommendation::item, &Recommendation::item))
      throw std::logic_error("a row's recommendations differ alone and in a batch");
    print_list(row, top);
  }
}

void print_completions(const Model& model, const Rows& rows, std::size_t count,
                       const ParsedRules& rules) {
  std::vector<std::vector<Value>> baskets(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Cell& cell : rows[row]) baskets[row].push_back(cell.value);
  }
  const std::vector<std::span<const Value>> views(baskets.begin(), baskets.end());
  const auto lists = model.complete_baskets(views, count, rules.get_batch_filter());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto top = model.complete_basket(baskets[row], count, rules.get_shared_filter());
    if (!std::ranges::equal(top, lists[row], {}, &Recommendation::item, &Recommendation::item))
      throw std::logic_error("a basket's completions differ alone and in a batch");
    print_list(row, top);
  }
}

/// For a model that was fitted on a matrix. The cells are a dense row, in order.
double predict_dense(const Model& model, const std::vector<Cell>& row) {
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  for (const Cell& cell : row) {
    const auto* integer = std::get_if<std::int64_t>(&cell.value.content);
    indices.push_back(std::int32_t(indices.size()));
    values.push_back(integer ? double(*integer) : std::get<double>(cell.value.content));
  }
  return model.predict(indices, values);
}

/// The first row is the context, and each row's cells in `columns` are a candidate.
std::vector<double> predict_candidates(const Model& model, const Rows& rows, Arguments columns) {
  std::vector<Cell> candidates;
  for (const std::vector<Cell>& row : rows) {
    for (const Cell& cell : row) {
      if (std::ranges::count(columns, cell.column)) candidates.push_back(cell);
    }
  }
  return compute_and_repeat(
      rows.size(), [&](std::span<double> output) { model.predict(rows[0], candidates, output); });
}

/// For a linear model, with an offset of 0.5 on every score. Returns [rows][outputs].
std::vector<double> predict_outputs(const Model& model, const Rows& rows) {
  const std::vector<double> offsets(model.classes().size() > 2 ? model.classes().size() : 1, 0.5);
  return compute_and_repeat(rows.size() * offsets.size(), [&](std::span<double> output) {
    for (std::size_t row = 0; row < rows.size(); ++row)
      model.predict_outputs(rows[row], output.subspan(row * offsets.size(), offsets.size()),
                            offsets);
  });
}

/// `arguments` starts with the mode.
void serve_file(const std::filesystem::path& path, const Rows& rows, Arguments arguments) {
  const Model model = Model::load(path);
  std::vector<double> predictions;
  if (arguments[0] == "recommend") {
    print_recommendations(model, rows, std::stoul(std::string(arguments[1])),
                          ParsedRules(arguments.subspan(2)));
  } else if (arguments[0] == "baskets") {
    print_completions(model, rows, std::stoul(std::string(arguments[1])),
                      ParsedRules(arguments.subspan(2)));
  } else if (arguments[0] == "outputs") {
    predictions = predict_outputs(model, rows);
  } else if (arguments[0] == "history") {  // unlike a call for a user, it may allocate
    std::vector<Recommendation> output(std::stoul(std::string(arguments[1])));
    for (const Recommendation& result : model.recommend(rows.at(0), output))
      std::cout << result.item << '\t' << result.score << '\n';
  } else if (arguments[0] == "dense") {
    for (const std::vector<Cell>& row : rows) predictions.push_back(predict_dense(model, row));
  } else if (arguments[0] == "candidates") {
    predictions = predict_candidates(model, rows, split_string(arguments[1], ','));
  } else {
    predictions = compute_and_repeat(rows.size(), [&](std::span<double> output) {
      for (std::size_t row = 0; row < rows.size(); ++row) output[row] = model.predict(rows[row]);
    });
  }
  for (const double prediction : predictions) std::cout << prediction << '\n';
}

/// One process for many files saves starting the sanitizers for each.
void serve_directory(const std::filesystem::path& directory, const Rows& rows,
                     Arguments arguments) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    std::cerr << entry.path().string();  // first, so that a crash report follows its file's name
    try {
      serve_file(entry.path(), rows, arguments);
      std::cerr << " served\n";
    } catch (const std::exception&) {
      std::cerr << " rejected\n";
    }
  }
}

/// Trains and saves a model of each family, and prints its name and its predictions for `rows`.
/// Each row has a user from 0 to 29, an item from "film 30" to "film 59", and a rating.
void train_models(const std::filesystem::path& directory, const Rows& rows) {
  constexpr int kUserCount = 30;
  constexpr int kFeatureCount = 60;
  constexpr double kClassThreshold = 10;
  std::vector<Value> users, items;
  std::vector<std::int32_t> offsets = {0}, indices, fields(kFeatureCount);
  std::vector<double> targets, signs;
  for (const std::vector<Cell>& row : rows) {
    users.push_back(row[0].value);
    items.push_back(row[1].value);
    const auto item = std::get<std::string_view>(row[1].value.content);
    indices.push_back(std::int32_t(std::get<std::int64_t>(row[0].value.content)));
    indices.push_back(std::stoi(std::string(split_string(item, ' ')[1])));
    offsets.push_back(std::int32_t(indices.size()));
    targets.push_back(std::get<double>(row[2].value.content));
    signs.push_back(targets.back() > kClassThreshold ? 1 : -1);
  }
  std::fill(fields.begin() + kUserCount, fields.end(), 1);
  const std::vector<float> ones(indices.size(), 1), ratings(targets.begin(), targets.end());
  const Matrix X = Matrix::sparse(kFeatureCount, offsets, indices, ones);
  const std::pair<const char*, Model> models[] = {
      {"sgd", train_fm({X, targets}, SgdOptions{.rank = 4, .interactions = {3}})},
      {"fields",
       train_fm({X, signs},
                SgdOptions{.rank = 4, .loss = Loss::logistic, .interactions = {2, 2, fields}})},
      {"gibbs", train_fm({X, signs}, BlockOptions{.rank = 4, .loss = Loss::logistic})},
      {"ridge", train_linear({X, targets}, 2, {.l1_ratio = {}})},
      {"net", train_linear({X, targets}, 0.01, {.l1_ratio = 0.5})},
      {"ratings", train_ratings({users, items, ratings})},
      {"nmf", train_ratings({users, items, ratings},
                            {.rank = 4, .update_rule = BlockUpdateRule::nonnegative})},
      {"implicit", train_implicit({users, items, ratings})},
      {"ranker", train_ranker({users, items})}};
  for (const auto& [name, model] : models) {
    model.save(directory / name);
    std::vector<double> predictions(rows.size());
    if (model.columns().empty()) {
      model.predict(X, predictions);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto row_indices = std::span(indices).subspan(2 * row, 2);
        if (model.predict(row_indices, std::array{1.0, 1.0}) != predictions[row])
          throw std::logic_error("a row's prediction differs alone and in a batch");
      }
    } else {
      for (std::size_t row = 0; row < rows.size(); ++row)
        predictions[row] = model.predict(rows[row]);
    }
    std::cout << name;
    for (const double prediction : predictions) std::cout << '\t' << prediction;
    std::cout << '\n';
  }
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocation_count;
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

int main(int argc, char** argv) try {
  std::deque<std::string> lines;  // the rows are views of these
  Rows rows;
  while (std::getline(std::cin, lines.emplace_back())) rows.push_back(parse_row(lines.back()));
  const std::filesystem::path path = argv[1];
  const std::vector<std::string_view> arguments(argv + 2, argv + argc);
  std::cout << std::setprecision(17);
  if (arguments[0] == "train") {
    train_models(path, rows);
  } else if (arguments[0] == "recipes") {
    save_recipe_models(path, rows);
  } else if (std::filesystem::is_directory(path)) {
    serve_directory(path, rows, arguments);
  } else {
    serve_file(path, rows, arguments);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
