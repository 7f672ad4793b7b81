#pragma once

#include <map>
#include <mutex>

#include "backend/platform.hpp"
#include "util/mapping.hpp"

namespace anyshmem::detail {

/// A window in host memory: one sparse file per PE, which has no name and is mapped whole.
class HostWindow final : public Window {
 public:
  /// With a `gpu`, chunks are pinned for it.
  HostWindow(Node& node, std::uint64_t key, std::uint64_t bytes, Platform* gpu = nullptr);

  [[nodiscard]] std::byte* base() const override { return base_; }
  std::byte* attach(int pe) override;
  void commit(Chunk chunk) override { follow(kSelf, chunk); }
  void follow(int pe, Chunk chunk) override;
  void discard(Chunk chunk) override;
  void map_own(std::uint64_t offset, const ProgramAllocation& allocation) override {
    map_peer(kSelf, {offset, allocation.bytes}, allocation.file.get());
  }
  void map_peer(int pe, Chunk chunk, int fd) override;
  void unmap(Chunk range) override;
  [[nodiscard]] bool has_seams() const override { return gpu_ != nullptr; }
  [[nodiscard]] bool is_sparse() const override { return gpu_ == nullptr; }

  /// The memory behind whole pages of this PE's window, at a second address.
  [[nodiscard]] Mapping<> map_again(Chunk range) const;
  /// The window starts at its offset 0.
  [[nodiscard]] int file() const { return file_.get(); }

 private:
  static constexpr int kSelf = -1;

  std::byte* view(int pe, int fd);

  Node& node_;
  std::uint64_t key_;
  std::uint64_t bytes_;
  Platform* gpu_;
  Descriptor file_;
  std::mutex mutex_;
  std::map<int, Mapping<>> views_;
  std::multimap<std::uint64_t, Pin> pins_;  ///< By the chunk's offset.
  std::byte* base_;
};

}  // namespace anyshmem::detail
