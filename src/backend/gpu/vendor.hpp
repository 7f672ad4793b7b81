// What CUDA and HIP do differently on the host. The rest of a GPU's platform uses HIP's names.
#pragma once

#include <functional>

#include "backend/hip_check.hpp"
#include "backend/platform.hpp"

namespace anyshmem::detail::vendor {

inline int current_device() {
  int device = 0;
  check_hip(hipGetDevice(&device), "cannot tell the GPU in use");
  return device;
}

/// Where GPU calls go: the program's own context, or one that the library keeps to itself.
class Context {
 public:
  enum Kind { kShared, kPrivate };

  /// Throws if there can be no such context.
  Context(int device, Kind kind);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();  // NOLINT(performance-trivially-destructible): only for HIP.

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] bool is_current() const;
  /// Whether the program has reset the GPU since, which invalidates all of its handles.
  [[nodiscard]] bool was_reset() const { return was_reset_ && was_reset_(); }
  void require_no_reset() const {
    if (was_reset()) throw Error("the program has reset the GPU; finalize, and call init again");
  }

  /// Directs the calling thread's calls to a context, and keeps them out of stream captures.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    int previous_mode_ = 0;
    [[maybe_unused]] int previous_device_ = 0;
    [[maybe_unused]] bool is_pushed_ = false;
  };

  /// Owns a resource of this context, and releases it unless a reset has done so. `release` fails
  /// only if the context is lost, so its result is ignored.
  template <class T, class Release>
  std::shared_ptr<T> own(T* resource, Release release) const {
    return {resource, [this, release](T* owned) {
              if (was_reset()) return;
              const Scope scope(*this);
              static_cast<void>(release(owned));
            }};
  }

 private:
  int device_;
  [[maybe_unused]] Kind kind_;
  [[maybe_unused]] void* handle_ = nullptr;
  std::function<bool()> was_reset_;  ///< Empty for HIP, which refuses such handles itself.
};

/// What stands in the way of work that the library gives its GPU while the program's kernels run.
struct Obstacles {
  /// In the program's context, a launch or a copy blocks while another thread sits in a free or a
  /// copy behind a kernel.
  bool calls_block = false;
  /// The kernels of two contexts do not run side by side.
  bool contexts_take_turns = false;
  /// Copies for which copies_by_kernel() holds wait for room on the GPU, in any context.
  bool copies_need_room = false;
  /// Streams of one priority beyond the first few share hardware queues, so that one of ours could
  /// come to stand behind a kernel that waits for it.
  bool queues_are_few = false;
};
Obstacles obstacles(int device);

/// Whether the calling thread's GPU counts as the program's own choice. `assigned` says that our
/// launcher or ANYSHMEM_GPU has assigned one to this PE.
bool has_chosen_device(bool assigned);

/// Fills in the capacities and what concerns RDMA, and completes the identity.
void add_facts(DeviceFacts& facts, const Settings& settings, std::uint64_t memory_bytes);

std::unique_ptr<Window> make_window(const Context& context, const DeviceFacts& facts, Node& node,
                                    std::uint64_t key, std::uint64_t bytes, bool shared);
ProgramAllocation find_allocation(void* address, int device);

/// These describe the link from `device` to a heap on `peer`, and to a heap in host memory.
GpuLink link_to_gpu(int device, int peer);
GpuLink link_to_host(int device);

/// What kind of memory a pointer leads to, as `device` sees it.
enum class Memory : std::uint8_t { kPageable, kPinned, kOwnGpu, kOtherGpu };
Memory memory_of(const void* pointer, int device);
/// For Memory::kOtherGpu. Returns false only if the current GPU's kernels would fault on it.
bool reaches_other_gpu(const void* pointer);

/// Queues a copy between any kinds of memory, on a copy engine if it can choose.
hipError_t copy(void* to, const void* from, std::size_t bytes, hipStream_t stream);
/// Whether copy() would take the GPU's multiprocessors instead.
bool copies_by_kernel(Memory to, Memory from, std::size_t bytes);

/// Queues the stores in their order, if that needs neither multiprocessors nor a call that can
/// block. Otherwise it does nothing and returns false.
bool store_without_kernel(std::span<const MailboxOp> stores, hipStream_t stream);

/// Returns once running kernels can see what a network card has written to the current GPU.
void flush_rdma_writes(int device);

/// Loads every kernel of the module that holds `function`. A kernel that loads at its first launch
/// waits for the running ones, which may be waiting for it.
void load_kernels(void* function);

}  // namespace anyshmem::detail::vendor
