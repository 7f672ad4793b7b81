#include "plain.hpp"

#include <sched.h>

#include <cstring>

#include "transport/ucx/handles.hpp"

namespace bench {

using anyshmem::detail::Error;
using anyshmem::detail::ucx::check;
using anyshmem::detail::ucx::Owned;

class PlainUcx::Impl {
 public:
  explicit Impl(Swap swap) : swap_(std::move(swap)) {
    ucp_params_t wanted{};
    wanted.field_mask = UCP_PARAM_FIELD_FEATURES;
    wanted.features = UCP_FEATURE_TAG | UCP_FEATURE_RMA;
    ucp_context_h context = nullptr;
    check(ucp_init(&wanted, nullptr, &context), "ucp_init");
    context_.reset(context);
    const ucp_worker_params_t defaults{};
    ucp_worker_h worker = nullptr;
    check(ucp_worker_create(context, &defaults, &worker), "ucp_worker_create");
    worker_.reset(worker);

    ucp_address_t* address = nullptr;
    std::size_t bytes = 0;
    check(ucp_worker_get_address(worker, &address, &bytes), "ucp_worker_get_address");
    const Bytes ours = copy_of(address, bytes);
    ucp_worker_release_address(worker, address);
    const Bytes theirs = swap_(ours);
    ucp_ep_params_t to{};
    to.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    to.address = reinterpret_cast<const ucp_address_t*>(theirs.data());
    check(ucp_ep_create(worker, &to, &endpoint_), "ucp_ep_create");
  }

  // Neither process may close while the other still has something in flight.
  ~Impl() { swap_({}); }

  void ping_pong(bool serves, int rounds) {
    for (std::uint64_t round = 1; round <= std::uint64_t(rounds); ++round) {
      if (!serves) send(round);
      if (receive() != round) throw Error("plain UCX has delivered a wrong message");
      if (serves) send(round);
    }
  }

  bool expose(void* source, void* dest, std::size_t bytes, bool is_gpu_memory) {
    ucp_context_attr_t known{};
    known.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    check(ucp_context_query(context_.get(), &known), "ucp_context_query");
    if (is_gpu_memory && known.memory_types == 1U << UCS_MEMORY_TYPE_HOST) return false;

    source_ = source;
    bytes_ = bytes;
    map(source);
    void* packed = nullptr;
    std::size_t key_bytes = 0;
    check(ucp_rkey_pack(context_.get(), map(dest), &packed, &key_bytes), "ucp_rkey_pack");
    const Owned<void*, ucp_rkey_buffer_release> owner(packed);
    ucp_rkey_h key = nullptr;
    check(ucp_ep_rkey_unpack(endpoint_, swap_(copy_of(packed, key_bytes)).data(), &key),
          "ucp_ep_rkey_unpack");
    key_.reset(key);
    std::memcpy(&remote_, swap_(copy_of(&dest, sizeof dest)).data(), sizeof remote_);
    return true;
  }

  void put(bool serves, int rounds) {
    for (int round = 0; !serves && round < rounds; ++round) {
      finish(ucp_put_nbx(endpoint_, source_, bytes_, remote_, key_.get(), &kPlain), "ucp_put_nbx");
      finish(ucp_ep_flush_nbx(endpoint_, &kPlain), "ucp_ep_flush_nbx");
    }
    ping_pong(serves, 1);  // The target polls until then, as it must where UCX emulates RMA.
  }

 private:
  static constexpr ucp_request_param_t kPlain{};

  static Bytes copy_of(const void* data, std::size_t bytes) {
    return {static_cast<const char*>(data), static_cast<const char*>(data) + bytes};
  }

  ucp_mem_h map(void* address) {
    ucp_mem_map_params_t range{};
    range.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    range.address = address;
    range.length = bytes_;
    ucp_mem_h memory = nullptr;
    check(ucp_mem_map(context_.get(), &range, &memory), "ucp_mem_map");
    mapped_.emplace_back(memory, [this](ucp_mem_h own) { ucp_mem_unmap(context_.get(), own); });
    return memory;
  }

  /// A long wait yields, for a machine with fewer cores than busy threads.
  void finish(ucs_status_ptr_t result, const char* call) {
    if (!UCS_PTR_IS_PTR(result)) return check(UCS_PTR_STATUS(result), call);
    const Owned<void*, ucp_request_free> request(result);
    for (int idle = 0; ucp_request_check_status(result) == UCS_INPROGRESS;) {
      idle = ucp_worker_progress(worker_.get()) != 0 ? 0 : idle + 1;
      if (idle > 200) ::sched_yield();
    }
    check(ucp_request_check_status(result), call);
  }

  void send(std::uint64_t word) {
    finish(ucp_tag_send_nbx(endpoint_, &word, sizeof word, 0, &kPlain), "ucp_tag_send_nbx");
  }

  std::uint64_t receive() {
    std::uint64_t word = 0;
    finish(ucp_tag_recv_nbx(worker_.get(), &word, sizeof word, 0, 0, &kPlain), "ucp_tag_recv_nbx");
    return word;
  }

  Swap swap_;
  Owned<ucp_context_h, ucp_cleanup> context_;
  std::vector<std::shared_ptr<void>> mapped_;
  Owned<ucp_worker_h, ucp_worker_destroy> worker_;
  ucp_ep_h endpoint_ = nullptr;  ///< The worker owns it.
  Owned<ucp_rkey_h, ucp_rkey_destroy> key_;
  void* source_ = nullptr;
  std::size_t bytes_ = 0;
  std::uint64_t remote_ = 0;
};

PlainUcx::PlainUcx(Swap swap) : impl_(std::make_unique<Impl>(std::move(swap))) {}
PlainUcx::~PlainUcx() = default;

void PlainUcx::ping_pong(bool serves, int rounds) { impl_->ping_pong(serves, rounds); }
void PlainUcx::put(bool serves, int rounds) { impl_->put(serves, rounds); }

bool PlainUcx::expose(void* source, void* dest, std::size_t bytes, bool is_gpu_memory) {
  return impl_->expose(source, dest, bytes, is_gpu_memory);
}

}  // namespace bench
