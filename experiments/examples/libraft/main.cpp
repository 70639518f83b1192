// Canonical's Raft library, unmodified, under crashes and partitions. See docs/porting.md.

#include <faultline/history/check.hpp>
#include <faultline/world/witness.hpp>

#include "server.hpp"

namespace libraft {
namespace {

using namespace faultline;

constexpr int client_count = 3;

// Appends `text`, or reads if it is empty. On failure, returns false and advances `target` to the next server.
bool run_operation(Node& node, const World& world, history::History& operations, const std::vector<NodeId>& servers,
                   size_t& target, const std::string& text) {
  const auto call = text.empty() ? history::call::get("k") : history::call::append("k", text);
  const history::OpId id = operations.invoke(node.id().index, call, world.now());
  const auto reply = node.call(servers[target], Append{text}, 300ms);
  const Append::Outcome outcome = reply ? reply->outcome : Append::Outcome::unknown;
  if (outcome == Append::Outcome::done) {
    operations.ok(id, text.empty() ? history::Value(reply->value) : history::Value(text), world.now());
    return true;
  }
  outcome == Append::Outcome::not_leader ? operations.fail(id, world.now()) : operations.unknown(id, world.now());
  target = (target + 1) % servers.size();
  return false;
}

void add_clients(World& world, const std::vector<NodeId>& servers) {
  auto& operations = world.make<history::History>();
  for (char name = 'a'; name < 'a' + client_count; ++name) {
    world.add_client(fmt::format("client-{}", name), [&, servers, name](Node& node) {
      size_t target = 0;
      for (int count = 0; count < 40; ++count) {
        node.sleep(node.random_duration("pause", 0ms, 300ms));
        run_operation(node, world, operations, servers, target,
                      node.chance("reads", 0.3) ? "" : fmt::format("{}{} ", name, count));
      }
      while (!run_operation(node, world, operations, servers, target, "")) node.sleep(1s);
    });
  }
  world.check_at_end(
      [&] { always_valid(world, "linearizable", operations, history::check(operations, {.workload = "kv"})); });
}

void build(World& world, int server_count, Duration latency, int outages) {
  world.network().set_default({.latency = {latency / 3, latency}});
  auto& values = world.make<std::map<raft_index, std::string>>();
  const auto check_agreement = [&](raft_index index, const std::string& value) {
    const std::string& first = values.try_emplace(index, value).first->second;
    world.always(value == first, "replicas agree", "entry {} gave '{}' before and gives '{}' now", index, first, value);
  };
  const auto& settings =
      world.make<Settings>(Settings{world.next_ids(server_count), world.pick("pre_vote", {false, true}),
                                    world.pick("snapshot_threshold", {1024U, 8U}), check_agreement});
  for (int id = 1; id <= server_count; ++id)
    world.add_node(fmt::format("s{}", id), [&](Node& node) { run_server(node, settings); }, {.role = "server"});
  add_clients(world, settings.servers);
  world.faults().random(
      {.kinds = default_faults + FaultSet{FaultKind::io_error, FaultKind::disk_full} - FaultSet{FaultKind::duplication},
       .until = 6s,
       .most_outages = outages,
       .longest_outage = 3s});
  world.set_patience(2min);
}

Setup prepare(Parameters& parameters) {
  const int servers = parameters.count("servers", 3, 1, 9, "Voting servers");
  const Duration latency =
      parameters.duration("latency", 600us, 1us, 50ms, "The maximum latency of a message without faults");
  const int outages = parameters.count("outages", 8, 0, 1000, "The maximum number of timed outages in a run");
  return [=](World& world) { build(world, servers, latency, outages); };
}

}  // namespace
}  // namespace libraft

int main(int argc, char** argv) {
  return faultline::main(argc, argv,
                         {{.name = "libraft",
                           .summary = "A string replicated by Canonical's Raft library",
                           .prepare = libraft::prepare,
                           .bugs = {{"append-without-sync", "The adapter reports entries as durable before they are"}},
                           .faults_left_out = "duplication, since the library and its clients use TCP"}});
}
