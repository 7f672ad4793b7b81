// The round that spans nodes, played out on lists of ranks in place of numbers.
#include <gtest/gtest.h>

#include <algorithm>
#include <anyshmem/detail/coll/barrier.hpp>
#include <bit>
#include <map>
#include <numeric>
#include <random>
#include <vector>

namespace anyshmem::detail {
namespace {

/// One member's record, with the tables that lie behind it.
std::vector<Team> make_record(const std::vector<int>& by_node, const std::vector<int>& starts,
                              int position) {
  const std::size_t size = by_node.size();
  std::vector<Team> memory(2 + size * (sizeof(Member) + 3 * sizeof(int)) / sizeof(Team));
  Team& team = memory.front();
  team.size = int(size);
  team.rank = by_node[position];
  team.n_nodes = int(starts.size()) - 1;
  team.node = int(std::ranges::upper_bound(starts, position) - starts.begin()) - 1;
  team.local_rank = position - starts[team.node];
  std::ranges::copy(by_node, team.by_node());
  std::ranges::copy(starts, team.node_start());
  return memory;
}

struct Player {
  std::vector<Team> record;
  std::vector<int> ranks;  ///< Whose values it has merged, in order.
  int next_hop = 0;
  int depth = 0;  ///< The longest chain of messages that has reached it.
  bool done = false;
};

struct Letter {
  int sender;
  std::vector<int> ranks;
  int depth;
  bool read;
};

/// By receiver and slot.
using Inboxes = std::map<std::pair<int, unsigned>, Letter>;

/// Follows a member's route until it has to wait. Returns whether it moved.
bool advance(Player& player, Inboxes& inboxes) {
  const int rank = player.record.front().rank;
  const int first_hop = player.next_hop;
  for (; !player.done; ++player.next_hop) {
    const Hop hop = route(player.record.data(), player.next_hop);
    if (hop.action == Hop::kDone) {
      player.done = true;
    } else if (hop.action == Hop::kSend) {
      const Letter letter{rank, player.ranks, player.depth + 1, false};
      EXPECT_TRUE(inboxes.insert({{hop.peer, hop.slot}, letter}).second) << "a slot is used twice";
    } else if (const auto found = inboxes.find({rank, hop.slot}); found != inboxes.end()) {
      Letter& letter = found->second;
      EXPECT_EQ(letter.sender, hop.peer);
      letter.read = true;
      player.depth = std::max(player.depth, letter.depth);
      if (hop.action == Hop::kReplace) player.ranks.clear();
      player.ranks.insert(hop.action == Hop::kPrepend ? player.ranks.begin() : player.ranks.end(),
                          letter.ranks.begin(), letter.ranks.end());
    } else {
      break;
    }
  }
  return player.next_hop != first_hop;
}

void play(int nodes, unsigned largest_node, std::mt19937& random) {
  std::vector<int> starts{0};
  for (int node = 0; node < nodes; ++node) {
    starts.push_back(starts.back() + 1 + int(random() % largest_node));
  }
  std::vector<int> everyone(starts.back());
  std::iota(everyone.begin(), everyone.end(), 0);
  std::vector<int> by_node = everyone;
  std::ranges::shuffle(by_node, random);
  std::vector<Player> players;
  players.reserve(everyone.size());
  for (const int position : everyone) {
    players.push_back({make_record(by_node, starts, position), {by_node[position]}});
  }

  Inboxes inboxes;
  for (bool moved = true; moved;) {
    moved = false;
    for (Player& player : players) moved = advance(player, inboxes) || moved;
  }

  const int steps = int(std::bit_width(unsigned(nodes))) - 1;
  ASSERT_TRUE(std::ranges::is_permutation(players.front().ranks, everyone));
  for (const Player& player : players) {
    ASSERT_TRUE(player.done);
    ASSERT_TRUE(player.ranks == players.front().ranks) << "the members would get different bits";
    ASSERT_LE(player.depth, steps + 4);  // To and from a leader, and to and from its stand-in.
  }
  for (const auto& [address, letter] : inboxes) {
    ASSERT_TRUE(letter.read);
    ASSERT_LT(address.second, steps + largest_node);
  }
}

TEST(Route, GivesEveryMemberEveryValueOnceInOneOrderWithinLogarithmicSteps) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int nodes = 1; nodes <= 70; ++nodes) {
    for (const unsigned largest_node : {1, 4}) {
      SCOPED_TRACE(testing::Message() << nodes << " nodes of up to " << largest_node);
      ASSERT_NO_FATAL_FAILURE(play(nodes, largest_node, random));
    }
  }
}

}  // namespace
}  // namespace anyshmem::detail
