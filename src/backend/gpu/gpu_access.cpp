#include "backend/gpu/gpu_access.hpp"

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

bool is_store(const MailboxOp& entry) {
  return !entry.is_atomic || (entry.op == AtomicOp::kSet && !entry.fetches);
}

/// Whether the order of two atomics could show, were they on one address.
bool conflict(const MailboxOp& earlier, const Atomic& later) {
  const bool combines = later.op >= AtomicOp::kAdd && later.op != AtomicOp::kCompareSwap;
  const bool commutes =
      later.op == AtomicOp::kFetch || (combines && later.fetches == earlier.fetches);
  return earlier.op != later.op || !commutes;
}

}  // namespace

[[gnu::always_inline]] inline MailboxOp& GpuAccess::queue(std::byte* address, bool starts_phase) {
  if (entries_.size() == Mailbox::kCapacity) flush();
  std::uint32_t phase = entries_.empty() ? 0 : entries_.back().phase;
  if (!entries_.empty() && (starts_phase || fenced_)) {
    ++phase;
    last_atomic_ = nullptr;
  }
  fenced_ = false;
  // The entry is filled in place, since a proxy queues tens of millions a second.
  MailboxOp& entry = entries_.emplace_back();
  entry.address = address;
  entry.phase = phase;
  return entry;
}

void GpuAccess::write(std::byte* to, const void* from, std::size_t bytes) {
  if (is_host_only(to)) return host_access_.write(to, from, bytes);
  MailboxOp& entry = queue(to, false);
  entry.bytes = std::uint8_t(bytes);
  bytes == 8 ? std::memcpy(entry.data, from, 8) : std::memcpy(entry.data, from, bytes);
}

void GpuAccess::atomic(std::byte* address, const Atomic& atomic, std::uint64_t* old) {
  if (is_host_only(address)) return host_access_.atomic(address, atomic, old);
  MailboxOp& entry = queue(address, last_atomic_ != nullptr && conflict(*last_atomic_, atomic));
  entry = {address,
           entry.phase,
           true,
           old != nullptr,
           atomic.op,
           atomic.width,
           {atomic.operand, atomic.expected}};
  last_atomic_ = &entry;
  if (old != nullptr) results_.push_back({old, 0, sizeof *old});
}

void GpuAccess::copy(void* to, const void* from, std::size_t bytes) {
  if (is_host_only(to) || is_host_only(from)) return host_access_.copy(to, from, bytes);
  // flush() takes copies first, so a copy must not be queued behind fenced mailbox operations.
  if (fenced_ || copies_fenced_ || (!entries_.empty() && entries_.back().phase != 0)) flush();
  if (route_ != CopyRoute::kNone &&
      copy_by_mailbox(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes)) {
    return;
  }
  stream_.copy(to, from, bytes);
  copying_ = true;
}

bool GpuAccess::copy_by_mailbox(std::byte* to, const std::byte* from, std::size_t bytes) {
  using vendor::Memory;
  const Memory dest = vendor::memory_of(to, stream_.context().device());
  const Memory source = vendor::memory_of(from, stream_.context().device());
  if (dest == Memory::kOtherGpu || source == Memory::kOtherGpu ||
      (route_ == CopyRoute::kKernelCopies && !vendor::copies_by_kernel(dest, source, bytes))) {
    return false;
  }
  if (copying_) flush();  // This thread is about to touch what an earlier copy may be writing.
  const bool touches_gpu = dest == Memory::kOwnGpu || source == Memory::kOwnGpu;
  if (route_ == CopyRoute::kAllCopies && touches_gpu && dest != Memory::kPageable &&
      source != Memory::kPageable) {
    queue_copy(to, from, bytes);
  } else if (source != Memory::kOwnGpu) {
    dest == Memory::kOwnGpu ? write_pieces(to, from, bytes) : host_access_.copy(to, from, bytes);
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

/// Only CUDA uses this route, where kernels find all pinned memory at the host's address.
void GpuAccess::queue_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += kPartBytes) {
    if (copies_.size() == Mailbox::kCapacity) flush();
    copies_.push_back(MailboxOp::copy(to + at, from + at, std::min(kPartBytes, bytes - at)));
  }
}

/// The pieces end on aligned addresses, so that none splits an element.
void GpuAccess::write_pieces(std::byte* to, const std::byte* from, std::size_t bytes) {
  for (std::size_t at = 0, length = 0; at < bytes; at += length) {
    length = std::min(bytes - at, kInlineBytes - address_of(to + at) % kInlineBytes);
    write(to + at, from + at, length);
  }
}

/// The mailbox can only fetch aligned words, so this fetches those that hold the bytes.
void GpuAccess::read_pieces(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::uint8_t kWord = sizeof(std::uint64_t);
  for (std::size_t at = 0; at < bytes; at += results_.back().bytes) {
    const auto skip = std::uint8_t(address_of(from + at) % kWord);
    MailboxOp& entry = queue(const_cast<std::byte*>(from + at - skip), false);
    entry = {entry.address, entry.phase, true, true, AtomicOp::kFetch, kWord, {}};
    results_.push_back(
        {to + at, skip, std::uint8_t(std::min<std::size_t>(bytes - at, kWord - skip))});
  }
}

bool GpuAccess::store_by_stream(std::span<const MailboxOp> stores) {
  if (stream_.store_without_kernel(stores)) return true;
  if (route_ != CopyRoute::kNone) return false;
  for (const MailboxOp& store : stores) stream_.copy(store.address, store.data, store.bytes);
  return true;
}

void GpuAccess::flush() {
  // The queues are emptied even if this throws, so that no operation runs twice.
  const std::vector<Result> results = std::exchange(results_, {});
  const std::unique_ptr<std::vector<MailboxOp>, void (*)(std::vector<MailboxOp>*)> entries(
      &entries_, [](std::vector<MailboxOp>* queued) { queued->clear(); });
  fenced_ = copies_fenced_ = false;
  last_atomic_ = nullptr;
  if (!copies_.empty()) mailbox_client_.deliver_copies(std::exchange(copies_, {}));

  const bool few_stores = !entries->empty() && entries->size() <= kStoresByStream &&
                          std::ranges::all_of(*entries, is_store);
  const bool polled = few_stores && mailbox_client_.is_polled();
  const bool by_stream = few_stores && !polled && store_by_stream(*entries);
  if (std::exchange(copying_, false) || by_stream) stream_.synchronize();
  if (by_stream || entries->empty()) return;

  mailbox_client_.deliver(*entries, polled);
  auto entry = entries->begin();
  for (const Result& result : results) {
    entry = std::find_if(entry, entries->end(), std::mem_fn(&MailboxOp::fetches));
    host_access_.copy(result.to, reinterpret_cast<std::byte*>((entry++)->data) + result.skip,
                      result.bytes);
  }
}

}  // namespace anyshmem::detail
