// The sentences for what the kernels of dispatch and combine report.
#include <anyshmem/experts.h>
#include <array>

#include "monitor/expert_terms.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

std::string value_of(Term term, std::uint64_t value) {
  constexpr std::array kCalls{"a dispatch", "a repeated dispatch", "a combine", "a count of tokens",
                              "destroyed the exchange"};
  constexpr std::array kFormats{"bfloat16", "FP8 as given", "FP8", "FP8 with powers of two",
                                "FP8 with UE8M0 scales"};
  switch (term) {
    case Term::kCall: return kCalls[value % kCalls.size()];
    case Term::kGrouping: return value == ANYSHMEM_BY_RANK ? "rows by rank" : "rows by expert";
    case Term::kFormat: return kFormats[value % kFormats.size()];
    case Term::kWeights: return value != 0 ? "them" : "none";
    case Term::kRouting: return concat("that of round ", value);
    default: return concat(value);
  }
}

std::string disagreement(const ErrorRecord& problem) {
  constexpr std::array<const char*, std::size_t(Term::kCount)> kTerms{
      "the call",
      "the grouping",
      "the format",
      "the hidden size",
      "the number of experts",
      "top-k",
      "the most tokens of a rank",
      "the words of a token's scales",
      "sending weights",
      "the routing (the handle), so one of them is stale"};
  const auto term = Term(problem.b % kTerms.size());
  return concat("the ranks disagree on ", kTerms[std::size_t(term)], ": rank ", problem.a >> 32,
                " has ", value_of(term, problem.c), ", but rank ", std::uint32_t(problem.a),
                " has ", value_of(term, problem.d));
}

}  // namespace

std::string explain_expert_fault(const ErrorRecord& problem) {
  const auto given = std::int64_t(problem.c);
  switch (problem.cause) {
    case Cause::kBadExpert:
      return concat("token ", problem.b, " of rank ", problem.a, " chooses expert ", given,
                    ", which is neither -1 nor from 0 to ", problem.d - 1);
    case Cause::kOtherChoice:
      return concat("token ", problem.b, " of rank ", problem.a, " chooses expert ", given,
                    ", but was dispatched with ", std::int64_t(problem.d), " in that place");
    case Cause::kTooManyRows:
      return concat("rank ", problem.a, " needs ", given, " rows",
                    std::int64_t(problem.b) >= 0 ? concat(" for expert ", problem.b) : "",
                    ", but has room for ", problem.d);
    default: return disagreement(problem);
  }
}

}  // namespace anyshmem::detail
