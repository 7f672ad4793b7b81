#include "trace/timeline.hpp"

#include <functional>
#include <optional>
#include <utility>

#include "diag/failure.hpp"
#include "trace/output_file.hpp"

namespace anyshmem::detail::trace {
namespace {

/// What each PE receives in one round of gather_lines(), unless the job is very large.
constexpr std::size_t kRoundBytes = 8 << 20;
constexpr std::size_t kLeastPieceBytes = 4096;  // More than any line.

/// This runs at init, since the program may call chdir, and a rename would replace a symlink.
std::filesystem::path resolve(const std::string& file) {
  std::error_code ignored;  // Opening the file will say what is wrong with it.
  const auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(file), ignored);
  return path.empty() ? std::filesystem::path(file) : path;
}

/// Collective. Passes every PE's `text` to `take`, in pieces of whole lines. It relies on nothing
/// but the bootstrap, and no PE ever holds the whole.
void gather_lines(Bootstrap& bootstrap, std::string_view text,
                  const std::function<void(std::string_view)>& take) {
  const std::size_t limit = std::max(kRoundBytes / bootstrap.size(), kLeastPieceBytes);
  for (std::string all;;) {
    std::string piece(text.substr(0, text.substr(0, limit).rfind('\n') + 1));
    text.remove_prefix(piece.size());
    const std::vector<std::size_t> sizes = bootstrap.allgather(piece.size());
    piece.resize(std::ranges::max(sizes));
    if (piece.empty()) return;
    all.resize(piece.size() * sizes.size());
    bootstrap.allgather(piece.data(), all.data(), piece.size());
    for (std::size_t pe = 0; pe < sizes.size(); ++pe) take({&all[pe * piece.size()], sizes[pe]});
  }
}

}  // namespace

Timeline::Timeline(const std::string& file, Bootstrap& bootstrap, const Node& node,
                   Platform& platform, const Recorder& recorder)
    : bootstrap_(bootstrap),
      node_(node),
      platform_(platform),
      recorder_(recorder),
      path_(resolve(file)) {
  struct Start {
    std::int64_t now_ns;
    std::array<char, 1024> error;
  };
  Start ours{};
  try {
    if (bootstrap_.rank() == 0) const OutputFile trial(path_);
  } catch (const Error& error) {
    std::string_view(error.what()).copy(ours.error.data(), ours.error.size() - 1);
  }
  ours.now_ns = std::int64_t(device::now_ns());
  const Start start = bootstrap_.allgather(ours).front();
  // Every PE gives the cause, since a launcher may show only the first that exits.
  if (start.error.front() != 0) throw Error(start.error.data());
  origin_ns_ = start.now_ns;
  gpu_clock_.first = gpu_clock_.last = measure_gpu_clock(platform_);
  host_clock_.first = host_clock_.last = measure_host_clock(bootstrap_, node_);
}

PeTrace Timeline::make_pe_trace(Recording gpu) const {
  const auto from_host = [&](std::int64_t reading) {
    return std::max<std::int64_t>(host_clock_.convert(reading) - origin_ns_, 1);
  };
  const auto convert = [](Recording recording, auto to_job_time) {
    for (TraceEvent& event : recording.events) {
      event.begin_ns = to_job_time(std::int64_t(event.begin_ns));
      if (event.end_ns != 0) event.end_ns = to_job_time(std::int64_t(event.end_ns));
    }
    return recording;
  };
  return {bootstrap_.rank(),
          bootstrap_.size(),
          convert(recorder_.host_recording(), from_host),
          convert(std::move(gpu),
                  [&](std::int64_t reading) { return from_host(gpu_clock_.convert(reading)); }),
          from_host(std::int64_t(device::now_ns())),
          host_clock_.error() + gpu_clock_.error()};
}

void Timeline::finish(Call call) {
  gpu_clock_.last = measure_gpu_clock(platform_);
  host_clock_.last = measure_host_clock(bootstrap_, node_);
  const PeTrace pe_trace = make_pe_trace(recorder_.gpu_recording());
  if (const std::uint64_t dropped = pe_trace.host.dropped + pe_trace.gpu.dropped) {
    failure::say(
        concat("the trace lacks the last ", dropped, " events; raise ANYSHMEM_TRACE_BUFFER"));
  }

  // The peers need PE 0 in every round, also once its file has failed.
  std::optional<OutputFile> file;
  bool writing = bootstrap_.rank() == 0;
  const auto attempt = [&](auto step) {
    try {
      if (writing) step();
    } catch (const Error& error) {
      writing = false;
      failure::refuse_call(call.name, error.what());
    }
  };
  attempt([&] { file.emplace(path_).write(json_head(bootstrap_.size())); });
  gather_lines(bootstrap_, json_lines(pe_trace),
               [&](std::string_view lines) { attempt([&] { file->write(lines); }); });
  attempt([&] {
    file->write(json_tail());
    file->publish();
  });
  const std::scoped_lock lock(salvaging_);
  written_ = true;
}

void Timeline::salvage() {
  if (::getpid() != process_) return;
  const std::scoped_lock lock(salvaging_);
  if (std::exchange(written_, true)) return;
  std::filesystem::path path = path_;
  path.replace_extension(concat("pe", bootstrap_.rank(), path_.extension().native()));
  const auto write = [&](Recording gpu) {
    OutputFile file(path);
    file.write(json_head(bootstrap_.size()));
    file.write(json_lines(make_pe_trace(std::move(gpu))));
    file.write(json_tail());
    file.publish();
  };
  try {
    write({});  // First without the GPU, which may never answer.
    failure::say(concat("this PE's part of the trace is in ", path.native()));
    if (recorder_.gpu_log() != nullptr) write(recorder_.gpu_recording());
  } catch (const std::exception& error) {
    failure::say(concat("the trace is incomplete: ", error.what()));
  }
}

}  // namespace anyshmem::detail::trace
