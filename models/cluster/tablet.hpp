#pragma once

#include <faultline/kernel/intrusive_list.hpp>
#include <faultline/models/cluster/router.hpp>
#include <faultline/models/storage/versioned_rows.hpp>

namespace faultline::store {

class Server;

// Base class of one replica of a tablet of any kind. It handles leadership, membership and the master's orders.
class Tablet : public raft::Machine,
               public IntrusiveListHook<Tablet>,
               public IntrusiveListHook<struct Ticking>,
               public IntrusiveListHook<struct Reporting>,
               public Pooled {
 public:
  Tablet(Server& server, raft::Group& group);
  ~Tablet() override;

  TabletId id() const { return group_.id(); }
  const raft::Replica& replica() const { return group_.replica(); }
  // True if it holds the leader lease and may answer requests from its own state.
  bool can_serve() const;
  bool is_sealed() const { return is_sealed_; }
  virtual bool has_split() const { return false; }
  // True if it holds no transaction's locks or record.
  virtual bool is_idle() const { return true; }
  // The committed rows; null for a tablet without a key range.
  virtual const VersionedRows* rows() const { return nullptr; }

  void apply(const raft::Entry& entry) final;
  void on_serving() final;
  void on_woken() final;
  uint64_t get_transfer_bytes(const raft::Snapshot& snapshot) const final;
  // Returns false if it needs no further tick until `enable_ticks` is called.
  bool tick();
  // In some runs, occasionally transfers the leadership, so that a read meets a leader elected after its snapshot was
  // taken. Server::accept calls it for a message type that declares `is_read`.
  void buggify_leadership_transfer();
  void execute_order(const master::Order& order);
  // Returns true if later reports would repeat this one, until the group wakes or `enable_ticks` is called.
  bool append_report(master::ServerReport& report);

 protected:
  virtual void apply_entry(const raft::Entry& entry) = 0;
  // Called once in each term that this replica leads, when it may first propose.
  virtual void on_leader_ready() {}
  virtual void on_tick() = 0;
  virtual bool has_background_work() const { return true; }
  virtual void fill_report(master::TabletReport& /*report*/) {}
  virtual void propose_split(const master::Order& /*order*/) {}
  void enable_ticks() {
    if (!IntrusiveListHook<Ticking>::is_linked()) start_ticks();
  }

  template <class Message>
  void reply(NodeId to, Message&& message) {
    router_.reply(to, id(), std::forward<Message>(message));
  }

  Server& server_;
  Node& node_;
  Router& router_;
  raft::Group& group_;
  bool is_sealed_ = false;  // This leader has proposed a split, and so proposes and serves nothing more.

 private:
  void start_ticks();
  void move_toward(const raft::Nodes& target_voters);
};

}  // namespace faultline::store
