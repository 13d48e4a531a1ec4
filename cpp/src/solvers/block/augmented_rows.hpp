// Data augmentation for the rows of a shared block: given its latent variables, the likelihood is a
// product over the rank + 1 parameters of a feature.
//
// Twice the loss of a row of weight n is n e² + δᵀSδ − 2 cᵀδ, where e is its mean residual, δ the
// change in its q = Σ v x, S its scatter and c its cross moment (see `SharedRowStatistics`).
//
// - The score is a sum over the parameters, so e is split into one Gaussian term for each, with
//   rank + 1 times the precision. The linear weight of the row's id is first integrated out, which
//   for most rows lowers the precision by as much.
// - For a diagonal D ≥ S, drawing z ~ N((D − S) δ, σ² (D − S)) replaces S with D, and c with c + z.
//
// Both inflate the curvature, which shortens the steps. The latent variables are therefore
// over-relaxed too: their standardized values persist, and act as momentum.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/history_kernels.hpp"
#include "solvers/block/updater.hpp"
#include "training/state_serializer.hpp"

namespace inshi::block {

class AugmentedRows {
 public:
  /// A feature that only one row has, and its value there.
  struct RowId {
    std::int64_t feature;
    float value;
  };

  AugmentedRows(std::vector<std::optional<RowId>> ids, const kernels::SystemLayout& layout);

  std::int64_t size() const { return std::ssize(ids_); }
  std::int64_t slice_count() const { return divide_up(layout_.rank + 1, kernels::kSliceWidth); }
  /// [rows]
  kernels::RowSlice* get_slices(std::int64_t slice) const {
    return slices_.data() + slice * size();
  }
  const float* get_precisions() const { return precisions_.data(); }

  /// What the methods below need. Each task has its own.
  struct Context {
    /// Normal random numbers, which are valid until the next call.
    std::span<const float> draw_noise(std::size_t count, float stddev) {
      noise.resize(count);
      random.fill_normal(noise, stddev);
      return noise;
    }

    ParameterUpdater& updater;
    const kernels::RowState& state;
    runtime::Random random;
    /// Scratch memory, padded with zeros.
    std::vector<float> input = std::vector<float>(updater.builder.layout.vector_length);
    std::vector<float> output = input;
    std::vector<float> penalties = input;
    std::vector<float> noise = {};
  };

  /// Draws the standardized latent variables from their marginal distribution.
  void restart(runtime::Random random) const { random.fill_normal(latents_, 1); }
  /// Computes the row's curvatures from new statistics. Returns the factor that inflates them.
  float compute_curvatures(std::int64_t row, Context& context) const;
  /// Draws the row's latent variables, and writes its slices.
  void split_row(std::int64_t row, Context& context) const;
  /// Updates the row's state from its slices, and draws the linear weight of its id.
  void merge_row(std::int64_t row, Context& context) const;

  void serialize_state(training::StateSerializer& serializer) { serializer(latents_); }

 private:
  /// The term x (w − its prior mean) that a row's id adds to the score.
  struct IdTerm {
    float value;
    float precision;  ///< under the prior, relative to the noise's
  };

  /// Absent if the row has no id whose linear weight can be integrated out.
  std::optional<IdTerm> get_id_term(std::int64_t row, Context& context) const;
  /// The element of a `RowSlice` array for one of the rank + 1 parameters.
  float& get_element(float (kernels::RowSlice::*array)[kernels::kSliceWidth], std::int64_t row,
                     unsigned parameter) const {
    return (get_slices(parameter / kernels::kSliceWidth)[row].*
            array)[parameter % kernels::kSliceWidth];
  }
  /// The rank standardized latent variables of the scatter, then the rank + 1 of the residual.
  std::span<float> get_latents(std::int64_t row) const {
    return latents_.subspan(row * (2 * layout_.rank + 1), 2 * layout_.rank + 1);
  }
  std::int64_t get_matrix_offset(std::int64_t row) const {
    return row * layout_.rank * layout_.gram_stride;
  }

  kernels::SystemLayout layout_;
  std::vector<std::optional<RowId>> ids_;
  Buffer<kernels::RowSlice> slices_;  // [slices][rows]
  Buffer<float> precisions_;          // [rows]: of each term of the residual
  Buffer<float> roots_;               // [rows][rank][gram_stride]: U, with UᵀU = D − S
  Buffer<float> latents_;
};

}  // namespace inshi::block
