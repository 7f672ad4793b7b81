// The macros that define one function of a dialect. The families of calls beside this file are made
// of them, and pass these arguments on:
//
//   D  names the dialect, whose macros start with it:
//        D_THREAD(ctx, type, name), D_WAVE, D_WORKGROUP, D_STREAM   paste a function's name
//        D_TEAM, D_CTX, D_COUNT              are the types of a team, a context and a count
//        D_READ                              is `const` or nothing, for the variables of a wait
//        D_INLINES                           is whether relocatable code has its collectives inline
//        D_NBI                               is the Completion of a non-blocking transfer
//        D_TEAM_OF(team), D_CTX_OF(ctx), D_CMP_OF(cmp), D_SIGNAL_OF(op)   give the core's values
//   F  is the form: ANYSHMEM_PLAIN, ANYSHMEM_ON_CTX, or ANYSHMEM_TWINS for both.
//   L  is the linkage: ANYSHMEM_TEMPLATE, _GENERIC, _FUNCTION or _C_FUNCTION.
//   N  is one of the dialect's four macros for names.
//
// A body may use `call`, and `T` for the type of the row.
#pragma once

#include <anyshmem/detail/typed/types.h>

#include <anyshmem/detail/typed/values.hpp>

#if !defined(__CUDACC__) && !defined(__HIP__)
namespace anyshmem::detail {
/// A unit without GPU code has no State to fill in, but the library still checks its version.
static const Module this_module(kVersion, nullptr);
}  // namespace anyshmem::detail
#endif

// clang-format off
#define ANYSHMEM_LIST(...) __VA_ARGS__
#define ANYSHMEM_COMMA() ,
#define ANYSHMEM_NO_COMMA()

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ANYSHMEM_KEEP_FRAME
#else
#define ANYSHMEM_KEEP_FRAME const detail::KeptFrame kept;
#endif
#define ANYSHMEM_BODY(name, context, ...) \
  ANYSHMEM_KEEP_FRAME const detail::Call call{name, context}; return __VA_ARGS__;

#define ANYSHMEM_ONE_TEMPLATE(P, head, name, parameters, comma, context, ...) \
  template <P> head name parameters { ANYSHMEM_BODY(__func__, context, __VA_ARGS__) }

// In a GPU's checked code, a template that kernels call is two. The first takes the caller's place
// as default arguments. The second has the plain signature, for a pointer or explicit template
// arguments. Every other call prefers the first: under nvcc because of the second's empty pack, and
// under clang because of the attribute.
#if defined(ANYSHMEM_CHECK) && (defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__))
#if defined(__NVCC__)
#define ANYSHMEM_PREFERRED
#else
#define ANYSHMEM_PREFERRED __attribute__((enable_if(true, "")))
#endif
#define ANYSHMEM_KERNEL_TEMPLATE(P, head, name, parameters, comma, context, ...) \
  template <int = 0, P> head name(ANYSHMEM_LIST parameters comma() detail::NoArgument = {}, \
      const char* file = __builtin_FILE(), int line = __builtin_LINE()) ANYSHMEM_PREFERRED { \
    const detail::Site site{detail::Site::kMark, line, __func__, file}; \
    ANYSHMEM_BODY(&site.mark, context, __VA_ARGS__) } \
  template <P, class... None> head name(ANYSHMEM_LIST parameters comma() None...) { \
    ANYSHMEM_BODY(__func__, context, __VA_ARGS__) }
#else
#define ANYSHMEM_KERNEL_TEMPLATE ANYSHMEM_ONE_TEMPLATE
#endif

// The linkages. A template's parameter defaults to the row's type, so the compiler does no work for
// the thousands of names that a program leaves unused. A generic one, for the row (T, ), deduces it.
#define ANYSHMEM_TEMPLATE(type, ...) ANYSHMEM_KERNEL_TEMPLATE(class T = type, __VA_ARGS__)
#define ANYSHMEM_GENERIC(type, ...) ANYSHMEM_KERNEL_TEMPLATE(class T, __VA_ARGS__)
#define ANYSHMEM_FUNCTION(type, head, name, parameters, comma, context, ...) \
  head name parameters { using T [[maybe_unused]] = type; ANYSHMEM_BODY(__func__, context, __VA_ARGS__) }
#define ANYSHMEM_C_FUNCTION(...) extern "C" { ANYSHMEM_FUNCTION(__VA_ARGS__) }

// The same for calls that only the host makes.
#define ANYSHMEM_TEMPLATE_ON_HOST(type, ...) ANYSHMEM_ONE_TEMPLATE(class T = type, __VA_ARGS__)
#define ANYSHMEM_GENERIC_ON_HOST(type, ...) ANYSHMEM_ONE_TEMPLATE(class T, __VA_ARGS__)
#define ANYSHMEM_FUNCTION_ON_HOST ANYSHMEM_FUNCTION
#define ANYSHMEM_C_FUNCTION_ON_HOST ANYSHMEM_C_FUNCTION

// The forms. `n` is the type's part of the name.
#define ANYSHMEM_PLAIN(D, L, N, type, n, head, name, parameters, ...) \
  L(type, head, N(, n, name), parameters, ANYSHMEM_COMMA, detail::Context::kDefault, __VA_ARGS__)
#define ANYSHMEM_ON_CTX(D, L, N, type, n, head, name, parameters, ...) \
  L(type, head, N(_ctx, n, name), (D##_CTX ctx, ANYSHMEM_LIST parameters), ANYSHMEM_COMMA, \
    D##_CTX_OF(ctx), __VA_ARGS__)
#define ANYSHMEM_TWINS(...) ANYSHMEM_PLAIN(__VA_ARGS__) ANYSHMEM_ON_CTX(__VA_ARGS__)

// The same for calls with no parameters of their own.
#define ANYSHMEM_PLAIN_NULLARY(D, L, N, type, head, name, ...) \
  L(type, head, N(, , name), (), ANYSHMEM_NO_COMMA, detail::Context::kDefault, __VA_ARGS__)
#define ANYSHMEM_TWINS_NULLARY(D, L, N, type, head, name, ...) \
  ANYSHMEM_PLAIN_NULLARY(D, L, N, type, head, name, __VA_ARGS__) \
  L(type, head, N(_ctx, , name), (D##_CTX ctx), ANYSHMEM_COMMA, D##_CTX_OF(ctx), __VA_ARGS__)

/// Applies X(N, side, group, D, ...) to the three kinds of caller.
#define ANYSHMEM_SCOPES(X, D, ...) X(D##_THREAD, ANYSHMEM_INLINE, detail::Caller, D, __VA_ARGS__) \
  X(D##_WAVE, ANYSHMEM_DEVICE_INLINE, detail::Wave, D, __VA_ARGS__) \
  X(D##_WORKGROUP, ANYSHMEM_DEVICE_INLINE, detail::Workgroup, D, __VA_ARGS__)
// clang-format on
