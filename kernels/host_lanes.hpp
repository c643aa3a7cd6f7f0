// The kernels that work on strips of pixels, for the `lane_count` of the namespace that includes
// this. cl/opencl_dialect.cl has OpenCL's form of these words.

using floatn [[gnu::vector_size(4 * lane_count)]] = float;
using intn [[gnu::vector_size(4 * lane_count)]] = int;
using UnalignedLanes [[gnu::vector_size(4 * lane_count), gnu::aligned(4), gnu::may_alias]] = float;

FUNCTION floatn all_lanes(float value) { return value - floatn{}; }

FUNCTION floatn load_lanes(const float* from) {
  return *reinterpret_cast<const UnalignedLanes*>(from);
}

FUNCTION void store_lanes(floatn value, float* to) {
  *reinterpret_cast<UnalignedLanes*>(to) = value;
}

template <std::size_t... Lane>
FUNCTION floatn load_byte_lanes(const uchar* from, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_convertvector(intn{from[Lane]...}, floatn);
}

FUNCTION floatn load_byte_lanes(const uchar* from) {
  return load_byte_lanes(from, std::make_index_sequence<lane_count>());
}

FUNCTION floatn lane_numbers() {
  constexpr std::array<float, 8> numbers{0, 1, 2, 3, 4, 5, 6, 7};
  return load_lanes(numbers.data());
}

#include "kernels/cl/guided.cl"
#include "kernels/cl/organised.cl"
