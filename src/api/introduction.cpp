#include "api/introduction.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "api/entry.hpp"
#include "config/values.hpp"
#include "util/version.hpp"

namespace anyshmem::detail {
namespace {

/// Puts the machine's name in place of each %h, and the process's id in place of each %p.
std::string expand_file_name(std::string name) {
  std::array<char, 256> machine{};
  check_system(::gethostname(machine.data(), machine.size() - 1), "cannot tell the host's name");
  for (const auto& [mark, text] :
       {std::pair{"%h", concat(machine.data())}, std::pair{"%p", concat(::getpid())}}) {
    for (std::size_t at = 0; (at = name.find(mark, at)) != std::string::npos; at += text.size()) {
      name.replace(at, 2, text);
    }
  }
  return name;
}

void print_debugging(const std::string& file) {
  const Topology& topology = runtime().topology();
  std::vector<std::string> lines{
      concat(topology.n_pes, topology.n_pes == 1 ? " PE, " : " PEs, ", topology.node_pes.size(),
             " on this node; the heap may grow to ", format_bytes(topology.heap_limit))};
  const std::string& remark = runtime().platform().facts().remark;
  if (!remark.empty()) lines.push_back(remark);
  const std::string paths = topology.my_pe == 0 ? describe_paths() : "";
  if (!file.empty()) {
    std::ofstream out(expand_file_name(file), std::ios::app);
    for (const std::string& line : lines) out << "PE " << topology.my_pe << ": " << line << '\n';
    if (out << paths << std::flush) return;
    failure::say(concat("NVSHMEM_DEBUG_FILE: cannot write ", printable(file)));
  }
  std::ranges::for_each(lines, failure::say);
  static_cast<void>(std::fputs(paths.c_str(), stderr));
}

}  // namespace

std::string describe_paths() {
  return runtime().topology().describe() + runtime().connections().describe();
}

void introduce() {
  const Settings& settings = runtime().settings();
  if (settings.debug) print_debugging(settings.debug_file);
  if (runtime().topology().my_pe != 0) return;
  static std::once_flag warned;
  std::call_once(warned, [] { std::ranges::for_each(unknown_setting_warnings(), failure::say); });
  if (settings.print_version || settings.print_info) {
    std::puts(("anyshmem " + release_name(kVersion)).c_str());
  }
  if (!settings.print_info) return;
  const std::string text =
      describe_settings() + (settings.as_nvshmem ? describe_nvshmem_settings() : "");
  static_cast<void>(std::fputs(text.c_str(), stdout));
}

}  // namespace anyshmem::detail
