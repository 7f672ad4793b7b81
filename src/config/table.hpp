#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"

namespace anyshmem::detail {

/// The values that a setting takes, and where they go.
struct Reader {
  std::string allowed;
  /// Stores the trimmed text's value, or returns false if the value is not allowed.
  std::function<bool(std::string_view text, Settings& settings)> read;
  bool reads_empty = false;  ///< Otherwise an empty value counts as unset.
};

struct Setting {
  std::vector<std::string_view> names;  ///< Where several are set, the first wins.
  Reader reader;
  std::string_view default_value;  ///< Empty if no value is equivalent to leaving it unset.
  std::string_view meaning;
};

std::vector<Setting> settings_table();
/// Those that count only in a job that NVSHMEM's init starts.
std::vector<Setting> nvshmem_settings_table();

}  // namespace anyshmem::detail
