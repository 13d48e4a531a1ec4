// The Windows implementation of files.hpp, compiled instead of files.cpp.
#include <windows.h>

#include <algorithm>
#include <random>

#include "runtime/errors.hpp"
#include "runtime/files.hpp"

namespace inshi::runtime {

namespace fs = std::filesystem;

/// An open file. Errors name `reported_path`, the caller's path, and not a temporary one.
class File {
 public:
  File(const fs::path& path, DWORD disposition, DWORD flags, const fs::path& reported_path)
      : reported_path_(reported_path) {
    const DWORD rights = GENERIC_READ | (disposition == CREATE_NEW ? GENERIC_WRITE : 0);
    handle_ = CreateFileW(path.c_str(), rights, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                          disposition, flags, nullptr);
    check(handle_ != INVALID_HANDLE_VALUE);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { CloseHandle(handle_); }

  HANDLE handle() const { return handle_; }

  void check(bool succeeded) const {
    if (succeeded) return;
    const std::error_code error(int(GetLastError()), std::system_category());
    throw fs::filesystem_error("file operation failed", reported_path_, error);
  }

  /// Repeats `ReadFile` or `WriteFile` until all of `bytes` is transferred.
  template <class Byte, class SystemCall>
  void transfer(std::int64_t start, std::span<Byte> bytes, SystemCall system_call) const {
    for (DWORD transferred = 0; !bytes.empty();
         bytes = bytes.subspan(transferred), start += transferred) {
      OVERLAPPED overlapped = {};
      overlapped.Offset = DWORD(start);
      overlapped.OffsetHigh = DWORD(start >> 32);
      const auto size = DWORD(std::min<std::size_t>(bytes.size(), 1 << 30));
      check(system_call(handle_, bytes.data(), size, &transferred, &overlapped) && transferred > 0);
    }
  }

 private:
  HANDLE handle_;
  fs::path reported_path_;
};

namespace {

fs::path make_temporary_path(const fs::path& directory) {
  return directory / concat(".inshi-", std::random_device{}());
}

}  // namespace

Buffer<std::byte> read_file(const fs::path& path, bool use_mapping) {
  const File file(path, OPEN_EXISTING, 0, path);
  LARGE_INTEGER length;
  file.check(GetFileSizeEx(file.handle(), &length));
  const auto size = std::size_t(length.QuadPart);

  if (!use_mapping || size == 0) {
    const Buffer<std::byte> bytes(size);
    file.transfer(0, bytes, ReadFile);
    return bytes;
  }
  const std::unique_ptr<void, decltype(&CloseHandle)> mapping(
      CreateFileMappingW(file.handle(), nullptr, PAGE_WRITECOPY, 0, 0, nullptr), CloseHandle);
  file.check(mapping != nullptr);
  void* start = MapViewOfFile(mapping.get(), FILE_MAP_COPY, 0, 0, 0);
  file.check(start != nullptr);
  return {{start, UnmapViewOfFile}, size};
}

void write_file_atomically(const fs::path& path, std::span<const Buffer<std::byte>> chunks) {
  const fs::path target =
      fs::weakly_canonical(fs::absolute(path));  // writes through a symbolic link
  const fs::path temporary_path = make_temporary_path(target.parent_path());
  const File file(temporary_path, CREATE_NEW, 0, path);
  try {
    std::int64_t size = 0;
    for (const Buffer<std::byte>& chunk : chunks) {
      file.transfer(std::exchange(size, size + std::ssize(chunk)), chunk, WriteFile);
    }
    file.check(FlushFileBuffers(file.handle()));
    file.check(MoveFileExW(temporary_path.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING));
  } catch (...) {
    DeleteFileW(temporary_path.c_str());
    throw;
  }
}

ScratchFile::ScratchFile(const fs::path& directory)
    : file_(std::make_unique<File>(make_temporary_path(directory), CREATE_NEW,
                                   FILE_FLAG_DELETE_ON_CLOSE, directory)) {}

ScratchFile::~ScratchFile() = default;

std::int64_t ScratchFile::append(std::span<const std::byte> bytes) {
  file_->transfer(size_, bytes, WriteFile);
  return std::exchange(size_, size_ + std::ssize(bytes));
}

void ScratchFile::read(std::int64_t start, std::span<std::byte> bytes) const {
  file_->transfer(start, bytes, ReadFile);
}

void ScratchFile::prefetch(std::int64_t, std::int64_t) const {}

}  // namespace inshi::runtime
