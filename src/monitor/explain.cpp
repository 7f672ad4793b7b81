#include "monitor/explain.hpp"

#include <algorithm>
#include <anyshmem/detail/ops/wait.hpp>
#include <anyshmem/nvshmem/types.hpp>
#include <cmath>

#include "diag/survival.hpp"
#include "monitor/expert_terms.hpp"
#include "proxy/proxy.hpp"
#include "team/channel_layout.hpp"
#include "team/teams.hpp"
#include "util/fork.hpp"
#include "util/late_binding.hpp"
#include "util/name_pes.hpp"
#include "util/stall_hint.hpp"

namespace anyshmem::detail {
namespace {

constexpr Seconds kPeekTime{1};

std::string number(std::uint64_t bits, std::uint64_t type) {
  const unsigned unused = 64 - 8 * (type >> 8 & 0xff);
  switch (Number(type >> 16 & 0xff)) {
    case Number::kSigned: return concat(std::int64_t(bits << unused) >> unused);
    case Number::kFloat:
      return concat(unused == 0 ? bit_cast<double>(bits) : bit_cast<float>(std::uint32_t(bits)));
    default: return concat(bits);
  }
}

/// The waiting thread has checked the members of its node. The proxy reads the others' records.
Awaited missing_members(const JobView& job, const Report& report) {
  const std::size_t listed = std::min(report.n_absent, Report::kMaxAbsent);
  std::vector<int> pes(report.absent, report.absent + listed);
  std::size_t more = report.n_absent - listed;
  const auto deadline = std::chrono::steady_clock::now() + kPeekTime;
  bool asked_all = true;
  for (const Target& record : job.teams->records_of(report.problem.a)) {
    if (record.direct != nullptr) continue;
    const Seconds left = deadline - std::chrono::steady_clock::now();
    asked_all = left.count() > 0;
    if (!asked_all) break;
    static_assert(offsetof(Team, entered) % 8 == 0);
    const auto entered =
        survival::is_lost(record.pe)
            ? std::nullopt
            : job.proxy->peek(record.pe, record.offset + offsetof(Team, entered), left);
    if (entered && std::int32_t(*entered - report.problem.b) >= 0) continue;
    pes.size() < Report::kMaxAbsent ? pes.push_back(record.pe) : void(++more);
  }
  if (pes.empty()) {
    return {
        "for its team, all of which has arrived in some collective; build with "
        "-DANYSHMEM_CHECK to find a mismatch, or two callers in one PE"};
  }
  std::ranges::sort(pes);
  return {concat("for ", pes_which_have(pes, more), " not arrived",
                 asked_all ? "" : " (there was no time to ask every node)"),
          pes};
}

std::string awaited_value(const JobView& job, const ErrorRecord& problem) {
  constexpr std::array kSigns{"==", "!=", ">", ">=", "<", "<="};
  const std::size_t comparison = problem.d & 0xff;
  const std::uint64_t holder = problem.d >> 32;
  return concat("for the value ", job.place(problem.a),
                holder != 0 ? concat(" in PE ", holder - 1) : "",
                comparison == kAnyChange
                    ? " to change"
                    : concat(" to be ", kSigns[std::min<std::size_t>(comparison, kLessEqual)], " ",
                             number(problem.b, problem.d)),
                "; it is ", number(problem.c, problem.d));
}

Awaited awaited(const JobView& job, const Report& report) {
  const ErrorRecord& problem = report.problem;
  const int first = int(problem.a);
  const int second = int(problem.b);
  switch (problem.cause) {
    case Cause::kWaitStalled: return {awaited_value(job, problem)};
    case Cause::kPollStalled:
      return {awaited_value(job, problem) + ", and the program polls it in a loop of its own"};
    case Cause::kCollectiveStalled: return missing_members(job, report);
    case Cause::kActiveSetStalled:
      if (first < 0) {
        return {concat("for ", second, " more of the team's PEs to call with the same unique id")};
      }
      return {
          concat("for PE ", first, ", which has not arrived with the same active set and pSync"),
          {first}};
    case Cause::kWarpgroupStalled: return {"for its other warps to make the same call"};
    case Cause::kRankStalled:
      return {concat("for rank ", second, " (PE ", first, "), which has not sent its part"),
              {first}};
    case Cause::kLockStalled:
      if (second < 0) return {concat("for the next PE to take the lock ", job.place(problem.a))};
      return {concat("for the lock ", job.place(problem.a), ", behind PE ", second), {second}};
    case Cause::kProxyStalled:
      // It names no PE for the root, since a proxy answers whatever its program is waiting for.
      if (first < 0) return {"for the proxy to complete earlier operations"};
      return {concat("for the proxy to hear from PE ", first)};
    default:
      return {"for the GPU to run it: kernels fill the GPU, and none is in a wait of the library"};
  }
}

/// Warns if the grid is not all resident, since a wait for a later work-group then never ends.
std::string residency(const JobView& job, const Report& report) {
  const int multiprocessors = job.multiprocessors;
  // A kernel that communicates has about 64 registers a thread.
  const std::uint64_t resident =
      report.resident != 0 || report.threads == 0
          ? report.resident
          : multiprocessors * std::clamp<std::uint64_t>(1024 / report.threads, 1, 32);
  if (report.groups <= resident) return "";
  return concat(
      ". The grid has ", report.groups, " work-groups, but only ",
      report.resident != 0 ? "" : "about ", resident,
      " can be resident at once: if it waits for its own later work-groups, launch fewer");
}

constexpr std::array kOperations{"sum", "max", "min", "prod", "and", "or", "xor"};

std::string name_of(ElementType type) {
  constexpr std::array kCodes{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  if (type.code >= kCodes.size()) return concat("DLPack type ", +type.code);
  return concat(kCodes[type.code], 8 * type.bytes());
}

std::string on_channels(ChannelOperation call, std::uint64_t size) {
  const std::string type = name_of(call.type);
  const std::string data = concat(size / call.type.bytes(), " elements of ", type);
  const char* op = call.averages ? "avg" : kOperations[unsigned(call.op) % kOperations.size()];
  switch (call.kind) {
    case ChannelKind::kBroadcast: return concat("broadcast of ", data, " from root ", call.root);
    case ChannelKind::kFcollect: return concat("fcollect (all-gather) of ", data, " a PE");
    case ChannelKind::kAlltoall: return concat("alltoall of ", data, " a pair");
    case ChannelKind::kReduce: return concat(op, " reduce of ", data);
    case ChannelKind::kReduceScatter: return concat(op, " reduce-scatter of ", data, " a PE");
    case ChannelKind::kAlltoallRows: return concat("alltoallv of rows of ", data);
    default:
      return concat("reduce and RMSNorm of ", size >> 32, " rows of ",
                    std::uint32_t(size) / call.type.bytes(), " elements of ", type);
  }
}

std::string collective(const JobView& job, std::uint32_t header, std::uint64_t size) {
  const std::uint32_t detail = header >> 8;
  const auto reduction = [&](const char* name) {
    return concat(kOperations[(detail & 0xff) % kOperations.size()], " ", name, " of ", size,
                  " elements of ", detail >> 8, " bytes");
  };
  const auto tile = [&] {
    return concat(" of a tile of ", size % (std::uint64_t{1} << Signature::kShapeShift),
                  " bytes (shape #", size >> Signature::kShapeShift, ")");
  };
  switch (Collective(header & 0x7f)) {
    case Collective::kSync: return "sync";
    case Collective::kBarrier: return "barrier";
    case Collective::kBroadcast: return concat("broadcast of ", size, " bytes from root ", detail);
    case Collective::kAlltoall:
      return concat("alltoall of ", size, " bytes a pair",
                    detail == 0 ? "" : " from outside the heap");
    case Collective::kAlltoalls: return concat("alltoalls of ", size, " bytes a pair");
    case Collective::kAlltoallv: return concat("alltoallv of ", size, "-byte elements");
    case Collective::kFcollect: return concat("fcollect of ", size, " bytes a PE");
    case Collective::kCollect: return concat("collect of ", size, "-byte elements");
    case Collective::kReduce: return reduction("reduce");
    case Collective::kReduceScatter: return reduction("reduce-scatter");
    case Collective::kInclusiveScan: return concat("inclusive scan of ", size, " bytes");
    case Collective::kExclusiveScan: return concat("exclusive scan of ", size, " bytes");
    case Collective::kMalloc:
      return concat("malloc of ", size, " bytes",
                    detail == 0 ? "" : concat(" aligned to 2^", detail));
    case Collective::kRealloc: return concat("realloc to ", size, " bytes");
    case Collective::kRegister: return "symmetric registration";
    case Collective::kUnregister: return "symmetric unregistration";
    case Collective::kFree:
      return concat("free of the address ", job.place(address_of(job.heap) + size));
    case Collective::kSplit:
      return concat("team split from ", std::int32_t(size), " by ", std::int32_t(size >> 32),
                    " of size ", detail);
    case Collective::kSplit2d: return concat("team split into rows of ", std::int32_t(size));
    case Collective::kMakeTeam: return "team split";
    case Collective::kFinalize: return "finalize";
    case Collective::kTileBroadcast: return concat("broadcast", tile(), " from root ", detail);
    case Collective::kTileAllgather: return concat("allgather", tile());
    case Collective::kTileReduce:
      return concat(kOperations[(detail & 7) % kOperations.size()], " reduce", tile(),
                    detail >> 3 == 0 ? "" : concat(" to root ", (detail >> 3) - 1));
    case Collective::kPrepare:
      if (detail == kMakingExchange) return "the making of an exchange for experts";
      if (detail == kDestroyingExchange) return "the destruction of an exchange for experts";
      return "the preparation of the team's channels";
    case Collective::kOnChannels: return on_channels(ChannelOperation::unpack(detail), size);
  }
  return "an unknown collective";
}

std::string bad_address(const JobView& job, const ErrorRecord& problem) {
  if (problem.b == kAbsurdSize) return "the count is negative or absurdly large";
  const std::string where = job.place(problem.a);
  return concat("cannot access ", problem.b, " bytes at ", pointer_to<void>(problem.a),
                ": that is ", where, where.ends_with(")") ? ", so they run past its end" : "");
}

/// The prefix of the constants in the caller's interface.
const char* interface_of(const Report& report) {
  const std::string_view call = report.call;
  return call.starts_with("shmem") ? "SHMEM" : call.starts_with("nvshmem") ? "NVSHMEM" : "ROCSHMEM";
}

/// The number that the caller has passed. NVSHMEM's do not begin at 0.
int signal_operation(const Report& report) {
  const bool is_nvshmem = std::string_view(report.call).starts_with("nvshmem");
  return int(report.problem.a + (is_nvshmem ? unsigned{NVSHMEM_SIGNAL_SET} : 0));
}

std::string bad_team(const Report& report) {
  const auto team = TeamHandle(report.problem.a);
  if (team != TeamHandle::kInvalid) return explain_stale_team(team);
  return concat("the team is ", interface_of(report),
                "_TEAM_INVALID, which a split gives to non-members, and to all if it fails");
}

std::string bad_context(const Report& report) {
  if (Context(report.problem.a) != Context::kInvalid) {
    return concat("context ", pointer_to<void>(report.problem.a),
                  " is invalid or has been destroyed");
  }
  return concat("the context is ", interface_of(report),
                "_CTX_INVALID, which a failed creation gives");
}

std::string timeout_of(const JobView& job, const ErrorRecord& problem) {
  const std::uint64_t own = own_timeout_ns(problem);
  return own != 0 ? concat(double(own) / 1e9, " s (the team's timeout)")
                  : concat(job.settings->timeout_s, " s (ANYSHMEM_TIMEOUT)");
}

std::string cause_of(const JobView& job, const Report& report) {
  const ErrorRecord& problem = report.problem;
  const auto a = std::int64_t(problem.a);
  const void* pointer = pointer_to(problem.a);
  switch (problem.cause) {
    case Cause::kNotInitialized:
      if (is_gpu_unbound) {
        return "init has not bound a GPU yet; choose one before init, or allocate or enter a "
               "barrier before launching this kernel";
      }
      return is_forked_from_job ? "this process is a fork of a PE, and no part of its job"
                                : "called before init, or after finalize";
    case Cause::kBadPe: return concat("PE ", a, " is out of range 0 to ", problem.b - 1);
    case Cause::kBadRoot: return concat("root ", a, " is out of range 0 to ", problem.b - 1);
    case Cause::kBadAddress: return bad_address(job, problem);
    case Cause::kNullPointer: return concat("a null pointer was given for ", problem.a, " bytes");
    case Cause::kMisaligned:
      return concat("address ", pointer, " is misaligned: it must be a multiple of ", problem.b);
    case Cause::kOverlap:
      return concat("dest, ", job.place(problem.a), ", overlaps source, ", job.place(problem.b));
    case Cause::kSecondCaller:
      return "another thread, work-group or stream of this PE is in a collective of the same team; "
             "only one may be at a time";
    case Cause::kBadStride: return concat("a stride is ", a, ", but must be at least ", problem.b);
    case Cause::kBadBox:
      return concat("in dimension ", a, " the tile starts at ", std::int64_t(problem.b),
                    " and has the boundary ", std::int64_t(problem.c),
                    ", but it needs 0 <= start <= boundary < 2^47");
    case Cause::kBadTensor:
      return concat("a tile has 1 to ", kMaxTileDimensions,
                    " dimensions and elements of 1 byte or more, but this one has ", a, " and ",
                    problem.b);
    case Cause::kBadNumbers:
      return concat("the flags name no type of ", problem.a, " bytes that can be reduced");
    case Cause::kBadComparison: return concat("unknown comparison ", a);
    case Cause::kBadSignalOp: return concat("unknown signal operation ", signal_operation(report));
    case Cause::kBadTeam: return bad_team(report);
    case Cause::kBadContext: return bad_context(report);
    case Cause::kLockNotHeld:
      return concat("this PE does not hold the lock ", job.place(problem.a));
    case Cause::kDivergent:
      return concat("not all threads of the ",
                    a == 0   ? "work-group"
                    : a == 1 ? "wave"
                             : "warpgroup",
                    " made this call, or their arguments are unequal");
    case Cause::kMismatch:
      return concat("mismatch: PE ", state().my_pe, " is in ",
                    collective(job, std::uint32_t(problem.a), problem.b), ", but PE ", problem.d,
                    " is in ", collective(job, problem.a >> 32, problem.c));
    case Cause::kUnequalPair:
      return concat("mismatch: PE ", state().my_pe, " expects ", problem.c, " bytes, but PE ", a,
                    " sends ", problem.b);
    case Cause::kBadCount:
      return concat(problem.d != 0 ? "the count from PE " : "the count for PE ", a, " is ",
                    std::int64_t(problem.b), " rows, but must be from 0 to ", problem.c,
                    ", which is what the counts before it leave of ",
                    problem.d != 0 ? "dest" : "source");
    case Cause::kBadExpert:
    case Cause::kOtherChoice:
    case Cause::kTooManyRows:
    case Cause::kRanksDisagree: return explain_expert_fault(problem);
    case Cause::kStaleGraph:
      return concat("its graph was replayed after ",
                    Revoked(a) == Revoked::kJob    ? "its job was finalized"
                    : Revoked(a) == Revoked::kTeam ? "its team was destroyed"
                                                   : "memory that it uses was freed",
                    "; capture the graph again");
    default:
      return concat(kTimedOut, timeout_of(job, problem), " waiting ",
                    explain_wait(job, report).text);
  }
}

bool is_strict_check(const ErrorRecord& problem) {
  const auto malloc = std::uint64_t(Collective::kMalloc);
  const bool only_sizes_differ =
      problem.a >> 32 == std::uint32_t(problem.a) && (problem.a & 0x7f) == malloc;
  return problem.cause == Cause::kOverlap ||
         (problem.cause == Cause::kBadAddress && problem.c != 0) ||
         (problem.cause == Cause::kMismatch && only_sizes_differ);
}

std::string position(const Report& report) {
  return report.groups == 0 ? "" : concat("work-group ", report.group, ": ");
}

}  // namespace

std::string explain_fault(const JobView& job, const Report& report) {
  return position(report) + cause_of(job, report) +
         (is_strict_check(report.problem) ? "; ANYSHMEM_STRICT=off lets that pass" : "");
}

std::string explain_stale_team(TeamHandle team) {
  const auto bits = std::uint64_t(team);
  return concat("team ",
                (bits & kUnknownTeamNumber) != 0 && bits >> 40 == 0
                    ? concat(std::int32_t(bits >> 8))
                    : concat(pointer_to<void>(bits)),
                " is invalid or has been destroyed");
}

Awaited explain_wait(const JobView& job, const Report& report) {
  Awaited wait = awaited(job, report);
  wait.text += residency(job, report) + StallHint::gather();
  return wait;
}

std::string explain_stall(const JobView& job, const Report& report, const Awaited& awaited) {
  // A wait that has just stalled prints the setting, so that the monitor's delay does not show.
  const double setting = job.settings->stall_report_s;
  const double waited = std::round(double(report.waited_ns) / 1e7) / 100;
  const bool has_just_stalled = setting > 0 && waited >= setting && waited < setting + 0.5;
  return concat(position(report), "still waiting after ", has_just_stalled ? setting : waited,
                " s ", awaited.text);
}

bool ends_job(Cause cause) {
  return is_wait(cause) || cause == Cause::kSecondCaller || cause == Cause::kMismatch ||
         cause == Cause::kUnequalPair || cause == Cause::kStaleGraph || cause == Cause::kBadCount;
}

}  // namespace anyshmem::detail
