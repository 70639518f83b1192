#include <cerrno>
#include <fstream>
#include <thread>

#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/sweep/sweep_store.hpp>

namespace faultline {
namespace {

// Part of the plan, because seeds that passed with another binary say nothing about this one.
const std::string& get_build_fingerprint() {
  static const std::string fingerprint =
      format_digest(std::hash<std::string>{}(read_file("/proc/self/exe", SIZE_MAX - 1)));
  return fingerprint;
}

// Creates an empty STEM.sweep or STEM.N.sweep exclusively, so that concurrent sweeps get different paths.
std::string reserve_record_path(const std::string& stem) {
  std::filesystem::create_directories(std::filesystem::path(stem).parent_path());
  std::string path = stem + SweepRecord::extension;
  for (int number = 2; !std::ofstream(path, std::ios::noreplace) && errno == EEXIST; ++number)
    path = fmt::format("{}.{}{}", stem, number, SweepRecord::extension);
  return path;
}

}  // namespace

SweepStore::SweepStore(std::string directory, SweepRecord::Plan plan, std::string settings, SweepShard shard,
                       const SweepOptions& options, StoredInputs inputs)
    : directory_(std::move(directory)),
      record_{.plan = std::move(plan),
              .settings = std::move(settings),
              .shard = shard,
              .first_seed = options.first_seed + shard.get_seed_range(options.runs).offset,
              .keep_going = options.keep_going,
              .inputs = std::move(inputs)},
      shard_run_count_(shard.get_seed_range(options.runs).runs) {}

std::string SweepStore::get_file_prefix(uint64_t shard_index) const {
  return fmt::format("{}-{}-of-{}", sanitize_file_name(record_.plan.at("scenario")), shard_index, record_.shard.count);
}

std::vector<SweepRecord> SweepStore::read_records(uint64_t shard_index, bool throws_if_damaged) const {
  const std::string prefix = get_file_prefix(shard_index) + ".";
  std::vector<SweepRecord> records;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory_, ignored)) {
    if (!SweepRecord::is_record_file(entry) || !entry.path().filename().string().starts_with(prefix)) continue;
    try {
      records.push_back(SweepRecord::read(entry.path()));
    } catch (const InputError&) {
      if (throws_if_damaged && entry.exists()) throw;
    }
  }
  std::ranges::sort(records, std::greater{},
                    [](const SweepRecord& record) { return std::pair(record.totals.runs, record.state); });
  return records;
}

void SweepStore::resume() {
  record_.plan["build"] = get_build_fingerprint();
  const std::vector<SweepRecord> records = read_records(record_.shard.index, true);
  if (records.empty()) return;
  const auto match = std::ranges::find(records, record_.plan, &SweepRecord::plan);
  if (match == records.end())
    throw InputError("cannot resume {}: it differs from this sweep in {}; omit --resume to start a new sweep",
                     records.front().path, *records.front().describe_difference(record_.plan));
  const std::string scenario_path =
      std::filesystem::path(record_.inputs.directory) / std::filesystem::path(record_.inputs.scenario_path).filename();
  if (const auto changed_files = match->inputs.find_changed_files(scenario_path); !changed_files.empty())
    throw InputError("cannot resume {}: {} has changed; omit --resume to start a new sweep", match->path,
                     changed_files.front());
  StoredInputs inputs = std::move(record_.inputs);
  inputs.fingerprints.insert(match->inputs.fingerprints.begin(), match->inputs.fingerprints.end());
  record_ = *match;
  record_.inputs = std::move(inputs);
}

void SweepStore::save() {
  record_.plan["build"] = get_build_fingerprint();
  if (record_.path.empty())
    record_.path = reserve_record_path(std::filesystem::path(directory_) / get_file_prefix(record_.shard.index));
  record_.inputs.add_files(std::exchange(record_.totals.input_files, {}));
  record_.write();
}

