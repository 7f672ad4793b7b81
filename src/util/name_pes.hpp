#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "util/error.hpp"

namespace anyshmem::detail {

/// "PE 2, PE 5 and 3 more", cut short if there are many. `unlisted` counts those beyond `pes`.
inline std::string name_pes(const std::vector<int>& pes, std::size_t unlisted = 0) {
  constexpr std::size_t kMostNamed = 16;
  const std::size_t named = std::min(pes.size(), kMostNamed);
  std::string text;
  for (std::size_t i = 0; i < named; ++i) text += concat(i == 0 ? "PE " : ", PE ", pes[i]);
  const std::size_t more = pes.size() - named + unlisted;
  return more == 0 ? text : concat(text, " and ", more, " more");
}

/// "PE 2, which has" or "PE 2, PE 5, which have".
inline std::string pes_which_have(const std::vector<int>& pes, std::size_t unlisted = 0) {
  return name_pes(pes, unlisted) + (pes.size() + unlisted == 1 ? ", which has" : ", which have");
}

}  // namespace anyshmem::detail
