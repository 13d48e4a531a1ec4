// The operating system's virtual-memory calls. Only buffer.cpp includes it.
#pragma once

#include <cstddef>
#include <memory>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace inshi::runtime {

#ifdef _WIN32

inline std::size_t get_page_size() { return 4096; }

inline double get_physical_memory_size() {
  MEMORYSTATUSEX status = {};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return double(status.ullTotalPhys);
}

inline std::shared_ptr<void> map_anonymous_pages(std::size_t bytes) {
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!start) return nullptr;
  return {start, [](void* memory) { VirtualFree(memory, 0, MEM_RELEASE); }};
}

inline void discard_pages(void* start, std::size_t bytes) {
  VirtualAlloc(start, bytes, MEM_RESET, PAGE_READWRITE);
}

#else

inline std::size_t get_page_size() { return sysconf(_SC_PAGESIZE); }

inline double get_physical_memory_size() {
  return double(sysconf(_SC_PHYS_PAGES)) * double(get_page_size());
}

/// Zeroed pages, or null on failure.
inline std::shared_ptr<void> map_anonymous_pages(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [bytes](void* memory) { munmap(memory, bytes); }};
}

inline void discard_pages(void* start, std::size_t bytes) { madvise(start, bytes, MADV_DONTNEED); }

#endif

#ifdef MADV_HUGEPAGE
inline void advise_huge_pages(void* start, std::size_t bytes, bool use_huge_pages) {
  madvise(start, bytes, use_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}
#else
inline void advise_huge_pages(void*, std::size_t, bool) {}
#endif

}  // namespace inshi::runtime
