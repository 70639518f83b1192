#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <faultline/trace/fields.hpp>
#include <faultline/trace/replies.hpp>

namespace faultline {
namespace {

using MessageTypes = std::set<std::string_view>;

bool is_named_reply(const TraceRecord& message) { return message.name.ends_with(".reply"); }

// "tcp6379" for "tcp6379.SET".
std::string_view get_port_name(const TraceRecord& message) {
  return std::string_view(message.name).substr(0, message.name.find('.'));
}

// One pass over a trace, in which messages of `request_types` are never replies.
class ReplyMatcher {
 public:
  // `send_fields` has an element for each send of `trace`.
  ReplyMatcher(const Trace& trace, std::span<const CorrelationFields> send_fields, const MessageTypes& request_types)
      : trace_(trace), request_types_(request_types) {
    replies.reserve(send_fields.size() / 2);
    receives_by_event_.reserve(send_fields.size());
    auto fields = send_fields.begin();
    for (size_t index = 0; const TraceRecord& record : trace.records) {
      if (record.kind == TraceKind::receive) {
        receives_by_event_[record.event] = &record;
        if (record.name.contains('.') && !is_named_reply(record))
          requests_by_port_[{record.peer, get_port_name(record), find_correlation_fields(record.text).from}] =
              record.message;
      } else if (record.kind == TraceKind::sync) {
        if (const TraceRecord* receive = find_receive(record.cause_event)) receives_by_event_[record.event] = receive;
      } else if (record.kind == TraceKind::send) {
        add_send(index, *fields++);
      }
      ++index;
    }
  }

  RequestsByReply replies;

 private:
  const TraceRecord* find_receive(uint64_t event) const {
    const auto found = receives_by_event_.find(event);
    return found == receives_by_event_.end() ? nullptr : found->second;
  }

  // A send is followed by at most its faults and its drop, so the neighboring sends of a broadcast are close.
  bool is_broadcast(size_t index) const {
    constexpr size_t max_distance = 3;
    const TraceRecord& send = trace_.records[index];
    const size_t end = std::min(index + max_distance + 1, trace_.records.size());
    for (size_t other_index = index - std::min(index, max_distance); other_index < end; ++other_index) {
      const TraceRecord& other = trace_.records[other_index];
      if (other.kind == TraceKind::send && other.event == send.event && other.name == send.name &&
          other.peer != send.peer)
        return true;
    }
    return false;
  }

  // Returns the number of the message that send `index` answers, or 0.
  uint64_t take_request(size_t index, const CorrelationFields& fields) {
    const TraceRecord& send = trace_.records[index];
    if (send.tag == TraceTag::reply) return send.request;
    if (is_named_reply(send)) return requests_by_port_[{send.peer, get_port_name(send), fields.to}];
    if (is_program_traffic(send) || request_types_.contains(send.name)) return 0;
    const auto same_id = requests_by_id_.find({send.peer, fields.request_id});
    if (same_id != requests_by_id_.end() && same_id->second->name != send.name) return same_id->second->message;
    const auto same_txn = requests_by_txn_.extract({send.peer, send.node, fields.txn});
    const TraceRecord* receive = find_receive(send.event);
    if (receive != nullptr && receive->node == send.node && receive->peer == send.peer && receive->name != send.name &&
        !replies.contains(receive->message) && !is_broadcast(index))
      return receive->message;
    return same_txn && same_txn.mapped()->name != send.name ? same_txn.mapped()->message : 0;
  }

  void add_send(size_t index, const CorrelationFields& fields) {
    const TraceRecord& send = trace_.records[index];
    if (const uint64_t request = take_request(index, fields); request != 0) {
      replies[send.message] = request;
      return;
    }
    // A forwarded request may be answered by another node than its receiver.
    if (!fields.request_id.empty()) requests_by_id_[{send.node, fields.request_id}] = &send;
    if (!fields.txn.empty()) requests_by_txn_[{send.node, send.peer, fields.txn}] = &send;
  }

  const Trace& trace_;
  const MessageTypes& request_types_;
  std::unordered_map<uint64_t, const TraceRecord*> receives_by_event_;
  std::map<std::tuple<NodeId, std::string_view, std::string_view>, uint64_t> requests_by_port_;
  std::map<std::pair<NodeId, std::string_view>, const TraceRecord*> requests_by_id_;
  std::map<std::tuple<NodeId, NodeId, std::string_view>, const TraceRecord*> requests_by_txn_;
};

// Removes the inferred replies of each pair of types that accounts for under 5% of the messages of both. They merely
// happened to leave with the true reply.
void remove_rare_pairs(const Trace& trace, RequestsByReply& replies) {
  // Each type is represented by its element of `type_counts`. Named replies have none, and are never removed.
  std::unordered_map<std::string_view, size_t> type_counts;
  std::unordered_map<uint64_t, const size_t*> types(2 * replies.size());
  for (const TraceRecord& record : trace.records)
    if (record.kind == TraceKind::send && !is_named_reply(record)) types[record.message] = &++type_counts[record.name];
  std::map<std::pair<const size_t*, const size_t*>, std::vector<uint64_t>> replies_by_pair;
  for (const auto& [reply, request] : replies) replies_by_pair[{types[reply], types[request]}].push_back(reply);
  for (const auto& [pair, messages] : replies_by_pair)
    if (pair.first != nullptr && pair.second != nullptr && 20 * messages.size() < std::min(*pair.first, *pair.second))
      for (const uint64_t message : messages) replies.erase(message);
}

}  // namespace

CorrelationFields find_correlation_fields(std::string_view text) {
  CorrelationFields fields;
  for (const std::string_view field : split_outside_brackets(text)) {
    const std::string_view key = field.substr(0, field.find('='));
    if (key.size() == field.size()) continue;
    if (key == "txn") fields.txn = field;
    if (key == "from") fields.from = field.substr(key.size() + 1);
    if (key == "to") fields.to = field.substr(key.size() + 1);
    if (key == "id" || key == "sequence" || key.ends_with("_id")) fields.request_id = field;
  }
  return fields;
}

RequestsByReply find_replies(const Trace& trace) {
  MessageTypes request_types;
  std::vector<CorrelationFields> send_fields;
  for (const TraceRecord& record : trace.records) {
    if (record.kind != TraceKind::send) continue;
    const bool is_call_reply = record.tag == TraceTag::reply;
    if (is_call_reply) request_types.insert(std::string_view(record.name).substr(0, record.name.rfind('.')));
    send_fields.push_back(is_call_reply && record.request != 0 ? CorrelationFields()
                                                               : find_correlation_fields(record.text));
  }
  // The first pass finds the types that only look like replies now and then.
  const RequestsByReply candidates = ReplyMatcher(trace, send_fields, request_types).replies;
  std::map<std::string_view, int64_t> reply_surplus;
  for (const TraceRecord& record : trace.records)
    if (record.kind == TraceKind::send) reply_surplus[record.name] += candidates.contains(record.message) ? 1 : -1;
  for (const auto& [type, surplus] : reply_surplus)
    if (surplus <= 0) request_types.insert(type);
  RequestsByReply replies = ReplyMatcher(trace, send_fields, request_types).replies;
  remove_rare_pairs(trace, replies);
  return replies;
}

}  // namespace faultline
