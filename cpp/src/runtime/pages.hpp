// Lazily committed memory, for arrays that are mostly spare capacity or zeros.
#pragma once

#include <span>

#include "inshi/buffer.hpp"

namespace inshi::runtime {

/// Zeros on small pages, which use physical memory only once they are written.
Buffer<double> allocate_lazily(std::size_t count);

/// Returns the pages that lie entirely within `bytes` to the operating system, discarding their
/// contents.
void release_pages(std::span<std::byte> bytes);

}  // namespace inshi::runtime
