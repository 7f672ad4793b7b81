#include "runtime/job_memory.hpp"

#include <anyshmem/detail/ops/context.hpp>

#include "backend/host_thread.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kNearWindowKey = std::uint64_t{3} << 56;

std::uint64_t limit_ns(double seconds) {
  return seconds > 0 && seconds < 1e9 ? std::uint64_t(seconds * 1e9) : ~std::uint64_t{0};
}

}  // namespace

JobMemory::JobMemory(Platform& platform, Node& node, const Topology& topology,
                     const Settings& settings)
    : chaos_(settings.chaos_seed.has_value()),
      pinned_(allocate_pinned<Pinned>(platform)),
      near_host_(map_zeroed<Near>()) {
  host_.my_pe = topology.my_pe;
  host_.n_pes = topology.n_pes;
  host_.one_gpu = topology.one_gpu;
  host_.all_direct = int(topology.node_pes.size()) == topology.n_pes && !chaos_;
  host_.has_proxy = topology.uses_proxies || chaos_;
  host_.hands_over = platform.facts().is_gpu;
  host_.strict = settings.strict;
  host_.own_pe_is_all_memory = settings.as_nvshmem;
  host_.tail = &near_host_->tail;
  host_.contexts_made = &near_host_->contexts_made;
  host_.allocations = &pinned_->allocations;
  host_.report_ns = limit_ns(settings.stall_report_s);
  host_.timeout_ns = limit_ns(settings.timeout_s);
  if (host_.has_proxy) host_ring_ = map_zeroed<Ring>();
  host_.ring = host_ring_.get();

  if (platform.facts().is_gpu) {
    if (host_.has_proxy) gpu_ring_ = allocate_pinned<Ring>(platform);
    const std::size_t tables = 3 * sizeof(std::int64_t) * host_.n_pes;
    const Chunk whole{0, round_up(sizeof(Near) + tables, kWindowGranule)};
    near_ = platform.make_window(node, kNearWindowKey, whole.bytes, false);
    near_->commit(whole);
  }
  platform.start(host_.has_proxy, &pinned_->mailbox, &near_kernels()->wait_state);
}

JobMemory::Near* JobMemory::near_kernels() const {
  return near_ != nullptr ? reinterpret_cast<Near*>(near_->base()) : near_host_.get();
}

const Job* JobMemory::device() const { return near_ != nullptr ? &near_kernels()->job : &host_; }

void JobMemory::publish(std::byte* window, const std::vector<std::int64_t>& mapped,
                        const std::vector<Path>& paths, std::span<Team* const> predefined,
                        const trace::Recorder& recorder) {
  // Chaos mode sends everything to the proxy, which is where the disorder is made.
  peer_offsets_ = chaos_ ? std::vector(mapped.size(), kUnmapped) : mapped;
  peer_offsets_.insert(peer_offsets_.end(), mapped.begin(), mapped.end());
  for (int pe = 0; pe < host_.n_pes; ++pe) {
    peer_offsets_.push_back(paths[pe] == Path::kDirect && !chaos_ ? mapped[pe] : kUnmapped);
  }
  host_.window = window;
  host_.heap_begin = pinned_->allocations.heap.begin;
  host_.heap_bytes = pinned_->allocations.heap.end - host_.heap_begin;
  host_.peer_offsets = peer_offsets_.data();
  host_.mapped = host_.peer_offsets + host_.n_pes;
  host_.atomic_offsets = host_.mapped + host_.n_pes;
  std::ranges::copy(predefined, host_.predefined);
  host_.log = recorder.host_log();
  near_host_->default_context = make_context(predefined.front(), true, 0);
  if (near_ == nullptr) return;

  Near* near = near_kernels();
  auto* tables = reinterpret_cast<std::int64_t*>(near + 1);
  Near image = *near_host_;
  image.job = host_;
  image.job.peer_offsets = tables;
  image.job.mapped = tables + host_.n_pes;
  image.job.atomic_offsets = image.job.mapped + host_.n_pes;
  image.job.ring = gpu_ring_.get();
  image.job.tail = &near->tail;
  image.job.contexts_made = &near->contexts_made;
  image.job.mailbox = &pinned_->mailbox;
  image.job.host_status = &pinned_->host_status;
  image.job.wait_state = &near->wait_state;
  image.job.log = recorder.gpu_log();
  // Not the DeviceWaitState, which the mailbox may be using for this very copy.
  AccessPool::current->copy(&near->tail, &image.tail, sizeof image - offsetof(Near, tail));
  AccessPool::current->copy(tables, peer_offsets_.data(),
                            peer_offsets_.size() * sizeof(std::int64_t));
}

State JobMemory::state_for(const Job* job) const {
  const unsigned n_near = std::min(unsigned(host_.n_pes), kNearPes);
  State state{kVersion,
              job,
              host_.predefined[0],
              host_.my_pe,
              host_.n_pes,
              n_near,
              host_.one_gpu,
              host_.all_direct,
              chaos_,
              serial_,
              {},
              {}};
  std::copy_n(peer_offsets_.begin(), n_near, state.peer_offsets);
  std::copy_n(host_.atomic_offsets, n_near, state.atomic_offsets);
  return state;
}

std::vector<std::pair<Ring*, const RingTail*>> JobMemory::rings() const {
  if (gpu_ring_ == nullptr) return {{host_.ring, host_.tail}};
  return {{gpu_ring_.get(), &near_kernels()->tail}, {host_.ring, host_.tail}};
}

}  // namespace anyshmem::detail
