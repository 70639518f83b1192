// The three ways to read without writing an entry: under a lease, at a safe time, and by read index.
#include <faultline/models/raft/replica.hpp>

namespace faultline::raft {

void Replica::renew_leases(Progress& peer, const LeaseRenewal& renewal) {
  if (renewal.hybrid_lease <= peer.hybrid_lease) return;
  peer.lease = renewal.lease;
  peer.hybrid_lease = renewal.hybrid_lease;
  if (renewal.hybrid_lease <= own_leases_.hybrid) return;
  own_leases_.extend({get_quorum_value(&Progress::lease, renewal.lease),
                      get_quorum_value(&Progress::hybrid_lease, renewal.hybrid_lease)});
}

void Replica::update_old_leases_expired() {
  if (old_leases_expired_) return;
  old_leases_expired_ =
      environment_.now() >= old_leader_leases_.until && environment_.get_hybrid_time() > old_leader_leases_.hybrid;
}

HybridTime Replica::safe_time() const {
  HybridTime safe = get_committed_safe_time(environment_.get_hybrid_time());
  if (const Entry* entry = get_next_unapplied()) safe = std::min(safe, entry->time - 1);
  return std::max(safe, log().get_time_at(applied_));
}

uint64_t Replica::read_index(uint64_t request) {
  if (!is_serving()) return 0;

  const uint64_t read_id = confirmed_reads_ + read_tokens_.size() + 1;
  read_tokens_.push_back(has_bug("read-index-context-reused") ? request : read_id);
  broadcast_heartbeat();
  confirm_reads();
  return read_id;
}

void Replica::on_read_ack(Progress& peer, uint64_t token) {
  const auto newest = std::find(read_tokens_.rbegin(), read_tokens_.rend(), token);
  peer.acked_read_id = std::max(peer.acked_read_id, confirmed_reads_ + (read_tokens_.rend() - newest));
  confirm_reads();
}

// A majority that answered a heartbeat sent after a read arrived confirms that read, and all that came before it.
void Replica::confirm_reads() {
  const uint64_t confirmed = get_quorum_value(&Progress::acked_read_id, confirmed_reads_ + read_tokens_.size());
  if (confirmed <= confirmed_reads_) return;
  read_tokens_.erase(read_tokens_.begin(), read_tokens_.begin() + static_cast<ptrdiff_t>(confirmed - confirmed_reads_));
  confirmed_reads_ = confirmed;
  environment_.on_transition(Transition::confirmed_read);
}

}  // namespace faultline::raft
