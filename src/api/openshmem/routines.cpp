// Defines the routines of <shmem.h> from their table.
#include <anyshmem/openshmem/routines.h>

#include "api/openshmem/collectives.hpp"
#include "api/openshmem/elements.hpp"
#include "api/openshmem/lifecycle.hpp"
#include "api/openshmem/lock.hpp"
#include "api/openshmem/teams.hpp"
#include "api/services.hpp"

// Hints and work arrays go unused.
#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace anyshmem::detail::openshmem {

static_assert(SHMEM_CMP_EQ == kEqual && SHMEM_CMP_NE == kNotEqual && SHMEM_CMP_GT == kGreater &&
              SHMEM_CMP_GE == kGreaterEqual && SHMEM_CMP_LT == kLess && SHMEM_CMP_LE == kLessEqual);
static_assert(SHMEM_SIGNAL_SET == Signal::kSet && SHMEM_SIGNAL_ADD == Signal::kAdd);

/// The context of the routines that have no parameter of this name.
constexpr Context ctx = Context::kDefault;
constexpr Context unwrap(Context context) { return context; }

// The routine proper has the profiling name, and the usual name is a weak alias of it.
#define ANYSHMEM_DEFINE(result, stem, type, name, parameters, ...)    \
  extern "C" ANYSHMEM_EXPORT result p##stem##type##name parameters {  \
    [[maybe_unused]] const Call call{#stem #type #name, unwrap(ctx)}; \
    return static_cast<result>(__VA_ARGS__);                          \
  }                                                                   \
  extern "C" ANYSHMEM_EXPORT result stem##type##name parameters       \
      __attribute__((weak, alias("p" #stem #type #name)));

ANYSHMEM_C_ROUTINES(ANYSHMEM_DEFINE)
ANYSHMEM_C_UNTYPED_WAITS(ANYSHMEM_DEFINE)
ANYSHMEM_C_EXTENSIONS(ANYSHMEM_DEFINE)

}  // namespace anyshmem::detail::openshmem
