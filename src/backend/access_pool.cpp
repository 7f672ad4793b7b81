#include "backend/access_pool.hpp"

#include <anyshmem/detail/base/copy.hpp>
#include <cstring>

namespace anyshmem::detail {

AccessPool::AccessPool(Platform& platform, bool host_heap)
    : platform_(platform), first_(platform.make_access()) {
  current = this;
  beside_gpu = platform.facts().is_gpu;
  heap_is_host = host_heap || !beside_gpu;
}

AccessPool::~AccessPool() {
  has_started_ = false;
  current = nullptr;
}

template <class Use>
void AccessPool::with_access(Use use) {
  if (const std::unique_lock lock(first_mutex_, std::try_to_lock); lock.owns_lock()) {
    use(*first_);
    return first_->flush();
  }
  std::unique_ptr<DeviceAccess> access;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    access = std::move(idle_.back());
    idle_.pop_back();
  }
  if (access == nullptr) access = platform_.make_access();
  use(*access);
  access->flush();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(access));
}

bool AccessPool::is_within_host(const void* to, const void* from) {
  return heap_is_host && platform_.is_host_memory(to) && platform_.is_host_memory(from);
}

void AccessPool::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (is_within_host(to, from)) {
    copy_alone(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  } else {
    with_access([&](DeviceAccess& access) { access.copy(to, from, bytes); });
  }
}

void AccessPool::start_copy(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0 && !is_within_host(to, from)) {
    if (const std::unique_lock lock(first_mutex_, std::try_to_lock); lock.owns_lock()) {
      has_started_ = true;
      first_->copy(to, from, bytes);
      return first_->submit();
    }
  }
  copy(to, from, bytes);
}

void AccessPool::flush_first() {
  const std::scoped_lock lock(first_mutex_);
  first_->flush();
  has_started_ = false;  // Until now, another thread's quiet had to wait too.
}

void AccessPool::write(void* to, const void* from, std::size_t bytes) {
  with_access(
      [&](DeviceAccess& access) { access.write(static_cast<std::byte*>(to), from, bytes); });
}

std::uint64_t AccessPool::atomic(std::byte* at, const Atomic& atomic) {
  std::uint64_t old = 0;
  with_access(
      [&](DeviceAccess& access) { access.atomic(at, atomic, atomic.fetches ? &old : nullptr); });
  return old;
}

void AccessPool::zero(std::byte* at, std::size_t bytes) {
  if (heap_is_host) {
    std::memset(at, 0, bytes);
    return;
  }
  // Doubling what is already zero takes a few copies, and no kernel that might find no room.
  static constexpr std::array<std::byte, 16 << 10> kZeros{};
  with_access([&](DeviceAccess& access) {
    access.copy(at, kZeros.data(), std::min(bytes, kZeros.size()));
    for (std::size_t done = kZeros.size(); done < bytes; done *= 2) {
      access.fence();
      access.copy(at + done, at, std::min(done, bytes - done));
    }
  });
}

}  // namespace anyshmem::detail
