// rocSHMEM's own declarations, which ANYSHMEM_AS_ROCSHMEM selects. Typed calls are plain functions,
// a team is a pointer, and a context is a structure. Both hold the bits of the core's handles.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include <anyshmem/detail/typed/define.hpp>

// Programs count on the runtime header of AMD's HIP for this one.
#include <algorithm>

#define ROCSHMEM_UNIQUE_ID_BYTES 128
#define ATTR_NO_INLINE

// A GPU's variable, which a program that loads a module can find in it by its plain name.
#if defined(__HIP__)
#define ANYSHMEM_ROC_SYMBOL(space) inline space __attribute__((visibility("default")))
#else
#define ANYSHMEM_ROC_SYMBOL(space) [[maybe_unused]] static space
#endif

// clang-format off
#define ANYSHMEM_ROC_VARIABLES(writable, constant) \
  writable rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT{(void*)1, (void*)1}; \
  constant rocshmem_ctx_t ROCSHMEM_CTX_INVALID{}; \
  constant rocshmem_team_t ROCSHMEM_TEAM_WORLD = (rocshmem_team_t)1; \
  constant rocshmem_team_t ROCSHMEM_TEAM_SHARED = (rocshmem_team_t)2; \
  constant rocshmem_team_t ROCSHMEM_TEAM_NODE = (rocshmem_team_t)3; \
  constant rocshmem_team_t ROCSHMEM_TEAM_SAME_LOCAL_RANK = (rocshmem_team_t)4;
// clang-format on

namespace anyshmem::rocshmem_names {

using rocshmem_team_t = std::uint64_t*;
constexpr rocshmem_team_t ROCSHMEM_TEAM_INVALID = nullptr;  // NOLINT(misc-misplaced-const)
constexpr std::size_t ROCSHMEM_SYNC_VALUE = 0;

struct rocshmem_ctx {
  void* ctx_opaque;
  void* team_opaque;  ///< Equal in the contexts of one team.

  ANYSHMEM_BOTH bool operator==(const rocshmem_ctx& other) const {
    return ctx_opaque == other.ctx_opaque && team_opaque == other.team_opaque;
  }
  ANYSHMEM_BOTH bool operator!=(const rocshmem_ctx& other) const { return !(*this == other); }
};
using rocshmem_ctx_t = rocshmem_ctx;

namespace host {
ANYSHMEM_ROC_VARIABLES(inline, inline)
}

#if defined(__CUDACC__) || defined(__HIP__)
namespace device {
extern "C" {
ANYSHMEM_ROC_VARIABLES(ANYSHMEM_ROC_SYMBOL(__device__), ANYSHMEM_ROC_SYMBOL(__constant__))
}
}  // namespace device
#else
namespace device = host;
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
using namespace device;  // NOLINT(google-build-using-namespace)
#else
using namespace host;  // NOLINT(google-build-using-namespace)
#endif

/// In rocSHMEM, an array of contexts that kernels use without creating them. A context needs no
/// memory here, so every index is valid.
struct ReadyContexts {
  ANYSHMEM_BOTH rocshmem_ctx_t operator[](std::size_t /*index*/) const {
    return ROCSHMEM_CTX_DEFAULT;
  }
};
[[maybe_unused]] static __device__ const ReadyContexts rocshmem_ctx_array{};

}  // namespace anyshmem::rocshmem_names

namespace anyshmem::detail {

ANYSHMEM_INLINE TeamHandle from_rocshmem(rocshmem_names::rocshmem_team_t team) {
  return TeamHandle(address_of(team));
}

ANYSHMEM_INLINE Context from_rocshmem(rocshmem_names::rocshmem_ctx_t ctx) {
  return Context(address_of(ctx.ctx_opaque));
}

ANYSHMEM_INLINE rocshmem_names::rocshmem_team_t to_rocshmem(TeamHandle team) {
  return pointer_to<std::uint64_t>(std::uint64_t(team));
}

ANYSHMEM_INLINE rocshmem_names::rocshmem_ctx_t to_rocshmem(Context context) {
  const auto bits = std::uint64_t(context);
  return {pointer_to(bits), pointer_to((bits & kWorldNumbering) != 0 ? 1 : bits & kRecordBits)};
}

/// Passes the core a pointer to its own kind of handle, and stores the result at the end of the
/// statement. It does not read the program's handle, which may be uninitialized.
template <class Handle>
class ConvertedResult {
 public:
  using Core = decltype(from_rocshmem(Handle{}));

  ANYSHMEM_INLINE explicit ConvertedResult(Handle* result, Core first = {})
      : result_(result), core_(first) {}
  ConvertedResult(const ConvertedResult&) = delete;
  ConvertedResult& operator=(const ConvertedResult&) = delete;
  ANYSHMEM_INLINE ~ConvertedResult() {
    if (result_ != nullptr) *result_ = to_rocshmem(core_);
  }

  ANYSHMEM_INLINE Core* get() { return result_ != nullptr ? &core_ : nullptr; }

 private:
  Handle* result_;
  Core core_;
};

/// A module that nobody has prepared works from the value that the program has written into its
/// ROCSHMEM_CTX_DEFAULT.
ANYSHMEM_INLINE Context or_written_default(Context context) {
  if (!device::kIsGpu || context != Context::kDefault || state().job != nullptr) return context;
  return Context(address_of(rocshmem_names::ROCSHMEM_CTX_DEFAULT.ctx_opaque) | kWorldNumbering);
}

}  // namespace anyshmem::detail

// clang-format off
#define ANYSHMEM_ROC_FUNCTION(type, head, name, parameters, comma, context, ...) \
  ANYSHMEM_FUNCTION(type, head, name, parameters, comma, detail::or_written_default(context), __VA_ARGS__)
// clang-format on
#define ANYSHMEM_ROC_FUNCTION_ON_HOST ANYSHMEM_FUNCTION
#define ANYSHMEM_ROC_LINKAGE ANYSHMEM_ROC_FUNCTION
#define ANYSHMEM_ROC_COUNT int
#define ANYSHMEM_ROC_STARTS_MPI true
#define ANYSHMEM_ROC_WAVE_RESULT int
#define ANYSHMEM_ROC_TEAM_OF(team) detail::from_rocshmem(team)
#define ANYSHMEM_ROC_CTX_OF(ctx) detail::from_rocshmem(ctx)
#define ANYSHMEM_ROC_OUT(handle) detail::ConvertedResult(handle).get()
