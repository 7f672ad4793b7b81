// The entry points of <anyshmem/experts.h>.
#include "api/binding_entry.hpp"
#include "api/channel_calls.hpp"
#include "api/experts/exchanges.hpp"
#include "api/experts/rounds.hpp"
#include "api/experts/routing.hpp"
#include "api/stream_entry.hpp"

namespace anyshmem::detail::experts {
namespace {

using binding::pointee;

/// Runs a call on the job's GPU. A fault that a kernel has found shows before it, and after it.
template <class Body>
int on_gpu(const char* call, Body body) {
  return binding::status_of(call, [&] {
    runtime().monitor().check_kernels();
    on_stream({call}, body);
    runtime().monitor().check_kernels();
  });
}

template <class Body>
int on_exchange(const char* call, anyshmem_experts id, Body body) {
  return on_gpu(call, [&] {
    const std::shared_ptr<Exchange> exchange = Exchanges::of_job().find(id);
    const std::scoped_lock lock(exchange->mutex);
    body(*exchange);
  });
}

template <class Body>
int with_stream(const char* call, anyshmem_experts id, anyshmem_stream stream, Body body) {
  return on_exchange(call, id, [&](Exchange& exchange) {
    if (stream != ANYSHMEM_NO_STREAM) return body(exchange, pointer_to<void>(stream));
    body(exchange, own_stream());
    finish(own_stream());
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int anyshmem_experts_create(const char* call, anyshmem_team team,
                            const anyshmem_experts_options* options, anyshmem_experts* exchange) {
  return on_gpu(call, [&] {
    pointee(exchange) = 0;
    *exchange = Exchanges::of_job().create(
        {call}, *require_team(HostThread{}, {call}, TeamHandle{team}), pointee(options));
  });
}

int anyshmem_experts_bytes(const char* call, anyshmem_team team,
                           const anyshmem_experts_options* options, size_t* bytes) {
  return binding::status_of(call, [&] {
    const Team& members = *require_team(HostThread{}, {call}, TeamHandle{team});
    pointee(bytes) = placement_of(members, pointee(options)).bytes;
  });
}

int anyshmem_experts_destroy(const char* call, anyshmem_experts exchange) {
  return on_gpu(call, [&] { Exchanges::of_job().destroy({call}, exchange); });
}

int anyshmem_experts_describe(const char* call, anyshmem_experts exchange,
                              anyshmem_experts_facts* facts) {
  return on_exchange(call, exchange, [&](const Exchange& found) {
    const Placement& placement = found.placement();
    pointee(facts) = {placement.bytes, placement.pulls ? ANYSHMEM_PULL : ANYSHMEM_PUSH,
                      found.nodes()};
  });
}

int anyshmem_experts_check(const char* call, anyshmem_experts exchange) {
  return on_exchange(call, exchange, [](const Exchange&) { survival::report(); });
}

size_t anyshmem_routing_bytes(const anyshmem_routing* routing, int ranks) {
  return routing != nullptr && ranks > 0 ? routing_bytes(*routing, ranks) : 0;
}

int anyshmem_experts_dispatch(const char* call, anyshmem_experts exchange,
                              anyshmem_routing* routing, const anyshmem_dispatch_args* args,
                              uint64_t* pending, anyshmem_stream stream) {
  return with_stream(call, exchange, stream, [&](Exchange& found, void* on) {
    dispatch({call}, found, pointee(routing), pointee(args), pending, on);
  });
}

int anyshmem_experts_combine(const char* call, anyshmem_experts exchange,
                             const anyshmem_routing* routing, const anyshmem_combine_args* args,
                             uint64_t* pending, anyshmem_stream stream) {
  return with_stream(call, exchange, stream, [&](Exchange& found, void* on) {
    combine({call}, found, pointee(routing), pointee(args), pending, on);
  });
}

int anyshmem_experts_receive(const char* call, anyshmem_experts exchange, uint64_t pending,
                             anyshmem_stream stream) {
  return with_stream(call, exchange, stream,
                     [&](Exchange& found, void* on) { receive(found, pending, on); });
}

int anyshmem_experts_layout(const char* call, anyshmem_experts exchange,
                            const anyshmem_layout_args* args, anyshmem_stream stream) {
  return with_stream(call, exchange, stream,
                     [&](Exchange& found, void* on) { lay_out({call}, found, pointee(args), on); });
}

int anyshmem_experts_count(const char* call, anyshmem_experts exchange, anyshmem_count_args* args,
                           anyshmem_stream stream) {
  return with_stream(call, exchange, stream,
                     [&](Exchange& found, void* on) { count({call}, found, pointee(args), on); });
}

int anyshmem_experts_set_mask(const char* call, anyshmem_experts exchange, int rank, bool masked,
                              anyshmem_stream stream) {
  return with_stream(call, exchange, stream, [&](Exchange& found, void* on) {
    const Buffer& buffer = found.buffer();
    check_range("the rank", rank, -1, buffer.size - 1);
    if (masked && buffer.patience_ns == 0) {
      throw Error("the exchange was made with a mask_after_s of 0, and so masks no rank");
    }
    if (rank < 0 && !masked) found.give_up_pending();
    update_masks(buffer, found.permit_for(on), std::max(rank, 0), rank < 0 ? buffer.size : rank + 1,
                 masked, nullptr, on);
  });
}

int anyshmem_experts_get_mask(const char* call, anyshmem_experts exchange, int32_t* masked,
                              anyshmem_stream stream) {
  return with_stream(call, exchange, stream, [&](const Exchange& found, void* on) {
    const Buffer& buffer = found.buffer();
    check_array({call}, "the mask", masked, buffer.size * sizeof *masked, sizeof *masked);
    update_masks(buffer, found.permit_for(on), 0, 0, false, masked, on);
  });
}

int anyshmem_experts_traffic(const char* call, anyshmem_experts exchange,
                             anyshmem_traffic* of_dispatch, anyshmem_traffic* of_combine) {
  return on_exchange(call, exchange, [&](const Exchange& found) {
    const Buffer& buffer = found.buffer();
    if (buffer.traffic == nullptr) throw Error("the exchange was made without counts_traffic");
    runtime().platform().synchronize();
    std::vector<Traffic> all(buffer.size);
    AccessPool::current->copy(all.data(), buffer.traffic, all.size() * sizeof(Traffic));
    std::ranges::transform(all, &pointee(of_dispatch), &Traffic::of_dispatch);
    std::ranges::transform(all, &pointee(of_combine), &Traffic::of_combine);
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace anyshmem::detail::experts
