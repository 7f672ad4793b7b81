#pragma once

#include <filesystem>

#include "launcher/children.hpp"

namespace anyshmem::tools {

/// An MPS daemon that only this job knows of. Without one, processes take turns on a GPU, and a
/// round trip between two kernels takes milliseconds.
class MpsServer {
 public:
  /// Starts the daemon and points this process's environment at it. The caller must have called
  /// adopt_orphans(), so that the daemon becomes its child.
  MpsServer(const Signals& signals, std::string control, const std::filesystem::path& folder);
  MpsServer(const MpsServer&) = delete;
  MpsServer& operator=(const MpsServer&) = delete;

  /// Asks the daemon to end, without waiting for it.
  ~MpsServer();

 private:
  [[nodiscard]] pid_t start(const Words& command) const;

  const Signals& signals_;
  std::string control_;
};

}  // namespace anyshmem::tools
