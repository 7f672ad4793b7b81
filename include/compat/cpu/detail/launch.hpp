// Binds a kernel to its arguments. tools/rewrite generates calls to what is declared here.
#pragma once

#include <anyshmem/export.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

#include "runtime_types.hpp"
#include "thread.hpp"

namespace anyshmem::detail::cpu {

/// A kernel with copies of its arguments, which every thread of a grid runs.
class ANYSHMEM_EXPORT Closure {
 public:
  virtual ~Closure();
  virtual void run() const = 0;
};

struct Geometry {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
};

/// Takes ownership of `closure`; <memory> would double the time to compile this header.
ANYSHMEM_EXPORT hipError_t launch(Closure* closure, const Geometry& geometry, hipStream_t stream);

/// Makes a closure from hipLaunchKernel's untyped arguments, or null if they are missing.
using Binder = Closure* (*)(const void* kernel, void** arguments);
ANYSHMEM_EXPORT void register_kernel(const void* kernel, Binder binder);

/// The same address for as long as the calling OS thread lives.
ANYSHMEM_EXPORT void* dynamic_shared_memory();

template <class Reference>
Reference dynamic_shared() {
  return *static_cast<std::remove_reference_t<Reference>*>(dynamic_shared_memory());
}

constexpr bool spin() {
  if (!__builtin_is_constant_evaluated()) poll();
  return true;
}

template <class Body>
class ClosureOf final : public Closure {
 public:
  explicit ClosureOf(const Body& body) : body_(body) {}
  void run() const override { body_(); }

 private:
  Body body_;
};

template <class Kernel, class... Arguments>
Closure* enclose(Kernel kernel, Arguments... arguments) {
  const auto body = [=] { kernel(arguments...); };
  return new ClosureOf<decltype(body)>(body);
}

template <class... Parameters, std::size_t... I>
Closure* enclose_untyped(void (*kernel)(Parameters...), [[maybe_unused]] void** arguments,
                         std::index_sequence<I...> /*positions*/) {
  if (sizeof...(I) != 0 && arguments == nullptr) return nullptr;
  return enclose(kernel, *static_cast<std::remove_reference_t<Parameters>*>(arguments[I])...);
}

template <class... Parameters>
const void* address_of(void (*kernel)(Parameters...)) {
  const auto* address = reinterpret_cast<const void*>(kernel);
  register_kernel(address, [](const void* untyped, void** arguments) {
    return enclose_untyped(reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(untyped)),
                           arguments, std::index_sequence_for<Parameters...>());
  });
  return address;
}

/// Passes anything through, and registers it if it is a kernel.
template <class T>
constexpr T remember(T value) {
  return value;
}
template <class... Parameters>
auto remember(void (*kernel)(Parameters...)) {
  address_of(kernel);
  return kernel;
}

/// The launch of a kernel that only overload resolution or deduction can pick.
template <class CallByName>
struct NamedLaunch {
  CallByName call;
  Geometry geometry;
  hipStream_t stream;

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    launch(enclose(call, arguments...), geometry, stream);
  }
};

/// The launch of one known function. Its arguments convert once, on the host, as in a plain call.
template <class CallByName, class... Parameters>
struct TypedLaunch {
  void (*kernel)(Parameters...);
  NamedLaunch<CallByName> named;

  void operator()(Parameters... arguments) const {
    launch(enclose(kernel, arguments...), named.geometry, named.stream);
  }

  /// For default arguments, and parameter packs that are still to be deduced.
  template <class... Arguments,
            class = std::enable_if_t<sizeof...(Arguments) != sizeof...(Parameters)>>
  void operator()(Arguments... arguments) const {
    named(arguments...);
  }
};

template <class CallByName, class... Parameters>
TypedLaunch<CallByName, Parameters...> typed(void (*kernel)(Parameters...),
                                             const NamedLaunch<CallByName>& named) {
  return {kernel, named};
}

/// Callable only with an expression that names exactly one function.
struct Probe {
  template <class Function>
  Function* operator()(Function* function) const {
    return function;
  }
};

template <class Resolve, class CallByName>
auto configure(Resolve resolve, CallByName call, dim3 grid, dim3 block,
               std::size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  const NamedLaunch<CallByName> named{call, {grid, block, shared_bytes}, stream};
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

#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...)              \
  ::anyshmem::detail::cpu::configure(                                                   \
      [&](auto anyshmem_probe) -> decltype(anyshmem_probe(kernel)) {                    \
        return anyshmem_probe(kernel);                                                  \
      },                                                                                \
      [&](auto&... anyshmem_arguments) { kernel(anyshmem_arguments...); }, grid, block, \
      shared_bytes, stream)(__VA_ARGS__)
