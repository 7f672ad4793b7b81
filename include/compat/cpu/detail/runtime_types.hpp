// The types and constants of the HIP runtime.
#pragma once

#include <cstddef>

#define ANYSHMEM_HIP_ERRORS(X)                                                             \
  X(hipSuccess, 0, "no error")                                                             \
  X(hipErrorInvalidValue, 1, "invalid argument")                                           \
  X(hipErrorOutOfMemory, 2, "out of memory")                                               \
  X(hipErrorNotInitialized, 3, "not initialized")                                          \
  X(hipErrorInvalidConfiguration, 9, "invalid launch configuration")                       \
  X(hipErrorInvalidSymbol, 13, "invalid device symbol")                                    \
  X(hipErrorInvalidDevicePointer, 17, "invalid device pointer")                            \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid copy direction")                          \
  X(hipErrorInsufficientDriver, 35, "the driver is too old")                               \
  X(hipErrorInvalidDeviceFunction, 98, "invalid device function")                          \
  X(hipErrorNoDevice, 100, "no device")                                                    \
  X(hipErrorInvalidDevice, 101, "invalid device ordinal")                                  \
  X(hipErrorNoBinaryForGpu, 209, "the cpu device cannot load a code object")               \
  X(hipErrorInvalidHandle, 400, "invalid resource handle")                                 \
  X(hipErrorIllegalState, 401, "the resource is not in a state for this call")             \
  X(hipErrorNotFound, 500, "not found")                                                    \
  X(hipErrorNotReady, 600, "not ready")                                                    \
  X(hipErrorIllegalAddress, 700, "illegal memory access")                                  \
  X(hipErrorLaunchOutOfResources, 701, "too many resources requested for launch")          \
  X(hipErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")               \
  X(hipErrorPeerAccessNotEnabled, 705, "peer access is not enabled")                       \
  X(hipErrorAssert, 710, "an assertion failed in a kernel")                                \
  X(hipErrorHostMemoryAlreadyRegistered, 712, "the memory is already registered")          \
  X(hipErrorHostMemoryNotRegistered, 713, "the memory is not registered")                  \
  X(hipErrorLaunchFailure, 719, "launch failure")                                          \
  X(hipErrorCooperativeLaunchTooLarge, 720, "the cooperative grid cannot be resident")     \
  X(hipErrorNotSupported, 801, "not supported")                                            \
  X(hipErrorStreamCaptureUnsupported, 900, "not allowed while the stream is captured")     \
  X(hipErrorStreamCaptureInvalidated, 901, "an earlier error ended the capture")           \
  X(hipErrorStreamCaptureMerge, 902, "two captures cannot be merged")                      \
  X(hipErrorStreamCaptureUnmatched, 903, "the capture began on another stream")            \
  X(hipErrorStreamCaptureUnjoined, 904, "a stream has not rejoined the capture's origin")  \
  X(hipErrorStreamCaptureIsolation, 905, "a dependency crosses the bounds of the capture") \
  X(hipErrorStreamCaptureImplicit, 906, "the null stream would depend on a capture")       \
  X(hipErrorCapturedEvent, 907, "the event was recorded in a capture")                     \
  X(hipErrorUnknown, 999, "unknown error")

#define ANYSHMEM_ENUMERATOR(name, value, text) name = (value),
enum hipError_t {
  ANYSHMEM_HIP_ERRORS(ANYSHMEM_ENUMERATOR) hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
};
#undef ANYSHMEM_ENUMERATOR

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipGraph_t = struct ihipGraph*;
using hipGraphExec_t = struct hipGraphExec*;
using hipGraphNode_t = struct hipGraphNode*;
using hipDevice_t = int;
using hipDeviceptr_t = void*;
using hipHostFn_t = void (*)(void*);
using hipStreamCallback_t = void (*)(hipStream_t, hipError_t, void*);

#define hipStreamLegacy (reinterpret_cast<hipStream_t>(1))
#define hipStreamPerThread (reinterpret_cast<hipStream_t>(2))
#define HIP_SYMBOL(name) name

inline constexpr unsigned hipStreamDefault = 0, hipStreamNonBlocking = 1;
inline constexpr unsigned hipEventDefault = 0, hipEventBlockingSync = 1, hipEventDisableTiming = 2;
inline constexpr unsigned hipHostMallocDefault = 0, hipHostMallocPortable = 1,
                          hipHostMallocMapped = 2, hipHostMallocWriteCombined = 4,
                          hipHostMallocCoherent = 0x40000000, hipHostMallocNonCoherent = 0x80000000;
