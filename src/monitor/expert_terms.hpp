// The codes in a report of ranks that disagree on a dispatch or a combine.
#pragma once

#include <anyshmem/abi/report.hpp>
#include <string>

namespace anyshmem::detail {

/// The details in the signature of a Collective::kPrepare that is about an exchange.
inline constexpr std::uint32_t kMakingExchange = 1;
inline constexpr std::uint32_t kDestroyingExchange = 2;

enum class ExpertCall : std::uint32_t { kDispatch, kRepeat, kCombine, kCount, kDestroy };

/// What they can disagree on.
enum class Term : std::uint32_t {
  kCall = 0,
  kGrouping = 1,
  kFormat = 2,
  kHidden = 3,
  kExperts = 4,
  kTopK = 5,
  kMaxTokens = 6,
  kScaleWords = 7,
  kWeights = 8,
  kRouting = 9,  ///< The round that made it, which only kernels know.
  kCount = 10
};

/// For the causes from kBadExpert to kRanksDisagree.
std::string explain_expert_fault(const ErrorRecord& problem);

}  // namespace anyshmem::detail
