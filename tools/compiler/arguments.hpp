// A compiler wrapper's command line, sorted by which step of a build needs each word.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/installation.hpp"

namespace anyshmem::tools {

/// The wrapper's own options, which the compiler never sees.
struct WrapperOptions {
  std::optional<Device> device;
  std::string compiler;
  Words launcher;
  Words gpus;
  /// The library whose clients' names and declarations to use. Empty: anyshmem's own.
  std::string home;
  bool with_mpi = true;
  /// Options that only hipcc knows, such as --offload-arch. The other devices do without them.
  Words for_hipcc;
  bool help = false;
  bool show = false;
  /// What follows "--showme:", the query of MPI's and OpenSHMEM's wrappers.
  std::string query;
  /// The words that are left start with a host compiler, as CMake passes them to a launcher.
  bool in_front = false;
  /// The same for a command that links.
  bool in_front_of_linker = false;
};

/// Takes the wrapper's options out of `words`, and replaces each @file by the words that it holds.
WrapperOptions take_wrapper_options(Words& words);

/// Takes out nvcc's and hipcc's options on relocatable device code, and tells if they ask for it.
bool take_relocatable(Words& words);

/// An option with its value, or a file.
struct Argument {
  enum class Kind { kGeneral, kPreprocessor, kDependency, kLinker, kSource, kOtherInput };
  Kind kind;
  Words words;
};

struct Arguments {
  /// Where the compiler is asked to stop.
  enum class Goal { kProgram, kObject, kAssembly, kSyntax, kPreprocessed };

  explicit Arguments(Words words);

  /// The words of the arguments of these kinds, in their order.
  [[nodiscard]] Words of(std::initializer_list<Argument::Kind> kinds) const;
  /// Whether some option starts with one of the prefixes. "-a b" counts as "-a=b".
  [[nodiscard]] bool has(std::initializer_list<std::string_view> prefixes) const;
  [[nodiscard]] bool has_inputs() const;

  std::vector<Argument> list;
  Goal goal = Goal::kProgram;
  std::string goal_flag;
  std::string output;
  bool relocatable = false;
};

}  // namespace anyshmem::tools
