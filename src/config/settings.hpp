#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace anyshmem::detail {

/// With the values of <anyshmem/experts.h>.
enum class ExpertTokens : std::uint8_t { kAuto, kPush, kPull };

enum class Backend : std::uint8_t { kAuto, kIpc, kRo };
enum class TransportKind : std::uint8_t { kAuto, kMpi, kMpiRma, kUcx };
enum class UcxRma : std::uint8_t { kAuto, kOn, kOff };
enum class MpiPlugin : std::uint8_t { kAuto, kOpenMpi, kMpich };

/// What the environment asks for. The table in table.cpp names and explains each field.
struct Settings {
  std::optional<std::uint64_t> heap_size;
  /// NVSHMEM's two sizes: of a heap that cannot grow, and a cap that does not size such a heap.
  std::optional<std::uint64_t> fixed_heap_size{};
  std::optional<std::uint64_t> most_memory{};
  Backend backend = Backend::kAuto;
  TransportKind transport = TransportKind::kAuto;
  UcxRma ucx_rma = UcxRma::kAuto;
  int pes_per_node = 0;  ///< 0: a node is a machine.
  /// The groups of a machine's PEs that may map each other. Without a value, all may.
  std::optional<std::vector<std::vector<int>>> p2p_groups{};
  bool peer_atomics = true;
  std::optional<double> proxy_poll_s{};
  bool proxy_context = true;
  bool host_heap = false;
  bool virtual_heap = false;
  bool keeps_freed_memory = false;
  ExpertTokens expert_tokens = ExpertTokens::kAuto;
  bool system_scope = false;
  double stall_report_s = 60;  ///< 0: never.
  double timeout_s = 0;        ///< 0: never.
  double init_timeout_s = 120;
  bool strict = true;
  bool return_on_error = false;
  std::optional<std::uint64_t> chaos_seed;
  std::string trace_file;  ///< Empty: no trace.
  std::uint64_t trace_bytes = std::uint64_t{16} << 20;
  int wave_size = 32;
  int cpu_resident_groups = 16;
  std::uint64_t cpu_stack_bytes = std::uint64_t{256} << 10;
  std::vector<int> cpu_visible_gpus;  ///< Empty: all.
  std::string interface;              ///< Empty: a unique id works on this machine only.
  std::string mpirun = "mpirun";
  std::string python_device;
  MpiPlugin mpi_plugin = MpiPlugin::kAuto;
  std::optional<int> gpu;
  bool binds_late = false;
  bool starts_linked_mpi = false;
  bool print_version = false;
  bool print_info = false;
  bool debug = false;
  std::string debug_file{};  ///< Empty: the standard error.
  bool as_nvshmem = false;

  /// Whether the PEs of one machine are to behave as several nodes, with a network between them.
  [[nodiscard]] bool pretends_nodes() const { return backend == Backend::kRo || pes_per_node != 0; }

  bool operator==(const Settings&) const = default;
};

/// Variables by name.
using Environment = std::map<std::string, std::string, std::less<>>;
Environment process_environment();

/// Throws an Error that names the variable, its value and what is allowed.
Settings read_settings(const Environment& environment = process_environment());
/// The same for NVSHMEM's init, with its settings and defaults. Ours win over them.
Settings read_nvshmem_settings(const Environment& environment = process_environment());

/// One line for each ANYSHMEM_* variable that means nothing, with the nearest name that does,
/// and one for all the settings of rocSHMEM that are ignored.
std::vector<std::string> unknown_setting_warnings(
    const Environment& environment = process_environment());

/// Every setting with its values, default, meaning and present value, for anyshmem-info and
/// SHMEM_INFO. Bad values are shown as they are.
std::string describe_settings(const Environment& environment = process_environment());
std::string describe_nvshmem_settings(const Environment& environment = process_environment());

/// A size for messages, as "512 MiB" or "1.5 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace anyshmem::detail
