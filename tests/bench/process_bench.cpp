// The CPU time of unmodified Redis, PostgreSQL and etcd in the simulator, and of the same Redis cluster on the real
// kernel. An argument picks the lines that contain it.

#include <fstream>
#include <unistd.h>

#include <faultline/base/cpu_time.hpp>
#include <faultline/process/process.hpp>
#include <faultline/world/tcp/tcp.hpp>

namespace {

using namespace faultline;
using namespace std::string_literals;

// Returns an empty string, and closes `stream`, if the reply has not ended with `ending` within `timeout`.
std::string send_request(std::optional<Stream>& stream, std::string_view request, std::string_view ending,
                         Duration timeout = 500ms) {
  std::string reply;
  stream->write(request, timeout);
  while (!reply.ends_with(ending)) {
    const Stream::Read part = stream->read(1 << 16, timeout);
    if (!part) return stream.reset(), "";
    reply += part.bytes;
  }
  return reply;
}

// A primary, two replicas and three sentinels. A client increments a counter every 100 ms for 60 s.
void build_redis_world(World& world, bool has_failover) {
  for (int index = 1; index <= 3; ++index) {
    ProcessOptions options{.command = {"redis-server", "--protected-mode", "no", "--dir", "/data", "--appendonly",
                                       "yes", "--save", "", "--repl-diskless-sync-delay", "0"}};
    if (index > 1) options.command.insert(options.command.end(), {"--replicaof", "10.0.0.1", "6379"});
    world.add_process(fmt::format("redis{}", index), options);
  }
  for (int index = 1; index <= 3; ++index)
    world.add_process(fmt::format("sentinel{}", index),
                      {.command = {"redis-server", "/data/sentinel.conf", "--sentinel"},
                       .setup = {"sh", "-c",
                                 "printf '%s\\n' 'dir /data' 'sentinel monitor main 10.0.0.1 6379 2' "
                                 "'sentinel down-after-milliseconds main 3000' >/data/sentinel.conf"}});
  if (has_failover) world.faults().at(15s, {FaultKind::kill, NodeId{0}, 20s});
  world.add_client("app", [](Node& node) {
    Tcp tcp(node);
    std::optional<Stream> primary;
    for (; node.now() < 60s; node.sleep(100ms)) {
      if (!primary) {
        std::optional sentinel = tcp.connect(NodeId{3}, 26379, 200ms);
        const std::string reply = send_request(sentinel, "SENTINEL get-master-addr-by-name main\r\n", "6379\r\n");
        if (reply.empty()) continue;
        primary = tcp.connect(NodeId{static_cast<uint32_t>(reply[reply.find("10.0.0.") + 7] - '1')}, 6379, 200ms);
      }
      if (send_request(primary, "INCR counter\r\n", "\r\n").starts_with(':')) node.count("operations");
    }
  });
}

class PostgresClient {
 public:
  PostgresClient(Node& node, NodeId server) {
    for (; !stream_; node.sleep(100ms)) {
      stream_ = Tcp(node).connect(server, 5432, 200ms);
      send_request(stream_, add_length("\0\3\0\0user\0faultline\0database\0postgres\0\0"s), ready_message);
    }
  }
  bool execute(const std::string& statement) {
    return send_request(stream_, 'Q' + add_length(statement + '\0'), ready_message, 5s).starts_with('C');
  }

 private:
  static std::string add_length(const std::string& body) {
    return "\0\0\0"s + static_cast<char>(body.size() + 4) + body;
  }

