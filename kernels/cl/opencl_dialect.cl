// The words that kernels use and that OpenCL C and C++ spell differently.
// host_dialect.hpp is the other half.

// Fused multiply-adds would make the devices round differently.
#pragma OPENCL FP_CONTRACT OFF

#define GLOBAL __global
#define FUNCTION static inline
#define STRUCT(name)        \
  typedef struct name name; \
  struct name
#define PREFETCH(place)
#define LANE(vector, index) (vector).s##index
#define AS(type, value) ((type)(value))
#define ARRAY_AT(type, base, offset) ((__global type*)((base) + (offset)))
#define make_int4(x, y, z, w) ((int4)((x), (y), (z), (w)))
#define load_i32(bytes) as_int(vload4(0, (bytes)))
#define load_int4(bytes) as_int4(vload16(0, (bytes)))
#define are_12_zeros(bytes) ((load_i32(bytes) | load_i32((bytes) + 4) | load_i32((bytes) + 8)) == 0)
#define make_float4(x, y, z, w) ((float4)((x), (y), (z), (w)))

#define lane_count ((uint)device_lanes)
#define floatn float4
#define intn int4
#define all_lanes(value) ((float4)(value))
#define lane_numbers() ((float4)(0, 1, 2, 3))
#define load_lanes(from) vload4(0, (from))
#define store_lanes(value, to) vstore4((value), 0, (to))
#define load_byte_lanes(from) convert_float4(vload4(0, (from)))
