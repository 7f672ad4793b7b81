// How a translation unit makes itself known to the library.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <anyshmem/abi/version.hpp>

namespace anyshmem::detail {

/// Enrols a translation unit for as long as it is loaded.
class ANYSHMEM_EXPORT Module {
 public:
  struct Symbols {
    void* state;     ///< The device address of the unit's State, or null on failure.
    void* function;  ///< The driver's handle of one of its kernels, where there is such a thing.
    int error;
  };

  /// `find` is compiled in the unit, since only its GPU runtime knows its symbols. It is null for a
  /// unit without GPU code. Every release keeps this signature, so that it can refuse the others.
  Module(Version headers, Symbols (*find)());
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();
};

}  // namespace anyshmem::detail
