#pragma once

#include <mpi.h>

#include "transport/network.hpp"

namespace anyshmem::detail::mpi {

/// Throws what MPI says of a failed call.
void check(int result, const char* call);

/// After MPI_Finalize, whoever called it, no handle may be used or freed.
bool is_finalized() noexcept;

/// A private communicator whose errors are returned, and whose collectives have a time limit.
class Communicator : public Bootstrap {
 public:
  /// Collective over `parent`.
  Communicator(MPI_Comm parent, Seconds timeout, StallReport stall);
  struct Owned {
    MPI_Comm comm;
  };
  /// Takes over a communicator that nobody else uses.
  Communicator(Owned owned, Seconds timeout, StallReport stall);
  ~Communicator() override;

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  [[nodiscard]] Seconds timeout() const { return timeout_; }
  [[nodiscard]] const StallReport& stall() const { return stall_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  using Bootstrap::allgather;
  void allgather(const void* mine, void* all, std::size_t bytes, Patience patience) override;
  void abort(int status) override;

  /// Leaves the handle to MPI. Freed, its context could pass stray messages to a later one.
  void leak() { leaked_ = true; }

 private:
  void adopt(MPI_Comm comm);
  template <class Buffer>
  void wait(MPI_Request request, std::unique_ptr<Buffer>& buffer, const char* step,
            Patience patience);

  MPI_Comm comm_ = MPI_COMM_NULL;
  Seconds timeout_;
  StallReport stall_;
  int rank_ = 0;
  int size_ = 0;
  bool leaked_ = false;
};

/// Collective. Each has a context of its own, apart from `job`'s.
std::unique_ptr<Channel> make_channel(Communicator& job);
std::unique_ptr<RemoteMemory> make_remote_memory(Communicator& job);

}  // namespace anyshmem::detail::mpi
