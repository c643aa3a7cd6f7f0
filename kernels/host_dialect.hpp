// The words that kernels use and that C++ and OpenCL C spell differently.
// cl/opencl_dialect.cl is the other half.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#define GLOBAL
#define FUNCTION [[gnu::always_inline]] inline
#define STRUCT(name) struct name
#define AS(type, value) static_cast<type>(value)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be put in parentheses
#define ARRAY_AT(type, base, offset) reinterpret_cast<type*>((base) + (offset))

namespace lidard::kernel {

using uchar = std::uint8_t;
using uint = std::uint32_t;
using std::cos;
using std::sin;

struct alignas(16) float4 {  // NOLINT(readability-identifier-naming): OpenCL's name
  float x, y, z, w;
};

using Lanes [[gnu::vector_size(16)]] = float;

FUNCTION float4 make_float4(float x, float y, float z, float w) {
  return std::bit_cast<float4>(Lanes{x, y, z, w});
}

FUNCTION float4 operator+(float4 a, float4 b) {
  return std::bit_cast<float4>(std::bit_cast<Lanes>(a) + std::bit_cast<Lanes>(b));
}

FUNCTION float4 operator/(float4 a, float4 b) {
  return std::bit_cast<float4>(std::bit_cast<Lanes>(a) / std::bit_cast<Lanes>(b));
}

FUNCTION float4 operator*(float4 a, float b) {
  return std::bit_cast<float4>(std::bit_cast<Lanes>(a) * b);
}

}  // namespace lidard::kernel
