// The first byte picks a setting, and the rest is its value.

#include <cstddef>
#include <cstdint>
#include <string>

#include "config/table.hpp"
#include "config/values.hpp"
#include "require.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace anyshmem::detail;
  // Not through read_settings, where making the table would take most of the time.
  static const std::vector<Setting> table = settings_table();
  if (size == 0) return 0;
  const std::string text(data + 1, data + size);
  const std::string_view value = trim(text);
  Settings settings;
  if (value.empty() || !table[data[0] % table.size()].reader.read(value, settings)) {
    require(printable(value).find_first_of("\r\n") == std::string::npos, "a refusal is one line");
  }
  require(settings.heap_size != 0U, "a cap leaves some heap");
  require(settings.timeout_s >= 0 && settings.timeout_s <= 1e9 && settings.init_timeout_s > 0,
          "times are in range");
  require(settings.pes_per_node >= 0 && settings.gpu.value_or(0) >= 0, "counts do not wrap");
  return 0;
}
