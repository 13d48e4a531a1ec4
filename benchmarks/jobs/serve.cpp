// Times C++ inference.
//
//     serve MODEL ROWS_TSV ROWS_LIBSVM WIDTH THREADS SMALL_MODEL LARGE_MODEL
#include <inshi/inshi.hpp>
#include <iostream>
#include <vector>

#include "job.hpp"

namespace {

/// `text` is tab-separated, with the model's columns in order.
std::vector<inshi::Cell> parse_cells(std::string_view text, const inshi::Model& model) {
  std::vector<inshi::Cell> cells;
  while (!text.empty()) {
    const std::string_view value = text.substr(0, text.find_first_of("\t\n"));
    cells.push_back({model.columns()[cells.size() % model.columns().size()], value});
    text.remove_prefix(value.size() + 1);
  }
  return cells;
}

}  // namespace

int main(int, char** argv) {
  const inshi::Model model = inshi::Model::load(argv[1]);
  const std::string text = read_file(argv[2]);
  const std::vector<inshi::Cell> cells = parse_cells(text, model);
  const std::size_t width = model.columns().size();
  std::vector<double> scores(cells.size() / width);
  const auto get_row = [&](std::size_t index) {
    return std::span(cells).subspan(index * width, width);
  };
  std::vector<inshi::Cell> candidates;
  for (std::size_t index = 0; index < scores.size(); ++index)
    candidates.push_back(get_row(index).back());

  const inshi::LibsvmRows rows = inshi::parse_libsvm(read_file(argv[3]));
  const std::vector<float> ones(rows.indices.size(), 1);
  const std::vector<std::int32_t> offsets(rows.offsets.begin(), rows.offsets.end());
  const inshi::Matrix X = inshi::Matrix::sparse(std::stoll(argv[4]), offsets, rows.indices, ones);
  const auto time_batch = [&](int thread_count) {
    return measure_best_seconds(30, [&] { model.predict(X, scores, {thread_count}); });
  };
  const auto time_load = [&](const char* path) {
    return measure_best_seconds(20, [&] { inshi::Model::load(path, inshi::Access::map); });
  };

  const double raw_seconds = measure_best_seconds(5, [&] {
    for (std::size_t index = 0; index < scores.size(); ++index)
      scores[index] = model.predict(get_row(index));
  });
  const double candidate_seconds =
      measure_best_seconds(5, [&] { model.predict(get_row(0), candidates, scores); });
  std::cout << "{\"raw\": " << raw_seconds << ", \"candidates\": " << candidate_seconds
            << ", \"one thread\": " << time_batch(1)
            << ", \"batch\": " << time_batch(std::stoi(argv[5]))
            << ", \"small\": " << time_load(argv[6]) << ", \"large\": " << time_load(argv[7])
            << "}\n";
}
