#include "compiler/query.hpp"

#include <cstdio>
#include <map>

#include "common/build_config.hpp"

namespace anyshmem::tools {
namespace {

Words values_of(const std::string& option, const Words& flags) {
  Words values;
  for (const std::string& flag : flags) {
    if (flag.starts_with(option)) values.push_back(flag.substr(option.size()));
  }
  return values;
}

}  // namespace

int answer_query(const std::string& query, Device device, const Words& to_compile,
                 const Words& to_link) {
  const std::map<std::string, Words> answers = {
      {"compile", to_compile},
      {"link", to_link},
      {"incdirs", values_of("-I", to_compile)},
      {"libdirs", values_of("-L", to_link)},
      {"libs", values_of("-l", to_link)},
      {"version", {"anyshmem", build::kVersion, name_of(device)}}};
  const auto answer = answers.find(query);
  if (answer == answers.end()) {
    throw Error("--showme knows compile, link, incdirs, libdirs, libs and version, but not '",
                query, "'");
  }
  std::puts(quote(answer->second).c_str());
  return 0;
}

}  // namespace anyshmem::tools
