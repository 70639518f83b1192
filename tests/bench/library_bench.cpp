// How the cost of each part of the library grows, in one run and in the sweep that faultline::check makes.
// An argument picks the features whose names contain it.

#include <faultline/faultline.hpp>
#include <faultline/testing/check.hpp>

#include "bench/support/growth.hpp"

namespace {

using namespace faultline;

struct Ping {
  using Reply = int;
  int number;
};
struct Blob {
  std::vector<int> numbers;
};

using Feature = std::function<void(World&, int size)>;

Feature on_one_node(const std::function<void(Node&, int size)>& work) {
  return [=](World& world, int size) { world.add_client("client", [=](Node& node) { work(node, size); }); };
}

Feature repeatedly(const std::function<void(Node&, int occurrence)>& step) {
  return on_one_node([=](Node& node, int size) {
    for (int occurrence = 0; occurrence < size; ++occurrence) step(node, occurrence);
  });
}

NodeId add_echo(World& world, const std::string& name) {
  return world.add_node(name, [](Node& node) { node.serve([](Ping ping) { return ping.number; }); });
}

void calls_under_faults(World& world, int size) {
  const NodeId server = add_echo(world, "server");
  world.faults().random({.until = 1ms * size});
  world.add_client("client", [=](Node& node) {
    for (int i = 0; i < size; ++i) node.call(server, Ping{i}, 20ms);
  });
}

void many_nodes(World& world, int size) {
  auto& servers = world.make<std::vector<NodeId>>();
  for (int i = 0; i < size; ++i) servers.push_back(add_echo(world, fmt::format("server{}", i)));
  world.faults().random();
  world.add_client("client", [&](Node& node) { node.gather(servers, Ping{}, 1s); });
}

void many_clients(World& world, int size) {
  const NodeId server = add_echo(world, "server");
  world.faults().random();
  for (int i = 0; i < size; ++i)
    world.add_client(fmt::format("client{}", i), [=](Node& node) { node.call_until_answered(server, Ping{}); });
}

void large_messages(World& world, int size) {
  const NodeId server = world.add_node("server", [](Node& node) { node.inbox<Blob>(); });
  world.add_client("client", [=](Node& node) {
    for (int i = 0; i < 100; ++i) node.send(server, Blob{std::vector<int>(size)});
  });
}

void many_outages(World& world, int size) {
  const NodeId server = add_echo(world, "server");
  for (int i = 0; i < size; ++i)
    world.faults().at(10ms * i, {i % 2 == 0 ? FaultKind::crash : FaultKind::isolate, server, 5ms});
  world.add_client("client", [=](Node& node) {
    for (int i = 0; i < size; ++i) node.call(server, Ping{i}, 10ms);
  });
}

void quorum_of_tasks(Node& node, int size) {
  std::vector<Task<void>> tasks;
  tasks.reserve(size);
  for (int i = 0; i < size; ++i) tasks.push_back(node.spawn([&] { node.sleep(node.random_duration("nap", 0s, 1s)); }));
  node.wait_quorum(tasks, size / 2 + 1);
}

void pool_of_workers(Node& node, int size) {
  auto& jobs = node.make<Channel<int>>(node);
  for (int i = 0; i < size; ++i)
    node.spawn_daemon([&] {
      while (jobs.receive()) node.sleep(1ms);
    });
  for (int i = 0; i < size * 10; ++i) {
    jobs.send(i);
    node.sleep(1ms);
  }
}

void byte_streams(World& world, int connections, int kilobytes) {
  const NodeId server = world.add_node("server", [](Node& node) {
    auto& listener = node.make<Tcp>(node).listen(80);
    while (const auto stream = listener.accept())
      node.spawn([stream] {
        while (stream->read(4096)) {
        }
      });
  });
  world.add_client("client", [=](Node& node) {
    auto& tcp = node.make<Tcp>(node);
    node.sleep(1ms);
    std::vector<Stream> streams;
    streams.reserve(connections);
    for (int i = 0; i < connections; ++i) streams.push_back(tcp.connect(server, 80));
    for (const Stream& stream : streams)
      for (int i = 0; i < kilobytes; ++i) stream.write(std::string(1024, 'x'));
  });
}

void append_to_log(Node& node, int occurrence) {
  auto& log = node.disk().open_log<int>("log");
  log.append(occurrence);
  if (log.size() > 1000 + static_cast<size_t>(occurrence) / 2) log.drop_front(1);
  log.sync();
}

void append_to_file(Node& node, int /*occurrence*/) {
  File file = node.disk().open("file");
  file.append(std::string(100, 'x'));
  file.sync();
}

void add_file(Node& node, int occurrence) {
  node.disk().open("new").sync();
  node.disk().rename("new", std::to_string(occurrence));
  node.disk().open("new").sync();
  node.disk().rename("new", "manifest");
  node.disk().sync_directory();
}

bench::Growth in_one_run(const std::string& name, int size, const Feature& feature, bool traced = false) {
  return {name, size, [=](int scaled) {
            return [=] {
              Trace trace;
              const RunResult result = simulate(
                  [&](World& world) {
                    world.set_patience(forever);
                    feature(world, scaled);
                  },
                  {.instruments = {.trace = traced ? &trace : nullptr}});
              if (result.verdict != Verdict::ok) throw std::runtime_error(name + ": " + result.detail);
            };
          }};
}

void check_calls(int runs, int calls) {
  const CheckOutcome outcome = run_check({.name = "bench"}, {.runs = static_cast<uint64_t>(runs)}, [=](World& world) {
    calls_under_faults(world, calls);
    world.always(world.node_count() == 2, "both nodes exist");
  });
  if (outcome.kind != CheckOutcome::Kind::passed) throw std::runtime_error(outcome.headline);
}

}  // namespace

