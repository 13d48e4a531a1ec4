#include "inshi/fold_in.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/block_kernels.hpp"
#include "linalg/cholesky.hpp"
#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kUsersPerTask = 64;
/// A bounded solve is only a few passes of coordinate descent, and a new user starts far from the
/// solution, so it is repeated.
constexpr int kBoundedSolveCount = 16;
/// The fraction of the diagonal that is added to it: about the matrix's float32 rounding error.
constexpr double kFoldInDamping = 1e-6;
/// The table of items grows with spare capacity, so that a new item seldom causes a copy.
constexpr std::int64_t kItemsPerSpareItem = 8;

}  // namespace

/// One thread's buffers, and the operations on them.
class FoldIn::Workspace {
 public:
  /// With `batch_size` = 0 it has one system, which it solves by a scalar Cholesky factorization.
  Workspace(const FoldIn& fold_in, std::int64_t batch_size)
      : layout(kernels::make_system_layout(fold_in.items_.rank())),
        fold_in_(fold_in),
        options_(fold_in.options_),
        is_scalar_(batch_size == 0),
        systems_(std::max<std::int64_t>(batch_size, 1) * layout.system_size),
        scratch_(is_scalar_ ? 2 * kernels::kGatheredRows * (layout.gram_stride + 16)
                            : layout.scratch_size) {}

  const kernels::SystemLayout layout;

  float* get_system(std::int64_t index) const {
    return systems_.data() + index * layout.system_size;
  }

  kernels::FixedFactors view_items() const {
    kernels::FixedFactors items = {options_.biases ? fold_in_.items_.weights().data() : nullptr,
                                   fold_in_.items_.factors(0).data(),
                                   float(fold_in_.items_.intercept),
                                   {0, options_.full_matrix ? 0.f : 1.f},
                                   {1, 0}};
    if (is_implicit()) {
      const auto scale = float(*options_.full_matrix->confidence_scale);
      items.curvature = {scale, 0};
      items.linear_term = {scale, 1};
    }
    return items;
  }

  /// Writes the system for one user's known items, whose values are `read_value(entry)`.
  template <class ReadValue>
  void build_system(const InteractionLists& lists, std::int64_t user, ReadValue read_value,
                    float* system) {
    items_.clear();
    values_.clear();
    for (std::int64_t entry = lists.offsets[user]; entry < lists.offsets[user + 1]; ++entry) {
      if (!fold_in_.is_known_[lists.items[entry]]) continue;
      items_.push_back(lists.items[entry]);
      values_.push_back(read_value(entry));
    }
    build_normal_equations(view_items(), items_, values_.data(), system);

    double frequency_multiplier = 1;
    if (is_implicit()) {
      const double sum = std::reduce(values_.begin(), values_.end(), 0.0);
      frequency_multiplier = std::pow(
          double(fold_in_.is_known_.size()) + *options_.full_matrix->confidence_scale * sum,
          options_.full_matrix->frequency_scaling);
    }
    const auto scale_penalty = [&](double penalty) {
      return float(std::min(frequency_multiplier * penalty, kMaxMagnitude));
    };
    std::fill_n(system + layout.penalty_offset, layout.rank,
                scale_penalty(options_.factor_penalty));
    system[layout.penalty_offset + layout.rank] = scale_penalty(options_.bias_penalty);
    std::fill_n(system + layout.prior_rhs_offset, layout.rank + 1, 0);
  }

  void build_normal_equations(const kernels::FixedFactors& fixed,
                              std::span<const std::uint32_t> items, const float* values,
                              float* system) const {
    kernels::get_active().block->build_from_fixed_factors(
        layout, fixed, {items.size(), items.size(), items.data(), values, nullptr}, system,
        scratch_.data());
  }

  /// The system of a recursive least-squares step. The current `parameters` are the prior mean, and
  /// each previous rating is replaced by their prediction, so that only `added` ratings move them.
  void build_step_system(const InteractionLists& interactions, const InteractionLists& added,
                         std::int64_t user, const float* parameters, float* system) {
    const FmModel& model = fold_in_.items_;
    const auto read_rating = [&](std::int64_t entry) {
      const std::int32_t item = interactions.items[entry];
      const auto match = std::ranges::lower_bound(added[user], item);
      if (match != added[user].end() && *match == item)
        return added.get_value(&*match - added.items.data());
      const auto factors = model.factors(item);
      const float product = std::transform_reduce(factors.begin(), factors.end(), parameters, 0.f);
      if (!options_.biases) return product;
      return float(model.intercept) + model.weights()[item] + parameters[layout.rank] + product;
    };
    build_system(interactions, user, read_rating, system);
    for (int k = 0; k <= layout.rank; ++k) {
      system[layout.prior_rhs_offset + k] = system[layout.penalty_offset + k] * parameters[k];
    }
  }

