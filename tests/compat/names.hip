// The list of HIP's names that the cpu device and cuda both have, each used as a program would.
// It is compiled and linked for both, and never run. check_names.py fails if the cpu device has a
// name that is not here.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>
#include <hip/hip_runtime.h>

#include <cstdint>

template <class... Values>
__host__ __device__ void use(const Values&... /*values*/) {}

/// Takes only what converts to T.
template <class T>
__host__ __device__ void all_are(std::initializer_list<T> /*values*/) {}

// The kernel language

__device__ int variable;
__constant__ int constant;
__managed__ int managed;
struct __align__(16) Aligned {
  int words[4];
};

__device__ __noinline__ int apart() { return constant + managed; }
__host__ __device__ __forceinline__ int inlined() { return 1; }

template <class T, int kCount>
__global__ void __launch_bounds__(64) templated(T* data) {
  __shared__ T fixed[kCount];
  HIP_DYNAMIC_SHARED(int, dynamic)
  fixed[0] = dynamic[0];
  *data = fixed[0] + apart() + inlined();
  if (*data == 1) __trap();
  if (*data == 2) abort();
  if (*data == 3) std::abort();
}

#define XYZ(name) name##_x, name##_y, name##_z
__global__ void threads(int* data) {
  use(threadIdx.x, blockIdx.y, blockDim.z, gridDim.x, int{warpSize}, __lane_id());
  use(XYZ(hipThreadIdx), XYZ(hipBlockIdx), XYZ(hipBlockDim), XYZ(hipGridDim));
  use(clock64(), wall_clock64(), __ldg(data));
  use(__syncthreads_count(1), __syncthreads_and(1), __syncthreads_or(1));
  __syncthreads();
  __threadfence_block();
  __threadfence();
  __threadfence_system();
  __nanosleep(1);
}

__device__ void waves(int i, double d) {
  const auto mask = __activemask();
  use(__shfl(d, 0), __shfl_up(i, 1), __shfl_down(i, 1, 16), __shfl_xor(i, 1));
  use(__shfl_sync(mask, d, 0), __shfl_up_sync(mask, i, 1), __shfl_down_sync(mask, i, 1, 16),
      __shfl_xor_sync(mask, i, 1));
  use(__ballot(i), __any(i), __all(i), __match_any(i));
  use(__ballot_sync(mask, i), __any_sync(mask, i), __all_sync(mask, i), __match_any_sync(mask, i));
  use(__reduce_add_sync(mask, i), __reduce_min_sync(mask, i), __reduce_max_sync(mask, i),
      __reduce_and_sync(mask, 1U), __reduce_or_sync(mask, 1U), __reduce_xor_sync(mask, 1U));
  __syncwarp();
  __syncwarp(mask);
}

__device__ void amd_builtins(int* i, float* f) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "", "global");
  __builtin_amdgcn_s_waitcnt(0);
  __builtin_amdgcn_s_sleep(1);
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_wave_barrier();
  __builtin_nontemporal_store(__builtin_nontemporal_load(f), f);
  use(__builtin_amdgcn_readfirstlane(*i));
  use(__HIP_MEMORY_SCOPE_SINGLETHREAD, __HIP_MEMORY_SCOPE_WAVEFRONT, __HIP_MEMORY_SCOPE_WORKGROUP,
      __HIP_MEMORY_SCOPE_SYSTEM);
}

#define SCOPES(name, ...) name(__VA_ARGS__), name##_block(__VA_ARGS__), name##_system(__VA_ARGS__)
#define SCOPED(name) __hip_atomic_##name(at, 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT)
#define SWAP(name)                                                                       \
  __hip_atomic_compare_exchange_##name(at, &seen, 1, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED, \
                                       __HIP_MEMORY_SCOPE_AGENT)