SweepResult SweepStore::run_remaining_seeds(const ConfiguredScenario& scenario, SweepOptions options) {
  constexpr Duration save_interval = 2s;
  const SweepTotals earlier_totals = record_.totals;
  const Duration earlier_time = record_.elapsed;
  // A sweep that reached its time limit gets the full limit again, for batch schedulers that grant time slices.
  if (options.time_limit != forever && record_.state != SweepRecord::State::finished)
    options.time_limit -= std::min(earlier_time, options.time_limit);
  // Shards with unlimited runs do not partition one seed range, so each is its own origin.
  options.origin =
      record_.first_seed - (shard_run_count_ == UINT64_MAX ? 0 : record_.shard.get_seed_range(options.runs).offset);
  const uint64_t used_seed_count = std::min(earlier_totals.runs + earlier_totals.skipped_seeds, shard_run_count_);
  options.first_seed = record_.first_seed + used_seed_count;
  options.runs = !options.keep_going && earlier_totals.should_stop_sweep() ? 0 : shard_run_count_ - used_seed_count;
  record_.state = SweepRecord::State::running;
  if (!record_.path.empty()) save();

  const auto update_record = [&](const SweepTotals& totals, Duration elapsed) {
    record_.totals = earlier_totals;
    record_.totals.add(totals);
    record_.elapsed = earlier_time + elapsed;
  };
  options.on_progress = [&, on_progress = options.on_progress, last_save_time = 0ns](const SweepTotals& totals,
                                                                                     Duration elapsed) mutable {
    if (on_progress) on_progress(totals, elapsed);
    if (elapsed - last_save_time < save_interval) return;
    last_save_time = elapsed;
    update_record(totals, elapsed);
    save();
  };
  const SweepResult result = sweep(scenario, options);
  update_record(result.totals, result.elapsed);
  // Saved before the failures are shrunk, since a batch scheduler's SIGKILL may arrive meanwhile.
  if (!record_.path.empty() || result.interrupted) save();
  return {record_.totals, record_.elapsed, result.interrupted};
}

void SweepStore::save_result(const SweepResult& result, const std::vector<SavedFailure>& failures) {
  if (record_.path.empty()) return;
  record_.state = result.interrupted ? SweepRecord::State::interrupted : SweepRecord::State::finished;
  record_.totals = result.totals;
  record_.failure_files.clear();
  for (const SavedFailure& saved : failures)
    record_.failure_files.push_back(std::filesystem::path(saved.file).filename());
  save();
  if (result.interrupted) return;
  // A record that is identical to an earlier one is removed, or `merge` would report a duplicated shard.
  const auto is_earlier_duplicate = [&](const SweepRecord& other) {
    return std::pair(other.path.size(), other.path) < std::pair(record_.path.size(), record_.path) &&
           other.plan == record_.plan && other.state == record_.state && other.failure_files == record_.failure_files &&
           other.totals.to_json() == record_.totals.to_json();
  };
  if (std::ranges::any_of(read_records(record_.shard.index), is_earlier_duplicate))
    std::filesystem::remove(record_.path);
}

void SweepStore::wait_for_launch_group() const {
  const auto startup_deadline = std::chrono::steady_clock::now() + 10s;
  const LaunchGroup group = LaunchGroup::from_environment(record_.shard);
  for (uint64_t index = group.first_index; index < group.first_index + group.size; ++index) {
    const auto has_state = [&](SweepRecord::State state) {
      return std::ranges::any_of(read_records(index), [&](const SweepRecord& other) {
        return other.plan == record_.plan && other.state == state;
      });
    };
    // If a running shard dies, mpirun kills this process too, so the loop cannot hang.
    while (index != record_.shard.index && !has_state(SweepRecord::State::finished) &&
           (has_state(SweepRecord::State::running) || std::chrono::steady_clock::now() < startup_deadline))
      std::this_thread::sleep_for(200ms);
  }
}

}  // namespace faultline
