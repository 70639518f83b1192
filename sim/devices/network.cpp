#include <faultline/base/error.hpp>
#include <faultline/devices/network.hpp>
#include <faultline/devices/network_interface.hpp>

namespace faultline {
namespace {

constexpr Duration loopback_latency = 10us;

std::string describe_message(const Packet& packet, const ChoicePoint& choice_point) {
  return fmt::format("message {} #{} from {} to {}", packet.label.text, choice_point.occurrence, packet.sender->name,
                     packet.owner->name);
}

[[gnu::noinline]] Duration add_interface_delays(const Packet& packet, Duration arrival_time) {
  arrival_time = saturating_add(arrival_time, packet.sender->get_device<NetworkInterface>().get_queue_delay(
                                                  NetworkInterface::outbound, packet.sent));
  return saturating_add(arrival_time, packet.receiver().get_device<NetworkInterface>().get_queue_delay(
                                          NetworkInterface::inbound, arrival_time));
}

}  // namespace

Network::Link::Link(const LinkOptions& options)
    : latency(options.latency, "link latency"),
      bytes_per_second(options.bytes_per_second),
      loss(Probability::of(options.loss, "loss")),
      duplication(Probability::of(options.duplication, "duplication")) {}

Network::Network(Scheduler& scheduler)
    : scheduler_(scheduler), default_link_({}), has_fast_path_(!scheduler.tracing() && !scheduler.collects_coverage()) {
  call_slots_.reserve(8);
  call_slots_.emplace_back();  // Slot 0 is reserved for messages without a reply.
}

void Network::throw_unknown_node(NodeId node) {
  if (!node) throw InputError("unknown node: the NodeId was never set");
  throw InputError("unknown node: no node has the index {}", node.index);
}

void Network::set_default(const LinkOptions& options) {
  default_link_ = Link(options);
  if (options.bytes_per_second != 0 || options.loss > 0 || options.duplication > 0) disable_fast_path();
}

void Network::set_link(uint64_t endpoint_hash, uint64_t other_endpoint_hash, const LinkOptions& options) {
  const Link link(options);
  links_[hash_pair(endpoint_hash, other_endpoint_hash)] = link;
  links_[hash_pair(other_endpoint_hash, endpoint_hash)] = link;
  disable_fast_path();
}

void Network::set_between_zones(std::string_view zone, std::string_view other_zone, const LinkOptions& options) {
  set_link(~hash_text(zone), ~hash_text(other_zone), options);
  for (const std::string_view name : {zone, other_zone})
    if (!std::ranges::contains(linked_zones_, name)) linked_zones_.emplace_back(name);
}

std::vector<std::string> Network::get_empty_zones() const {
  std::vector<std::string> zones = linked_zones_;
  for (const Actor* actor : scheduler_.actors) std::erase(zones, static_cast<const Machine*>(actor)->zone);
  return zones;
}

void Network::set_between(NodeId node, NodeId other, const LinkOptions& options) {
  set_link(machine(node).name_hash, machine(other).name_hash, options);
}

void Network::set_message_fault_rates(const MessageFaultRates& rates) {
  fault_rates_ = rates;
  // A choice provider or a hook decides about every message, even if all rates are 0.
  const bool is_sampled = (rates.loss + rates.duplication + rates.delay).is_possible();
  const bool is_overridden = scheduler_.choices.has_provider() || rates.hook != nullptr;
  message_faults_until_ = is_sampled || (is_overridden && rates.allowed != 0) ? rates.until : 0ns;
}

void Network::set_connection_reset_rate(Probability probability, Duration until) {
  reset_probability_ = probability;
  resets_until_ = until;
}

bool Network::choose_connection_reset(const Machine& receiver, const Machine& sender) {
  static constexpr ChoiceDescriptor reset{"reset", ChoiceKind::fault, 0b10};
  if (scheduler_.now() >= resets_until_ || &receiver == &sender) return false;
  const ChoicePoint choice_point = scheduler_.choices.next_point(receiver, sender, "tcp-connection");
  if (!scheduler_.choices.choose_bool(choice_point, reset, reset_probability_)) return false;
  scheduler_.count_fault("connection-reset", receiver, [&] {
    return fmt::format("a connection between {} and {} is reset", receiver.name, sender.name);
  });
  return true;
}

Network::CutHandle Network::cut(NodeSet from, NodeSet to, Duration until, bool is_clog) {
  last_cut_end_ = std::max(last_cut_end_, until);
  return cuts_.emplace(until, Cut{std::move(from), std::move(to), is_clog});
}

void Network::end_cut(CutHandle handle) {
  auto entry = cuts_.extract(handle);
  entry.key() = std::min(entry.key(), scheduler_.now());
  cuts_.insert(std::move(entry));
  last_cut_end_ = cuts_.begin()->first;
}

const Network::Link& Network::get_link(const Machine& from, const Machine& to) const {
  if (links_.empty()) return default_link_;
  const auto* link = links_.find(hash_pair(from.name_hash, to.name_hash));
  if (link == nullptr) link = links_.find(hash_pair(~from.zone_hash, ~to.zone_hash));
  return link != nullptr ? **link : default_link_;
}

void Network::transmit(Machine& from, Machine& to, Packet& packet, const Digest& contents) {
  Choices& choices = scheduler_.choices;
  const ChoicePoint choice_point = choices.next_point(from, to, packet.label);
  const Duration now = scheduler_.now();
  scheduler_.digest.add_word(choice_point.key ^ contents.state);
  packet.number = static_cast<uint32_t>(++scheduler_.result.messages);
  if (packet.reply_to.request == 0) packet.reply_to.request = packet.number;
  packet.sender = &from;
  packet.destination = &to;
  packet.sent = now;
  if (has_fast_path_ && now >= message_faults_until_ && &from != &to) [[likely]]
    scheduler_.schedule_new(packet, saturating_add(now, default_link_.latency.sample(choices, choice_point)));
  else
    transmit_slow_path(packet, choice_point, contents.bytes);
  // The kernel of a paused or killed process still sends, but that is not a step of the node's protocol.
  if (from.state == Actor::State::up) scheduler_.reach_step(ProtocolStep::send, from, choice_point);
}

[[gnu::always_inline]] inline void Network::transmit_slow_path(Packet& packet, const ChoicePoint& choice_point,
                                                               uint64_t byte_count) {
  const Machine& from = *packet.sender;
  const Machine& to = packet.receiver();
  if (scheduler_.tracing()) trace_packet(TraceKind::send, packet);
  scheduler_.record_coverage(CoverageEventKind::message, packet.label, from);
  if (&from == &to) return scheduler_.schedule_new(packet, saturating_add(packet.sent, loopback_latency));

  const Link& link = get_link(from, to);
  const Duration latency =
      saturating_multiply(link.latency.sample(scheduler_.choices, choice_point), std::max(from.slowdown, to.slowdown));
  Duration arrival_time = saturating_add(reserve_bandwidth(packet, link, byte_count), latency);
  if (packet.sent < interface_queues_until_) arrival_time = add_interface_delays(packet, arrival_time);
  if (const DeliveryOutcome outcome = choose_outcome(packet, choice_point, link); outcome != delivered)
    return apply_message_fault(packet, choice_point, outcome, arrival_time);
  scheduler_.schedule_new(packet, arrival_time);
}

[[gnu::noinline]] void Network::apply_message_fault(Packet& packet, const ChoicePoint& choice_point,
                                                    DeliveryOutcome outcome, Duration arrival_time) {
  if (outcome == lost) {
    scheduler_.count_message_fault("loss", choice_point, packet.number,
                                   [&] { return describe_message(packet, choice_point) + " is lost"; });
    return drop(packet, "lost");
  }
  MessageFaultHook* hook = scheduler_.now() < fault_rates_.until ? fault_rates_.hook : nullptr;
  const Duration extra_delay = choose_extra_delay(choice_point, hook);
  scheduler_.count_message_fault(
      outcome == duplicated ? Label("duplication") : Label("reordering"), choice_point, packet.number, [&] {
        return fmt::format("{} arrives {} {}", describe_message(packet, choice_point), format_duration(extra_delay),
                           outcome == duplicated ? "later a second time" : "late");
      });
  if (outcome == duplicated) {
    Packet& copy = *packet.clone();
    copy.owner = packet.owner;
    copy.sender = packet.sender;
    copy.destination = packet.destination;
    copy.number = packet.number;
    copy.sent = packet.sent;
    scheduler_.schedule_new(copy, arrival_time);
  }
  scheduler_.schedule_new(packet, saturating_add(arrival_time, extra_delay));
  if (hook != nullptr) hook->on_packet_held(packet, choice_point, arrival_time);
}

// Returns the time at which the last byte of `packet` leaves its sender.
Duration Network::reserve_bandwidth(const Packet& packet, const Link& link, uint64_t byte_count) {
  constexpr uint64_t header_size = 40;
  if (link.bytes_per_second == 0) return packet.sent;
  Duration& busy_until = link_busy_until_[hash_pair(packet.sender->name_hash, packet.owner->name_hash)];
  const Duration transmission_time =
      saturating_multiply(1s, byte_count + header_size) / static_cast<int64_t>(link.bytes_per_second);
  return busy_until = saturating_add(std::max(busy_until, packet.sent), transmission_time);
}

[[gnu::always_inline]] inline Network::DeliveryOutcome Network::choose_outcome(const Packet& packet,
                                                                               const ChoicePoint& choice_point,
                                                                               const Link& link) {
  static constexpr MessageFaultRates no_faults{};
  const MessageFaultRates& rates = scheduler_.now() < message_faults_until_ ? fault_rates_ : no_faults;
  const uint64_t allowed = rates.allowed | uint64_t{link.loss.is_possible()} << lost |
                           uint64_t{link.duplication.is_possible()} << duplicated;
  if (allowed == 0) return delivered;
  const ChoiceDescriptor descriptor{"fate", ChoiceKind::fault, allowed};
  const uint64_t bits = scheduler_.choices.get_random_bits(choice_point, descriptor);
  const Probability loss = link.loss + rates.loss;
  const Probability loss_or_duplication = loss + link.duplication + rates.duplication;
  DeliveryOutcome sampled = delivered;
  if ((loss_or_duplication + rates.delay).is_hit(bits))
    sampled = loss.is_hit(bits) ? lost : loss_or_duplication.is_hit(bits) ? duplicated : delayed;
  if (rates.hook != nullptr) sampled = rates.hook->sample_outcome(packet, choice_point, sampled);
  const uint64_t value = scheduler_.choices.resolve(choice_point, descriptor, delayed, sampled);
  // A choice provider cannot override a link's loss or duplication whose probability is 1.
  if (link.loss.is_certain()) return lost;
  const DeliveryOutcome outcome = (allowed >> value & 1) != 0 ? static_cast<DeliveryOutcome>(value) : delivered;
  return outcome != lost && (link.loss + link.duplication).is_certain() ? duplicated : outcome;
}

Duration Network::choose_extra_delay(const ChoicePoint& choice_point, MessageFaultHook* hook) {
  static constexpr ChoiceDescriptor descriptor{"hold", ChoiceKind::fault_detail};
  constexpr Duration min_delay = 2ms;
  const Duration max_delay = std::max(fault_rates_.max_extra_delay, min_delay * 10);
  Duration sampled =
      sample_log_uniform(scheduler_.choices.get_random_bits(choice_point, descriptor), min_delay, max_delay);
  if (hook != nullptr) sampled = std::clamp(hook->sample_hold(choice_point, sampled), min_delay, max_delay);
  return min_delay + Duration(scheduler_.choices.resolve(choice_point, descriptor, (max_delay - min_delay).count(),
                                                         (sampled - min_delay).count()));
}

bool Network::admit_slow_path(Packet& packet, bool is_request) {
  Machine& to = packet.receiver();
  const Duration now = scheduler_.now();
  const auto reject = [&](const char* reason) {
    drop(packet, reason);
    return false;
  };
  const auto postpone = [&](Duration time) {
    scheduler_.schedule_new(packet, time);
    return false;
  };
  if (packet.owner == &to ? to.state == Actor::State::down : !to.is_powered_on()) {
    const bool is_held = is_request && now < to.hold_requests_until && packet.queued_incarnation == 0;
    return is_held ? postpone(to.hold_requests_until) : reject("receiver down");
  }
  if (packet.queued_incarnation != 0)
    return packet.queued_incarnation == to.incarnation || reject("receiver restarted");

  Duration clogged_until{};
  for (const auto& [until, cut] : cuts_) {
    if (until <= packet.sent || packet.sender == &to) break;
    if (!cut.from.has(packet.sender->id) || !cut.to.has(to.id)) continue;
    ++cut_packet_count_;
    if (!cut.is_clog || until == forever) return reject("partition");
    clogged_until = std::max(clogged_until, until);
  }
  if (clogged_until > now) return postpone(clogged_until);

  if (!is_request || to.cpu.options.service_time == 0ns) return true;
  if (to.cpu.get_queue_delay(now) > to.cpu.options.longest_queue) return reject("queue full");
  packet.queued_incarnation = to.incarnation;
  return postpone(to.cpu.occupy(now, saturating_multiply(to.cpu.options.service_time, to.slowdown)));
}

void Network::drop(Packet& packet, const char* reason) {
  if (scheduler_.tracing()) record_trace(TraceKind::drop, packet, reason);
  delete &packet;
}

[[gnu::noinline]] void Network::trace_packet(TraceKind kind, const Packet& packet) {
  record_trace(kind, packet, packet.print(scheduler_.printer()));
}

void Network::record_trace(TraceKind kind, const Packet& packet, std::string text) {
  const NodeId sender = packet.sender->id;
  const NodeId receiver = packet.owner->id;
  const bool is_send = kind == TraceKind::send;
  scheduler_.record({.kind = kind,
                     .node = is_send ? sender : receiver,
                     .name = packet.label.text,
                     .text = std::move(text),
                     .peer = is_send ? receiver : sender,
                     .message = packet.number,
                     .request = packet.reply_to.request,
                     .tag = packet.is_reply() ? TraceTag::reply : TraceTag::none});
}

}  // namespace faultline