template <class T>
__device__ void number_atomics(T* at) {
  use(SCOPES(atomicAdd, at, 1), SCOPES(atomicSub, at, 1), SCOPES(atomicExch, at, 1),
      SCOPES(atomicMin, at, 1), SCOPES(atomicMax, at, 1), SCOPES(atomicCAS, at, 1, 2),
      unsafeAtomicAdd(at, 1));
  T seen = __hip_atomic_load(at, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
  __hip_atomic_store(at, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
  use(SCOPED(exchange), SCOPED(fetch_add), SCOPED(fetch_sub), SCOPED(fetch_min), SCOPED(fetch_max),
      SWAP(strong), SWAP(weak));
}

template <class T>
__device__ void integer_atomics(T* at) {
  number_atomics(at);
  use(SCOPES(atomicAnd, at, 1), SCOPES(atomicOr, at, 1), SCOPES(atomicXor, at, 1),
      SCOPES(atomicInc, at, 1), SCOPES(atomicDec, at, 1));
  use(SCOPED(fetch_and), SCOPED(fetch_or), SCOPED(fetch_xor));
}

__device__ void atomics(short* s, int* i, unsigned* u, long* l, std::size_t* z, float* f,
                        double* d) {
  integer_atomics(s);
  integer_atomics(i);
  integer_atomics(u);
  integer_atomics(l);
  integer_atomics(z);
  number_atomics(f);
  number_atomics(d);
}

__device__ void mathematics(int i, unsigned u, long long l, float f, double d) {
  use(min(i, l), max(f, i), min(u, sizeof u), max(d, d));
  use(__popc(u), __popcll(l), __clz(i), __clzll(l), __ffs(i), __ffsll(l), __brev(u), __brevll(l),
      __mulhi(i, i), __umulhi(u, u), __umul64hi(l, l), __funnelshift_l(u, u, u),
      __funnelshift_r(u, u, u));
  use(__float_as_int(f), __float_as_uint(f), __int_as_float(i), __uint_as_float(u),
      __double_as_longlong(d), __longlong_as_double(l));
  use(__float2int_rn(f), __float2int_rz(f), __float2int_rd(f), __float2int_ru(f),
      __int2float_rn(i));
  use(rsqrtf(f), rsqrt(d), __saturatef(f), __fdividef(f, f), __fadd_rn(f, f), __fsub_rn(f, f),
      __fmul_rn(f, f), __fdiv_rn(f, f), __fmaf_rn(f, f, f), __frcp_rn(f), __fsqrt_rn(f),
      __frsqrt_rn(f));
  use(__dadd_rn(d, d), __dsub_rn(d, d), __dmul_rn(d, d), __ddiv_rn(d, d), __fma_rn(d, d, d),
      __dsqrt_rn(d));
  use(__expf(f), __exp10f(f), __logf(f), __log2f(f), __log10f(f), __powf(f, f), __sinf(f),
      __cosf(f), __tanf(f));
  __sincosf(f, &f, &f);
}

#define VECTORS(name)                                                \
  use(name##1(make_##name##1(1)).x, name##2(make_##name##2(1, 2)).y, \
      name##3(make_##name##3(1, 2, 3)).z, name##4(make_##name##4(1, 2, 3, 4)).w)
__host__ __device__ void vectors(HIP_vector_type<float, 4> a, float4 b) {
  VECTORS(char);
  VECTORS(uchar);
  VECTORS(short);
  VECTORS(ushort);
  VECTORS(int);
  VECTORS(uint);
  VECTORS(long);
  VECTORS(ulong);
  VECTORS(longlong);
  VECTORS(ulonglong);
  VECTORS(float);
  VECTORS(double);
  use(a + b, a - 1, 2 * b, a / b, -a, a == b, a != b, a += b, a -= b, a *= 2, a /= 2);
}

#define FLOAT16(T, name)                                                                          \
  __device__ void float16(T a, T b, T##2 p, T##2 q, T##_raw raw, T##2_raw raws) {                 \
    use(T(raw), T##2(raws), raw.x, raws.y, p.x, a + b, a * b, -a, a < b, p - q, p / q);           \
    use(__float2##name(1), __float2##name##_rn(1), __double2##name(1), __int2##name##_rn(1),      \
        __##name##2float(a), __##name##2int_rn(a), __##name##2int_rz(a), __##name##_as_ushort(a), \
        __##name##_as_short(a), __ushort_as_##name(1), __short_as_##name(1));                     \
    use(__halves2##name##2(a, b), __float2##name##2_rn(1), __floats2##name##2_rn(1, 2),           \
        __float22##name##2_rn(__##name##22float2(p)), __low2##name(p), __high2##name(p),          \
        __low2float(p), __high2float(p));                                                         \
    use(__hadd(a, b), __hsub(a, b), __hmul(a, b), __hdiv(a, b), __hfma(a, b, b), __hneg(a),       \
        __habs(a), __hmin(a, b), __hmax(a, b), hsqrt(a), hexp(a), hlog(a));                       \
    use(__heq(a, b), __hne(a, b), __hlt(a, b), __hle(a, b), __hgt(a, b), __hge(a, b),             \
        __hisnan(a));                                                                             \
    use(__hadd2(p, q), __hsub2(p, q), __hmul2(p, q), __hdiv2(p, q), __h2div(p, q),                \
        __hfma2(p, q, q));                                                                        \
  }
FLOAT16(__half, half)
FLOAT16(__hip_bfloat16, bfloat16)
__device__ half low_of(half2 pair) { return pair.x; }

__host__ __device__ void older_bfloat16(hip_bfloat16 a, hip_bfloat16 b) {
  constexpr hip_bfloat16::truncate_t kTag = hip_bfloat16::truncate;
  use(a.data, hip_bfloat16::round_to_bfloat16(1, kTag), a + b, -a, a < b, a == b, a * 2.F, a++);
}

#define FP8(name) \
  use(__hip_fp8_##name(h).__x, __hip_fp8x2_##name(f).__x, __hip_fp8x4_##name(float4{}).__x)
#define TO_FP8(name, one, two)                            \
  use(__hip_cvt_##name##_to_fp8(one, saturation, format), \
      __hip_cvt_##name##2_to_fp8x2(two, saturation, format))
__host__ __device__ void fp8(__hip_saturation_t saturation, __hip_fp8_interpretation_t format,
                             float2 f, __half h) {
  all_are<__hip_saturation_t>({__HIP_NOSAT, __HIP_SATFINITE});
  all_are<__hip_fp8_interpretation_t>({__HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ});
  use(HIP_FP8_TYPE_OCP, HIP_FP8_TYPE_FNUZ, __hip_fp8x4_storage_t{});
  FP8(e4m3);
  FP8(e5m2);
  FP8(e4m3_fnuz);
  FP8(e5m2_fnuz);
  TO_FP8(float, f.x, f);
  TO_FP8(double, 1, double2{});
  TO_FP8(bfloat16raw, __hip_bfloat16_raw{}, __hip_bfloat162_raw{});
  TO_FP8(halfraw, __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t{}, format),
         __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t{}, format));
}

__device__ void groups(int i) {
  namespace cg = cooperative_groups;
  const cg::thread_block block = cg::this_thread_block();
  const cg::grid_group grid = cg::this_grid();
  const cg::coalesced_group active = cg::coalesced_threads();
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
  const cg::thread_group part = cg::tiled_partition(block, 8);
  use(part.size(), block.num_threads(), part.thread_rank(), cg::group_size(block),
      cg::thread_rank(block));
  use(block.group_index(), block.thread_index(), block.group_dim(), block.dim_threads());
  use(grid.is_valid(), grid.num_blocks(), grid.block_rank(), grid.group_dim());
  use(active.shfl(i, 0), active.shfl_up(i, 1), active.shfl_down(i, 1), active.any(i), active.all(i),
      active.ballot(i));
  use(tile.shfl_xor(i, 1), tile.meta_group_size(), tile.meta_group_rank());
  cg::sync(block);
  grid.sync();
}

// The runtime

void errors() {
  all_are<hipError_t>({hipSuccess,
                       hipErrorInvalidValue,
                       hipErrorOutOfMemory,
                       hipErrorNotInitialized,
                       hipErrorInvalidConfiguration,
                       hipErrorInvalidSymbol,
                       hipErrorInvalidDevicePointer,
                       hipErrorInvalidMemcpyDirection,
                       hipErrorInsufficientDriver,
                       hipErrorInvalidDeviceFunction,
                       hipErrorNoDevice,
                       hipErrorInvalidDevice,
                       hipErrorInvalidHandle,
                       hipErrorIllegalState,
                       hipErrorNotFound,
                       hipErrorNotReady,
                       hipErrorIllegalAddress,
                       hipErrorLaunchOutOfResources,
                       hipErrorPeerAccessAlreadyEnabled,
                       hipErrorPeerAccessNotEnabled,
                       hipErrorAssert,
                       hipErrorHostMemoryAlreadyRegistered,
                       hipErrorHostMemoryNotRegistered,
                       hipErrorLaunchFailure,
                       hipErrorCooperativeLaunchTooLarge,
                       hipErrorNotSupported,
                       hipErrorStreamCaptureUnsupported,
                       hipErrorStreamCaptureInvalidated,
                       hipErrorStreamCaptureMerge,
                       hipErrorStreamCaptureUnmatched,
                       hipErrorStreamCaptureUnjoined,
                       hipErrorStreamCaptureIsolation,
                       hipErrorStreamCaptureImplicit,
                       hipErrorCapturedEvent,
                       hipErrorNoBinaryForGpu,
                       hipErrorUnknown,
                       hipErrorMemoryAllocation,
                       hipErrorInvalidResourceHandle});
  use(hipGetErrorName(hipGetLastError()), hipGetErrorString(hipPeekAtLastError()));
}

void devices(hipDevice_t device, int* i, std::size_t* size, char* text) {
  all_are<hipDeviceAttribute_t>({hipDeviceAttributeCanMapHostMemory,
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
                                 hipDeviceAttributeHdpMemFlushCntl});
  all_are<hipLimit_t>({hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize});
  all_are<unsigned>({hipDeviceScheduleAuto, hipDeviceScheduleSpin, hipDeviceScheduleYield,
                     hipDeviceScheduleBlockingSync, hipDeviceMapHost});
  hipDeviceProp_t p = {};
  use(p.name, p.gcnArchName, p.totalGlobalMem, p.totalConstMem, p.sharedMemPerBlock,
      p.sharedMemPerBlockOptin, p.maxSharedMemoryPerMultiProcessor, p.warpSize, p.regsPerBlock,
      p.maxThreadsPerBlock, p.maxThreadsDim, p.maxGridSize, p.multiProcessorCount,
      p.maxThreadsPerMultiProcessor, p.maxBlocksPerMultiProcessor, p.clockRate, p.memoryClockRate,
      p.memoryBusWidth, p.l2CacheSize, p.major, p.minor, p.pciDomainID, p.pciBusID, p.pciDeviceID,
      p.integrated, p.canMapHostMemory, p.unifiedAddressing, p.managedMemory,
      p.concurrentManagedAccess, p.concurrentKernels, p.cooperativeLaunch);
  use(hipInit(0), hipGetDeviceCount(i), hipGetDevice(i), hipSetDevice(device), hipSetDeviceFlags(0),
      hipGetDeviceProperties(&p, device),
      hipDeviceGetAttribute(i, hipDeviceAttributeWarpSize, device),
      hipDeviceGetName(text, 1, device), hipDeviceGetPCIBusId(text, 1, device),
      hipDeviceGetByPCIBusId(i, text), hipDeviceGetLimit(size, hipLimitStackSize),
      hipDeviceSetLimit(hipLimitStackSize, 1), hipDeviceGetStreamPriorityRange(i, i),
      hipDeviceSynchronize(), hipDeviceReset());
  use(hipDeviceCanAccessPeer(i, 0, 1), hipDeviceEnablePeerAccess(1, 0),
      hipDeviceDisablePeerAccess(1));
}

void memory(int** typed, void** untyped, hipDeviceptr_t at, std::size_t* size, hipStream_t stream) {
  all_are<unsigned>({hipHostMallocDefault, hipHostMallocPortable, hipHostMallocMapped,
                     hipHostMallocWriteCombined, hipHostMallocCoherent, hipHostMallocNonCoherent,
                     hipHostAllocDefault, hipHostAllocPortable, hipHostAllocMapped,
                     hipHostRegisterDefault, hipHostRegisterPortable, hipHostRegisterMapped,
                     hipMemAttachGlobal, hipMemAttachHost, hipDeviceMallocDefault,
                     hipDeviceMallocFinegrained, hipDeviceMallocUncached});
  all_are<hipMemoryType>(
      {hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged});
  use(hipMalloc(typed, 1), hipMallocPitch(untyped, size, 1, 1), hipMallocAsync(typed, 1, stream),
      hipMallocManaged(typed, 1), hipExtMallocWithFlags(untyped, 1, 0), hipHostMalloc(typed, 1),
      hipHostAlloc(typed, 1), hipMallocHost(typed, 1));
  use(hipFree(at), hipFreeAsync(at, stream), hipHostFree(at), hipFreeHost(at));
  use(hipHostRegister(at, 1, 0), hipHostUnregister(at), hipHostGetDevicePointer(untyped, at, 0),
      hipMemGetInfo(size, size), hipMemPrefetchAsync(at, 1, hipCpuDeviceId));
  hipPointerAttribute_t a = {};
  use(hipPointerGetAttributes(&a, at), a.type, a.device, a.devicePointer, a.hostPointer,
      a.isManaged);
  use(hipGetSymbolAddress(untyped, HIP_SYMBOL(variable)), hipGetSymbolSize(size, variable));
}

void copies(void* to, void* from, hipMemcpyKind kind, hipStream_t stream) {
  all_are<hipMemcpyKind>({hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost,
                          hipMemcpyDeviceToDevice, hipMemcpyDefault, hipMemcpyDeviceToDeviceNoCU});
  use(hipMemcpy(to, from, 1, kind), hipMemcpyAsync(to, from, 1, kind),
      hipMemcpyWithStream(to, from, 1, kind, stream), hipMemcpyHtoD(to, from, 1),
      hipMemcpyDtoH(to, from, 1), hipMemcpyDtoD(to, from, 1),
      hipMemcpy2D(to, 1, from, 1, 1, 1, kind), hipMemcpy2DAsync(to, 1, from, 1, 1, 1, kind),
      hipMemcpyPeer(to, 0, from, 1, 1), hipMemcpyPeerAsync(to, 0, from, 1, 1));
  use(hipMemcpyToSymbol(variable, from, 1), hipMemcpyFromSymbol(to, variable, 1),
      hipMemcpyToSymbolAsync(variable, from, 1, 0, kind),
      hipMemcpyFromSymbolAsync(to, variable, 1, 0, kind));
  use(hipMemset(to, 0, 1), hipMemsetAsync(to, 0, 1), hipMemset2D(to, 1, 0, 1, 1));
}

void streams(hipStream_t stream, hipEvent_t event, hipStreamCallback_t callback,
             hipHostFn_t function, unsigned* word, int* priority, float* time) {
  all_are<hipStream_t>({hipStreamLegacy, hipStreamPerThread});
  all_are<unsigned>({hipStreamDefault, hipStreamNonBlocking, hipEventDefault, hipEventBlockingSync,
                     hipEventDisableTiming, hipStreamWaitValueGte, hipStreamWaitValueEq,
                     hipStreamWaitValueAnd, hipStreamWaitValueNor});
  use(hipStreamCreate(&stream), hipStreamCreateWithFlags(&stream, 0),
      hipStreamCreateWithPriority(&stream, 0, 0), hipStreamDestroy(stream),
      hipStreamGetFlags(stream, word), hipStreamGetPriority(stream, priority),
      hipStreamQuery(stream), hipStreamSynchronize(stream), hipStreamWaitEvent(stream, event),
      hipStreamAddCallback(stream, callback, word, 0), hipLaunchHostFunc(stream, function, word));
  use(hipStreamWriteValue32(stream, word, 1, 0), hipStreamWriteValue64(stream, word, 1, 0),
      hipStreamWaitValue32(stream, word, 1, 0), hipStreamWaitValue64(stream, word, 1, 0, 1));
  use(hipEventCreate(&event), hipEventCreateWithFlags(&event, 0), hipEventDestroy(event),
      hipEventRecord(event), hipEventQuery(event), hipEventSynchronize(event),
      hipEventElapsedTime(time, event, event));
}

void graphs(hipStream_t stream, hipGraph_t graph, hipGraphExec_t executable, hipGraphNode_t* nodes,
            hipStreamCaptureMode mode, hipStreamCaptureStatus status, std::size_t* count) {
  all_are<hipStreamCaptureMode>(
      {hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed});
  all_are<hipStreamCaptureStatus>({hipStreamCaptureStatusNone, hipStreamCaptureStatusActive,
                                   hipStreamCaptureStatusInvalidated});
  use(hipStreamBeginCapture(stream, mode), hipStreamEndCapture(stream, &graph),
      hipStreamIsCapturing(stream, &status), hipThreadExchangeStreamCaptureMode(&mode));
  use(hipGraphGetNodes(graph, nodes, count), hipGraphInstantiate(&executable, graph),
      hipGraphInstantiate(&executable, graph, nodes, nullptr, 0),
      hipGraphInstantiateWithFlags(&executable, graph), hipGraphLaunch(executable, stream),
      hipGraphDestroy(graph), hipGraphExecDestroy(executable));
}

void launches(dim3 size, int* data, void** arguments, hipFuncAttribute attribute) {
  all_are<hipFuncAttribute>(
      {hipFuncAttributeMaxDynamicSharedMemorySize, hipFuncAttributePreferredSharedMemoryCarveout});
  hipLaunchKernelGGL(HIP_KERNEL_NAME(templated<int, 1>), size, size, 0, nullptr, data);
  use(hipLaunchKernel(threads, size, size, arguments),
      hipLaunchCooperativeKernel(threads, size, size, arguments),
      hipFuncSetAttribute(threads, attribute, 1),
      hipOccupancyMaxActiveBlocksPerMultiprocessor(data, threads, 1, 0),
      hipOccupancyMaxPotentialBlockSize(data, data, threads));

  all_are<hipLaunchAttributeID>(
      {hipLaunchAttributeIgnore, hipLaunchAttributeCooperative, hipLaunchAttributePriority});
  const hipLaunchAttribute a = {};
  const hipLaunchConfig_t c = {};
  use(a.id, a.val.cooperative, a.value.priority, hipLaunchAttributeValue{});
  use(c.gridDim, c.blockDim, c.dynamicSmemBytes, c.stream, c.attrs, c.numAttrs);
  use(hipLaunchKernelEx(&c, threads, data),
      hipLaunchKernelExC(&c, reinterpret_cast<const void*>(threads), arguments));
}

void virtual_memory(hipMemGenericAllocationHandle_t handle, hipMemAllocationProp p,
                    hipMemAccessDesc access, void* at, std::size_t bytes,
                    unsigned long long flags) {
  all_are<hipDeviceAttribute_t>({hipDeviceAttributeVirtualMemoryManagementSupported});
  all_are<hipMemAllocationType>({p.type, hipMemAllocationTypeInvalid, hipMemAllocationTypePinned,
                                 hipMemAllocationTypeUncached});
  all_are<hipMemAllocationHandleType>({p.requestedHandleType, p.requestedHandleTypes,
                                       hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor});
  all_are<hipMemLocationType>(
      {hipMemLocationTypeInvalid, hipMemLocationTypeDevice, hipMemLocationTypeHost});
  all_are<hipMemAccessFlags>({access.flags, hipMemAccessFlagsProtNone, hipMemAccessFlagsProtRead,
                              hipMemAccessFlagsProtReadWrite});
  all_are<hipMemAllocationGranularity_flags>({hipMemAllocationGranularityRecommended});
  all_are<hipMemLocation>({p.location, access.location});
  use(p.location.id, p.win32HandleMetaData, p.allocFlags.compressionType,
      p.allocFlags.gpuDirectRDMACapable, p.allocFlags.usage, p.allocFlags.reserved);
  use(hipMemGetAllocationGranularity(&bytes, &p, hipMemAllocationGranularityMinimum),
      hipMemCreate(&handle, bytes, &p, 0), hipMemRelease(handle),
      hipMemRetainAllocationHandle(&handle, at),
      hipMemGetAllocationPropertiesFromHandle(&p, handle),
      hipMemExportToShareableHandle(at, handle, p.requestedHandleTypes, 0),
      hipMemImportFromShareableHandle(&handle, at, p.requestedHandleTypes));
  use(hipMemAddressReserve(&at, bytes, 0, nullptr, 0), hipMemAddressFree(at, bytes),
      hipMemMap(at, bytes, 0, handle, 0), hipMemUnmap(at, bytes),
      hipMemSetAccess(at, bytes, &access, 1), hipMemGetAccess(&flags, &p.location, at),
      hipMemGetAddressRange(&at, &bytes, at));
}

void other_processes(hipIpcMemHandle_t handle, void* at) {
  use(handle.reserved[HIP_IPC_HANDLE_SIZE - 1]);
  use(hipIpcGetMemHandle(&handle, at),
      hipIpcOpenMemHandle(&at, handle, hipIpcMemLazyEnablePeerAccess), hipIpcCloseMemHandle(at));
}

void modules(hipModule_t module, hipFunction_t function, hipDeviceptr_t at, std::size_t bytes) {
  use(hipModuleLoad(&module, ""), hipModuleLoadData(&module, ""), hipModuleUnload(module),
      hipModuleGetFunction(&function, module, ""), hipModuleGetGlobal(&at, &bytes, module, ""),
      hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

int main() {}
