#include <faultline/devices/network.hpp>
#include <faultline/devices/network_interface.hpp>

namespace faultline {

Duration get_transmission_time(uint64_t byte_count, uint64_t bytes_per_second) {
  return saturating_add(saturating_multiply(1s, byte_count / bytes_per_second),
                        std::chrono::microseconds(byte_count % bytes_per_second * 1'000'000 / bytes_per_second));
}

NetworkInterface::TransferTimes NetworkInterface::start_transfer(NodeId receiver, uint64_t byte_count,
                                                                 Duration min_delay, uint64_t rate_limit,
                                                                 uint64_t bandwidth) {
  auto& peer = machine_.network.machine(receiver).get_device<NetworkInterface>();
  const Duration now = machine_.scheduler.now();
  const uint64_t rate = std::min(rate_limit, bandwidth);
  const Duration start = std::max({now + min_delay, find_idle_time(outbound), peer.find_idle_time(inbound)});
  const Duration duration = get_transmission_time(byte_count, rate);
  const auto transfer = std::make_shared<Transfer>(start, saturating_add(start, duration),
                                                   std::max<Duration>(get_transmission_time(chunk_bytes, rate), 1us),
                                                   get_transmission_time(chunk_bytes, bandwidth));
  transfers_[outbound].push_back(transfer);
  peer.transfers_[inbound].push_back(transfer);
  machine_.network.enable_interface_queues(transfer->end);
  return {start - now, duration};
}

Duration NetworkInterface::find_idle_time(Direction direction) {
  const Duration now = machine_.scheduler.now();
  std::erase_if(transfers_[direction], [now](const auto& transfer) { return transfer->end <= now; });
  return transfers_[direction].empty() ? now : transfers_[direction].back()->end;
}

Duration NetworkInterface::get_queue_delay(Direction direction, Duration time) const {
  for (const auto& transfer : transfers_[direction]) {
    if (time >= transfer->end) continue;
    if (time < transfer->start) break;
    return std::max(transfer->chunk_duration - (time - transfer->start) % transfer->chunk_interval, 0ns);
  }
  return 0ns;
}

void NetworkInterface::on_crash(CrashMode /*mode*/) {
  for (const auto& transfer : transfers_[outbound]) transfer->end = 0ns;
  transfers_[outbound].clear();
}

}  // namespace faultline
