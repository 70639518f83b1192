#pragma once

#include <faultline/models/cluster/master/options.hpp>
#include <faultline/models/raft/host.hpp>
#include <faultline/models/storage/tablet_data.hpp>

namespace faultline::store {

// The same on every server. The defaults are YugabyteDB's wherever it has the setting.
struct ServerOptions {
  raft::HostOptions raft;
  master::Options master;
  StorageOptions storage;
  Duration tick = 500ms;           // The interval of heartbeats, expiry checks and RPC retries.
  Duration rpc_timeout = 10s;      // An RPC fails after this long without a reply.
  uint64_t cold_tablet_bytes = 0;  // Data that no client touches, and that each copy of a row tablet also transfers.
};

}  // namespace faultline::store
