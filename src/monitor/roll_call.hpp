#pragma once

#include <functional>
#include <string>

#include "monitor/farewells.hpp"
#include "monitor/root_cause.hpp"
#include "monitor/status_pages.hpp"

namespace anyshmem::detail {

/// Collects where every PE waits when a job has stalled or failed. The PE that notices asks PE 0 to
/// coordinate, or another if PE 0 is silent. The coordinator sends a request to every PE, reads
/// their answers, and prints the likeliest root cause.
class RollCall {
 public:
  /// A job has any number of roll calls for stalls, and one for its failure. Only one thread at a
  /// time may use each kind.
  enum Reason : std::uint8_t { kStall, kFailure };

  /// Where a PE waits. Each text is empty, or reads "in <call> for <what>".
  struct Answer {
    PeStatus status;
    std::string alone;      ///< Its oldest wait that names no PE.
    std::string dependent;  ///< A wait that names other PEs.
  };

  /// A failure, in the words that the other PEs should print.
  struct FailureNotice {
    std::string cause;
    int lost_pe = -1;  ///< The PE whose death is the cause, or -1.
  };

  /// Collective, and a barrier. A roll call for a stall is abandoned once `is_cancelled` holds.
  RollCall(Bootstrap& bootstrap, Space& host_space, Proxy* proxy,
           std::function<bool()> is_cancelled);

  [[nodiscard]] int my_pe() const { return pages_.my_pe(); }
  /// They share the status pages.
  [[nodiscard]] const Farewells& farewells() const { return farewells_; }
  [[nodiscard]] bool is_requested(Reason reason) const { return pending(reason).has_value(); }
  /// Reads the notice of the PE that has requested a roll call for a failure.
  [[nodiscard]] FailureNotice read_failure() const;
  /// Call this before take_part() for a failure, so that other PEs can read the notice.
  void publish_failure(const FailureNotice& notice);

  /// Joins the open roll call, or opens one. `report_waits` prints this PE's lines. For a failure
  /// it returns only after the last line, since a launcher kills all PEs when the first one exits.
  void take_part(Reason reason, const std::function<Answer()>& report_waits);

  /// Whether some PE has not answered the roll call for the job's failure.
  [[nodiscard]] bool has_lost_pe() const {
    return last_round_[kFailure] != 0 && outcome() != kAllAnswered;
  }

 private:
  /// What the coordinator tells every PE at the end of a failure's roll call.
  enum Outcome : std::uint64_t { kOpen, kAllAnswered, kSomeSilent };

  struct Request {
    std::uint64_t round : 24;  ///< Counts from 1.
    std::uint64_t coordinator : 20;
    std::uint64_t from : 20;
  };

  [[nodiscard]] std::optional<Request> pending(Reason reason) const;
  [[nodiscard]] Outcome outcome() const;
  [[nodiscard]] bool is_lost(int pe) const;
  [[nodiscard]] std::vector<int> coordinators() const;
  bool await(Reason reason, Seconds limit, const std::function<bool()>& holds) const;
  void publish(Reason reason, const Answer& answer) const;
  [[nodiscard]] std::vector<PeStatus> gather(Reason reason, std::uint64_t round) const;
  [[nodiscard]] std::string describe_root(Reason reason, const Root& root,
                                          const std::vector<PeStatus>& statuses) const;
  void conclude(Reason reason, std::uint64_t round) const;

  StatusPages pages_;
  Farewells farewells_;
  std::function<bool()> is_cancelled_;
  std::array<std::atomic<std::uint64_t>, 2> last_round_{};  ///< The last that this PE answered.
  std::atomic<int> lost_pe_{-1};
};

}  // namespace anyshmem::detail
