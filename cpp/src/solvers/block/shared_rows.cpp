#include "solvers/block/shared_rows.hpp"

#include <algorithm>

#include "inshi/block_solver.hpp"
#include "runtime/errors.hpp"

namespace inshi::block {

SharedRowStatistics::SharedRowStatistics(SparseColumns members, int rank)
    : members_(std::move(members)), schedule_(members_) {
  const kernels::SystemLayout layout = kernels::make_system_layout(rank);
  const std::int64_t row_count = members_.size();
  require_memory(double(row_count) * rank * layout.gram_stride * sizeof(float),
                 concat("a shared block of ", row_count, " rows at ", rank, " factors"));
  for (Buffer<float>* scalars : {&mean_residuals_, &gathered_residuals_, &weights_})
    *scalars = Buffer<float>(row_count);
  for (Buffer<float>* vectors : {&mean_sums_, &gathered_sums_, &cross_moments_})
    *vectors = Buffer<float>(row_count * layout.stride);
  scatter_matrices_ = Buffer<float>(row_count * rank * layout.gram_stride);
}

void SharedRowStatistics::store_statistics(const kernels::SystemLayout& layout,
                                           std::int64_t block_row, const float* system,
                                           const float* origin) const {
  const int rank = layout.rank;
  const int gram_stride = layout.gram_stride;
  const float* const bias_row = system + layout.bias_row_offset;  // Σ weight × (q, 1)
  const float* const rhs = system + layout.rhs_offset;            // Σ weight × residual × (q, 1)
  const float weight = bias_row[rank];
  weights_[block_row] = weight;
  if (!(weight > 0)) return;
  const float residual = rhs[rank] / weight;
  mean_residuals_[block_row] = residual;
  gathered_residuals_[block_row] = residual;
  float* const mean = mean_sums_.data() + block_row * layout.stride;
  float* const matrix = scatter_matrices_.data() + block_row * rank * gram_stride;
  for (int k = 0; k < rank; ++k) {
    mean[k] = bias_row[k] / weight;
    cross_moments_[block_row * layout.stride + k] = rhs[k] - residual * bias_row[k];
  }
  for (int row = 0; row < rank; ++row) {
    for (int column = 0; column <= row; ++column) {
      matrix[row * gram_stride + column] = matrix[column * gram_stride + row] =
          system[row * gram_stride + column] - bias_row[row] * mean[column];
    }
  }
  for (int k = 0; k < rank; ++k) {
    mean[k] += origin[k];
    gathered_sums_[block_row * layout.stride + k] = mean[k];
  }
}

kernels::RowState SharedRowStatistics::gather(const kernels::RowState& rows,
                                              NormalEquationBuilder& builder) {
  const kernels::BlockKernels& kernel = *kernels::get_active().block;
  // Moments are taken about the first member's q. About zero, cancellation would lose the scatter
  // when q is large.
  const auto get_origin = [&](std::int64_t block_row) {
    const Range members = members_.get_range(block_row);
    const std::size_t first_member = members.size() > 0 ? members_.rows[members.first] : 0;
    return rows.sums + first_member * builder.layout.stride;
  };
  builder.build_level(
      schedule_, schedule_.levels[0], members_,
      [&](std::int32_t block_row, const kernels::ColumnEntries& entries, float* system,
          float* scratch) {
        kernel.build_from_row_state(builder.layout, rows, entries, get_origin(block_row), system,
                                    scratch);
        return 0.0;
      },
      [&](const SystemBatch& batch) {
        batch.for_each([&](const LevelSchedule::Task& task, const float* system) {
          store_statistics(builder.layout, task.column, system, get_origin(task.column));
        });
      });
  return {mean_sums_.data(),        mean_residuals_.data(), weights_.data(),
          scatter_matrices_.data(), cross_moments_.data(),  gathered_sums_.data()};
}

void SharedRowStatistics::scatter(const kernels::RowState& rows,
                                  NormalEquationBuilder& builder) const {
  const kernels::BlockKernels& kernel = *kernels::get_active().block;
  const int stride = builder.layout.stride;
  const auto update_members = [&](std::int64_t block_row, const kernels::ColumnEntries& entries) {
    float step[kMaxBlockRank];
    const float* mean = mean_sums_.data() + block_row * stride;
    std::transform(mean, mean + stride, gathered_sums_.data() + block_row * stride, step,
                   std::minus{});
    kernel.update_row_state(builder.layout, rows, entries, mean, step,
                            gathered_residuals_[block_row] - mean_residuals_[block_row]);
  };
  builder.for_each_column(schedule_, schedule_.levels[0], members_, update_members);
}

}  // namespace inshi::block
