// Reads and writes whole files, and manages scratch files. Failures throw
// std::filesystem::filesystem_error.
#pragma once

#include <filesystem>
#include <span>

#include "inshi/buffer.hpp"

namespace inshi::runtime {

/// The contents of a regular file, copied or, with `use_mapping`, memory-mapped. A mapping is
/// private: writing to it never changes the file.
Buffer<std::byte> read_file(const std::filesystem::path& path, bool use_mapping);

/// Writes `chunks` to a temporary file in the same directory, flushes it, and renames it to `path`.
void write_file_atomically(const std::filesystem::path& path,
                           std::span<const Buffer<std::byte>> chunks);

class File;

/// An unlinked temporary file, deleted when it is closed. Concurrent reads are safe.
class ScratchFile {
 public:
  explicit ScratchFile(const std::filesystem::path& directory);
  ~ScratchFile();

  /// Returns the offset at which `bytes` were written.
  std::int64_t append(std::span<const std::byte> bytes);
  void read(std::int64_t offset, std::span<std::byte> bytes) const;
  /// Asks the operating system to read `size` bytes ahead asynchronously.
  void prefetch(std::int64_t offset, std::int64_t size) const;

 private:
  std::unique_ptr<File> file_;
  std::int64_t size_ = 0;
};

}  // namespace inshi::runtime
