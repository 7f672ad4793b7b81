#include "topology/paths.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

bool is_mapped(Finding finding) { return finding < Finding::kNoPeerAccess; }
bool has_atomics(Finding finding) { return finding <= Finding::kNativeAtomics; }

const char* explain_finding(Finding finding) {
  switch (finding) {
    case Finding::kSelf: return "it is the PE itself";
    case Finding::kSameGpu: return "the PEs share a GPU";
    case Finding::kNativeAtomics: return "the link has native atomics";
    case Finding::kNoAtomics: return "the link has no native atomics";
    case Finding::kHiddenButMapped:
      return "the other GPU is hidden from this PE: its heap can be mapped, but nothing is known "
             "of the link's atomics";
    case Finding::kAtomicsOff: return "ANYSHMEM_PEER_ATOMICS is off";
    case Finding::kNoPeerAccess: return "the GPUs have no peer access to each other";
    case Finding::kMappingFailed: return "a trial mapping of the other GPU's memory failed";
    case Finding::kHiddenAndUnmapped:
      return "the other GPU is hidden from this PE, and a trial mapping of its memory failed";
    case Finding::kOtherGroup: return "no group of ANYSHMEM_P2P holds both";
    case Finding::kOtherNode: return "ANYSHMEM_PES_PER_NODE puts them on different nodes";
    case Finding::kProxyForced: break;
  }
  return "ROCSHMEM_BACKEND is ro";
}

const char* path_name(Path path) {
  return path == Path::kDirect ? "direct" : path == Path::kProxy ? "proxy" : "stores";
}

const char* path_meaning(Path path) {
  return path == Path::kDirect  ? "loads, stores and atomics"
         : path == Path::kProxy ? "everything through the proxy"
                                : "loads and stores, and atomics through the proxy";
}

}  // namespace

MachinePaths::MachinePaths(std::vector<std::vector<Finding>> findings)
    : findings_(std::move(findings)), all_links_have_atomics_(findings_.size(), true) {
  for (int from = 0; from < size(); ++from) {
    for (int to = 0; to < size(); ++to) {
      if (maps(from, to) && !has_atomics(findings_[from][to])) all_links_have_atomics_[to] = false;
    }
  }
}

bool MachinePaths::maps(int from, int to) const {
  return is_mapped(findings_[from][to]) && is_mapped(findings_[to][from]);
}

Path MachinePaths::path(int from, int to) const {
  if (!maps(from, to)) return Path::kProxy;
  // The owner's GPU performs the proxied atomics, so its own PEs can always use direct ones.
  const bool on_owners_gpu = findings_[from][to] <= Finding::kSameGpu;
  return on_owners_gpu || all_links_have_atomics_[to] ? Path::kDirect : Path::kAtomicsByOwner;
}

std::string MachinePaths::reason(int from, int to) const {
  const Finding finding = findings_[from][to];
  if (is_mapped(finding) && !maps(from, to)) {
    return concat("in the other direction, ", explain_finding(findings_[to][from]));
  }
  if (has_atomics(finding) && path(from, to) != Path::kDirect) {
    return "another PE's link to that heap has no native atomics";
  }
  return explain_finding(finding);
}

std::vector<int> MachinePaths::nodes() const {
  std::vector<int> node_of;
  std::vector<std::vector<int>> sets;
  for (int pe = 0; pe < size(); ++pe) {
    auto set = std::ranges::find_if(sets, [&](const std::vector<int>& members) {
      return std::ranges::all_of(members, [&](int member) { return maps(pe, member); });
    });
    if (set == sets.end()) set = sets.emplace(set);
    set->push_back(pe);
    node_of.push_back(set->front());
  }
  return node_of;
}

std::vector<int> MachinePaths::connected_to(int pe) const {
  std::vector<int> reached{pe};
  std::vector<bool> seen(size());
  seen[pe] = true;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (int other = 0; other < size(); ++other) {
      if (seen[other] || !maps(reached[next], other)) continue;
      seen[other] = true;
      reached.push_back(other);
    }
  }
  return reached;
}

std::string MachinePaths::describe(const std::vector<int>& pes) const {
  std::ostringstream text;
  const auto row = [&](const std::string& name, const auto& cell) {
    text << "  " << std::setw(9) << name;
    for (int to = 0; to < size(); ++to) text << std::setw(10) << cell(to);
    text << '\n';
  };
  row("from \\ to", [&](int to) { return concat("PE ", pes[to]); });
  std::vector<std::string> notes;
  const auto letter = [](std::size_t index) { return char('a' + index); };
  for (int from = 0; from < size(); ++from) {
    row(concat("PE ", pes[from]), [&](int to) -> std::string {
      if (from == to) return "-";
      const std::string note = concat(path_meaning(path(from, to)), ": ", reason(from, to));
      const std::size_t index = std::ranges::find(notes, note) - notes.begin();
      if (index == notes.size()) notes.push_back(note);
      return concat(path_name(path(from, to)), ' ', letter(index));
    });
  }
  for (std::size_t i = 0; i < notes.size(); ++i)
    text << "  " << letter(i) << "  " << notes[i] << '\n';
  return text.str();
}

}  // namespace anyshmem::detail
