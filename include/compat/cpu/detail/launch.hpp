// Launches a kernel. tools/rewrite generates calls to what is declared here.
#pragma once

#include "call_by_name.hpp"
#include "runtime_types.hpp"
#include "thread.hpp"

namespace anyshmem::detail::cpu {

struct Geometry {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
};

/// Where a launch stands in the source, if that is known.
struct LaunchSite {
  const char* file = nullptr;
  int line = 0;
};

/// Takes ownership of `closure`; <memory> would double the time to compile this header.
ANYSHMEM_EXPORT hipError_t launch(Closure* closure, const Geometry& geometry, hipStream_t stream,
                                  LaunchSite site = {});

/// The same address for as long as the calling OS thread lives.
ANYSHMEM_EXPORT void* dynamic_shared_memory();

template <class Reference>
Reference dynamic_shared() {
  return *static_cast<std::remove_reference_t<Reference>*>(dynamic_shared_memory());
}

constexpr void spin() {
  if (!__builtin_is_constant_evaluated()) poll();
}

/// A launch that waits for its arguments. `Function` is the kernel's type if its name has one
/// alone, else void.
template <class Resolve, class Call, class Function>
struct LaunchByName {
  Call call;
  Geometry geometry;
  hipStream_t stream;
  LaunchSite site;

  /// Whether the arguments choose the kernel, or leave some of its parameters to their defaults.
  template <class... Types, class... Parameters>
  static constexpr bool needs_name(void (* /*kernel*/)(Parameters...)) {
    if constexpr (sizeof...(Types) == sizeof...(Parameters)) {
      return CallOf<Resolve, Call, Types...>::template deduces_other_than<Parameters...>(
          std::index_sequence_for<Types...>());
    } else {
      return true;
    }
  }
  template <class... Types>
  static constexpr bool needs_name(const void* /*unknown*/) {
    return true;
  }

  template <bool kByValue, class... Types>
  static constexpr bool serves() {
    if constexpr (needs_name<Types...>(static_cast<Function*>(nullptr))) {
      return CallOf<Resolve, Call, Types...>::copies_all(std::index_sequence_for<Types...>()) ==
             kByValue;
    } else {
      return false;
    }
  }

  /// By value wherever that changes nothing, since no reference binds to a bit-field.
  template <class... Arguments, std::enable_if_t<serves<true, Arguments...>(), int> = 0>
  void operator()(Arguments... arguments) const {
    by_name(arguments...);
  }
  template <class... Arguments,
            std::enable_if_t<serves<false, std::decay_t<Arguments>...>(), int> = 0>
  void operator()(Arguments&&... arguments) const {
    by_name(std::forward<Arguments>(arguments)...);
  }

  /// For kCount arguments of which some are in braces. `whole` passes them as they were written,
  /// and `apart` passes the values that `call` puts in braces again.
  template <std::size_t kCount, class Whole, class Apart>
  void with_braces(Whole /*whole*/, Apart apart) const {
    apart(*this);
  }

  template <class... Arguments>
  void by_name(Arguments&&... arguments) const {
    launch(enclose_by_name<Resolve>(call, std::index_sequence_for<Arguments...>(),
                                    std::forward<Arguments>(arguments)...),
           geometry, stream, site);
  }
};

/// The launch of one known function. Its arguments convert once, on the host, as in a plain call.
template <class Resolve, class Call, class... Parameters>
struct TypedLaunch : LaunchByName<Resolve, Call, void(Parameters...)> {
  void (*kernel)(Parameters...);

  using LaunchByName<Resolve, Call, void(Parameters...)>::operator();
  void operator()(Parameters... arguments) const {
    launch(enclose(kernel, arguments...), this->geometry, this->stream, this->site);
  }

  template <std::size_t kCount, class Whole, class Apart>
  void with_braces(Whole whole, Apart apart) const {
    if constexpr (kCount == sizeof...(Parameters)) {
      whole(*this);
    } else {
      apart(
          LaunchByName<Resolve, Call, void>{this->call, this->geometry, this->stream, this->site});
    }
  }
};

template <class Resolve, class Call, class... Parameters>
TypedLaunch<Resolve, Call, Parameters...> typed(void (*kernel)(Parameters...),
                                                const LaunchByName<Resolve, Call, void>& named) {
  return {{named.call, named.geometry, named.stream, named.site}, kernel};
}

/// Callable only with an expression that names exactly one function.
struct Probe {
  template <class Function>
  Function* operator()(Function* function) const {
    return function;
  }
};

template <class Resolve, class Call>
auto configure(Resolve resolve, Call call, dim3 grid, dim3 block, std::size_t shared_bytes = 0,
               hipStream_t stream = nullptr, const char* file = __builtin_FILE(),
               int line = __builtin_LINE()) {
  const LaunchByName<Resolve, Call, void> named{
      call, {grid, block, shared_bytes}, stream, {file, line}};
  if constexpr (std::is_invocable_v<Resolve, Probe>) {
    return typed(resolve(Probe()), named);
  } else {
    return named;
  }
}

}  // namespace anyshmem::detail::cpu

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) \
  type* name = static_cast<type*>(::anyshmem::detail::cpu::dynamic_shared_memory());

#ifdef ANYSHMEM_REWRITING
// The marker tells the rewriter where the kernel starts, whatever expression it is.
// clang-format off
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
  __anyshmem_kernel__(kernel)<<<grid, block, shared_bytes, stream>>>(__VA_ARGS__)
// clang-format on
#else
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...)          \
  ::anyshmem::detail::cpu::configure(                                               \
      [&](auto anyshmem_probe) -> decltype(anyshmem_probe(kernel)) {                \
        return anyshmem_probe(kernel);                                              \
      },                                                                            \
      [&](auto&... anyshmem_arguments) -> decltype(kernel(anyshmem_arguments...)) { \
        kernel(anyshmem_arguments...);                                              \
      },                                                                            \
      grid, block, shared_bytes, stream)(__VA_ARGS__)
#endif
