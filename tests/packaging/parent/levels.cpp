#include <inshi/inshi.hpp>

int main() { return inshi::simd_levels().empty(); }
