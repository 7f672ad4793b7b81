// Turns NVSHMEM's numbers for teams, comparisons and signal operations into the core's.
//
// A team's number needs no table. It holds the distance of the team's record from the world's, the
// low bits of the handle's serial number, and a high bit that most wrong numbers lack.
#pragma once

#include <anyshmem/detail/base/check.hpp>
#include <anyshmem/nvshmem/types.hpp>

namespace anyshmem::detail::nvshmem {

/// The records lie within 1 GiB, and are aligned to 256 bytes.
inline constexpr unsigned kDistanceBits = 22;
inline constexpr std::uint32_t kMadeTeam = 1U << 30;

ANYSHMEM_INLINE std::uintptr_t record_in(std::uint32_t number) {
  return address_of(state().world) + std::uintptr_t{number % (1U << kDistanceBits)} * alignof(Team);
}

/// For the result of a split.
inline nvshmem_team_t number_of(TeamHandle team) {
  if (team == TeamHandle::kInvalid) return NVSHMEM_TEAM_INVALID;
  const auto bits = std::uint64_t(team);
  return nvshmem_team_t(kMadeTeam | (bits >> kSerialShift & 0xff) << kDistanceBits |
                        ((bits & kRecordBits) - address_of(state().world)) / alignof(Team));
}

ANYSHMEM_INLINE TeamHandle team_at(Thread /*caller*/, std::uintptr_t record) {
  return pointer_to<Team>(record)->handle;
}

ANYSHMEM_INLINE TeamHandle team_of(nvshmem_team_t team) {
  const auto number = std::uint32_t(team);
  if (number + 1 <= std::uint32_t(TeamHandle::kSameLocalRank)) return TeamHandle(number + 1);
  if (number >> 30 == kMadeTeam >> 30) {
    const TeamHandle found = team_at(Caller{}, record_in(number));
    const std::uint64_t serial = number >> kDistanceBits & 0xff;
    if (std::uint64_t(found) << 8 == (serial << kSerialShift | record_in(number)) << 8)
      return found;
  }
  // No GPU shares multicast memory with another here.
  if (team == NVSHMEM_TEAM_MC_SHARED) return TeamHandle::kSelf;
  return TeamHandle(std::uint64_t{number} << 8 | kUnknownTeamNumber);
}

ANYSHMEM_INLINE int comparison_of(int cmp) {
  return cmp == NVSHMEM_CMP_LE ? kLessEqual : cmp == NVSHMEM_CMP_GE ? kGreaterEqual : cmp;
}

ANYSHMEM_INLINE int signal_of(int op) { return int(unsigned(op) - NVSHMEM_SIGNAL_SET); }

}  // namespace anyshmem::detail::nvshmem
