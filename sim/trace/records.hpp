#pragma once

#include <faultline/kernel/trace.hpp>

// Classifies and formats the records of a trace.
namespace faultline {

// One flag for each record of a trace.
using RecordSet = std::vector<bool>;

// True if `text` contains "key=value" or "key value" with the whole value: "txn=7" does not match "txn=70", nor does
// "key=t0" match "key=t0:(14)".
bool contains_field(std::string_view text, std::string_view key, std::string_view value);

// True for the start or end of an outage, a restart or the verdict.
bool is_fault_or_verdict(const TraceRecord& record);

// True for a packet of an unmodified program, whose type is a label such as "tcp6379.SET" or "udp53.64B.reply".
bool is_program_traffic(const TraceRecord& message);

// Returns the outage that `record` starts, or null.
const Trace::Outage* find_outage(const Trace& trace, const TraceRecord& record);

// Returns the label of `message` in a diagram: its type and the type of its payload, or the value of a one-word reply.
std::string get_message_label(const TraceRecord& message);

// Returns the last verdict record, or null if the run passed.
const TraceRecord* find_verdict(const Trace& trace);

// Formats one line of a text trace: the event number, time, node and action.
std::string format_record(const TraceRecord& record, const Trace& trace);
std::string format_record_action(const TraceRecord& record, const Trace& trace);

// Formats the records of event number `event`, each preceded by a line break.
std::string format_event(const Trace& trace, uint64_t event);

const char* to_string(TraceKind kind);

}  // namespace faultline
