#include <mutex>
#include <utility>
#include <vector>

#include "transport/mpi/communicator.hpp"

namespace anyshmem::detail::mpi {
namespace {

/// A dynamic window, since the heap grows, in one passive-target epoch from start to end.
///
/// MPI has no flush that does not block. Large transfers therefore have requests, and poll() puts
/// off MPI_Win_flush until those are complete, so that it has only a round trip left to wait for.
class Window final : public RemoteMemory {
 public:
  explicit Window(Communicator& job) : job_(job), requests_(job.size()) {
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

  [[nodiscard]] Names names() const override {
    return {"mpi-rma", "MPI put", "MPI get", "MPI flush"};
  }

  /// A dynamic window needs no key but the address.
  Key register_memory(std::span<std::byte> memory) override {
    const std::scoped_lock lock(mutex_);
    try {
      check(MPI_Win_attach(window_, memory.data(), static_cast<MPI_Aint>(memory.size())),
            "MPI_Win_attach");
    } catch (const Error& error) {
      throw Error("ANYSHMEM_TRANSPORT=mpi-rma cannot add to the ", attached_,
                  " pieces of its window (", error.what(), "); grow the heap in one step, by ",
                  "allocating and freeing a large block first, keep fewer teams, or use ",
                  "ANYSHMEM_TRANSPORT=mpi");
    }
    ++attached_;
    return {reinterpret_cast<std::uintptr_t>(memory.data())};
  }

  void deregister_memory(std::span<std::byte> memory) override {
    const std::scoped_lock lock(mutex_);
    check(MPI_Win_detach(window_, memory.data()), "MPI_Win_detach");
    --attached_;
  }

  Region import_key(int /*pe*/, const Key& key) override { return key[0]; }

  void put(int pe, Region to, std::uint64_t offset, std::span<const std::byte> from) override {
    start(MPI_Put, MPI_Rput, "MPI_Put", pe, to + offset, from);
  }

  void get(int pe, Region from, std::uint64_t offset, std::span<std::byte> to) override {
    start(MPI_Get, MPI_Rget, "MPI_Get", pe, from + offset, to);
  }

  void flush(int pe, std::uint64_t cookie) override {
    flushes_.push_back({pe, cookie, std::exchange(requests_[pe], {})});
  }

  void poll(std::vector<std::uint64_t>& cookies) override {
    std::erase_if(flushes_, [&](Flush& flush) {
      for (int done = 0; !flush.requests.empty(); flush.requests.pop_back()) {
        check(MPI_Test(&flush.requests.back(), &done, MPI_STATUS_IGNORE), "MPI_Test");
        if (done == 0) return false;
      }
      check(MPI_Win_flush(flush.pe, window_), "MPI_Win_flush");
      cookies.push_back(flush.cookie);
      return true;
    });
  }

  void close() override {
    check(MPI_Win_unlock_all(window_), "MPI_Win_unlock_all");
    check(MPI_Win_free(&window_), "MPI_Win_free");
  }

 private:
  /// From this size on, a request costs little beside the transfer itself.
  static constexpr int kLargeBytes = 1 << 20;

  struct Flush {
    int pe;
    std::uint64_t cookie;
    std::vector<MPI_Request> requests;
  };

  void start(auto plain, auto with_request, const char* name, int pe, Region address, auto local) {
    const int bytes = static_cast<int>(local.size());
    const auto call = [&](auto function, auto... request) {
      return function(local.data(), bytes, MPI_BYTE, pe, static_cast<MPI_Aint>(address), bytes,
                      MPI_BYTE, window_, request...);
    };
    check(bytes < kLargeBytes ? call(plain) : call(with_request, &requests_[pe].emplace_back()),
          name);
  }

  Communicator& job_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::vector<std::vector<MPI_Request>> requests_;  ///< By PE, since its last flush.
  std::vector<Flush> flushes_;
  std::mutex mutex_;
  int attached_ = 0;
};

}  // namespace

std::unique_ptr<RemoteMemory> make_remote_memory(Communicator& job) {
  return std::make_unique<Window>(job);
}

}  // namespace anyshmem::detail::mpi
