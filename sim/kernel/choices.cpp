#include <algorithm>

#include <faultline/base/error.hpp>
#include <faultline/kernel/choices.hpp>

namespace faultline {

uint64_t ChoiceName::key() const {
  const uint64_t stream = Choices::stream_key(hash_text(node), hash_text(peer.empty() ? node : peer), hash_text(label));
  return Choices::choice_point_key(stream, occurrence) ^ hash_text(attribute);
}

std::string ChoiceName::describe() const {
  return fmt::format("{}{}{} {}#{} {}", node, peer.empty() ? "" : ">", peer, label, occurrence, attribute);
}

ChoiceName Choice::name() const {
  return {.node = choice_point.actor->name,
          .peer = choice_point.peer == choice_point.actor ? "" : choice_point.peer->name,
          .label = choice_point.label.text,
          .attribute = descriptor.attribute.text,
          .occurrence = choice_point.occurrence};
}

void Probability::throw_out_of_range(double probability, const char* label) {
  throw InputError("{} is a probability and must be from 0 to 1, not {}", label, probability);
}

uint64_t Choices::query_provider(ChoicePoint choice_point, const ChoiceDescriptor& descriptor, uint64_t max_value,
                                 uint64_t sampled_value) {
  return std::min(choice_provider_->choose({choice_point, descriptor, max_value, sampled_value}), max_value);
}

}  // namespace faultline
