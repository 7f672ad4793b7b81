// How a HIP call fails: by throwing its code, which the entry point records and returns.
#pragma once

#include <compat/cpu/hip_runtime_api.h>

#include <exception>
#include <map>
#include <memory>

#include "configuration.hpp"

namespace anyshmem::detail::cpu {

struct Refusal {
  hipError_t code;
};

inline void require(bool condition, hipError_t code = hipErrorInvalidValue) {
  if (!condition) throw Refusal{code};
}

/// What an output argument points to.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// What hipGetLastError gives the calling thread.
hipError_t& last_error();

template <class Body>
hipError_t hip_call(Body body) noexcept {
  try {
    configuration();  // A bad setting shows at the first call, whichever that is.
    body();
    return hipSuccess;
  } catch (const Refusal& refusal) {
    return last_error() = refusal.code;
  } catch (const std::exception&) {  // Allocating memory or starting a thread has failed.
    return last_error() = hipErrorOutOfMemory;
  }
}

/// Owns the objects behind one type of handle, so that a stale handle is refused, not followed.
template <class Handle, class T>
class Handles {
 public:
  template <class... Arguments>
  Handle make(Arguments&&... arguments) {
    auto object = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    const auto handle = reinterpret_cast<Handle>(next_ += sizeof(void*));
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  T& operator[](Handle handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), hipErrorInvalidHandle);
    return *found->second;
  }

  void destroy(Handle handle) { require(objects_.erase(handle) == 1, hipErrorInvalidHandle); }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  std::map<Handle, std::unique_ptr<T>> objects_;
  std::uintptr_t next_ = 0;
};

}  // namespace anyshmem::detail::cpu
