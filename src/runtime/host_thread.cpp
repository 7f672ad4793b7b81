#include "runtime/host_thread.hpp"

#include <anyshmem/collective/tuning.hpp>
#include <cstring>

#include "runtime/runtime.hpp"
#include "support/per_thread.hpp"

namespace anyshmem::detail {

HostAccess::HostAccess(Platform& platform, bool host_heap) : platform_(platform) {
  idle_ports_.push_back(platform_.make_port());  // While no kernel can be in the way.
  current = this;
  beside_gpu = platform.facts().is_gpu;
  heap_is_host = host_heap || !beside_gpu;
}

HostAccess::~HostAccess() { current = nullptr; }

template <class Use>
void HostAccess::with_port(Use use) {
  std::unique_ptr<MemoryPort> port;
  if (const std::scoped_lock lock(mutex_); !idle_ports_.empty()) {
    port = std::move(idle_ports_.back());
    idle_ports_.pop_back();
  }
  if (port == nullptr) port = platform_.make_port();
  use(*port);
  port->flush();
  const std::scoped_lock lock(mutex_);
  idle_ports_.push_back(std::move(port));
}

void HostAccess::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (heap_is_host && platform_.is_host_memory(to) && platform_.is_host_memory(from)) {
    copy_alone(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  } else {
    with_port([&](MemoryPort& port) { port.copy(to, from, bytes); });
  }
}

void HostAccess::write(void* to, const void* from, std::size_t bytes) {
  with_port([&](MemoryPort& port) { port.write(static_cast<std::byte*>(to), from, bytes); });
}

std::uint64_t HostAccess::atomic(std::byte* at, const Atomic& atomic) {
  std::uint64_t old = 0;
  with_port([&](MemoryPort& port) { port.atomic(at, atomic, atomic.fetches ? &old : nullptr); });
  return old;
}

void HostAccess::zero(std::byte* at, std::size_t bytes) {
  if (heap_is_host) {
    std::memset(at, 0, bytes);
    return;
  }
  // Doubling what is already zero takes a few copies, and no kernel that might find no room.
  static constexpr std::array<std::byte, 16 << 10> kZeros{};
  with_port([&](MemoryPort& port) {
    port.copy(at, kZeros.data(), std::min(bytes, kZeros.size()));
    for (std::size_t done = kZeros.size(); done < bytes; done *= 2) {
      port.fence();
      port.copy(at + done, at, std::min(done, bytes - done));
    }
  });
}

Team* record_of(HostThread /*group*/, std::uint64_t handle) {
  return runtime().teams().host_record(handle & kRecordBits);
}

bool is_known(HostThread /*group*/, Context context) { return runtime().contexts().knows(context); }

Scratch scratch_of(HostThread /*group*/, const Team& team) {
  struct Pages {
    Mapping<> mapping{nullptr, Unmap{0}};
  };
  Mapping<>& scratch = per_thread<Pages>().mapping;
  const std::size_t bytes = std::max(kHostScratchBytes, team.size * 2 * kSliceInNode);
  if (scratch.get_deleter().bytes < bytes) scratch = map_zeroed(bytes);
  return {scratch.get(), scratch.get_deleter().bytes};
}

}  // namespace anyshmem::detail
