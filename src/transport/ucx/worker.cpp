#include "transport/ucx/worker.hpp"

#include <algorithm>
#include <cstring>

#include "util/thread.hpp"

namespace anyshmem::detail::ucx {
namespace {

// From the top, a tag holds 38 bits of the job's secret, the Channel's tag, and the sender.
constexpr int kSenderBits = 24;
constexpr int kTagBits = 2;
constexpr ucp_tag_t kSenderMask = (ucp_tag_t{1} << kSenderBits) - 1;
static_assert(Worker::kControlTag < 1 << kTagBits);

/// A peer's death or failure is announced by other ways, which tell the cause. They get this long.
constexpr std::chrono::seconds kTimeForCause{1};
constexpr std::chrono::seconds kTimeToClose{2};

/// Saying that a buffer is host memory keeps UCX from asking a GPU's runtime, which may block.
ucp_request_param_t for_host_memory() {
  ucp_request_param_t param{};
  param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
  param.memory_type = UCS_MEMORY_TYPE_HOST;
  return param;
}

}  // namespace

Worker::Worker(const Context& context, Bootstrap& bootstrap, const PluginRequest& request)
    : my_pe_(bootstrap.rank()),
      has_job_failed_(request.has_job_failed),
      outlives_(request.outlives),
      peers_(bootstrap.size(), Peer{this}) {
  const Secret jobs = bootstrap.allgather(request.placement.secret).front();
  for (std::size_t kind = 0; kind < controls_.size(); ++kind) {
    controls_[kind] = {jobs, Control::Kind(kind)};
  }
  {
    const ForeignThreadSetup thread_setup;
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h made = nullptr;
    check(ucp_worker_create(context.get(), &params, &made), "ucp_worker_create");
    worker_.reset(made);
  }
  exchange_addresses(bootstrap);
}

void Worker::exchange_addresses(Bootstrap& bootstrap) {
  ucp_address_t* address = nullptr;
  std::size_t bytes = 0;
  check(ucp_worker_get_address(worker_.get(), &address, &bytes), "ucp_worker_get_address");
  const auto release = [&](ucp_address_t* own) { ucp_worker_release_address(worker_.get(), own); };
  const std::unique_ptr<ucp_address_t, decltype(release)> owner(address, release);
  std::vector<std::byte> padded(std::ranges::max(bootstrap.allgather(bytes)));
  std::memcpy(padded.data(), address, bytes);
  addresses_.resize(padded.size() * peers_.size());
  bootstrap.allgather(padded.data(), addresses_.data(), padded.size());
}

bool Worker::is_authentic(const Control& control) const {
  return same_secret(control.secret, controls_.front().secret);
}

ucp_tag_t Worker::tag_of(int sender, int tag) const {
  ucp_tag_t job = 0;
  std::memcpy(&job, controls_.front().secret.data(), sizeof job);
  return (job << kTagBits | ucp_tag_t(tag)) << kSenderBits | ucp_tag_t(sender);
}

ucp_ep_h Worker::endpoint(int pe) {
  Peer& peer = peers_[pe];
  if (peer.endpoint == nullptr && !peer.is_lost) connect(pe);
  return peer.is_lost ? nullptr : peer.endpoint;
}

void Worker::connect(int pe) {
  ucp_ep_params_t params{};
  params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER;
  params.address =
      reinterpret_cast<const ucp_address_t*>(&addresses_[addresses_.size() / peers_.size() * pe]);
  params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
  params.err_handler.arg = &peers_[pe];
  params.err_handler.cb = [](void* argument, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    Peer* peer = static_cast<Peer*>(argument);
    peer->worker->lose(int(peer - peer->worker->peers_.data()), "UCX's connection", status);
  };
  ucp_ep_h made = nullptr;
  const ucs_status_t status = ucp_ep_create(worker_.get(), &params, &made);
  if (status != UCS_OK) return lose(pe, "ucp_ep_create", status);
  peers_[pe].endpoint = made;
  send_control(pe, Control::Kind::kHello, kHelloCookie);
}

void Worker::send(int pe, int tag, std::span<const std::byte> from, Queue queue,
                  std::uint64_t cookie) {
  ucp_ep_h to = endpoint(pe);
  if (to == nullptr) return completed(queue).push_back({cookie, pe, 0, true});
  const ucp_request_param_t param = for_host_memory();
  track(ucp_tag_send_nbx(to, from.data(), from.size(), tag_of(my_pe_, tag), &param),
        "ucp_tag_send_nbx", pe, queue, cookie);
}

void Worker::send_control(int pe, Control::Kind kind, std::uint64_t cookie) {
  send(pe, kControlTag, std::as_bytes(std::span(&controls_[std::size_t(kind)], 1)), Queue::kControl,
       cookie);
}

void Worker::receive(int pe, int tag, std::span<std::byte> to, Queue queue, std::uint64_t cookie) {
  ucp_request_param_t param = for_host_memory();
  param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;  // Only a request tells the sender.
  const bool from_any = pe == Channel::kAnyPe;
  ucs_status_ptr_t result =
      ucp_tag_recv_nbx(worker_.get(), to.data(), to.size(), tag_of(from_any ? 0 : pe, tag),
                       from_any ? ~kSenderMask : ~ucp_tag_t{0}, &param);
  if (UCS_PTR_IS_ERR(result)) check(UCS_PTR_STATUS(result), "ucp_tag_recv_nbx");
  in_flight_.push_back({Request(result), "ucp_tag_recv_nbx", queue, true, pe, cookie, tag, to});
}

void Worker::track(ucs_status_ptr_t result, const char* call, int pe, Queue queue,
                   std::uint64_t cookie) {
  if (UCS_PTR_IS_PTR(result)) {
    in_flight_.push_back({Request(result), call, queue, false, pe, cookie});
    return;
  }
  if (result != nullptr) lose(pe, call, UCS_PTR_STATUS(result));
  completed(queue).push_back({cookie, pe, 0, result != nullptr});
}

bool Worker::has_completed(const Operation& operation) {
  ucp_tag_recv_info_t info{};
  const ucs_status_t status = operation.receives
                                  ? ucp_tag_recv_request_test(operation.request.get(), &info)
                                  : ucp_request_check_status(operation.request.get());
  if (status == UCS_INPROGRESS) return false;
  if (status == UCS_ERR_MESSAGE_TRUNCATED) check(status, operation.call);
  if (status != UCS_OK) {
    lose(operation.pe, operation.call, status);
    // A receive that has failed holds nothing, and so must never pass for complete.
    if (!operation.receives) {
      completed(operation.queue).push_back({operation.cookie, operation.pe, 0, true});
    } else if (operation.pe == Channel::kAnyPe) {
      failed_receives_.push_back({nullptr, operation.call, operation.queue, true, operation.pe,
                                  operation.cookie, operation.tag, operation.to});
    }
    return true;
  }
  const int pe = operation.receives ? int(info.sender_tag & kSenderMask) : operation.pe;
  if (pe >= n_pes()) throw Error("a message names PE ", pe, " as its sender, but the job has none");
  completed(operation.queue).push_back({operation.cookie, pe, info.length, false});
  return true;
}

bool Worker::poll() {
  const bool moved = ucp_worker_progress(worker_.get()) != 0;
  std::erase_if(in_flight_, [&](const Operation& operation) { return has_completed(operation); });
  if (!losses_.empty()) report_losses();
  return moved;
}

void Worker::report_losses() {
  for (; !losses_.empty() && Clock::now() >= losses_.front().due; losses_.pop_front()) {
    if (has_job_failed_ != nullptr && has_job_failed_()) return;
    const auto& [pe, detail, due] = losses_.front();
    if (outlives_ == nullptr || !outlives_(pe, detail)) {
      throw PeerLost(pe != Channel::kAnyPe ? concat("PE ", pe) : "a PE that was sending",
                     " is out of reach: ", detail);
    }
    for (const Operation& failed : std::exchange(failed_receives_, {})) {
      receive(failed.pe, failed.tag, failed.to, failed.queue, failed.cookie);
    }
  }
}

void Worker::lose(int pe, const char* call, ucs_status_t status) {
  const bool is_news =
      pe == Channel::kAnyPe ? losses_.empty() : !std::exchange(peers_[pe].is_lost, true);
  if (expects_departures_ || !is_news) return;
  std::erase_if(losses_, [](const Loss& loss) { return loss.pe == Channel::kAnyPe; });
  losses_.push_back(
      {pe, concat(call, " failed: ", ucs_status_string(status)), Clock::now() + kTimeForCause});
}

// Results are ignored, since all that is left to do about a failure is to destroy the worker.
void Worker::shut_down() noexcept {
  if (!worker_) return;
  expects_departures_ = true;
  std::vector<Request> requests;
  for (Operation& operation : std::exchange(in_flight_, {})) {
    if (operation.receives) ucp_request_cancel(worker_.get(), operation.request.get());
    requests.push_back(std::move(operation.request));
  }
  ucp_request_param_t param{};
  param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  param.flags = UCP_EP_CLOSE_FLAG_FORCE;
  for (Peer& peer : peers_) {
    if (peer.endpoint == nullptr) continue;
    ucs_status_ptr_t result = ucp_ep_close_nbx(std::exchange(peer.endpoint, nullptr), &param);
    if (UCS_PTR_IS_PTR(result)) requests.emplace_back(result);
  }
  const auto is_done = [](const Request& request) {
    return ucp_request_check_status(request.get()) != UCS_INPROGRESS;
  };
  for (const auto end = Clock::now() + kTimeToClose;
       !std::ranges::all_of(requests, is_done) && Clock::now() < end;) {
    ucp_worker_progress(worker_.get());
  }
  requests.clear();
  worker_.reset();
}

}  // namespace anyshmem::detail::ucx
