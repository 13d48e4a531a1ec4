// Selects at run time among the copies of the kernels, one compiled for each instruction set.
#include <atomic>
#include <cstdlib>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "inshi/execution.hpp"
#include "kernels/kernels.hpp"
#include "runtime/errors.hpp"

namespace inshi::kernels {

// clang-format off
namespace baseline { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace avx512 { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
// clang-format on

namespace {

#if defined(__x86_64__)
constexpr bool has_all_bits(unsigned bits, unsigned mask) { return (bits & mask) == mask; }

// __builtin_cpu_supports would need a runtime library that clang-cl does not link.
std::vector<const Kernels*> detect_supported_levels() {
  constexpr unsigned kAvx512 = bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xe6;
  std::vector levels = {&baseline::kKernels};
  unsigned basic = 0, extended = 0, saved_state = 0, unused = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
  if (!has_all_bits(basic, bit_OSXSAVE | bit_AVX | bit_FMA)) return levels;
  // A register is usable only if the operating system saves it on a context switch.
  asm volatile("xgetbv" : "=a"(saved_state), "=d"(unused) : "c"(0));
  if (!has_all_bits(extended, bit_AVX2) || !has_all_bits(saved_state, kYmmState)) return levels;
  levels.push_back(&avx2::kKernels);
  if (!has_all_bits(extended, kAvx512) || !has_all_bits(saved_state, kZmmState)) return levels;
  levels.push_back(&avx512::kKernels);
  return levels;
}
#elif defined(__aarch64__)
std::vector<const Kernels*> detect_supported_levels() { return {&neon::kKernels}; }
#else
std::vector<const Kernels*> detect_supported_levels() { return {&baseline::kKernels}; }
#endif

/// Throws if the CPU lacks the level. The message says that `name` came from `setting`.
const Kernels* find_level(std::string_view name, const char* setting) {
  std::string supported_names;
  for (const Kernels* level : detect_supported_levels()) {
    if (name == level->name) return level;
    supported_names += concat(supported_names.empty() ? "" : ", ", level->name);
  }
  fail(setting, " is '", name, "', but this CPU offers ", supported_names);
}

std::atomic<const Kernels*>& get_selected_level() {
  static std::atomic<const Kernels*> level = [] {
    const char* name = std::getenv("INSHI_SIMD");
    return name && *name ? find_level(name, "INSHI_SIMD") : detect_supported_levels().back();
  }();
  return level;
}

}  // namespace

const Kernels& get_active() { return *get_selected_level(); }

}  // namespace inshi::kernels

namespace inshi {

std::vector<std::string> simd_levels() {
  std::vector<std::string> names;
  for (const auto* level : kernels::detect_supported_levels()) names.emplace_back(level->name);
  return names;
}

std::string simd_level() { return kernels::get_active().name; }

void set_simd_level(std::string_view level) {
  kernels::get_selected_level() = kernels::find_level(level, "the SIMD level");
}

}  // namespace inshi
