// Lets the PEs of one node talk before their library is up, through files in a private folder.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>

#include "../../examples/common/options.hpp"

namespace bench::rendezvous {

/// Names a folder that is empty when the job starts.
constexpr char kFolderVariable[] = "BENCH_MEETING_FOLDER";

inline bool available() { return std::getenv(kFolderVariable) != nullptr; }

inline std::string path_of(const std::string& name) {
  const char* folder = std::getenv(kFolderVariable);
  if (folder == nullptr)
    example::fail(std::string("set ") + kFolderVariable + " to an empty folder");
  return folder + ("/" + name);
}

/// Readers see all of the content or none.
inline void publish(const std::string& name, const std::string& content) {
  const std::string path = path_of(name);
  const std::string draft = path + ".draft";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0) example::fail("cannot write " + path);
}

inline std::string await(const std::string& name) {
  using namespace std::chrono_literals;
  const std::string path = path_of(name);
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (std::chrono::steady_clock::now() < deadline) {
    if (std::ifstream file{path, std::ios::binary}) {
      return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
    }
    std::this_thread::sleep_for(100us);
  }
  example::fail("no PE wrote " + path + " within a minute");
}

/// Waits for all PEs. Each name can be used only once.
inline void barrier(const std::string& name, int pe, int pes) {
  publish(name + std::to_string(pe), "");
  for (int other = 0; other < pes; ++other) await(name + std::to_string(other));
}

}  // namespace bench::rendezvous
