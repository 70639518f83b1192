#pragma once

#include <faultline/models/cluster/master/reports.hpp>

// Any message may be lost or duplicated. A sender that needs a reply retries until it has one.
namespace faultline::store {

// The first field of every message. In a request, `tablet` is the destination and `origin` the caller. In a reply,
// `tablet` is the sender and `origin` its leader.
struct Route {
  TabletId tablet = 0;
  NodeId origin;
  HybridTime sender_time = 0;
};

// The acknowledgement of a request that has no result.
struct Noted {
  Route route;
};

enum class RejectionReason : uint8_t { not_found, no_leader, not_ready, split };

// The reply of a replica that can neither serve a request nor forward it.
struct Refused {
  Route route;
  RejectionReason reason = RejectionReason::not_found;
};

// To and from the master.

struct FetchMap {
  Route route;
  uint64_t known_version = 0;
};

struct NewMap {
  Route route;
  master::SharedMap map;
};

struct Report {
  Route route;
  master::ServerReport report;
};

// A periodic report that omits idle replicas.
struct IncrementalReport {
  Route route;
  master::ServerReport report;
  master::Omissions omissions;
};

// The master's reply if its view of the omitted replicas differs from the server's.
struct RequestFullReport {
  Route route;
};

struct RequestSplit {
  Route route;
  TabletId tablet = 0;
  Key key;
};

struct RequestDecommission {
  Route route;
  NodeId server;
};

}  // namespace faultline::store
