// The words that kernels use and that C++ and OpenCL C spell differently.
// cl/opencl_dialect.cl is the other half.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#define GLOBAL
#define FUNCTION [[gnu::always_inline]] inline
#define STRUCT(name) struct name
#define LANE(vector, index) (vector)[index]
#define AS(type, value) static_cast<type>(value)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be put in parentheses
#define ARRAY_AT(type, base, offset) reinterpret_cast<type*>((base) + (offset))

namespace lidard::kernel {

using uchar = std::uint8_t;
using uint = std::uint32_t;
using std::cos;
using std::sin;

using float4 [[gnu::vector_size(16)]] = float;
using int4 [[gnu::vector_size(16)]] = int;

FUNCTION float4 make_float4(float x, float y, float z, float w) { return float4{x, y, z, w}; }
FUNCTION int4 make_int4(int x, int y, int z, int w) { return int4{x, y, z, w}; }
FUNCTION float4 convert_float4(int4 value) { return __builtin_convertvector(value, float4); }

/// Little-endian and unaligned.
FUNCTION int load_i32(const uchar* bytes) {
  int value = 0;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

}  // namespace lidard::kernel
