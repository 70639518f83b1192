#include <faultline/process/host/boot_snapshot.hpp>

namespace faultline::process {

BootRecording::~BootRecording() {
  for (const uint64_t segment : segments) host.arena.release_segment(segment);
}

BootSnapshot::BootSnapshot(Host& owner, std::optional<uint64_t> key) : host(owner) {
  if (!key) return;
  const auto found = std::ranges::find(host.recordings, *key, &BootRecording::key);
  if (found == host.recordings.end()) {
    mode_ = Mode::recording;
    recording_ = std::make_shared<BootRecording>(host, *key);
    return;
  }
  mode_ = Mode::replaying;
  recording_ = *found;
  host.recordings.splice(host.recordings.begin(), host.recordings, found);
}

void BootSnapshot::record(std::string_view request, std::string_view reply) {
  recording_->exchanges.push_back({std::hash<std::string_view>()(request), std::string(reply)});
}

const std::string& BootSnapshot::replay(std::string_view request) {
  const size_t index = replayed_exchange_count_++;
  if (index >= recording_->exchanges.size() ||
      recording_->exchanges[index].request_hash != std::hash<std::string_view>()(request))
    throw HostError("its boot differs from the same boot in an earlier run; do not change its files during a sweep");
  return recording_->exchanges[index].reply;
}

std::string BootSnapshot::capture(const std::function<std::string()>& read) {
  if (is_replaying()) return replay("");
  std::string bytes = read();
  if (is_recording()) record("", bytes);
  return bytes;
}

uint64_t BootSnapshot::allocate_segment() {
  if (is_replaying()) return recording_->segments.at(replayed_segment_count_++);
  const uint64_t segment = host.arena.allocate_segment();
  if (is_recording()) recording_->segments.push_back(segment);
  return segment;
}

void BootSnapshot::release_segment(uint64_t offset) {
  host.arena.clear(offset, Arena::segment_size);
  if (recording_ == nullptr || !std::ranges::contains(recording_->segments, offset)) host.arena.release_segment(offset);
}

void BootSnapshot::finish() {
  for (HostProcess& process : processes_) process.flush();
  const Mode mode = std::exchange(mode_, Mode::inactive);
  if (mode == Mode::recording) keep_processes();
  if (mode == Mode::replaying) restore_processes();
}

void BootSnapshot::keep_processes() {
  constexpr size_t max_recording_count = 64;
  for (HostProcess& process : processes_) recording_->processes.emplace_back(host, nullptr).fork_from(process);
  for (const uint64_t segment : recording_->segments)
    for (const auto& [offset, size] : host.arena.find_data_ranges(segment, Arena::segment_size))
      recording_->extents.push_back({segment + offset, host.arena.read(segment + offset, size)});
  host.recordings.push_front(recording_);
  if (host.recordings.size() > max_recording_count) host.recordings.pop_back();
}

void BootSnapshot::restore_processes() {
  if (replayed_exchange_count_ != recording_->exchanges.size()) replay("end");
  for (const Arena::Extent& extent : recording_->extents) host.arena.write(extent.offset, extent.bytes);
  for (auto kept = recording_->processes.begin(); HostProcess& process : processes_) process.fork_from(*kept++);
}

}  // namespace faultline::process
