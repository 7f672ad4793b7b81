#include "trace/json.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <tuple>

namespace anyshmem::detail::trace {
namespace {

/// A byte that is not printable ASCII stands for the code point of its value, so any name is valid.
struct Quoted {
  std::string_view text;
};

struct Microseconds {
  std::int64_t ns;
};

/// Appends JSON text. A trace can hold millions of events, and a stream or a JSON library that
/// builds a tree would take several times as long.
class Text {
 public:
  template <class... Parts>
  Text& add(const Parts&... parts) {
    (append(parts), ...);
    return *this;
  }
  std::string take() { return std::move(text_); }

 private:
  void append(std::string_view text) { text_ += text; }
  void append(std::integral auto number) {
    std::array<char, 24> digits{};
    text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
  void append(Microseconds time) {
    const std::int64_t ns = std::max<std::int64_t>(time.ns, 0);
    add(ns / 1000, ".", ns / 100 % 10, ns / 10 % 10, ns % 10);
  }
  void append(Quoted quoted) {
    constexpr std::string_view kHex = "0123456789abcdef";
    text_ += '"';
    for (const unsigned char byte : quoted.text) {
      if (byte < ' ' || byte > '~') {
        add("\\u00", kHex.substr(byte / 16, 1), kHex.substr(byte % 16, 1));
      } else {
        if (byte == '"' || byte == '\\') text_ += '\\';
        text_ += char(byte);
      }
    }
    text_ += '"';
  }

  std::string text_;
};

/// The thread, proxy or work-group behind an event. Tracks are sorted by role, then by number.
struct Actor {
  enum Role { kHostThread, kProxy, kWorkGroup };

  explicit Actor(const TraceEvent& event)
      : role(event.in_kernel                      ? kWorkGroup
             : event.activity == Activity::kProxy ? kProxy
                                                  : kHostThread),
        number(event.actor) {}

  [[nodiscard]] std::string name() const {
    if (role == kProxy) return "proxy";
    return concat(role == kWorkGroup ? "work-group " : "host thread ", number);
  }
  bool operator==(const Actor&) const = default;

  Role role;
  std::uint64_t number;
};

/// The format lets the slices of a track nest but not overlap, as the calls of a work-group's
/// threads and the proxy's transfers do. So an actor gets as many tracks as it needs.
class Tracks {
 public:
  /// Returns the first free track, counting from 0. Slices must come in the order that they begin.
  unsigned place(std::int64_t begin, std::int64_t end) {
    for (; !busy_.empty() && busy_.begin()->first <= begin; busy_.erase(busy_.begin())) {
      free_.insert(busy_.begin()->second);
    }
    const unsigned track = free_.empty() ? busy_.size() : free_.extract(free_.begin()).value();
    busy_.emplace(end, track);
    return track;
  }

 private:
  std::multimap<std::int64_t, unsigned> busy_;
  std::set<unsigned> free_;
};

struct Slice {
  const TraceEvent* event;
  std::string_view name;
};

std::vector<Slice> sorted_slices(const PeTrace& pe_trace) {
  std::vector<Slice> slices;
  for (const Recording* recording : {&pe_trace.host, &pe_trace.gpu}) {
    for (const TraceEvent& event : recording->events) {
      const bool named = event.name < recording->names.size();
      slices.push_back(
          {&event, named ? recording->names[event.name].c_str() : name_of(event.activity)});
    }
  }
  std::ranges::stable_sort(slices, {}, [](const Slice& slice) {
    const Actor actor(*slice.event);
    return std::tuple(actor.role, actor.number, slice.event->begin_ns);
  });
  return slices;
}

class PeTraceWriter {
 public:
  explicit PeTraceWriter(const PeTrace& pe_trace) : pe_trace_(pe_trace) {}

  std::string write() {
    const std::uint64_t dropped = pe_trace_.host.dropped + pe_trace_.gpu.dropped;
    const std::string title = concat("PE ", pe_trace_.pe);
    open("M", "process_name", 0)
        .add(R"("args":{"name":)",
             Quoted{dropped == 0 ? title : concat(title, " (", dropped, " events dropped)")},
             "}}\n");
    open("M", "process_sort_index", 0).add(R"("args":{"sort_index":)", pe_trace_.pe, "}}\n");
    open("i", "end of trace", 0)
        .add(R"("s":"p","cat":"trace","ts":)", Microseconds{pe_trace_.end_ns},
             R"(,"args":{"dropped_on_cpu":)", pe_trace_.host.dropped, R"(,"dropped_on_gpu":)",
             pe_trace_.gpu.dropped, R"(,"clock_error_ns":)", pe_trace_.clock_error_ns, "}}\n");

    const std::vector<Slice> slices = sorted_slices(pe_trace_);
    for (auto first = slices.begin(); first != slices.end();) {
      const Actor actor(*first->event);
      const auto end = std::find_if(
          first, slices.end(), [&](const Slice& slice) { return Actor(*slice.event) != actor; });
      write_actor(actor, {first, end});
      first = end;
    }
    return text_.take();
  }

 private:
  /// Track 0 is the PE's own. Viewers reserve id 0, and need thread ids unique across PEs.
  Text& open(std::string_view phase, std::string_view name, std::uint64_t track) {
    const int pid = pe_trace_.pe + 1;
    return text_.add(R"(,{"ph":")", phase, R"(","name":)", Quoted{name}, R"(,"pid":)", pid,
                     R"(,"tid":)", pid + track * pe_trace_.n_pes, ",");
  }

  void write_actor(Actor actor, std::span<const Slice> slices) {
    Tracks tracks;
    const unsigned first_track = next_track_;
    for (const auto& [event, name] : slices) {
      const bool ended = event->end_ns != 0;
      const auto begin = std::int64_t(event->begin_ns);
      const std::int64_t end =
          std::max(begin, ended ? std::int64_t(event->end_ns) : pe_trace_.end_ns);
      const unsigned track = first_track + tracks.place(begin, end);
      if (track == next_track_) {
        const std::string title =
            track == first_track ? actor.name() : concat(actor.name(), " +", track - first_track);
        open("M", "thread_name", next_track_++).add(R"("args":{"name":)", Quoted{title}, "}}\n");
      }
      open("X", name, track)
          .add(R"("cat":")", name_of(event->activity), R"(","ts":)", Microseconds{begin},
               R"(,"dur":)", Microseconds{end - begin}, R"(,"args":{"bytes":)", event->bytes);
      if (event->pe != kNoPeer) text_.add(R"(,"peer":)", event->pe);
      if (event->in_kernel) text_.add(R"(,"thread":)", event->thread);
      text_.add(ended ? "" : R"(,"unfinished":true)", "}}\n");
    }
  }

  const PeTrace& pe_trace_;
  Text text_;
  unsigned next_track_ = 1;
};

}  // namespace

// Every other line begins with its comma, so the head must hold the first event.
std::string json_head(int n_pes) {
  return concat(
      R"({"traceEvents":[)", "\n",
      R"({"ph":"i","name":"anyshmem trace","s":"g","cat":"trace","ts":0,"pid":1,"tid":1,)",
      R"("args":{"format":)", kFormatVersion, R"(,"pes":)", n_pes, "}}\n");
}

std::string json_lines(const PeTrace& pe_trace) { return PeTraceWriter(pe_trace).write(); }

std::string json_tail() { return "],\"displayTimeUnit\":\"ns\"}\n"; }

}  // namespace anyshmem::detail::trace
