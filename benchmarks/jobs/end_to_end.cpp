// Times a recommender's fit, prediction and recommendation, including file input and output.
//
//     end_to_end MODEL_NAME EVENTS_CSV RANK EPOCHS THREADS QUERY_COUNT
#include <inshi/inshi.hpp>
#include <iostream>
#include <vector>

#include "job.hpp"

namespace {

/// Parses a header, and then unquoted lines of user,item,rating. A rating is one digit.
struct EventLog {
  explicit EventLog(const char* path) : text(read_file(path)) {
    std::string_view remaining = text;
    const auto read_cell = [&](char end) {
      const std::string_view cell = remaining.substr(0, remaining.find(end));
      remaining.remove_prefix(cell.size() + 1);
      return cell;
    };
    for (read_cell('\n'); !remaining.empty();) {
      users.push_back(read_cell(','));
      items.push_back(read_cell(','));
      ratings.push_back(float(read_cell('\n')[0] - '0'));
    }
  }

  std::string text;
  std::vector<inshi::Value> users, items;
  std::vector<float> ratings;
};

inshi::Model train(std::string_view name, const EventLog& log, int rank, int epochs,
                   int thread_count) {
  const inshi::Stopping stopping = {.max_epochs = epochs, .early = false};
  if (name == "biased-mf") {
    return inshi::train_ratings({log.users, log.items, log.ratings},
                                {.rank = rank, .update_rule = inshi::BlockUpdateRule::als},
                                stopping, {thread_count});
  }
  if (name == "implicit-als") {
    return inshi::train_implicit({log.users, log.items}, {.rank = rank, .max_sweeps = epochs},
                                 {thread_count});
  }
  return inshi::train_ranker({log.users, log.items}, {.rank = rank}, stopping, {thread_count});
}

}  // namespace

int main(int, char** argv) {
  constexpr int kRepeats = 2;
  const char* const events_path = argv[2];
  const char* const model_path = "end_to_end.inshi";
  const inshi::Execution execution = {std::stoi(argv[5])};
  const double fit_seconds = measure_best_seconds(kRepeats, [&] {
    train(argv[1], EventLog(events_path), std::stoi(argv[3]), std::stoi(argv[4]),
          execution.thread_count)
        .save(model_path);
  });
  const double predict_seconds = measure_best_seconds(kRepeats, [&] {
    const inshi::Model model = inshi::Model::load(model_path);
    const EventLog log(events_path);
    std::vector<double> predictions(log.users.size());
    model.predict_batch({{"user", log.users}, {"item", log.items}}, predictions, execution);
  });
  const EventLog log(events_path);
  const double recommend_seconds = measure_best_seconds(kRepeats, [&] {
    const inshi::Model model = inshi::Model::load(model_path);
    const auto users = std::span(log.users).first(std::stoi(argv[6]));
    model.recommend_batch({{"user", users}}, 10, {}, execution);
  });
  std::cout << '[' << fit_seconds << ", " << predict_seconds << ", " << recommend_seconds << "]\n";
}
