#pragma once

#include <faultline/models/cluster/observer.hpp>
#include <faultline/models/cluster/reporter.hpp>
#include <faultline/models/cluster/rpc_client.hpp>
#include <faultline/models/cluster/tablet.hpp>

namespace faultline::store {

// What a commit protocol adds to a Server. Its constructor registers its message handlers.
class TabletService {
 public:
  virtual ~TabletService() = default;
  // Makes this node's replica of any tablet but the master.
  virtual std::unique_ptr<Tablet> make_tablet(raft::Group& group, master::TabletKind kind) = 0;
  virtual void on_tick() {}
};

// The static configuration of every server.
struct Deployment {
  const ServerOptions& options;
  master::SharedMap initial_map;
  std::vector<std::any> initial_images;                 // By tablet id. A system tablet's is empty.
  std::vector<std::vector<TabletId>> initial_replicas;  // By node index.
  ClusterObserver* observer = nullptr;
  std::function<std::unique_ptr<TabletService>(Server&)> make_service;
};

// One node's process: its tablet replicas, and a gateway for clients. Make it with Node::make, then call start().
class Server {
 public:
  // `deployment` must outlive it. A node that is not among the deployment's servers hosts no tablets.
  Server(Node& own_node, const Deployment& deployment);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  void start();

  // Passes each of the `Messages` to `Kind::handle` of the tablet that its route names; see `accept`.
  template <class Kind, class... Messages>
  void serve() {
    (node.serve([this](Messages&& message, NodeId sender) {
      if (Tablet* tablet = accept(message, sender)) static_cast<Kind*>(tablet)->handle(std::move(message));
    }),
     ...);
  }

  // Returns the local replica that `message` is for, if it can serve. Otherwise moves `message` to the leader or
  // rejects it, and returns null.
  template <class Message>
  Tablet* accept(Message& message, NodeId sender) {
    host.advance_clock(message.route.sender_time);
    Tablet* tablet = find(message.route.tablet);
    if constexpr (requires { Message::is_read; })
      if (tablet != nullptr && tablet->can_serve()) tablet->buggify_leadership_transfer();
    if (tablet != nullptr && tablet->can_serve()) return tablet;
    if (const NodeId leader = redirect_or_reject(tablet, message.route, sender)) node.send(leader, std::move(message));
    return nullptr;
  }

  // Returns the local replica of tablet `id`, or null.
  template <class Kind = Tablet>
  Kind* find(TabletId id) const {
    const raft::Group* group = host.find(id);
    return group != nullptr ? static_cast<Kind*>(&group->machine()) : nullptr;
  }
  const IntrusiveList<Tablet>& tablets() const { return tablets_; }
  IntrusiveList<Tablet>& tablets() { return tablets_; }
  TabletService& service() const { return *service_; }

  // Reserves `count` consecutive numbers, above all earlier ones of any incarnation, and returns the first.
  uint64_t next_sequence_number(size_t count = 1) { return (last_sequence_number_ += count) - count + 1; }
  // True if the process is about to exit, and so applies and serves nothing more.
  bool is_shutting_down() const { return is_shutting_down_; }

  Node& node;
  const ServerOptions& options;
  ClusterObserver& observer;
  IntrusiveList<Tablet, Ticking> ticking_tablets;  // Most tablets of a large cluster have no work in a tick.
  Reporter reporter;
  raft::Host host;
  Router router;
  RpcClient rpc;

 private:
  NodeId redirect_or_reject(const Tablet* tablet, const Route& route, NodeId sender);
  std::unique_ptr<raft::Machine> make_tablet(raft::Group& group);
  void bootstrap_tablets();
  void tick();
  void restart_gracefully();

  const Deployment& deployment_;
  IntrusiveList<Tablet> tablets_;
  uint64_t last_sequence_number_;
  bool is_shutting_down_ = false;
  std::unique_ptr<TabletService> service_;
};

}  // namespace faultline::store
