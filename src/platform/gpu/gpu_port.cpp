#include "platform/gpu/gpu_port.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

namespace anyshmem::detail {
namespace {

/// With no waiting thread to serve them, this many stores go by the copy engine. That is about as
/// quick as a kernel, and works on a GPU that is full of the program's own polling loops.
constexpr std::size_t kStoresByCopy = 16;

bool is_store(const Errand& errand) {
  return !errand.is_atomic || (errand.op == AtomicOp::kSet && !errand.fetches);
}

/// Whether the order of two atomics could show, were they on one address.
bool conflict(const Errand& earlier, const Atomic& later) {
  const bool commutes =
      later.op == AtomicOp::kFetch || (later.op >= AtomicOp::kAdd && later.op <= AtomicOp::kXor &&
                                       later.fetches == earlier.fetches);
  return earlier.op != later.op || !commutes;
}

}  // namespace

Errand& GpuPort::queue(std::byte* address, bool starts_phase) {
  if (errands_.size() == Mailbox::kCapacity) flush();
  std::uint32_t phase = errands_.empty() ? 0 : errands_.back().phase;
  if (!errands_.empty() && (starts_phase || fenced_)) {
    ++phase;
    last_atomic_ = nullptr;
  }
  fenced_ = false;
  // Filled in place: a proxy queues tens of millions a second.
  Errand& errand = errands_.emplace_back();
  errand.address = address;
  errand.phase = phase;
  return errand;
}

void GpuPort::write(std::byte* to, const void* from, std::size_t bytes) {
  if (is_plain(to)) return by_hand_.write(to, from, bytes);
  Errand& errand = queue(to, false);
  errand.bytes = std::uint8_t(bytes);
  bytes == 8 ? std::memcpy(errand.data, from, 8) : std::memcpy(errand.data, from, bytes);
}

void GpuPort::atomic(std::byte* address, const Atomic& atomic, std::uint64_t* old) {
  if (is_plain(address)) return by_hand_.atomic(address, atomic, old);
  Errand& errand = queue(address, last_atomic_ != nullptr && conflict(*last_atomic_, atomic));
  errand = {address,
            errand.phase,
            true,
            old != nullptr,
            atomic.op,
            atomic.width,
            {atomic.operand, atomic.expected}};
  last_atomic_ = &errand;
  if (old != nullptr) results_.push_back(old);
}

void GpuPort::copy(void* to, const void* from, std::size_t bytes) {
  if (is_plain(to) || is_plain(from)) return by_hand_.copy(to, from, bytes);
  // flush() takes copies first, so a copy must not be queued behind errands that were fenced off.
  if (fenced_ || (!errands_.empty() && errands_.back().phase != 0)) flush();
  stream_.copy(to, from, bytes);
  copying_ = true;
}

void GpuPort::flush() {
  // Taken out first, so that a failure leaves the port empty.
  const std::vector<std::uint64_t*> results = std::exchange(results_, {});
  const std::unique_ptr<std::vector<Errand>, void (*)(std::vector<Errand>*)> errands(
      &errands_, [](std::vector<Errand>* queued) { queued->clear(); });
  fenced_ = false;
  last_atomic_ = nullptr;

  const bool few_stores = !errands->empty() && errands->size() <= kStoresByCopy &&
                          std::ranges::all_of(*errands, is_store);
  const bool watched = few_stores && courier_.is_watched();
  const bool by_copy = few_stores && !watched;
  if (by_copy) {
    for (const Errand& errand : *errands) stream_.copy(errand.address, errand.data, errand.bytes);
  }
  if (std::exchange(copying_, false) || by_copy) stream_.synchronize();
  if (by_copy || errands->empty()) return;

  courier_.deliver(*errands, watched);
  auto errand = errands->begin();
  for (std::uint64_t* result : results) {
    errand = std::find_if(errand, errands->end(), std::mem_fn(&Errand::fetches));
    *result = (errand++)->data[0];
  }
}

}  // namespace anyshmem::detail
