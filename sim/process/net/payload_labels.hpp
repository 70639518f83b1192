#pragma once

// Labels for the packets of programs, such as `tcp6379.SET`, `tcp5432.COMMIT.reply` and `tcp2380.64B`.
//
// Choices are keyed by label and counted for each label, so a saved failure survives a change in other traffic. Fault
// profiles prefer rare labels. A label therefore names the server's port, the direction and the kind of payload, and
// nothing that varies from request to request.

#include <faultline/world/tcp/connection.hpp>

namespace faultline::process {

Label get_segment_label(const tcp::SegmentSummary& segment);
Label get_datagram_label(uint16_t source_port, uint16_t destination_port, std::string_view bytes);

}  // namespace faultline::process
