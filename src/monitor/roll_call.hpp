#pragma once

#include <functional>
#include <string>

#include "monitor/root_cause.hpp"
#include "monitor/status_pages.hpp"

namespace anyshmem::detail {

/// How the PEs of a job that has stalled or failed come to speak together. A PE that notices asks
/// PE 0 to be the chair, or another if that one is silent. The chair summons every PE, reads their
/// answers, and names the root.
class RollCall {
 public:
  /// A job has any number of calls for stalls, and one for its failure. Each kind is for one thread
  /// at a time.
  enum Occasion : std::uint8_t { kStall, kFailure };

  /// Where a PE waits. Each text is empty, or reads "in <call> for <what>".
  struct Answer {
    PeStatus status;
    std::string alone;      ///< Its oldest wait that names no PE.
    std::string dependent;  ///< One that names some.
  };

  /// A failure, as the other PEs should put it.
  struct Alarm {
    std::string cause;
    int gone = -1;  ///< The PE whose end it is about, if any.
  };

  /// Collective, and a barrier. A call for a stall is given up once `gives_way` holds.
  RollCall(Bootstrap& bootstrap, Space& host_space, Proxy* proxy, std::function<bool()> gives_way);

  [[nodiscard]] int my_pe() const { return pages_.my_pe(); }
  [[nodiscard]] bool is_summoned(Occasion occasion) const { return pending(occasion).has_value(); }
  /// For a PE that is summoned to a failure.
  [[nodiscard]] Alarm hear_alarm() const;
  /// Before this PE attends to a failure.
  void sound_alarm(const Alarm& alarm);

  /// Joins the call that is open, or else opens one. `speak` prints this PE's lines. For a failure,
  /// it returns only when the last line is out, since the first PE to end may take the rest along.
  void attend(Occasion occasion, const std::function<Answer()>& speak);

  /// Whether some PE has not answered the call for the job's failure.
  [[nodiscard]] bool has_lost_pe() const {
    return attended_[kFailure] != 0 && closing_word() != kAllAnswered;
  }

 private:
  /// How a chair closes the call for a failure.
  enum Closing : std::uint64_t { kOpen, kAllAnswered, kSomeSilent };

  struct Summons {
    std::uint64_t round : 24;  ///< From 1.
    std::uint64_t chair : 20;
    std::uint64_t from : 20;
  };

  [[nodiscard]] std::optional<Summons> pending(Occasion occasion) const;
  [[nodiscard]] Closing closing_word() const;
  [[nodiscard]] std::vector<int> chairs() const;
  bool await(Occasion occasion, Seconds limit, const std::function<bool()>& holds) const;
  void publish(Occasion occasion, const Answer& answer) const;
  [[nodiscard]] std::vector<PeStatus> gather(Occasion occasion, std::uint64_t round) const;
  [[nodiscard]] std::string put_in_words(Occasion occasion, const Root& root,
                                         const std::vector<PeStatus>& statuses) const;
  void conclude(Occasion occasion, std::uint64_t round) const;

  StatusPages pages_;
  std::function<bool()> gives_way_;
  std::array<std::atomic<std::uint64_t>, 2> attended_{};  ///< The last round of each kind.
  std::atomic<int> gone_{-1};
};

}  // namespace anyshmem::detail
