#pragma once

namespace anyshmem::detail {

/// For init. From then on, an exit that leaves a job of several PEs unfinalized has a status other
/// than 0. Call it after the GPU's runtime has started, so as to act before that ends.
void watch_exit();

}  // namespace anyshmem::detail
