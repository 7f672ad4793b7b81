#include "transport/messages/transfers.hpp"

#include <utility>

namespace anyshmem::detail::messages {
namespace {

/// Large enough to hide a handshake, small enough that the first and last copies add little.
constexpr std::size_t kStagingBytes = std::size_t{1} << 20;

}  // namespace

Transfers::Transfers(Link& link, Owner owner) : link_(link), owner_(owner) {
  if (!link.access.is_host()) staging_ = link.allocate(slots_.size() * kStagingBytes);
  for (std::size_t i = 0; i < slots_.size(); ++i) vacant_.push_back(i);
}

std::size_t Transfers::max_bytes() const {
  return staging_.empty() ? Channel::kMaxMessageBytes : kStagingBytes;
}

void Transfers::send(int pe, Tag tag, std::span<std::byte> from, Done done) {
  const std::size_t index =
      claim({pe, tag, true, from, std::move(done), link_.config.trace_clock()});
  if (staging_.empty()) return post(index);
  link_.access->copy(buffer(index).data(), from.data(), from.size());
  copying_.push_back(index);
}

void Transfers::receive(int pe, Tag tag, std::span<std::byte> to, Done done) {
  post(claim({pe, tag, false, to, std::move(done), link_.config.trace_clock()}));
}

void Transfers::completed(std::size_t index, std::size_t bytes) {
  const Slot& slot = slots_[index];
  if (!slot.sends && bytes != slot.memory.size()) malformed(slot.pe, "a transfer is cut short");
  if (slot.sends || staging_.empty()) return finish(index);
  link_.access->copy(slot.memory.data(), buffer(index).data(), bytes);
  copying_.push_back(index);
}

bool Transfers::access_flushed() {
  if (copying_.empty()) return false;
  for (const std::size_t index : copying_) {
    if (slots_[index].sends) {
      post(index);
    } else {
      finish(index);
    }
  }
  copying_.clear();
  return true;
}

std::size_t Transfers::claim(Slot slot) {
  if (slot.memory.size() > max_bytes()) malformed(slot.pe, "a transfer is too large to stage");
  const std::size_t index = vacant_.back();
  vacant_.pop_back();
  slots_[index] = std::move(slot);
  return index;
}

std::span<std::byte> Transfers::buffer(std::size_t index) const {
  const std::span<std::byte> memory = slots_[index].memory;
  return staging_.empty() ? memory : staging_.subspan(index * kStagingBytes, memory.size());
}

void Transfers::post(std::size_t index) {
  const Slot& slot = slots_[index];
  if (slot.sends) {
    link_.channel.send(slot.pe, slot.tag, buffer(index), cookie_of(owner_, index));
  } else {
    link_.channel.receive(slot.pe, slot.tag, buffer(index), cookie_of(owner_, index));
  }
}

void Transfers::finish(std::size_t index) {
  const Slot slot = std::exchange(slots_[index], {});
  vacant_.push_back(index);
  link_.config.trace(slot.sends ? "send large" : "receive large", slot.pe, slot.memory.size(),
                     slot.start);
  slot.done();
}

}  // namespace anyshmem::detail::messages
