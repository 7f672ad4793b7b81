// How the plug-in checks UCX's results, and owns its objects.
#pragma once

#include <ucp/api/ucp.h>

#include <memory>
#include <type_traits>

#include "util/error.hpp"

namespace anyshmem::detail::ucx {

template <class... Parts>
void check(ucs_status_t status, const Parts&... tried) {
  if (status != UCS_OK) throw Error(tried..., " failed: ", ucs_status_string(status));
}

template <auto kRelease>
struct Release {
  void operator()(auto* handle) const { kRelease(handle); }
};

/// Owns a handle that `kRelease` gives back.
template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<kRelease>>;

/// Whether the UCX that is loaded, which need not be that of the headers, is 1.`minor` or later.
inline bool is_at_least(unsigned minor) {
  unsigned loaded_major = 0;
  unsigned loaded_minor = 0;
  unsigned release = 0;
  ucp_get_version(&loaded_major, &loaded_minor, &release);
  return loaded_major > 1 || loaded_minor >= minor;
}

}  // namespace anyshmem::detail::ucx