  void solve_systems(std::int64_t count, kernels::SolveMode mode) const {
    if (is_scalar_) {
      solve_single_system();
      return;
    }
    float loss_changes[kernels::kMaxBatchSystems];
    kernels::get_active().block->solve_systems(layout,
                                               {systems_.data(), int(count), get_common_system(),
                                                has_user_matrix(), options_.biases, mode, 0},
                                               loss_changes, scratch_.data());
  }

 private:
  bool is_implicit() const { return options_.full_matrix && options_.full_matrix->implicit; }
  bool has_user_matrix() const { return !options_.full_matrix || is_implicit(); }
  const float* get_common_system() const {
    return options_.full_matrix ? fold_in_.common_system_.data() : nullptr;
  }

  /// The batched kernel would leave all SIMD lanes but one idle.
  void solve_single_system() const {
    const int size = layout.rank + options_.biases;
    const linalg::DenseMatrix matrix(size, size);
    const auto add_matrix = [&](const float* source) {
      for (int row = 0; row < size; ++row) {
        const float* const entries =
            source + (row < layout.rank ? row * layout.gram_stride : layout.bias_row_offset);
        for (int column = 0; column <= row; ++column) matrix[column][row] += entries[column];
      }
    };
    float* const system = get_system(0);
    const float* const common = get_common_system();
    if (has_user_matrix()) add_matrix(system);
    if (common) add_matrix(common);

    linalg::Vector solution(size);
    for (int k = 0; k < size; ++k) {
      matrix[k][k] =
          (1 + kFoldInDamping) * matrix[k][k] + system[layout.penalty_offset + k] + 1e-30;
      solution[k] = system[layout.rhs_offset + k] + system[layout.prior_rhs_offset + k] +
                    (common ? common[layout.rhs_offset + k] : 0);
    }
    linalg::Cholesky(matrix, kFoldInDamping / 2, {1}).solve(solution);
    solution.resize(layout.rank + 1);
    std::ranges::transform(solution, system + layout.solution_offset,
                           [](double x) { return float(x); });
  }

  const FoldIn& fold_in_;
  const FoldInOptions& options_;
  bool is_scalar_;
  Buffer<float> systems_;
  Buffer<float> scratch_;
  std::vector<std::uint32_t> items_;
  std::vector<float> values_;
};

FoldIn::FoldIn(const Vectors& items, std::span<const float> biases, double intercept,
               const FoldInOptions& options)
    : items_(items.count, items.rank), options_(options) {
  require(items.rank <= kMaxBlockRank, "fold-in supports at most ", kMaxBlockRank, " factors, got ",
          items.rank);
  const std::optional<FullMatrixOptions>& full_matrix = options.full_matrix;
  require(!full_matrix || !full_matrix->implicit || full_matrix->confidence_scale,
          "fold-in of implicit feedback needs the confidence_scale that the model was fitted with");
  items_.intercept = intercept;
  std::vector<std::int32_t> indices(items.count);
  std::iota(indices.begin(), indices.end(), 0);
  refresh_items(items, indices, biases);
}

void FoldIn::refresh_items(const Vectors& items, std::span<const std::int32_t> indices,
                           std::span<const float> biases) {
  require(biases.size() == indices.size(), "biases has ", biases.size(), " entries, but there are ",
          indices.size(), " items");
  require(items.rank == items_.rank() && items.count >= std::ssize(is_known_), "expected at least ",
          is_known_.size(), " items of rank ", items_.rank(), ", got ", items.count, " of rank ",
          items.rank);
  for (const std::int32_t item : indices) {
    require(item >= 0 && item < items.count, "item ", item, " is outside 0 to ", items.count - 1);
  }
  if (items.count > items_.feature_count()) {
    std::vector<std::int32_t> features(items.count + items.count / kItemsPerSpareItem, -1);
    std::iota(features.begin(), features.begin() + std::ssize(is_known_), 0);
    items_ = items_.select_features(features);
  }
  is_known_.resize(items.count);

  add_to_common_system(indices, -1);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::int32_t item = indices[i];
    is_known_[item] = std::isfinite(biases[i]);
    if (!is_known_[item]) continue;
    items_.weights()[item] = biases[i];
    std::ranges::copy(items[item], items_.factors(item).begin());
  }
  add_to_common_system(indices, 1);
}

