#pragma once

// Everything that varies between runs is a choice. A choice's key consists of an actor, a label, an occurrence number
// and an attribute, so a change to one part of a model does not shift the choices of other parts. The value 0 is always
// the benign one.

#include <bit>
#include <span>
#include <string>

#include <faultline/kernel/actor.hpp>
#include <faultline/kernel/prehashed_map.hpp>

namespace faultline {

class Scheduler;

enum class ChoiceKind : uint8_t {
  fault,         // Whether a fault occurs.
  fault_detail,  // A fault's time, target or duration.
  timing,
  workload,
};

// One occurrence of a send, sync, point or random draw. Several choices, with different attributes, may be made at it.
struct ChoicePoint {
  const Actor* actor;
  const Actor* peer;  // The receiver of a message; otherwise `actor`.
  Label label;
  uint64_t occurrence;  // From 1.
  uint64_t key;
};

// Describes one choice at a ChoicePoint.
struct ChoiceDescriptor {
  Label attribute;
  ChoiceKind kind;
  uint64_t alternatives = 0;  // A bit for each value that an exhaustive search should try.
};

// A choice's name as failure files store it.
struct ChoiceName {
  std::string node;
  std::string peer;
  std::string label;
  std::string attribute;
  uint64_t occurrence = 1;

  uint64_t key() const;
  std::string describe() const;
};

struct Choice {
  const ChoicePoint& choice_point;
  const ChoiceDescriptor& descriptor;
  uint64_t max_value;
  uint64_t sampled_value;  // The value that the seed yields.

  uint64_t key() const { return choice_point.key ^ descriptor.attribute.hash; }
  ChoiceName name() const;
};

// Supplies the value of each choice of a run, in order to record, replay, shrink or search.
class ChoiceProvider {
 public:
  virtual ~ChoiceProvider() = default;
  // Called before any other method. `scheduler` lives until the end of the run.
  virtual void attach(Scheduler& /*scheduler*/) {}
  // The result is clamped to `choice.max_value`.
  virtual uint64_t choose(const Choice& choice) = 0;
  // The most recently chosen fault will not be injected, because too many nodes are down or its target is exempt.
  virtual void on_fault_suppressed() {}
  // Choices identify an outage's targets by their indexes in `targets`.
  virtual void set_outage_targets(std::span<const Actor* const> /*targets*/) {}
  // Called by World::visit. Returns whether the run should continue.
  virtual bool visit(uint64_t /*fingerprint*/) { return true; }
};

// After `event` events, the run continues with `seed`, so that several runs can share a prefix.
// A first reseed point at event 0 takes effect before the setup function.
struct ReseedPoint {
  uint64_t event;
  uint64_t seed;

  bool operator==(const ReseedPoint&) const = default;
};

// A fixed-point probability, so that no run depends on floating point.
class Probability {
 public:
  constexpr Probability() = default;
  // Throws an InputError that names `label` unless `probability` is from 0 to 1.
  static Probability of(double probability, const char* label) {
    if (!(probability >= 0 && probability <= 1)) throw_out_of_range(probability, label);
    return Probability(static_cast<uint64_t>(static_cast<int64_t>(probability * scale)));
  }
  static constexpr Probability one_in(uint64_t count) { return Probability(scale / count); }

  constexpr bool is_hit(uint64_t bits) const { return (bits & (scale - 1)) < threshold_; }
  constexpr bool is_possible() const { return threshold_ != 0; }
  constexpr bool is_certain() const { return threshold_ >= scale; }
  constexpr Probability operator+(Probability other) const { return Probability(threshold_ + other.threshold_); }
  constexpr Probability operator/(uint64_t divisor) const { return Probability(threshold_ / divisor); }
  constexpr double probability() const { return static_cast<double>(threshold_) / scale; }

 private:
  static constexpr uint64_t scale = uint64_t{1} << 32;
  explicit constexpr Probability(uint64_t threshold) : threshold_(threshold) {}
  [[noreturn]] static void throw_out_of_range(double probability, const char* label);

