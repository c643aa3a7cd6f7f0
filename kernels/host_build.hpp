// All kernels, for the `lane_count` and the `is_shared` of the namespace that includes this.

#include "kernels/host_words.hpp"

template <auto Primitive>
constexpr HostKernel::Function entry = entry_for<lane_count, Primitive>();

inline constexpr Build build{lane_count, is_shared};

#include "kernels/all_kernels.cl"
