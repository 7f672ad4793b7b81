#pragma once

#include <string>

#include "transport/ucx/handles.hpp"

namespace anyshmem::detail::ucx {

/// A job's own instance of UCX, which opens only the network devices that it is given.
class Context {
 public:
  struct Options {
    std::string devices;
    bool is_tcp;
    bool has_rma;
    ucs_memory_type_t heap;  ///< With host memory, UCX is kept away from the GPU.
  };

  explicit Context(const Options& options);

  [[nodiscard]] ucp_context_h get() const { return context_.get(); }

 private:
  Owned<ucp_context_h, ucp_cleanup> context_;
};

}  // namespace anyshmem::detail::ucx
