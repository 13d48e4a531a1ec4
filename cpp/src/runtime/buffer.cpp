#include "inshi/buffer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iomanip>

#include "runtime/cgroup.hpp"
#include "runtime/errors.hpp"
#include "runtime/pages.hpp"
#include "runtime/system_memory.hpp"

namespace inshi::runtime {
namespace {

constexpr std::align_val_t kCacheLineAlignment{64};
constexpr std::size_t kHugePageSize = 2 << 20;

std::string format_gigabytes(double bytes) {
  return concat(std::fixed, std::setprecision(1), bytes / 1e9, " GB");
}

/// Memory aligned to a huge page. Embedding tables are read at random, so with small pages nearly
/// every read would miss the TLB.
std::shared_ptr<void> map_aligned_pages(std::size_t bytes, bool use_huge_pages) {
  const std::shared_ptr<void> memory = map_anonymous_pages(bytes + kHugePageSize);
  if (!memory) fail<OutOfMemory>("could not allocate ", format_gigabytes(double(bytes)));
  void* aligned = static_cast<char*>(memory.get()) + -std::uintptr_t(memory.get()) % kHugePageSize;
  advise_huge_pages(aligned, bytes, use_huge_pages);
  return {memory, aligned};
}

}  // namespace

Buffer<double> allocate_lazily(std::size_t count) {
  if (count * sizeof(double) < kHugePageSize) return Buffer<double>(count);
  return {map_aligned_pages(count * sizeof(double), false), count};
}

void release_pages(std::span<std::byte> bytes) {
  static const std::uintptr_t page_size = get_page_size();
  const auto start = std::uintptr_t(bytes.data());
  const std::uintptr_t first = (start + page_size - 1) / page_size * page_size;
  const std::uintptr_t last = (start + bytes.size_bytes()) / page_size * page_size;
  if (first < last) discard_pages(reinterpret_cast<void*>(first), last - first);
}

}  // namespace inshi::runtime

namespace inshi {

void require_memory(double bytes, const std::string& purpose) {
  static const double limit =
      std::min(runtime::get_physical_memory_size(), runtime::read_cgroup_memory_limit("/"));
  if (bytes > limit) {
    fail<OutOfMemory>(purpose, " needs ", runtime::format_gigabytes(bytes),
                      " of memory, and this machine has ", runtime::format_gigabytes(limit));
  }
}

std::shared_ptr<void> allocate_zeroed(std::size_t count, std::size_t item_bytes) {
  require_memory(double(count) * double(item_bytes), "an array");
  const std::size_t bytes = count * item_bytes;
  if (bytes >= runtime::kHugePageSize) return runtime::map_aligned_pages(bytes, true);
  return {std::memset(operator new(bytes, runtime::kCacheLineAlignment), 0, bytes),
          [](void* memory) { operator delete(memory, runtime::kCacheLineAlignment); }};
}

}  // namespace inshi
