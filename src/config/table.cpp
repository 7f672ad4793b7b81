#include "config/table.hpp"

#include <algorithm>

#include "config/readers.hpp"

namespace anyshmem::detail {
namespace {

// A lone 0 or 1 is a switch. As a list it would leave every PE by itself.
Reader groups(decltype(Settings::p2p_groups) Settings::*field) {
  return {"groups of PEs, such as 0-2,3-4 or 0+2,1+3, or else auto or off",
          [=](std::string_view text, Settings& settings) {
            (settings.*field).reset();
            if (is_on(text) || lower_case(text) == "all") return true;
            settings.*field =
                is_off(text) ? std::vector<std::vector<int>>() : parse_groups(text, 4095);
            return (settings.*field).has_value();
          }};
}

Reader seed(std::optional<std::uint64_t> Settings::*field) {
  return {"a whole number below 2^64", [=](std::string_view text, Settings& settings) {
            settings.*field = parse_unsigned(text);
            return (settings.*field).has_value();
          }};
}

Reader distinct_numbers(std::vector<int> Settings::*field, unsigned most) {
  return {concat("different numbers from 0 to ", most, ", with commas between them"),
          [=](std::string_view text, Settings& settings) {
            std::vector<int>& numbers = settings.*field;
            for (const std::string_view piece : split_at(text, ',')) {
              const auto number = parse_unsigned(piece);
              if (!number || *number > most) return false;
              if (std::ranges::count(numbers, static_cast<int>(*number)) > 0) return false;
              numbers.push_back(static_cast<int>(*number));
            }
            return true;
          }};
}

// Unlike ROCSHMEM_BACKEND=ro, this needs no MPI on one machine.
Reader unmapped_peers() {
  return {"0 or 1", [](std::string_view text, Settings& settings) {
            if (is_on(text) && settings.backend != Backend::kIpc) settings.p2p_groups.emplace();
            return is_on(text) || is_off(text);
          }};
}

// A level includes those before it, and a suffix takes one out again. The other suffixes choose
// colours and formats, of which there is only one here.
Reader debug_level() {
  return {
      "none, error, warn, env, version, info, api or trace, with suffixes such as :noenv",
      [](std::string_view text, Settings& settings) {
        const std::vector<std::string_view> levels{"none",    "error", "warn", "env",
                                                   "version", "info",  "api",  "trace"};
        const std::string lower = lower_case(text);
        const std::vector<std::string_view> words = split_at(lower, ':');
        const auto level = std::ranges::find(levels, words.front());
        if (level == levels.end()) return false;
        const auto shows = [&](std::string_view part) {
          return std::ranges::count(words, concat("no", part)) == 0 &&
                 (std::ranges::find(levels, part) <= level || std::ranges::count(words, part) != 0);
        };
        settings.print_info = settings.print_info || shows("env");
        settings.print_version = settings.print_version || shows("version");
        settings.debug = settings.debug || shows("info");
        return true;
      }};
}

Reader unused_switch() {
  return {"0 or 1", [](std::string_view text, Settings& /*settings*/) {
            return is_on(text) || is_off(text);
          }};
}

Reader unused_count() {
  return {"a whole number", [](std::string_view text, Settings& /*settings*/) {
            return parse_unsigned(text).has_value();
          }};
}

}  // namespace

std::vector<Setting> settings_table() {
  using S = Settings;
  // clang-format off
  return {
    {{"ROCSHMEM_HEAP_SIZE", "SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"},
     cap(&S::heap_size, kPiB), "",
     "Caps each PE's heap. Without it, the heap grows for as long as memory lasts, except on "
     "the hip device, where it has this size or else 1 GiB."},
    {{"ANYSHMEM_HEAP"},
     choice(&S::host_heap, {{"device", false}, {"host", true}}), "device",
     "Where the heap lies. Choose host if the program dereferences heap pointers on the host."},
    {{"ROCSHMEM_HEAP_ALLOCATOR_TYPE"},
     choice(&S::virtual_heap, {{"uncached", false}, {"finegrained", false}, {"coarsegrained", false},
                               {"vmm_posix", true}, {"vmm_fabric", true}}), "uncached",
     "On the hip device, either vmm value makes a heap of virtual memory, which grows and allows "
     "symmetric registration. The others make the fixed heap."},
    {{"ANYSHMEM_FREED_MEMORY"},
     choice(&S::keeps_freed_memory, {{"return", false}, {"keep", true}}), "return",
     "Whether free ranges of 64 MiB or more go back to the system, or stay with the heap."},
    {{"ANYSHMEM_DEVICE"},
     text(&S::python_device, "cpu, cuda or hip"), "",
     "The device of the Python package. Without it, that of the GPU that is present, else cpu."},
    {{"ANYSHMEM_GPU"},
     count(&S::gpu, 0, 1023), "",
     "The GPU that this PE uses. anyshmem-run sets it for each PE."},
    {{"ANYSHMEM_BIND_GPU"},
     choice(&S::binds_late, {{"init", false}, {"late", true}}), "init",
     "With late, a program may choose its GPU after init; its first allocation or collective binds "
     "the GPU. That is the default of NVSHMEM's init. OpenSHMEM and Python always bind in init."},
    {{"ANYSHMEM_SCOPE"},
     choice(&S::system_scope, {{"auto", false}, {"system", true}}), "auto",
     "With system, kernels use system-wide fences even where all PEs share one GPU."},

    {{"ROCSHMEM_BACKEND"},
     choice(&S::backend, {{"auto", Backend::kAuto}, {"ipc", Backend::kIpc}, {"ro", Backend::kRo},
                          {"gda", Backend::kAuto}}),
     "auto",
     "With ro, every other PE is reached through the proxy; ipc fails unless every PE can map "
     "every other; auto chooses for each pair, and so does gda, with a note."},
    {{"ANYSHMEM_P2P"},
     groups(&S::p2p_groups), "auto",
     "Two PEs map each other only if one group holds both. PEs count from 0 on each machine, and "
     "groups may overlap."},
    {{"ROCSHMEM_DISABLE_MIXED_IPC", "ROCSHMEM_DISABLE_IPC", "ROCSHMEM_RO_DISABLE_IPC"},
     unmapped_peers(), "0",
     "If any of them is 1, as ANYSHMEM_P2P=off, unless the backend is ipc."},
    {{"ANYSHMEM_PEER_ATOMICS"},
     unless_off(&S::peer_atomics), "auto",
     "With off, an atomic on another PE goes to that PE's proxy, even where its heap is mapped."},
    {{"ANYSHMEM_EXPERT_TOKENS"},
     choice(&S::expert_tokens, {{"auto", ExpertTokens::kAuto}, {"push", ExpertTokens::kPush},
                                {"pull", ExpertTokens::kPull}}), "auto",
     "Whether a dispatch stores tokens in the other PEs of a node, or they load them. With auto "
     "they load them only if they share one GPU and have no masks."},
    {{"ANYSHMEM_PES_PER_NODE"},
     count(&S::pes_per_node, 1, 65536), "",
     "Treats each run of this many PEs as a node, to try mixed paths on one machine."},
    {{"ANYSHMEM_TRANSPORT"},
     choice(&S::transport, {{"auto", TransportKind::kAuto}, {"mpi", TransportKind::kMpi},
                            {"mpi-rma", TransportKind::kMpiRma}, {"ucx", TransportKind::kUcx}}),
     "auto",
     "What the proxy uses between nodes: MPI's messages, MPI's windows, or UCX. With auto, UCX if "
     "every PE has an RDMA card or the job has no MPI, and else MPI's messages."},
    {{"ANYSHMEM_UCX_RMA"},
     choice(&S::ucx_rma, {{"auto", UcxRma::kAuto}, {"on", UcxRma::kOn}, {"off", UcxRma::kOff}}),
     "auto",
     "Whether UCX's puts and gets carry large transfers. With auto, where an RDMA card reaches the "
     "heap; with on, also over TCP, where UCX emulates them."},
    {{"ANYSHMEM_PROXY_POLL"},
     duration(&S::proxy_poll_s, Never::kAllowed), "",
     "How long the proxy polls at full speed after its last work, before it begins to sleep. "
     "Without it, 0.5 s if the proxy has a core to itself, and else 3 ms."},
    {{"ANYSHMEM_PROXY_CONTEXT"},
     unless_off(&S::proxy_context), "auto",
     "With off, the proxy does without a CUDA context of its own, as on an exclusive-process GPU."},
    {{"ANYSHMEM_MPI"},
     choice(&S::mpi_plugin, {{"auto", MpiPlugin::kAuto}, {"openmpi", MpiPlugin::kOpenMpi},
                             {"mpich", MpiPlugin::kMpich}}), "auto",
     "Which MPI plug-in to load."},
    {{"ANYSHMEM_MPIRUN"},
     text(&S::mpirun, "a program"), "mpirun",
     "What anyshmem-run starts a job with under ROCSHMEM_BACKEND=ro or ANYSHMEM_PES_PER_NODE."},
    {{"ANYSHMEM_INTERFACE", "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME"},
     text(&S::interface, "a network interface, or an address of this machine"), "",
     "Where a new unique id and UCX over TCP listen for other machines. Without it, an id serves "
     "one machine and opens no port. A list such as ib,eth gives beginnings of names, =eth0 whole names, and "
     "^docker those to leave out."},

    {{"ANYSHMEM_STALL_REPORT"},
     duration(&S::stall_report_s, Never::kAllowed), "60",
     "A wait that lasts this long reports itself and goes on."},
    {{"ANYSHMEM_TIMEOUT"},
     duration(&S::timeout_s, Never::kAllowed), "0",
     "A wait that lasts this long reports itself and fails."},
    {{"ANYSHMEM_INIT_TIMEOUT", "ROCSHMEM_BOOTSTRAP_TIMEOUT"},
     duration(&S::init_timeout_s, Never::kRefused), "120",
     "How long init waits for the other PEs before it names the missing ones and fails."},
    {{"ANYSHMEM_STRICT"}, unless_off(&S::strict), "auto",
     "With off, calls pass that rocSHMEM lets pass: overruns within the heap, arrays that overlap, "
     "unequal sizes in malloc, and small reductions of arrays that are not symmetric."},
    {{"ANYSHMEM_ON_ERROR"},
     choice(&S::return_on_error, {{"exit", false}, {"return", true}}), "exit",
     "With return, a failed call returns and anyshmem::last_error() gives the cause."},
    {{"ANYSHMEM_CHAOS"},
     seed(&S::chaos_seed), "",
     "Delays and reorders operations as far as the semantics allow, with this seed."},
    {{"ANYSHMEM_TRACE"},
     text(&S::trace_file, "a file name"), "",
     "Writes a timeline of the job that Perfetto opens."},
    {{"ANYSHMEM_TRACE_BUFFER"},
     size(&S::trace_bytes, kKiB, 4 * kGiB), "16M",
     "Each PE's room for trace events. The trace says how many did not fit."},

    {{"ANYSHMEM_WAVE_SIZE"},
     choice(&S::wave_size, {{"32", 32}, {"64", 64}}), "32",
     "Lanes in a wave of the cpu device."},
    {{"ANYSHMEM_CPU_RESIDENT_GROUPS"},
     count(&S::cpu_resident_groups, 1, 4096), "16",
     "How many work-groups the cpu device runs at once, each on a thread of its own."},
    {{"ANYSHMEM_CPU_STACK"},
     size(&S::cpu_stack_bytes, 16 * kKiB, kGiB), "256K",
     "The stack of each kernel thread on the cpu device."},
    {{"ANYSHMEM_CPU_VISIBLE_GPUS"},
     distinct_numbers(&S::cpu_visible_gpus, 1023), "",
     "The cpu device shows this process only these of its GPUs, in this order."},

    {{"SHMEM_VERSION", "SMA_VERSION"}, flag(&S::print_version), "0", "Prints the version at init."},
    {{"SHMEM_INFO", "SMA_INFO"}, flag(&S::print_info), "0", "Prints the settings at init."},
    {{"SHMEM_DEBUG", "SMA_DEBUG"}, flag(&S::debug), "0", "Prints debugging messages."},
    {{"ROCSHMEM_DEBUG_LEVEL"},
     debug_level(), "error",
     "From env on it acts as SHMEM_INFO, from version on as SHMEM_VERSION, and from info on as "
     "SHMEM_DEBUG. Errors and warnings are always printed."},
    {{"ROCSHMEM_UNIQUEID_WITH_MPI"},
     unused_switch(), "0",
     "Accepted for rocSHMEM's sake. ANYSHMEM_TRANSPORT says what a job with a unique id uses."},
    {{"ROCSHMEM_MAX_NUM_CONTEXTS", "ROCSHMEM_MAX_NUM_HOST_CONTEXTS", "ROCSHMEM_MAX_NUM_TEAMS",
      "ROCSHMEM_MAX_SYMM_REGIONS"},
     unused_count(), "",
     "Accepted for rocSHMEM's sake. They lower no limit."},
  };
  // clang-format on
}

}  // namespace anyshmem::detail
