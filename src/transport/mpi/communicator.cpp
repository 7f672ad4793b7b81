#include "transport/mpi/communicator.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace anyshmem::detail::mpi {

void check(int result, const char* call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> buffer{};
  int length = 0;
  if (MPI_Error_string(result, buffer.data(), &length) != MPI_SUCCESS) {
    throw Error(call, " failed with code ", result);
  }
  std::string text(buffer.data());
  std::ranges::replace(text, '\n', ' ');
  throw Error(call, " failed: ", text);
}

bool is_finalized() noexcept {
  int finalized = 0;
  return MPI_Finalized(&finalized) != MPI_SUCCESS || finalized != 0;
}

/// A collective cannot be cancelled, so one that fails keeps its buffer for good.
template <class Buffer>
void Communicator::wait(MPI_Request request, std::unique_ptr<Buffer>& buffer, const char* step,
                        Patience patience) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  auto stalls_at = stall_.due();
  for (;;) {
    int done = 0;
    const int result = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (result == MPI_SUCCESS && done != 0) return;
    const auto waited = std::chrono::steady_clock::now() - start;
    if (result != MPI_SUCCESS || (waited > timeout_ && patience == Patience::kLimited)) {
      std::ignore = buffer.release();
      leak();
      check(result, "MPI_Test");
      throw PeerLost("not every process of the MPI communicator came to ", step, " within ",
                     timeout_.count(), " s (ANYSHMEM_INIT_TIMEOUT); MPI does not say which");
    }
    if (start + waited >= stalls_at) {
      stall_.waiting_for("every process of the MPI communicator to come to ", step,
                         "; MPI does not say which is missing");
      stalls_at = std::chrono::steady_clock::time_point::max();
    }
    if (waited < 200us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(waited < 100ms ? 20us : 1ms);
    }
  }
}

Communicator::Communicator(MPI_Comm parent, Seconds timeout, StallReport stall)
    : timeout_(timeout), stall_(std::move(stall)) {
  auto copy = std::make_unique<MPI_Comm>(MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Comm_idup(parent, copy.get(), &request), "MPI_Comm_idup");
  wait(request, copy, "init", Patience::kLimited);
  adopt(*copy);
}

Communicator::Communicator(Owned owned, Seconds timeout, StallReport stall)
    : timeout_(timeout), stall_(std::move(stall)) {
  adopt(owned.comm);
}

Communicator::~Communicator() {
  if (leaked_ || is_finalized()) return;
  const int result = MPI_Comm_free(&comm_);
  if (result != MPI_SUCCESS) stall_.say(concat("warning: MPI_Comm_free failed with code ", result));
}

void Communicator::adopt(MPI_Comm comm) {
  comm_ = comm;
  check(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check(MPI_Comm_rank(comm_, &rank_), "MPI_Comm_rank");
  check(MPI_Comm_size(comm_, &size_), "MPI_Comm_size");
}

void Communicator::allgather(const void* mine, void* all, std::size_t bytes, Patience patience) {
  if (is_finalized()) throw Error("MPI is finalized; call MPI_Finalize after this library's");
  if (bytes > INT_MAX) throw Error("cannot exchange ", bytes, " bytes through MPI at once");
  // With no bytes to move, MPI would let a PE return before the others have called.
  const std::size_t share = std::max<std::size_t>(bytes, 1);
  auto buffer = std::make_unique<std::vector<std::byte>>(share * size_);
  if (bytes != 0) std::memcpy(buffer->data() + share * rank_, mine, bytes);
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, buffer->data(), static_cast<int>(share), MPI_BYTE,
                       comm_, &request),
        "MPI_Iallgather");
  wait(request, buffer, "a collective step", patience);
  if (bytes != 0) std::memcpy(all, buffer->data(), buffer->size());
}

void Communicator::abort(int status) {
  if (!is_finalized()) MPI_Abort(comm_, status);  // It returns only if it has failed.
  std::_Exit(status);
}

}  // namespace anyshmem::detail::mpi
