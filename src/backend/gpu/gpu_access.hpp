#pragma once

#include <vector>

#include "backend/cpu_access.hpp"
#include "backend/gpu/mailbox_client.hpp"

namespace anyshmem::detail {

/// Copies go to the copy engines, and small writes and atomics in batches to the mailbox.
class GpuAccess final : public DeviceAccess {
 public:
  /// Which copies go to the mailbox too, since the GPU's runtime could hold them up.
  enum class CopyRoute : std::uint8_t { kNone, kKernelCopies, kAllCopies };

  GpuAccess(Platform& platform, Stream stream, MailboxClient& mailbox_client, CopyRoute route,
            std::span<std::byte> host_only)
      : platform_(platform),
        mailbox_client_(mailbox_client),
        route_(route),
        host_only_(host_only),
        stream_(std::move(stream)) {
    entries_.reserve(Mailbox::kCapacity);  // Keeps last_atomic_ valid.
  }

  [[nodiscard]] bool is_host() const override { return false; }
  [[nodiscard]] bool was_reset() const override { return stream_.context().was_reset(); }
  void write(std::byte* to, const void* from, std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void atomic(std::byte* address, const Atomic& atomic, std::uint64_t* old) override;
  void fence() override {
    fenced_ = !entries_.empty();
    copies_fenced_ = !copies_.empty();
  }
  void flush() override;
  void submit() override {
    if (!entries_.empty() || !copies_.empty()) flush();
  }
  void flush_network_writes() override {
    if (!platform_.facts().rdma.needs_flush) return;
    const vendor::Context::Scope scope(stream_.context());
    vendor::flush_rdma_writes(stream_.context().device());
  }
  void pin(void* buffer, std::size_t bytes) override {
    pins_.push_back(platform_.pin(buffer, bytes, PinFor::kCopies));
  }

 private:
  /// Where some bytes of a mailbox operation's old value go.
  struct Result {
    void* to;
    std::uint8_t skip;
    std::uint8_t bytes;
  };

  [[nodiscard]] bool is_host_only(const void* address) const {
    return address_of(address) - address_of(host_only_.data()) < host_only_.size();
  }
  MailboxOp& queue(std::byte* address, bool starts_phase);
  /// Returns false, having done nothing, if the copy is one for the runtime.
  bool copy_by_mailbox(std::byte* to, const std::byte* from, std::size_t bytes);
  void queue_copy(std::byte* to, const std::byte* from, std::size_t bytes);
  void write_pieces(std::byte* to, const std::byte* from, std::size_t bytes);
  void read_pieces(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Returns whether it has queued them on the stream.
  bool store_by_stream(std::span<const MailboxOp> stores);

  Platform& platform_;
  MailboxClient& mailbox_client_;
  CopyRoute route_;
  std::span<std::byte> host_only_;
  CpuAccess host_access_;
  std::vector<Pin> pins_;
  Stream stream_;
  bool copying_ = false;
  std::vector<MailboxOp> copies_;  ///< Like those on the stream, they come before `entries_`.
  std::vector<MailboxOp> entries_;
  std::vector<Result> results_;  ///< One for each entry that fetches.
  bool fenced_ = false;          ///< The next entry starts a phase.
  bool copies_fenced_ = false;
  const MailboxOp* last_atomic_ = nullptr;  ///< Of the current phase.
};

}  // namespace anyshmem::detail
