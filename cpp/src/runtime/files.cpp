#include "runtime/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "runtime/errors.hpp"

namespace inshi::runtime {

namespace fs = std::filesystem;

/// An open file. Errors name `reported_path`, the caller's path, and not a temporary one.
class File {
 public:
  File(int descriptor, const fs::path& reported_path)
      : descriptor_(descriptor), reported_path_(reported_path) {
    check(descriptor_ >= 0);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void check(bool succeeded, int error = errno) const {
    if (succeeded) return;
    throw fs::filesystem_error("file operation failed", reported_path_,
                               {error, std::generic_category()});
  }

  /// Repeats `pread` or `pwrite` until all of `bytes` is transferred.
  template <class Byte, class SystemCall>
  void transfer(std::int64_t start, std::span<Byte> bytes, SystemCall system_call) const {
    while (!bytes.empty()) {
      const ssize_t transferred = system_call(descriptor_, bytes.data(), bytes.size(), start);
      if (transferred < 0 && errno == EINTR) continue;
      check(transferred > 0, transferred == 0 ? EIO : errno);
      bytes = bytes.subspan(transferred);
      start += transferred;
    }
  }

 private:
  int descriptor_;
  fs::path reported_path_;
};

namespace {

fs::path make_temporary_path(const fs::path& directory) {
  return directory / concat(".inshi-", std::random_device{}());
}

int create_exclusive(const fs::path& path, mode_t mode) {
  return open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/// Opens an O_TMPFILE file, which is linked only once it is complete, so that a killed process
/// leaves nothing behind. Returns −1 where that is unsupported.
int create_unlinked([[maybe_unused]] const fs::path& directory, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0)
    return open(directory.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
#endif
  return -1;
}

void check_regular_file(const struct stat& status, const fs::path& path) {
  if (S_ISREG(status.st_mode)) return;
  const auto cause = S_ISDIR(status.st_mode) ? std::errc::is_a_directory : std::errc::not_supported;
  throw fs::filesystem_error("not a regular file", path, std::make_error_code(cause));
}

/// Rejects paths such as /dev/stdout: renaming would replace the file that the descriptor refers
/// to.
void check_not_descriptor_link(const fs::path& path) {
  constexpr int kMaxLinkDepth = 40;
  fs::path link = fs::absolute(path);
  for (int depth = 0; depth < kMaxLinkDepth && fs::is_symlink(link); ++depth) {
    const fs::path directory = fs::canonical(link.parent_path());
    require(!(directory.string().starts_with("/proc/") && directory.filename() == "fd"),
            "cannot save to ", path.string(),
            ", which is an open descriptor: pass the path of a file");
    link = directory / fs::read_symlink(link);
  }
}

}  // namespace

Buffer<std::byte> read_file(const fs::path& path, bool use_mapping) {
  // Without O_NONBLOCK, opening a FIFO would block.
  const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path);
  struct stat status = {};
  const bool has_status = fstat(file.descriptor(), &status) == 0;
  file.check(has_status);
  check_regular_file(status, path);
  const auto size = std::size_t(status.st_size);

  if (!use_mapping || size == 0) {
    const Buffer<std::byte> bytes(size);
    file.transfer(0, bytes, pread);
    return bytes;
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.descriptor(), 0);
  file.check(start != MAP_FAILED);
  return {{start, [size](void* memory) { munmap(memory, size); }}, size};
}

void write_file_atomically(const fs::path& path, std::span<const Buffer<std::byte>> chunks) {
  const fs::path target =
      fs::weakly_canonical(fs::absolute(path));  // writes through a symbolic link
  struct stat existing = {};
  const bool is_replacing = stat(target.c_str(), &existing) == 0;
  if (is_replacing) check_regular_file(existing, path);
  check_not_descriptor_link(path);

  const fs::path temporary_path = make_temporary_path(target.parent_path());
  const mode_t mode = is_replacing ? existing.st_mode & 0777 : 0666;
  const int unlinked_descriptor = create_unlinked(target.parent_path(), mode);
  const File file(
      unlinked_descriptor >= 0 ? unlinked_descriptor : create_exclusive(temporary_path, mode),
      path);
  const auto check_result = [&](int result) { file.check(result == 0); };
  try {
    if (is_replacing) check_result(fchmod(file.descriptor(), mode));
    std::int64_t size = 0;
    for (const Buffer<std::byte>& chunk : chunks) {
      file.transfer(std::exchange(size, size + std::ssize(chunk)), chunk, pwrite);
    }
    check_result(fsync(file.descriptor()));
    if (unlinked_descriptor >= 0) {
      const std::string link = concat("/proc/self/fd/", unlinked_descriptor);
      check_result(
          linkat(AT_FDCWD, link.c_str(), AT_FDCWD, temporary_path.c_str(), AT_SYMLINK_FOLLOW));
    }
    check_result(rename(temporary_path.c_str(), target.c_str()));
  } catch (...) {
    unlink(temporary_path.c_str());
    throw;
  }
}

ScratchFile::ScratchFile(const fs::path& directory) {
  const fs::path name = make_temporary_path(directory);
  file_ = std::make_unique<File>(create_exclusive(name, 0600), directory);
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() = default;

std::int64_t ScratchFile::append(std::span<const std::byte> bytes) {
  file_->transfer(size_, bytes, pwrite);
  return std::exchange(size_, size_ + std::ssize(bytes));
}

void ScratchFile::read(std::int64_t start, std::span<std::byte> bytes) const {
  file_->transfer(start, bytes, pread);
}

void ScratchFile::prefetch([[maybe_unused]] std::int64_t start,
                           [[maybe_unused]] std::int64_t size) const {
#ifdef POSIX_FADV_WILLNEED
  posix_fadvise(file_->descriptor(), start, size, POSIX_FADV_WILLNEED);
#endif
}

}  // namespace inshi::runtime
