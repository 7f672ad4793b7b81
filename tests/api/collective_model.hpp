// Adds collectives to a script, each with what a serial model says that it must leave behind.
#pragma once

#include "support/script.hpp"

namespace anyshmem::test {

/// All collectives of one model use the same source and dest, back to back with no barrier. Both
/// are overwritten just before and just after each call, and one PE is often late, so a call that
/// touches a PE's memory before that PE has entered or after it has left shows as wrong data.
class CollectiveModel {
 public:
  /// Collective over the world. Source and dest have room for `limit` bytes for each PE.
  explicit CollectiveModel(std::size_t limit);

  void broadcast(Script& script, const Team& team, std::size_t size, int root);
  void alltoall(Script& script, const Team& team, std::size_t size);
  void fcollect(Script& script, const Team& team, std::size_t size);
  void alltoallv(Script& script, const Team& team, std::size_t most_ints);
  void reduce(Script& script, const Team& team, Reduction reduction, std::size_t size,
              bool in_place);
  void reduce_scatter(Script& script, const Team& team, std::size_t size, bool in_place);

  /// Adds a seeded mix of all that the script's scope has, of any length up to the limit.
  void mix(Script& script, const Team& team, int calls);

 private:
  /// Begins a call: picks its alignments and its late PE, and sets source and dest.
  void enter(Script& script, const Team& team, const Bytes& source, std::size_t dest_size,
             std::size_t alignment, bool in_place = false);
  void leave(Script& script, Bytes expected, const std::string& what);
  [[nodiscard]] Bytes input(int rank, std::size_t size) const;

  std::size_t limit_;
  Array<> sources_;
  Array<> dests_;
  Choices choose_;
  std::uint64_t serial_ = 0;
  std::uint8_t* source_ = nullptr;
  std::uint8_t* dest_ = nullptr;
  std::size_t source_size_ = 0;
};

}  // namespace anyshmem::test
