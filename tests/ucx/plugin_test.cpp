// The plug-in through its own interface, with PEs as threads, and its choice of a card.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <fstream>
#include <future>

#include "proxy/test_network.hpp"
#include "transport/plugin.hpp"
#include "transport/ucx/nearest_card.hpp"

namespace anyshmem::detail::test {
namespace {

namespace fs = std::filesystem;

/// What Linux shows of a machine with two sockets, each with two PCIe switches.
class Cards : public ::testing::Test {
 protected:
  Cards() {
    fs::create_directories(root_ / "bus/pci/devices");
    add_gpu("0000:1b:00.0", "pci0000:10/0000:10:01.0/switch_a", 0);
    add_gpu("0000:2b:00.0", "pci0000:10/0000:10:02.0/switch_b", 0);
    add_gpu("0000:9c:00.0", "pci0000:90/0000:90:01.0/switch_c", 1);
  }
  void TearDown() override { fs::remove_all(root_); }

  void add_card(const std::string& name, const char* bridges, int numa_node,
                const char* link_layer = "InfiniBand") {
    const fs::path folder = root_ / "class/infiniband" / name;
    fs::create_directories(folder / "ports/1");
    std::ofstream(folder / "ports/1/link_layer") << link_layer << '\n';
    fs::create_directory_symlink(add_device(name, bridges, numa_node), folder / "device");
    ports_.push_back(name + ":1");
  }

  std::string choice(const std::string& gpu, int local_rank = 0) {
    return ports_.at(ucx::nearest_card(ports_, gpu, local_rank, root_));
  }

 private:
  fs::path add_device(const std::string& name, const char* bridges, int numa_node) {
    const fs::path folder = root_ / "devices" / bridges / name;
    fs::create_directories(folder);
    std::ofstream(folder / "numa_node") << numa_node << '\n';
    return folder;
  }

  void add_gpu(const std::string& address, const char* bridges, int numa_node) {
    fs::create_directory_symlink(add_device(address, bridges, numa_node),
                                 root_ / "bus/pci/devices" / address);
  }

  fs::path root_ = fs::path(::testing::TempDir()) / concat("anyshmem-sysfs-", ::getpid());
  std::vector<std::string> ports_;
};

TEST_F(Cards, AGpuTakesTheCardOnItsSwitchAndElseOneOfItsSocket) {
  add_card("mlx5_0", "pci0000:10/0000:10:02.0/switch_b", 0);
  add_card("mlx5_1", "pci0000:10/0000:10:01.0/switch_a", 0);
  add_card("mlx5_2", "pci0000:a0/0000:a0:01.0/switch_d", 1);
  for (int local_rank = 0; local_rank < 3; ++local_rank) {
    EXPECT_EQ(choice("0000:1B:00.0", local_rank), "mlx5_1:1");
    EXPECT_EQ(choice("0000:2b:00.0", local_rank), "mlx5_0:1");
    EXPECT_EQ(choice("0000:9C:00.0", local_rank), "mlx5_2:1");
  }
}

TEST_F(Cards, PesTakeEqualCardsInTurnAndLeaveEthernetBesideInfiniBand) {
  add_card("mlx5_0", "pci0000:10/0000:10:01.0/switch_a", 0, "Ethernet");
  add_card("mlx5_1", "pci0000:10/0000:10:02.0/switch_b", 0);
  add_card("mlx5_2", "pci0000:10/0000:10:02.0/switch_b", 0);
  for (const char* gpu : {"0000:1b:00.0", "", "0000:ff:00.0"}) {
    EXPECT_EQ(choice(gpu, 0), "mlx5_1:1");
    EXPECT_EQ(choice(gpu, 1), "mlx5_2:1");
    EXPECT_EQ(choice(gpu, 2), "mlx5_1:1");
  }
}

/// Can tell its PE a secret that is wrong in the last byte, which the tags do not show.
class Misinforming final : public Bootstrap {
 public:
  Misinforming(Fabric& fabric, int pe, bool misinforms)
      : network_(fabric, pe, 1), misinforms_(misinforms) {}

  [[nodiscard]] int rank() const override { return inner_.rank(); }
  [[nodiscard]] int size() const override { return inner_.size(); }
  void allgather(const void* mine, void* all, std::size_t bytes, Patience patience) override {
    inner_.allgather(mine, all, bytes, patience);
    if (misinforms_ && bytes == sizeof(Secret)) static_cast<Secret*>(all)->back() ^= 1;
  }

 private:
  TestNetwork network_;
  Bootstrap& inner_ = network_;
  bool misinforms_;
};

TEST(Access, OnlyAPeerThatHasShownTheSecretIsHeard) {
  void* plugin = ::dlopen(PLUGIN, RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << ::dlerror();
  const auto open =
      reinterpret_cast<decltype(&anyshmem_open_network)>(::dlsym(plugin, "anyshmem_open_network"));
  constexpr int kStranger = 1;
  Fabric fabric(3);
  const Settings settings;
  std::array<std::unique_ptr<Misinforming>, 3> bootstraps;
  std::array<std::unique_ptr<Network>, 3> networks;
  std::array<std::unique_ptr<Channel>, 3> channels;
  const auto join = [&](int pe) {
    bootstraps[pe] = std::make_unique<Misinforming>(fabric, pe, pe == kStranger);
    networks[pe].reset(open(*bootstraps[pe], {nullptr, settings, {}, {}, {}}));
    channels[pe] = networks[pe]->open_channel();
  };
  std::array joining{std::async(std::launch::async, join, 1),
                     std::async(std::launch::async, join, 2)};
  join(0);
  for (auto& thread : joining) thread.get();

  const std::span<std::byte> inbox = channels[0]->allocate(2);
  inbox[0] = inbox[1] = std::byte{0};
  std::array<std::vector<Channel::Event>, 3> events;
  const auto poll = [&] {
    for (int pe = 0; pe < 3; ++pe) channels[pe]->poll(events[pe]);
  };
  const std::byte word{7};
  for (const int pe : {kStranger, 2}) {
    channels[0]->receive(Channel::kAnyPe, 0, inbox.subspan(pe - 1, 1), pe);
    channels[pe]->send(0, 0, {&word, 1}, 0);
    while (inbox[pe - 1] != word) poll();
  }
  while (events[0].empty()) poll();
  for (int more = 0; more < 100; ++more) poll();
  ASSERT_EQ(events[0].size(), 1);
  EXPECT_EQ(events[0][0].pe, 2);
}

}  // namespace
}  // namespace anyshmem::detail::test
