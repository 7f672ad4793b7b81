// The handles of contexts and teams, and the call that carries one.
#pragma once

#include <cstdint>

namespace anyshmem::detail {

/// A context is the address of its team's record with a serial number in the spare bits. It needs
/// no memory of its own, so there is no pool to run out of.
enum class Context : std::uint64_t { kInvalid = 0, kDefault = 1 };

/// Any other handle is the address of the team's record, with a serial number in the high bits.
enum class TeamHandle : std::uint64_t {
  kInvalid = 0,
  kWorld = 1,
  kShared = 2,
  kMachine = 3,
  kSameLocalRank = 4,  ///< The PEs that have this PE's rank in their machines.
  kSelf = 5,
  kLastPredefined = kSelf
};
inline constexpr unsigned kPredefinedTeams = unsigned(TeamHandle::kLastPredefined);

/// Set in a handle that stands for a number which names no team. The number lies above this byte.
inline constexpr std::uint64_t kUnknownTeamNumber = 0x80;

inline constexpr std::uint64_t kRecordBits = 0x0000'ffff'ffff'ff00;
inline constexpr unsigned kSerialShift = 48;

/// Set in a context whose PE numbers are the world's, to save looking them up.
inline constexpr std::uint64_t kWorldNumbering = 1;

/// What a captured call needs, and no longer exists when its graph is replayed.
enum class Revoked : std::uint32_t { kNothing = 0, kJob = 1, kTeam = 2, kMemory = 3 };

/// The public call being served.
struct Call {
  const char* name;
  Context context = Context::kDefault;
};

}  // namespace anyshmem::detail