inline constexpr unsigned hipHostAllocDefault = 0, hipHostAllocPortable = 1, hipHostAllocMapped = 2;
inline constexpr unsigned hipHostRegisterDefault = 0, hipHostRegisterPortable = 1,
                          hipHostRegisterMapped = 2;
inline constexpr unsigned hipMemAttachGlobal = 1, hipMemAttachHost = 2;
inline constexpr unsigned hipDeviceMallocDefault = 0, hipDeviceMallocFinegrained = 1,
                          hipDeviceMallocUncached = 3;
inline constexpr unsigned hipDeviceScheduleAuto = 0, hipDeviceScheduleSpin = 1,
                          hipDeviceScheduleYield = 2, hipDeviceScheduleBlockingSync = 4,
                          hipDeviceMapHost = 8;
inline constexpr unsigned hipStreamWaitValueGte = 0, hipStreamWaitValueEq = 1,
                          hipStreamWaitValueAnd = 2, hipStreamWaitValueNor = 3;
inline constexpr int hipCpuDeviceId = -1;

enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
  hipMemcpyDeviceToDeviceNoCU = 1024,
};

enum hipMemoryType {
  hipMemoryTypeUnregistered,
  hipMemoryTypeHost,
  hipMemoryTypeDevice,
  hipMemoryTypeManaged,
};

enum hipStreamCaptureMode {
  hipStreamCaptureModeGlobal,
  hipStreamCaptureModeThreadLocal,
  hipStreamCaptureModeRelaxed,
};

enum hipStreamCaptureStatus {
  hipStreamCaptureStatusNone,
  hipStreamCaptureStatusActive,
  hipStreamCaptureStatusInvalidated,
};

enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };

enum hipFuncAttribute {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8,
  hipFuncAttributePreferredSharedMemoryCarveout,
};

enum hipDeviceAttribute_t {
  hipDeviceAttributeCanMapHostMemory,
  hipDeviceAttributeClockRate,
  hipDeviceAttributeComputeCapabilityMajor,
  hipDeviceAttributeComputeCapabilityMinor,
  hipDeviceAttributeConcurrentKernels,
  hipDeviceAttributeConcurrentManagedAccess,
  hipDeviceAttributeCooperativeLaunch,
  hipDeviceAttributeIntegrated,
  hipDeviceAttributeL2CacheSize,
  hipDeviceAttributeManagedMemory,
  hipDeviceAttributeMaxBlockDimX,
  hipDeviceAttributeMaxBlockDimY,
  hipDeviceAttributeMaxBlockDimZ,
  hipDeviceAttributeMaxGridDimX,
  hipDeviceAttributeMaxGridDimY,
  hipDeviceAttributeMaxGridDimZ,
  hipDeviceAttributeMaxRegistersPerBlock,
  hipDeviceAttributeMaxSharedMemoryPerBlock,
  hipDeviceAttributeMaxSharedMemoryPerMultiprocessor,
  hipDeviceAttributeMaxThreadsPerBlock,
  hipDeviceAttributeMaxThreadsPerMultiProcessor,
  hipDeviceAttributeMemoryBusWidth,
  hipDeviceAttributeMemoryClockRate,
  hipDeviceAttributeMultiprocessorCount,
  hipDeviceAttributePciBusId,
  hipDeviceAttributePciDeviceId,
  hipDeviceAttributeUnifiedAddressing,
  hipDeviceAttributeWallClockRate,
  hipDeviceAttributeWarpSize,
  hipDeviceAttributeFineGrainSupport,
  hipDeviceAttributeHostNativeAtomicSupported,
  hipDeviceAttributeHdpMemFlushCntl,
  hipDeviceAttributeVirtualMemoryManagementSupported,
};

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  std::size_t totalGlobalMem, totalConstMem;
  std::size_t sharedMemPerBlock, sharedMemPerBlockOptin, maxSharedMemoryPerMultiProcessor;
  int warpSize, regsPerBlock, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int multiProcessorCount, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
  int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize;
  int major, minor, pciDomainID, pciBusID, pciDeviceID;
  int integrated, canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
  int concurrentKernels, cooperativeLaunch;
};

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
};
