#include "kernels/point_kernels.hpp"

#include <hip/hip_runtime.h>

#include <anyshmem/detail/ops/rma.hpp>
#include <anyshmem/detail/ops/strided.hpp>
#include <anyshmem/detail/ops/wait.hpp>

#include "backend/launch.hpp"
#include "kernels/permit_checks.hpp"

namespace anyshmem::detail::kernels {
namespace {

ANYSHMEM_KERNEL word_kernel(Permit permit, CallName name, void* dest, std::uint64_t word,
                            unsigned width, int pe) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  with_widest_word(width, [&](auto kind) {
    using Word = decltype(kind);
    detail::put_word(Thread{}, {name.text}, static_cast<Word*>(dest), Word(word), pe);
  });
}

ANYSHMEM_KERNEL strided_kernel(Permit permit, CallName name, bool puts, Strided blocks, int pe) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  const std::size_t share = (blocks.n_blocks + device::group_count() - 1) / device::group_count();
  const std::size_t first = smaller(share * device::group_rank(), blocks.n_blocks);
  blocks.n_blocks = smaller(share, blocks.n_blocks - first);
  blocks.dest = static_cast<std::byte*>(blocks.dest) + first * blocks.dest_stride * blocks.each;
  blocks.source =
      static_cast<const std::byte*>(blocks.source) + first * blocks.source_stride * blocks.each;
  puts ? put_strided(Workgroup{}, {name.text}, blocks, pe)
       : get_strided(Workgroup{}, {name.text}, blocks, pe);
}

template <class T>
ANYSHMEM_DEVICE_INLINE void await_as(Call call, const Condition<std::uint64_t>& any) {
  await(
      Thread{}, call, WaitMode::kWait, Quorum::kAll,
      Condition<T>{reinterpret_cast<const T*>(any.variables), any.count, any.left_out,
                   any.comparison, T(any.value), reinterpret_cast<const T*>(any.values), nullptr});
}

ANYSHMEM_KERNEL await_kernel(Permit permit, CallName name, AnyCondition any) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  const auto among = [&](auto... kinds) {
    ((sizeof kinds == any.width && std::is_signed_v<decltype(kinds)> == any.is_signed
          ? await_as<decltype(kinds)>({name.text}, any.condition)
          : void()),
     ...);
  };
  among(std::int16_t{}, std::uint16_t{}, std::int32_t{}, std::uint32_t{}, std::int64_t{},
        std::uint64_t{});
}

}  // namespace

void put_word(const CallName& name, void* dest, std::uint64_t word, unsigned width, int pe,
              const StreamCall& queue) {
  launch(word_kernel, {1, 1}, queue.stream, queue.permit, name, dest, word, width, pe);
}

void move_strided(const CallName& name, bool puts, const Strided& blocks, int pe, unsigned groups,
                  const StreamCall& queue) {
  launch(strided_kernel, {groups, kThreads}, queue.stream, queue.permit, name, puts, blocks, pe);
}

void await_all(const CallName& name, const AnyCondition& condition, const StreamCall& queue) {
  launch(await_kernel, {1, 1}, queue.stream, queue.permit, name, condition);
}

}  // namespace anyshmem::detail::kernels
