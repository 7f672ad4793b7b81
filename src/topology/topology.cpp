#include "topology/topology.hpp"

#include <algorithm>
#include <map>

#include "topology/cores.hpp"

namespace anyshmem::detail {
namespace {

/// What each PE tells the others.
struct PeerInfo {
  DeviceIdentity gpu;
  cpu_set_t cores;
  MemoryLimits limits;
  std::uint64_t team_capacity;
  std::uint64_t p2p_digest;
  int pes_per_node;
  Backend backend;
  TransportKind transport;
  UcxRma ucx_rma;
  bool is_gpu;
  bool host_heap;
  bool peer_atomics;
  bool chaos;
  bool traces;
  bool keeps_memory;
  bool strict;
  bool has_virtual_windows;
};

void require_equal(const PeerInfo& ours, const PeerInfo& theirs, int pe) {
  const auto require = [&](bool equal, const char* what) {
    if (!equal) throw Error(what, " differs between this PE and PE ", pe);
  };
  require(ours.is_gpu == theirs.is_gpu && ours.team_capacity == theirs.team_capacity,
          "the device that the program was built for");
  require(ours.host_heap == theirs.host_heap, "ANYSHMEM_HEAP");
  require(ours.backend == theirs.backend, "ROCSHMEM_BACKEND");
  require(ours.pes_per_node == theirs.pes_per_node, "ANYSHMEM_PES_PER_NODE");
  require(ours.p2p_digest == theirs.p2p_digest, "ANYSHMEM_P2P");
  require(ours.peer_atomics == theirs.peer_atomics, "ANYSHMEM_PEER_ATOMICS");
  require(ours.transport == theirs.transport, "ANYSHMEM_TRANSPORT");
  require(ours.ucx_rma == theirs.ucx_rma, "ANYSHMEM_UCX_RMA");
  require(ours.chaos == theirs.chaos, "ANYSHMEM_CHAOS");
  require(ours.traces == theirs.traces, "whether ANYSHMEM_TRACE is set");
  require(ours.keeps_memory == theirs.keeps_memory, "ANYSHMEM_FREED_MEMORY");
  require(ours.strict == theirs.strict, "ANYSHMEM_STRICT");
  require(ours.has_virtual_windows == theirs.has_virtual_windows, "ROCSHMEM_HEAP_ALLOCATOR_TYPE");
}

const char* why_no_registration(const DeviceFacts& facts, const Settings& settings) {
  if (facts.is_gpu && settings.host_heap) {
    return "symmetric memory lies in host memory (ANYSHMEM_HEAP=host), where a GPU's cannot be "
           "mapped";
  }
  if (!facts.has_virtual_windows) {
    return "the heap is one allocation, beside which no other memory can be mapped; set "
           "ROCSHMEM_HEAP_ALLOCATOR_TYPE=vmm_posix";
  }
  return "the heap takes all that ulimit -v or ulimit -f allows; lower ROCSHMEM_HEAP_SIZE";
}

std::uint64_t digest_of_groups(const Settings& settings) {
  if (!settings.p2p_groups) return 0;
  std::string text;
  for (const std::vector<int>& group : *settings.p2p_groups) {
    for (const int pe : group) text += concat(pe, '+');
    text += ',';
  }
  return std::hash<std::string>{}(text) | 1;
}

}  // namespace

Topology::Topology(Bootstrap& bootstrap, Node& node, const Settings& settings, const Launch& launch,
                   Platform& platform)
    : my_pe(bootstrap.rank()),
      n_pes(bootstrap.size()),
      paths(n_pes, Path::kProxy),
      node_of(n_pes),
      machine_pes(node.local_pes()) {
  const DeviceFacts& facts = platform.facts();
  const bool host_heap = settings.host_heap || !facts.is_gpu;
  const PeerInfo ours{
      facts.identity, allowed_cores(), find_memory_limits(facts, settings, node.local_pes().size()),
      facts.team_capacity, digest_of_groups(settings), settings.pes_per_node, settings.backend,
      // A PE that leaves the choice open follows one that asks for MPI.
      std::max(settings.transport, TransportKind::kMpi), settings.ucx_rma, facts.is_gpu, host_heap,
      settings.peer_atomics, settings.chaos_seed.has_value(), !settings.trace_file.empty(),
      settings.keeps_freed_memory, settings.strict, facts.has_virtual_windows};
  const std::vector<PeerInfo> peers = bootstrap.allgather(ours);

  MemoryLimits limits;
  std::vector<DeviceIdentity> gpus;
  std::map<std::pair<int, DeviceIdentity>, int> first_on_gpu;
  for (int pe = 0; pe < n_pes; ++pe) {
    require_equal(ours, peers[pe], pe);
    limits.narrow(peers[pe].limits);
    gpus.push_back(peers[pe].gpu);
    const auto gpu = first_on_gpu.try_emplace({node.machine_of(pe), peers[pe].gpu}, pe).first;
    gpu_of.push_back(settings.host_heap && facts.is_gpu ? pe : gpu->second);
  }
  const auto on_our_gpu = [&](int pe) {
    return node.machine_of(pe) == node.machine_of(my_pe) && peers[pe].gpu == peers[my_pe].gpu;
  };
  int claimed = 0;
  for (int pe = 0; pe < n_pes && facts.is_gpu; ++pe)
    claimed += on_our_gpu(pe) ? facts.percentage : 0;
  own_multiprocessors = std::max(1, facts.multiprocessors * 100 / std::max(100, claimed));
  gpu_is_overbooked = claimed > 100;
  heap_limit = limits.heap;
  heap_limit_set_by = limits.name_bound();
  device_team_bytes = std::min(limits.teams, facts.team_capacity);
  host_team_bytes = limits.teams;
  registration_bytes = limits.registered;
  if (registration_bytes == 0) no_registration = why_no_registration(facts, settings);

  machines = survey_machines(bootstrap, node, platform, settings, launch, gpus);
  uses_proxies = machines.size() > 1;
  if (uses_proxies && settings.backend == Backend::kIpc) {
    throw Error("ROCSHMEM_BACKEND=ipc forbids the proxy, but PE ",
                machines[node.machine_of(my_pe) == 0 ? 1 : 0].pes.front(), " is on another node");
  }
  for (const Machine& machine : machines) adopt(machine, settings);
  for (const int pe : machine_pes) {
    if (node_of[pe] == node_of[my_pe]) node_pes.push_back(pe);
    if (pe != my_pe && paths[pe] != Path::kProxy) neighbours.push_back(pe);
  }
  one_gpu = one_gpu && !host_heap && !settings.system_scope;
  // A network card would go on using the pages of an MPI window after they had been returned.
  keeps_memory =
      settings.keeps_freed_memory || (uses_proxies && settings.transport == TransportKind::kMpiRma);

  std::vector<cpu_set_t> cores;
  cores.reserve(machine_pes.size());
  for (const int pe : machine_pes) cores.push_back(peers[pe].cores);
  crowded = !has_cores_for(uses_proxies ? 2 : 1, ours.cores, cores);
}

void Topology::adopt(const Machine& machine, const Settings& settings) {
  const std::vector<int>& pes = machine.pes;
  const std::vector<int> nodes = machine.paths.nodes();
  for (int from = 0; from < machine.paths.size(); ++from) {
    node_of[pes[from]] = pes[nodes[from]];
    for (int to = 0; to < machine.paths.size(); ++to) {
      const Path path = machine.paths.path(from, to);
      uses_proxies = uses_proxies || path != Path::kDirect;
      if (pes[from] == my_pe) paths[pes[to]] = path;
      if (path == Path::kProxy && settings.backend == Backend::kIpc) {
        throw Error("ROCSHMEM_BACKEND=ipc forbids the proxy, but PE ", pes[from], " cannot map PE ",
                    pes[to], ": ", machine.paths.reason(from, to));
      }
    }
    if (pes[from] != my_pe) continue;
    // What we store in a neighbour can be read by one of that PE's neighbours.
    one_gpu = std::ranges::all_of(machine.paths.connected_to(from),
                                  [&](int other) { return gpu_of[pes[other]] == gpu_of[my_pe]; });
  }
}

std::vector<int> Topology::same_local_rank() const {
  const auto rank = std::ranges::find(machine_pes, my_pe) - machine_pes.begin();
  std::vector<int> pes;
  for (const Machine& machine : machines) {
    if (rank < std::ssize(machine.pes)) pes.push_back(machine.pes[rank]);
  }
  std::ranges::sort(pes);
  return pes;
}

std::string Topology::describe() const {
  std::string text;
  for (const Machine& machine : machines) text += machine.paths.describe(machine.pes);
  if (machines.size() > 1) text += "  Between machines, everything goes through the proxy.\n";
  return text;
}

}  // namespace anyshmem::detail
