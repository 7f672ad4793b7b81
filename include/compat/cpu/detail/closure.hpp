// A kernel with its arguments, as a launch hands it to the emulator.
#pragma once

#include <anyshmem/abi/annotations.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace anyshmem::detail::cpu {

/// A kernel with copies of its arguments, which every thread of a grid runs.
class ANYSHMEM_EXPORT Closure {
 public:
  virtual ~Closure();
  virtual void run() const = 0;
};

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

/// Makes a closure from hipLaunchKernel's untyped arguments, or null if they are missing.
using Binder = Closure* (*)(const void* kernel, void** arguments);
ANYSHMEM_EXPORT void register_kernel(const void* kernel, Binder binder);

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

}  // namespace anyshmem::detail::cpu
