// anyshmem-info
#include <dlfcn.h>
#include <sys/resource.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <thread>

#include "common/build_config.hpp"
#include "common/gpus.hpp"
#include "common/home.hpp"
#include "config/settings.hpp"
#include "config/values.hpp"
#include "info/paths.hpp"
#include "transport/plugin.hpp"

namespace anyshmem::tools {
namespace {

constexpr const char* kHelp = R"(Usage: anyshmem-info [option]

Prints the devices, the transports, the path between each pair of PEs, the settings with
their defaults, and what is wrong with this machine. The status is 1 if a setting is bad.

  --device    print only the device that anyshmem-c++ chooses here
  --home rocshmem|nvshmem|openshmem|deep_ep [--device=cpu|cuda|hip]
              print only the folder in which that library's clients find bin, include and lib
  --paths [N] [--device=cpu|cuda|hip]
              print only the paths and the reason for each: of N PEs on this machine, by
              default one for each GPU; or under srun or mpirun, of the job that they start
  --settings  print only the settings
  --version   print only the version
  --help      print this
)";

void row(const std::string& name, const std::string& text) {
  std::cout << "  " << std::left << std::setw(8) << name << ' ' << text << '\n';
}

void show_gpus(Device device, Words& problems) {
  const Gpus gpus = list_gpus(device);
  for (std::size_t i = 0; i < gpus.found.size(); ++i)
    row("", concat("GPU ", i, ": ", gpus.found[i]));
  if (gpus.found.empty()) {
    row("", gpus.problem);
    if (hardware_present(device)) {
      problems.push_back(concat("the ", name_of(device), " device cannot run: ", gpus.problem));
    }
  } else if (!is_installed(device)) {
    problems.push_back(
        concat("there is a GPU, but the ", name_of(device), " device was not built"));
  } else if (device == Device::kCuda && !find_mps_control()) {
    problems.emplace_back(
        "there is no nvidia-cuda-mps-control, so PEs that share a GPU take turns");
  }
}

void show_devices(Words& problems) {
  std::cout << "Devices\n";
  for (const Device device : kDevices) {
    const std::optional<std::string> compiler = find_compiler(device);
    row(name_of(device), concat(is_installed(device) ? "built" : "not built",
                                device == default_device() ? ", the default" : "", "; ",
                                compiler ? "compiler " + *compiler : "no compiler"));
    if (!compiler && device == default_device()) {
      problems.push_back(concat("there is no compiler for the ", name_of(device), " device"));
    }
    if (device == Device::kCpu) {
      row("", concat(std::thread::hardware_concurrency(), " cores"));
    } else {
      show_gpus(device, problems);
    }
  }
}

void show_ucx() {
  const std::filesystem::path plugin = library_folder() / detail::plugin_file_name("ucx");
  if (!exists(plugin)) return row("ucx", "not built, so a job of several machines needs MPI");
  void* handle = ::dlopen(plugin.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = handle != nullptr ? ::dlsym(handle, "anyshmem_survey_network") : nullptr;
  if (entry == nullptr) return row("ucx", concat("cannot be loaded: ", ::dlerror()));
  detail::NetworkSurvey survey;
  try {
    reinterpret_cast<decltype(&detail::anyshmem_survey_network)>(entry)(survey);
  } catch (const std::exception& error) {
    return row("ucx", concat("cannot list its cards: ", error.what()));
  }
  row("ucx", concat("UCX ", survey.version, ", through ", plugin.string()));
  if (survey.cards.empty())
    row("", "no RDMA card, so it uses TCP, and by default only without MPI");
  for (const detail::NetworkSurvey::Card& card : survey.cards) {
    row("", concat("RDMA card ", card.name, ", for host memory",
                   card.takes_cuda_memory ? ", NVIDIA GPUs" : "",
                   card.takes_rocm_memory ? ", AMD GPUs" : ""));
  }
}

void show_transports(const detail::Settings& settings) {
  std::cout << "\nTransports\n";
  row("direct", "loads and stores, between PEs of one machine that can map each other");
  row("memory", "messages in host memory, between the proxies of a job on one machine");
  show_ucx();
  bool any = false;
  for (const char* mpi : {"openmpi", "mpich"}) {
    const std::filesystem::path plugin =
        library_folder() / detail::plugin_file_name(concat("mpi_", mpi));
    if (!exists(plugin)) continue;
    any = true;
    // It stays loaded: MPI libraries do not all survive dlclose.
    const bool loads = ::dlopen(plugin.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr;
    row(mpi, loads ? "mpi and mpi-rma, through " + plugin.string()
                   : concat("cannot be loaded: ", ::dlerror()));
  }
  if (!any) row("mpi", "not built");
  const Words mpirun = split(settings.mpirun);
  row("mpirun", find_program(mpirun.empty() ? "" : mpirun.front()).value_or("not found"));
}

void check_limits(Words& problems) {
  if (const auto bytes = detail::soft_limit(RLIMIT_AS)) {
    problems.push_back(concat("ulimit -v allows ", detail::format_bytes(*bytes),
                              " of addresses, and a PE reserves addresses for every heap"));
  }
  if (const auto files = detail::soft_limit(RLIMIT_NOFILE); files && *files < 1024) {
    problems.push_back(
        concat("ulimit -n allows only ", *files, " open files, and a PE keeps some for each peer"));
  }
}

/// In a process of its own, so that a job that cannot start does not end the report.
void show_paths_apart(Words& problems) {
  std::cout << "\nPaths on the " << name_of(default_device()) << " device\n" << std::flush;
  if (run({std::filesystem::read_symlink("/proc/self/exe"), "--paths"}) != 0) {
    problems.emplace_back("a job could not start, so its paths are not known");
  }
}

constexpr std::string_view kDeviceOption = "--device=";

std::optional<Device> take_device(Words& words) {
  std::optional<Device> device;
  Words rest;
  for (const std::string& word : words) {
    if (word.starts_with(kDeviceOption)) {
      device = parse_device(word.substr(kDeviceOption.size()));
    } else {
      rest.push_back(word);
    }
  }
  words = std::move(rest);
  return device;
}

int home_main(Words words) {
  const std::optional<Device> device = take_device(words);
  if (words.size() != 1) throw Error("--home takes one name, such as rocshmem");
  const std::string name = detail::lower_case(words.front());
  std::cout << home_folder(name, device.value_or(default_device_of_home(name))).string() << '\n';
  return 0;
}

int paths_main(Words words) {
  const Device device = take_device(words).value_or(default_device());
  std::optional<int> pes;
  for (const std::string& word : words) {
    const auto count = detail::parse_unsigned(word);
    if (!count || *count == 0 || *count > 1024) {
      throw Error("--paths takes a number of PEs from 1 to 1024, not '", word, "'");
    }
    pes = int(*count);
  }
  return show_paths(device, pes);
}

int show_all() {
  Words problems = detail::unknown_setting_warnings();
  detail::Settings settings;
  int status = 0;
  try {
    settings = detail::read_settings();
  } catch (const Error& error) {
    problems.emplace_back(error.what());
    status = 1;
  }
  std::cout << "anyshmem " << build::kVersion << " in " << library_folder().parent_path().string()
            << "\n\n";
  show_devices(problems);
  show_transports(settings);
  if (status == 0) show_paths_apart(problems);
  check_limits(problems);
  std::cout << "\nSettings\n"
            << detail::describe_settings() << detail::describe_nvshmem_settings() << "\nProblems\n";
  if (problems.empty()) problems = {"none found"};
  for (const std::string& problem : problems) std::cout << "  " << problem << '\n';
  return status;
}

int info_main(const Words& typed) {
  if (typed.empty()) return show_all();
  Words words = typed;
  // The device may stand before the option that takes it.
  std::ranges::stable_partition(
      words, [](const std::string& word) { return !word.starts_with(kDeviceOption); });
  const std::string& option = words.front();
  const Words rest(words.begin() + 1, words.end());
  if (option == "--paths") return paths_main(rest);
  if (option == "--home") return home_main(rest);
  if (option.starts_with("--home=")) return home_main(Words{option.substr(7)} + rest);
  if (words.size() > 1) throw Error("give one option at most; see --help");
  if (option == "--help" || option == "-h") {
    std::cout << kHelp;
  } else if (option == "--version") {
    std::cout << "anyshmem " << build::kVersion << '\n';
  } else if (option == "--device") {
    std::cout << name_of(default_device()) << '\n';
  } else if (option == "--settings") {
    std::cout << detail::describe_settings() << detail::describe_nvshmem_settings();
  } else {
    throw Error("unknown option '", option, "'; see --help");
  }
  return 0;
}

}  // namespace
}  // namespace anyshmem::tools

int main(int argc, char** argv) {
  return anyshmem::tools::run_main("anyshmem-info", anyshmem::tools::info_main, argc, argv);
}
