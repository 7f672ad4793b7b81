// A network between threads that takes every liberty that the interface allows.
#pragma once

#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <random>
#include <vector>

#include "test_access.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail::test {

/// What the PEs of one job share.
struct Fabric {
  struct Message {
    int from;
    int tag;
    std::span<const std::byte> data;
    std::vector<std::byte> eager;  ///< A small message is copied, and its send completes at once.
    std::uint64_t cookie;
  };

  struct Receive {
    int from;
    int tag;
    std::span<std::byte> to;
    std::uint64_t cookie;
  };

  struct Endpoint {
    std::list<Message> unmatched;
    std::list<Receive> posted;
    std::vector<Channel::Event> completed;
    std::vector<std::unique_ptr<std::byte[]>> memory;
    std::vector<std::span<std::byte>> registered;  ///< By key. Emptied when deregistered.
    std::size_t bytes_by_rma = 0;
    bool stalled = false;  ///< Its polls find nothing.
    std::size_t messages_sent = 0;
    std::size_t bytes_sent = 0;
    const void* contribution = nullptr;
  };

  explicit Fabric(int n_pes) : endpoints(n_pes), rendezvous(n_pes) {}

  void stall(int pe, bool stalled) {
    const std::scoped_lock lock(mutex);
    endpoints[pe].stalled = stalled;
  }

  std::size_t unmatched_bytes(int pe) {
    const std::scoped_lock lock(mutex);
    std::size_t bytes = 0;
    for (const Message& message : endpoints[pe].unmatched) bytes += message.data.size();
    return bytes;
  }

  std::mutex mutex;
  std::vector<Endpoint> endpoints;
  std::vector<std::pair<int, std::uint64_t>> in_barrier;
  std::barrier<> rendezvous;
};

class TestChannel final : public Channel {
 public:
  TestChannel(Fabric& fabric, int pe, unsigned seed)
      : fabric_(fabric), pe_(pe), self_(fabric.endpoints[pe]), random_(seed) {}

  std::span<std::byte> allocate(std::size_t bytes) override {
    return {self_.memory.emplace_back(new std::byte[bytes]).get(), bytes};
  }

  void send(int pe, int tag, std::span<const std::byte> from, std::uint64_t cookie) override {
    const std::scoped_lock lock(fabric_.mutex);
    ++self_.messages_sent;
    self_.bytes_sent += from.size();
    auto& message =
        fabric_.endpoints[pe].unmatched.emplace_back(Fabric::Message{pe_, tag, from, {}, cookie});
    if (from.empty() || from.size() > 4096) return;
    message.eager.assign(from.begin(), from.end());
    message.data = message.eager;
    self_.completed.push_back({cookie, pe, 0});
  }

  void receive(int pe, int tag, std::span<std::byte> to, std::uint64_t cookie) override {
    self_.posted.push_back({pe, tag, to, cookie});
  }

  void barrier(std::uint64_t cookie) override {
    const std::scoped_lock lock(fabric_.mutex);
    fabric_.in_barrier.emplace_back(pe_, cookie);
    if (fabric_.in_barrier.size() < fabric_.endpoints.size()) return;
    for (const auto& [pe, own] : fabric_.in_barrier) {
      fabric_.endpoints[pe].completed.push_back({own, pe, 0});
    }
  }

  void poll(std::vector<Event>& events) override {
    const std::scoped_lock lock(fabric_.mutex);
    if (self_.stalled) return;
    std::erase_if(self_.unmatched, [&](const Fabric::Message& message) { return match(message); });
    std::ranges::shuffle(self_.completed, random_);
    while (!self_.completed.empty() && random_() % 4 != 0) {
      events.push_back(self_.completed.back());
      self_.completed.pop_back();
    }
  }

 private:
  bool match(const Fabric::Message& message) {
    const auto receive = std::ranges::find_if(self_.posted, [&](const Fabric::Receive& r) {
      return r.tag == message.tag && (r.from == kAnyPe || r.from == message.from);
    });
    if (receive == self_.posted.end()) return false;
    if (message.data.size() > receive->to.size()) throw Error("a message was truncated");
    std::ranges::copy(message.data, receive->to.begin());
    self_.completed.push_back({receive->cookie, message.from, message.data.size()});
    if (message.eager.empty()) {
      fabric_.endpoints[message.from].completed.push_back({message.cookie, pe_, 0});
    }
    self_.posted.erase(receive);
    return true;
  }

  Fabric& fabric_;
  int pe_;
  Fabric::Endpoint& self_;
  std::minstd_rand random_;
};

/// Moves nothing until some poll after a flush, and then the last first.
class TestRemoteMemory final : public RemoteMemory {
 public:
  TestRemoteMemory(Fabric& fabric, int pe, unsigned seed, Traits traits)
      : fabric_(fabric),
        traits_(traits),
        self_(fabric.endpoints[pe]),
        copies_(fabric.endpoints.size()),
        random_(seed) {}

