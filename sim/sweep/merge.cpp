#include <set>

#include <fmt/ranges.h>

#include <faultline/base/text.hpp>
#include <faultline/sweep/merge.hpp>
#include <faultline/sweep/sweep_record.hpp>

namespace faultline {
namespace {

std::vector<SweepRecord> read_shards(const std::vector<std::string>& paths) {
  std::vector<SweepRecord> records;
  for (const std::string& path : paths) {
    const size_t previous_count = records.size();
    if (!std::filesystem::is_directory(path))
      records.push_back(SweepRecord::read(path));
    else
      for (const auto& entry : std::filesystem::recursive_directory_iterator(path))
        if (SweepRecord::is_record_file(entry)) records.push_back(SweepRecord::read(entry.path()));
    if (records.size() == previous_count)
      throw InputError("{} contains no {} file; `sweep --shard I/N --out DIR` writes one", path,
                       SweepRecord::extension);
  }
  // An unfinished attempt without failures is dropped if another attempt at the same seeds finished.
  const auto get_key = [](const SweepRecord& record) {
    return std::tuple(record.shard.index, record.first_seed, record.plan);
  };
  std::set<decltype(get_key(records[0]))> finished;
  for (const SweepRecord& record : records)
    if (record.state == SweepRecord::State::finished) finished.insert(get_key(record));
  std::erase_if(records, [&](const SweepRecord& record) {
    return record.state != SweepRecord::State::finished && record.totals.failed == 0 &&
           finished.contains(get_key(record));
  });
  std::ranges::sort(records, {}, [](const SweepRecord& record) { return std::tie(record.shard.index, record.path); });
  return records;
}

void require_complete_shard_set(const std::vector<SweepRecord>& records) {
  constexpr size_t max_listed_count = 20;
  const SweepRecord& first = records.front();
  const uint64_t count = first.shard.count;
  std::vector<const SweepRecord*> by_index(count + 1);
  for (const SweepRecord& record : records) {
    auto difference = first.describe_difference(record.plan);
    if (record.shard.count != count)
      difference = fmt::format("the number of shards ({} against {})", count, record.shard.count);
    if (difference) throw InputError("mismatched shards: {} and {} differ in {}", first.path, record.path, *difference);
    if (const SweepRecord* other = std::exchange(by_index[record.shard.index], &record))
      throw InputError("shard {}/{} is duplicated: {} and {}", record.shard.index, count, other->path, record.path);
  }
  std::vector<uint64_t> missing;
  for (uint64_t index = 1; index <= count && missing.size() < max_listed_count; ++index)
    if (by_index[index] == nullptr) missing.push_back(index);
  if (!missing.empty())
    throw InputError("missing {} of {}: {}{}", format_count(count - records.size(), "shard"), count,
                     fmt::join(missing, ", "), count - records.size() > max_listed_count ? " and more" : "");
}

// The records of 0.4.1 have no settings, but their plan has the same options, with a schedule in place of its path.
std::string get_settings(const SweepRecord& record) {
  if (!record.settings.empty()) return record.settings;
  std::vector<std::string> options;
  for (const auto& [key, value] : record.plan) {
    if (key.starts_with("--set "))
      options.push_back(fmt::format("{}={}", key, value));
    else if (key == "--bug" || ((key == "--strategy" || key == "--faults") && value != "random"))
      options.push_back(fmt::format("{} {}", key, key == "--faults" ? "(a schedule)" : value));
  }
  return fmt::to_string(fmt::join(options, " "));
}

void require_equal_inputs(const std::vector<SweepRecord>& records) {
  std::map<std::string, const SweepRecord*> first_readers;
  for (const SweepRecord& record : records)
    for (const auto& [path, fingerprint] : record.inputs.fingerprints)
      if (const SweepRecord& first = *first_readers.emplace(path, &record).first->second;
          first.inputs.fingerprints.at(path) != fingerprint)
        throw InputError("mismatched shards: {} and {} differ in the contents of {}", first.path, record.path, path);
}

}  // namespace

MergedSweep merge_shards(const std::vector<std::string>& paths) {
  const std::vector<SweepRecord> records = read_shards(paths);
  require_complete_shard_set(records);
  require_equal_inputs(records);
  MergedSweep merged{{.scenario = records.front().plan.at("scenario"),
                      .settings = get_settings(records.front()),
                      .first_seed = records.front().first_seed}};
  SweepResult& result = merged.report.result;
  for (const SweepRecord& record : records) {
    const std::string name = fmt::format("Shard {}/{}", record.shard.index, record.shard.count);
    result.elapsed = std::max(result.elapsed, record.elapsed);
    // A single process would have stopped before these seeds.
    if (!record.keep_going && result.totals.failed > 0) {
      if (record.totals.failed > 0) merged.notes.push_back(fmt::format("{} failed too; see {}.", name, record.path));
      continue;
    }
    result.totals.add(record.totals);
    for (const std::string& file_name : record.failure_files) {
      const std::string file = std::filesystem::path(record.path).replace_filename(file_name);
      try {
        merged.report.failures.push_back({FailureReport::read(file), file});
      } catch (const InputError& error) {
        merged.notes.push_back(fmt::format("{} is missing a failure file: {}", name, error.what()));
      }
    }
    if (record.state == SweepRecord::State::finished) continue;
    result.interrupted = true;
    merged.notes.push_back(fmt::format("{} is unfinished after {}; run it again with --resume.", name,
                                       format_count(record.totals.runs, "run")));
  }
  return merged;
}

}  // namespace faultline
