#pragma once

#include <filesystem>
#include <string_view>

#include "util/descriptor.hpp"

namespace anyshmem::detail::trace {

/// A file that appears whole or not at all. Failures throw Error.
class OutputFile {
 public:
  /// Creates a draft beside `path`.
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();

  void write(std::string_view text);
  void publish();

 private:
  template <class Result>
  Result check(Result result) const;

  std::filesystem::path path_;
  std::string draft_;  ///< Empty once published.
  Descriptor file_;
  std::uint64_t bytes_ = 0;
};

}  // namespace anyshmem::detail::trace
