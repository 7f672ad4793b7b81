#include "api/openshmem/shared_pages.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <anyshmem/detail/arch/word.hpp>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "diag/failure.hpp"
#include "util/descriptor.hpp"

namespace anyshmem::detail::openshmem {
namespace {

// While pages are being copied they are read-only. A thread that stores to them faults, waits in
// the handler, and then repeats its store. The handler stays afterwards, since a fault may be
// delivered late.

std::atomic<bool> frozen{false};
std::atomic<std::uintptr_t> frozen_begin{UINTPTR_MAX};
std::atomic<std::uintptr_t> frozen_end{0};
/// One late fault per thread is ours. Any more come from a protection that the program has set.
std::atomic<int> late_faults_left{0};
constexpr int kMostThreads = 1 << 16;
struct sigaction displaced;

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const std::uintptr_t address = address_of(info->si_addr);
  if (info->si_code == SEGV_ACCERR && address >= frozen_begin && address < frozen_end &&
      (frozen || --late_faults_left >= 0)) {
    while (frozen) ::syscall(SYS_sched_yield);
  } else {
    // Steps aside, and the fault recurs. If that handler passes it back here, the default is next.
    ::sigaction(signal, &displaced, nullptr);
    displaced = {};
    if (info->si_code <= 0) static_cast<void>(std::raise(signal));  // It was sent, not caused.
  }
  errno = saved_errno;
}

void catch_faults(const std::byte* pages, std::size_t bytes) {
  frozen_begin = std::min(frozen_begin.load(), address_of(pages));
  frozen_end = std::max(frozen_end.load(), address_of(pages) + bytes);
  late_faults_left = kMostThreads;
  struct sigaction action {};
  check_system(::sigaction(SIGSEGV, nullptr, &action), "sigaction");
  if (action.sa_sigaction == on_fault) return;
  displaced = std::exchange(action, {});
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  check_system(::sigaction(SIGSEGV, &action, nullptr), "sigaction");
}

bool move_over(std::byte* pages, Mapping<>& replacement) {
  const std::size_t bytes = replacement.get_deleter().bytes;
  if (::syscall(SYS_mremap, replacement.get(), bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages) <
      0) {
    return false;
  }
  std::ignore = replacement.release();
  return true;
}

/// Gives a zeroed mapping the contents and the place of `pages`. `copy(to)` does the copying.
template <class Copy>
void replace(std::byte* pages, Mapping<> replacement, Copy copy) {
  const std::size_t bytes = replacement.get_deleter().bytes;
  catch_faults(pages, bytes);
  // This thread must not store to the pages meanwhile. So it runs no signal handler, and makes its
  // system calls directly: the executable may have wrappers that keep count in its variables.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  check_system(::sigprocmask(SIG_BLOCK, &all, &before), "sigprocmask");
  frozen = true;
  bool moved = ::syscall(SYS_mprotect, pages, bytes, PROT_READ) == 0;
  if (moved) copy(replacement.get());
  moved = moved && move_over(pages, replacement);
  const int cause = errno;
  if (!moved) ::syscall(SYS_mprotect, pages, bytes, PROT_READ | PROT_WRITE);
  frozen = false;
  check_system(::sigprocmask(SIG_SETMASK, &before, nullptr), "sigprocmask");
  errno = cause;
  check_system(moved ? 0 : -1, "cannot move the ", bytes, " bytes of global and static variables");
}

/// The pages that are shared now, each with its copy for a fork that is under way.
struct Registry {
  struct Entry {
    /// Passes over the file's holes, which a read would fill with memory.
    void copy(std::byte* to, const std::byte* pages) const {
      const auto seek = [&](std::size_t from, int what) -> std::size_t {
        const long found = ::syscall(SYS_lseek, file.get(), offset + from, what);
        if (found >= 0) return std::min<std::size_t>(found - offset, bytes);
        // ENXIO means that no data follows. After any other failure, all the rest is copied.
        return what == SEEK_DATA && errno != ENXIO ? from : bytes;
      };
      for (std::size_t at = seek(0, SEEK_DATA); at < bytes;) {
        const std::size_t end = seek(at, SEEK_HOLE);
        copy_to_zeroed(to + at, pages + at, end - at);
        at = seek(end, SEEK_DATA);
      }
    }

    std::size_t bytes;
    Descriptor file;
    std::uint64_t offset;
    Mapping<> for_child{nullptr, Unmap{0}};
  };
  std::mutex mutex;
  std::map<std::byte*, Entry> entries;
};

/// Never destroyed: a program may finalize, or fork, from an exit handler.
Registry& registry() {
  static auto* const registry = new Registry;
  return *registry;
}

/// The copy is made before the fork, since the parent goes on writing after it.
void before_fork() {
  registry().mutex.lock();
  for (auto& [pages, entry] : registry().entries) {
    try {
      entry.for_child = map_zeroed(entry.bytes);
      entry.copy(entry.for_child.get(), pages);
    } catch (const Error& error) {
      failure::say(concat("fork: the child cannot have variables of its own: ", error.what()));
    }
  }
}

void after_fork_in_parent() {
  for (auto& [pages, entry] : registry().entries) entry.for_child.reset();
  registry().mutex.unlock();
}

void after_fork_in_child() {
  for (auto& [pages, entry] : registry().entries) {
    // Going on would corrupt the parent.
    if (entry.for_child == nullptr || !move_over(pages, entry.for_child)) ::_exit(kOwnFailure);
  }
  registry().entries.clear();
  registry().mutex.unlock();
}

// Registered at load time, so that the program's own handlers run before the copy is made, and in
// the child after it is in place.
const int kAtFork = ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

// Not memcpy: a sanitizer would object to the padding that it puts between variables.
__attribute__((no_sanitize("address", "thread"))) void copy_to_zeroed(std::byte* to,
                                                                      const std::byte* from,
                                                                      std::size_t bytes) {
  auto* words = reinterpret_cast<volatile std::uint64_t*>(to);
  for (std::size_t i = 0; i < bytes / sizeof *words; ++i) {
    const std::uint64_t word = reinterpret_cast<const volatile std::uint64_t*>(from)[i];
    if (word != 0) words[i] = word;
  }
}

SharedPages::SharedPages(std::byte* pages, Mapping<> shared, int file, std::uint64_t offset)
    : pages_(pages) {
  if (kAtFork != 0) throw Error("pthread_atfork: ", std::generic_category().message(kAtFork));
  const std::scoped_lock lock(registry().mutex);
  const std::size_t bytes = shared.get_deleter().bytes;
  Descriptor own(check_system(::fcntl(file, F_DUPFD_CLOEXEC, 0), "fcntl"));
  replace(pages, std::move(shared), [&](std::byte* to) { copy_to_zeroed(to, pages, bytes); });
  registry().entries.insert_or_assign(pages, Registry::Entry{bytes, std::move(own), offset});
}

SharedPages::~SharedPages() {
  const std::scoped_lock lock(registry().mutex);
  try {
    const Registry::Entry& entry = registry().entries.at(pages_);
    replace(pages_, map_zeroed(entry.bytes), [&](std::byte* to) { entry.copy(to, pages_); });
    registry().entries.erase(pages_);
  } catch (const std::exception& error) {
    failure::say(error.what());  // The pages stay shared, with their contents.
  }
}

}  // namespace anyshmem::detail::openshmem
