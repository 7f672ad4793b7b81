// HIP's functions, as clang's builtins.
#pragma once

#define threadIdx ANYSHMEM_DIMENSIONS(__builtin_amdgcn_workitem_id_)
#define blockDim ANYSHMEM_DIMENSIONS(__builtin_amdgcn_workgroup_size_)
#define blockIdx ANYSHMEM_DIMENSIONS(__builtin_amdgcn_workgroup_id_)
#define gridDim anyshmem::bitcode::groups_in_grid()

namespace anyshmem::bitcode {
/// AMD counts a grid in threads.
ANYSHMEM_BUILTIN Dimensions groups_in_grid() {
  const Dimensions threads = ANYSHMEM_DIMENSIONS(__builtin_amdgcn_grid_size_);
  return {threads.x / blockDim.x, threads.y / blockDim.y, threads.z / blockDim.z};
}
}  // namespace anyshmem::bitcode

#if defined(__GFX9__)
inline constexpr int warpSize = 64;
#else
inline constexpr int warpSize = 32;
#endif

ANYSHMEM_BUILTIN void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

ANYSHMEM_BUILTIN int __popcll(std::uint64_t bits) { return __builtin_popcountll(bits); }

ANYSHMEM_BUILTIN std::uint64_t __ballot(bool vote) {
#if defined(__GFX9__)
  return __builtin_amdgcn_ballot_w64(vote);
#else
  return __builtin_amdgcn_ballot_w32(vote);
#endif
}

ANYSHMEM_BUILTIN std::uint64_t __shfl(std::uint64_t value, int lane) {
  const auto low = unsigned(__builtin_amdgcn_ds_bpermute(4 * lane, int(value)));
  const auto high = unsigned(__builtin_amdgcn_ds_bpermute(4 * lane, int(value >> 32)));
  return std::uint64_t{high} << 32 | low;
}

ANYSHMEM_BUILTIN unsigned atomicAdd(unsigned* at, unsigned word) {
  return __atomic_fetch_add(at, word, __ATOMIC_RELAXED);
}

ANYSHMEM_BUILTIN std::uint64_t clock64() { return __builtin_readcyclecounter(); }

ANYSHMEM_BUILTIN std::uint64_t wall_clock64() {
#if defined(__GFX9__) || defined(__GFX10__)
  return __builtin_amdgcn_s_memrealtime();
#else
  constexpr unsigned kGetRealTime = 0x83;
  return __builtin_amdgcn_s_sendmsg_rtnl(kGetRealTime);
#endif
}