int main(int argc, char** argv) try {
  bench::print_growth(
      {in_one_run("calls under random faults", 100'000, calls_under_faults),
       in_one_run("the same, traced", 20'000, calls_under_faults, true),
       in_one_run("nodes", 10'000, many_nodes),
       in_one_run("clients", 2000, many_clients),
       in_one_run("numbers in a message", 20'000, large_messages),
       in_one_run("outages", 10'000, many_outages),
       in_one_run("tasks, one after another", 100'000, repeatedly([](Node& node, int) { node.spawn([] {}).join(); })),
       in_one_run("timeouts that expire", 10'000,
                  repeatedly([](Node& node, int) { node.with_timeout(1ms, [&] { node.sleep(1s); }); })),
       in_one_run("tasks in a quorum", 1000, on_one_node(quorum_of_tasks)),
       in_one_run("workers on a channel, ten items each", 100, on_one_node(pool_of_workers)),
       in_one_run("pending callbacks", 100'000,
                  repeatedly([](Node& node, int occurrence) { node.after(1us * occurrence, [] {}); })),
       in_one_run("distinct probes", 2000, repeatedly([](Node& node, int occurrence) {
                    node.sometimes(true, Label::intern(std::to_string(occurrence)));
                  })),
       in_one_run("synced log records", 100'000, repeatedly(append_to_log)),
       in_one_run("logs", 2000, repeatedly([](Node& node, int occurrence) {
                    node.disk().open_log<int>(std::to_string(occurrence)).sync();
                  })),
       in_one_run("synced file appends", 50'000, repeatedly(append_to_file)),
       in_one_run("files, each with a new manifest", 1000, repeatedly(add_file)),
       in_one_run("kilobytes in a stream", 20'000, [](World& world, int size) { byte_streams(world, 1, size); }),
       in_one_run("open streams", 2000, [](World& world, int size) { byte_streams(world, size, 1); }),
       {"check: runs", 10'000, [](int size) { return [=] { check_calls(size, 20); }; }},
       {"check: calls in each of 100 runs", 2000, [](int size) { return [=] { check_calls(100, size); }; }}},
      argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
