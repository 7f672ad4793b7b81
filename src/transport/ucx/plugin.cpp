// The UCX plug-in's network and entry points: which devices a job takes, and whether it uses RMA.
#include <algorithm>
#include <atomic>
#include <map>

#include "transport/ucx/cards.hpp"
#include "transport/ucx/nearest_card.hpp"
#include "transport/ucx/worker.hpp"
#include "util/name_pes.hpp"

namespace anyshmem::detail::ucx {
namespace {

/// Why a PE cannot use RMA on its heap.
enum class Obstacle : std::uint8_t {
  kNone,
  kTurnedOff,
  kNoCard,
  kOldUcx,
  kGpu,
  kCard,
  kUcxLacksGpu
};

const char* explain(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::kNone: break;
    case Obstacle::kTurnedOff: return "ANYSHMEM_UCX_RMA is off";
    case Obstacle::kNoCard: return "UCX does not find an RDMA card for every PE";
    case Obstacle::kOldUcx: return "UCX before 1.18 does not follow a GPU's virtual memory";
    case Obstacle::kGpu: return "a GPU or its driver lacks GPUDirect RDMA";
    case Obstacle::kCard: return "a card has neither DMA-BUF nor the GPU's peer-memory module";
    case Obstacle::kUcxLacksGpu: return "UCX is built or set up without support for this GPU";
  }
  return "";
}

ucs_memory_type_t memory_type_of(const RdmaFacts& heap) {
  if (heap.memory == RdmaFacts::Memory::kHost) return UCS_MEMORY_TYPE_HOST;
  return heap.memory == RdmaFacts::Memory::kCuda ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_ROCM;
}

std::optional<NetworkSurvey::Card> choose_card(const Placement& placement) {
  const std::vector<NetworkSurvey::Card> cards = list_cards();
  if (cards.empty()) return std::nullopt;
  std::vector<std::string> names;
  std::ranges::transform(cards, std::back_inserter(names), &NetworkSurvey::Card::name);
  return cards[nearest_card(names, placement.gpu, placement.local_rank)];
}

class UcxNetwork final : public Network {
 public:
  UcxNetwork(Bootstrap& bootstrap, const PluginRequest& request)
      : bootstrap_(bootstrap), request_(request), card_(choose_card(placement_)) {
    // A card cannot talk to a socket, so the job takes cards only if every PE has one.
    if (std::ranges::min(bootstrap.allgather(char{card_.has_value()})) == 0) card_.reset();
    const std::string devices = choose_devices();
    obstacle_ = std::ranges::max(bootstrap.allgather(find_obstacle(request.settings.ucx_rma)));
    context_.emplace(
        Context::Options{devices, !card_, has_rma(), has_rma() ? heap_ : UCS_MEMORY_TYPE_HOST});
    describe_job(devices);

    static std::atomic<bool> has_said{false};
    if (heap_ != UCS_MEMORY_TYPE_HOST && !has_rma() && obstacle_ != Obstacle::kTurnedOff &&
        bootstrap.rank() == 0 && !has_said.exchange(true)) {
      request.stall.say(concat("note: GPU data is staged through host memory, since ",
                               explain(obstacle_), "; ANYSHMEM_UCX_RMA=off silences this"));
    }
  }

  std::unique_ptr<Channel> open_channel() override {
    const auto worker = std::make_shared<Worker>(*context_, bootstrap_, request_);
    worker_ = worker;
    return make_channel(worker);
  }

  std::unique_ptr<RemoteMemory> open_remote_memory() override {
    return has_rma() ? make_remote_memory(*context_, worker_.lock(), heap_) : nullptr;
  }

  [[nodiscard]] bool reaches_gpu_memory() const override { return has_rma(); }
  [[nodiscard]] std::string describe() const override { return description_; }

 private:
  [[nodiscard]] bool has_rma() const { return obstacle_ == Obstacle::kNone; }

  [[nodiscard]] std::string choose_devices() const {
    if (card_) return card_->name;
    if (!users_devices().empty()) return users_devices();
    if (!placement_.interface.empty()) return placement_.interface;
    throw Error("UCX does not find an RDMA card for every PE, and so needs an interface for TCP; ",
                "set ANYSHMEM_INTERFACE to one that joins the job's machines");
  }

  [[nodiscard]] Obstacle find_obstacle(UcxRma wish) const {
    if (wish == UcxRma::kOff) return Obstacle::kTurnedOff;
    if (!card_ && wish == UcxRma::kAuto) return Obstacle::kNoCard;
    if (heap_ == UCS_MEMORY_TYPE_HOST) return Obstacle::kNone;
    if (!is_at_least(18)) return Obstacle::kOldUcx;
    if (!knows_gpu(placement_.heap.memory)) return Obstacle::kUcxLacksGpu;
    if (wish == UcxRma::kOn) return Obstacle::kNone;
    if (!placement_.heap.is_capable) return Obstacle::kGpu;
    const bool takes_heap =
        heap_ == UCS_MEMORY_TYPE_CUDA ? card_->takes_cuda_memory : card_->takes_rocm_memory;
    return takes_heap ? Obstacle::kNone : Obstacle::kCard;
  }

  void describe_job(const std::string& devices) {
    std::array<char, 64> ours{};
    devices.copy(ours.data(), ours.size() - 1);
    std::map<std::string, std::vector<int>> users;
    int pe = 0;
    for (const auto& name : bootstrap_.allgather(ours)) users[name.data()].push_back(pe++);

    const std::string why = !card_ && !users_devices().empty() ? "from UCX_NET_DEVICES"
                            : !card_                           ? placement_.why_interface
                            : placement_.gpu.empty()           ? "the PEs take the cards in turn"
                                                               : "the nearest to each GPU";
    description_ = concat("  UCX ", ucp_get_version_string(), " runs over ", card_ ? "RDMA" : "TCP",
                          ", on these devices (", why, "):\n");
    for (const auto& [name, pes] : users)
      description_ += concat("    ", name, ": ", name_pes(pes), '\n');
    description_ += has_rma()
                        ? "  Large transfers within the heap go by RMA, the rest as messages.\n"
                        : concat("  All data goes as messages, since ", explain(obstacle_), ".\n");
  }

  Bootstrap& bootstrap_;
  PluginRequest request_;
  const Placement& placement_ = request_.placement;
  ucs_memory_type_t heap_ = memory_type_of(placement_.heap);
  std::optional<NetworkSurvey::Card> card_;
  Obstacle obstacle_ = Obstacle::kNone;  ///< The same in all PEs.
  std::optional<Context> context_;
  std::weak_ptr<Worker> worker_;  ///< It ends with the proxy, while the heap is still there.
  std::string description_;
};

}  // namespace
}  // namespace anyshmem::detail::ucx

namespace anyshmem::detail {

const Version anyshmem_plugin_version = kVersion;

Network* anyshmem_open_network(Bootstrap& bootstrap, const PluginRequest& request) {
  return new ucx::UcxNetwork(bootstrap, request);
}

void anyshmem_survey_network(NetworkSurvey& survey) {
  survey = {ucp_get_version_string(), ucx::list_cards()};
}

}  // namespace anyshmem::detail
