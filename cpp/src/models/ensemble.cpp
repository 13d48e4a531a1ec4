#include "inshi/ensemble.hpp"

#include <array>

#include "models/block_scorer.hpp"
#include "objective/probit.hpp"
#include "runtime/errors.hpp"

namespace inshi {
namespace {

constexpr const char* kCalibrationName = "ensemble.calibration";
constexpr const char* kCompressedName = "ensemble.compressed";
constexpr std::int64_t kCalibrationFieldCount = sizeof(EnsembleCalibration) / sizeof(double);
static_assert(kCalibrationFieldCount == 5, "this layout is part of the file format");

std::string get_member_name(std::int32_t index) { return concat("ensemble.", index); }

/// The mean and sample variance. Sums are relative to the first value, to avoid cancellation.
class Moments {
 public:
  void add(double value) {
    if (count_++ == 0) origin_ = value;
    sum_ += value - origin_;
    sum_of_squares_ += (value - origin_) * (value - origin_);
  }
  double mean() const { return origin_ + sum_ / count_; }
  double variance() const {
    return count_ > 1 ? std::max(0.0, sum_of_squares_ - sum_ * sum_ / count_) / (count_ - 1) : 0;
  }

 private:
  int count_ = 0;
  double origin_ = 0;
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

/// The derivative of the logistic function.
double compute_logistic_density(double log_odds) {
  const double odds = std::exp(-std::abs(log_odds));
  return odds / ((1 + odds) * (1 + odds));
}

EnsembleCalibration read_calibration(const Archive& archive) {
  const auto calibration =
      archive.get<double, EnsembleCalibration>(kCalibrationName, {kCalibrationFieldCount})[0];
  for (const auto [scale, offset] :
       {calibration.get_combined_map(), calibration.get_mean_score_map()}) {
    require(scale > 0 && std::isfinite(scale + offset), kCalibrationName, " has the scale ", scale,
            " and the offset ", offset);
  }
  return calibration;
}

}  // namespace

FmEnsemble::FmEnsemble(std::vector<FmModel> members, Link link, double noise_stddev)
    : members_(std::move(members)), link_(link), noise_stddev_(noise_stddev) {
  require(!members_.empty(), "an ensemble needs at least one model");
  require(noise_stddev >= 0 && std::isfinite(noise_stddev),
          "noise_stddev must be finite and not negative, got ", noise_stddev);
  const FmModel& first = members_.front();
  for (const FmModel& member : members_) {
    require(member.feature_count() == first.feature_count() && member.rank() == first.rank() &&
                member.centers == first.centers &&
                (members_.size() == 1 || member.is_second_order()),
            "an ensemble's members must be second-order, and have the same feature count, rank and "
            "centers");
  }
  if (link == Link::probit) calibration.mean_score.scale = objective::kLogitsPerProbit;
}

FmModel FmEnsemble::compute_mean_model() const {
  FmModel mean(feature_count(), members_.front().rank());
  mean.centers = members_.front().centers;
  Moments intercepts;
  for (const FmModel& member : members_) {
    mean.add_scaled(member, 1 / float(members_.size()));
    intercepts.add(member.intercept);
  }
  mean.intercept = intercepts.mean();
  return mean;
}

void FmEnsemble::thin_members(std::size_t count) {
  require(count > 0 && count <= members_.size(), "count must be from 1 to ", members_.size(),
          ", got ", count);
  std::vector<FmModel> kept;
  kept.reserve(count);
  for (std::size_t i = 1; i <= count; ++i)
    kept.push_back(std::move(members_[i * members_.size() / count - 1]));
  members_ = std::move(kept);
}

FmEnsemble FmEnsemble::transform_models(
    const std::function<FmModel(const FmModel&)>& transform) const {
  std::vector<FmModel> members;
  std::ranges::transform(members_, std::back_inserter(members), transform);
  FmEnsemble transformed(std::move(members), link_, noise_stddev_);
  transformed.calibration = calibration;
  if (compressed) transformed.compressed = transform(*compressed);
  return transformed;
}

FmEnsemble FmEnsemble::select_features(std::span<const std::int32_t> features) const {
  return transform_models([&](const FmModel& model) { return model.select_features(features); });
}

void FmEnsemble::predict(const BlockMatrix& rows, std::span<double> scores,
                         std::span<double> stddevs, const Execution& execution) const {
  require(std::ssize(scores) == rows.row_count() &&
              (stddevs.empty() || stddevs.size() == scores.size()),
          "X has ", rows.row_count(), " rows, but scores has length ", scores.size(),
          " and stddevs ", stddevs.size());
  if (compressed && stddevs.empty()) return compressed->predict(rows, scores, execution);
  if (members_.size() == 1 && link_ == Link::identity && stddevs.empty()) {
    return members_[0].predict(rows, scores, execution);
  }
  models::score_blocks(
      members_, rows, execution, [&](Range range, std::span<const float> member_scores) {
        for (std::int64_t row = 0; row < range.size(); ++row) {
          const auto [score, variance] = combine_member_scores(&member_scores[row], range.size());
          scores[range.first + row] = score;
          if (!stddevs.empty())
            stddevs[range.first + row] = std::sqrt(variance + noise_stddev_ * noise_stddev_);
        }
      });
  if (compressed) compressed->predict(rows, scores, execution);
}

FmEnsemble::CombinedScore FmEnsemble::combine_scores(const float* scores,
                                                     std::size_t stride) const {
  if (compressed) return {compressed->intercept + scores[0], 0};
  return combine_member_scores(scores, stride);
}

FmEnsemble::CombinedScore FmEnsemble::combine_member_scores(const float* scores,
                                                            std::size_t stride) const {
  Moments moments;
  objective::ClassProbabilitySums probabilities;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const double score = members_[i].intercept + scores[i * stride];
    moments.add(link_ == Link::probit ? probabilities.add(score) : score);
  }
  if (link_ != Link::probit) return {moments.mean(), moments.variance()};

