// A blocked GEMM. The result is divided into tiles, and each task sums one tile over a range of the
// depth, packing its operands into panels one block of depth at a time.
#include "linalg/products.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "linalg/packed_panels.hpp"
#include "linalg/pairwise_sum.hpp"

namespace inshi::linalg {
namespace {

constexpr std::int64_t kMaxTileSize = 528;
/// A panel of this depth stays in the L1 cache.
constexpr std::int64_t kBlockDepth = 128;
/// If the right operand is at most this wide, packing the left one would cost as much as the
/// product.
constexpr std::int64_t kMaxUnpackedWidth = 72;
/// The block depth for an unpacked operand whose width, or whose depth, is contiguous in memory.
constexpr std::int64_t kRowMajorBlockDepth = 32;
constexpr std::int64_t kColumnMajorBlockDepth = 1024;
/// The micro-kernel's tiles of fewer rows are limited by the latency of a multiply-add.
constexpr std::int64_t kMinKernelRows = 4;
constexpr double kMinMultiplyAddsPerTask = 4e6;
/// Clearing and merging a task's sums costs about as much as a depth of 24. So the first of these
/// numbers of tasks is reached at up to 12% of overhead, and the second at up to 3%.
constexpr double kMinTaskCount = 16;
constexpr double kMinTaskDepth = 192;
constexpr double kTargetTaskCount = 64;
constexpr double kEfficientTaskDepth = 768;

/// The operand's source, or null if the operand transforms it or its elements are not of type T.
template <class T>
const T* get_untransformed_data(const Operand& operand) {
  if (!operand.extra_columns.empty()) return nullptr;
  for (const Operand::Axis& axis : {operand.depth, operand.width}) {
    if (axis.indices || axis.shifts || axis.scales) return nullptr;
  }
  return operand.source.visit([]<class Source>(std::span<const Source> source) -> const T* {
    if constexpr (std::is_same_v<Source, T>) return source.data();
    return nullptr;
  });
}

/// A rectangle of the result. Its sums are stored in square blocks, one for each pair of panels.
template <class T>
struct Tile {
  static constexpr std::int64_t kWidth = PackedPanels<T>::kWidth;
  static constexpr std::int64_t kElementsPerCacheLine = 64 / sizeof(T);

  Range rows;
  Range columns;
  bool is_diagonal;  // of a symmetric product; only the blocks in the upper triangle are computed

  /// The index into the sums of the block for a `left` and a `right` panel.
  std::int64_t get_block_offset(std::int64_t left, std::int64_t right) const {
    const std::int64_t first_block =
        is_diagonal ? right * (right + 1) / 2 : right * divide_up(rows.size(), kWidth);
    return (first_block + left) * kWidth * kWidth;
  }
  std::int64_t count_sums() const { return get_block_offset(0, divide_up(columns.size(), kWidth)); }

  /// Returns this tile of aᵀ b, summed over `depth`.
  Buffer<T> compute_sums(const Operand& a, const Operand& b, Range depth,
                         const Worker& worker) const {
    const T* const unpacked = columns.size() <= kMaxUnpackedWidth && !is_diagonal
                                  ? get_untransformed_data<T>(a)
                                  : nullptr;
    const bool is_row_major = a.width.stride == 1;
    const std::int64_t unpacked_depth = is_row_major ? kRowMajorBlockDepth : kColumnMajorBlockDepth;
    const std::int64_t block_depth =
        std::min(depth.size(), unpacked ? unpacked_depth : kBlockDepth);
    PackedPanels<T> a_panels(a, unpacked ? Range{0, 0} : rows, block_depth);
    PackedPanels<T> b_panels(b, is_diagonal ? Range{0, 0} : columns, block_depth);
    const PackedPanels<T>& right_panels = is_diagonal ? a_panels : b_panels;
    const std::int64_t left_count = divide_up(rows.size(), kWidth);
    const std::int64_t right_count = divide_up(columns.size(), kWidth);
    const Buffer<T> sums(count_sums());

    for (std::int64_t first = depth.first; first < depth.last; first += block_depth) {
      worker.throw_if_cancelled();
      const Range block = {first, std::min(first + block_depth, depth.last)};
      if (!unpacked) a_panels.pack_block(block);
      if (!is_diagonal) b_panels.pack_block(block);
      for (std::int64_t right = 0; right < right_count; ++right) {
        const std::int64_t width = pad_panel(columns, right, kElementsPerCacheLine);
        for (std::int64_t left = 0; left < (is_diagonal ? right + 1 : left_count); ++left) {
          kernels::MatrixProduct<T> product = {
              .left = unpacked ? nullptr : a_panels[left],
              .left_row_stride = 1,
              .left_column_stride = kWidth,
              .right = right_panels[right],
              .right_stride = kWidth,
              .output = &sums[get_block_offset(left, right)],
              .output_stride = kWidth,
              .height = std::size_t(pad_panel(rows, left, unpacked ? 1 : kMinKernelRows)),
              .depth = std::size_t(block.size()),
              .width = std::size_t(width)};
          if (unpacked) {
            product.left =
                unpacked + first * a.depth.stride + (rows.first + left * kWidth) * a.width.stride;
            product.left_row_stride = a.width.stride;
            product.left_column_stride = a.depth.stride;
          }
          // The kernel strides across the rows of a row-major operand, which defeats the hardware
          // prefetcher. So each call prefetches a part of the next block, in memory order.
          if (unpacked && is_row_major && right == 0) {
            const Range part = runtime::get_partition_range(
                std::min(block_depth, depth.last - block.last), left, left_count);
            prefetch_rows(unpacked + block.last * a.depth.stride, a.depth.stride, part);
          }
          if (is_diagonal && left == right) {
            multiply_upper_triangle(product);
          } else {
            get_typed_kernels<T>().multiply_matrices(product);
          }
        }
      }
    }
    return sums;
  }

