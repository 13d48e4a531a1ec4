// Serves a saved model. Each input line is one row of tab-separated column=value pairs.
//
//     printf 'user=196\titem=242\n' | serve movies.inshi       a prediction
//     printf 'user=196\n' | serve movies.inshi 10              the top 10 items
#include <inshi/inshi.hpp>
#include <iomanip>
#include <iostream>
#include <vector>

std::vector<inshi::Cell> parse_cells(std::string_view line) {
  std::vector<inshi::Cell> cells;
  while (!line.empty()) {
    const std::string_view cell = line.substr(0, line.find('\t'));
    const std::string_view column = cell.substr(0, cell.find('='));
    cells.push_back({column, cell.substr(std::min(cell.size(), column.size() + 1))});
    line.remove_prefix(std::min(line.size(), cell.size() + 1));
  }
  return cells;
}

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw std::invalid_argument("usage: serve MODEL [N]");
  const inshi::Model model = inshi::Model::load(argv[1]);
  std::vector<inshi::Recommendation> recommendations(argc == 3 ? std::stoul(argv[2]) : 0);

  std::cout << std::setprecision(17);
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    const std::vector<inshi::Cell> row = parse_cells(line);
    if (recommendations.empty()) {
      std::cout << model.predict(row);
      continue;
    }
    for (const auto& [item, score, fallback] : model.recommend(row, recommendations))
      std::cout << item << '=' << score << '\t';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
