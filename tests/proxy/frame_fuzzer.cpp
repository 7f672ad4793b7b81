// Feeds the message transport any frames. It may refuse them, but only ever touch its heap.
#include <cstdint>
#include <utility>
#include <vector>

#include "test_access.hpp"
#include "transport/messages/record.hpp"
#include "transport/transport.hpp"

namespace anyshmem::detail::test {
namespace {

/// Delivers the input as frames, each led by its length, and completes all else at once.
class ReplayChannel final : public Channel {
 public:
  explicit ReplayChannel(std::span<const std::byte> input) : input_(input) {}

  std::span<std::byte> allocate(std::size_t bytes) override {
    static std::vector<std::byte> arena(32 << 20);  // Too slow to make for each input.
    used_ += bytes;
    return std::span(arena).subspan(used_ - bytes, bytes);
  }

  void send(int pe, int, std::span<const std::byte> from, std::uint64_t cookie) override {
    scratch_.assign(from.begin(), from.end());
    completed_.push_back({cookie, pe, 0});
  }

  void receive(int pe, int tag, std::span<std::byte> to, std::uint64_t cookie) override {
    if (tag != messages::kFrameTag) {
      std::ranges::fill(to, std::byte{1});
      completed_.push_back({cookie, pe, to.size()});
    } else if (!input_.empty()) {
      const std::size_t size = std::min(std::to_integer<std::size_t>(input_[0]), input_.size() - 1);
      // Most inputs get a sound header, as few would get past it.
      const std::size_t header = input_.size() % 16 == 0 ? 0 : sizeof next_;
      std::memcpy(to.data(), &next_, header);
      ++next_.sequence;
      std::ranges::copy(input_.subspan(1, size), &to[header]);
      input_ = input_.subspan(1 + size);
      completed_.push_back({cookie, 1, header + size});
    }
  }

  void barrier(std::uint64_t cookie) override { completed_.push_back({cookie, 0, 0}); }
  void poll(std::vector<Event>& events) override { events = std::exchange(completed_, {}); }

 private:
  std::span<const std::byte> input_;
  std::size_t used_ = 0;
  messages::FrameHeader next_{};
  std::vector<std::byte> scratch_;
  std::vector<Event> completed_;
};

void replay(std::span<const std::byte> input) {
  std::vector<std::byte> heap(4096);
  std::vector<std::byte> got(24);
  TestAccess access(input.size() % 2 == 0);
  TransportConfig config;
  config.n_pes = 2;
  config.access = &access;
  config.locate = [&](int, std::uint64_t offset, std::uint64_t bytes) {
    return offset < heap.size() && bytes <= heap.size() - offset ? &heap[offset] : nullptr;
  };
  ReplayChannel channel(input);
  const auto transport = make_message_transport(config, channel);
  // So that some replies are expected.
  const auto address = reinterpret_cast<std::uintptr_t>(got.data());
  transport->submit({Opcode::kRead, {}, 8, false, false, 1, 0, 0, 0}, {});
  transport->submit({Opcode::kGet, {}, 0, false, false, 1, 0, address, got.size()}, {});
  try {
    while (transport->progress()) {
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace
}  // namespace anyshmem::detail::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  anyshmem::detail::test::replay(std::as_bytes(std::span(data, size)));
  return 0;
}
