// Host memory that a GPU reaches.
#pragma once

#include <cstring>

#include "backend/gpu/vendor.hpp"
#include "util/mapping.hpp"

namespace anyshmem::detail {

/// The result points to where kernels find the pages.
inline Pin register_pages(const vendor::Context& context, void* pages, std::size_t bytes) {
  context.require_no_reset();
  const vendor::Context::Scope scope(context);
  check_hip(hipHostRegister(pages, bytes, hipHostRegisterPortable | hipHostRegisterMapped),
            "cannot pin ", format_bytes(bytes), " of host memory");
  Pin pin = context.own(pages, [](void* pinned) { return hipHostUnregister(pinned); });
  void* seen_by_gpu = nullptr;
  check_hip(hipHostGetDevicePointer(&seen_by_gpu, pages, 0), "cannot map pinned memory");
  return {std::move(pin), seen_by_gpu};
}

inline Pin pin_pages(const vendor::Context& context, void* pages, std::size_t bytes, PinFor use) {
  Pin pin = register_pages(context, pages, bytes);
  if (use == PinFor::kKernels && pin.get() != pages) {
    throw Error(
        "this GPU sees shared host memory at other addresses than the host does, so the "
        "heap cannot lie there; use ANYSHMEM_HEAP=device, and rocshmem_init");
  }
  return pin;
}

/// The library maps the pages itself, since a device reset frees the runtime's while threads poll
/// them. They are MAP_SHARED, so that copy-on-write after a fork cannot move them from the GPU.
inline std::shared_ptr<void> allocate_pinned_pages(const vendor::Context& context,
                                                   std::size_t bytes) {
  struct Pages {
    Mapping<> mapping;
    Pin pin;
  };
  const auto own = std::make_shared<Pages>(Pages{
      {map_memory(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS), {bytes}},
      {}});
  own->pin = register_pages(context, own->mapping.get(), bytes);
  if (own->pin.get() == own->mapping.get()) return {own, own->mapping.get()};

  // This GPU finds only the runtime's memory at the host's address.
  const vendor::Context::Scope scope(context);
  void* memory = nullptr;
  check_hip(hipHostMalloc(&memory, bytes,
                          hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent),
            "cannot allocate ", format_bytes(bytes), " of pinned host memory");
  std::memset(memory, 0, bytes);
  return context.own(memory, [](void* pinned) { return hipHostFree(pinned); });
}

}  // namespace anyshmem::detail
