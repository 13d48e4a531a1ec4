#include "solvers/block/local_interaction_matrix.hpp"

#include "runtime/errors.hpp"

namespace inshi::block {
namespace {

/// A non-owning view of the first `count` elements if they have the size of T. Otherwise empty.
template <class T, class Variant>
Buffer<T> borrow_array(const Variant& array, std::int64_t count) {
  return array.visit([&](auto elements) -> Buffer<T> {
    if (sizeof(elements[0]) != sizeof(T)) return {};
    void* const data = const_cast<void*>(static_cast<const void*>(elements.data()));
    return {std::shared_ptr<void>(data, [](void*) {}), std::size_t(count)};
  });
}

}  // namespace

InteractionSummary LocalInteractionMatrix::compute_summary(bool allows_negative) const {
  const std::int64_t rows_per_task = 16 * data::RowReader::get_rows_per_block(matrix_);
  std::vector<ScanResult> parts(divide_up(matrix_.rows(), rows_per_task));
  parallel_ranges(execution_, matrix_.rows(), rows_per_task, [&](Range rows, const Worker& worker) {
    ScanResult part;
    const Centers no_centers;
    data::RowReader(matrix_, no_centers)
        .for_each_block(rows, worker, [&](const data::RowBlock& block) {
          part.nonzero_count += std::int64_t(block.entry_count);
          part.is_all_ones &= block.all_ones;
          part.is_canonical &= block.is_input_canonical;
          std::size_t entry = 0;
          for (std::int64_t row = block.rows.first; row < block.rows.last; ++row) {
            const std::size_t end = entry + block.lengths[row - block.rows.first];
            for (; entry < end; ++entry) {
              const double value = block.value(entry);
              if (value < 0 && !allows_negative) {
                fail("row ", row, ", column ", block.columns[entry], " is negative: ", value);
              }
              part.sum += value;
              part.sum_of_squares += value * value;
            }
          }
        });
    parts[rows.first / rows_per_task] = part;
  });
  scan_ = {{double(user_count) * double(item_count)}};
  for (const ScanResult& part : parts) {
    scan_.nonzero_count += part.nonzero_count;
    scan_.sum += part.sum;
    scan_.sum_of_squares += part.sum_of_squares;
    scan_.is_all_ones &= part.is_all_ones;
    scan_.is_canonical &= part.is_canonical;
  }
  return scan_;
}

SparseColumns LocalInteractionMatrix::compress(bool transpose) const {
  const std::int64_t entry_count = scan_.nonzero_count;
  if (transpose && scan_.is_canonical && matrix_.offsets()[0] == 0) {
    const SparseColumns view = {
        Buffer<std::int64_t>(matrix_.rows() + 1),
        borrow_array<std::uint32_t>(matrix_.indices(), entry_count),
        scan_.is_all_ones ? Buffer<float>() : borrow_array<float>(matrix_.values(), entry_count)};
    matrix_.offsets().visit(
        [&](auto offsets) { std::ranges::copy(offsets, view.offsets.begin()); });
    if (!view.rows.empty() && (scan_.is_all_ones || !view.values.empty())) return view;
  }
  const SparseColumnsShape shape = {matrix_.rows(), transpose ? matrix_.rows() : matrix_.columns(),
                                    entry_count, !scan_.is_all_ones};
  const data::Selection all_rows = {{matrix_, {}}, {}, matrix_.rows()};
  return build_sparse_columns(shape, execution_, [&](Range rows, const Worker& worker, auto add) {
    const Centers no_centers;
    data::RowReader(matrix_, no_centers)
        .for_each_block(rows, worker, [&](const data::RowBlock& block) {
          all_rows.for_each_row(block, [&](std::int64_t row, std::size_t first,
                                           std::uint32_t length) {
            for (std::size_t entry = first; entry < first + length; ++entry) {
              const std::int64_t column = block.columns[entry];
              add(transpose ? row : column, transpose ? column : row, float(block.value(entry)), 1);
            }
          });
        });
  });
}

SideSolvers LocalInteractionMatrix::make_side_solvers(int cg_steps,
                                                      std::vector<double>& value_sums) const {
  const SparseColumns by_user = compress(/*transpose=*/true);
  const SparseColumns by_item = compress(/*transpose=*/false);
  for (const SparseColumns* side : {&by_user, &by_item}) {
    for (std::int64_t column = 0; column < side->size(); ++column)
      value_sums.push_back(side->sum_column(column));
  }
  return make_local_side_solvers(by_user, by_item, cg_steps);
}

}  // namespace inshi::block
