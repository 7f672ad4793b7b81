// NVTX's marks and nested ranges. They do nothing, as NVIDIA's do while no profiler is attached.
#pragma once

#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE (static_cast<uint16_t>(sizeof(nvtxEventAttributes_t)))
#define NVTX_NO_PUSH_POP_TRACKING (-2)

enum nvtxColorType_t { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum nvtxMessageType_t { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };

struct nvtxEventAttributes_t {
  uint16_t version;
  uint16_t size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t messageType;
  union {
    const char* ascii;
  } message;
};

inline void nvtxMarkA(const char* /*message*/) {}
inline void nvtxMarkEx(const nvtxEventAttributes_t* /*event*/) {}
inline int nvtxRangePushA(const char* /*message*/) { return NVTX_NO_PUSH_POP_TRACKING; }
inline int nvtxRangePushEx(const nvtxEventAttributes_t* /*event*/) {
  return NVTX_NO_PUSH_POP_TRACKING;
}
inline int nvtxRangePop() { return NVTX_NO_PUSH_POP_TRACKING; }

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
