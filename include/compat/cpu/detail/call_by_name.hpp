// The closure of a kernel that only overload resolution or deduction can pick.
//
// A GPU's launch converts each argument to its parameter on the host. C++ does not tell which
// function a call would choose, so the types of the parameters are unknown here. An argument that
// must be converted is therefore replaced by a stand-in, which learns the type by being converted
// to it. That happens first in a dry run of the call on the host, which ends before the kernel.
#pragma once

#include "closure.hpp"

namespace anyshmem::detail::cpu {

/// Runs the closure up to its call of end_dry_run(). Deletes it if a conversion throws.
ANYSHMEM_EXPORT void dry_run(Closure* closure);
[[noreturn]] ANYSHMEM_EXPORT void end_dry_run();

/// Keeps a copy of an argument.
template <class T>
class Copied {
 public:
  template <class Argument>
  Copied(Argument&& argument, int& /*unconverted*/) : value_(std::forward<Argument>(argument)) {}
  [[nodiscard]] const T& get() const { return value_; }

 private:
  T value_;
};

/// Keeps the bytes of an owner whose base class is the parameter, and never destroys them.
template <class T>
class Sliced {
 public:
  Sliced(const T& argument, int& /*unconverted*/) {
    __builtin_memcpy(bytes_, static_cast<const void*>(__builtin_addressof(argument)), sizeof(T));
  }
  [[nodiscard]] const T& get() const {
    return *__builtin_launder(reinterpret_cast<const T*>(bytes_));
  }

 private:
  alignas(T) unsigned char bytes_[sizeof(T)];
};

/// Keeps what an argument converts to. `Argument` is a reference.
template <class Argument>
class Converted {
 public:
  Converted(Argument argument, int& unconverted)
      : argument_(__builtin_addressof(argument)), unconverted_(&++unconverted) {}
  Converted(const Converted&) = delete;
  Converted& operator=(const Converted&) = delete;
  ~Converted() {
    if (value_ != nullptr) destroy_(value_);
  }

  [[nodiscard]] const Converted& get() const { return *this; }

  template <class To, class = std::enable_if_t<std::is_convertible_v<Argument, To>>>
  operator To() const {
    using Value = std::remove_cv_t<To>;
    if (value_ == nullptr) {
      value_ = new Value([this]() -> Value { return static_cast<Argument>(*argument_); }());
      destroy_ = [](void* value) { delete static_cast<Value*>(value); };
      if (--*unconverted_ == 0) end_dry_run();
    }
    return *static_cast<const Value*>(value_);
  }

 private:
  std::remove_reference_t<Argument>* argument_;
  int* unconverted_;
  mutable void* value_ = nullptr;
  mutable void (*destroy_)(void*) = nullptr;
};

/// Suits a parameter of type T and one whose type is deduced, but no other.
template <class T>
struct Exactly {
  template <class To, class = std::enable_if_t<std::is_same_v<std::remove_cv_t<To>, T>>>
  operator To() const;
};

/// Suits no parameter at all, so a call that takes it has a literal in its place.
struct Unpassable {
  Unpassable(const Unpassable&) = delete;
};

/// Callable only with an expression that names a function with just these parameters.
template <class... Parameters>
struct ExactProbe {
  void operator()(void (*kernel)(Parameters...)) const;
};

#if defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wdeprecated-builtins"
#endif
/// Whether T cannot be copied, or only in a way that would have two objects free one thing. The
/// standard's traits do not tell a trivial copy apart from a trivial destructor.
template <class T>
inline constexpr bool kIsSoleOwner =
    !std::is_copy_constructible_v<T> ||
    (__has_trivial_copy(T) && !std::is_trivially_destructible_v<T>);
#if defined(__clang__)
#pragma clang diagnostic pop
#endif

/// What the compiler tells of a call with arguments of these types. `Resolve` gives the kernel's
/// name to a probe, and `Call` calls it.
template <class Resolve, class Call, class... Types>
struct CallOf {
  static constexpr bool is_exact() { return std::is_invocable_v<Resolve, ExactProbe<Types...>>; }

  template <std::size_t kAt, class StandIn>
  static constexpr bool takes() {
    return takes<kAt, StandIn>(std::index_sequence_for<Types...>());
  }
  template <std::size_t kAt, class StandIn, std::size_t... I>
  static constexpr bool takes(std::index_sequence<I...> /*positions*/) {
    return std::is_invocable_v<Call, std::conditional_t<I == kAt, const StandIn, Types>&...>;
  }

