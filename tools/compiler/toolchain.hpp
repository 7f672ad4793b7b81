// The command lines of each device's compiler.
#pragma once

#include "common/home.hpp"
#include "compiler/arguments.hpp"

namespace anyshmem::tools {

class Toolchain {
 public:
  /// `host_compiler` may be empty. It builds for the cpu device, and the host code for nvcc.
  Toolchain(const WrapperOptions& options, const Arguments& arguments,
            const std::string& host_compiler);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const std::string& compiler() const { return compiler_; }

  /// The command that treats `source` as HIP. The flags are in gcc's dialect, or the compiler's
  /// own.
  [[nodiscard]] Words compile(const Words& flags, const std::string& source) const;

  /// The command that links the inputs among `words` to the device's library.
  [[nodiscard]] Words link(const Words& words) const;

  /// For cuda: the command that makes of relocatable device code an object for a host linker.
  [[nodiscard]] Words link_device_code(const Words& inputs, const std::string& object) const;

  /// For hip: hipcc with what it needs to stand in for a host linker.
  [[nodiscard]] Words relocatable_linker() const {
    return Words{compiler_, "-fgpu-rdc", "--hip-link"} + defaults_;
  }

  [[nodiscard]] Words includes() const { return home_.to_compile + include_flags(device_); }

  /// What the compiler needs in every step that sees code.
  [[nodiscard]] Words defaults() const { return defaults_ + code_defaults_; }

 private:
  Device device_;
  HomeFlags home_;
  std::string compiler_;
  Words defaults_;
  Words code_defaults_;  ///< Those that a link does without.
  Words prelude_;        ///< What the preprocessor reads ahead of a HIP source.
  bool relocatable_;
};

}  // namespace anyshmem::tools
