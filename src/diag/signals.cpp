#include "diag/signals.hpp"

#include <unistd.h>

#include <anyshmem/detail/arch/word.hpp>
#include <array>
#include <atomic>

#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

std::atomic<int> caught{0};

// These are set before the handlers are installed, which therefore read them without a lock.
pid_t monitored = 0;
std::span<const std::byte> heap;
std::array<char, 256> explanation;
std::size_t explanation_length = 0;
struct sigaction previous_segv;

void on_signal(int signal, siginfo_t* info, void* context) {
  if (signal != SIGSEGV) {
    if (::getpid() != monitored) die_of(signal);  // A forked child has no monitor.
    caught = signal;
    return;
  }
  if (address_of(info->si_addr) - address_of(heap.data()) < heap.size()) {
    [[maybe_unused]] const auto written =
        ::write(STDERR_FILENO, explanation.data(), explanation_length);
  }
  if ((previous_segv.sa_flags & SA_SIGINFO) != 0) {
    previous_segv.sa_sigaction(signal, info, context);
  } else if (previous_segv.sa_handler != SIG_DFL && previous_segv.sa_handler != SIG_IGN) {
    previous_segv.sa_handler(signal);
  } else {
    die_of(signal);
  }
}

}  // namespace

SignalHandlers::SignalHandlers(int pe, std::span<const std::byte> gpu_heap) {
  monitored = ::getpid();
  heap = gpu_heap;
  explanation_length =
      concat("anyshmem: PE ", pe,
             ": host code dereferenced a pointer into the symmetric heap, which is in GPU memory. "
             "Use hipMemcpy, or set ANYSHMEM_HEAP=host\n")
          .copy(explanation.data(), explanation.size());

  struct sigaction ours {};
  ours.sa_sigaction = on_signal;
  ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  for (const int signal : {SIGINT, SIGTERM, SIGSEGV}) {
    struct sigaction previous {};
    check_system(::sigaction(signal, nullptr, &previous), "sigaction");
    if (signal == SIGSEGV ? heap.empty() : previous.sa_handler != SIG_DFL) continue;
    if (signal == SIGSEGV) previous_segv = previous;
    check_system(::sigaction(signal, &ours, nullptr), "sigaction");
    replaced_.emplace_back(signal, previous);
  }
}

SignalHandlers::~SignalHandlers() {
  for (const auto& [signal, previous] : replaced_) {
    struct sigaction current {};
    // A handler that the program has installed since stays.
    if (::sigaction(signal, nullptr, &current) == 0 && current.sa_sigaction == on_signal) {
      ::sigaction(signal, &previous, nullptr);
    }
  }
  if (const int signal = caught_signal()) die_of(signal);
}

int caught_signal() { return caught; }

void die_of(int signal) {
  sigset_t just_this;
  sigemptyset(&just_this);
  sigaddset(&just_this, signal);
  if (std::signal(signal, SIG_DFL) != SIG_ERR &&
      ::pthread_sigmask(SIG_UNBLOCK, &just_this, nullptr) == 0) {
    static_cast<void>(std::raise(signal));
  }
  ::_exit(128 + signal);
}

}  // namespace anyshmem::detail