  // The variance follows the derivative of the calibrated probability by the uncalibrated one.
  const Calibration map = calibration.get_combined_map();
  const double log_odds = probabilities.log_odds();
  const double derivative = map.scale * compute_logistic_density(map.apply(log_odds)) /
                            compute_logistic_density(log_odds);
  return {map.apply(log_odds), moments.variance() * derivative * derivative};
}

void FmEnsemble::write(Archive& archive) const {
  const std::array size_and_link = {std::int32_t(members_.size()), std::int32_t(link_)};
  archive.put_copy<std::int32_t>("ensemble.size_and_link", size_and_link);
  archive.put_copy<double>("ensemble.noise", std::span(&noise_stddev_, 1));
  for (std::int32_t i = 0; i < size_and_link[0]; ++i)
    members_[i].write(archive, get_member_name(i));
  if (compressed) compressed->write(archive, kCompressedName);
  if (link_ != Link::probit) return;
  const Buffer<EnsembleCalibration> stored_calibration(1);
  stored_calibration[0] = calibration;
  archive.put<double>(kCalibrationName, stored_calibration, {kCalibrationFieldCount});
}

FmEnsemble FmEnsemble::read(const Archive& archive, IndexValidation validation) {
  std::vector<FmModel> members;
  if (!archive.contains("ensemble.size_and_link")) {
    members.push_back(FmModel::read(archive, "fm", validation));
    return FmEnsemble(std::move(members));
  }
  const auto size_and_link = archive.get<std::int32_t>("ensemble.size_and_link", {2});
  const auto link = Link(size_and_link[1]);
  require<BadModel>(link == Link::identity || link == Link::probit,
                    "invalid model file: ensemble.size_and_link has the unknown link ",
                    size_and_link[1]);
  for (std::int32_t i = 0; i < size_and_link[0]; ++i) {
    members.push_back(FmModel::read(archive, get_member_name(i)));
  }
  try {
    FmEnsemble ensemble(std::move(members), link, archive.get<double>("ensemble.noise", {1})[0]);
    if (archive.contains(kCalibrationName)) ensemble.calibration = read_calibration(archive);
    if (!archive.contains(concat(kCompressedName, ".rank"))) return ensemble;
    const FmModel& model = ensemble.compressed.emplace(FmModel::read(archive, kCompressedName));
    require(model.is_second_order() && model.feature_count() == ensemble.feature_count(),
            kCompressedName, " must be second-order, with ", ensemble.feature_count(), " features");
    return ensemble;
  } catch (const std::invalid_argument& error) {
    fail<BadModel>("invalid model file: ", error.what());
  }
}

void apply_calibration(FmModel& model, const Calibration& calibration) {
  if (calibration.scale != 1) model.scale_scores(float(calibration.scale));
  model.intercept += calibration.offset;
}

}  // namespace inshi
