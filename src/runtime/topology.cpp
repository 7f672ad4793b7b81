#include "runtime/topology.hpp"

#include <sched.h>

#include <map>

#include "platform/host_memory.hpp"

namespace anyshmem::detail {
namespace {

/// What each PE tells the others.
struct Card {
  DeviceIdentity gpu;
  std::uint64_t heap_limit;
  std::uint64_t team_capacity;
  int pes_per_node;
  Backend backend;
  TransportKind transport;
  bool is_gpu;
  bool host_heap;
  bool chaos;
  bool traces;
};

void require_equal(const Card& ours, const Card& theirs, int pe) {
  const auto require = [&](bool equal, const char* what) {
    if (!equal) throw Error(what, " differs between this PE and PE ", pe);
  };
  require(ours.is_gpu == theirs.is_gpu && ours.team_capacity == theirs.team_capacity,
          "the device that the program was built for");
  require(ours.host_heap == theirs.host_heap, "ANYSHMEM_HEAP");
  require(ours.backend == theirs.backend, "ROCSHMEM_BACKEND");
  require(ours.pes_per_node == theirs.pes_per_node, "ANYSHMEM_PES_PER_NODE");
  require(ours.transport == theirs.transport, "ANYSHMEM_TRANSPORT");
  require(ours.chaos == theirs.chaos, "ANYSHMEM_CHAOS");
  require(ours.traces == theirs.traces, "whether ANYSHMEM_TRACE is set");
}

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

}  // namespace

Topology::Topology(Bootstrap& bootstrap, const Node& node, const Settings& settings,
                   Platform& platform)
    : my_pe(bootstrap.rank()), n_pes(bootstrap.size()) {
  const DeviceFacts& facts = platform.facts();
  const bool host_heap = settings.host_heap || !facts.is_gpu;
  // Host memory is promised lazily and running out kills the process, so each PE gets its share.
  const std::uint64_t capacity =
      host_heap ? host_memory_bytes() / node.local_pes().size() : facts.heap_capacity;
  const Card ours{facts.identity,
                  std::min(capacity, settings.heap_size.value_or(capacity)),
                  facts.team_capacity,
                  settings.pes_per_node,
                  settings.backend,
                  settings.transport,
                  facts.is_gpu,
                  host_heap,
                  settings.chaos_seed.has_value(),
                  !settings.trace_file.empty()};
  const std::vector<Card> cards = bootstrap.allgather(ours);

  const int per_node = settings.backend == Backend::kRo ? 1
                       : settings.pes_per_node > 0      ? settings.pes_per_node
                                                        : n_pes;
  std::map<std::pair<int, int>, int> first_pes;
  std::map<std::pair<int, DeviceIdentity>, int> first_on_gpu;
  for (int pe = 0; pe < n_pes; ++pe) {
    const auto gpu = first_on_gpu.try_emplace({node.machine_of(pe), cards[pe].gpu}, pe).first;
    gpu_of.push_back(settings.host_heap && facts.is_gpu ? pe : gpu->second);
    require_equal(ours, cards[pe], pe);
    heap_limit = std::min(heap_limit, cards[pe].heap_limit);
    node_of.push_back(
        first_pes.try_emplace({node.machine_of(pe), pe / per_node}, pe).first->second);
  }
  for (int pe = 0; pe < n_pes; ++pe) {
    if (node_of[pe] == node_of[my_pe]) {
      node_pes.push_back(pe);
      atomics_are_native = atomics_are_native && platform.shares_atomics(cards[pe].gpu, host_heap);
      one_gpu = one_gpu && cards[pe].gpu == ours.gpu;
      if (pe != my_pe) neighbours.push_back(pe);
    } else if (settings.backend == Backend::kIpc) {
      throw Error("ROCSHMEM_BACKEND=ipc forbids the proxy, but PE ", pe, " is on another node");
    }
  }
  one_gpu = one_gpu && !host_heap && !settings.system_scope;
  const int threads_each = one_node() ? 1 : 2;
  crowded = int(node.local_pes().size()) * threads_each > usable_cores();
}

}  // namespace anyshmem::detail
