#include "backend/host_thread.hpp"

#include <anyshmem/detail/coll/tuning.hpp>

#include "util/mapping.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail {

Scratch GroupAccess<HostThread>::scratch_of(const Team& team) {
  struct Pages {
    Mapping<> mapping{nullptr, Unmap{0}};
  };
  Mapping<>& scratch = per_thread<Pages>().mapping;
  const std::size_t bytes = std::max(kHostScratchBytes, team.size * 2 * kSliceInNode);
  if (scratch.get_deleter().bytes < bytes) scratch = map_zeroed(bytes);
  return {scratch.get(), scratch.get_deleter().bytes};
}

}  // namespace anyshmem::detail
