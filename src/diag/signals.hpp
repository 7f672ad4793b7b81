// What the library does about signals when the device is a GPU.
#pragma once

#include <csignal>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace anyshmem::detail {

/// While it lives, SIGINT and SIGTERM wait for the monitor, unless the program handles them: a
/// process that dies with kernels running can take down the others under its MPS server. A
/// segmentation fault in `gpu_heap` prints an explanation before its usual action.
class SignalHandlers {
 public:
  SignalHandlers(int pe, std::span<const std::byte> gpu_heap);
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;
  ~SignalHandlers();

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

/// The signal that is waiting for the monitor, or 0.
int caught_signal();

[[noreturn]] void die_of(int signal);

}  // namespace anyshmem::detail
