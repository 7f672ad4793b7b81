#include "platform/gpu/gpu_port.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

namespace anyshmem::detail {
namespace {

/// With no waiting thread to serve them, this many stores go by the stream. That is about as quick
/// as a kernel, and works on a GPU that is full of the program's own polling loops.
constexpr std::size_t kStoresByStream = 16;
/// A long copy is cut into parts of this size.
constexpr std::size_t kPartBytes = 1 << 20;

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
  if (old != nullptr) results_.push_back({old, 0, sizeof *old});
}

void GpuPort::copy(void* to, const void* from, std::size_t bytes) {
  if (is_plain(to) || is_plain(from)) return by_hand_.copy(to, from, bytes);
  // flush() takes copies first, so a copy must not be queued behind errands that were fenced off.
  if (fenced_ || copies_fenced_ || (!errands_.empty() && errands_.back().phase != 0)) flush();
  if (detour_ != Detour::kNone &&
      copy_by_mailbox(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes)) {
    return;
  }
  stream_.copy(to, from, bytes);
  copying_ = true;
}

bool GpuPort::copy_by_mailbox(std::byte* to, const std::byte* from, std::size_t bytes) {
  using vendor::Memory;
  const Memory dest = vendor::memory_of(to, stream_.context().device());
  const Memory source = vendor::memory_of(from, stream_.context().device());
  if (dest == Memory::kOtherGpu || source == Memory::kOtherGpu ||
      (detour_ == Detour::kKernelCopies && !vendor::copies_by_kernel(dest, source, bytes))) {
    return false;
  }
  if (copying_) flush();  // This thread is about to touch what an earlier copy may be writing.
  const bool touches_gpu = dest == Memory::kOwnGpu || source == Memory::kOwnGpu;
  if (detour_ == Detour::kAllCopies && touches_gpu && dest != Memory::kPageable &&
      source != Memory::kPageable) {
    queue_copy(to, from, bytes);
  } else if (source != Memory::kOwnGpu) {
    dest == Memory::kOwnGpu ? write_pieces(to, from, bytes) : by_hand_.copy(to, from, bytes);
  } else if (dest != Memory::kOwnGpu) {
    read_pieces(to, from, bytes);
  } else {
    std::vector<std::byte> bounce(std::min(bytes, kPartBytes));
    for (std::size_t at = 0; at < bytes; at += bounce.size()) {
      const std::size_t length = std::min(bounce.size(), bytes - at);
      copy(bounce.data(), from + at, length);
      flush();
      copy(to + at, bounce.data(), length);
      flush();
    }
  }
  return true;
}

/// Only CUDA takes this way, where kernels find all pinned memory at the host's address.
void GpuPort::queue_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += kPartBytes) {
    if (copies_.size() == Mailbox::kCapacity) flush();
    copies_.push_back(Errand::copy(to + at, from + at, std::min(kPartBytes, bytes - at)));
  }
}

/// The pieces end on aligned addresses, so that none splits an element.
void GpuPort::write_pieces(std::byte* to, const std::byte* from, std::size_t bytes) {
  for (std::size_t at = 0, length = 0; at < bytes; at += length) {
    length = std::min(bytes - at, kInlineBytes - address_of(to + at) % kInlineBytes);
    write(to + at, from + at, length);
  }
}

/// It fetches the aligned words that hold the bytes.
void GpuPort::read_pieces(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::uint8_t kWord = sizeof(std::uint64_t);
  for (std::size_t at = 0; at < bytes; at += results_.back().bytes) {
    const auto skip = std::uint8_t(address_of(from + at) % kWord);
    Errand& errand = queue(const_cast<std::byte*>(from + at - skip), false);
    errand = {errand.address, errand.phase, true, true, AtomicOp::kFetch, kWord, {}};
    results_.push_back(
        {to + at, skip, std::uint8_t(std::min<std::size_t>(bytes - at, kWord - skip))});
  }
}

bool GpuPort::store_by_stream(std::span<const Errand> stores) {
  if (stream_.store_without_kernel(stores)) return true;
  if (detour_ != Detour::kNone) return false;
  for (const Errand& store : stores) stream_.copy(store.address, store.data, store.bytes);
  return true;
}

void GpuPort::flush() {
  // Taken out first, so that a failure leaves the port empty.
  const std::vector<Result> results = std::exchange(results_, {});
  const std::unique_ptr<std::vector<Errand>, void (*)(std::vector<Errand>*)> errands(
      &errands_, [](std::vector<Errand>* queued) { queued->clear(); });
  fenced_ = copies_fenced_ = false;
  last_atomic_ = nullptr;
  if (!copies_.empty()) courier_.deliver_copies(std::exchange(copies_, {}));

  const bool few_stores = !errands->empty() && errands->size() <= kStoresByStream &&
                          std::ranges::all_of(*errands, is_store);
  const bool watched = few_stores && courier_.is_watched();
  const bool by_stream = few_stores && !watched && store_by_stream(*errands);
  if (std::exchange(copying_, false) || by_stream) stream_.synchronize();
  if (by_stream || errands->empty()) return;

  courier_.deliver(*errands, watched);
  auto errand = errands->begin();
  for (const Result& result : results) {
    errand = std::find_if(errand, errands->end(), std::mem_fn(&Errand::fetches));
    by_hand_.copy(result.to, reinterpret_cast<std::byte*>((errand++)->data) + result.skip,
                  result.bytes);
  }
}

}  // namespace anyshmem::detail
