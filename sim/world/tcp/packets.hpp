#pragma once

// The packets of TCP. Each end of a connection has an id that its machine never reuses, so a delayed packet cannot
// reach a later connection.

#include <string>
#include <tuple>

#include <faultline/world/tcp/endpoint.hpp>

namespace faultline::tcp {

// SYN.
struct Connect {
  // SYN-ACK, or a refusal if `from` is 0.
  struct Reply {
    uint64_t to;
    uint64_t from;
  };

  // The digests in failure files cover only these fields.
  auto fields() const { return std::tie(destination.port, from); }
  std::string describe() const;

  Endpoint source;
  Endpoint destination;
  uint64_t from;
};

// Offsets count bytes from the start of the stream, and the FIN counts as one more byte.
struct Segment {
  std::string describe() const;

  uint64_t to;
  uint64_t from;
  uint64_t offset;
  std::string bytes;
  bool fin;
  bool requests_ack;
  uint64_t ack;         // The next offset that the sender of this segment expects.
  uint64_t window_end;  // The first offset that does not fit in its receive buffer.
};

// RST.
struct Reset {
  uint64_t to;
};

// Formats the start of `bytes` for a trace, as `bytes="GET k\r\n" size=7`.
std::string format_payload(std::string_view bytes);

}  // namespace faultline::tcp
