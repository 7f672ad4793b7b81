#include <mutex>
#include <vector>

#include "transport/mpi/endpoints.hpp"

namespace anyshmem::detail::mpi {
namespace {

/// A dynamic window, since the heap grows, in one passive-target epoch from start to end.
class Window final : public RemoteMemory {
 public:
  explicit Window(Communicator& job) : job_(job) {
    try {
      check(MPI_Win_create_dynamic(MPI_INFO_NULL, job.get(), &window_), "MPI_Win_create_dynamic");
    } catch (const Error& error) {
      throw Error("ANYSHMEM_TRANSPORT=mpi-rma needs dynamic windows under MPI_THREAD_MULTIPLE (",
                  error.what(), "); use ANYSHMEM_TRANSPORT=mpi");
    }
    check(MPI_Win_set_errhandler(window_, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
    check(MPI_Win_lock_all(MPI_MODE_NOCHECK, window_), "MPI_Win_lock_all");
  }

  /// Freeing a window is collective, so it is up to close().
  ~Window() override {
    if (window_ != MPI_WIN_NULL) job_.leak();
  }

  void attach(std::span<std::byte> memory) override {
    const std::scoped_lock lock(mutex_);
    try {
      check(MPI_Win_attach(window_, memory.data(), static_cast<MPI_Aint>(memory.size())),
            "MPI_Win_attach");
    } catch (const Error& error) {
      throw Error("ANYSHMEM_TRANSPORT=mpi-rma cannot add to the ", attached_.size(),
                  " pieces of its window (", error.what(), "); grow the heap in one step, by ",
                  "allocating and freeing a large block first, keep fewer teams, or use ",
                  "ANYSHMEM_TRANSPORT=mpi");
    }
    attached_.push_back(memory.data());
  }

  void put(int pe, std::uintptr_t to, std::span<const std::byte> from) override {
    const int bytes = static_cast<int>(from.size());
    check(MPI_Put(from.data(), bytes, MPI_BYTE, pe, static_cast<MPI_Aint>(to), bytes, MPI_BYTE,
                  window_),
          "MPI_Put");
  }

  void get(int pe, std::uintptr_t from, std::span<std::byte> to) override {
    const int bytes = static_cast<int>(to.size());
    check(MPI_Get(to.data(), bytes, MPI_BYTE, pe, static_cast<MPI_Aint>(from), bytes, MPI_BYTE,
                  window_),
          "MPI_Get");
  }

  void flush(int pe) override { check(MPI_Win_flush(pe, window_), "MPI_Win_flush"); }

  void close() override {
    const std::scoped_lock lock(mutex_);
    check(MPI_Win_unlock_all(window_), "MPI_Win_unlock_all");
    for (void* memory : attached_) check(MPI_Win_detach(window_, memory), "MPI_Win_detach");
    check(MPI_Win_free(&window_), "MPI_Win_free");
  }

 private:
  Communicator& job_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::mutex mutex_;
  std::vector<void*> attached_;
};

}  // namespace

std::unique_ptr<RemoteMemory> make_remote_memory(Communicator& job) {
  return std::make_unique<Window>(job);
}

}  // namespace anyshmem::detail::mpi
