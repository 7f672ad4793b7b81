// Every threshold at which a collective changes its algorithm. A choice may depend only on the team
// and the arguments, since the members must agree on it whatever groups they call with.
#pragma once

#include <cstddef>

namespace anyshmem::detail {

/// Small collectives send their data with the flag inside, in one round with no fence; larger ones
/// need a fenced round after their copies. Polling costs a trip to memory for each word, so on
/// a GPU the flags win while a PE's words number about two per thread of a work-group of 256.
inline constexpr unsigned kSmallWordsOnDevice = 512;

/// A host thread takes the words one by one, and its rounds are cheap.
inline constexpr unsigned kSmallWordsOnHost = 128;

/// Across nodes each word is a command, but it saves several network latencies. Per message.
inline constexpr unsigned kSmallWordsAcrossNodes = 128;

/// However large the team, a few numbers per member still count as small.
inline constexpr unsigned kMinSmallWords = 8;

/// Up to here, in all that a member receives, a kernel's collective within a node goes through
/// stages. The copy out of them takes less time than a second round. Each team has twice this much
/// memory for it, so the world gets more than the others, of which there may be thousands.
inline constexpr std::size_t kWorldStagedBytes = 32 << 10;
inline constexpr std::size_t kTeamStagedBytes = 8 << 10;

/// Slices of a large collective are multiples of this: whole cache lines within a node, and across
/// nodes enough to be worth a message.
inline constexpr std::size_t kSliceInNode = 128;
inline constexpr std::size_t kSliceAcrossNodes = 4096;

/// The least that a wave or work-group takes of a slice: one full set of a wave's loads.
inline constexpr std::size_t kTileBytes = 4096;

/// While a root's stores to all its peers add up to no more than this, they take less time than the
/// further round of a scatter and a gather.
inline constexpr std::size_t kFromRootBytes = 64 << 10;

/// From here on a reduction sends its operands by stores, which costs two more rounds than loading
/// them. They land in `dest`, so it must be as long as the source, and apart from it.
inline constexpr std::size_t kLandedBytes = 256 << 10;

/// Across nodes, an all-reduce whose slices would be shorter than this halves recursively, if the
/// scratch space holds it. Such a slice crosses a fast network in less time than it takes to start
/// its transfer. Longer ones go straight to their owners, all at once, and a grid can share them.
inline constexpr std::size_t kHalvingSliceBytes = 16 << 10;

/// An alltoall combines pieces up to this size, if the scratch space holds them: copying one four
/// times within its nodes costs less than a transfer of its own. That takes a third round, so every
/// member must have at least kCombinedPeers peers in other nodes.
inline constexpr std::size_t kCombinedPieceBytes = 1024;
inline constexpr unsigned kCombinedPeers = 4;

/// The work-groups of a stream split a fetch only into transfers that are worth a message each.
inline constexpr std::size_t kFetchBytes = 64 << 10;

/// Where a kernel gathers the operands that it cannot load, and where members relay data. Each fill
/// costs a network round trip, so the world gets plenty; other teams get less, since there may be
/// thousands. A host thread gathers operands in space of its own.
inline constexpr std::size_t kWorldScratchBytes = 1 << 20;
inline constexpr std::size_t kTeamScratchBytes = 64 << 10;
inline constexpr std::size_t kHostScratchBytes = 4 << 20;

/// On a stream, one work-group puts this much and signals in the time that a second launch takes.
inline constexpr std::size_t kOneGroupBytes = 128 << 10;
/// In a collective it takes one member after another, so a grid pays sooner.
inline constexpr std::size_t kOneGroupCollectiveBytes = 32 << 10;
static_assert(kWorldStagedBytes <= kOneGroupCollectiveBytes, "a grid cannot use the stages");
/// A grid of up to this many work-groups makes the rounds around its copies itself, which saves two
/// launches. They all wait for the peers, so they must leave room for PEs that share the GPU.
inline constexpr unsigned kWaitingGroups = 16;

}  // namespace anyshmem::detail
