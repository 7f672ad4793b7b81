// What the runtime tells the code that communicates: the job, and its allocations.
#pragma once

#include <anyshmem/abi/command.hpp>
#include <anyshmem/abi/team.hpp>
#include <anyshmem/abi/version.hpp>

namespace anyshmem::detail {

struct Allocations;
struct Mailbox;
struct HostStatus;
struct DeviceWaitState;
struct TraceLog;

/// The facts of a job, fixed from init to finalize. Kernels and the host each have a copy in their
/// own memory.
struct Job {
  int my_pe;
  int n_pes;
  bool one_gpu;  ///< Every PE that a chain of mappings leads to has its heap in our GPU's memory.
  /// The job is one node, so that no call leaves work with the proxy when it returns.
  bool all_direct;
  bool has_proxy;
  /// Set for the host beside a GPU, whose kernels have a ring of their own: a call lasts until the
  /// proxy has read it, so that a kernel launched afterwards cannot overtake it.
  bool hands_over;
  bool strict;  ///< Whether to make the checks that rocSHMEM does not.
  /// Whether a kernel's puts and gets may name any memory of its own PE, as NVSHMEM lets them.
  bool own_pe_is_all_memory;
  std::byte* window;
  std::uint64_t heap_begin;  ///< As in Allocations, which a GPU would have to read over its link.
  std::uint64_t heap_bytes;
  const std::int64_t* peer_offsets;  ///< To each PE, as puts and gets should go.
  const std::int64_t* mapped;        ///< The same, but never diverted by chaos mode.
  /// As `peer_offsets`, but kUnmapped also where the owner of a heap must perform its atomics.
  const std::int64_t* atomic_offsets;
  Team* predefined[kPredefinedTeams];  ///< In the order of their handles.
  Ring* ring;
  RingTail* tail;
  std::uint32_t* contexts_made;
  const Allocations* allocations;
  Mailbox* mailbox;  ///< These three serve kernels on a GPU.
  HostStatus* host_status;
  DeviceWaitState* wait_state;
  std::uint64_t report_ns;
  std::uint64_t timeout_ns;
  TraceLog* log;
};

inline constexpr unsigned kNearPes = 64;

/// The hottest fields of the Job, which a GPU reads from constant memory. The default is valid: a
/// module that nobody filled in finds the Job through its context, and uses the widest fences.
struct State {
  /// First in every release. A module shows the version of its headers here.
  Version version = kVersion;
  const Job* job;
  Team* world;
  int my_pe;
  int n_pes;
  unsigned n_near;
  bool one_gpu;
  bool all_direct;
  bool chaos;
  std::uint32_t job_serial;  ///< Counts this process's jobs, from 1.
  std::int64_t peer_offsets[kNearPes];
  std::int64_t atomic_offsets[kNearPes];
};

/// The live allocations in address order, for argument checks. It is in host memory.
struct Allocations {
  static constexpr std::uint64_t kCapacity = 1 << 14;
  struct Extent {
    std::uint64_t begin;
    std::uint64_t end;
  };
  Extent heap;            ///< The addresses reserved for it.
  std::uint64_t version;  ///< Odd while the host changes the table.
  std::uint64_t count;    ///< With too many to list, one extent covers them all.
  Extent live[kCapacity];
};

}  // namespace anyshmem::detail
