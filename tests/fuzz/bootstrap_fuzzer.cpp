// The first byte picks one of the parsers that see bytes from outside the process.

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>

#include "bootstrap/wire.hpp"
#include "config/launch.hpp"
#include "config/values.hpp"
#include "require.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

using Input = std::span<const std::uint8_t>;

void id_text(Input input) {
  const std::string text(input.begin(), input.end());
  std::vector<std::uint8_t> bytes(text.size() / 2);
  if (parse_hexadecimal(text, bytes)) {
    require(hexadecimal(bytes) == lower_case(text), "text survives the round trip");
  }
}

// The checksum is made right, or no input would get past it.
void id(Input input) {
  UniqueIdData id_data;
  if (input.size() < sizeof id_data) return;
  std::memcpy(&id_data, input.data(), sizeof id_data);
  const Address address = decode_unique_id(encode_unique_id(id_data)).address();
  require(address.length <= sizeof address.storage && !address.text().empty(), "the address fits");
}

// Likewise the protocol and the secret.
void hello(Input input) {
  Hello said;
  if (input.size() < sizeof said) return;
  std::memcpy(&said, input.data(), sizeof said);
  said.protocol = kProtocol;
  if (const auto hello = decode_hello(std::as_bytes(std::span(&said, 1)), said.secret)) {
    require(hello->rank >= 0 && hello->rank < hello->size, "the rank is in the job");
  }
  Secret other = said.secret;
  other.at(said.timeout_ms % other.size()) ^= 1;
  require(!decode_hello(std::as_bytes(std::span(&said, 1)), other), "only the secret admits");
}

void packet(Input input) {
  constexpr int kSize = 4;
  if (const auto packet = decode_packet(std::as_bytes(input), kSize)) {
    PacketBuffer buffer;
    require(packet->message.pe >= 0 && packet->message.pe < kSize, "the PE is in the job");
    require(std::ranges::equal(encode_packet(*packet, buffer), std::as_bytes(input)),
            "a packet survives the round trip");
  }
}

void launch(Input input) {
  std::istringstream lines(std::string(input.begin(), input.end()));
  Environment environment;
  for (const char* name : {"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"}) {
    std::getline(lines, environment[name]);
  }
  const Launch launch = detect_launch(environment);
  require(launch.rank >= 0 && launch.rank < launch.size && launch.local_rank < launch.size,
          "the ranks are in the job");
}

}  // namespace
}  // namespace anyshmem::detail

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace anyshmem::detail;
  constexpr std::array kParsers{id_text, id, hello, packet, launch};
  if (size == 0) return 0;
  try {
    kParsers.at(data[0] % kParsers.size())({data + 1, size - 1});
  } catch (const Error& error) {
    require(std::strchr(error.what(), '\n') == nullptr, "a refusal is one line");
  }
  return 0;
}
