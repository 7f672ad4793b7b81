#include "monitor/status_pages.hpp"

#include <anyshmem/detail/arch/arch.hpp>

#include "proxy/proxy.hpp"

namespace anyshmem::detail {

StatusPages::StatusPages(Bootstrap& bootstrap, Space& host_space, Proxy* proxy, std::size_t bytes)
    : my_pe_(bootstrap.rank()), proxy_(proxy) {
  const std::vector<std::uint64_t> offsets = bootstrap.allgather(host_space.arena.allocate(bytes));
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    pages_.push_back(host_space.target(pe, offsets[pe]));
    if (pe != my_pe_ && pages_.back().direct != nullptr) {
      host_space.arena.follow(pe, offsets[pe] + bytes);
    }
  }
}

StatusPages::Reading StatusPages::read(int pe, std::size_t offset, std::size_t bytes) const {
  Reading reading;
  reading.words_.resize(bytes / 8);
  for (std::size_t word = 0; word < reading.words_.size(); ++word) {
    const Target at = pages_[pe] + (offset + 8 * word);
    if (at.direct != nullptr) {
      reading.words_[word] = device::load_acquire(reinterpret_cast<std::uint64_t*>(at.direct));
    } else if (word % 2 == 0) {
      reading.pairs_.push_back(
          proxy_->send_ahead({Opcode::kRead, {}, 16, false, false, pe, at.offset, 0, 0}));
    }
  }
  return reading;
}

bool StatusPages::Reading::await(Clock::time_point deadline) {
  for (; !pairs_.empty(); pairs_.pop_back()) {
    if (pairs_.back().wait_until(deadline) != std::future_status::ready) return false;
    std::ranges::copy(pairs_.back().get(), &words_[2 * (pairs_.size() - 1)]);
  }
  return true;
}

void StatusPages::write(int pe, std::size_t offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes; done += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(data) + done, sizeof word);
    const Target at = pages_[pe] + (offset + done);
    if (at.direct != nullptr) {
      device::store_relaxed(reinterpret_cast<std::uint64_t*>(at.direct), word);
    } else {
      proxy_->send_ahead({Opcode::kWrite, {}, 8, false, false, pe, at.offset, word, 0});
    }
  }
}

}  // namespace anyshmem::detail
