// Gives each translation unit of a GPU program a State of its own, and has the runtime fill it in.
// That is why programs need no relocatable device code and no device link step.
#pragma once

#include <anyshmem/core/state.hpp>
#include <anyshmem/export.hpp>

namespace anyshmem::detail {

/// Enrols a translation unit for as long as it is loaded.
class ANYSHMEM_EXPORT Module {
 public:
  struct Symbols {
    void* state;     ///< The device address of the unit's State, or null on failure.
    void* function;  ///< The driver's handle of one of its kernels, where there is such a thing.
    int error;
  };

  /// `find` is compiled in the unit, since only its GPU runtime knows its symbols.
  explicit Module(Symbols (*find)());
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();
};

}  // namespace anyshmem::detail

#if defined(__CUDACC__) || defined(__HIP__)
#include <hip/hip_runtime.h>

// Outside any namespace, so that module_init() can ask for it by a plain name.
extern "C" {
static __constant__ __attribute__((used)) anyshmem::detail::State anyshmem_state;
}

#if !defined(__CUDACC_RTC__)
namespace anyshmem::detail {

/// Never launched. It leads the runtime to the unit's other kernels.
static __global__ void anchor_kernel() {}

static Module::Symbols find_symbols() {
  Module::Symbols symbols{};
#if defined(__HIP__)
  symbols.error = hipGetSymbolAddress(&symbols.state, HIP_SYMBOL(anyshmem_state));
  static_cast<void>(&anchor_kernel);
#else
  symbols.error = cudaGetSymbolAddress(&symbols.state, anyshmem_state);
  cudaFunction_t function = nullptr;
  if (symbols.error == cudaSuccess) {
    symbols.error = cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(anchor_kernel));
  }
  symbols.function = function;
#endif
  return symbols;
}

static const Module this_module(find_symbols);

}  // namespace anyshmem::detail
#endif
#endif
