// What CUDA and HIP do differently on the host. The rest of a GPU's platform uses HIP's names.
#pragma once

#include "platform/hip_check.hpp"
#include "platform/platform.hpp"

namespace anyshmem::detail::vendor {

/// Where GPU calls go: the program's own context, or one that the library keeps to itself.
class Context {
 public:
  enum Kind { kShared, kPrivate };

  Context(int device, Kind kind);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();  // NOLINT(performance-trivially-destructible): only for HIP.

  [[nodiscard]] bool is_current() const;

  /// Directs the calling thread's calls to a context, and keeps them out of stream captures.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    int previous_ = 0;
  };

 private:
  int device_;
  [[maybe_unused]] Kind kind_;
  [[maybe_unused]] void* handle_ = nullptr;
};

/// Whether the calling thread has selected a GPU.
bool has_chosen_device();

/// Fills in the capacities, and what it knows about modules.
void add_facts(DeviceFacts& facts, const Settings& settings, std::uint64_t memory_bytes);

std::unique_ptr<Window> make_window(const Context& context, int device, Node& node,
                                    std::uint64_t key, std::uint64_t bytes);

bool is_host_memory(const void* pointer);
bool kernels_reach(const void* pointer);
bool shares_atomics(int device, int peer, bool in_host_memory);

/// Loads every kernel of the module that holds `function`. A kernel that loads at its first launch
/// waits for the running ones, which may be waiting for it.
void load_kernels(void* function);

}  // namespace anyshmem::detail::vendor
