// HIP's calls on pairs of GPUs.
#include <mutex>
#include <set>

#include "gpus.hpp"
#include "hip_call.hpp"
#include "immortal.hpp"

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

/// All memory is within every GPU's reach, so this only decides what the calls answer.
struct PeerAccess {
  std::mutex mutex;
  std::set<std::pair<int, int>> enabled;
};

bool are_peers(int device, int peer) {
  require_gpu(device);
  require_gpu(peer);
  return device != peer;
}

void set_peer_access(int peer, bool enabled) {
  require(are_peers(current_gpu(), peer), hipErrorInvalidDevice);
  auto& access = immortal<PeerAccess>();
  const std::lock_guard lock(access.mutex);
  if (enabled) {
    require(access.enabled.emplace(current_gpu(), peer).second, hipErrorPeerAccessAlreadyEnabled);
  } else {
    require(access.enabled.erase({current_gpu(), peer}) == 1, hipErrorPeerAccessNotEnabled);
  }
}

}  // namespace

hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return hip_call([&] { out(can_access) = are_peers(device, peer) ? 1 : 0; });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return hip_call([&] {
    require(flags == 0);
    set_peer_access(peer, true);
  });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  return hip_call([&] { set_peer_access(peer, false); });
}

hipError_t hipMemcpyPeer(void* dest, int dest_device, const void* source, int source_device,
                         std::size_t bytes) {
  const hipError_t status = hipMemcpyPeerAsync(dest, dest_device, source, source_device, bytes);
  return status == hipSuccess ? hipStreamSynchronize(nullptr) : status;
}

hipError_t hipMemcpyPeerAsync(void* dest, int dest_device, const void* source, int source_device,
                              std::size_t bytes, hipStream_t stream) {
  const hipError_t status = hip_call([&] {
    require_gpu(dest_device);
    require_gpu(source_device);
  });
  if (status != hipSuccess) return status;
  return hipMemcpyAsync(dest, source, bytes, hipMemcpyDeviceToDevice, stream);
}

}  // namespace anyshmem_cpu
