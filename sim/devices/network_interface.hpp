#pragma once

// A node's network interface, as bulk transfers occupy it. A transfer moves in chunks of 1 MiB at the interface's
// bandwidth, with pauses that hold it to its own rate limit. Transfers that share a sender or a receiver run one after
// another. A message that meets a chunk, at its sender or at its receiver, waits until that chunk has passed.
// Messages and transfers of less than one chunk delay nothing.

#include <memory>
#include <vector>

#include <faultline/devices/machine.hpp>

namespace faultline {

class NetworkInterface final : public Device {
 public:
  static constexpr uint64_t chunk_bytes = uint64_t{1} << 20;

  enum Direction : uint8_t { outbound, inbound };
  struct TransferTimes {
    Duration delay;  // Until the transfer starts.
    Duration duration;
  };

  explicit NetworkInterface(Machine& machine) : machine_(machine) {}

  // Reserves both interfaces for `byte_count` bytes to `receiver`, starting after at least `min_delay`. `rate_limit`
  // and `bandwidth` are in bytes per second, and must be positive.
  TransferTimes start_transfer(NodeId receiver, uint64_t byte_count, Duration min_delay, uint64_t rate_limit,
                               uint64_t bandwidth);
  // How long a message that reaches this interface at `time` waits.
  Duration get_queue_delay(Direction direction, Duration time) const;

  // Ends the outbound transfers.
  void on_crash(CrashMode mode) override;

 private:
  struct Transfer {
    Duration start;
    Duration end;
    Duration chunk_interval;
    Duration chunk_duration;
  };

  // Forgets the transfers that have ended, and returns the end of the last one, or the current time.
  Duration find_idle_time(Direction direction);

  Machine& machine_;
  std::array<std::vector<std::shared_ptr<Transfer>>, 2> transfers_;  // By direction, in order of start.
};

// The time that `byte_count` bytes take at `bytes_per_second`, which must be positive, in whole microseconds.
Duration get_transmission_time(uint64_t byte_count, uint64_t bytes_per_second);

}  // namespace faultline
