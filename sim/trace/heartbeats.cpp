#include <algorithm>
#include <map>
#include <unordered_map>

#include <faultline/trace/heartbeats.hpp>

namespace faultline {
namespace {

// A message that no received message triggered, together with all messages that it caused.
struct Exchange {
  const TraceRecord* first;
  bool idle;
  bool lost = false;
};

// Groups the messages of a trace into exchanges.
class Exchanges {
 public:
  Exchanges(const Trace& trace, const RequestsByReply& replies) : trace_(trace), replies_(replies) {
    by_message.reserve(trace.records.size() / 2);
    for (size_t begin = 0, end = 0; begin < trace.records.size(); begin = end) {
      while (end < trace.records.size() && trace.records[end].event == trace.records[begin].event) ++end;
      add_event(begin, end);
    }
  }

  std::vector<Exchange> all;
  std::unordered_map<uint64_t, size_t> by_message;

 private:
  // A program's system calls take simulated time, so it reacts in later events, which are at most about this far apart.
  static constexpr Duration program_reaction_time = 500us;

  struct RecentActivity {
    std::optional<size_t> exchange;  // Of the last message that the node received.
    Duration reacts_until{};         // Its events up to this time belong to `exchange`.
    Duration works_until{-1};        // Up to this time, a program's packets follow from a side effect.
  };

  static bool has_side_effect(const TraceRecord& record) {
    return record.message == 0 && record.kind != TraceKind::fault;
  }

  void add_send(const TraceRecord& send, std::optional<size_t> cause) {
    if (const auto reply = replies_.find(send.message); reply != replies_.end() && by_message.contains(reply->second))
      cause = by_message[reply->second];
    by_message[send.message] = cause.value_or(all.size());
    if (cause) return;
    const bool follows_work = is_program_traffic(send) && send.time <= activities_[send.node].works_until;
    all.push_back(
        {&send, !follows_work && !trace_.nodes[send.node.index].is_client && !trace_.nodes[send.peer.index].is_client});
  }

  void add_event(size_t begin, size_t end) {
    bool idle = true;
    for (size_t i = begin; i < end; ++i) idle = idle && !has_side_effect(trace_.records[i]);
    const TraceRecord& first = trace_.records[begin];
    RecentActivity& activity = activities_[first.node];
    if (!idle) activity.works_until = saturating_add(first.time, program_reaction_time);
    // A task that a received message wakes runs in an event of its own.
    std::optional<size_t> cause;
    if (first.kind != TraceKind::receive && first.time <= activity.reacts_until) cause = activity.exchange;
    if (cause && !idle) all[*cause].idle = false;
    for (size_t i = begin; i < end; ++i) {
      const TraceRecord& record = trace_.records[i];
      if (record.kind == TraceKind::send) add_send(record, cause);
      const auto own = by_message.find(record.message);
      if (own == by_message.end()) continue;
      Exchange& exchange = all[own->second];
      exchange.idle = exchange.idle && idle;
      exchange.lost = exchange.lost || record.kind == TraceKind::drop;
      if (record.kind != TraceKind::receive) continue;
      activity.exchange = cause = own->second;
      activity.reacts_until = saturating_add(record.time, is_program_traffic(record) ? program_reaction_time : 0ns);
    }
  }

  const Trace& trace_;
  const RequestsByReply& replies_;
  std::map<NodeId, RecentActivity> activities_;
};

// True if `times[last]` is the last of four evenly spaced elements of the sorted `times`. Several timers may share a
// link, so other elements may lie between them; the tolerance then shrinks, since chance matches get likelier.
bool ends_even_sequence(const std::vector<Duration>& times, size_t last) {
  constexpr size_t max_timer_count = 32;
  for (size_t timer_count = 1; timer_count <= std::min(last, max_timer_count); ++timer_count) {
    const Duration period = times[last] - times[last - timer_count];
    const Duration tolerance = period / static_cast<int64_t>(50 * timer_count * timer_count);
    const auto has_time = [&](Duration time) {
      const auto next = std::ranges::lower_bound(times, time - tolerance);
      return next != times.end() && *next <= time + tolerance;
    };
    if (period > 0ns && period <= times[last] / 3 && has_time(times[last] - 2 * period) &&
        has_time(times[last] - 3 * period))
      return true;
  }
  return false;
}

// True if at least a quarter of `exchanges` continue an even sequence. Crashes and other traffic interrupt the rest.
bool is_periodic(const std::vector<Exchange*>& exchanges) {
  std::vector<Duration> times;
  times.reserve(exchanges.size());
  for (const Exchange* exchange : exchanges) times.push_back(exchange->first->time);
  size_t periodic_count = 0;
  for (size_t index = 0; index < times.size() && 4 * periodic_count < times.size(); ++index)
    if (ends_even_sequence(times, index)) ++periodic_count;
  return 4 * periodic_count >= times.size();
}

// Clears Exchange::idle where the type of the first message is mainly used for work. A timer sends such a message only
// to retry it. Either a client's request has caused one that has a request id or a transaction, or under a quarter of
// them begin an idle exchange.
void exclude_retries(const Trace& trace, Exchanges& exchanges) {
  struct Usage {
    size_t send_count = 0;
    size_t idle_count = 0;
    bool serves_clients = false;
  };
  std::unordered_map<std::string, Usage> usage_by_label;
  for (const TraceRecord& record : trace.records) {
    if (record.kind != TraceKind::send) continue;
    const Exchange& exchange = exchanges.all[exchanges.by_message.at(record.message)];
    Usage& usage = usage_by_label[get_message_label(record)];
    ++usage.send_count;
    if (exchange.idle && exchange.first == &record) ++usage.idle_count;
    if (usage.serves_clients || !trace.nodes[exchange.first->node.index].is_client) continue;
    const CorrelationFields fields = find_correlation_fields(record.text);
    usage.serves_clients = !fields.request_id.empty() || !fields.txn.empty();
  }
  for (Exchange& exchange : exchanges.all) {
    if (!exchange.idle) continue;
    const Usage& usage = usage_by_label[get_message_label(*exchange.first)];
    exchange.idle = !usage.serves_clients && 4 * usage.idle_count >= usage.send_count;
  }
}

}  // namespace

RecordSet find_heartbeats(const Trace& trace, const RequestsByReply& replies) {
  Exchanges exchanges(trace, replies);
  std::map<std::tuple<NodeId, NodeId, std::string>, std::vector<Exchange*>> exchanges_by_link;
  for (Exchange& exchange : exchanges.all)
    exchanges_by_link[{exchange.first->node, exchange.first->peer, get_message_label(*exchange.first)}].push_back(
        &exchange);
  constexpr ptrdiff_t min_idle_count = 4;
  for (const auto& [link, link_exchanges] : exchanges_by_link) {
    const bool has_heartbeats =
        std::ranges::count_if(link_exchanges, &Exchange::idle) >= min_idle_count && is_periodic(link_exchanges);
    size_t consecutive_losses = 0;
    for (Exchange* exchange : link_exchanges) {
      if (!exchange->idle) continue;
      consecutive_losses = exchange->lost ? consecutive_losses + 1 : 0;
      exchange->idle = has_heartbeats && consecutive_losses != 1;
    }
  }
  exclude_retries(trace, exchanges);

  RecordSet heartbeats;
  for (const TraceRecord& record : trace.records) {
    const auto exchange = exchanges.by_message.find(record.message);
    heartbeats.push_back(record.kind != TraceKind::fault && exchange != exchanges.by_message.end() &&
                         exchanges.all[exchange->second].idle);
  }
  return heartbeats;
}

}  // namespace faultline
