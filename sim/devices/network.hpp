#pragma once

// A datagram network. Each message gets its own latency, so messages are reordered even without faults.
//
// A message can be lost, duplicated or delayed. A cut drops every message that is in flight at any time while the cut
// lasts; a clog delays them until it ends. Cuts are one-way, and any number may overlap. A message whose receiver is
// down is dropped. A node's messages to itself take 10 microseconds and are exempt from faults.

#include <optional>

#include <faultline/devices/machine.hpp>

namespace faultline {

struct LinkOptions {
  Latency latency{200us, 600us, 0.01, 20ms};  // One way.
  uint64_t bytes_per_second = 0;              // For each direction between two nodes; 0 is unlimited.
  // Probabilities that apply for the whole run. Random faults add to them until they heal.
  double loss = 0;
  double duplication = 0;
};

// Identifies the PendingCall that a reply is for. Slot 0 means that no reply is expected.
struct ReturnAddress {
  uint32_t slot = 0;
  uint32_t generation = 0;
  uint32_t index : 31 = 0;  // The position of the receiver among those of one Round.
  uint32_t runs_code : 1 = 0;
  uint32_t request = 0;  // The request's message number, for the trace.
};

// A message in flight. It owns itself. Its `owner` is the receiving machine, or that machine's kernel.
struct Packet : Event {
  Packet(Label message_label, ReturnAddress address, bool may_run_code)
      : Event(nullptr, may_run_code), label(message_label), reply_to(address) {}
  void discard() final { delete this; }
  const Actor* get_sender() const final { return sender; }
  Label get_message_label() const final { return label; }
  virtual Packet* clone() const = 0;
  virtual std::string print(Printer printer) const = 0;
  Machine& receiver() const { return *destination; }
  bool is_reply() const { return reply_to.request != number; }

  Label label;
  ReturnAddress reply_to;
  uint32_t queued_incarnation = 0;  // The receiver's incarnation, once the packet is in its CPU queue.
  uint32_t number = 0;
  Machine* sender = nullptr;
  Machine* destination = nullptr;
  Duration sent{};
};

// The receiver of replies to one or more requests. Replies that arrive after its destruction are dropped.
class PendingCall {
 public:
  PendingCall(Machine& machine, bool runs_code);
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;

  // `reply` points to a value to move from. Returns a fiber to resume, or nullptr.
  virtual Fiber* accept(uint32_t index, void* reply) = 0;

  ReturnAddress address(uint32_t index = 0) const { return {slot_, generation_, index & INT32_MAX, runs_code_}; }

 protected:
  ~PendingCall() { release_slot(); }
  void release_slot();

 private:
  friend Network;
  Network& network_;
  uint32_t slot_;
  uint32_t generation_;
  uint32_t incarnation_;
  bool runs_code_;
};

struct MessageFaultHook;

class Network {
 public:
  explicit Network(Scheduler& scheduler);

  // The most specific setting takes precedence. Each applies to both directions, and throws an InputError if
  // `options` is invalid.
  void set_default(const LinkOptions& options);
  void set_between_zones(std::string_view zone, std::string_view other_zone, const LinkOptions& options);
  void set_between(NodeId node, NodeId other, const LinkOptions& options);

  // The remaining members are for the simulator itself.

  // The zones that were passed to set_between_zones and contain no node.
  std::vector<std::string> get_empty_zones() const;

  // Failure files store these values.
  enum DeliveryOutcome : uint8_t { delivered, lost, duplicated, delayed };
  struct MessageFaultRates {
    uint64_t allowed = 0;  // A bit for each DeliveryOutcome.
    Probability loss;
    Probability duplication;
    Probability delay;
    Duration max_extra_delay{};
    Duration until{};
    MessageFaultHook* hook = nullptr;
  };
  void set_message_fault_rates(const MessageFaultRates& rates);

  // Until the time `until`, each TCP segment that arrives resets its connection with `probability`.
  void set_connection_reset_rate(Probability probability, Duration until);
  bool choose_connection_reset(const Machine& receiver, const Machine& sender);

  // One side of a cut, by node index. `rest` is the membership of all nodes past the end of `members`.
  struct NodeSet {
    bool has(NodeId node) const { return node.index < members.size() ? members[node.index] != 0 : rest; }
    PoolVector<uint8_t> members;
    bool rest = false;
  };
  struct Cut {
    NodeSet from;
    NodeSet to;
    bool is_clog;
  };
  using CutsByEndTime = std::multimap<Duration, Cut, std::greater<>>;
  using CutHandle = CutsByEndTime::iterator;
  CutHandle cut(NodeSet from, NodeSet to, Duration until, bool is_clog);
  // Ends a cut that is not a clog now, and invalidates `handle`.
  void end_cut(CutHandle handle);
  // How often a cut has dropped or held a packet.
  uint64_t get_cut_packet_count() const { return cut_packet_count_; }

  // Throws an InputError if there is no such node.
  Machine& machine(NodeId node) const {
    if (node.index >= scheduler_.actors.size()) throw_unknown_node(node);
    return *static_cast<Machine*>(scheduler_.actors[node.index]);
  }

