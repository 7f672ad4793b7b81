#include "transport/shared_memory.hpp"

#include <unistd.h>

#include "backend/window.hpp"
#include "transport/pipe_channel.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kInletsKey = std::uint64_t{6} << 56;
/// A multiple of every page size. Pages that no message has touched take no memory.
constexpr std::uint64_t kInletStride = round_up(sizeof(Inlet), 64 << 10);

std::shared_ptr<Inlet> map_inlet(const Descriptor& file, int sender) {
  std::byte* pages = map_memory(nullptr, kInletStride, PROT_READ | PROT_WRITE, MAP_SHARED,
                                file.get(), sender * kInletStride);
  return {reinterpret_cast<Inlet*>(pages), Unmap{kInletStride}};
}

class SharedMemoryNetwork final : public Network {
 public:
  SharedMemoryNetwork(Bootstrap& bootstrap, Node& node) : bootstrap_(bootstrap), node_(node) {}

  Bootstrap& bootstrap() override { return bootstrap_; }

  std::unique_ptr<Channel> open_channel() override {
    const int me = bootstrap_.rank();
    const Descriptor ours = make_sparse_file(bootstrap_.size() * kInletStride);
    node_.offer(kInletsKey, ours.get());
    std::vector<PipeChannel::Ends> peers;
    peers.reserve(bootstrap_.size());
    for (int pe = 0; pe < bootstrap_.size(); ++pe) {
      peers.push_back(
          {pe == me ? map_inlet(ours, me) : map_inlet(node_.fetch(pe, kInletsKey).fd, me),
           map_inlet(ours, pe)});
    }
    return std::make_unique<PipeChannel>(peers);
  }

  std::unique_ptr<RemoteMemory> open_remote_memory() override {
    throw Error("the proxies of one machine exchange only messages");
  }

  /// The Node has told the other PEs.
  void abort(int status) override { ::_exit(status); }

 private:
  Bootstrap& bootstrap_;
  Node& node_;
};

}  // namespace

std::unique_ptr<Network> open_shared_memory(Bootstrap& bootstrap, Node& node) {
  return std::make_unique<SharedMemoryNetwork>(bootstrap, node);
}

}  // namespace anyshmem::detail
