// What the runtime tells the code that communicates: the job, its teams, and their handles.
#pragma once

#include <anyshmem/core/command.hpp>
#include <anyshmem/device/word.hpp>

namespace anyshmem::detail {

/// A context is the address of its team's record with a serial number in the spare bits. It needs
/// no memory of its own, so there is no pool to run out of.
enum class Context : std::uint64_t { kInvalid = 0, kDefault = 1 };

/// Apart from these four, the address of the team's record under a generation count.
enum class TeamHandle : std::uint64_t { kInvalid = 0, kWorld = 1, kShared = 2, kMachine = 3 };

inline constexpr std::uint64_t kRecordBits = 0x0000'ffff'ffff'ff00;
inline constexpr unsigned kSerialShift = 48;

/// Set in a context whose PE numbers are the world's, to save looking them up.
inline constexpr std::uint64_t kWorldNumbering = 1;

/// What a captured call needs, and no longer exists when its graph is replayed.
enum class Gone : std::uint32_t { kNothing, kJob, kTeam, kMemory };

/// The public call being served.
struct Call {
  const char* name;
  Context context = Context::kDefault;
};

/// A peer's window lies at some distance from ours. This one says that it is not mapped here.
inline constexpr std::int64_t kUnmapped = 1;

/// A place in some PE, ready for either path.
struct Target {
  std::byte* direct;     ///< Null if only the proxy can reach it.
  std::uint64_t offset;  ///< For the proxy.
  int pe;                ///< In the world.

  ANYSHMEM_BOTH Target operator+(std::uint64_t bytes) const {
    return {direct != nullptr ? direct + bytes : nullptr, offset + bytes, pe};
  }
};

struct Job;

struct Member {
  Target record;          ///< The member's own Team.
  std::int64_t distance;  ///< To its heap, or kUnmapped.
};

/// A team, as one member sees it. Each member keeps two, so that collectives of the host and of
/// kernels can overlap. The tables behind it lie at the same offsets for every member.
struct alignas(256) Team {
  std::uint32_t epoch;  ///< Of the next round. Every collective is one or more rounds.
  int size;
  int rank;
  int n_nodes;  ///< A node is a set of PEs that map each other's memory.
  std::uint32_t slot_words;
  std::uint32_t inbox_at;
  std::uint32_t entered;  ///< The last round begun across nodes. Read only to explain a stall.
  int node;
  int local_rank;
  std::uint32_t directory_at;
  std::uint32_t scratch_at;
  std::uint32_t scratch_bytes;
  std::uint32_t in_use;  ///< Whether a caller in checked code is inside a collective.
  bool shares_gpu;       ///< The members form one node, and their heaps lie in one GPU's memory.
  TeamHandle handle;     ///< kInvalid once destroyed.
  const Job* job;
  std::uint32_t distances_at;
  std::uint32_t finished;  ///< How many of the calls that were queued on streams have ended.
  std::uint64_t next_set;  ///< In the world's host record: where the list of active sets starts.

  template <class T>
  ANYSHMEM_BOTH T* at(std::uint64_t offset) const {
    // By pointer arithmetic, which keeps what the compiler knows of the address space.
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(const_cast<Team*>(this)) + offset);
  }
  [[nodiscard]] ANYSHMEM_BOTH Member* members() const { return at<Member>(sizeof(Team)); }
  /// The offset of a word of the inbox. A member passes its own copies of the two fields.
  ANYSHMEM_BOTH static unsigned word_at(unsigned inbox_at, unsigned slot_words, std::uint32_t epoch,
                                        unsigned slot, unsigned word) {
    return inbox_at + ((slot * 2 + epoch % 2) * slot_words + word) * 8;
  }
  /// All ranks, ordered by node.
  [[nodiscard]] ANYSHMEM_BOTH int* by_node() const {
    return at<int>(sizeof(Team) + size * sizeof(Member));
  }
  /// Where each node starts in by_node(), and then where the last one ends.
  [[nodiscard]] ANYSHMEM_BOTH int* node_start() const { return by_node() + size; }
  [[nodiscard]] ANYSHMEM_BOTH int node_size(int n) const {
    return node_start()[n + 1] - node_start()[n];
  }
  [[nodiscard]] ANYSHMEM_BOTH int rank_in(int n, int local) const {
    return by_node()[node_start()[n] + local];
  }
  /// To the heaps of this node's members, in their order.
  [[nodiscard]] ANYSHMEM_BOTH const std::int64_t* node_distances() const {
    return at<std::int64_t>(distances_at);
  }
  /// The table for this follows node_start().
  [[nodiscard]] ANYSHMEM_BOTH int node_of(int member) const {
    return node_start()[n_nodes + 1 + member];
  }
};

struct Allocations;
struct Mailbox;
struct Watch;
struct Vigil;
struct TraceLog;

/// Fixed from init to finalize. Kernels and the host each have a copy in their own memory.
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
  std::byte* window;
  const std::int64_t* distances;  ///< To each PE, as puts and gets should go.
  const std::int64_t* mapped;     ///< The same, but never diverted by chaos mode.
  /// As `distances`, but kUnmapped also where the owner of a heap must perform its atomics.
  const std::int64_t* atomic_distances;
  Team* world;
  Team* shared;
  Team* machine;
  Ring* ring;
  RingTail* tail;
  std::uint32_t* contexts_made;
  const Allocations* allocations;
  Mailbox* mailbox;  ///< These three serve kernels on a GPU.
  Watch* watch;
  Vigil* vigil;
  std::uint64_t report_ns;
  std::uint64_t timeout_ns;
  TraceLog* log;
};

inline constexpr unsigned kNearPes = 64;

/// The hottest fields of the Job, which a GPU reads from constant memory. All zero is valid: a
/// module that nobody filled in finds the Job through its context, and uses the widest fences.
struct State {
  const Job* job;
  Team* world;
  int my_pe;
  int n_pes;
  unsigned n_near;
  bool one_gpu;
  bool all_direct;
  bool chaos;
  std::uint32_t job_serial;  ///< Counts this process's jobs, from 1.
  std::int64_t distances[kNearPes];
  std::int64_t atomic_distances[kNearPes];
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