  // Takes ownership of `packet`, whose `owner` must be set. A fault may kill or pause `from` before this returns.
  void transmit(Machine& from, Machine& to, Packet& packet, const Digest& contents);
  void disable_fast_path() { has_fast_path_ = false; }
  // Until the time `until`, messages queue behind the bulk transfers of their sender's and receiver's NetworkInterface.
  void enable_interface_queues(Duration until) {
    interface_queues_until_ = std::max(interface_queues_until_, until);
    disable_fast_path();
  }

  // Whether `packet` can be received now. If not, the network has deleted or rescheduled it.
  bool admit(Packet& packet, bool is_request) {
    const Machine& to = packet.receiver();
    const bool is_unobstructed =
        to.state == Actor::State::up && packet.sent > last_cut_end_ && to.cpu.options.service_time == 0ns;
    return is_unobstructed || admit_slow_path(packet, is_request);
  }
  void record_receipt(const Packet& packet) {
    packet.receiver().has_received = true;
    if (scheduler_.tracing()) trace_packet(TraceKind::receive, packet);
  }
  void drop(Packet& packet, const char* reason);

  PendingCall* find_pending_call(const Packet& reply) const {
    const CallSlot& slot = call_slots_[reply.reply_to.slot];
    const bool is_pending = slot.generation == reply.reply_to.generation;
    return is_pending && slot.call->incarnation_ == reply.owner->incarnation ? slot.call : nullptr;
  }

 private:
  friend PendingCall;

  struct Link {
    explicit Link(const LinkOptions& options);
    LatencyDistribution latency;
    uint64_t bytes_per_second;
    Probability loss;
    Probability duplication;
  };
  struct CallSlot {
    PendingCall* call = nullptr;
    uint32_t generation = 0;
    uint32_t next_free_slot = 0;
  };

  [[noreturn]] static void throw_unknown_node(NodeId node);
  void set_link(uint64_t endpoint_hash, uint64_t other_endpoint_hash, const LinkOptions& options);
  const Link& get_link(const Machine& from, const Machine& to) const;
  void transmit_slow_path(Packet& packet, const ChoicePoint& choice_point, uint64_t byte_count);
  void apply_message_fault(Packet& packet, const ChoicePoint& choice_point, DeliveryOutcome outcome,
                           Duration arrival_time);
  Duration reserve_bandwidth(const Packet& packet, const Link& link, uint64_t byte_count);
  DeliveryOutcome choose_outcome(const Packet& packet, const ChoicePoint& choice_point, const Link& link);
  Duration choose_extra_delay(const ChoicePoint& choice_point, MessageFaultHook* hook);
  bool admit_slow_path(Packet& packet, bool is_request);
  [[gnu::cold]] void trace_packet(TraceKind kind, const Packet& packet);
  void record_trace(TraceKind kind, const Packet& packet, std::string text);

  Scheduler& scheduler_;
  Link default_link_;
  bool has_fast_path_;  // True while only the default latency applies to every message.
  Duration message_faults_until_{};
  MessageFaultRates fault_rates_;
  Probability reset_probability_;
  Duration resets_until_{};
  Duration interface_queues_until_{};
  PrehashedMap<std::optional<Link>> links_;
  std::vector<std::string> linked_zones_;
  PrehashedMap<Duration> link_busy_until_;
  CutsByEndTime cuts_;
  Duration last_cut_end_ = -1ns;
  uint64_t cut_packet_count_ = 0;
  PoolVector<CallSlot> call_slots_;
  uint32_t first_free_slot_ = 0;
};

// Lets a fault profile replace the sampled values of message faults, until MessageFaultRates::until.
struct MessageFaultHook {
  virtual Network::DeliveryOutcome sample_outcome(const Packet& packet, const ChoicePoint& choice_point,
                                                  Network::DeliveryOutcome sampled) = 0;
  // Must return a delay from 2 ms to MessageFaultRates::max_extra_delay.
  virtual Duration sample_hold(const ChoicePoint& choice_point, Duration sampled) = 0;
  // Called after a delayed or duplicated `packet` has been scheduled. The hook may schedule it earlier.
  virtual void on_packet_held(Packet& packet, const ChoicePoint& choice_point, Duration arrival_without_hold) = 0;

 protected:
  ~MessageFaultHook() = default;
};

inline PendingCall::PendingCall(Machine& machine, bool runs_code)
    : network_(machine.network),
      slot_(network_.first_free_slot_),
      incarnation_(machine.incarnation),
      runs_code_(runs_code) {
  if (slot_ == 0) {
    slot_ = static_cast<uint32_t>(network_.call_slots_.size());
    network_.call_slots_.emplace_back();
  }
  auto& slot = network_.call_slots_[slot_];
  network_.first_free_slot_ = slot.next_free_slot;
  slot.call = this;
  generation_ = slot.generation;
}

inline void PendingCall::release_slot() {
  if (slot_ == 0) return;
  network_.call_slots_[slot_] = {nullptr, generation_ + 1, network_.first_free_slot_};
  network_.first_free_slot_ = std::exchange(slot_, 0);
}

}  // namespace faultline
