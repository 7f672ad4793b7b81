// NVSHMEM's settings. The many that this table lacks have no effect, and draw no warning.
#include "config/readers.hpp"

namespace anyshmem::detail {
namespace {

/// Stores what `act` makes of a word, which must be one of those in `allowed`.
Reader word(const std::string& allowed, void (*act)(std::string_view word, Settings& settings)) {
  return {"one of " + allowed, [=](std::string_view text, Settings& settings) {
            const std::string word = lower_case(text);
            const std::string all = lower_case(allowed);
            if (std::ranges::count(split_at(all, ','), word) == 0) return false;
            act(word, settings);
            return true;
          }};
}

/// NVSHMEM's switches also take y and n.
Reader when_on(void (*act)(Settings& settings)) {
  return {"0 or 1", [=](std::string_view text, Settings& settings) {
            const std::string word = lower_case(text);
            if (word != "y" && !is_on(word)) return word == "n" || is_off(word);
            act(settings);
            return true;
          }};
}

/// The port is always a free one, since the id carries it.
Reader listens_at() {
  return {"an address of this machine and a port, such as 10.0.0.1:4000 or [::1]:4000",
          [](std::string_view text, Settings& settings) {
            const std::size_t colon = text.rfind(':');
            if (colon == text.npos || !parse_unsigned(text.substr(colon + 1))) return false;
            const bool has_brackets = text.starts_with('[') && colon > 2;
            settings.interface = has_brackets ? text.substr(1, colon - 2) : text.substr(0, colon);
            return !settings.interface.empty();
          }};
}

}  // namespace

std::vector<Setting> nvshmem_settings_table() {
  using S = Settings;
  using Word = std::string_view;
  // clang-format off
  return {
    {{"NVSHMEM_SYMMETRIC_SIZE"}, cap(&S::fixed_heap_size, kPiB), "",
     "The size of the hip device's fixed heap. A heap that grows needs none."},
    {{"NVSHMEM_MAX_MEMORY_PER_GPU"}, cap(&S::most_memory, kPiB), "", "Caps each PE's heap."},
    {{"NVSHMEM_HEAP_KIND"},
     choice(&S::host_heap, {{"device", false}, {"vidmem", false}, {"sysmem", true}}), "device",
     "With sysmem, as ANYSHMEM_HEAP=host."},
    {{"NVSHMEM_DISABLE_P2P"}, when_on([](S& settings) { settings.p2p_groups.emplace(); }), "0",
     "With 1, as ANYSHMEM_P2P=off."},
    {{"NVSHMEM_REMOTE_TRANSPORT"},
     word("ibrc, ibdevx, ibgda, gpunetio, libfabric, ucx, none", [](Word word, S& settings) {
       if (word == "ucx") settings.transport = TransportKind::kUcx; }), "ibrc",
     "With ucx, as ANYSHMEM_TRANSPORT=ucx. The others leave the choice open."},
    {{"NVSHMEM_BOOTSTRAP"},
     word("PMI, MPI, SHMEM, UID, plugin", [](Word word, S& settings) {
       settings.starts_linked_mpi = word == "mpi"; }), "PMI",
     "With MPI, init starts the program's MPI even for one process. Any launcher works with each."},
    {{"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"},
     text(&S::interface, "a network interface, or an address of this machine"), "",
     "As ANYSHMEM_INTERFACE."},
    {{"NVSHMEM_BOOTSTRAP_UID_SESSION_ID"}, listens_at(), "",
     "A new unique id listens at that address, on a free port. The program must still pass it round."},
    {{"NVSHMEM_VERSION"}, when_on([](S& settings) { settings.print_version = true; }), "0",
     "Prints the version at init."},
    {{"NVSHMEM_INFO"}, when_on([](S& settings) { settings.print_info = true; }), "0",
     "Prints the settings at init."},
    {{"NVSHMEM_DEBUG"},
     {"VERSION, WARN, INFO, ABORT or TRACE", [](Word text, S& settings) {
       const std::string level = lower_case(text);
       settings.print_version = settings.print_version || level == "version";
       settings.debug = level == "info" || level == "trace" || is_on(level);
       return true; }}, "",
     "INFO and TRACE act as SHMEM_DEBUG. Errors and warnings are always printed."},
    {{"NVSHMEM_DEBUG_FILE"}, text(&S::debug_file, "a file name"), "",
     "Takes the debugging messages. %h stands for the machine, and %p for the process."},
  };
  // clang-format on
}

}  // namespace anyshmem::detail
