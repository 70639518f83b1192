#include <algorithm>
#include <array>
#include <cctype>

#include <faultline/base/format.hpp>
#include <faultline/trace/records.hpp>
#include <faultline/values/reflect.hpp>

namespace faultline {
namespace {

// True if `rest` is the remainder of a longer value, as "0" is of "70", ".5s" of "63.5s" and ":(14)" of "t0:(14)".
bool continues_value(std::string_view rest) {
  if (rest.size() > 1 && std::string_view(".:/-").contains(rest.front())) rest.remove_prefix(1);
  return !rest.empty() && (reflect::is_identifier_character(rest.front()) || rest.front() == '(');
}

}  // namespace

bool contains_field(std::string_view text, std::string_view key, std::string_view value) {
  for (size_t index = text.find(key); index != std::string_view::npos; index = text.find(key, index + 1)) {
    const std::string_view rest = text.substr(index + key.size());
    if (index > 0 && reflect::is_identifier_character(text[index - 1])) continue;
    if (!(rest.starts_with('=') || rest.starts_with(' ')) || !rest.substr(1).starts_with(value)) continue;
    if (!continues_value(rest.substr(value.size() + 1))) return true;
  }
  return false;
}

bool is_fault_or_verdict(const TraceRecord& record) {
  if (record.kind == TraceKind::fault) return record.tag != TraceTag::message_fault;
  return record.kind == TraceKind::verdict || record.kind == TraceKind::heal ||
         (record.kind == TraceKind::boot && record.time > 0ns);
}

bool is_program_traffic(const TraceRecord& message) {
  return (message.name.starts_with("tcp") || message.name.starts_with("udp")) && message.name.contains('.');
}

const Trace::Outage* find_outage(const Trace& trace, const TraceRecord& record) {
  if (record.kind != TraceKind::fault) return nullptr;
  for (const auto& outage : std::ranges::equal_range(trace.outages, record.time, {}, &Trace::Outage::start))
    if (outage.kind == record.name && (!record.node || std::ranges::contains(outage.targets, record.node)))
      return &outage;
  return nullptr;
}

std::string get_message_label(const TraceRecord& message) {
  constexpr size_t max_reply_length = 12;
  const std::string& text = message.text;
  if (message.tag == TraceTag::reply) {
    const bool one_word =
        !text.empty() && text.size() <= max_reply_length && std::ranges::all_of(text, reflect::is_identifier_character);
    return one_word ? text : "reply";
  }
  if (!text.contains('{')) return message.name;
  bool is_quoted = false;
  for (size_t brace = 0; brace < text.size(); ++brace) {
    is_quoted = is_quoted != (text[brace] == '"');
    if (is_quoted && text[brace] == '\\') ++brace;
    if (is_quoted || text[brace] != '{') continue;
    size_t start = brace;
    while (start > 0 && reflect::is_identifier_character(text[start - 1])) --start;
    if (start == brace) continue;
    // A log entry's number, as in "3/1:Put{".
    while (start > 0 && std::string_view("0123456789/:").contains(text[start - 1])) --start;
    return (start == 0 ? "" : message.name + " ") + text.substr(start, brace - start);
  }
  return message.name;
}

const TraceRecord* find_verdict(const Trace& trace) {
  const auto found =
      std::ranges::find(trace.records.rbegin(), trace.records.rend(), TraceKind::verdict, &TraceRecord::kind);
  return found == trace.records.rend() ? nullptr : &*found;
}

std::string format_record_action(const TraceRecord& record, const Trace& trace) {
  const std::string& peer = trace.name_of(record.peer);
  const std::string details = record.text.empty() ? "" : " " + record.text;
  switch (record.kind) {
    case TraceKind::boot:
      return "boots";
    case TraceKind::send:
      return fmt::format("-> {}  {}{}", peer, record.name, details);
    case TraceKind::receive:
      return fmt::format("<- {}  {}{}", peer, record.name, details);
    case TraceKind::drop:
      return fmt::format("x- {}  {} dropped: {}", peer, record.name, record.text);
    case TraceKind::write:
      return fmt::format("writes {}:{}", record.name, details);
    case TraceKind::sync:
      return "has synced " + record.name;
    case TraceKind::point:
      return "reaches " + record.name;
    case TraceKind::state:
      return record.text.empty() ? "no longer " + record.name : record.name + ":" + details;
    case TraceKind::fault:
      return "FAULT" + details;
    case TraceKind::heal:
      return record.name + " ends";
    case TraceKind::verdict:
      return fmt::format("{} {}{}", trace.undecided ? "NO VERDICT" : "FAILS", record.name,
                         details.empty() ? "" : ":" + details.substr(0, details.find('\n')));
    default:
      return record.text;
  }
}

std::string format_record(const TraceRecord& record, const Trace& trace) {
  std::string line =
      fmt::format("{:>7} {:>12.6f}s  {:<11} {}", fmt::format("#{}", record.event), to_seconds(record.time),
                  trace.name_of(record.node), format_record_action(record, trace));
  std::ranges::replace_if(line, [](unsigned char character) { return std::iscntrl(character) != 0; }, ' ');
  return line;
}

std::string format_event(const Trace& trace, uint64_t event) {
  std::string lines;
  for (const TraceRecord& record : trace.records)
    if (record.event == event) lines += "\n" + format_record(record, trace);
  return lines.empty() ? "\n(a timer or wake-up that left no trace)" : lines;
}

const char* to_string(TraceKind kind) {
  static constexpr std::array names{"boot",  "send", "receive", "drop",  "write", "sync",
                                    "point", "note", "state",   "fault", "heal",  "verdict"};
  return names.at(static_cast<size_t>(kind));
}

}  // namespace faultline
