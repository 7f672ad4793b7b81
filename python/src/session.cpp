#include "session.hpp"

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
  ~Turn() { holder_ = nullptr; }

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
      ballot_(static_cast<std::int16_t*>(
          allocate_or_raise(call, kBallotFlags * sizeof *ballot_, false))) {}

void Session::open(Call call, host::Meeting meeting) {
  meeting.returns_failure = meeting.returns_errors = true;
  if (is_open()) {
    if (meeting.id != nullptr || meeting.mpi_comm != nullptr || meeting.host_heap) {
      const Turn turn(call);
      run([&] { return host::confirm_job(call, meeting); });
    }
    ++current_->depth_;
    return;
  }
  const Turn turn(call);
  run([&] { return host::init(call, meeting); });
  try {
    current_ = new Session(call);
  } catch (const nb::python_error&) {
    without_gil([&] { host::finalize(call); });
    throw;
  }
}

void Session::close(Call call) {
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
  return blocks_.emplace_back(std::make_shared<Block>(Block{data, bytes, heap_}));
}

void Session::agree(Call call, std::span<std::int16_t> flags) const {
  const int me = detail::state().my_pe;
  for (std::size_t first = 0; first < flags.size(); first += kBallotFlags) {
    const auto part = flags.subspan(first, std::min(kBallotFlags, flags.size() - first));
    run([&] {
      constexpr auto kBlocking = detail::Completion::kBlocking;
      detail::put(Host{}, call, ballot_, part.data(), part.size_bytes(), me, kBlocking);
      detail::quiet(Host{}, call);
      detail::reduce<std::int16_t>(
          Host{}, call, detail::TeamHandle::kWorld,
          {detail::Collective::kReduce, detail::Reduction::kAnd, ballot_, ballot_, part.size()});
      detail::get(Host{}, call, part.data(), ballot_, part.size_bytes(), me, kBlocking);
    });
  }
}

std::size_t Session::collect(Call call) {
  const Turn turn(call);
  return free_dropped(call);
}

std::size_t Session::free_dropped(Call call) {
  std::vector<std::int16_t> dropped;
  dropped.reserve(blocks_.size());
  for (const auto& block : blocks_) dropped.push_back(block.use_count() == 1 ? 1 : 0);
  agree(call, dropped);
  if (std::ranges::count(dropped, 1) == 0) return 0;

  // Queued work may still use them. The barrier in release() extends this to the other PEs' work.
  synchronize_device(call);
  std::size_t bytes = 0;
  for (std::size_t index = dropped.size(); index-- > 0;) {
    if (dropped[index] == 0) continue;
    const std::shared_ptr<Block> block = blocks_[index];
    blocks_.erase(blocks_.begin() + static_cast<std::ptrdiff_t>(index));
    results_.forget(call, block->data);
    run([&] { host::release(call, block->data); });
    bytes += block->bytes;
  }
  return bytes;
}

std::shared_ptr<Block> Session::block_at(const void* address) const {
  for (const auto& block : blocks_) {
    if (detail::address_of(address) - detail::address_of(block->data) < block->bytes) return block;
  }
  return std::make_shared<Block>(Block{nullptr, 0, heap_});
}

}  // namespace anyshmem::python
