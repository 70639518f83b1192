#pragma once

#include <faultline/base/parameters.hpp>
#include <faultline/models/sql/session.hpp>
#include <faultline/models/store/cluster.hpp>

namespace faultline::sql {

class ScriptReader;
class ScriptRunner;

// Of a script, or of a file that COPY reads.
inline constexpr size_t max_file_bytes = size_t{2} << 30;

struct DatabaseOptions {
  // Declares and reads protocol, nodes, replicas, zones, tablets, isolation, conflicts and colocation.
  static DatabaseOptions read(Parameters& parameters);

  store::ClusterPlan cluster{.nodes = 3};                         // Without tables.
  store::Isolation isolation = store::Isolation::read_committed;  // Each session's default.
  int tablet_count = 3;                                           // Of a hashed table or index without SPLIT INTO.
  bool is_colocated = false;  // As after CREATE DATABASE ... WITH COLOCATION = true.
};

// The outcome of one statement of a script.
struct Outcome {
  // Returns "FILE:LINE: ERROR SQLSTATE: message". `error` must be set.
  std::string format_error() const;

  std::string file_name;
  int line = 0;  // Of the error, or else of the statement's start.
  Result result;
  std::optional<SqlError> error;
};

// A schema with its committed rows. It exists outside any run, and gives each run its initial state.
class Database {
 public:
  explicit Database(DatabaseOptions options = {});
  ~Database();

  // These three execute statements in one session of a simulated cluster without faults, and so must be called outside
  // a run. A transaction that is still open at the end is rolled back; the session's settings persist.
  // Passes each outcome to `on_outcome`, until that returns false or `reader` is exhausted.
  void run(ScriptReader& reader, const std::function<bool(Outcome)>& on_outcome);
  // Continues after errors, and returns one outcome for each statement.
  std::vector<Outcome> run_script(std::string_view script);
  // Throws an InputError with `file_name`, the line and the SQLSTATE at the first error.
  void load(std::string_view script, const std::string& file_name);

  // Parses and plans one statement for Session::execute. Throws SqlError, with 0A000 for DDL and COPY. The result is
  // valid until the schema changes.
  std::shared_ptr<const PreparedStatement> prepare(std::string_view statement,
                                                   std::span<const Type> parameter_types = {}) const;

  // Returns `options.cluster` with the tables, their indexes and their rows. Its cost does not depend on the row count,
  // except in the first call after a change.
  store::ClusterPlan make_cluster_plan() const;
  // Names the table or index of a tablet with `range`, and its keys: "account [0x0000, 0x5555)".
  std::string describe_tablet(const store::KeyRange& range) const;

  // Reads a file that COPY names. The default resolves `path` in the working directory.
  std::function<std::string(const std::string& path)> read_file;

  struct State;
  const State& get_state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
  std::unique_ptr<ScriptRunner> runner_;
};

}  // namespace faultline::sql
