#pragma once

#include <faultline/sweep/sweep_record.hpp>
#include <faultline/sweep/triage.hpp>

namespace faultline {

// Keeps one shard's SweepRecord in an output directory, so that the shard can be resumed and merged. It never replaces
// the record of another sweep, or a record of the same sweep with different results.
class SweepStore {
 public:
  // `options` describes the sweep of all shards. A fingerprint of this program is added to `plan`.
  SweepStore(std::string directory, SweepRecord::Plan plan, std::string settings, SweepShard shard,
             const SweepOptions& options, StoredInputs inputs = {});

  // Loads this shard's record from the directory, if it has one. Throws an InputError if that has another plan.
  void resume();
  // Writes the record. Unless this is called, only a sweep that is interrupted or lasts two seconds leaves a file.
  void save();

  // The result includes the runs that the record already had; the arguments of `options.on_progress` do not.
  SweepResult run_remaining_seeds(const ConfiguredScenario& scenario, SweepOptions options);
  void save_result(const SweepResult& result, const std::vector<SavedFailure>& failures);

  // Blocks until each other shard of this LaunchGroup has saved its result, or has left no record for ten seconds.
  void wait_for_launch_group() const;

  const SweepRecord& get_record() const { return record_; }

 private:
  std::string get_file_prefix(uint64_t shard_index) const;
  // Returns the records with the most runs first. A damaged file is skipped unless `throws_if_damaged`.
  std::vector<SweepRecord> read_records(uint64_t shard_index, bool throws_if_damaged = false) const;

  std::string directory_;
  SweepRecord record_;
  uint64_t shard_run_count_;
};

}  // namespace faultline
