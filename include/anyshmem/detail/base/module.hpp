// Gives each translation unit of a GPU program a State of its own, and has the runtime fill it in.
// That is why programs need no relocatable device code and no device link step.
#pragma once

#include <anyshmem/abi/layout.hpp>
#include <anyshmem/abi/module.hpp>

// Wraps one side of a choice between the State and the Job. LLVM would make both sides one load
// through a generic pointer, which misses the constant cache.
#if defined(ANYSHMEM_DETAIL_BITCODE) && defined(__CUDA_ARCH__)
#define ANYSHMEM_FROM_STATE(offset) \
  [](std::int64_t loaded) {         \
    asm("" : "+l"(loaded));         \
    return loaded;                  \
  }(offset)
#else
#define ANYSHMEM_FROM_STATE(offset) offset
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#include <hip/hip_runtime.h>

// module_init() asks a module for this by its plain name.
#if defined(ANYSHMEM_DETAIL_BITCODE)
// The device library has no host code to name it, so only its linkage keeps it.
extern "C" {
// NOLINTNEXTLINE(misc-definitions-in-headers): the library is one unit.
ANYSHMEM_EXPORT __constant__ anyshmem::detail::State anyshmem_state{};
}
#elif defined(__HIP__)
// clang mangles a static name even with C linkage. It exports the variable because the host code
// below names it, but not if it is marked as used, and AMD's loader finds only what is exported.
static __constant__ anyshmem::detail::State anyshmem_state asm("anyshmem_state"){};
#else
extern "C" {
static __constant__ __attribute__((used)) anyshmem::detail::State anyshmem_state{};
}
#endif

#if !defined(__CUDACC_RTC__) && !defined(ANYSHMEM_DETAIL_BITCODE)
namespace anyshmem::detail {

#if defined(__HIP__)

static void enrol_this_module() {
  static const Module module(kVersion, [] {
    Module::Symbols symbols{};
    symbols.error = hipGetSymbolAddress(&symbols.state, HIP_SYMBOL(anyshmem_state));
    return symbols;
  });
}

/// HIP learns of the unit's symbols from a constructor that clang puts after all of the unit's own,
/// whatever their priority. Only a later subsection of the list of constructors comes after that.
__attribute__((used)) static void enrol_after_hip() {
  asm(".pushsection .init_array, 1, \"aw\"\n.balign 8\n.quad %c0\n.popsection"
      :
      : "i"(enrol_this_module));
}

#else

/// Never launched. It leads the runtime to the unit's other kernels.
static __global__ void anchor_kernel() {}

static Module::Symbols find_symbols() {
  Module::Symbols symbols{};
  symbols.error = cudaGetSymbolAddress(&symbols.state, anyshmem_state);
  cudaFunction_t function = nullptr;
  if (symbols.error == cudaSuccess) {
    symbols.error = cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(anchor_kernel));
  }
  symbols.function = function;
  return symbols;
}

static const Module this_module(kVersion, find_symbols);

#endif

}  // namespace anyshmem::detail
#endif
#endif
