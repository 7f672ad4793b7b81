#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace anyshmem::detail {

/// The address of a job's root, and the secret that admits its PEs. It is rocshmem_uniqueid_t.
using JobId = std::array<std::uint8_t, 128>;

inline JobId job_id_at(const std::uint8_t* bytes) {
  JobId id{};
  std::copy_n(bytes, id.size(), id.begin());
  return id;
}

/// Makes an id that any process may use, whether or not the maker joins.
///
/// With no `interface` the id serves this machine: nothing listens until the first PE arrives, the
/// maker may exit, and the id can start one job after another. With one (a name such as "eth0", or
/// an address), a thread of the maker listens there for one job, and the maker has to outlive that
/// job's last Bootstrap::allgather.
JobId make_job_id(const std::string& interface = {});

/// The id of a job on this machine whose processes share nothing but a name. Anyone can derive
/// its secret, so only the check of the peer's user keeps others out.
JobId job_id_from_name(std::string_view name);

/// An id for this machine as text: the value of ANYSHMEM_JOB.
std::string new_local_job_id();

/// Throws unless the text came from new_local_job_id. The Error never shows the text.
JobId job_id_from_text(std::string_view text);

}  // namespace anyshmem::detail
