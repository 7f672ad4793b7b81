// HIP's calls that describe the device and report errors.
#include <strings.h>

#include <algorithm>
#include <cstring>
#include <iomanip>
#include <string_view>

#include "gpus.hpp"
#include "hip_call.hpp"
#include "util/error.hpp"

hipError_t& anyshmem::detail::cpu::last_error() {
  static thread_local hipError_t error = hipSuccess;
  return error;
}

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

constexpr int kClockKilohertz = 1'000'000;
constexpr int kBusesInDomain = 256;

hipDeviceProp_t describe(int device) {
  hipDeviceProp_t p{};
  p.pciDomainID = gpu_number(device) / kBusesInDomain;
  p.pciBusID = gpu_number(device) % kBusesInDomain;
  std::ranges::copy("anyshmem cpu device", p.name);
  std::ranges::copy("cpu", p.gcnArchName);
  std::size_t free_bytes = 0;
  require(hipMemGetInfo(&free_bytes, &p.totalGlobalMem) == hipSuccess, hipErrorUnknown);
  p.totalConstMem = p.totalGlobalMem;
  p.warpSize = warpSize;
  p.regsPerBlock = 65536;
  p.clockRate = kClockKilohertz;
  p.major = 9;

  p.multiProcessorCount = static_cast<int>(configuration().multiprocessors());
  p.maxBlocksPerMultiProcessor =
      static_cast<int>(configuration().resident_groups) / p.multiProcessorCount;
  p.maxThreadsPerBlock = kMaxGroupSize;
  p.maxThreadsPerMultiProcessor = p.maxThreadsPerBlock * p.maxBlocksPerMultiProcessor;
  std::ranges::fill(p.maxThreadsDim, kMaxGroupSize);
  std::ranges::fill(p.maxGridSize, kMaxGridHeight);
  p.maxGridSize[0] = kMaxGridWidth;
  p.sharedMemPerBlock = p.sharedMemPerBlockOptin = kMaxSharedBytes;
  p.maxSharedMemoryPerMultiProcessor = kMaxSharedBytes;

  p.integrated = p.canMapHostMemory = p.unifiedAddressing = 1;
  p.managedMemory = p.concurrentManagedAccess = p.concurrentKernels = p.cooperativeLaunch = 1;
  return p;
}

std::string bus_id(int device) {
  const hipDeviceProp_t p = describe(device);
  return anyshmem::detail::concat(std::hex, std::setfill('0'), std::setw(4), p.pciDomainID, ':',
                                  std::setw(2), p.pciBusID, ":00.0");
}

void copy_text(std::string_view text, char* dest, int capacity) {
  require(dest != nullptr && capacity > 0);
  dest[text.copy(dest, static_cast<std::size_t>(capacity) - 1)] = '\0';
}

std::size_t limit_of(hipLimit_t limit) {
  require(limit <= hipLimitMallocHeapSize);
  // A kernel's printf and malloc are the host's.
  return limit == hipLimitStackSize ? configuration().stack_bytes : describe(0).totalGlobalMem;
}