  static constexpr std::string_view ready_message{"Z\0\0\0\5I", 6};
  std::optional<Stream> stream_;
};

// Two servers and 11 transfers by two-phase commit. One server can lose power during the last.
void build_postgres_world(World& world, bool has_power_loss) {
  const std::string setup =
      "initdb -D /data/pg -A trust --no-locale --no-sync --wal-segsize=1 && echo 'host all all all trust' "
      ">>/data/pg/pg_hba.conf && echo 'CREATE TABLE account(id int PRIMARY KEY, balance int); "
      "INSERT INTO account VALUES (1, 1000)' | postgres --single -D /data/pg postgres";
  for (const char* name : {"db1", "db2"})
    world.add_process(name, {.command = {"postgres", "-D", "/data/pg", "-h", "*", "-k", "", "-B", "4MB", "-N", "10",
                                         "--max_prepared_transactions=10", "--max_files_per_process=64", "--jit=off",
                                         "--recovery_init_sync_method=syncfs"},
                             .setup = {"sh", "-c", setup},
                             .environment = {{"PATH", "/usr/lib/postgresql/15/bin:/usr/bin"}},
                             .node = {.disk = {.atomic_sectors = true}}});
  if (has_power_loss) world.faults().at_point("prepared", {FaultKind::crash, NodeId{0}, 1s}, 11);
  world.add_client("app", [=](Node& node) {
    std::array servers{PostgresClient(node, NodeId{0}), PostgresClient(node, NodeId{1})};
    for (int transfer = 1; transfer <= 11; ++transfer) {
      for (PostgresClient& server : servers)
        server.execute("BEGIN; UPDATE account SET balance = balance + 1 WHERE id = 1; PREPARE TRANSACTION 't'");
      node.point("prepared");
      if (has_power_loss && transfer == 11) servers[0] = PostgresClient(node, NodeId{0});
      for (PostgresClient& server : servers) node.always(server.execute("COMMIT PREPARED 't'"), "commit");
      node.count("operations");
    }
  });
}

// Three members, of which one is down for 20 s. A client writes every 100 ms for 60 s.
void build_etcd_world(World& world) {
  const char* members = "n1=http://10.0.0.1:2380,n2=http://10.0.0.2:2380,n3=http://10.0.0.3:2380";
  world.configure_disks([](DiskOptions& disk) { disk.file_system = FileSystem::ext4; });
  for (int index = 1; index <= 3; ++index) {
    const std::string url = fmt::format("http://10.0.0.{}", index);
    world.add_process(
        fmt::format("etcd{}", index),
        {.command = {"etcd", fmt::format("--name=n{}", index), "--data-dir=/data/etcd",
                     "--listen-peer-urls=" + url + ":2380", "--initial-advertise-peer-urls=" + url + ":2380",
                     "--listen-client-urls=" + url + ":2379", "--advertise-client-urls=" + url + ":2379",
                     "--initial-cluster", members}});
  }
  world.faults().at(13s, {FaultKind::crash, NodeId{0}, 20s});
  world.add_client("app", [](Node& node) {
    constexpr std::string_view body = R"({"key":"YQ==","value":"Yg=="})";
    const std::string request =
        fmt::format("POST /v3/kv/put HTTP/1.1\r\nHost: etcd\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
    Tcp tcp(node);
    std::optional<Stream> member;
    for (node.sleep(3s); node.now() < 63s; node.sleep(100ms)) {
      if (!member) member = tcp.connect(NodeId{static_cast<uint32_t>(node.random_below("member", 3))}, 2379, 200ms);
      if (send_request(member, request, "}").contains("revision")) node.count("operations");
    }
  });
}

int64_t get_resident_megabytes() {
  int64_t size = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> size >> resident_pages;
  return resident_pages * getpagesize() >> 20;
}

// Returns the mean CPU time of a seed, once the setup has run and the boot is recorded.
Duration measure_simulation(std::string_view name, const Setup& setup, uint64_t seed_count) {
  const auto run_seed = [&](uint64_t seed) {
    const RunResult result = simulate(setup, {.seed = seed});
    if (result.verdict != Verdict::ok || result.metrics["operations"] == 0)
      throw std::runtime_error(fmt::format("{}, seed {}: {}: {}", name, seed, result.invariant, result.detail));
    return result.metrics["operations"];
  };
  run_seed(1);
  const int64_t initial_megabytes = get_resident_megabytes();
  const Duration start = get_cpu_time();
  int64_t operation_count = 0;
  for (uint64_t seed = 2; seed < 2 + seed_count; ++seed) operation_count += run_seed(seed);
  const Duration mean = (get_cpu_time() - start) / seed_count;
  fmt::print("{:<44} {:>6} CPU ms a seed, {:>4} operations; memory from {} to {} MB over {} seeds\n", name, mean / 1ms,
             operation_count / seed_count, initial_megabytes, get_resident_megabytes(), seed_count);
  return mean;
}

// The cluster of build_redis_world, without a failover, on loopback ports.
Duration measure_native_redis() {
  const Duration start = get_cpu_time();
  const int status = std::system(R"(
    directory=$(mktemp -d) && cd "$directory" || exit 1
    for index in 1 2 3; do
      mkdir $index
      redis-server --bind 127.0.0.1 --port 1637$index --dir $index --appendonly yes --save '' \
        --repl-diskless-sync-delay 0 $([ $index = 1 ] || echo --replicaof 127.0.0.1 16371) >/dev/null &
      servers="$servers $!"
      printf '%s\n' 'sentinel monitor main 127.0.0.1 16371 2' 'sentinel down-after-milliseconds main 3000' >$index.conf
      redis-server $index.conf --sentinel --bind 127.0.0.1 --port 2637$index >/dev/null &
      servers="$servers $!"
    done
    sleep 1
    redis-cli -p 16371 -r 590 -i 0.1 INCR counter | grep -qx 590
    status=$?
    kill -KILL $servers; wait; rm -rf "$directory"; exit $status)");
  if (status != 0) throw std::runtime_error("the Redis cluster failed on the real kernel; are its ports free?");
  return get_cpu_time() - start;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto is_selected = [&](std::string_view name) { return name.contains(argc > 1 ? argv[1] : ""); };
  const auto measure = [&](std::string_view name, const Setup& setup, uint64_t seed_count) {
    if (is_selected(name)) measure_simulation(name, setup, seed_count);
  };
  measure("Redis, 60 s with a failover", [](World& world) { build_redis_world(world, true); }, 8);
  measure("PostgreSQL, 11 transfers", [](World& world) { build_postgres_world(world, false); }, 24);
  measure("PostgreSQL, 11 transfers and a power loss", [](World& world) { build_postgres_world(world, true); }, 24);
  measure("etcd, 60 s with a crash", build_etcd_world, 3);
  if (!is_selected("real kernel")) return 0;
  const Duration simulated =
      measure_simulation("Redis, 60 s", [](World& world) { build_redis_world(world, false); }, 8);
  const Duration native = measure_native_redis();
  fmt::print("{:<44} {:>6} CPU ms, {:.1f} times as much\n", "Redis, 60 s on the real kernel", native / 1ms,
             static_cast<double>(native.count()) / static_cast<double>(simulated.count()));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
