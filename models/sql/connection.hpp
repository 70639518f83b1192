#pragma once

#include <faultline/models/sql/database_state.hpp>
#include <faultline/models/sql/prepared_statement.hpp>

namespace faultline::sql {

// The implementation of a Session, and of the session that runs scripts, which outlives its clusters.
class Connection final : public StatementEnvironment {
 public:
  // `sequence_cache` may be null. The arguments must outlive it.
  Connection(const Database::State& database, SequenceCache* sequence_cache);

  // connection.cpp

  Result execute(const PreparedStatement& statement, std::span<const Value> parameters = {});
  bool is_in_block() const { return block_ != Block::none; }
  // Throws 25P02 in a failed transaction block.
  void require_usable_block() const;
  // Throws 25006 in a read-only transaction.
  void require_writable(std::string_view command) const;
  // Aborts the store's transaction after an error, and marks an open block as failed.
  void fail();
  void roll_back();
  // Makes the settings those of a new session.
  void reset_settings();
  bool has_deferred_checks() const { return !deferred_checks_.empty(); }

  // environment.cpp

  int64_t get_transaction_timestamp() override;
  int64_t get_clock_timestamp() override;
  uint64_t draw_random_bits() override;
  int64_t advance_sequence(std::string_view name) override;
  int64_t get_sequence_value(std::string_view name) override;
  void set_sequence_value(std::string_view name, int64_t value, bool is_called) override;
  void set_setting(std::string_view name, std::string_view value) override;
  store::Key make_row_id(const Relation& relation) override;
  // Gives the unused cached values back to their sequences, in `offline_contents`. Call it when the catalog may change.
  void release_sequences();

  SessionStats stats;
  Storage storage{stats.tablets};
  Settings settings;

  // These two are set only for scripts. Sequences use `offline_contents` while there is no gateway.
  Contents* offline_contents = nullptr;
  std::function<int64_t()> count_log_entries;  // The committed entries of all tablets.

 private:
  enum class Block : uint8_t { none, open, failed };

  Settings get_default_settings() const;
  SessionContext get_context() {
    return {database_.contents.catalog, settings, storage, *this, deferred_checks_, stats.read_request_count};
  }
  Result dispatch(const PreparedStatement& statement, std::span<const Value> parameters);
  void start_transaction();
  void apply_modes(const PreparedStatement& statement, TransactionMode& mode) const;
  void commit();
  Result run_plan(const PreparedStatement& statement, std::span<const Value> parameters, StatementStats* plan_stats);
  // Call it before changing `settings`.
  void save_settings();

  // explain_analyze.cpp
  std::vector<std::string> explain_analyze(const PreparedStatement& statement, std::span<const Value> parameters);

  // environment.cpp
  const Sequence& find_sequence(std::string_view name);
  // Calls `change` on the state of `sequence`, possibly several times, in a transaction of its own.
  void update_sequence(const Sequence& sequence, const std::function<void(SequenceState&)>& change);
  // Differs in each call, on all gateways and in all clusters of one database.
  std::array<int64_t, 3> make_unique_numbers();

  const Database::State& database_;
  Block block_ = Block::none;
  TransactionMode mode_;
  bool has_run_query_ = false;
  std::optional<Settings> saved_settings_;  // For ROLLBACK.
  DeferredChecks deferred_checks_;
  std::optional<int64_t> transaction_timestamp_;

  SequenceCache own_sequence_cache_;
  SequenceCache& sequence_cache_;
  std::map<std::string, const Sequence*, std::less<>> sequences_by_name_;
  std::map<ObjectId, int64_t> current_values_;
  std::optional<uint64_t> random_state_;
  int64_t offline_number_ = 0;
};

}  // namespace faultline::sql
