// The readers of the usual kinds of value, from which the tables of settings are made.
#pragma once

#include <algorithm>
#include <utility>

#include "config/table.hpp"
#include "config/values.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = kKiB * kKiB;
inline constexpr std::uint64_t kGiB = kKiB * kMiB;
inline constexpr std::uint64_t kPiB = kMiB * kGiB;

inline bool is_off(std::string_view text) {
  const std::string word = lower_case(text);
  return word == "0" || word == "off" || word == "no" || word == "false" || word == "none" ||
         word == "never";
}

inline bool is_on(std::string_view text) {
  const std::string word = lower_case(text);
  return word == "1" || word == "on" || word == "yes" || word == "true" || word == "auto";
}

template <class T>
Reader choice(T Settings::*field, std::vector<std::pair<std::string_view, T>> options) {
  std::string allowed;
  for (const auto& option : options) {
    if (!allowed.empty()) allowed += &option == &options.back() ? " or " : ", ";
    allowed += option.first;
  }
  return {allowed, [=](std::string_view text, Settings& settings) {
            const auto found = std::ranges::find(options, lower_case(text),
                                                 &std::pair<std::string_view, T>::first);
            if (found != options.end()) settings.*field = found->second;
            return found != options.end();
          }};
}

template <class T>
Reader count(T Settings::*field, unsigned least, unsigned most) {
  return {concat("a whole number from ", least, " to ", most),
          [=](std::string_view text, Settings& settings) {
            const auto number = parse_unsigned(text);
            if (!number || *number < least || *number > most) return false;
            settings.*field = static_cast<int>(*number);
            return true;
          }};
}

template <class T>
Reader size(T Settings::*field, std::uint64_t least, std::uint64_t most) {
  return {concat("a size from ", format_bytes(least), " to ", format_bytes(most),
                 ", such as 65536, 512K or 1.5 MiB"),
          [=](std::string_view text, Settings& settings) {
            const auto bytes = parse_bytes(text);
            if (!bytes || *bytes < least || *bytes > most) return false;
            const std::uint64_t size = *bytes;  // The field may or may not be optional.
            settings.*field = size;
            return true;
          }};
}

// OpenSHMEM defines the size as a minimum, which may be 0. A heap without a cap satisfies that.
inline Reader cap(std::optional<std::uint64_t> Settings::*field, std::uint64_t most) {
  const Reader bytes = size(field, 1, most);
  return {bytes.allowed + ", or 0 for none", [=](std::string_view text, Settings& settings) {
            (settings.*field).reset();
            return parse_bytes(text) == 0U || bytes.read(text, settings);
          }};
}

enum class Never : std::uint8_t { kAllowed, kRefused };

template <class T>
Reader duration(T Settings::*field, Never never) {
  // This is longer than any job, yet still fits in 64 bits as nanoseconds.
  constexpr double kLongest = 1e9;
  return {concat("a time such as 30, 0.5s, 200ms or 2min",
                 never == Never::kAllowed ? ", or 0 for never" : ", above 0"),
          [=](std::string_view text, Settings& settings) {
            const auto seconds = is_off(text) ? 0.0 : parse_seconds(text);
            if (!seconds || (*seconds == 0 && never == Never::kRefused)) return false;
            settings.*field = std::min(*seconds, kLongest);
            return true;
          }};
}

inline Reader text(std::string Settings::*field, std::string allowed) {
  return {std::move(allowed), [=](std::string_view value, Settings& settings) {
            settings.*field = value;
            return true;
          }};
}

// OpenSHMEM lets any value switch these on, even an empty one; but nobody who writes 0 means that.
inline Reader flag(bool Settings::*field) {
  return {"anything but 0, off, no or false",
          [=](std::string_view text, Settings& settings) {
            settings.*field = !is_off(text);
            return true;
          },
          true};
}

inline Reader unless_off(bool Settings::*field) {
  return {"auto or off", [=](std::string_view text, Settings& settings) {
            settings.*field = is_on(text);
            return is_on(text) || is_off(text);
          }};
}

}  // namespace anyshmem::detail
