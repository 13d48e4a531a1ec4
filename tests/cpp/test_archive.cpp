#include <random>

#include "inshi/inshi.hpp"
#include "serialization/float16.hpp"
#include "testing.hpp"

using namespace inshi;
using testing::check_throws;

namespace {

Archive make_small_model_archive() {
  FmModel model(3, 2);
  model.intercept = 0.5;
  model.weights()[1] = 2;
  model.factors(2)[1] = -3;
  Archive archive;
  model.write(archive);
  return archive;
}

bool is_small_model(const FmModel& model) {
  return model.feature_count() == 3 && model.rank() == 2 && model.intercept == 0.5 &&
         model.weights()[1] == 2 && model.factors(2)[1] == -3;
}

Buffer<std::byte> copy_bytes(std::span<const std::byte> bytes) {
  const Buffer<std::byte> copy(bytes.size());
  std::ranges::copy(bytes, copy.begin());
  return copy;
}

}  // namespace

TEST(loaded_model_outlives_its_file) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("inshi-test-" + std::to_string(std::random_device{}()));
  for (const Access access : {Access::read, Access::map}) {
    make_small_model_archive().save(path);
    const FmModel model = FmModel::read(Archive::load(path, access));
    std::filesystem::remove(path);
    CHECK(is_small_model(model));
  }
  check_throws<std::filesystem::filesystem_error>([&] { Archive::load(path); }, path.string());
}

TEST(file_truncated_at_any_byte_is_rejected) {
  const Buffer<std::byte> file = make_small_model_archive().to_bytes();
  for (std::size_t size = 0; size < file.size(); ++size) {
    check_throws<BadModel>([&] { Archive::from_bytes(copy_bytes(file.first(size))); }, "");
  }
}

TEST(bit_flip_never_yields_a_different_model) {
  const Buffer<std::byte> file = make_small_model_archive().to_bytes();
  std::size_t rejected_count = 0;
  for (std::size_t offset = 0; offset < file.size(); ++offset) {
    const Buffer<std::byte> corrupted = copy_bytes(file);
    corrupted[offset] ^= std::byte(1 << offset % 8);
    try {
      CHECK(is_small_model(FmModel::read(Archive::from_bytes(corrupted))));
    } catch (const BadModel&) {
      ++rejected_count;
    }
  }
  CHECK(rejected_count > file.size() * 9 / 10);
}

TEST(inconsistent_arrays_are_rejected) {
  Archive archive = make_small_model_archive();
  archive.put_copy<std::int32_t>("fm.rank", std::vector{30});
  check_throws<BadModel>([&] { FmModel::read(archive); }, "fm.factors");

  archive = make_small_model_archive();
  archive.put_copy<std::int32_t>("fm.centre_columns", std::vector{3});
  archive.put_copy<double>("fm.centre_values", std::vector{1.0});
  check_throws<BadModel>([&] { FmModel::read(archive); }, "fm.centre_columns must ascend");
}

TEST(float16_rows_of_any_magnitude_keep_eleven_bits) {
  FmModel model(4, 2);
  const float magnitudes[] = {0, 1e-30f, 0.3f, 3e38f};
  for (int feature = 0; feature < 4; ++feature) {
    model.factors(feature)[0] = magnitudes[feature];
    model.factors(feature)[1] = -magnitudes[feature] / 7e6f;
  }
  Archive archive;
  archive.put_text("model", "{}");
  model.write(archive);
  const FmModel loaded =
      FmModel::read(Archive::from_bytes(serialization::narrow_factors(archive).to_bytes()));
  for (int feature = 0; feature < 4; ++feature) {
    for (int k = 0; k < 2; ++k) {
      const float expected = model.factors(feature)[k];
      CHECK(std::abs(loaded.factors(feature)[k] - expected) <= std::abs(expected) / 2048);
    }
  }
}

TEST(float16_rejects_a_factor_that_is_not_finite) {
  FmModel model(3, 2);
  model.factors(2)[1] = NAN;
  Archive archive;
  archive.put_text("model", "{}");
  model.write(archive);
  check_throws<std::invalid_argument>([&] { serialization::narrow_factors(archive); },
                                      "row 2 of fm.factors");
}

TEST(float16_array_without_exponents_is_rejected) {
  Archive archive = make_small_model_archive();
  archive.put_text("model", "{}");
  Archive narrowed = serialization::narrow_factors(archive);
  narrowed.put_copy<std::uint8_t>("fm.factors.exponents", {});
  check_throws<BadModel>([&] { Archive::from_bytes(narrowed.to_bytes()); }, "no exponent");
}
