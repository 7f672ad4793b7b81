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
  /// False if the text, trimmed, is no such value.
  std::function<bool(std::string_view text, Settings& settings)> read;
  bool reads_empty = false;  ///< Otherwise an empty value counts as unset.
};

struct Setting {
  std::vector<std::string_view> names;  ///< Where several are set, the first wins.
  Reader reader;
  std::string_view default_value;  ///< Empty where no value means the same as leaving it unset.
  std::string_view meaning;
};

std::vector<Setting> settings_table();

}  // namespace anyshmem::detail
