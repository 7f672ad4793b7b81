#include "diag/call_site.hpp"

#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <anyshmem/abi/cpu_kernel.hpp>
#include <anyshmem/detail/arch/word.hpp>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "util/error.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail {
namespace {

constinit thread_local CallSite::Frames last_launch{};

/// The program, whose name is empty, or a shared library. A null name means that none was found.
struct Object {
  const char* name = nullptr;
  std::uintptr_t base = 0;

  bool operator==(const Object&) const = default;
};

/// This avoids dladdr, which would block behind another thread that is stuck in dlopen.
Object object_at(const void* address) {
  struct Search {
    std::uintptr_t address;
    Object found{};
  } search{address_of(address)};
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* argument) {
    auto& [wanted, found] = *static_cast<Search*>(argument);
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (header.p_type == PT_LOAD &&
          wanted - object->dlpi_addr - header.p_vaddr < header.p_memsz) {
        found = {object->dlpi_name, object->dlpi_addr};
        return 1;
      }
    }
    return 0;
  };
  ::dl_iterate_phdr(look, &search);
  return search.found;
}

/// The first backtrace loads the unwinder, which would wait for such a dlopen too.
[[gnu::constructor]] void load_unwinder() { CallSite::Frames::here(); }

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char each : text) word += each == '\'' ? "'\\''" : std::string(1, each);
  return word + "'";
}

/// Builds the command that resolves the frames in the object that called the library. It is empty
/// if the stack is that of one of the library's own threads.
std::string addr2line_command(const CallSite::Frames& stack) {
  const std::span frames(stack.addresses.data(), stack.count);
  const Object ours = object_at(&interpreter_site);
  const auto is_ours = [&](const void* frame) { return object_at(frame) == ours; };
  // A sanitizer's frames may come before ours.
  auto frame = std::find_if_not(std::ranges::find_if(frames, is_ours), frames.end(), is_ours);
  const Object caller = frame != frames.end() ? object_at(*frame) : Object{};
  if (caller.name == nullptr || has_any(caller.name, {"/libc.so", "/libstdc++.so", "san.so"})) {
    return "";
  }
  const bool is_program = *caller.name == 0;
  std::string command = "addr2line -i -e " + (is_program ? concat("/proc/", ::getpid(), "/exe")
                                                         : shell_word(caller.name));
  for (; frame != frames.end() && object_at(*frame) == caller; ++frame) {
    // A return address may already belong to the next line.
    command += concat(" ", std::hex, address_of(*frame) - 1 - caller.base);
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

std::string resolve(const std::string& command) {
  if (command.empty()) return "";
  struct Known {
    std::mutex mutex;
    std::map<std::string, std::string> places;
  };
  auto& [mutex, places] = per_process<Known>();
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = places.try_emplace(command);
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

CallSite::Frames CallSite::Frames::here() {
  Frames frames{};
  frames.count = ::backtrace(frames.addresses.data(), int(frames.addresses.size()));
  return frames;
}

void CallSite::note_launch(const Frames& frames) { last_launch = frames; }

CallSite CallSite::here() {
  const auto ask_interpreter = interpreter_site.load();
  CallSite site;
  if (ask_interpreter != nullptr && !cpu::in_kernel()) site.place_ = ask_interpreter();
  site.frames_ = Frames::here();
  site.launch_ = last_launch;
  return site;
}

std::string CallSite::suffix() const {
  std::string command = addr2line_command(frames_);
  if (command.empty()) command = addr2line_command(launch_);
  const std::string place = place_.empty() ? resolve(command) : place_;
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
