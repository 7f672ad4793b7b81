// The calls that make the program's own memory and modules known to the library.
#pragma once

#include <rocshmem/names.hpp>

namespace anyshmem::rocshmem_names {

inline int rocshmem_buffer_register(void* addr, std::size_t length) {
  return detail::host::register_buffer({__func__}, addr, length);
}
inline int rocshmem_buffer_unregister(void* addr) {
  return detail::host::unregister_buffer({__func__}, addr);
}
inline void rocshmem_buffer_unregister_all() { detail::host::unregister_all_buffers({__func__}); }

inline void* rocshmem_buffer_register_symmetric(void* addr, std::size_t length) {
  return detail::host::register_symmetric({__func__}, addr, length);
}
inline int rocshmem_buffer_unregister_symmetric(void* addr) {
  return detail::host::unregister_symmetric({__func__}, addr);
}

inline int rocshmem_hipmodule_init(hipModule_t module, hipStream_t stream = nullptr) {
  return detail::host::prepare_module_on_stream({__func__}, module, stream);
}

}  // namespace anyshmem::rocshmem_names
