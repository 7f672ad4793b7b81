// The GPUs, their links and their streams.
#include "amd.hpp"
#include "amd_runtime.hpp"
#include "backend/cpu/emulator/gpus.hpp"
#include "backend/cpu/emulator/hip_call.hpp"

using namespace anyshmem::detail::cpu;
using namespace anyshmem::test::amd;

namespace {

/// What hipSetValidDevices put first.
thread_local int default_gpu = 0;

void require_pair(int device, int peer) {
  require(gpu_number(device) != gpu_number(peer), hipErrorInvalidDevice);
}

}  // namespace

hipError_t hipSetValidDevices(int* devices, int count) {
  return hip_call([&] {
    require(!machine().is_old_hip, hipErrorNotSupported);
    require(count > 0);
    require_gpu(out(devices));
    default_gpu = *devices;
  });
}

hipError_t hipDevicePrimaryCtxGetState(hipDevice_t device, unsigned* flags, int* active) {
  return hip_call([&] {
    require_gpu(device);
    out(flags) = 0;
    out(active) = device == machine().busy_gpu ? 1 : 0;
  });
}

hipError_t hipDeviceGetP2PAttribute(int* value, hipDeviceP2PAttr /*attribute*/, int device,
                                    int peer) {
  return hip_call([&] {
    require_pair(device, peer);
    out(value) = 1;  // HIP says so of PCIe too.
  });
}

hipError_t hipExtGetLinkTypeAndHopCount(int device, int peer, std::uint32_t* type,
                                        std::uint32_t* hops) {
  constexpr std::uint32_t kPcie = 2;
  constexpr std::uint32_t kXgmi = 4;
  return hip_call([&] {
    require_pair(device, peer);
    out(type) = machine().has_xgmi ? kXgmi : kPcie;
    out(hops) = 1;
  });
}

namespace anyshmem::test::amd {

Machine& machine() {
  static Machine instance;
  return instance;
}

Observed& observed() {
  static Observed instance{};
  return instance;
}

bool is_capture_safe() {
  hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
  hipThreadExchangeStreamCaptureMode(&mode);
  const bool relaxed = mode == hipStreamCaptureModeRelaxed;
  hipThreadExchangeStreamCaptureMode(&mode);
  if (!relaxed) ++observed().unsafe_calls;
  return relaxed;
}

hipError_t get_device(int* device) {
  return hip_call([&] { out(device) = chosen_gpu().value_or(default_gpu); });
}

hipError_t get_properties(hipDeviceProp_t* properties, int device) {
  const hipError_t status = hipGetDeviceProperties(properties, device);
  if (status != hipSuccess) return status;
  auto& name = properties->gcnArchName;
  name[machine().architecture.copy(name, sizeof name - 1)] = '\0';
  return hipSuccess;
}

hipError_t get_attribute(int* value, hipDeviceAttribute_t attribute, int device) {
  const hipError_t status = hipDeviceGetAttribute(value, attribute, device);
  if ((attribute == hipDeviceAttributeFineGrainSupport && !machine().has_fine_grained_memory) ||
      (attribute == hipDeviceAttributeHostNativeAtomicSupported && !machine().has_host_atomics)) {
    *value = 0;
  }
  return status;
}

hipError_t can_access_peer(int* can_access, int device, int peer) {
  const hipError_t status = hipDeviceCanAccessPeer(can_access, device, peer);
  if (!machine().has_peer_access) *can_access = 0;
  return status;
}

hipError_t create_stream(hipStream_t* stream, unsigned flags, int priority) {
  const hipError_t status = hipStreamCreateWithPriority(stream, flags, priority);
  if (status == hipSuccess) ++observed().streams;
  return status;
}

hipError_t destroy_stream(hipStream_t stream) {
  const hipError_t status = hipStreamDestroy(stream);
  if (status == hipSuccess) --observed().streams;
  return status;
}

}  // namespace anyshmem::test::amd
