// A session's clock, random numbers, row ids and sequences.

#include <faultline/models/sql/connection.hpp>
#include <faultline/models/sql/parser/errors.hpp>
#include <faultline/models/sql/types/datetime.hpp>

namespace faultline::sql {
namespace {

// Returns nothing past the bounds of `sequence`.
std::optional<int64_t> get_successor(const Sequence& sequence, int64_t value) {
  int64_t next = 0;
  if (__builtin_add_overflow(value, sequence.increment, &next) || next < sequence.min || next > sequence.max)
    return std::nullopt;
  return next;
}

SequenceCache::Range reserve_values(const Sequence& sequence, SequenceState& state) {
  constexpr int64_t min_cache_size = 100;  // YSQL's ysql_sequence_cache_minval.
  constexpr int64_t max_cache_size = 100'000;
  std::optional<int64_t> first = state.is_called ? get_successor(sequence, state.last_value) : state.last_value;
  if (!first && !sequence.is_cyclic)
    throw SqlError(sqlstate::sequence_generator_limit_exceeded, "nextval: reached {} value of sequence \"{}\"",
                   sequence.increment > 0 ? "maximum" : "minimum", sequence.name);
  SequenceCache::Range range{first.value_or(sequence.increment > 0 ? sequence.min : sequence.max), 1};
  state = {range.next_value, true};
  for (; range.count < std::clamp(sequence.cache_size, min_cache_size, max_cache_size); ++range.count) {
    const std::optional<int64_t> next = get_successor(sequence, state.last_value);
    if (!next) break;
    state.last_value = *next;
  }
  return range;
}

}  // namespace

int64_t Connection::get_transaction_timestamp() {
  if (!transaction_timestamp_) transaction_timestamp_ = get_clock_timestamp();
  return *transaction_timestamp_;
}

int64_t Connection::get_clock_timestamp() {
  const store::Server* gateway = storage.get_gateway();
  const Duration time = database_.elapsed_time + (gateway != nullptr ? gateway->node.wall_time() : Clock::epoch);
  return time / 1us + unix_epoch_date * microseconds_per_day;
}

std::array<int64_t, 3> Connection::make_unique_numbers() {
  store::Server* gateway = storage.get_gateway();
  if (gateway == nullptr) return {-1, 0, ++offline_number_};
  return {database_.finished_cluster_count, gateway->node.id().index,
          static_cast<int64_t>(gateway->next_sequence_number())};
}

// One choice seeds the generator, since a shrunk run, whose choices are 0, still needs distinct UUIDs.
uint64_t Connection::draw_random_bits() {
  if (!random_state_) {
    store::Server* gateway = storage.get_gateway();
    random_state_ = gateway != nullptr ? gateway->node.random_below("sql-random", UINT32_MAX) : 0;
    for (const int64_t number : make_unique_numbers()) random_state_ = hash_pair(*random_state_, number);
  }
  return hash_pair(++*random_state_, 0);
}

store::Key Connection::make_row_id(const Relation& relation) {
  const auto [cluster, node, number] = make_unique_numbers();
  return relation.encode_row_id({cluster, node, number});
}

const Sequence& Connection::find_sequence(std::string_view name) {
  if (const auto found = sequences_by_name_.find(name); found != sequences_by_name_.end()) return *found->second;
  const Sequence& sequence = database_.contents.catalog.get_sequence(QualifiedName::parse(name), settings.search_path);
  sequences_by_name_.emplace(name, &sequence);
  return sequence;
}

void Connection::update_sequence(const Sequence& sequence, const std::function<void(SequenceState&)>& change) {
  constexpr int max_attempt_count = 60;
  const store::Key key = SequenceState::make_key(sequence);
  const ObjectId relation = get_sequence_relation().id;
  store::Server* gateway = storage.get_gateway();
  if (gateway == nullptr) {
    SequenceState state = SequenceState::decode(sequence, find_row(offline_contents->get_rows(relation), key));
    change(state);
    return set_sequence_state(*offline_contents, sequence, state);
  }
  if (storage.modified_relations != nullptr) storage.modified_relations->insert(relation);
  for (int attempt = 0; attempt < max_attempt_count; ++attempt) {
    store::Transaction transaction(*gateway, store::Isolation::read_committed, {.stats = &stats.tablets});
    if (const std::optional<store::Rows> rows = transaction.read({key}, store::Lock::update)) {
      SequenceState state = SequenceState::decode(sequence, find_row(*rows, key));
      try {
        change(state);
      } catch (const SqlError&) {
        transaction.abort();
        throw;
      }
      store::RowOperations operations;
      operations.push_back({key, store::Verb::put, state.encode()});
      if (transaction.write(std::move(operations)) && transaction.commit()) return;
    }
    if (transaction.failure() != store::Failure::conflict) break;
    gateway->node.sleep(gateway->node.random_duration("sequence-backoff", 0ms, 2ms * (1 << std::min(attempt, 7))));
  }
  // An unknown outcome only leaves a gap in the sequence.
  throw StorageError(store::Failure::unavailable);
}

int64_t Connection::advance_sequence(std::string_view name) {
  const Sequence& sequence = find_sequence(name);
  require_writable("nextval()");
  SequenceCache::Range& cached = sequence_cache_.ranges[sequence.id];
  if (cached.count == 0) {
    SequenceCache::Range reserved;
    update_sequence(sequence, [&](SequenceState& state) { reserved = reserve_values(sequence, state); });
    cached = reserved;
  }
  const int64_t value = cached.next_value;
  if (--cached.count > 0) cached.next_value += sequence.increment;
  return current_values_[sequence.id] = value;
}

int64_t Connection::get_sequence_value(std::string_view name) {
  const Sequence& sequence = find_sequence(name);
  if (const auto found = current_values_.find(sequence.id); found != current_values_.end()) return found->second;
  throw SqlError(sqlstate::object_not_in_prerequisite_state,
                 "currval of sequence \"{}\" is not yet defined in this session", sequence.name);
}

void Connection::set_sequence_value(std::string_view name, int64_t value, bool is_called) {
  const Sequence& sequence = find_sequence(name);
  require_writable("setval()");
  if (value < sequence.min || value > sequence.max)
    throw SqlError(sqlstate::numeric_value_out_of_range,
                   "setval: value {} is out of bounds for sequence \"{}\" ({}..{})", value, sequence.name, sequence.min,
                   sequence.max);
  update_sequence(sequence, [&](SequenceState& state) { state = {value, is_called}; });
  sequence_cache_.ranges[sequence.id] = {};
  if (is_called) current_values_[sequence.id] = value;
}

void Connection::release_sequences() {
  const std::map<ObjectId, Sequence>& sequences = offline_contents->catalog.sequences;
  for (const auto& [id, range] : std::exchange(sequence_cache_.ranges, {}))
    if (const auto found = sequences.find(id); found != sequences.end() && range.count > 0)
      set_sequence_state(*offline_contents, found->second, {range.next_value - found->second.increment, true});
  sequences_by_name_.clear();
}

}  // namespace faultline::sql
