// The kernels of dispatch and combine. Each serves every mode, format and path.
#include "kernels/channel.hpp"
#include "kernels/experts/counting.hpp"
#include "kernels/experts/dispatch_receive.hpp"
#include "kernels/experts/dispatch_send.hpp"
#include "kernels/experts/replies.hpp"

namespace anyshmem::detail::experts {
namespace {

#define ANYSHMEM_EXPERT_KERNEL __global__ __launch_bounds__(kMostThreads, 1) void

ANYSHMEM_EXPERT_KERNEL dispatch_kernel(ANYSHMEM_IN_PLACE const Dispatch call) {
  __shared__ Batch batch;
  __shared__ union {
    Bitmaps bitmaps;
    Ranges ranges;
  } tables;
  if (!enter(call.permit)) return;
  blockIdx.x < call.senders ? send_dispatch(call, batch, tables.bitmaps)
                            : receive_dispatch(call, batch, tables.ranges);
}

ANYSHMEM_EXPERT_KERNEL combine_kernel(ANYSHMEM_IN_PLACE const Combine call) {
  __shared__ Batch batch;
  if (!enter(call.permit)) return;
  blockIdx.x < call.senders ? send_combine(call, batch) : receive_combine(call, batch);
}

ANYSHMEM_EXPERT_KERNEL reply_kernel(ANYSHMEM_IN_PLACE const Combine call) {
  __shared__ Batch batch;
  if (enter(call.permit)) send_replies(call, batch);
}

ANYSHMEM_EXPERT_KERNEL await_kernel(ANYSHMEM_IN_PLACE const Round round) {
  if (!enter(round.permit)) return;
  const std::uint64_t flag = device::load_relaxed(&round.buffer.progress->flags[round.lane]);
  if (round.has_replies) return await_replies(round, flag);
  await_flags(round, flag);
}

ANYSHMEM_EXPERT_KERNEL count_kernel(ANYSHMEM_IN_PLACE const Count call) { exchange_counts(call); }

ANYSHMEM_EXPERT_KERNEL layout_kernel(ANYSHMEM_IN_PLACE const Layout call) {
  if (kernels::holds(call.permit)) count_locally(call);
}

ANYSHMEM_EXPERT_KERNEL mask_kernel(Buffer buffer, Permit permit, unsigned begin, unsigned end,
                                   bool masked, std::int32_t* masks) {
  if (!kernels::holds(permit)) return;
  if (masked && threadIdx.x == 0) buffer.progress->has_masked = 1;
  if (!masked && begin != end && threadIdx.x == 0) catch_up(buffer);
  for (unsigned rank = threadIdx.x; rank < buffer.size; rank += blockDim.x) {
    if (rank >= begin && rank < end) buffer.peers[rank].mask = masked ? Mask::kOurs : Mask::kNone;
    if (masks != nullptr) masks[rank] = buffer.peers[rank].mask != Mask::kNone ? 1 : 0;
  }
}

}  // namespace

using kernels::launch;

void queue(const Dispatch& call, unsigned groups, unsigned threads, void* stream) {
  launch(dispatch_kernel, {groups, threads, true}, stream, call);
}
void queue(const Combine& call, unsigned groups, unsigned threads, void* stream) {
  launch(combine_kernel, {groups, threads, true}, stream, call);
}
void reply(const Combine& call, void* stream) {
  launch(reply_kernel, {call.replying.groups, call.replying.threads, true}, stream, call);
}
void await(const Round& round, void* stream) {
  launch(await_kernel, {1, 2 * kStrand, true}, stream, round);
}
void count(const Count& call, void* stream) {
  launch(count_kernel, kernels::kOneGroup, stream, call);
}
void lay_out(const Layout& call, unsigned groups, void* stream) {
  launch(layout_kernel, {groups, kMostThreads}, stream, call);
}
void update_masks(const Buffer& buffer, const Permit& permit, unsigned begin, unsigned end,
                  bool masked, std::int32_t* masks, void* stream) {
  launch(mask_kernel, kernels::kOneGroup, stream, buffer, permit, begin, end, masked, masks);
}

void* own_stream() { return hipStreamPerThread; }

bool has_finished(void* stream) {
  const hipError_t result = hipStreamQuery(static_cast<hipStream_t>(stream));
  if (result != hipErrorNotReady) check_hip(result, "the stream has failed");
  return result == hipSuccess;
}

}  // namespace anyshmem::detail::experts