int attribute_of(const hipDeviceProp_t& p, hipDeviceAttribute_t attribute) {
  switch (attribute) {
    case hipDeviceAttributeCanMapHostMemory: return p.canMapHostMemory;
    case hipDeviceAttributeClockRate:
    case hipDeviceAttributeWallClockRate: return p.clockRate;
    case hipDeviceAttributeComputeCapabilityMajor: return p.major;
    case hipDeviceAttributeComputeCapabilityMinor: return p.minor;
    case hipDeviceAttributeConcurrentKernels: return p.concurrentKernels;
    case hipDeviceAttributeConcurrentManagedAccess: return p.concurrentManagedAccess;
    case hipDeviceAttributeCooperativeLaunch: return p.cooperativeLaunch;
    case hipDeviceAttributeFineGrainSupport:
    case hipDeviceAttributeVirtualMemoryManagementSupported:
    case hipDeviceAttributeHostNativeAtomicSupported: return 1;
    case hipDeviceAttributeHdpMemFlushCntl: return 0;
    case hipDeviceAttributeIntegrated: return p.integrated;
    case hipDeviceAttributeL2CacheSize: return p.l2CacheSize;
    case hipDeviceAttributeManagedMemory: return p.managedMemory;
    case hipDeviceAttributeMaxBlockDimX: return p.maxThreadsDim[0];
    case hipDeviceAttributeMaxBlockDimY: return p.maxThreadsDim[1];
    case hipDeviceAttributeMaxBlockDimZ: return p.maxThreadsDim[2];
    case hipDeviceAttributeMaxGridDimX: return p.maxGridSize[0];
    case hipDeviceAttributeMaxGridDimY: return p.maxGridSize[1];
    case hipDeviceAttributeMaxGridDimZ: return p.maxGridSize[2];
    case hipDeviceAttributeMaxRegistersPerBlock: return p.regsPerBlock;
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
    case hipDeviceAttributeMaxSharedMemoryPerMultiprocessor: return kMaxSharedBytes;
    case hipDeviceAttributeMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case hipDeviceAttributeMemoryBusWidth: return p.memoryBusWidth;
    case hipDeviceAttributeMemoryClockRate: return p.memoryClockRate;
    case hipDeviceAttributeMultiprocessorCount: return p.multiProcessorCount;
    case hipDeviceAttributePciBusId: return p.pciBusID;
    case hipDeviceAttributePciDeviceId: return p.pciDeviceID;
    case hipDeviceAttributeUnifiedAddressing: return p.unifiedAddressing;
    case hipDeviceAttributeWarpSize: return p.warpSize;
  }
  throw Refusal{hipErrorInvalidValue};
}

}  // namespace

hipError_t hipGetLastError() { return std::exchange(last_error(), hipSuccess); }
hipError_t hipPeekAtLastError() { return last_error(); }

const char* hipGetErrorName(hipError_t error) {
#define ANYSHMEM_CASE(name, value, text) \
  case name: return #name;
  switch (error) { ANYSHMEM_HIP_ERRORS(ANYSHMEM_CASE) }
#undef ANYSHMEM_CASE
  return hipGetErrorName(hipErrorUnknown);
}

const char* hipGetErrorString(hipError_t error) {
#define ANYSHMEM_CASE(name, value, text) \
  case name: return text;
  switch (error) { ANYSHMEM_HIP_ERRORS(ANYSHMEM_CASE) }
#undef ANYSHMEM_CASE
  return hipGetErrorString(hipErrorUnknown);
}

hipError_t hipInit(unsigned flags) {
  return hip_call([&] { require(flags == 0); });
}

hipError_t hipGetDeviceCount(int* count) {
  return hip_call([&] { out(count) = gpu_count(); });
}

hipError_t hipGetDevice(int* device) {
  return hip_call([&] { out(device) = current_gpu(); });
}

hipError_t hipSetDevice(int device) {
  return hip_call([&] {
    require_gpu(device);
    chosen_gpu() = device;
  });
}

hipError_t hipSetDeviceFlags(unsigned /*flags*/) { return hipInit(0); }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return hip_call([&] { out(properties) = describe(device); });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return hip_call([&] {
    out(value) = attribute_of(describe(device), attribute);
    // This one is the address of a register, which only AMD's GPUs have.
    if (attribute == hipDeviceAttributeHdpMemFlushCntl) std::memset(value, 0, sizeof(void*));
  });
}

hipError_t hipDeviceGetName(char* name, int capacity, hipDevice_t device) {
  return hip_call([&] { copy_text(describe(device).name, name, capacity); });
}

hipError_t hipDeviceGetPCIBusId(char* id, int capacity, int device) {
  return hip_call([&] { copy_text(bus_id(device), id, capacity); });
}

hipError_t hipDeviceGetByPCIBusId(int* device, const char* id) {
  return hip_call([&] {
    require(id != nullptr);
    int found = 0;
    while (found < gpu_count() && ::strcasecmp(bus_id(found).c_str(), id) != 0) ++found;
    require(found < gpu_count());
    out(device) = found;
  });
}

hipError_t hipDeviceGetLimit(std::size_t* value, hipLimit_t limit) {
  return hip_call([&] { out(value) = limit_of(limit); });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, std::size_t value) {
  return hip_call([&] { require(value <= limit_of(limit)); });
}

}  // namespace anyshmem_cpu
