// The memory limit that Linux control groups set on a container or a service.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

namespace inshi::runtime {

/// The lowest limit in bytes on this process's cgroup and its ancestors, or infinity. `root` is the
/// root of the file system.
inline double read_cgroup_memory_limit(const std::filesystem::path& root) {
  double limit = std::numeric_limits<double>::infinity();
  std::ifstream groups(root / "proc/self/cgroup");
  std::string hierarchy_id, controllers, group;
  while (std::getline(groups, hierarchy_id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && controllers != "memory") continue;
    // A container may have its own group mounted at the top, so every ancestor is read.
    std::filesystem::path directory = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& name : std::filesystem::path(group)) {
      directory /= name.relative_path();
      std::ifstream file(directory / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
      if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

}  // namespace inshi::runtime
