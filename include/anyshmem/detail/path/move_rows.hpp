// Rows to or from a peer, by either path. With Source::kOwn they are put, and with kPeer fetched.
#pragma once

#include <anyshmem/detail/base/rows.hpp>
#include <anyshmem/detail/path/choice.hpp>

namespace anyshmem::detail {

/// Each row is a command, so a GPU's threads submit different ones at the same time.
template <Source kSource>
ANYSHMEM_OUTLINE void proxied_rows(Threads threads, Call call, Target remote,
                                   const std::byte* local, Rows rows, Completion completion) {
  constexpr bool kPuts = kSource == Source::kOwn;
  share_out(threads, rows.count, 1, [&](Threads some, std::size_t k) {
    proxied_transfer(some, call, kPuts ? Opcode::kPut : Opcode::kGet,
                     remote + k * (kPuts ? rows.dest_step : rows.source_step),
                     local + k * (kPuts ? rows.source_step : rows.dest_step), rows.bytes,
                     completion);
  });
}

/// By `threads` of the group. `local` is written only by a get.
template <Source kSource, class G>
ANYSHMEM_INLINE void move_rows([[maybe_unused]] G group, Threads threads, Call call,
                               PeerAddress remote, const void* local, const Rows& rows,
                               Completion completion) {
  if (rows.count == 0 || rows.bytes == 0) return;
  auto* here = static_cast<std::byte*>(const_cast<void*>(local));
  if constexpr (device::kIsGpu) {
    if (!remote.is_direct()) {
      proxied_rows<kSource>(threads, call, remote.remote(call), here, rows, completion);
    } else if constexpr (kSource == Source::kOwn) {
      copy_rows<kSource>(threads, remote.direct(), here, rows);
    } else {
      copy_rows<kSource>(threads, here, remote.direct(), rows);
    }
  } else if constexpr (!std::is_base_of_v<Thread, G>) {
    if (threads.index == 0) {
      move_rows<kSource>(Thread{}, threads, call, remote, local, rows, completion);
    }
  } else {
    for (std::size_t k = 0; k < rows.count; ++k) {
      const std::size_t to = k * rows.dest_step;
      const std::size_t from = k * rows.source_step;
      if constexpr (kSource == Source::kOwn) {
        move_to(group, call, remote + to, here + from, rows.bytes, completion);
      } else {
        move_from(group, call, here + to, remote + from, rows.bytes, completion);
      }
    }
  }
}

/// A blocking transfer of `count` rows of `bytes` each, which `move(completion)` starts. Through
/// the proxy they share one round trip; a put of short rows needs none, since its commands hold the
/// data. It synchronizes the group.
template <Source kSource, class G, class Move>
ANYSHMEM_INLINE void move_and_complete(G group, Call call, PeerAddress remote, std::size_t count,
                                       std::size_t bytes, Move move) {
  const bool blocks = count <= 1 || (kSource == Source::kOwn && bytes <= kShortCopyBytes &&
                                     GroupAccess<G>::reaches_buffers());
  move(blocks ? Completion::kBlocking : Completion::kAtQuiet);
  blocks ? group.sync() : complete_moves(group, call, remote);
}

}  // namespace anyshmem::detail
