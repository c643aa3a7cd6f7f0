// The words of the kernels' dialect that depend on the `lane_count` and the `is_shared` of the
// namespace that includes this. cl/opencl_dialect.cl has OpenCL's form of them.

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

/// Replaces the value by `change(value)`, and returns the old one. If several cores share the
/// items, a value that would stay the same is only read, which keeps its cache line shared.
template <class Change>
FUNCTION uint update(uint* place, const Change& change) {
  if constexpr (is_shared) {
    const std::atomic_ref value(*place);
    uint old = value.load(std::memory_order_relaxed);
    while (change(old) != old &&
           !value.compare_exchange_weak(old, change(old), std::memory_order_relaxed)) {
    }
    return old;
  }
  return std::exchange(*place, change(*place));
}

FUNCTION uint atomic_add(uint* place, uint value) {
  return is_shared ? std::atomic_ref(*place).fetch_add(value, std::memory_order_relaxed)
                   : std::exchange(*place, *place + value);
}

FUNCTION uint atomic_or(uint* place, uint value) {
  return update(place, [=](uint old) { return old | value; });
}

FUNCTION uint atomic_min(uint* place, uint value) {
  return update(place, [=](uint old) { return min(old, value); });
}

FUNCTION uint atomic_max(uint* place, uint value) {
  return update(place, [=](uint old) { return max(old, value); });
}

FUNCTION uint atomic_cmpxchg(uint* place, uint expected, uint value) {
  return update(place, [=](uint old) { return old == expected ? value : old; });
}
