// The types of HIP's virtual-memory calls. Their values and layouts are also those of CUDA's
// driver, which takes them as they are.
#pragma once

using hipMemGenericAllocationHandle_t = struct ihipMemGenericAllocationHandle*;

enum hipMemAllocationType {
  hipMemAllocationTypeInvalid,
  hipMemAllocationTypePinned,
  hipMemAllocationTypeUncached = 0x40000000,  ///< The same as pinned, except on an AMD GPU.
};

enum hipMemAllocationHandleType { hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor };

enum hipMemLocationType {
  hipMemLocationTypeInvalid,
  hipMemLocationTypeDevice,
  hipMemLocationTypeHost,
};

enum hipMemAccessFlags {
  hipMemAccessFlagsProtNone,
  hipMemAccessFlagsProtRead,
  hipMemAccessFlagsProtReadWrite = 3,
};

enum hipMemAllocationGranularity_flags {
  hipMemAllocationGranularityMinimum,
  hipMemAllocationGranularityRecommended,
};

struct hipMemLocation {
  hipMemLocationType type;
  int id;
};

struct hipMemAccessDesc {
  hipMemLocation location;
  hipMemAccessFlags flags;
};

struct hipMemAllocationProp {
  hipMemAllocationType type;
  union {
    hipMemAllocationHandleType requestedHandleType;
    hipMemAllocationHandleType requestedHandleTypes;
  };
  hipMemLocation location;
  void* win32HandleMetaData;
  struct {
    unsigned char compressionType;
    unsigned char gpuDirectRDMACapable;
    unsigned short usage;
    unsigned char reserved[4];
  } allocFlags;
};