void FoldIn::add_to_common_system(std::span<const std::int32_t> indices, double sign) {
  if (!options_.full_matrix) return;
  std::vector<std::uint32_t> known_items;
  for (const std::int32_t item : indices) {
    if (is_known_[item]) known_items.push_back(item);
  }
  const Workspace workspace(*this, 0);
  float* const system = workspace.get_system(0);
  kernels::FixedFactors with_zero_targets = workspace.view_items();
  with_zero_targets.curvature = {0, 1};
  with_zero_targets.linear_term = {0, 0};
  workspace.build_normal_equations(with_zero_targets, known_items, nullptr, system);
  common_sums_.resize(workspace.layout.system_size);
  for (std::size_t i = 0; i < common_sums_.size(); ++i) common_sums_[i] += sign * system[i];
  common_system_.assign(common_sums_.begin(), common_sums_.end());
}

void FoldIn::update(const InteractionLists& interactions, const InteractionLists& added,
                    std::span<float> parameters, const Execution& execution) const {
  const int parameter_count = items_.rank() + 1;
  const std::int64_t user_count = interactions.size();
  interactions.check(std::ssize(is_known_));
  added.check(std::ssize(is_known_));
  require(added.size() == user_count && std::ssize(parameters) == user_count * parameter_count,
          "for ", user_count, " users, added must have as many lists and parameters ",
          user_count * parameter_count, " values, got ", added.size(), " and ", parameters.size());
  const bool is_scalar = user_count == 1 && !options_.nonnegative;
  const int solve_count = options_.nonnegative ? kBoundedSolveCount : 1;
  const kernels::SolveMode mode =
      options_.nonnegative ? kernels::SolveMode::bounded : kernels::SolveMode::minimize;
  const auto read_value = [&](std::int64_t entry) { return interactions.get_value(entry); };

  parallel_ranges(execution, user_count, kUsersPerTask, [&](Range users, const Worker& worker) {
    constexpr std::int64_t kBatchSize = kernels::kMaxBatchSystems;
    Workspace workspace(*this, is_scalar ? 0 : std::min(users.size(), kBatchSize));
    for (std::int64_t first = users.first; first < users.last; first += kBatchSize) {
      worker.throw_if_cancelled();
      const std::int64_t count = std::min(kBatchSize, users.last - first);
      const auto get_parameters = [&](std::int64_t i) {
        return &parameters[(first + i) * parameter_count];
      };
      for (std::int64_t i = 0; i < count; ++i) {
        float* const system = workspace.get_system(i);
        if (options_.full_matrix) {
          workspace.build_system(interactions, first + i, read_value, system);
        } else {
          workspace.build_step_system(interactions, added, first + i, get_parameters(i), system);
        }
        std::copy_n(get_parameters(i), parameter_count, system + workspace.layout.solution_offset);
      }
      for (int pass = 0; pass < solve_count; ++pass) workspace.solve_systems(count, mode);
      for (std::int64_t i = 0; i < count; ++i) {
        std::copy_n(workspace.get_system(i) + workspace.layout.solution_offset, parameter_count,
                    get_parameters(i));
      }
    }
  });
}

std::vector<float> FoldIn::compute_contributions(const InteractionLists& interactions,
                                                 std::int32_t item) const {
  interactions.check(std::ssize(is_known_));
  require(interactions.size() == 1, "interactions must have one list, got ", interactions.size());
  require(item >= 0 && item < std::ssize(is_known_), "item must be from 0 to ",
          std::ssize(is_known_) - 1, ", got ", item);
  Workspace workspace(*this, 0);
  const kernels::SystemLayout& layout = workspace.layout;
  float* const system = workspace.get_system(0);
  workspace.build_system(
      interactions, 0, [&](std::int64_t entry) { return interactions.get_value(entry); }, system);

  // The matrix is symmetric, so one solve with the item's factors as the right-hand side serves all
  // entries. The solve adds the common right-hand side, which is cancelled here.
  for (int k = 0; k <= layout.rank; ++k) {
    system[layout.rhs_offset + k] =
        (k < layout.rank ? items_.factors(item)[k] : 0) -
        (common_system_.empty() ? 0 : common_system_[layout.rhs_offset + k]);
  }
  workspace.solve_systems(1, kernels::SolveMode::minimize);
  const float* const solution = system + layout.solution_offset;

  const kernels::FixedFactors fixed = workspace.view_items();
  std::vector<float> terms(interactions.items.size());
  for (std::size_t entry = 0; entry < terms.size(); ++entry) {
    const std::int32_t other_item = interactions.items[entry];
    if (!is_known_[other_item]) continue;
    const auto evaluate = [&](kernels::Affine function) {
      return function.slope * interactions.get_value(entry) + function.offset;
    };
    const float offset = options_.biases ? fixed.intercept + items_.weights()[other_item] : 0;
    const auto factors = items_.factors(other_item);
    terms[entry] =
        (evaluate(fixed.linear_term) - evaluate(fixed.curvature) * offset) *
        std::transform_reduce(factors.begin(), factors.end(), solution, solution[layout.rank]);
  }
  return terms;
}

}  // namespace inshi
