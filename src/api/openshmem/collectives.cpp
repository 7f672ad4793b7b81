#include "api/openshmem/collectives.hpp"

#include <vector>

#include "api/openshmem/group.hpp"

namespace anyshmem::detail::openshmem {
namespace {

/// Scans `bytes` of the arrays, from offset `at` on, for every member. Nobody else touches that
/// stretch of either array, so they may be the same one.
void scan_stretch(const Rounds<HostThread>& rounds, const Scan& scan, std::size_t at,
                  std::size_t bytes) {
  const Team& team = rounds.team;
  // Row r + 1 gets the operand of rank r, and then the sum up to it. Row 0 stays zero.
  std::vector<std::byte> rows((team.size + 1) * bytes);
  const auto row = [&](int index) { return rows.data() + index * bytes; };
  for (int step = 0; step < team.size; ++step) {
    const int rank = peer_at(team, step);
    pull(kGroup, rounds.call, team, rank, row(rank + 1),
         static_cast<const std::byte*>(scan.source) + at, bytes);
  }
  if (!rounds.one_node) drain(kGroup, rounds.call);
  for (int rank = 1; rank < team.size; ++rank) {
    scan.add_to(row(rank + 1), row(rank), bytes / scan.each);
  }
  push_all(kGroup, rounds.call, team, {}, team.size, [&](unsigned step) {
    const int rank = peer_at(team, step);
    return Piece{rank, static_cast<std::byte*>(scan.dest) + at,
                 row(scan.kind == Collective::kInclusiveScan ? rank + 1 : rank), bytes};
  });
  if (!rounds.one_node) drain(kGroup, rounds.call);
}

/// Makes a result for a call that has none. It can be 1 only if failed calls return.
template <class Body>
int result_of(Body body) {
  const std::uint64_t before = failure::calls_refused();
  body();
  return failure::has_failed() || failure::calls_refused() != before ? 1 : 0;
}

}  // namespace

int sync_team(Call call, TeamHandle team) {
  return result_of([&] { synchronize(Library{}, call, team, Collective::kSync); });
}

int copy_elements(Call call, TeamHandle team, CopyCollective elements, std::size_t each) {
  elements.dest = in_heap(elements.dest);
  elements.source = in_heap(elements.source);
  elements.bytes = bytes_of(elements.bytes, each);
  return copy_collective(Library{}, call, team, elements);
}

/// As in a large reduction, each member works on one slice for everyone.
int scan(Call call, TeamHandle handle, const Scan& scan) {
  const auto body = [&] {
    Team* team = require_team(kGroup, call, handle);
    const std::size_t bytes = bytes_of(scan.count, scan.each);
    check_heap(call, scan.source, bytes);
    check_heap(call, scan.dest, bytes);
    if (scan.dest != scan.source) check_apart(call, scan.dest, bytes, scan.source, bytes);
    const TraceScope traced(kGroup, call, Activity::kReduction, bytes);
    CollectiveGuard rounds(kGroup, call, *team, {scan.kind, 0, bytes});
    sync(rounds);
    const Slices slices = Slices::of(bytes, *team);
    const std::size_t end = slices.offset(team->rank + 1);
    const std::size_t step = (kHostScratchBytes / team->size / kSliceInNode + 1) * kSliceInNode;
    for (std::size_t at = slices.offset(team->rank); at < end; at += step) {
      scan_stretch(rounds, scan, at, smaller(step, end - at));
    }
    sync(rounds);
    return 0;
  };
  return in_job(call, body, 1);
}

}  // namespace anyshmem::detail::openshmem
