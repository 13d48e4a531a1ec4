// Parses the rules of `probe MODEL recommend N RULE...`. Each RULE is one of
//
//     include_seen, only_seen, max_per_group:N, popularity_penalty:X
//     allowed:ID,...            blocked:ID,...
//     allowed_by_row:ID,...     blocked_by_row:ID,...     once for each row
//     groups:ID,GROUP,...       boost:ID,AMOUNT,...
#pragma once

#include <deque>

#include "inshi/model.hpp"

inline std::vector<std::string_view> split_string(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

class ParsedRules {
 public:
  explicit ParsedRules(std::span<const std::string_view> arguments) {
    for (const std::string_view argument : arguments) {
      const std::string_view name = argument.substr(0, argument.find(':'));
      parse_rule(name, split_string(argument.substr(argument.find(':') + 1), ','));
    }
    shared_.groups = groups_;
    shared_.boosts = boosts_;
  }

  /// The filter of all the rows, none of whose rules is prepared.
  inshi::Filter get_batch_filter() const {
    inshi::Filter filter = shared_;
    filter.exclude_seen = exclude_seen_;
    filter.only_seen = only_seen_;
    if (!allowed_by_row_.empty()) filter.allowed_by_row = allowed_by_row_;
    filter.blocked_by_row = blocked_by_row_;
    return filter;
  }

  /// The filter of one row, given the prepared rules of `get_shared_filter`.
  inshi::Filter get_row_filter(std::size_t row, const inshi::PreparedRules& rules) const {
    inshi::Filter filter = {.exclude_seen = exclude_seen_, .only_seen = only_seen_, .rules = rules};
    if (!allowed_by_row_.empty()) filter.allowed_by_row = {{&allowed_by_row_.at(row), 1}};
    if (!blocked_by_row_.empty()) filter.blocked_by_row = {&blocked_by_row_.at(row), 1};
    return filter;
  }

  const inshi::Filter& get_shared_filter() const { return shared_; }

 private:
  void parse_rule(std::string_view name, const std::vector<std::string_view>& cells) {
    const std::vector<inshi::Value>& values = lists_.emplace_back(cells.begin(), cells.end());
    const auto parse_number = [&](std::size_t i) { return std::stod(std::string(cells.at(i))); };
    if (name == "include_seen") exclude_seen_ = false;
    if (name == "only_seen") only_seen_ = true;
    if (name == "allowed") shared_.allowed = values;
    if (name == "blocked") shared_.blocked = values;
    if (name == "allowed_by_row") allowed_by_row_.emplace_back(values);
    if (name == "blocked_by_row") blocked_by_row_.emplace_back(values);
    if (name == "max_per_group") shared_.max_per_group = int(parse_number(0));
    if (name == "popularity_penalty") shared_.popularity_penalty = parse_number(0);
    for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
      if (name == "groups") groups_.push_back({values[i], values[i + 1]});
      if (name == "boost") boosts_.push_back({values[i], parse_number(i + 1)});
    }
  }

  inshi::Filter shared_;
  std::optional<bool> exclude_seen_;
  bool only_seen_ = false;
  std::deque<std::vector<inshi::Value>> lists_;
  std::vector<std::span<const inshi::Value>> allowed_by_row_;
  std::vector<std::span<const inshi::Value>> blocked_by_row_;
  std::vector<inshi::ItemGroup> groups_;
  std::vector<inshi::ItemBoost> boosts_;
};
