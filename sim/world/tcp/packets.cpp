#include <faultline/base/format.hpp>
#include <faultline/world/tcp/packets.hpp>

namespace faultline::tcp {

std::string format_payload(std::string_view bytes) {
  constexpr size_t max_printed_size = 400;
  constexpr std::string_view escaped_bytes{"\"\\\r\n\t\0", 6};
  constexpr std::string_view escape_letters = "\"\\rnt0";
  std::string text;
  for (const char byte : bytes.substr(0, max_printed_size)) {
    if (const size_t index = escaped_bytes.find(byte); index != std::string_view::npos)
      (text += '\\') += escape_letters[index];
    else if (byte < ' ' || byte > '~')
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    else
      text += byte;
  }
  return fmt::format("bytes=\"{}\"{} size={}", text, bytes.size() > max_printed_size ? "..." : "", bytes.size());
}

std::string Connect::describe() const {
  return fmt::format("port={} source_port={} from={}", destination.port, source.port, from);
}

std::string Segment::describe() const {
  return fmt::format("{}{}offset={} ack={} window_end={} to={} from={}",
                     bytes.empty() ? "" : format_payload(bytes) + ' ', fin ? "fin=true " : "", offset, ack, window_end,
                     to, from);
}

}  // namespace faultline::tcp