  uint64_t threshold_ = 0;
};

class Choices {
 public:
  Choices(uint64_t seed, ChoiceProvider* choice_provider)
      : seed_(hash_pair(seed, 0)), choice_provider_(choice_provider) {}

  void reseed(uint64_t seed) { seed_ = hash_pair(seed, 0); }

  static constexpr uint64_t stream_key(uint64_t actor, uint64_t peer, uint64_t label) {
    return actor + std::rotl(peer, 21) + std::rotl(label, 42);
  }

  static constexpr uint64_t choice_point_key(uint64_t stream, uint64_t occurrence) {
    return stream + occurrence * golden_gamma;
  }
  static constexpr uint64_t get_stream_key(const ChoicePoint& choice_point) {
    return choice_point.key - choice_point_key(0, choice_point.occurrence);
  }

  ChoicePoint next_point(const Actor& actor, const Actor& peer, Label label) {
    const uint64_t stream = stream_key(actor.name_hash, peer.name_hash, label.hash);
    const uint64_t occurrence = ++occurrence_counts_[stream];
    return {&actor, &peer, label, occurrence, choice_point_key(stream, occurrence)};
  }
  ChoicePoint next_point(const Actor& actor, Label label) { return next_point(actor, actor, label); }
  // For a caller that counts occurrences itself, independently of a model's use of the same label.
  static ChoicePoint make_choice_point(const Actor& actor, Label label, uint64_t occurrence) {
    return {&actor, &actor, label, occurrence,
            choice_point_key(stream_key(actor.name_hash, actor.name_hash, label.hash), occurrence)};
  }

  // The seed's random bits for one choice. Derive a sampled value from them and pass it to `resolve`.
  uint64_t get_random_bits(const ChoicePoint& choice_point, const ChoiceDescriptor& descriptor) const {
    return mix64(choice_point.key ^ descriptor.attribute.hash ^ seed_);
  }

  // Random bits that are not recorded as a choice. They set the distribution of later choices, such as the loss rate.
  uint64_t get_profile_bits(uint64_t key) const { return mix64(key + seed_); }

  uint64_t resolve(const ChoicePoint& choice_point, const ChoiceDescriptor& descriptor, uint64_t max_value,
                   uint64_t sampled_value) {
    if (choice_provider_ == nullptr) [[likely]]
      return sampled_value;
    return query_provider(choice_point, descriptor, max_value, sampled_value);
  }

  // Returns a uniformly distributed value from 0 to `max_value` inclusive.
  uint64_t choose_uniform(const ChoicePoint& choice_point, const ChoiceDescriptor& descriptor, uint64_t max_value) {
    const uint64_t random = get_random_bits(choice_point, descriptor);
    return resolve(choice_point, descriptor, max_value,
                   max_value == UINT64_MAX ? random : reduce_to_range(random, max_value + 1));
  }

  bool choose_bool(const ChoicePoint& choice_point, const ChoiceDescriptor& descriptor, Probability chance) {
    return resolve(choice_point, descriptor, 1, chance.is_hit(get_random_bits(choice_point, descriptor)) ? 1 : 0) != 0;
  }

  void suppress_fault() {
    if (has_provider()) choice_provider_->on_fault_suppressed();
  }
  void set_outage_targets(std::span<const Actor* const> targets) {
    if (has_provider()) choice_provider_->set_outage_targets(targets);
  }

  // A run without a provider may skip a `resolve` that is known to return 0. It must not skip a `next_point`, or its
  // replay would number later occurrences differently.
  bool has_provider() const { return choice_provider_ != nullptr; }
  bool visit(uint64_t fingerprint) { return choice_provider_ == nullptr || choice_provider_->visit(fingerprint); }

 private:
  uint64_t query_provider(ChoicePoint choice_point, const ChoiceDescriptor& descriptor, uint64_t max_value,
                          uint64_t sampled_value);

  uint64_t seed_;
  ChoiceProvider* choice_provider_;
  PrehashedMap<uint64_t> occurrence_counts_;
};

}  // namespace faultline
