#include "configuration.hpp"

#include <compat/cpu/detail/thread.hpp>

#include <cstdlib>

#include "config/settings.hpp"
#include "failure.hpp"
#include "util/error.hpp"

namespace anyshmem::detail::cpu {
namespace {

/// Runs while the library loads, too early to refuse a value. The first HIP call does that.
int wave_size_at_load() noexcept {
  const char* text = std::getenv("ANYSHMEM_WAVE_SIZE");
  return text != nullptr && std::strtol(text, nullptr, 10) == 64 ? 64 : 32;
}

Configuration read_configuration() {
  // The other settings are checked by init.
  Environment environment = process_environment();
  std::erase_if(environment, [](const auto& variable) {
    return variable.first != "ANYSHMEM_WAVE_SIZE" && !variable.first.starts_with("ANYSHMEM_CPU_");
  });
  try {
    const Settings settings = read_settings(environment);
    return {static_cast<unsigned>(settings.cpu_resident_groups), settings.cpu_stack_bytes,
            settings.cpu_visible_gpus};
  } catch (const Error& error) {
    fail(error.what());
  }
}

}  // namespace

unsigned Configuration::multiprocessors() const {
  // A small count keeps grids that are sized by it cheap, and gives each several work-groups.
  unsigned count = 4;
  while (resident_groups % count != 0) --count;
  return count;
}

const Configuration& configuration() {
  // Static destructors may call HIP.
  static const auto* const instance = new Configuration(read_configuration());
  return *instance;
}

Launch launch_or_alone() noexcept {
  try {
    return detect_launch();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace anyshmem::detail::cpu

const int anyshmem_cpu::warpSize = anyshmem::detail::cpu::wave_size_at_load();
