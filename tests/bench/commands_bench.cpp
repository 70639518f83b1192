// How the cost of each command grows with its input. An argument picks the lines that contain it.

#include <filesystem>
#include <sys/wait.h>
#include <unistd.h>

#include <faultline/base/text.hpp>

#include "bench/support/growth.hpp"

namespace {

using namespace faultline;

// In `line`, $N is the size and `faultline` the program.
void run_line(const std::string& line, int size) {
  const std::string command =
      fmt::format("N={}; faultline() {{ '{}' \"$@\"; }}; {{ {}\n}} >/dev/null", size, FAULTLINE_PROGRAM, line);
  if (const int status = std::system(command.c_str()); !WIFEXITED(status) || WEXITSTATUS(status) > 1)
    throw std::runtime_error(fmt::format("no verdict with N={}: {}\n", size, line));
}

bench::Growth make_command_growth(const std::string& arguments, int size, const std::string& preparation = "true") {
  return {arguments.substr(0, 56), size, [=](int scaled) {
            run_line("rm -rf in in.toml out faultline-out; " + preparation, scaled);
            return [=] { run_line("faultline " + arguments, scaled); };
          }};
}

// Three seeds, so that no one draw of workload and faults decides.
bench::Growth make_scenario_growth(const std::string& name, const std::string& settings, int size) {
  std::string arguments = fmt::format("sweep {} --runs 3 --jobs 1", name);
  for (const auto setting : split(settings, " ")) arguments += fmt::format(" --set {}", setting);
  bench::Growth growth = make_command_growth(arguments, size);
  growth.name = fmt::format("{}: {}", name, settings).substr(0, 56);
  return growth;
}

// `script` is the text of a here-document, in which the shell expands $N and commands.
bench::Growth make_sql_growth(const std::string& name, int size, const std::string& script) {
  bench::Growth growth = make_command_growth("sql in", size, fmt::format("cat >in <<END\n{}\nEND", script));
  growth.name = "sql: " + name;
  return growth;
}

std::vector<bench::Growth> make_sql_features() {
  const std::string tables =
      "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int PRIMARY KEY, a_id int REFERENCES a);"
      "INSERT INTO a SELECT i, i / 3 FROM generate_series(1, $N) i;"
      "INSERT INTO b SELECT i, i * 7 % $N + 1 FROM generate_series(1, $N) i;";
  std::vector<bench::Growth> all{
      make_sql_growth("statements", 1000, "CREATE TABLE t (id int);\n$(seq -f 'INSERT INTO t VALUES (%.0f);' $N)"),
      make_sql_growth("COPY", 10'000, "CREATE TABLE t (id int PRIMARY KEY); COPY t FROM stdin;\n$(seq $N)"),
      make_sql_growth("columns", 150,
                      "CREATE TABLE t ($(seq -s, -f 'c%.0f int DEFAULT 1' $N));"
                      "INSERT INTO t (c1) SELECT generate_series(1, 500); SELECT * FROM t;"),
      make_sql_growth("tables", 50, "$(seq -f 'CREATE TABLE t%.0f (id int PRIMARY KEY);' $N) SELECT * FROM t1;"),
      make_sql_growth("tables, each filled before the next", 15,
                      "$(seq $N | sed 's/.*/CREATE TABLE t& (id int); INSERT INTO t& VALUES (1);/')")};
  for (const char* query :
       {"SELECT * FROM a WHERE n IN (SELECT a_id FROM b)", "SELECT * FROM a WHERE n IN ($(seq -s, $N))",
        "SELECT * FROM a WHERE EXISTS (SELECT FROM b WHERE a_id = a.id)", "SELECT * FROM a JOIN b ON n = a_id",
        "SELECT n, count(DISTINCT id) FROM a GROUP BY n ORDER BY 2, 1", "DELETE FROM b; DELETE FROM a"})
    all.push_back(make_sql_growth(std::string(query).substr(0, 51), 5000, tables + query));
  return all;
}

std::vector<bench::Growth> make_scenario_file_features() {
  const std::string workload = "sweep in/sql/write-skew/fixed.toml --runs 3 --jobs 1 ";
  const std::string copy_examples = fmt::format("cp -r '{}/experiments/examples' in", FAULTLINE_SOURCE_DIR);
  const auto make_growth = [](const std::string& name, const std::string& arguments, int size,
                              const std::string& preparation) {
    bench::Growth growth = make_command_growth(arguments, size, preparation);
    growth.name = name;
    return growth;
  };
  return {
      make_growth("workload: transactions", workload + "--set transactions=$N --set duration=$((N/10))s", 300,
                  copy_examples),
      make_growth("workload: clients", workload + "--set clients=$N --set transactions=$((N*10))", 10, copy_examples),
      make_growth("workload: rows", workload, 1000,
                  copy_examples + R"(; sed -i "s/(1, 20)/(1, $N)/" in/sql/write-skew/*.sql)"),
      make_growth("programs: nodes", "sweep in.toml --runs 3 --jobs 1", 10,
                  R"((echo 'run_for = "10s"'; seq -f '[[node]]
name = "n%.0f"
command = ["sleep", "1d"]' $N) >in.toml)"),
      make_growth(
          "programs: probes in the coverage report", "sweep in.toml --runs 3 --jobs 1", 2000,
          R"(seq -f '{"antithesis_assert": {"assert_type": "sometimes", "message": "p%.0f", "condition": true}}' $N >in
echo '[[client]]
name = "app"
command = ["sh", "-c", "cat in >>$ANTITHESIS_SDK_LOCAL_OUTPUT"]' >in.toml)")};
}

std::vector<bench::Growth> make_features() {
  const std::string long_failure =
      "faultline sweep raft --bug read-before-term-commit --set operations=$N --no-shrink --out in";
  const std::string longer = "transactions=$N duration=$((N/5))s";
  std::vector<bench::Growth> all{
      make_command_growth("sweep 2pc --runs $N", 2000),
      make_command_growth("sweep raft --runs $N --strategy pct", 300),
      make_command_growth("sweep raft --runs $N --strategy guided", 300),
      make_command_growth("sweep 2pc --runs $N --bug commit-before-logging --keep-going --no-shrink --junit out", 2000),
      make_command_growth("merge in", 10,
                          "for i in $(seq $N); do faultline sweep 2pc --runs 1000 --shard $i/$N --out in; done"),
      make_command_growth("replay in/*.json", 400, long_failure),
      make_command_growth("shrink in/*.json --out out", 40, long_failure),
      make_command_growth("explore 2pc --depth 1 --set transactions=$N", 3),
      make_command_growth("run 2pc --faults in --set transactions=$N", 2000,
                          "(echo when,fault,target,for; seq -f '%.0f0ms,crash,p1,1ms' $N) >in"),
      make_command_growth(
          "check in --workload cas-register", 50'000,
          "seq $N | sed 's/.*/0 :invoke :write &\\n0 :ok :write &\\n1 :invoke :read nil\\n1 :ok :read &/' >in"),
      make_command_growth("compare 2pc spanner --set duration=${N}s --out out", 30),
      make_command_growth("compare 2pc spanner --set rate=$N --set duration=30s --out out", 20),
      make_command_growth("compare 2pc spanner --runs $N --set duration=30s --out out", 2),
      make_command_growth("compare 2pc --faults in --set duration=$((N/4))s --out out", 200,
                          "(echo when,fault,target,for; seq -f '%.0fms,crash,p1,1ms' 200 200 $((N*200))) >in"),
      make_command_growth("keys in", 50'000, "(echo id,kind; seq -f '%.0f,same' $N) >in"),
      make_command_growth("locate --by ring --shards 100 $(seq $N)", 2000),
      make_command_growth("experiment movement --set keys=$N --out out", 20'000),
      make_command_growth("experiment commit-protocols --set transactions=$N --out out", 100),
      make_scenario_growth("2pc", "participants=$N width=$N", 10),
      make_scenario_growth("2pc", "clients=$N transactions=$((N*20))", 30),
      make_scenario_growth("raft", "operations=$N", 2000),
      make_scenario_growth("raft", "keys=$N changes=$N", 100),
      make_scenario_growth("raft", "nodes=$N", 10),
      make_scenario_growth("buckets", "operations=$N", 2000),
      make_scenario_growth("buckets", "buckets=$N keys=$N", 400),
      make_scenario_growth("status-tablet", "clients=$N transactions=$((N*70)) keys=$((N*10))", 6),
      make_scenario_growth("status-tablet", "keys=$N workload=bank", 1000),
      make_scenario_growth("rebalance", "tablets=$N change=add-node concurrent_moves=10000", 200),
      make_scenario_growth("split", "most_tablets=$N keys=$((N*10)) transactions=$((N*100))", 10)};
  for (const char* format : {"txt", "jsonl", "html"})
    all.push_back(make_command_growth(fmt::format("run 2pc --trace out.{} --set transactions=$N", format), 500));
  for (const char* name : {"2pc", "3pc", "saga"}) all.push_back(make_scenario_growth(name, "transactions=$N", 5000));
  for (const char* name : {"status-tablet", "cluster", "index", "percolator", "spanner", "cockroach"}) {
    all.push_back(make_scenario_growth(name, longer, 1000));
    all.push_back(make_scenario_growth(name, "tablets=$N", 100));
  }
  all.append_range(make_sql_features());
  all.append_range(make_scenario_file_features());
  return all;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto directory = std::filesystem::temp_directory_path() / fmt::format("faultline-bench-{}", getpid());
  std::filesystem::create_directory(directory);
  std::filesystem::current_path(directory);
  bench::print_growth(make_features(), argc > 1 ? argv[1] : "");
  std::filesystem::remove_all(directory);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
