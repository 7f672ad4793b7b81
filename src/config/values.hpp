#pragma once

// Reads values as people type them. Each parser wants trimmed text, ignores case and the locale,
// and gives nothing unless it understands the whole text.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace anyshmem::detail {

/// Drops the blanks and the pair of quotes that editors and env files leave around a value.
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// In quotes, cut short and with control bytes escaped, so that a message stays one line.
std::string printable(std::string_view text);

/// Decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_unsigned(std::string_view text);
/// "4096", "512M", "1.5g", "2GiB", "2 GB". Every unit is a power of 1024, as in OpenSHMEM.
std::optional<std::uint64_t> parse_bytes(std::string_view text);
/// "30", "0.5", "200ms", "2 min", "1h".
std::optional<double> parse_seconds(std::string_view text);
/// "0-2,3-4", "0+2, 1+3", "0-1+4": groups of numbers up to `most`, each in rising order.
std::optional<std::vector<std::vector<int>>> parse_groups(std::string_view text, unsigned most);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split_at(std::string_view text, char separator);

}  // namespace anyshmem::detail
