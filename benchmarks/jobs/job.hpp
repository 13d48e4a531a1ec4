// Helpers for every C++ job.
#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>

double measure_best_seconds(int repeats, const auto& call) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    call();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

inline std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(std::filesystem::file_size(path), 0);
  file.read(text.data(), std::ssize(text));
  return text;
}
