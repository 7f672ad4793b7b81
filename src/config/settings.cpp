#include "config/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <utility>

#include "config/table.hpp"
#include "config/values.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

/// These have our prefix but are not settings: the launcher and the PEs set them for children.
constexpr std::array<std::string_view, 5> kLauncherVariables{
    "ANYSHMEM_PE", "ANYSHMEM_N_PES", "ANYSHMEM_MPS_SHARE", "ANYSHMEM_JOB", "ANYSHMEM_TAKEN"};

/// How the names of rocSHMEM's settings begin. Builds and test scripts have variables with the same
/// prefix, such as ROCSHMEM_DIR, which are none of the library's business.
constexpr std::array<std::string_view, 9> kRocshmemFamilies{
    "ROCSHMEM_BOOTSTRAP_", "ROCSHMEM_GDA_",  "ROCSHMEM_HCA_LIST",
    "ROCSHMEM_HEAP_",      "ROCSHMEM_LDS_",  "ROCSHMEM_MAX_",
    "ROCSHMEM_RO_",        "ROCSHMEM_SDMA_", "ROCSHMEM_USE_IB_HCA"};

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// Prefixes do not count, so that ANYSHMEM_HEAP_SIZE leads to ROCSHMEM_HEAP_SIZE.
std::string_view nearest_name(std::string_view name, const std::vector<std::string_view>& known) {
  const auto stem = [](std::string_view full) {
    return lower_case(full.substr(full.find('_') + 1));
  };
  return std::ranges::min(known, {}, [&](std::string_view candidate) {
    return edit_distance(stem(name), stem(candidate));
  });
}

/// Lists the variables that ask for something that only rocSHMEM has.
std::string rocshmem_only(const Environment& environment,
                          const std::vector<std::string_view>& known) {
  std::string list;
  for (const auto& [name, value] : environment) {
    const std::string_view text = name;
    const auto begins = [&](std::string_view family) { return text.starts_with(family); };
    const bool is_gda = text == "ROCSHMEM_BACKEND" && lower_case(trim(value)) == "gda";
    if (is_gda || (!trim(value).empty() && std::ranges::count(known, text) == 0 &&
                   std::ranges::any_of(kRocshmemFamilies, begins))) {
      list += concat(list.empty() ? "" : ", ", text, is_gda ? "=gda" : "");
    }
  }
  return list;
}

Settings read_table(const std::vector<Setting>& table, const Environment& environment,
                    Settings settings) {
  for (const Setting& setting : table) {
    // The loop runs backwards so that every spelling is checked and the first one wins.
    for (std::size_t i = setting.names.size(); i-- > 0;) {
      const auto variable = environment.find(setting.names[i]);
      if (variable == environment.end()) continue;
      const std::string_view value = trim(variable->second);
      if (value.empty() && !setting.reader.reads_empty) continue;
      if (!setting.reader.read(value, settings)) {
        throw Error(variable->first, " is ", printable(value), ", but must be ",
                    setting.reader.allowed);
      }
    }
  }
  return settings;
}

std::string describe_table(const std::vector<Setting>& table, const Environment& environment) {
  std::ostringstream text;
  for (const Setting& setting : table) {
    for (const std::string_view name : setting.names) {
      text << (name == setting.names.front() ? "" : ", ") << name;
    }
    text << "\n    " << setting.meaning << "\n    Values: " << setting.reader.allowed
         << ". Default: " << (setting.default_value.empty() ? "unset" : setting.default_value)
         << ".\n";
    for (const std::string_view name : setting.names) {
      if (const auto variable = environment.find(name); variable != environment.end()) {
        text << "    Now: " << name << '=' << printable(variable->second) << '\n';
      }
    }
  }
  return text.str();
}

}  // namespace

Environment process_environment() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Settings read_settings(const Environment& environment) {
  return read_table(settings_table(), environment, {});
}

Settings read_nvshmem_settings(const Environment& environment) {
  Settings settings;
  settings.as_nvshmem = settings.binds_late = true;
  settings = read_table(nvshmem_settings_table(), environment, settings);
  return read_table(settings_table(), environment, settings);
}

std::vector<std::string> unknown_setting_warnings(const Environment& environment) {
  std::vector<std::string_view> known;
  for (const Setting& setting : settings_table()) {
    known.insert(known.end(), setting.names.begin(), setting.names.end());
  }
  std::vector<std::string> warnings;
  for (const auto& [name, value] : environment) {
    if (!lower_case(name).starts_with("anyshmem_") || std::ranges::count(known, name) > 0 ||
        std::ranges::count(kLauncherVariables, name) > 0) {
      continue;
    }
    const std::string advice = name == "ANYSHMEM_CHECK"
                                   ? "compile with -DANYSHMEM_CHECK instead"
                                   : concat("the nearest is ", nearest_name(name, known));
    warnings.push_back(concat(printable(name), " is not a setting and has no effect; ", advice));
  }
  if (const auto ignored = rocshmem_only(environment, known); !ignored.empty()) {
    warnings.push_back("note: these settings of rocSHMEM have no meaning here: " + ignored);
  }
  return warnings;
}

std::string describe_settings(const Environment& environment) {
  return describe_table(settings_table(), environment);
}

std::string describe_nvshmem_settings(const Environment& environment) {
  return describe_table(nvshmem_settings_table(), environment);
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto number = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; number >= 1024; ++unit) number /= 1024;
  return concat(std::setprecision(4), number, ' ', kUnits.at(unit));
}

}  // namespace anyshmem::detail
