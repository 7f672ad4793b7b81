#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "transport/ucx/worker.hpp"

namespace anyshmem::detail::ucx {
namespace {

class UcxMemory final : public RemoteMemory {
 public:
  UcxMemory(const Context& context, std::shared_ptr<Worker> worker, ucs_memory_type_t heap)
      : context_(context), worker_(std::move(worker)), heap_(heap) {}

  // Keys must go before their endpoints, and registrations after the transfers that use them.
  ~UcxMemory() override {
    regions_.clear();
    worker_->shut_down();
  }

  [[nodiscard]] Names names() const override { return {"ucx", "UCX put", "UCX get", "UCX flush"}; }

  /// In host memory, RMA begins where frames end. A frame costs a GPU two copies across PCIe, so
  /// there it begins earlier.
  [[nodiscard]] Traits traits() const override {
    const std::uint64_t least_bytes = heap_ == UCS_MEMORY_TYPE_HOST ? (32 << 10) + 1 : 4 << 10;
    return {.least_bytes = least_bytes, .needs_registered_buffers = true, .is_elastic = true};
  }

  /// A key holds the range's address, and then UCX's own key.
  Key register_memory(std::span<std::byte> memory) override {
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                        UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
    params.address = memory.data();
    params.length = memory.size();
    params.memory_type = heap_;
    ucp_mem_h mapped = nullptr;
    check(ucp_mem_map(context_.get(), &params, &mapped), "ucp_mem_map");
    Registration registration(mapped, Deregister{context_.get()});

    void* packed = nullptr;
    std::size_t bytes = 0;
    check(ucp_rkey_pack(context_.get(), mapped, &packed, &bytes), "ucp_rkey_pack");
    const Owned<void*, ucp_rkey_buffer_release> owner(packed);
    Key key{reinterpret_cast<std::uintptr_t>(memory.data())};
    if (bytes > sizeof key - sizeof key[0])
      throw Error("UCX's key of ", bytes, " bytes is too long");
    std::memcpy(&key[1], packed, bytes);

    const std::scoped_lock lock(mutex_);
    registrations_.insert_or_assign(memory.data(), std::move(registration));
    return key;
  }

  void deregister_memory(std::span<std::byte> memory) override {
    std::unique_lock lock(mutex_);
    auto entry = registrations_.extract(memory.data());
    lock.unlock();
    check(ucp_mem_unmap(context_.get(), entry.mapped().release()), "ucp_mem_unmap");
  }

  Region import_key(int pe, const Key& key) override {
    ucp_rkey_h unpacked = nullptr;
    if (ucp_ep_h endpoint = worker_->endpoint(pe)) {
      check(ucp_ep_rkey_unpack(endpoint, &key[1], &unpacked), "unpacking a key of PE ", pe);
    }
    regions_.emplace(++last_region_, Remote{key[0], decltype(Remote::key)(unpacked)});
    return last_region_;
  }

  void forget_key(Region region) override { regions_.erase(region); }

  void put(int pe, Region to, std::uint64_t offset, std::span<const std::byte> from) override {
    transfer(ucp_put_nbx, "ucp_put_nbx", pe, to, offset, from);
  }

  void get(int pe, Region from, std::uint64_t offset, std::span<std::byte> to) override {
    transfer(ucp_get_nbx, "ucp_get_nbx", pe, from, offset, to);
  }

  /// It flushes one endpoint. UCX's fence would flush them all, and block.
  void flush(int pe, std::uint64_t cookie) override {
    start(pe, "ucp_ep_flush_nbx", [](ucp_ep_h endpoint) {
      const ucp_request_param_t param{};
      return ucp_ep_flush_nbx(endpoint, &param);
    });
    batches_.at(open_batches_.extract(pe).mapped()).cookie = cookie;
  }

  void poll(std::vector<std::uint64_t>& cookies) override {
    worker_->poll();
    std::vector<Worker::Completion>& completed = worker_->completed(Worker::Queue::kTransfers);
    for (const Worker::Completion& done : completed) {
      Batch& batch = batches_.at(done.cookie);
      if (done.has_failed || --batch.in_flight != 0 || !batch.cookie) continue;
      cookies.push_back(*batch.cookie);
      batches_.erase(done.cookie);
    }
    completed.clear();
  }

  void close() override {}

 private:
  struct Deregister {
    ucp_context_h context;
    /// Only a job that has failed gets here, and has nobody to tell.
    void operator()(ucp_mem_h memory) const { static_cast<void>(ucp_mem_unmap(context, memory)); }
  };
  using Registration = std::unique_ptr<std::remove_pointer_t<ucp_mem_h>, Deregister>;

  struct Remote {
    std::uint64_t address;
    Owned<ucp_rkey_h, ucp_rkey_destroy> key;  ///< Null if the PE is lost.
  };

  /// The transfers with one PE up to a flush, and that flush. It never ends if any of them fails.
  struct Batch {
    std::size_t in_flight = 0;
    std::optional<std::uint64_t> cookie;
  };

  void start(int pe, const char* name, const auto& call) {
    const auto [open, is_new] = open_batches_.try_emplace(pe, last_batch_ + 1);
    if (is_new) ++last_batch_;
    ++batches_[open->second].in_flight;
    if (ucp_ep_h endpoint = worker_->endpoint(pe)) {
      worker_->track(call(endpoint), name, pe, Worker::Queue::kTransfers, open->second);
    }
  }

  void transfer(auto function, const char* name, int pe, Region region, std::uint64_t offset,
                auto local) {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FIELD_MEMH;
    param.memory_type = heap_;
    param.memh = registration_at(local.data());
    const Remote& remote = regions_.at(region);
    start(pe, name, [&](ucp_ep_h endpoint) {
      return function(endpoint, local.data(), local.size(), remote.address + offset,
                      remote.key.get(), &param);
    });
  }

  ucp_mem_h registration_at(const std::byte* address) {
    const std::scoped_lock lock(mutex_);
    const auto next = registrations_.upper_bound(address);
    if (next == registrations_.begin()) throw Error("the buffer of a transfer is not registered");
    return std::prev(next)->second.get();
  }

  const Context& context_;
  std::shared_ptr<Worker> worker_;
  ucs_memory_type_t heap_;
  std::mutex mutex_;  ///< Guards the registrations.
  std::map<const std::byte*, Registration> registrations_;
  std::map<Region, Remote> regions_;
  Region last_region_ = 0;
  std::map<std::uint64_t, Batch> batches_;
  std::map<int, std::uint64_t> open_batches_;  ///< By PE, the one that has no flush yet.
  std::uint64_t last_batch_ = 0;
};

}  // namespace

std::unique_ptr<RemoteMemory> make_remote_memory(const Context& context,
                                                 std::shared_ptr<Worker> worker,
                                                 ucs_memory_type_t heap) {
  return std::make_unique<UcxMemory>(context, std::move(worker), heap);
}

}  // namespace anyshmem::detail::ucx
