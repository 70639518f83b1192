// SQLite, unmodified, on the simulated disk. See docs/porting.md.

#include <sqlite3.h>

#include "vfs.hpp"

namespace sqlite {
namespace {

using namespace faultline;

struct Settings {
  std::string synchronous;
  std::string journal_mode;
  int commit_count;
};

// The commits that SQLite has acknowledged, in all incarnations. Only the checks read it.
struct CommitHistory {
  int attempt_count = 0;
  std::set<std::string> acknowledged;
};

class Database {
 public:
  explicit Database(Node& node) : node_(node) { attach_to(node); }
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() { sqlite3_close(connection_); }

  // Apart from the constructor, so that the destructor runs if the node dies inside.
  void open() {
    exit_on_io_error(node_.without_unwinding([&] { return sqlite3_open("db", &connection_); }));
  }

  // Returns the first column of every row. After an I/O error, the process exits.
  std::set<std::string> execute(const std::string& sql) {
    std::set<std::string> values;
    const auto collect_row = [](void* output, int /*columns*/, char** row, char** /*names*/) {
      static_cast<std::set<std::string>*>(output)->emplace(row[0] == nullptr ? "" : row[0]);
      return 0;
    };
    const int status =
        node_.without_unwinding([&] { return sqlite3_exec(connection_, sql.c_str(), collect_row, &values, nullptr); });
    exit_on_io_error(status);
    node_.always(status == SQLITE_OK, "the database is intact", "{}", sqlite3_errmsg(connection_));
    return values;
  }

 private:
  void exit_on_io_error(int status) {
    if (status == SQLITE_IOERR || status == SQLITE_FULL || has_read_failed()) node_.exit_unless_ok(IoStatus::io_error);
  }

  Node& node_;
  sqlite3* connection_ = nullptr;
};

void check_database(Node& node, Database& database, const CommitHistory& commits) {
  const std::string integrity = *database.execute("PRAGMA integrity_check(1)").begin();
  node.always(integrity == "ok", "the database is intact", "{}", integrity);
  const std::set<std::string> ids = database.execute("SELECT id FROM items");
  node.always(ids == database.execute("SELECT id FROM receipts"), "a transaction is atomic");
  for (const std::string& id : commits.acknowledged)
    node.always(ids.contains(id), "an acknowledged commit survives", "item {} is missing", id);
}

void run_application(Node& node, const Settings& settings, CommitHistory& commits) {
  node.sometimes(node.disk().exists("db-journal"), "a journal is there at boot");
  node.sometimes(node.disk().exists("db-wal"), "a write-ahead log is there at boot");
  auto& database = node.make<Database>(node);
  database.open();
  // Without shared memory in the VFS, a write-ahead log needs the exclusive mode.
  if (settings.journal_mode == "wal")
    database.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_autocheckpoint = 30");
  // If power failed while the database was created, SQLite can keep this setting from the torn header that it rolls
  // back.
  database.execute("PRAGMA auto_vacuum = NONE");
  database.execute(fmt::format(R"(
      PRAGMA page_size = 1024; PRAGMA temp_store = MEMORY; PRAGMA synchronous = {}; PRAGMA journal_mode = {};
      CREATE TABLE IF NOT EXISTS items(id INTEGER PRIMARY KEY, tag BLOB UNIQUE, body BLOB);
      CREATE TABLE IF NOT EXISTS receipts(id INTEGER PRIMARY KEY))",
                               settings.synchronous, settings.journal_mode));
  check_database(node, database, commits);
  while (commits.attempt_count < settings.commit_count) {
    const int id = ++commits.attempt_count;
    database.execute(fmt::format(R"(
        BEGIN;
        INSERT INTO items VALUES({0}, randomblob(100), randomblob({1}));
        UPDATE items SET body = randomblob({1} / 2) WHERE id = {0} / 2;
        INSERT INTO receipts VALUES({0});
        COMMIT)",
                                 id, node.random_below("size", 3000)));
    commits.acknowledged.insert(std::to_string(id));
    node.sleep(node.random_duration("pause", 0ms, 20ms));
  }
  check_database(node, database, commits);
}

Setup prepare(Parameters& parameters) {
  const std::vector<std::string> levels{"extra", "full", "normal", "off"};
  const std::vector<std::string> modes{"any", "delete", "truncate", "persist", "wal"};
  const std::string& level = levels[parameters.one_of("synchronous", levels, "PRAGMA synchronous")];
  const size_t mode = parameters.one_of("journal_mode", modes, "PRAGMA journal_mode; any draws one for each run");
  const int commit_count = parameters.count("commits", 20, 1, 100'000, "Transactions in a run");
  const bool kills = parameters.flag("kills", false, "Also kill the process while the machine stays up");
  const bool errors = parameters.flag("errors", false, "Also inject I/O errors and fill the disk");
  const FaultSet kinds = FaultSet{FaultKind::crash} + (kills ? FaultSet{FaultKind::kill} : FaultSet{}) +
                         (errors ? FaultSet{FaultKind::io_error, FaultKind::disk_full} : FaultSet{});
  return [=](World& world) {
    const Settings settings{level, modes[mode > 0 ? mode : world.draw("journal_mode", 1, 4)], commit_count};
    auto& commits = world.make<CommitHistory>();
    world.add_node("app", [settings, &commits](Node& node) { run_application(node, settings, commits); });
    world.faults().random({.kinds = kinds, .until = commit_count * 20ms, .longest_outage = 10ms});
  };
}

}  // namespace
}  // namespace sqlite

int main(int argc, char** argv) {
  return faultline::main(argc, argv,
                         {{.name = "sqlite",
                           .summary = "SQLite's commits across power losses",
                           .prepare = sqlite::prepare,
                           .faults_left_out = "all but power loss, since there is one machine"}});
}
