#pragma once

// The kernel benchmark's workloads on SimGrid at its fastest: raw contexts, 16 KiB stacks, no guards, and the Constant
// network model. SimGrid allows one engine for each process, so call these in a process of their own.

#include <string>
#include <vector>

#include <simgrid/s4u.hpp>

#include <faultline/base/hash.hpp>

namespace faultline::bench::simgrid_peer {

namespace s4u = simgrid::s4u;

inline std::vector<s4u::Host*> start_engine(int hosts) {
  static std::vector<std::string> words{"bench",
                                        "--log=root.thresh:critical",
                                        "--cfg=contexts/factory:raw",
                                        "--cfg=contexts/stack-size:16",
                                        "--cfg=contexts/guard-size:0",
                                        "--cfg=network/model:Constant",
                                        "--cfg=network/latency-factor:0.005"};
  static std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  static const s4u::Engine* const engine = new s4u::Engine(&count, arguments.data());
  (void)engine;
  auto* zone = s4u::create_empty_zone("zone");
  std::vector<s4u::Host*> created;
  created.reserve(hosts);
  for (int i = 0; i < hosts; ++i) created.push_back(zone->create_host("host" + std::to_string(i), 1e9)->seal());
  zone->seal();
  return created;
}

inline void run() { s4u::Engine::get_instance()->run(); }

inline int payload = 0;
constexpr uint64_t payload_bytes = 8;

inline void start_echo(s4u::Host* host, s4u::Mailbox* requests, s4u::Mailbox* replies, int count) {
  s4u::Actor::create("server", host, [=] {
    for (int i = 0; i < count; ++i) replies->put(requests->get<int>(), payload_bytes);
  });
}

// Each of these returns how many messages, runs or wake-ups it did.

inline uint64_t request_and_reply(int calls) {
  const auto hosts = start_engine(2);
  auto* requests = s4u::Mailbox::by_name("requests");
  auto* replies = s4u::Mailbox::by_name("replies");
  start_echo(hosts[0], requests, replies, calls);
  s4u::Actor::create("client", hosts[1], [=] {
    for (int i = 0; i < calls; ++i) {
      requests->put(&payload, payload_bytes);
      replies->get<int>();
    }
  });
  run();
  return uint64_t{2} * calls;
}

inline void start_gathering(const std::vector<s4u::Host*>& hosts, const std::vector<s4u::Mailbox*>& boxes, int rounds) {
  for (size_t i = 1; i < hosts.size(); ++i) start_echo(hosts[i], boxes[i], boxes[0], rounds);
  s4u::Actor::create("client", hosts[0], [&boxes, rounds] {
    for (int round = 0; round < rounds; ++round) {
      for (size_t i = 1; i < boxes.size(); ++i) boxes[i]->put_init(&payload, payload_bytes)->detach();
      // Without the round's timeout, which would only slow it down.
      for (size_t i = 1; i < boxes.size(); ++i) boxes[0]->get<int>();
    }
  });
}

inline uint64_t gather_repeatedly(int servers, int rounds, int runs) {
  const auto hosts = start_engine(servers + 1);
  std::vector<s4u::Mailbox*> boxes;
  boxes.reserve(hosts.size());
  for (const s4u::Host* host : hosts) boxes.push_back(s4u::Mailbox::by_name(host->get_name()));
  for (int i = 0; i < runs; ++i) {
    start_gathering(hosts, boxes, rounds);
    run();
  }
  return uint64_t{2} * servers * rounds * runs;
}

inline uint64_t sleepers(int tasks, int sleeps) {
  const auto hosts = start_engine(1);
  SplitMix64 random(1);
  for (int task = 0; task < tasks; ++task)
    s4u::Actor::create("task", hosts[0], [&random, sleeps] {
      for (int i = 0; i < sleeps; ++i)
        s4u::this_actor::sleep_for(1e-3 + static_cast<double>(random.below(9'000'000)) * 1e-9);
    });
  run();
  return static_cast<uint64_t>(tasks) * sleeps;
}

}  // namespace faultline::bench::simgrid_peer