  /// Omits most of the lower triangle of a packed block on the diagonal.
  static void multiply_upper_triangle(const kernels::MatrixProduct<T>& block) {
    for (std::size_t top = 0; top < block.height; top += kElementsPerCacheLine) {
      kernels::MatrixProduct<T> band = block;
      band.left += top;
      band.right += top;
      band.output += top * kWidth + top;
      band.height = std::min<std::size_t>(kElementsPerCacheLine, block.height - top);
      band.width -= top;
      get_typed_kernels<T>().multiply_matrices(band);
    }
  }

  /// The size of a panel of `range`, rounded up to a multiple of `multiple`.
  static std::int64_t pad_panel(Range range, std::int64_t panel, std::int64_t multiple) {
    return std::min(kWidth, divide_up(range.size() - panel * kWidth, multiple) * multiple);
  }

  void prefetch_rows(const T* data, std::int64_t stride, Range depth) const {
    for (std::int64_t d = depth.first; d < depth.last; ++d) {
      for (std::int64_t w = rows.first; w < rows.last; w += kElementsPerCacheLine) {
        __builtin_prefetch(data + d * stride + w, 0, 2);
      }
    }
  }

  void write_result(const Buffer<T>& sums, bool is_symmetric, const DenseMatrix& result) const {
    for (std::int64_t left = 0; left * kWidth < rows.size(); ++left) {
      for (std::int64_t right = is_diagonal ? left : 0; right * kWidth < columns.size(); ++right) {
        const T* const block = &sums[get_block_offset(left, right)];
        const std::int64_t top = rows.first + left * kWidth;
        const std::int64_t first_column = columns.first + right * kWidth;
        const std::int64_t height = pad_panel(rows, left, 1);
        const std::int64_t width = pad_panel(columns, right, 1);
        for (std::int64_t i = 0; i < height; ++i) {
          std::copy_n(block + i * kWidth, width, &result[top + i][first_column]);
        }
        for (std::int64_t j = 0; is_symmetric && j < width; ++j) {
          double* const mirrored = &result[first_column + j][top];
          const std::int64_t count = top == first_column ? j : height;
          for (std::int64_t i = 0; i < count; ++i) mirrored[i] = block[i * kWidth + j];
        }
      }
    }
  }
};

/// Splits [0, count) into nearly equal ranges of whole panels.
std::vector<Range> split_into_tiles(std::int64_t count, std::int64_t panel_width) {
  const std::int64_t panel_count = divide_up(count, panel_width);
  const std::int64_t tile_count = divide_up(count, kMaxTileSize);
  std::vector<Range> ranges;
  for (std::int64_t tile = 0; tile < tile_count; ++tile) {
    const Range panels = runtime::get_partition_range(panel_count, tile, tile_count);
    ranges.push_back({panels.first * panel_width, std::min(count, panels.last * panel_width)});
  }
  return ranges;
}

/// The tiles of aᵀ b, or of its upper triangle if `is_symmetric`.
template <class T>
std::vector<Tile<T>> list_tiles(const Operand& a, const Operand& b, bool is_symmetric) {
  std::vector<Tile<T>> tiles;
  for (const Range rows : split_into_tiles(a.column_count(), Tile<T>::kWidth)) {
    for (const Range columns : split_into_tiles(b.column_count(), Tile<T>::kWidth)) {
      if (is_symmetric && columns.first < rows.first) continue;
      tiles.push_back({rows, columns, is_symmetric && columns.first == rows.first});
    }
  }
  // The smaller tasks go last, which balances the threads' loads.
  std::ranges::stable_sort(tiles, {}, &Tile<T>::is_diagonal);
  return tiles;
}

/// With few tiles, the depth is also split, so that there are enough tasks.
std::int64_t choose_split_count(std::int64_t depth, std::int64_t tile_area,
                                std::int64_t tile_count) {
  const auto get_limit = [&](double task_count, double task_depth) {
    return std::min(std::ceil(task_count / double(tile_count)), double(depth) / task_depth);
  };
  const double limit = std::max(get_limit(kMinTaskCount, kMinTaskDepth),
                                get_limit(kTargetTaskCount, kEfficientTaskDepth));
  const double cost = double(tile_area) * double(depth);
  return std::int64_t(std::max(1.0, std::min(limit, cost / kMinMultiplyAddsPerTask)));
}

/// Returns aᵀ b, summed over each of `depth_ranges`. The tasks depend only on the shapes, so the
/// order of each sum is the same at any thread count.
template <class T>
std::vector<DenseMatrix> multiply_tiles(const Operand& a, const Operand& b, bool is_symmetric,
                                        std::span<const Range> depth_ranges,
                                        const Execution& execution) {
  struct Task {
    const Tile<T>& tile;
    Range depth;
    PairwiseSum<T>& sum;
    std::int64_t term_index;
    DenseMatrix result;
  };
  const std::vector<Tile<T>> tiles = list_tiles<T>(a, b, is_symmetric);
  std::vector<DenseMatrix> results;
  std::deque<PairwiseSum<T>> sums;
  std::vector<Task> tasks;
  for (const Range range : depth_ranges) {
    results.emplace_back(a.column_count(), b.column_count());
    if (range.size() == 0) continue;
    for (const Tile<T>& tile : tiles) {
      const std::int64_t split_count = choose_split_count(
          range.size(), tile.count_sums(), std::ssize(tiles) * std::ssize(depth_ranges));
      sums.emplace_back(split_count);
      for (std::int64_t split = 0; split < split_count; ++split) {
        const Range part = runtime::get_partition_range(range.size(), split, split_count);
        tasks.push_back({tile,
                         {range.first + part.first, range.first + part.last},
                         sums.back(),
                         split,
                         results.back()});
      }
    }
  }
  parallel_for(execution, std::ssize(tasks), [&](std::int64_t index, const Worker& worker) {
    const Task& task = tasks[index];
    const std::optional<Buffer<T>> total =
        task.sum.add_term(task.term_index, task.tile.compute_sums(a, b, task.depth, worker));
    if (total) task.tile.write_result(*total, is_symmetric, task.result);
  });
  return results;
}

}  // namespace

Operand Operand::from_matrix(const DenseMatrix& matrix) {
  return {std::span<const double>(matrix[0].data(), matrix.row_count() * matrix.stride()),
          {matrix.row_count(), std::int64_t(matrix.stride())},
          {matrix.column_count(), 1}};
}

DenseMatrix compute_cross_product(const Operand& a, const Operand& b, const Execution& execution) {
  const Range depth = {0, a.depth.count};
  return multiply_tiles<double>(a, b, false, {&depth, 1}, execution)[0];
}

DenseMatrix compute_gram(const Operand& a, Precision precision, const Execution& execution) {
  const Range depth = {0, a.depth.count};
  return compute_grams(a, {&depth, 1}, precision, execution)[0];
}

std::vector<DenseMatrix> compute_grams(const Operand& a, std::span<const Range> depth_ranges,
                                       Precision precision, const Execution& execution) {
  return precision == Precision::float32
             ? multiply_tiles<float>(a, a, true, depth_ranges, execution)
             : multiply_tiles<double>(a, a, true, depth_ranges, execution);
}

void write_transpose(const Operand& a, const DenseMatrix& output, std::int64_t first_row) {
  constexpr std::int64_t kWidth = PackedPanels<double>::kWidth;
  for (const Range width : split_into_tiles(a.width.count, kWidth)) {
    PackedPanels<double> panels(a, width, std::min(kBlockDepth, a.depth.count));
    for (std::int64_t first = 0; first < a.depth.count; first += kBlockDepth) {
      const Range block = {first, std::min(first + kBlockDepth, a.depth.count)};
      panels.pack_block(block);
      for (std::int64_t w = 0; w < width.size(); ++w) {
        const double* const column = panels[w / kWidth] + w % kWidth;
        double* const row = &output[first_row + width.first + w][first];
        for (std::int64_t d = 0; d < block.size(); ++d) row[d] = column[d * kWidth];
      }
    }
  }
}

}  // namespace inshi::linalg
