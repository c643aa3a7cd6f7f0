// The words that kernels use and that C++ and OpenCL C spell differently.
// cl/opencl_dialect.cl is the other half.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <utility>

#include "shm_protocol/packed.hpp"

#define GLOBAL
#define FUNCTION [[gnu::always_inline]] inline
#define STRUCT(name) struct name
#define M_PI_F std::numbers::pi_v<float>
#define PREFETCH(place) __builtin_prefetch(place)
#define LANE(vector, index) (vector)[index]
#define AS(type, value) static_cast<type>(value)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be put in parentheses
#define ARRAY_AT(type, base, offset) reinterpret_cast<type*>((base) + (offset))

namespace lidard::kernel {

using uchar = std::uint8_t;
using uint = std::uint32_t;
using std::copysign;
using std::cos;
using std::fabs;
using std::sin;
using std::sqrt;

using float4 [[gnu::vector_size(16)]] = float;
using int4 [[gnu::vector_size(16)]] = int;

FUNCTION float4 make_float4(float x, float y, float z, float w) { return float4{x, y, z, w}; }
FUNCTION int4 make_int4(int x, int y, int z, int w) { return int4{x, y, z, w}; }
FUNCTION float4 convert_float4(int4 value) { return __builtin_convertvector(value, float4); }
FUNCTION int4 convert_int4(float4 value) { return __builtin_convertvector(value, int4); }
FUNCTION uint as_uint(float value) { return std::bit_cast<uint>(value); }

template <class Value>
FUNCTION Value min(Value a, Value b) {
  return b < a ? b : a;
}

template <class Value>
FUNCTION Value max(Value a, Value b) {
  return a < b ? b : a;
}

FUNCTION int clamp(int value, int low, int high) { return min(max(value, low), high); }
FUNCTION uint clz(uint value) { return std::countl_zero(value); }

/// Of the lanes of a comparison.
FUNCTION bool all(int4 lanes) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(lanes);
  return (halves[0] & halves[1]) == UINT64_MAX;
}

FUNCTION float4 floor(float4 value) {
  return float4{std::floor(value[0]), std::floor(value[1]), std::floor(value[2]),
                std::floor(value[3])};
}

FUNCTION int load_i32(const uchar* bytes) { return get_packed<int>(bytes); }
FUNCTION int4 load_int4(const uchar* bytes) { return get_packed<int4>(bytes); }
FUNCTION bool are_12_zeros(const uchar* bytes) {
  return (get_packed<std::uint64_t>(bytes) | get_packed<uint>(bytes + 8)) == 0;
}

}  // namespace lidard::kernel
