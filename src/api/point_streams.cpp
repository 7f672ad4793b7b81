// Single values, strided transfers and waits on sets, on a stream.
#include "api/stream_entry.hpp"
#include "kernels/point_kernels.hpp"

namespace anyshmem::detail {
namespace {

kernels::CallName name_of(Call call) {
  kernels::CallName name{};
  std::string_view(call.name).copy(name.text, sizeof name.text - 1);
  return name;
}

void strided_on_stream(Call call, bool puts, const Strided& blocks, int pe, void* stream) {
  on_stream(call, [&] {
    check_strides(call, blocks);
    const std::size_t written = extent(blocks, blocks.dest_stride);
    const std::size_t read = extent(blocks, blocks.source_stride);
    const void* local = puts ? blocks.source : blocks.dest;
    const PeerAddress at =
        locate(HostThread{}, call, puts ? blocks.dest : blocks.source, puts ? written : read, pe);
    check_buffer(call, local, puts ? read : written);
    require_reachable(puts ? "source" : "dest", local, written);
    const TraceScope traced(HostThread{}, call, puts ? Activity::kPut : Activity::kGet,
                            bytes_moved(blocks), at.pe);
    // Work-groups that wait for the proxy must leave the GPU room for what it may launch.
    const std::size_t most = at.is_direct() ? runtime().platform().facts().multiprocessors : 1;
    const std::size_t wanted = blocks.n_blocks / (std::size_t{kernels::kThreads} * kStripRows);
    kernels::move_strided(name_of(call), puts, blocks, pe, std::clamp<std::size_t>(wanted, 1, most),
                          queue_on(stream, {blocks.dest, blocks.source}));
  });
}

}  // namespace

void host::put_word_on_stream(Call call, void* dest, std::uint64_t word, unsigned width, int pe,
                              void* stream) {
  on_stream(call, [&] {
    check_word(call, dest, width);
    const PeerAddress to = locate(HostThread{}, call, dest, width, pe);
    const TraceScope traced(HostThread{}, call, Activity::kPut, width, to.pe);
    kernels::put_word(name_of(call), dest, word, width, pe, queue_on(stream, {dest}));
  });
}

void host::put_strided_on_stream(Call call, Strided blocks, int pe, void* stream) {
  strided_on_stream(call, true, blocks, pe, stream);
}

void host::get_strided_on_stream(Call call, Strided blocks, int pe, void* stream) {
  strided_on_stream(call, false, blocks, pe, stream);
}

template <class T>
void host::await_on_stream(Call call, const Condition<T>& condition, void* stream) {
  on_stream(call, [&] {
    const std::size_t count = condition.count;
    check_wait(HostThread{}, call, condition.variables, count, condition.comparison);
    if (condition.is_vector) check_not_null(call, condition.values, count * sizeof(T));
    require_reachable("status", condition.left_out, count);
    require_reachable("the array of values", condition.values, count);
    const TraceScope traced(HostThread{}, call, Activity::kWait, count * sizeof(T));
    const Condition<std::uint64_t> any{reinterpret_cast<const std::uint64_t*>(condition.variables),
                                       count,
                                       condition.left_out,
                                       condition.comparison,
                                       std::uint64_t(condition.value),
                                       reinterpret_cast<const std::uint64_t*>(condition.values),
                                       nullptr};
    kernels::await_all(name_of(call), {any, sizeof(T), std::is_signed_v<T>},
                       queue_on(stream, {condition.variables}));
  });
}

#define ANYSHMEM_AWAIT_ON_STREAM(T) \
  template void host::await_on_stream(Call, const Condition<T>&, void*);
// clang-format off
ANYSHMEM_AWAIT_ON_STREAM(short) ANYSHMEM_AWAIT_ON_STREAM(unsigned short) ANYSHMEM_AWAIT_ON_STREAM(int)
ANYSHMEM_AWAIT_ON_STREAM(unsigned) ANYSHMEM_AWAIT_ON_STREAM(long) ANYSHMEM_AWAIT_ON_STREAM(unsigned long)
// clang-format on

}  // namespace anyshmem::detail
