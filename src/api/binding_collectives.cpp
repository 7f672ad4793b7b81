// The C interface for bindings: teams and their collectives.
#include <cmath>

#include "api/binding_entry.hpp"
#include "api/channel_calls.hpp"
#include "api/services.hpp"
#include "api/stream_entry.hpp"

namespace anyshmem::detail::binding {
namespace {

TeamRank rank_in(const char* call, anyshmem_team team) {
  if (team == ANYSHMEM_WORLD) return rank_in_context(Library{}, {call});
  if (Runtime::current == nullptr) return {-1, -1};
  return rank_in_team(Library{}, {call}, TeamHandle{team});
}

/// Refuses a dtype that has no such reduction.
Reduction reduction_of(int op, int dtype) {
  using enum Reduction;
  // clang-format off
  const auto ours = decode<Reduction>("op", op, {
      {ANYSHMEM_ADD, kSum}, {ANYSHMEM_MAX, kMax}, {ANYSHMEM_MIN, kMin},
      {ANYSHMEM_MULTIPLY, kProd}, {ANYSHMEM_AND, kAnd}, {ANYSHMEM_OR, kOr}, {ANYSHMEM_XOR, kXor}});
  // clang-format on
  with_type<signed char, short, int, long, unsigned char, unsigned short, unsigned, unsigned long,
            Half, Bfloat16, float, double>(dtype, [&]<class T>(T) {
    if (!std::is_integral_v<T> && ours >= kAnd) reject("dtype", dtype);
  });
  return ours;
}

/// A dtype that channels can name, or else bytes.
ElementType element_type_of(int dtype) {
  const unsigned bits = dtype & 0xff;
  if (dtype <= 0 || bits == 0 || bits % 8 != 0) reject("dtype", dtype);
  if (dtype >> 8 >= 32 || !std::has_single_bit(bits)) return kElementType<std::uint8_t>;
  return {std::uint8_t(dtype >> 8), std::uint8_t(std::countr_zero(bits / 8))};
}

/// A dtype may have several lanes, which count from bit 16.
std::size_t bytes_in(std::size_t count, int dtype) {
  return saturated_product(count, std::size_t((dtype >> 16) + 1) * (dtype & 0xff) / 8);
}

ChannelWork work_of(const anyshmem_collective_args& args) {
  static_assert(ChannelKind{ANYSHMEM_REDUCE_SCATTER} == ChannelKind::kReduceScatter);
  if (args.kind < ANYSHMEM_BROADCAST || args.kind > ANYSHMEM_REDUCE_SCATTER) {
    reject("kind", args.kind);
  }
  ChannelOperation operation{ChannelKind(args.kind), element_type_of(args.dtype)};
  if (args.kind == ANYSHMEM_BROADCAST) operation.root = args.root;
  if (operation.reduces()) {
    operation.averages = args.op == ANYSHMEM_AVERAGE;
    operation.op = reduction_of(operation.averages ? ANYSHMEM_ADD : args.op, args.dtype);
  }
  return {operation, static_cast<std::byte*>(args.dest), static_cast<const std::byte*>(args.source),
          bytes_in(args.count, args.dtype)};
}

void queue_work(Call call, anyshmem_team team, const ChannelWork& work, anyshmem_stream stream) {
  if (stream == ANYSHMEM_NO_STREAM) throw Error("only a stream can make this call");
  on_stream(call, [&] {
    queue_on_channels(call, *require_team(HostThread{}, call, TeamHandle{team}), work,
                      pointer_to(stream));
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int anyshmem_my_pe(const char* call, anyshmem_team team) { return rank_in(call, team).rank; }
int anyshmem_n_pes(const char* call, anyshmem_team team) { return rank_in(call, team).size; }

int anyshmem_translate_pe(const char* call, anyshmem_team from, int rank, anyshmem_team to) {
  if (Runtime::current == nullptr) return -1;
  return translate_pe(Library{}, {call}, TeamHandle{from}, rank, TeamHandle{to});
}

int anyshmem_split_team(const char* call, anyshmem_team parent, int start, int stride, int size,
                        anyshmem_team* team) {
  return status_of(call, [&] {
    auto made = TeamHandle{pointee(team) = ANYSHMEM_NO_TEAM};
    host::split_team({call}, TeamHandle{parent}, start, stride, size, &made);
    *team = anyshmem_team(made);
  });
}

int anyshmem_join_team(const char* call, const int* pes, size_t count,
                       bool (*allgather)(void*, const void*, void*, size_t), void* context,
                       anyshmem_team* team) {
  const auto gather = [&](Payload ours) {
    std::vector<Payload> all(count);
    // The others may be using the record by now, so the job cannot go on without this PE.
    if (!allgather(context, &ours, all.data(), sizeof ours)) {
      throw JobError("the members of a new team could not meet");
    }
    return all;
  };
  return status_of(call, [&] {
    auto made = TeamHandle{pointee(team) = ANYSHMEM_NO_TEAM};
    if (allgather == nullptr) throw Error("allgather is null");
    host::join_team({call}, pes, count, gather, &made);
    *team = anyshmem_team(made);
  });
}

int anyshmem_destroy_team(const char* call, anyshmem_team team) {
  return status_of(call, [&] { host::destroy_team({call}, TeamHandle{team}); });
}

int anyshmem_barrier(const char* call, anyshmem_team team, anyshmem_stream stream) {
  return status_of(call, [&] {
    if (stream != ANYSHMEM_NO_STREAM)
      return void(host::barrier_on_stream({call}, TeamHandle{team}, pointer_to(stream)));
    synchronize(Library{}, {call}, TeamHandle{team}, Collective::kBarrier);
  });
}

int anyshmem_exchange(const char* call, anyshmem_team team, int kind, void* dest,
                      const void* source, size_t bytes, int root, anyshmem_stream stream) {
  return status_of(call, [&] {
    const auto ours = decode<Collective>("kind", kind,
                                         {{ANYSHMEM_BROADCAST, Collective::kBroadcast},
                                          {ANYSHMEM_FCOLLECT, Collective::kFcollect},
                                          {ANYSHMEM_ALLTOALL, Collective::kAlltoall}});
    const CopyCollective work{ours, dest, source, bytes, root};
    if (stream == ANYSHMEM_NO_STREAM) {
      copy_collective(Library{}, {call}, TeamHandle{team}, work);
    } else {
      host::copy_collective_on_stream({call}, TeamHandle{team}, work, pointer_to(stream));
    }
  });
}

int anyshmem_alltoallv(const char* call, anyshmem_team team, void* dest, const size_t* dest_counts,
                       const size_t* dest_offsets, const void* source, const size_t* source_counts,
                       const size_t* source_offsets, size_t element_bytes) {
  return status_of(call, [&] {
    alltoallv(Library{}, {call}, TeamHandle{team}, {dest, dest_counts, dest_offsets},
              {source, source_counts, source_offsets}, element_bytes);
  });
}

int anyshmem_reduce(const char* call, anyshmem_team team, int op, int dtype, bool scatters,
                    void* dest, const void* source, size_t count, anyshmem_stream stream) {
  const auto act = [&]<class T>(T) {
    const Reduction ours = reduction_of(op, dtype);
    const Reduce<T> work{scatters ? Collective::kReduceScatter : Collective::kReduce, ours,
                         static_cast<T*>(dest), static_cast<const T*>(source), count};
    if (stream == ANYSHMEM_NO_STREAM) return reduce(Library{}, {call}, TeamHandle{team}, work);
    return host::reduce_on_stream({call}, TeamHandle{team}, work, pointer_to(stream));
  };
  return status_of(call,
                   [&] { with_type<short, int, long, Half, Bfloat16, float, double>(dtype, act); });
}

int anyshmem_prepare_team(const char* call, anyshmem_team team, int multiprocessors,
                          double timeout_s) {
  const auto prepare = [&] {
    if (multiprocessors < 0) reject("multiprocessors", multiprocessors);
    if (timeout_s < 0 || std::isnan(timeout_s)) {
      throw Error("the timeout is ", timeout_s, " s, but must be 0 or more");
    }
    Team& record = *require_team(HostThread{}, {call}, TeamHandle{team});
    const OuterTraceScope traced({call}, Activity::kTeam);
    runtime().channels().prepare({call}, record, {multiprocessors, timeout_s});
  };
  return status_of(call, [&] { in_job({call}, prepare); });
}

bool anyshmem_needs_stream(anyshmem_team team, const anyshmem_collective_args* args) {
  if (Runtime::current == nullptr) return false;
  try {
    const Team* record = find_team(HostThread{}, {}, TeamHandle{team});
    return record != nullptr && (pointee(args).prepares || takes_channels(*record, work_of(*args)));
  } catch (const Error&) {
    return false;  // The call itself will say what is wrong.
  }
}

int anyshmem_collective(const char* call, anyshmem_team team, const anyshmem_collective_args* args,
                        anyshmem_stream stream) {
  return status_of(call, [&] {
    const ChannelWork work = work_of(pointee(args));
    if (anyshmem_needs_stream(team, args)) return queue_work({call}, team, work, stream);
    if (work.operation.reduces()) {
      anyshmem_reduce(call, team, args->op, args->dtype, work.operation.scatters(), args->dest,
                      args->source, args->count, stream);
    } else {
      anyshmem_exchange(call, team, args->kind, args->dest, args->source, work.bytes,
                        work.operation.root, stream);
    }
  });
}

int anyshmem_alltoall_rows(const char* call, anyshmem_team team, const anyshmem_rows* dest,
                           const anyshmem_rows* source, int dtype, size_t row_elements, bool checks,
                           anyshmem_stream stream) {
  return status_of(call, [&] {
    const anyshmem_rows& to = pointee(dest);
    const anyshmem_rows& from = pointee(source);
    queue_work({call}, team,
               {{ChannelKind::kAlltoallRows, element_type_of(dtype)},
                static_cast<std::byte*>(to.data),
                static_cast<const std::byte*>(from.data),
                bytes_in(row_elements, dtype),
                {from.counts, to.counts, from.capacity, to.capacity, checks}},
               stream);
  });
}

int anyshmem_reduce_rms_norm(const char* call, anyshmem_team team, const anyshmem_norm_args* args,
                             anyshmem_stream stream) {
  return status_of(call, [&] {
    with_type<Half, Bfloat16, float>(pointee(args).dtype, [](auto /*element*/) {});
    constexpr std::size_t kLongestRow = std::size_t{1} << 26;
    const std::size_t row_bytes = bytes_in(args->columns, args->dtype);
    if (row_bytes == 0 || row_bytes % sizeof(Vector) != 0 || row_bytes > kLongestRow) {
      throw Error("a row has ", row_bytes, " bytes, but must have a multiple of 16, from 16 to ",
                  kLongestRow);
    }
    queue_work(
        {call}, team,
        {{ChannelKind::kReduceNorm, element_type_of(args->dtype)},
         static_cast<std::byte*>(args->dest),
         static_cast<const std::byte*>(args->source),
         saturated_product(args->rows, row_bytes),
         {},
         {static_cast<std::byte*>(args->residual), static_cast<const std::byte*>(args->weight),
          std::uint32_t(row_bytes), args->epsilon}},
        stream);
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace anyshmem::detail::binding
