// HIP's calls that copy and fill memory.
#include <cstring>
#include <vector>

#include "regions.hpp"
#include "streams.hpp"

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

hipMemoryType check_rows(const void* start, std::size_t pitch, std::size_t width,
                         std::size_t height) {
  require(start != nullptr && width <= pitch && height - 1 <= (SIZE_MAX - width) / pitch);
  return regions().type_of(start, pitch * (height - 1) + width);
}

/// `height` rows of `width` bytes.
struct Copy {
  void* dest;
  std::size_t dest_pitch;
  const void* source;
  std::size_t source_pitch;
  std::size_t width;
  std::size_t height;

  [[nodiscard]] bool empty() const { return width == 0 || height == 0; }
  [[nodiscard]] hipMemoryType dest_type() const {
    return check_rows(dest, dest_pitch, width, height);
  }
  [[nodiscard]] hipMemoryType source_type() const {
    return check_rows(source, source_pitch, width, height);
  }

  void check(hipMemcpyKind kind) const {
    require(kind <= hipMemcpyDefault || kind == hipMemcpyDeviceToDeviceNoCU,
            hipErrorInvalidMemcpyDirection);
    if (empty()) return;
    check_rows(dest, dest_pitch, width, height);
    check_rows(source, source_pitch, width, height);
  }

  void operator()() const {
    for (std::size_t row = 0; row < height && width != 0; ++row) {
      std::memmove(static_cast<char*>(dest) + row * dest_pitch,
                   static_cast<const char*>(source) + row * source_pitch, width);
    }
  }

  /// The same copy, from the source as it is now.
  [[nodiscard]] Work staged() const {
    const auto stage = std::make_shared<std::vector<char>>(width * height);
    Copy{stage->data(), width, source, source_pitch, width, height}();
    return [stage, rest = Copy{dest, dest_pitch, stage->data(), width, width, height}] { rest(); };
  }
};

void copy_and_wait(const Copy& copy, hipMemcpyKind kind, hipStream_t stream) {
  copy.check(kind);
  drain(stream);
  copy();
}

/// Programs rely on what GPUs do with pageable memory: the call is done with it when it returns.
/// Memory that HIP does not know may as well be the symmetric heap or a __device__ variable, so it
/// counts as pageable only where the direction says host, or the stream has nothing to wait for.
void copy_in_order(const Copy& copy, hipMemcpyKind kind, hipStream_t stream) {
  copy.check(kind);
  if (is_captured(stream) || copy.empty()) return submit(stream, copy);
  const bool unknown_source = copy.source_type() == hipMemoryTypeUnregistered;
  const bool unknown_dest = copy.dest_type() == hipMemoryTypeUnregistered;
  const bool to_host = kind == hipMemcpyDeviceToHost || kind == hipMemcpyHostToHost;
  const bool from_host = kind == hipMemcpyHostToDevice || kind == hipMemcpyHostToHost;
  if (unknown_dest && to_host) return copy_and_wait(copy, kind, stream);
  if (unknown_source && from_host) return submit(stream, copy.staged());
  if (kind == hipMemcpyDefault && (unknown_source || unknown_dest) && is_drained(stream)) {
    return copy();
  }
  submit(stream, copy);
}

}  // namespace

hipError_t hipMemcpy(void* dest, const void* source, std::size_t bytes, hipMemcpyKind kind) {
  return hipMemcpyWithStream(dest, source, bytes, kind, nullptr);
}

hipError_t hipMemcpyAsync(void* dest, const void* source, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  return hipMemcpy2DAsync(dest, bytes, source, bytes, bytes, 1, kind, stream);
}

hipError_t hipMemcpyWithStream(void* dest, const void* source, std::size_t bytes,
                               hipMemcpyKind kind, hipStream_t stream) {
  return hip_call([&] { copy_and_wait({dest, bytes, source, bytes, bytes, 1}, kind, stream); });
}

hipError_t hipMemcpy2D(void* dest, std::size_t dest_pitch, const void* source,
                       std::size_t source_pitch, std::size_t width, std::size_t height,
                       hipMemcpyKind kind) {
  return hip_call([&] {
    copy_and_wait({dest, dest_pitch, source, source_pitch, width, height}, kind, nullptr);
  });
}

hipError_t hipMemcpy2DAsync(void* dest, std::size_t dest_pitch, const void* source,
                            std::size_t source_pitch, std::size_t width, std::size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  return hip_call([&] {
    copy_in_order({dest, dest_pitch, source, source_pitch, width, height}, kind, stream);
  });
}

hipError_t hipMemset(void* dest, int value, std::size_t bytes) {
  return hipMemset2D(dest, bytes, value, bytes, 1);
}

hipError_t hipMemset2D(void* dest, std::size_t pitch, int value, std::size_t width,
                       std::size_t height) {
  return hip_call([&] {
    if (width == 0 || height == 0) return;
    check_rows(dest, pitch, width, height);
    drain(nullptr);
    for (std::size_t row = 0; row < height; ++row) {
      std::memset(static_cast<char*>(dest) + row * pitch, value, width);
    }
  });
}

hipError_t hipMemsetAsync(void* dest, int value, std::size_t bytes, hipStream_t stream) {
  return hip_call([&] {
    if (bytes == 0) return;
    check_rows(dest, bytes, bytes, 1);
    submit(stream, [=] { std::memset(dest, value, bytes); });
  });
}

}  // namespace anyshmem_cpu
