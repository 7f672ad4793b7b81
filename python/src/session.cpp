#include "session.hpp"

#include <pthread.h>

#include <algorithm>

#include "stream.hpp"

namespace anyshmem::python {
namespace {

/// What DLPack asks of a data pointer.
constexpr std::size_t kAlignment = 256;

/// The right to change the session, which a call keeps while it is without the GIL. A second caller
/// is refused and not queued, since the PEs would not agree on the order.
class Turn {
 public:
  explicit Turn(Call call) {
    if (holder_ != nullptr) {
      raise(error_type, call, "this PE is still in ", holder_,
            "; make such collective calls one at a time");
    }
    holder_ = call.name;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { forget_holder(); }

  static void forget_holder() { holder_ = nullptr; }

 private:
  static inline const char* holder_ = nullptr;
};

void* allocate_or_raise(Call call, std::size_t bytes, bool zeroed) {
  void* data = without_gil([&] { return host::allocate(call, bytes, 1, kAlignment, zeroed); });
  check(host::job_has_failed() ? error_type : PyExc_MemoryError);
  if (data == nullptr) raise(PyExc_MemoryError, call, "no room for ", bytes, " symmetric bytes");
  return data;
}

}  // namespace

Session::Session(Call call)
    : heap_(host::lease_heap(call)),
      ballot_(static_cast<std::int64_t*>(
          allocate_or_raise(call, kBallotVotes * sizeof *ballot_, false))) {}

/// In the child of a fork, which has neither the job nor the threads that were in its calls.
void Session::leave_to_parent() {
  is_forked_ = std::exchange(current_, nullptr) != nullptr || is_forked_;
  Turn::forget_holder();
  Unlocked::forget_threads();
}

void Session::open(Call call, host::InitOptions options) {
  options.returns_failure = options.returns_errors = true;
  if (is_open()) {
    if (options.id != nullptr || options.mpi_comm != nullptr || options.host_heap) {
      const Turn turn(call);
      run([&] { return host::confirm_job(call, options); });
    }
    ++current_->depth_;
    return;
  }
  static const int at_fork = ::pthread_atfork(nullptr, nullptr, leave_to_parent);
  if (at_fork != 0) raise(error_type, call, "pthread_atfork has failed");
  const Turn turn(call);
  run([&] { return host::init(call, options); });
  try {
    current_ = new Session(call);
  } catch (const nb::python_error&) {
    without_gil([&] { host::finalize(call); });
    throw;
  }
}

void Session::close(Call call) {
  if (is_forked_ && !is_open()) return;  // The child has its parent's exit handlers.
  if (current(call).depth_ > 1) {
    --current_->depth_;
    return;
  }
  if (Unlocked::any()) {
    raise(error_type, call,
          "another call is still running, on another thread or beneath this signal handler");
  }
  const Turn turn(call);
  const std::unique_ptr<Session> ending(std::exchange(current_, nullptr));
  // A survivor has had its exception, and finalizes in order to start again.
  const bool had_failed = host::job_has_failed();
  ending->results_.clear();
  without_gil([&] { host::finalize(call); });
  if (!had_failed || PyErr_Occurred() != nullptr) check();
}

Session& Session::current(Call call) {
  if (!is_open()) raise(error_type, call, "called before anyshmem.init(), or after finalize()");
  return *current_;
}

std::shared_ptr<Block> Session::allocate(Call call, std::size_t bytes, bool zeroed) {
  const Turn turn(call);
  free_dropped(call);
  // An empty array gets a byte, so that it has an address on every PE.
  bytes = std::max<std::size_t>(bytes, 1);
  auto* data = static_cast<std::byte*>(allocate_or_raise(call, bytes, zeroed));
  return refer_to(*allocations_.insert_or_assign(data, Allocation{bytes, {}}).first);
}

std::shared_ptr<Block> Session::refer_to(Allocations::value_type& allocation) {
  if (auto block = allocation.second.users.lock()) return block;
  const auto drop = [dropped = dropped_](Block* unused) {
    const std::unique_ptr<Block> block(unused);
    const std::scoped_lock lock(dropped->mutex);
    dropped->blocks.insert(block->data);
  };
  std::shared_ptr<Block> block(new Block{allocation.first, allocation.second.bytes, heap_}, drop);
  allocation.second.users = block;
  return block;
}

void Session::agree(Call call, detail::Reduction op, std::span<std::int64_t> votes) const {
  const int me = detail::state().my_pe;
  for (std::size_t first = 0; first < votes.size(); first += kBallotVotes) {
    const auto part = votes.subspan(first, std::min(kBallotVotes, votes.size() - first));
    run([&] {
      constexpr auto kBlocking = detail::Completion::kBlocking;
      detail::put(Library{}, call, ballot_, part.data(), part.size_bytes(), me, kBlocking);
      detail::quiet(Library{}, call);
      detail::reduce<std::int64_t>(
          Library{}, call, detail::TeamHandle::kWorld,
          {detail::Collective::kReduce, op, ballot_, ballot_, part.size()});
      detail::get(Library{}, call, part.data(), ballot_, part.size_bytes(), me, kBlocking);
    });
  }
}

std::size_t Session::collect(Call call) {
  const Turn turn(call);
  return free_dropped(call);
}

std::vector<std::int64_t> Session::dropped_here() {
  const std::scoped_lock lock(dropped_->mutex);
  // block_at() may have referred to one again.
  std::erase_if(dropped_->blocks, [&](std::byte* data) {
    const auto found = allocations_.find(data);
    return found == allocations_.end() || !found->second.users.expired();
  });
  std::vector<std::int64_t> places;
  for (const std::byte* data : dropped_->blocks) {
    places.push_back(data - reinterpret_cast<std::byte*>(ballot_));
  }
  return places;
}

/// The PE that has dropped the fewest proposes its own, and all vote on those. So the cost does not
/// grow with the blocks that are in use.
std::vector<std::int64_t> Session::dropped_everywhere(Call call) {
  const std::int64_t me = detail::state().my_pe;
  const std::int64_t n_pes = detail::state().n_pes;
  std::unique_lock lock(dropped_->mutex);
  const std::int64_t at_most = std::ssize(dropped_->blocks);
  lock.unlock();
  std::int64_t fewest = at_most * n_pes + me;
  agree(call, detail::Reduction::kMin, {&fewest, 1});
  if (fewest / n_pes == 0) return {};

  const std::vector<std::int64_t> ours = dropped_here();
  std::vector<std::int64_t> places;
  if (fewest % n_pes == me) places = ours;
  places.resize(fewest / n_pes);  // No block lies at 0, where the ballot is.
  agree(call, detail::Reduction::kSum, places);
  // A PE that still refers to a block strikes it out.
  for (std::int64_t& place : places) place = std::ranges::binary_search(ours, place) ? place : 0;
  agree(call, detail::Reduction::kAnd, places);
  std::erase(places, 0);
  return places;
}

std::size_t Session::free_dropped(Call call) {
  if (allocations_.empty()) return 0;
  const std::vector<std::int64_t> places = dropped_everywhere(call);
  if (places.empty()) return 0;

  // Queued work may still use them. The barrier in release() extends this to the other PEs' work.
  synchronize_device(call);
  std::size_t bytes = 0;
  for (const std::int64_t place : places) {
    std::byte* data = reinterpret_cast<std::byte*>(ballot_) + place;
    bytes += allocations_.extract(data).mapped().bytes;
    {
      const std::scoped_lock lock(dropped_->mutex);
      dropped_->blocks.erase(data);
    }
    results_.forget(call, data);
    run([&] { host::release(call, data); });
  }
  return bytes;
}

std::shared_ptr<Block> Session::block_at(const void* address) {
  auto* byte = static_cast<std::byte*>(const_cast<void*>(address));
  if (auto after = allocations_.upper_bound(byte); after != allocations_.begin()) {
    auto& allocation = *--after;
    if (byte < allocation.first + allocation.second.bytes) return refer_to(allocation);
  }
  return std::make_shared<Block>(Block{nullptr, 0, heap_});
}

}  // namespace anyshmem::python
