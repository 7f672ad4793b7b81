#include "runtime/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <anyshmem/device/cpu_kernel.hpp>
#include <anyshmem/device/word.hpp>
#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "support/error.hpp"

namespace anyshmem::detail {
namespace {

/// Unoptimized, the library's headers take up to half of these.
constexpr int kMostFrames = 48;

const link_map* object_at(const void* address) {
  Dl_info symbol{};
  void* object = nullptr;
  ::dladdr1(address, &symbol, &object, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(object);
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char each : text) word += each == '\'' ? "'\\''" : std::string(1, each);
  return word + "'";
}

/// Asks for the lines of the frames in the object that called the library. Empty if that is only
/// the start of one of our own threads.
std::string addr2line_command(const std::vector<void*>& frames) {
  const link_map* const ours = object_at(&interpreter_site);
  const auto is_ours = [&](const void* frame) { return object_at(frame) == ours; };
  // A sanitizer's frames may come before ours.
  auto frame = std::find_if_not(std::ranges::find_if(frames, is_ours), frames.end(), is_ours);
  const link_map* const caller = frame != frames.end() ? object_at(*frame) : nullptr;
  if (caller == nullptr || has_any(caller->l_name, {"/libc.so", "/libstdc++.so", "san.so"})) {
    return "";
  }
  const bool is_program = *caller->l_name == 0;
  std::string command = "addr2line -i -e " + (is_program ? concat("/proc/", ::getpid(), "/exe")
                                                         : shell_word(caller->l_name));
  for (; frame != frames.end() && object_at(*frame) == caller; ++frame) {
    // A return address may already belong to the next line.
    command += concat(" ", std::hex, address_of(*frame) - 1 - caller->l_addr);
  }
  return command + " </dev/null 2>/dev/null";
}

/// The innermost line that is not in one of our headers.
std::string first_line_of_program(const std::string& command) {
  struct Close {
    void operator()(std::FILE* pipe) const { ::pclose(pipe); }
  };
  // NOLINTNEXTLINE(bugprone-command-processor): the one path in the command is quoted.
  const std::unique_ptr<std::FILE, Close> output(::popen(command.c_str(), "re"));
  for (std::array<char, 8192> line{};
       output != nullptr && std::fgets(line.data(), line.size(), output.get()) != nullptr;) {
    std::string_view place(line.data());
    if (has_any(place, {"include/anyshmem/", "include/rocshmem/"})) continue;
    place.remove_prefix(place.rfind('/') + 1);
    place = place.substr(0, std::min(place.find(" (discriminator"), place.find('\n')));
    return place.ends_with(":?") || place.ends_with(":0") ? "" : std::string(place);
  }
  return "";
}

std::string resolve(const std::vector<void*>& frames) {
  const std::string command = addr2line_command(frames);
  if (command.empty()) return "";
  struct Known {
    std::mutex mutex;
    std::map<std::string, std::string> places;
  };
  static auto* const known = new Known;  // The library's threads may outlive static destructors.
  const std::scoped_lock lock(known->mutex);
  const auto [entry, is_new] = known->places.try_emplace(command);
  if (is_new) entry->second = first_line_of_program(command);
  return entry->second;
}

bool is_traced() {
  std::ifstream status("/proc/thread-self/status");
  std::string word;
  while (status >> word && word != "TracerPid:") {
  }
  return status >> word && word != "0";
}

}  // namespace

CallSite::CallSite(const Report& report)
    : place_(report.line != 0 ? concat(report.file, ":", report.line) : "") {}

CallSite CallSite::here() {
  const auto ask_interpreter = interpreter_site.load();
  CallSite site;
  if (ask_interpreter != nullptr && !cpu::in_kernel()) site.place_ = ask_interpreter();
  site.frames_.resize(kMostFrames);
  site.frames_.resize(::backtrace(site.frames_.data(), kMostFrames));
  return site;
}

std::string CallSite::suffix() const {
  const std::string place = place_.empty() ? resolve(frames_) : place_;
  return place.empty() ? "" : " [" + place + "]";
}

void stop_debugger() {
  if (!is_traced()) return;
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  // A debugger stops even for a signal that is ignored. A tracer that passes it on does no harm.
  struct sigaction ignore {};
  struct sigaction before {};
  ignore.sa_handler = SIG_IGN;
  if (::sigaction(SIGTRAP, &ignore, &before) != 0) return;
  static_cast<void>(std::raise(SIGTRAP));
  ::sigaction(SIGTRAP, &before, nullptr);
}

}  // namespace anyshmem::detail
