#include "session.hpp"

#include <pthread.h>

#include <algorithm>

#include "stream.hpp"

namespace anyshmem::python {
namespace {

/// What DLPack asks of a data pointer.
constexpr std::size_t kAlignment = 256;

/// Admits one call at a time to change the session, even while that call is without the GIL. A
/// second caller is refused and not queued, since the PEs would not agree on the order.
class CollectiveGuard {
 public:
  explicit CollectiveGuard(Call call) {
    if (holder_ != nullptr) {
      raise(error_type, call, "this PE is still in ", holder_,
            "; make such collective calls one at a time");
    }
    holder_ = call;
  }
  CollectiveGuard(const CollectiveGuard&) = delete;
  CollectiveGuard& operator=(const CollectiveGuard&) = delete;
  ~CollectiveGuard() { forget_holder(); }

  static void forget_holder() { holder_ = nullptr; }

 private:
  static inline const char* holder_ = nullptr;
};

std::byte* allocate_or_raise(Call call, std::size_t bytes, bool zeroed) {
  void* data = nullptr;
  const int status = without_gil(anyshmem_allocate, call, bytes, kAlignment, zeroed, &data);
  check(status == ANYSHMEM_JOB_FAILED ? error_type : PyExc_MemoryError);
  if (data == nullptr) raise(PyExc_MemoryError, call, "no room for ", bytes, " symmetric bytes");
  return static_cast<std::byte*>(data);
}

}  // namespace

Session::Session(Call call) : my_pe_(anyshmem_my_pe(call, ANYSHMEM_WORLD)) {
  run(anyshmem_lease_heap, call, &heap_->handle, &heap_->gpu, &heap_->in_host_memory);
  scratch_ = allocate_or_raise(call, kScratchValues * sizeof(std::int64_t), false);
}

/// The child of a fork has neither the job nor the threads that were in its calls.
void Session::reset_after_fork() {
  is_forked_ = std::exchange(current_, nullptr) != nullptr || is_forked_;
  CollectiveGuard::forget_holder();
  GilRelease::forget_threads();
}

void Session::open(Call call, anyshmem_init_options options) {
  options.only_confirms = is_open();
  if (is_open()) {
    if (options.unique_id != nullptr || options.mpi_comm != nullptr || options.host_heap) {
      const CollectiveGuard guard(call);
      run(anyshmem_init, call, &options);
    }
    ++current_->depth_;
    return;
  }
  static const int at_fork = ::pthread_atfork(nullptr, nullptr, reset_after_fork);
  if (at_fork != 0) raise(error_type, call, "pthread_atfork has failed");
  const CollectiveGuard guard(call);
  run(anyshmem_init, call, &options);
  try {
    current_ = new Session(call);
  } catch (const nb::python_error&) {
    without_gil(anyshmem_finalize, call);
    throw;
  }
}

void Session::close(Call call) {
  if (is_forked_ && !is_open()) return;  // The child has its parent's exit handlers.
  if (current(call).depth_ > 1) {
    --current_->depth_;
    return;
  }
  if (GilRelease::any()) {
    raise(error_type, call,
          "another call is still running, on another thread or beneath this signal handler");
  }
  const CollectiveGuard guard(call);
  const std::unique_ptr<Session> ending(std::exchange(current_, nullptr));
  // A PE that finalizes a failed job has seen the exception already, and may want to start again.
  const bool had_failed = anyshmem_job_has_failed();
  ending->results_.clear(call);
  without_gil(anyshmem_finalize, call);
  if (!had_failed || PyErr_Occurred() != nullptr) check();
}

Session& Session::current(Call call) {
  if (!is_open()) raise(error_type, call, "called before anyshmem.init(), or after finalize()");
  return *current_;
}

std::shared_ptr<Block> Session::allocate(Call call, std::size_t bytes, bool zeroed) {
  const CollectiveGuard guard(call);
  free_dropped(call);
  // An empty array gets a byte, so that it has an address on every PE.
  bytes = std::max<std::size_t>(bytes, 1);
  std::byte* data = allocate_or_raise(call, bytes, zeroed);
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

void Session::all_reduce(Call call, int op, std::span<std::int64_t> values) const {
  constexpr anyshmem_stream kNow = ANYSHMEM_NO_STREAM;
  for (std::size_t first = 0; first < values.size(); first += kScratchValues) {
    const auto part = values.subspan(first, std::min(kScratchValues, values.size() - first));
    run([&] {
      anyshmem_put(call, scratch_, part.data(), part.size_bytes(), nullptr, my_pe_, kNow);
      anyshmem_quiet(call, kNow);
      anyshmem_reduce(call, ANYSHMEM_WORLD, op, ANYSHMEM_I64, false, scratch_, scratch_,
                      part.size(), kNow);
      return anyshmem_get(call, part.data(), scratch_, part.size_bytes(), my_pe_, kNow);
    });
  }
}

std::size_t Session::collect(Call call) {
  const CollectiveGuard guard(call);
  return free_dropped(call);
}

std::vector<std::int64_t> Session::dropped_here() {
  const std::scoped_lock lock(dropped_->mutex);
  // block_at() may have referred to one again.
  std::erase_if(dropped_->blocks, [&](std::byte* data) {
    const auto found = allocations_.find(data);
    return found == allocations_.end() || !found->second.users.expired();
  });
  std::vector<std::int64_t> offsets;
  for (const std::byte* data : dropped_->blocks) offsets.push_back(data - scratch_);
  return offsets;
}

/// The PE that has dropped the fewest blocks sends its list, and the others filter it. So the cost
/// does not grow with the blocks that are in use.
std::vector<std::int64_t> Session::dropped_everywhere(Call call) {
  const std::int64_t n_pes = anyshmem_n_pes(call, ANYSHMEM_WORLD);
  std::unique_lock lock(dropped_->mutex);
  const std::int64_t at_most = std::ssize(dropped_->blocks);
  lock.unlock();
  std::int64_t fewest = at_most * n_pes + my_pe_;
  all_reduce(call, ANYSHMEM_MIN, {&fewest, 1});
  if (fewest / n_pes == 0) return {};

  const std::vector<std::int64_t> ours = dropped_here();
  std::vector<std::int64_t> offsets;
  if (fewest % n_pes == my_pe_) offsets = ours;
  offsets.resize(fewest / n_pes);  // An offset of 0 is the scratch buffer, and so no block.
  all_reduce(call, ANYSHMEM_ADD, offsets);
  // A PE that still refers to a block zeroes its offset.
  for (std::int64_t& offset : offsets)
    offset = std::ranges::binary_search(ours, offset) ? offset : 0;
  all_reduce(call, ANYSHMEM_AND, offsets);
  std::erase(offsets, 0);
  return offsets;
}

std::size_t Session::free_dropped(Call call) {
  if (allocations_.empty()) return 0;
  const std::vector<std::int64_t> offsets = dropped_everywhere(call);
  if (offsets.empty()) return 0;

  // Queued work may still use them. The barrier in each free extends this to the other PEs' work.
  synchronize_device(call);
  std::size_t bytes = 0;
  for (const std::int64_t offset : offsets) {
    std::byte* data = scratch_ + offset;
    bytes += allocations_.extract(data).mapped().bytes;
    {
      const std::scoped_lock lock(dropped_->mutex);
      dropped_->blocks.erase(data);
    }
    results_.forget(call, data);
    run(anyshmem_free, call, data);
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
