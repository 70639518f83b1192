#include <faultline/kernel/result.hpp>

namespace faultline {

const char* to_string(Verdict verdict) {
  if (verdict == Verdict::ok) return "ok";
  return verdict == Verdict::violation ? "violation" : "unknown";
}

[[gnu::noinline]] CounterMap::Entry& CounterMap::probe_or_insert(Label name) {
  if (Entry* entry = entries_.find(name.hash)) return *entry;
  return entries_[name.hash] = {name.text, 0, std::string_view(name.text).starts_with("max_")};
}

void CounterMap::add(const CounterMap& other) {
  other.entries_.for_each([this](uint64_t hash, const Entry& entry) { add({entry.name, hash}, entry.value); });
}

void CounterMap::add_nonzero_counts(const CounterMap& other) {
  other.entries_.for_each([this](uint64_t hash, const Entry& entry) {
    find_or_insert({entry.name, hash}).value += entry.value > 0 ? 1 : 0;
  });
}

int64_t CounterMap::operator[](std::string_view name) const {
  const Entry* entry = entries_.find(hash_text(name));
  return entry == nullptr ? 0 : entry->value;
}

std::map<std::string, int64_t> CounterMap::sorted() const {
  std::map<std::string, int64_t> values;
  for_each([&](const char* name, int64_t value) { values[name] = value; });
  return values;
}

}  // namespace faultline
