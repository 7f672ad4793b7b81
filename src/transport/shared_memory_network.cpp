#include "backend/window.hpp"
#include "bootstrap/node.hpp"
#include "transport/pipe_channel.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kPipesKey = std::uint64_t{6} << 56;
/// A multiple of every page size. Pages that no message has touched take no memory.
constexpr std::uint64_t kPipesStride = round_up(sizeof(PipeSet), 64 << 10);

std::shared_ptr<PipeSet> map_pipes(const Descriptor& file, int sender) {
  std::byte* pages = map_memory(nullptr, kPipesStride, PROT_READ | PROT_WRITE, MAP_SHARED,
                                file.get(), sender * kPipesStride);
  return {reinterpret_cast<PipeSet*>(pages), Unmap{kPipesStride}};
}

class SharedMemoryNetwork final : public Network {
 public:
  SharedMemoryNetwork(Bootstrap& bootstrap, Node& node) : bootstrap_(bootstrap), node_(node) {}

  std::unique_ptr<Channel> open_channel() override {
    const int me = bootstrap_.rank();
    const Descriptor ours = make_sparse_file(bootstrap_.size() * kPipesStride);
    node_.offer(kPipesKey, ours.get());
    std::vector<PipeChannel::Ends> peers;
    peers.reserve(bootstrap_.size());
    for (int pe = 0; pe < bootstrap_.size(); ++pe) {
      peers.push_back(
          {pe == me ? map_pipes(ours, me) : map_pipes(node_.fetch(pe, kPipesKey).fd, me),
           map_pipes(ours, pe)});
    }
    return std::make_unique<PipeChannel>(peers);
  }

 private:
  Bootstrap& bootstrap_;
  Node& node_;
};

}  // namespace

std::unique_ptr<Network> open_shared_memory_network(Bootstrap& bootstrap, Node& node) {
  return std::make_unique<SharedMemoryNetwork>(bootstrap, node);
}

}  // namespace anyshmem::detail
