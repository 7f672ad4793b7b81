#include "monitor/farewells.hpp"

#include <algorithm>
#include <map>

#include "diag/survival.hpp"
#include "util/rounding.hpp"

namespace anyshmem::detail {
namespace {

/// A page has a word that says whether any PE has written, and from here on a word for each PE.
constexpr std::size_t kFarewellsAt = 16;
constexpr std::uint64_t kDeparts = std::uint64_t{1} << 32;
constexpr std::uint64_t kExits = std::uint64_t{2} << 32;  ///< The low half is the status.

}  // namespace

std::size_t Farewells::bytes_for(int n_pes) {
  return kFarewellsAt + round_up(n_pes * sizeof(std::uint64_t), 16);
}

void Farewells::announce_departure() const { announce(kDeparts, std::chrono::seconds(1)); }

void Farewells::announce_exit(int status) const {
  announce(kExits | std::uint32_t(status), std::chrono::milliseconds(250));
}

void Farewells::announce(std::uint64_t word, std::chrono::milliseconds limit) const {
  // A write through the proxy has arrived once a later read has come back.
  std::map<int, StatusPages::Reading> receipts;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    if (pe == pages_.my_pe()) continue;
    pages_.write(pe, offset_ + kFarewellsAt + pages_.my_pe() * sizeof word, word);
    pages_.write(pe, offset_, std::uint64_t{1});
    receipts.emplace(pe, pages_.read(pe, offset_, kFarewellsAt));
  }
  const auto deadline = StatusPages::Clock::now() + limit;
  for (auto& [pe, receipt] : receipts) {
    // The PE may depart meanwhile.
    for (auto now = StatusPages::Clock::now(); now < deadline && !survival::is_lost(pe);
         now = StatusPages::Clock::now()) {
      if (receipt.await(now + std::chrono::milliseconds(10))) break;
    }
  }
}

std::optional<int> Farewells::read() const {
  const auto word_at = [&](std::size_t at) {
    const StatusPages::Reading pair = pages_.read(pages_.my_pe(), offset_ + at / 16 * 16, 16);
    return pair.as<std::array<std::uint64_t, 2>>()[at / 8 % 2];
  };
  if (word_at(0) == 0) return std::nullopt;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    const std::uint64_t word = word_at(kFarewellsAt + pe * sizeof word);
    if ((word & kExits) != 0) return int(std::uint32_t(word));
    if (word == kDeparts) survival::note_departure(pe);
  }
  return std::nullopt;
}

}  // namespace anyshmem::detail
