#include <faultline/models/raft/log.hpp>

namespace faultline::raft {

const Config& Log::get_config_at(Index index) const {
  size_t position = configs_.size() - 1;
  while (position > 0 && configs_[position].id.index > index) --position;
  return configs_[position];
}

LogId Log::find_last_within(LogId bound) const {
  Index index = std::clamp(bound.index, base_.index, last_.index);
  while (index > base_.index && get_term_at(index) > bound.term) --index;
  return get_id_at(index);
}

[[gnu::noinline]] void Log::update_tail(const Entry& entry) {
  if (entry.index <= last_.index) {
    entries_.resize(entry.index - base_.index - 1);
    while (configs_.back().id.index >= entry.index) configs_.pop_back();
  }
  if (const auto* config = entry.as<Config>()) configs_.push_back(*config);
}

void Log::compact(Index index) {
  if (index <= base_.index) return;
  const auto dropped = static_cast<ptrdiff_t>(index - base_.index);
  base_time_ = get_time_at(index);
  base_ = get_id_at(index);
  entries_.erase(entries_.begin(), entries_.begin() + dropped);
  configs_.erase(configs_.begin(), configs_.begin() + (&get_config_at(index) - configs_.data()));
}

void Log::reset(const Snapshot& snapshot) {
  base_ = last_ = snapshot.last;
  base_time_ = snapshot.time;
  entries_.clear();
  configs_.assign(1, snapshot.config);
}

}  // namespace faultline::raft
