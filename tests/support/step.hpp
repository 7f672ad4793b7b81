// One call of the interface as plain data, and the three ways to make it. See script.hpp.
#pragma once

#include "support/job.hpp"

namespace anyshmem::test {

enum class Scope { kHost, kThread, kWave, kWorkGroup, kStream };

/// Who makes a call.
struct Group {
  Scope scope;
  int threads = 1;
};

// X(name, type, type and operation as the interface spells them). Every instance costs compile
// time, so only the first list is compiled for threads and waves.
#define ANYSHMEM_TEST_REDUCTIONS_OF_EVERY_SCOPE(X) \
  X(kIntSum, int, int_sum)                         \
  X(kFloatSum, float, float_sum)
#define ANYSHMEM_TEST_OTHER_REDUCTIONS(X) \
  X(kShortXor, short, short_xor)          \
  X(kLongMin, long, long_min)             \
  X(kDoubleProd, double, double_prod)     \
  X(kHalfSum, __half, half_sum)           \
  X(kBfloat16Sum, __hip_bfloat16, bfloat16_sum)

enum class Reduction {
  kIntSum,
  kFloatSum,
  kShortXor,
  kLongMin,
  kDoubleProd,
  kHalfSum,
  kBfloat16Sum
};

/// The interpreter dispatches on ranges of these, so calls of a kind stand together.
enum class Call {
  kStore,
  kLoad,
  kDawdle,
  kCreateContext,
  kDestroyContext,
  kPut,
  kPutNbi,
  kGet,
  kGetNbi,
  kPutSignal,
  kPutSignalNbi,
  kP,
  kAtomicSet,
  kAtomicAdd,
  kFence,
  kFencePe,
  kQuietPe,
  kQuiet,
  kWaitUntil,
  kPollTest,
  kPollSignal,
  kBarrierAll,
  kSyncAll,
  kBarrier,
  kSync,
  kBroadcast,
  kAlltoall,
  kAlltoallv,
  kFcollect,
  kReduce,
  kReduceScatter,
};

struct Step {
  Call call;
  void* dest = nullptr;
  const void* source = nullptr;
  std::size_t count = 0;
  int pe = 0;
  rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
  std::uint64_t* word = nullptr;
  std::uint64_t value = 0;
  int signal_op = ROCSHMEM_SIGNAL_SET;
  Reduction reduction = Reduction::kIntSum;
  std::size_t data_offset = 0;  ///< Of the step's own bytes in the script's data.
};

/// A store or load and its bytes in the script's data are equally aligned to this.
inline constexpr std::size_t kGranule = 16;

void perform_on_host(const std::vector<Step>& steps, std::uint8_t* data);
void perform_on_stream(const std::vector<Step>& steps, std::uint8_t* data, hipStream_t stream);
void perform_in_kernel(Group group, const Step* steps, std::size_t count, std::uint8_t* data,
                       hipStream_t stream);

}  // namespace anyshmem::test
