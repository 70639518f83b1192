#include <faultline/base/text.hpp>
#include <faultline/sweep/coverage.hpp>

namespace faultline {
namespace {

constexpr auto coverage_tables = std::to_array<std::pair<const char*, CountTable SweepCoverage::*>>({
    {"faults", &SweepCoverage::faults},
    {"sends", &SweepCoverage::sends},
    {"syncs", &SweepCoverage::syncs},
    {"points", &SweepCoverage::points},
    {"step_faults", &SweepCoverage::step_faults},
});

// Separates the keys of SweepCoverageRecorder::items_. The values below these are those of ProtocolStep.
enum ItemType : uint8_t { fault_item = 3, step_fault_item, fault_kind_at_step_item, probe_item, invariant_item };

std::string_view get_role(const Actor& actor) {
  if (!actor.role.empty()) return actor.role;
  const size_t last = actor.name.find_last_not_of("0123456789-_");
  return std::string_view(actor.name).substr(0, last == std::string::npos ? last : last + 1);
}

// Returns the nonzero entries of `counts`, and sets them to zero there.
CountsByName take_counts(CountsByName& counts) {
  CountsByName taken;
  for (auto& [name, count] : counts)
    if (count > 0) taken.emplace_hint(taken.end(), name, std::exchange(count, 0));
  return taken;
}

}  // namespace

void add_counts(CountsByName& counts, const CountsByName& other) {
  for (const auto& [name, count] : other) counts[name] += count;
}

CountsByName counts_from_json(const Json& json) {
  CountsByName counts;
  for (const auto& [name, count] : json.get_members()) counts.emplace_hint(counts.end(), name, count.get_unsigned());
  return counts;
}

void SweepCoverage::add(const SweepCoverage& later_runs, uint64_t run_count) {
  add_counts(invariants, later_runs.invariants);
  for (const auto& [key, table] : coverage_tables)
    for (const auto& [row, counts] : later_runs.*table) add_counts((this->*table)[row], counts);
  for (const auto& [behavior, run] : later_runs.first_runs) first_runs.emplace(behavior, run_count + run);
}

std::vector<StepCoverage> SweepCoverage::list_steps() const {
  std::vector<StepCoverage> steps;
  const auto add_step = [&](const std::string& role, const std::string& label, std::string name) {
    const bool was_hit = step_faults.contains(role) && step_faults.at(role).contains(label);
    steps.push_back({role, std::move(name), was_hit ? step_faults.at(role).at(label) : 0});
  };
  const auto is_reached = [&](const std::string& point) {
    return std::ranges::any_of(points,
                               [&](const auto& row) { return !row.first.empty() && row.second.contains(point); });
  };
  for (const auto& [role, labels] : sends)
    for (const auto& [label, count] : labels) add_step(role, label, "send " + label);
  for (const auto& [role, labels] : syncs)
    for (const auto& [label, count] : labels)
      add_step(role, label, label == "synced" ? "end of sync" : "start of sync");
  for (const auto& [role, labels] : points)
    for (const auto& [label, count] : labels)
      if (!role.empty() || !is_reached(label)) add_step(role, label, "point " + label);
  return steps;
}

CoverageGrowth SweepCoverage::get_growth(uint64_t run_count) const {
  CoverageGrowth growth{first_runs.size()};
  for (const auto& [behavior, run] : first_runs) {
    growth.last_new_run = std::max(growth.last_new_run, run);
    if (run > run_count - (run_count + 4) / 5) ++growth.recent_count;
  }
  return growth;
}

Json SweepCoverage::to_json() const {
  Json json{{"invariants", invariants}};
  for (const auto& [key, table] : coverage_tables) json.append(key, this->*table);
  json.append("first_runs", first_runs);
  return json;
}

SweepCoverage SweepCoverage::from_json(const Json& json) {
  SweepCoverage coverage{.invariants = counts_from_json(json.at("invariants")),
                         .first_runs = counts_from_json(json.at("first_runs"))};
  for (const auto& [key, table] : coverage_tables)
    for (const auto& [row, counts] : json.at(key).get_members()) (coverage.*table)[row] = counts_from_json(counts);
  return coverage;
}

void SweepCoverageRecorder::record_behavior(Item& item, uint64_t hash) {
  if (offset_ >= item.first_offset) return;
  item.first_offset = offset_;
  batch_.first_runs.emplace(format_digest(hash), offset_);
}

void SweepCoverageRecorder::count_in_table(CountTable& table, uint64_t key, std::string_view row,
                                           std::string_view column) {
  Item& item = items_[key];
  if (item.count == nullptr) item.count = &table[std::string(row)][std::string(column)];
  ++*item.count;
  if (&table != &batch_.step_faults) record_behavior(item, key);
}

void SweepCoverageRecorder::on_step_reached(ProtocolStep step, const ChoicePoint& choice_point) {
  const std::string_view role = get_role(*choice_point.actor);
  CountTable& table = step == ProtocolStep::send   ? batch_.sends
                      : step == ProtocolStep::sync ? batch_.syncs
                                                   : batch_.points;
  count_in_table(table, hash_pair(hash_text(role) + static_cast<uint64_t>(step), choice_point.label.hash), role,
                 choice_point.label.text);
}

void SweepCoverageRecorder::on_fault(Label kind, const Actor& target, const ChoicePoint* step) {
  const std::string_view target_role = get_role(target);
  count_in_table(batch_.faults, hash_pair(hash_text(target_role) + fault_item, kind.hash), kind.text, target_role);
  if (step == nullptr) return;
  const std::string_view role = get_role(*step->actor);
  const uint64_t step_key = hash_pair(hash_text(role) + step_fault_item, step->label.hash);
  count_in_table(batch_.step_faults, step_key, role, step->label.text);
  const uint64_t key = hash_pair(step_key + fault_kind_at_step_item, kind.hash);
  record_behavior(items_[key], key);
}

void SweepCoverageRecorder::end_run(const RunResult& result) {
  // A label's text is never freed, so its address is a key that is cheaper to hash than the text.
  const auto find_item = [&](ItemType type, const char* name) -> Item& {
    return items_[hash_pair(type, reinterpret_cast<uintptr_t>(name))];
  };
  result.invariant_checks.for_each([&](const char* name, int64_t count) {
    Item& item = find_item(invariant_item, name);
    if (item.count == nullptr) item.count = &batch_.invariants[name];
    *item.count += count;
  });
  result.probes.for_each([&](const char* name, int64_t count) {
    if (count == 0) return;
    if (Item& item = find_item(probe_item, name); offset_ < item.first_offset)
      record_behavior(item, hash_pair(probe_item, hash_text(name)));
  });
}

SweepCoverage SweepCoverageRecorder::take_batch(uint64_t first_offset) {
  SweepCoverage coverage{.invariants = batch_.invariants, .first_runs = std::exchange(batch_.first_runs, {})};
  for (auto& [name, count] : batch_.invariants) count = 0;
  for (auto& [behavior, offset] : coverage.first_runs) offset = offset - first_offset + 1;
  for (const auto& [key, table] : coverage_tables)
    for (auto& [row, counts] : batch_.*table)
      if (CountsByName taken = take_counts(counts); !taken.empty()) (coverage.*table)[row] = std::move(taken);
  return coverage;
}

}  // namespace faultline
