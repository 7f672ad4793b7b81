// CUDA's functions, as PTX: LLVM renames its intrinsics for them, but passes assembly on as it is.
#pragma once

#define threadIdx ANYSHMEM_DIMENSIONS(__nvvm_read_ptx_sreg_tid_)
#define blockDim ANYSHMEM_DIMENSIONS(__nvvm_read_ptx_sreg_ntid_)
#define blockIdx ANYSHMEM_DIMENSIONS(__nvvm_read_ptx_sreg_ctaid_)
#define gridDim ANYSHMEM_DIMENSIONS(__nvvm_read_ptx_sreg_nctaid_)

ANYSHMEM_BUILTIN void __syncwarp() { asm volatile("bar.warp.sync -1;" ::: "memory"); }
ANYSHMEM_BUILTIN int __popc(unsigned bits) { return __builtin_popcount(bits); }
ANYSHMEM_BUILTIN void __nanosleep(unsigned ns) { asm volatile("nanosleep.u32 %0;" ::"r"(ns)); }
ANYSHMEM_BUILTIN void __trap() { asm volatile("trap;"); }
ANYSHMEM_BUILTIN __attribute__((const)) bool __isGlobal(const void* pointer) {
  return __nvvm_isspacep_global(pointer);
}

ANYSHMEM_BUILTIN unsigned __syncthreads_count(bool vote) {
  unsigned count;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, 0, p; }"
               : "=r"(count)
               : "r"(unsigned(vote))
               : "memory");
  return count;
}

ANYSHMEM_BUILTIN unsigned __ballot_sync(unsigned lanes, bool vote) {
  unsigned votes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
               : "=r"(votes)
               : "r"(unsigned(vote)), "r"(lanes));
  return votes;
}

ANYSHMEM_BUILTIN std::uint64_t __shfl_sync(unsigned lanes, std::uint64_t value, int lane) {
  unsigned halves[] = {unsigned(value), unsigned(value >> 32)};
  for (unsigned& half : halves) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(half) : "r"(lane), "r"(lanes));
  }
  return std::uint64_t{halves[1]} << 32 | halves[0];
}

// clang-format off
#define ANYSHMEM_ATOMIC(Word, bits, kind, name, op) \
  ANYSHMEM_BUILTIN Word atomic##name##_system(Word* at, Word word) { \
    asm volatile("atom.relaxed.sys.global." op #bits " %0, [%1], %2;" \
                 : "=" kind(word) : "l"(at), kind(word) : "memory"); \
    return word; \
  }
#define ANYSHMEM_ATOMICS(Word, bits, kind) \
  ANYSHMEM_ATOMIC(Word, bits, kind, Exch, "exch.b") ANYSHMEM_ATOMIC(Word, bits, kind, Add, "add.u") \
  ANYSHMEM_ATOMIC(Word, bits, kind, And, "and.b") ANYSHMEM_ATOMIC(Word, bits, kind, Or, "or.b") \
  ANYSHMEM_ATOMIC(Word, bits, kind, Xor, "xor.b") \
  ANYSHMEM_BUILTIN Word atomicCAS_system(Word* at, Word expected, Word word) { \
    asm volatile("atom.relaxed.sys.global.cas.b" #bits " %0, [%1], %2, %3;" \
                 : "=" kind(word) : "l"(at), kind(expected), kind(word) : "memory"); \
    return word; \
  }
ANYSHMEM_ATOMICS(unsigned, 32, "r")
ANYSHMEM_ATOMICS(unsigned long long, 64, "l")
ANYSHMEM_ATOMIC(float, 32, "f", Add, "add.f") ANYSHMEM_ATOMIC(double, 64, "d", Add, "add.f")
// clang-format on
#undef ANYSHMEM_ATOMICS
#undef ANYSHMEM_ATOMIC
