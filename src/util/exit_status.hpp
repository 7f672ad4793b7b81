#pragma once

namespace anyshmem::detail {

/// The exit status of a PE that failed itself, and of one that only noticed another's failure.
inline constexpr int kOwnFailure = 1;
inline constexpr int kPeerFailure = 70;

}  // namespace anyshmem::detail
