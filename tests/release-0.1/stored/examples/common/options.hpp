// The command line of the examples and benchmarks.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace example {

/// Ends this PE at once, since unwinding would run collective destructors that no peer joins.
[[noreturn]] inline void fail(const std::string& cause) {
  std::fflush(stdout);
  std::fprintf(stderr, "error: %s\n", cause.c_str());
  std::_Exit(EXIT_FAILURE);
}

class Options {
 public:
  explicit Options(std::string summary) : summary_(std::move(summary)) {}

  /// An option that hands its argument to `take`; with an empty `argument` it has none.
  void add(std::string name, std::string argument, std::string help,
           std::function<void(const std::string&)> take) {
    options_.push_back({std::move(name), std::move(argument), std::move(help), std::move(take)});
  }

  void flag(std::string name, bool& value, std::string help) {
    add(std::move(name), "", std::move(help), [&value](const std::string&) { value = true; });
  }

  void number(const std::string& name, int& value, int least, int most, const std::string& help) {
    add(name, "N", help + " (default " + std::to_string(value) + ")",
        [=, &value](const std::string& text) {
          const char* end = text.data() + text.size();
          const auto [stop, error] = std::from_chars(text.data(), end, value);
          if (error == std::errc() && stop == end && value >= least && value <= most) return;
          fail(name + " takes a number from " + std::to_string(least) + " to " +
               std::to_string(most) + ", not '" + text + "'");
        });
  }

  void parse(int argc, char** argv) const {
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (word == "--help" || word == "-h") help_and_exit();
      const auto option = std::find_if(options_.begin(), options_.end(),
                                       [&](const Option& known) { return known.name == word; });
      if (option == options_.end()) fail("unknown option '" + word + "'; see --help");
      const bool has_argument = !option->argument.empty();
      if (has_argument && ++i == argc) fail(word + " needs a value");
      option->take(has_argument ? argv[i] : "");
    }
  }

 private:
  struct Option {
    std::string name;
    std::string argument;
    std::string help;
    std::function<void(const std::string&)> take;
  };

  [[noreturn]] void help_and_exit() const {
    std::printf("%s\n\n", summary_.c_str());
    for (const Option& option : options_) {
      std::printf("  %-20s %s\n", (option.name + " " + option.argument).c_str(),
                  option.help.c_str());
    }
    std::fflush(stdout);
    std::_Exit(EXIT_SUCCESS);
  }

  std::string summary_;
  std::vector<Option> options_;
};

}  // namespace example
