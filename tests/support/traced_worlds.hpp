#pragma once

// Small worlds with something to see, for the tests of traces and of their pages.

#include <faultline/history/check.hpp>
#include <faultline/world/witness.hpp>
#include <faultline/world/world.hpp>

namespace faultline::test {

struct Store {
  using Reply = bool;
  int txn;
};
struct Beat {
  using Reply = bool;
  int group;
};

// The client stores txn=7 and txn=70 on a, which beats to b. At 2s b is down for a second; at 5s txn 7 fails.
inline void storing_world(World& world) {
  const NodeId b{1};
  const NodeId a = world.add_node("a", [b](Node& node) {
    auto& log = node.disk().open_log<Store>("stored");
    node.show("group 1", "leader, term 1");
    node.every(100ms, [&node, b] { node.call(b, Beat{1}, 50ms, [](const auto& /*reply*/) {}); });
    node.serve([&](Store store) {
      node.show(fmt::format("in doubt txn={}", store.txn), "locks x");
      log.append(store);
      log.sync();
      node.hide(fmt::format("in doubt txn={}", store.txn));
      return true;
    });
  });
  world.add_node("b", [](Node& node) {
    node.show("role", "follower");
    node.serve([](Beat /*beat*/) { return true; });
  });
  world.add_client("client", [a](Node& node) {
    for (const int txn : {7, 70}) node.call(a, Store{txn}, 1s);
    node.sleep(5s);
    node.always(false, "kept", "txn 7 is gone");
  });
  world.faults().at(2s, {FaultKind::crash, b, 1s});
}

inline const std::string awkward_text = "</script><img src=x onerror=alert(1)><!--\"'&;%%\\\xff\n\xef\xbf\xbf é";

struct Awkward {
  std::string describe() const { return awkward_text; }
  int unused;
};

// Every place in which a user's text reaches a trace has markup, quotes and invalid UTF-8.
inline void awkward_world(World& world) {
  const NodeId server =
      world.add_node("s" + awkward_text,
                     [](Node& node) {
                       node.serve([&](Awkward /*message*/) {
                         node.note("{}", awkward_text);
                         node.show(awkward_text, "leader " + awkward_text);
                         node.show_range(awkward_text, {awkward_text, "", awkward_text, awkward_text});
                       });
                     },
                     {.role = awkward_text});
  world.add_client("c" + awkward_text, [server](Node& node) {
    node.send(server, Awkward{});
    node.sleep(2s);
    node.show_witness({awkward_text, awkward_text, {{1, awkward_text, 0s, 1s}}, {{0, 0, awkward_text, awkward_text}}});
    node.always(false, "</script>", "{}", awkward_text);
  });
  world.faults().at(1s, {FaultKind::pause, server, 100ms});
}

// Tablet 1 splits at 1s on both nodes, and then a history shows write skew.
inline void splitting_world(World& world) {
  for (const char* name : {"a", "b"}) {
    world.add_node(name, [](Node& node) {
      node.show_range("tablet 1", {"users", "", "", "all"});
      node.show("tablet 1", node.name() == "a" ? "leader" : "follower");
      node.sleep(1s);
      node.hide_range("tablet 1");
      node.hide("tablet 1");
      node.show_range("tablet 2", {"users", "", "m", "below m"});
      node.show_range("tablet 3", {"users", "m", "", "from m"});
      node.show(node.name() == "a" ? "tablet 2" : "tablet 3", "leader");
    });
  }
  world.run_for(2s);
  world.check_at_end([&world] {
    using history::Value;
    namespace step = history::step;
    history::History history;
    for (const int key : {0, 1})
      history.invoke(key, history::call::txn({step::read(1 - key), step::append(key, 1)}), 1s);
    for (const int key : {0, 1})
      history.ok(key, Value::list(step::read(1 - key, Value::list()), step::append(key, 1)), 1500ms);
    const history::Result result = history::check(history, {.workload = "list-append", .model = "serializable"});
    show_witness(world, history, result);
    world.always(result.valid(), "serializable");
  });
}

// Three events and six records for each call, and a failure after the last.
inline void busy_world(World& world, int calls) {
  std::vector<NodeId> servers;
  for (const char* name : {"s1", "s2", "s3", "s4", "s5"}) {
    servers.push_back(world.add_node(name, [](Node& node) {
      auto& log = node.disk().open_log<Store>("stored");
      node.serve([&log](Store store) {
        log.append(store);
        log.sync();
        return true;
      });
    }));
  }
  world.add_client("client", [servers, calls](Node& node) {
    for (int txn = 0; txn < calls; ++txn) node.call(servers[txn % servers.size()], Store{txn}, 1s);
    node.always(false, "finished");
  });
}

}  // namespace faultline::test
