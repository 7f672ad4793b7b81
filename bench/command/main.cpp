// The command anyshmem-bench: chooses the device's benchmark program, and starts its PEs unless a
// launcher has done so.

#include <algorithm>
#include <filesystem>
#include <string>

#include "common/installation.hpp"
#include "common/process.hpp"
#include "config/launch.hpp"

namespace anyshmem::tools {
namespace {

int bench_main(const Words& given) {
  const std::string device_option = "--device=";
  Device device = default_device();
  Words arguments;
  for (const std::string& word : given) {
    if (word.starts_with(device_option)) {
      device = parse_device(word.substr(device_option.size()));
    } else {
      arguments.push_back(word);
    }
  }
  const std::filesystem::path folder = std::filesystem::canonical("/proc/self/exe").parent_path();
  const std::string program = folder / concat("anyshmem-bench-", name_of(device));
  if (!find_program(program)) throw Error("the ", name_of(device), " device was not built");

  const bool only_prints = std::ranges::any_of(arguments, [](const std::string& word) {
    return word == "--help" || word == "-h" || word == "--list";
  });
  Words command;
  if (!only_prints && detail::detect_launch().kind == detail::Launcher::kAlone) {
    command = {folder / "anyshmem-run", "-n", "2"};
  }
  exec(command + Words{program} + arguments);
}

}  // namespace
}  // namespace anyshmem::tools

int main(int argc, char** argv) {
  return anyshmem::tools::run_main("anyshmem-bench", anyshmem::tools::bench_main, argc, argv);
}
