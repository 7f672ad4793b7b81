#include "trace/clock.hpp"

#include <anyshmem/detail/arch/arch.hpp>
#include <cmath>

#include "backend/service_kernels.hpp"

namespace anyshmem::detail::trace {
namespace {

constexpr int kBarriers = 16;
/// The coarsest that a GPU's clock is known to be.
constexpr std::int64_t kGpuTickNs = 1024;
constexpr std::int64_t kForever = std::int64_t{1} << 62;

/// Two readings of a clock, on either side of some instant.
struct Bracket {
  std::int64_t before;
  std::int64_t after;
};

std::int64_t read_clock() { return std::int64_t(device::now_ns()); }

void narrow(Offset& offset, Bracket from, Bracket to) {
  offset.least = std::max(offset.least, to.before - from.after);
  offset.most = std::min(offset.most, to.after - from.before);
}

}  // namespace

std::optional<Offset> Offset::common(const Offset& other) const {
  const Offset both{at, std::max(least, other.least), std::min(most, other.most)};
  return both.least <= both.most ? std::optional(both) : std::nullopt;
}

std::int64_t Drift::convert(std::int64_t reading) const {
  // If one offset fits both measurements it is used, since their errors could look like drift.
  if (const auto steady = first.common(last)) return reading + steady->likely();
  const double share = double(reading - first.at) / double(std::max(last.at - first.at, 1L));
  return reading + first.likely() + std::llround(share * double(last.likely() - first.likely()));
}

// No PE leaves a barrier before the last has come, so all PEs' brackets share an instant.
Offset measure_host_clock(Bootstrap& bootstrap, const Node& node) {
  std::array<Bracket, kBarriers> brackets{};
  for (Bracket& bracket : brackets) {
    bracket.before = read_clock();
    bootstrap.barrier();
    bracket.after = read_clock();
  }
  const auto all = bootstrap.allgather(brackets);
  const auto offset_of = [&](int pe) {
    Offset offset{brackets.back().after, -kForever, kForever};
    for (int i = 0; i < kBarriers; ++i) narrow(offset, all[pe].at(i), all[0].at(i));
    return offset;
  };
  // A clock that cannot be told from PE 0's, or from a neighbour's, is taken to be the same one.
  Offset ours = offset_of(bootstrap.rank());
  if (ours.common(Offset{})) return {ours.at, 0, 0};
  for (const int pe : node.local_pes()) ours = ours.common(offset_of(pe)).value_or(ours);
  return ours;
}

Offset measure_gpu_clock(Platform& platform) {
  if (!platform.facts().is_gpu) return {};
  const auto probe = allocate_pinned<kernels::ClockProbe>(platform);
  const auto current = platform.make_current();
  platform.synchronize();
  kernels::answer_clock(probe.get(), nullptr);

  Offset offset{0, -kForever, kForever};
  const std::int64_t deadline = read_clock() + std::int64_t{kernels::ClockProbe::kTimeoutNs};
  for (const std::uint64_t& answer : probe->answers) {
    const std::int64_t before = read_clock();
    device::store_relaxed(&probe->asked, probe->asked + 1);
    while (device::load_acquire(&answer) == 0 && read_clock() < deadline) {
    }
    const auto reading = std::int64_t(device::load_acquire(&answer));
    if (reading == 0) continue;
    offset.at = reading;
    narrow(offset, {reading, reading + kGpuTickNs}, {before, read_clock()});
  }
  platform.synchronize();
  if (offset.at == 0) throw Error("ANYSHMEM_TRACE: the GPU was too busy to tell its time");
  return offset;
}

}  // namespace anyshmem::detail::trace
