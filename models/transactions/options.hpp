#pragma once

#include <faultline/models/cluster/options.hpp>

namespace faultline::store {

// What a statement does when it meets a conflicting lock: wait for the holder, or resolve the conflict by priority.
enum class Conflicts : uint8_t { wait, fail };

// The settings of the servers and of their commit protocol.
struct Options : ServerOptions {
  Conflicts conflicts = Conflicts::wait;
  // A transaction without heartbeats is aborted after this long. 0 selects Protocol::transaction_timeout.
  Duration transaction_timeout{};
  Duration status_poll_interval = 5s;  // How often a replica checks the transactions whose intents it holds.
  Duration latch_timeout = 1s;         // How long a statement waits for an earlier write of its keys to replicate.
  Duration compaction_delay = 1s;      // From a split until the children compact the files that they share.
  uint32_t max_statement_retries = 60;
  uint32_t page_row_count = 1024;

  // CPU time in addition to the node's own for each message. Every replica pays for a write, and again for its apply.
  Duration cpu_per_row_read{};
  Duration cpu_per_row_written{};
};

}  // namespace faultline::store
