// The macros that define one function of the interface. Its body may use `call`.
#pragma once

#include <rocshmem/types.hpp>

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

/// Make rocshmem_<name>, rocshmem_ctx_<name>, or both.
#define ANYSHMEM_CALL(head, name, parameters, ...) \
  head rocshmem_##name parameters { ANYSHMEM_BODY(__func__, ROCSHMEM_CTX_DEFAULT, __VA_ARGS__) }
#define ANYSHMEM_CTX_CALL(head, name, parameters, ...) \
  head rocshmem_ctx_##name(rocshmem_ctx_t ctx, ANYSHMEM_LIST parameters) { \
    ANYSHMEM_BODY(__func__, ctx, __VA_ARGS__) }
#define ANYSHMEM_CALLS(head, name, parameters, ...) \
  ANYSHMEM_CALL(head, name, parameters, __VA_ARGS__) \
  ANYSHMEM_CTX_CALL(head, name, parameters, __VA_ARGS__)

// A template over P that kernels call. In a GPU's checked code it is two. The first takes the
// caller's place as default arguments. The second has the plain signature, for a pointer or explicit
// template arguments. It loses every other call: to nvcc by its empty pack, and to clang by the
// other's attribute.
#if defined(ANYSHMEM_CHECK) && (defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__))
#if defined(__NVCC__)
#define ANYSHMEM_PREFERRED
#else
#define ANYSHMEM_PREFERRED __attribute__((enable_if(true, "")))
#endif
#define ANYSHMEM_DEFINE_TEMPLATE(P, head, name, parameters, comma, context, ...) \
  template <int = 0, P> head name(ANYSHMEM_LIST parameters comma() detail::NoArgument = {}, \
      const char* file = __builtin_FILE(), int line = __builtin_LINE()) ANYSHMEM_PREFERRED { \
    const detail::Site site{detail::Site::kMark, line, __func__, file}; \
    ANYSHMEM_BODY(&site.mark, context, __VA_ARGS__) } \
  template <P, class... None> head name(ANYSHMEM_LIST parameters comma() None...) { \
    ANYSHMEM_BODY(__func__, context, __VA_ARGS__) }
#else
#define ANYSHMEM_DEFINE_TEMPLATE(P, head, name, parameters, comma, context, ...) \
  template <P> head name parameters { ANYSHMEM_BODY(__func__, context, __VA_ARGS__) }
#endif

#define ANYSHMEM_TEMPLATE(P, head, name, parameters, ...) \
  ANYSHMEM_DEFINE_TEMPLATE(P, head, rocshmem_##name, parameters, ANYSHMEM_COMMA, \
      ROCSHMEM_CTX_DEFAULT, __VA_ARGS__)
#define ANYSHMEM_CTX_TEMPLATE(P, head, name, parameters, ...) \
  ANYSHMEM_DEFINE_TEMPLATE(P, head, rocshmem_ctx_##name, \
      (rocshmem_ctx_t ctx, ANYSHMEM_LIST parameters), ANYSHMEM_COMMA, ctx, __VA_ARGS__)
#define ANYSHMEM_TEMPLATES(P, head, name, parameters, ...) \
  ANYSHMEM_TEMPLATE(P, head, name, parameters, __VA_ARGS__) \
  ANYSHMEM_CTX_TEMPLATE(P, head, name, parameters, __VA_ARGS__)
// clang-format on
