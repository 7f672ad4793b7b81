#include <algorithm>
#include <new>
#include <tuple>
#include <vector>

#include "transport/mpi/communicator.hpp"

namespace anyshmem::detail::mpi {
namespace {

constexpr std::align_val_t kPage{65536};
using Pages = std::unique_ptr<void, decltype([](void* pages) { operator delete(pages, kPage); })>;

class MpiChannel final : public Channel {
 public:
  explicit MpiChannel(const Communicator& job) : comm_(job.get(), job.timeout(), job.stall()) {}

  ~MpiChannel() override {
    if (is_finalized() || cancel_receives()) return;
    // The program may still call MPI, which would go on with what is in flight.
    comm_.leak();
    for (Pages& pages : memory_) std::ignore = pages.release();
  }

  std::span<std::byte> allocate(std::size_t bytes) override {
    memory_.push_back(Pages(operator new(bytes, kPage)));
    return {static_cast<std::byte*>(memory_.back().get()), bytes};
  }

  void send(int pe, int tag, std::span<const std::byte> from, std::uint64_t cookie) override {
    check(MPI_Isend(from.data(), static_cast<int>(from.size()), MPI_BYTE, pe, tag, comm_.get(),
                    add({cookie, false})),
          "MPI_Isend");
  }

  void receive(int pe, int tag, std::span<std::byte> to, std::uint64_t cookie) override {
    check(MPI_Irecv(to.data(), static_cast<int>(to.size()), MPI_BYTE,
                    pe == kAnyPe ? MPI_ANY_SOURCE : pe, tag, comm_.get(), add({cookie, true})),
          "MPI_Irecv");
  }

  void barrier(std::uint64_t cookie) override {
    check(MPI_Ibarrier(comm_.get(), add({cookie, false})), "MPI_Ibarrier");
  }

  void poll(std::vector<Event>& events) override {
    int count = 0;
    const int result = MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                                    indices_.data(), statuses_.data());
    if (result == MPI_ERR_IN_STATUS) {
      for (int i = 0; i < count; ++i) check(statuses_[i].MPI_ERROR, "an MPI message");
    }
    check(result, "MPI_Testsome");
    if (count == MPI_UNDEFINED) return;
    for (int i = 0; i < count; ++i) {
      const Use use = uses_[indices_[i]];
      int bytes = 0;
      if (use.receives) check(MPI_Get_count(&statuses_[i], MPI_BYTE, &bytes), "MPI_Get_count");
      events.push_back({use.cookie, statuses_[i].MPI_SOURCE, static_cast<std::size_t>(bytes)});
      vacant_.push_back(indices_[i]);
    }
  }

 private:
  struct Use {
    std::uint64_t cookie;
    bool receives;
  };

  MPI_Request* add(Use use) {
    if (vacant_.empty()) {
      vacant_.push_back(static_cast<int>(requests_.size()));
      requests_.push_back(MPI_REQUEST_NULL);
      uses_.emplace_back();
      indices_.emplace_back();
      statuses_.emplace_back();
    }
    const int index = vacant_.back();
    vacant_.pop_back();
    uses_[index] = use;
    return &requests_[index];
  }

  /// Returns whether nothing is left in flight.
  bool cancel_receives() noexcept {
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (requests_[i] == MPI_REQUEST_NULL || !uses_[i].receives) continue;
      if (MPI_Cancel(&requests_[i]) != MPI_SUCCESS) return false;
    }
    // A cancellation may take a few turns of MPI's progress engine, but none of a peer's.
    int done = 0;
    for (int turn = 0; turn < 100 && done == 0; ++turn) {
      const int count = static_cast<int>(requests_.size());
      if (MPI_Testall(count, requests_.data(), &done, statuses_.data()) != MPI_SUCCESS) break;
    }
    return done != 0;
  }

  Communicator comm_;
  std::vector<Pages> memory_;
  std::vector<MPI_Request> requests_;
  std::vector<Use> uses_;
  std::vector<int> vacant_;
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace

std::unique_ptr<Channel> make_channel(Communicator& job) {
  return std::make_unique<MpiChannel>(job);
}

}  // namespace anyshmem::detail::mpi
