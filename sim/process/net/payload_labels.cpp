#include <bit>

#include <faultline/base/format.hpp>
#include <faultline/process/net/payload_labels.hpp>

namespace faultline::process {
namespace {

// Returns the 2 to 16 letters that `bytes` starts with, if a separator follows them; otherwise an empty string.
std::string_view get_leading_word(std::string_view bytes, bool allows_lower_case) {
  constexpr size_t max_word_size = 16;
  const auto is_letter = [&](char byte) {
    return (byte >= 'A' && byte <= 'Z') || (allows_lower_case && byte >= 'a' && byte <= 'z');
  };
  const std::string_view start = bytes.substr(0, max_word_size + 1);
  const auto* end = std::ranges::find_if_not(start, is_letter);
  if (end == start.end() || end - start.begin() < 2 || !std::string_view(" \r\n;\0", 5).contains(*end)) return {};
  return {start.begin(), end};
}

// The command or status of a message of HTTP, Redis, PostgreSQL or a text protocol; otherwise an empty string.
std::string_view get_command(std::string_view bytes, bool is_reply) {
  constexpr size_t postgres_header_size = 5;
  if (bytes.starts_with("HTTP/1.") && bytes.size() > 12) return bytes.substr(9, 3);
  if (bytes.starts_with('+') || bytes.starts_with('-')) return get_leading_word(bytes.substr(1), false);
  if (bytes.starts_with('*')) {
    const size_t first_argument = bytes.find('\n', bytes.find("\r\n$") + 3);
    return is_reply || first_argument > 16 ? "" : get_leading_word(bytes.substr(first_argument + 1), true);
  }
  if (bytes.size() >= postgres_header_size && bytes[0] >= 'A' && bytes[0] <= 'z' && bytes[1] == 0 && bytes[2] == 0) {
    const bool has_command = bytes[0] == (is_reply ? 'C' : 'Q');
    return has_command ? get_leading_word(bytes.substr(postgres_header_size), true) : "";
  }
  return get_leading_word(bytes, !is_reply);
}

std::string get_payload_kind(std::string_view bytes, bool is_reply) {
  const std::string_view command = get_command(bytes, is_reply);
  if (!command.empty() && !command.contains('\0')) return std::string(command);
  return fmt::format("{}B", std::bit_ceil(std::max<size_t>(bytes.size(), 16)));
}

// The ephemeral ports are omitted, since they differ between runs.
Label make_packet_label(std::string_view protocol, uint16_t port, std::string_view kind, bool is_reply) {
  const bool is_ephemeral = port >= tcp::first_ephemeral_port && port <= tcp::last_ephemeral_port;
  return Label::intern(
      fmt::format("{}{}.{}{}", protocol, is_ephemeral ? "" : std::to_string(port), kind, is_reply ? ".reply" : ""));
}

}  // namespace

Label get_segment_label(const tcp::SegmentSummary& segment) {
  using Kind = tcp::SegmentSummary::Kind;
  if (segment.kind == Kind::data)
    return make_packet_label("tcp", segment.server_port, get_payload_kind(segment.bytes, segment.is_from_server),
                             segment.is_from_server);
  if (segment.kind == Kind::ack) return "tcp.ack";
  return make_packet_label("tcp", segment.server_port, segment.kind == Kind::fin ? "fin" : "retransmission", false);
}

Label get_datagram_label(uint16_t source_port, uint16_t destination_port, std::string_view bytes) {
  const bool is_reply = source_port < destination_port && destination_port >= tcp::first_ephemeral_port;
  return make_packet_label("udp", is_reply ? source_port : destination_port, get_payload_kind(bytes, is_reply),
                           is_reply);
}

}  // namespace faultline::process