  [[nodiscard]] Names names() const override { return {"test", "put", "get", "flush"}; }
  [[nodiscard]] Traits traits() const override { return traits_; }

  /// The key's last word matters, so that a key that is cut short shows.
  Key register_memory(std::span<std::byte> memory) override {
    const std::scoped_lock lock(fabric_.mutex);
    self_.registered.push_back(memory);
    Key key{};
    key.back() = self_.registered.size();
    return key;
  }

  void deregister_memory(std::span<std::byte> memory) override {
    const std::scoped_lock lock(fabric_.mutex);
    for (std::span<std::byte>& range : self_.registered) {
      if (range.data() == memory.data()) range = {};
    }
  }

  Region import_key(int /*pe*/, const Key& key) override { return key.back() - 1; }

  void put(int pe, Region to, std::uint64_t offset, std::span<const std::byte> from) override {
    check_buffer(from);
    copies_[pe].push_front({locate(pe, to, offset, from.size()), from.data(), from.size()});
  }

  void get(int pe, Region from, std::uint64_t offset, std::span<std::byte> to) override {
    check_buffer(to);
    copies_[pe].push_front({to.data(), locate(pe, from, offset, to.size()), to.size()});
  }

  void flush(int pe, std::uint64_t cookie) override {
    flushes_.push_back({pe, cookie, std::exchange(copies_[pe], {})});
  }

  void poll(std::vector<std::uint64_t>& cookies) override {
    const std::scoped_lock lock(fabric_.mutex);
    std::erase_if(flushes_, [&](const Flush& flush) {
      if (fabric_.endpoints[flush.pe].stalled || random_() % 2 == 0) return false;
      for (const Copy& copy : flush.copies) {
        if (copy.bytes != 0) TestAccess::store(copy.to, copy.from, copy.bytes);
        self_.bytes_by_rma += copy.bytes;
      }
      cookies.push_back(flush.cookie);
      return true;
    });
  }

  void close() override { fabric_.rendezvous.arrive_and_wait(); }

 private:
  struct Copy {
    std::byte* to;
    const std::byte* from;
    std::size_t bytes;
  };

  struct Flush {
    int pe;
    std::uint64_t cookie;
    std::deque<Copy> copies;
  };

  void check_buffer(std::span<const std::byte> buffer) {
    const std::scoped_lock lock(fabric_.mutex);
    const auto holds_it = [&](std::span<std::byte> range) {
      return range.data() <= buffer.data() && &buffer.back() < range.data() + range.size();
    };
    if (traits_.needs_registered_buffers && std::ranges::none_of(self_.registered, holds_it)) {
      throw Error("a local buffer is not in one registered range");
    }
  }

  std::byte* locate(int pe, Region region, std::uint64_t offset, std::size_t bytes) {
    const std::scoped_lock lock(fabric_.mutex);
    const std::span<std::byte> memory = fabric_.endpoints[pe].registered.at(region);
    if (offset + bytes > memory.size()) throw Error("a transfer leaves the registered memory");
    return memory.data() + offset;
  }

  Fabric& fabric_;
  Traits traits_;
  Fabric::Endpoint& self_;
  std::vector<std::deque<Copy>> copies_;
  std::vector<Flush> flushes_;
  std::minstd_rand random_;
};

class TestNetwork final : public Network, public Bootstrap {
 public:
  TestNetwork(Fabric& fabric, int pe, unsigned seed, bool has_rma = false,
              bool reaches_gpu_memory = false, RemoteMemory::Traits traits = {})
      : fabric_(fabric),
        pe_(pe),
        seed_(seed),
        has_rma_(has_rma),
        reaches_gpu_memory_(reaches_gpu_memory),
        traits_(traits) {}

  std::unique_ptr<Channel> open_channel() override {
    return std::make_unique<TestChannel>(fabric_, pe_, seed_);
  }
  std::unique_ptr<RemoteMemory> open_remote_memory() override {
    return has_rma_ ? std::make_unique<TestRemoteMemory>(fabric_, pe_, seed_, traits_) : nullptr;
  }
  [[nodiscard]] bool reaches_gpu_memory() const override { return reaches_gpu_memory_; }

 private:
  [[nodiscard]] int rank() const override { return pe_; }
  [[nodiscard]] int size() const override { return static_cast<int>(fabric_.endpoints.size()); }

  void allgather(const void* mine, void* all, std::size_t bytes, Patience /*patience*/) override {
    fabric_.endpoints[pe_].contribution = mine;
    fabric_.rendezvous.arrive_and_wait();
    for (int pe = 0; pe < size(); ++pe) {
      std::memcpy(static_cast<char*>(all) + pe * bytes, fabric_.endpoints[pe].contribution, bytes);
    }
    fabric_.rendezvous.arrive_and_wait();
  }

  Fabric& fabric_;
  int pe_;
  unsigned seed_;
  bool has_rma_;
  bool reaches_gpu_memory_;
  RemoteMemory::Traits traits_;
};

}  // namespace anyshmem::detail::test