  template <std::size_t kAt, class Argument, class T = std::decay_t<Argument>>
  static constexpr auto* keeper() {
    if constexpr (!std::is_class_v<T> && !std::is_union_v<T>) {
      return static_cast<Copied<T>*>(nullptr);
    } else if constexpr (std::is_copy_constructible_v<T> && is_exact()) {
      return static_cast<Copied<T>*>(nullptr);
    } else if constexpr (std::is_copy_constructible_v<T> && takes<kAt, Exactly<T>>()) {
      return static_cast<Copied<T>*>(nullptr);
    } else if constexpr (takes<kAt, Converted<Argument&&>>()) {
      return static_cast<Converted<Argument&&>*>(nullptr);
    } else {
      return static_cast<std::conditional_t<kIsSoleOwner<T>, Sliced<T>, Copied<T>>*>(nullptr);
    }
  }
  template <std::size_t kAt, class Argument>
  using Keeper = std::remove_pointer_t<decltype(keeper<kAt, Argument>())>;

  template <std::size_t... I>
  static constexpr bool copies_all(std::index_sequence<I...> /*positions*/) {
    return (std::is_same_v<Keeper<I, Types&>, Copied<Types>> && ...);
  }

  /// Whether the call would deduce other parameters than those that the kernel's name has alone,
  /// through default template arguments. For a call with literals, the rewriter decides that.
  template <class... Parameters, std::size_t... I>
  static constexpr bool deduces_other_than(std::index_sequence<I...> /*positions*/) {
    // NOLINTNEXTLINE(bugprone-branch-clone): the first test spares the second its instantiation.
    if constexpr ((std::is_same_v<Types, std::decay_t<Parameters>> && ...)) {
      return false;
    } else if constexpr (!std::is_invocable_v<Call, Types&...>) {
      return false;
    } else if constexpr (!(std::is_convertible_v<Types&, Parameters> && ...) || is_exact() ||
                         (deduces<I, Types, Parameters>() || ...)) {
      return !(takes<I, Unpassable>() || ...);
    } else {
      return false;
    }
  }
  template <std::size_t kAt, class T, class Parameter>
  static constexpr bool deduces() {
    if constexpr (std::is_scalar_v<Parameter> && !std::is_same_v<T, Parameter>) {
      return takes<kAt, Exactly<T>>();
    } else {
      return false;
    }
  }
};

template <std::size_t kAt, class Keeper>
struct Kept {
  Keeper keeper;
};

template <class Call, class... Arguments>
class ClosureByName final : public Closure, Arguments... {
 public:
  template <class... Given>
  ClosureByName(const Call& call, [[maybe_unused]] int& unconverted, Given&&... given)
      : Arguments{{std::forward<Given>(given), unconverted}}..., call_(call) {}
  void run() const override { call_(Arguments::keeper.get()...); }

 private:
  Call call_;
};

template <class Resolve, class Call, std::size_t... I, class... Arguments>
Closure* enclose_by_name(const Call& call, std::index_sequence<I...> /*positions*/,
                         Arguments&&... arguments) {
  using Choice [[maybe_unused]] = CallOf<Resolve, Call, std::decay_t<Arguments>...>;
  int unconverted = 0;
  Closure* closure =
      new ClosureByName<Call, Kept<I, typename Choice::template Keeper<I, Arguments>>...>(
          call, unconverted, std::forward<Arguments>(arguments)...);
  if (unconverted != 0) dry_run(closure);
  return closure;
}

/// A number in braces, which is no longer a constant and so must not count as narrowed.
template <class T>
struct Number {
  T value;

  template <class To, class = std::enable_if_t<std::is_arithmetic_v<To> || std::is_same_v<To, T>>>
  operator To() const {
    return static_cast<To>(value);
  }
};

/// What the rewriter puts in the braces of an argument, for a value that the host has computed.
template <class T>
decltype(auto) element(T& value) {
  if constexpr (std::is_arithmetic_v<T> ||
                (std::is_enum_v<T> && std::is_convertible_v<T, std::size_t>)) {
    return Number<std::remove_cv_t<T>>{value};
  } else {
    return (value);
  }
}

}  // namespace anyshmem::detail::cpu
