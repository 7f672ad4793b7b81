#include "transport/ucx/context.hpp"

#include <cstdlib>

#include "util/thread.hpp"

namespace anyshmem::detail::ucx {

Context::Context(const Options& options) {
  const ForeignThreadSetup thread_setup;
  ucp_config_t* read = nullptr;
  check(ucp_config_read(nullptr, nullptr, &read), "reading the UCX_* variables");
  const Owned<ucp_config_t*, ucp_config_release> config(read);
  const auto set = [&](const char* name, const std::string& value) {
    check(ucp_config_modify(config.get(), name, value.c_str()), "setting UCX's ", name);
  };
  const auto is_users = [](const char* variable) { return std::getenv(variable) != nullptr; };

  set("NET_DEVICES", options.devices);
  // The library has its own paths within a machine, and those of UCX notice no peer's death.
  if (!is_users("UCX_TLS")) {
    const char* for_heap = options.heap == UCS_MEMORY_TYPE_CUDA   ? ",cuda_copy"
                           : options.heap == UCS_MEMORY_TYPE_ROCM ? ",rocm_copy"
                                                                  : "";
    set("TLS", concat(options.is_tcp ? "tcp" : "ib", for_heap));
  }
  // Messages are host memory. If UCX may stage them in the GPU's, the first one allocates and frees
  // some, and so waits for the running kernels, which may be waiting for that message.
  if (options.heap != UCS_MEMORY_TYPE_HOST) set("RNDV_FRAG_MEM_TYPES", "host");
  // A frame must leave without a handshake, and credit allows for no more than this unasked.
  if (!is_users("UCX_RNDV_THRESH")) set("RNDV_THRESH", "64K");
  const auto set_for_tcp = [&](const char* name, const char* value) {
    if (!options.is_tcp || is_users(concat("UCX_TCP_", name).c_str())) return;
    set(concat(is_at_least(17) ? "TCP_" : "", name).c_str(), value);
  };
  // Otherwise the first message to a machine that is cut off blocks the proxy for minutes.
  set_for_tcp("CONN_NB", "y");
  // UCX sends 8 KiB with each system call, although it receives 64. It may send no more than that.
  if (!is_users("UCX_TCP_RX_SEG_SIZE")) set_for_tcp("TX_SEG_SIZE", "64K");

  ucp_params_t params{};
  params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED;
  params.features = UCP_FEATURE_TAG | (options.has_rma ? UCP_FEATURE_RMA : 0);
  params.mt_workers_shared = options.has_rma ? 1 : 0;  // The program's threads register the heap.
  ucp_context_h made = nullptr;
  check(ucp_init(&params, config.get(), &made), "starting UCX on ", options.devices);
  context_.reset(made);
}

}  // namespace anyshmem::detail::ucx
