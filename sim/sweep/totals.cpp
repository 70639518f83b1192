#include <set>

#include <faultline/sweep/totals.hpp>

namespace faultline {
namespace {

template <class Value>
struct TotalsField {
  const char* key;
  Value SweepTotals::* member;
  bool is_optional = false;  // Files that version 0.4 wrote lack it.
};

constexpr auto summed_fields = std::to_array<TotalsField<uint64_t>>({
    {"runs", &SweepTotals::runs},
    {"failed", &SweepTotals::failed},
    {"unknown", &SweepTotals::unknown},
    {"events", &SweepTotals::events},
    {"messages", &SweepTotals::messages},
    {"checks", &SweepTotals::checks},
    {"simulated_microseconds", &SweepTotals::simulated_microseconds},
    {"digest", &SweepTotals::digest},
    {"enabled_bug_queries", &SweepTotals::enabled_bug_queries, true},
    {"skipped_seeds", &SweepTotals::skipped_seeds, true},
    {"vacuous_runs", &SweepTotals::vacuous_runs, true},
});
constexpr auto counter_fields = std::to_array<TotalsField<CounterMap>>({
    {"metrics", &SweepTotals::metrics},
    {"probes", &SweepTotals::probes},
    {"faults", &SweepTotals::faults},
});

Json unsuccessful_run_to_json(const UnsuccessfulRun& run) {
  Json reseed_points = Json::make_array();
  for (const auto& [event, seed] : run.spec.reseed_points) reseed_points.push_back({{"event", event}, {"seed", seed}});
  return {{"seed", run.seed},
          {"violation", run.verdict == Verdict::violation},
          {"invariant", run.invariant},
          {"detail", run.detail},
          {"digest", run.digest},
          {"route",
           {{"seed", run.spec.seed},
            {"branches", reseed_points},
            {"by_priority", run.spec.unlisted_choices == UnlistedChoicePolicy::pct}}}};
}

UnsuccessfulRun unsuccessful_run_from_json(const Json& json) {
  const Json& spec = json.at("route");
  UnsuccessfulRun run{
      json.at("seed").get_unsigned(),
      json.at("violation").get_bool() ? Verdict::violation : Verdict::unknown,
      json.at("invariant").get_string(),
      json.at("detail").get_string(),
      json.at("digest").get_unsigned(),
      {.seed = spec.at("seed").get_unsigned(),
       .unlisted_choices = spec.at("by_priority").get_bool() ? UnlistedChoicePolicy::pct : UnlistedChoicePolicy::seed}};
  for (const Json& point : spec.at("branches").get_elements())
    run.spec.reseed_points.push_back({point.at("event").get_unsigned(), point.at("seed").get_unsigned()});
  return run;
}

}  // namespace

void SweepTotals::add(const RunResult& result, const RunSpec& spec) {
  ++runs;
  events += result.events;
  messages += result.messages;
  checks += result.checks;
  enabled_bug_queries += result.enabled_bug_queries;
  simulated_microseconds += static_cast<uint64_t>(result.time / 1us);
  digest += hash_pair(result.digest, spec.seed);
  metrics.add(result.metrics);
  probes.add_nonzero_counts(result.probes);
  faults.add(result.faults);
  if (!result.waivers.empty())
    result.waivers.for_each([&](const char* name, int64_t count) { waivers[name] += count; });
  for (const std::string& warning : result.warnings) warnings.emplace(warning, spec.seed);
  input_files.insert(result.input_files.begin(), result.input_files.end());
  if (result.verdict == Verdict::ok) {
    if (result.checks == 0 || !result.vacuous_reason.empty()) ++vacuous_runs;
    if (vacuous_reason.empty()) vacuous_reason = result.vacuous_reason;
    return;
  }
  ++(result.verdict == Verdict::violation ? failed : unknown);
  if (runs_by_invariant[result.invariant]++ == 0 || unsuccessful_runs.size() < max_unsuccessful_runs)
    unsuccessful_runs.push_back({spec.seed, result.verdict, result.invariant, result.detail, result.digest, spec});
}

void SweepTotals::add(const SweepTotals& later_runs) {
  coverage.add(later_runs.coverage, runs);
  add_counts(waivers, later_runs.waivers);
  for (const auto& field : summed_fields) this->*field.member += later_runs.*field.member;
  for (const auto& field : counter_fields) (this->*field.member).add(later_runs.*field.member);
  if (vacuous_reason.empty()) vacuous_reason = later_runs.vacuous_reason;
  warnings.insert(later_runs.warnings.begin(), later_runs.warnings.end());
  input_files.insert(later_runs.input_files.begin(), later_runs.input_files.end());
  for (const UnsuccessfulRun& run : later_runs.unsuccessful_runs)
    if (runs_by_invariant.emplace(run.invariant, 0).second || unsuccessful_runs.size() < max_unsuccessful_runs)
      unsuccessful_runs.push_back(run);
  add_counts(runs_by_invariant, later_runs.runs_by_invariant);
}

std::vector<const UnsuccessfulRun*> SweepTotals::get_first_runs_by_invariant() const {
  std::set<std::string_view> invariants;
  std::vector<const UnsuccessfulRun*> first_runs;
  for (const UnsuccessfulRun& run : unsuccessful_runs)
    if (invariants.insert(run.invariant).second) first_runs.push_back(&run);
  return first_runs;
}

std::string SweepTotals::to_json() const {
  Json json{{"runs_by_invariant", runs_by_invariant},
            {"warnings", warnings},
            {"waivers", waivers},
            {"vacuous_reason", vacuous_reason}};
  for (const auto& field : summed_fields) json.append(field.key, this->*field.member);
  for (const auto& field : counter_fields) json.append(field.key, (this->*field.member).sorted());
  json.append("bad_seeds", std::views::transform(unsuccessful_runs, unsuccessful_run_to_json));
  json.append("coverage", coverage.to_json());
  if (!input_files.empty()) json.append("input_files", input_files);
  return json.dump();
}

SweepTotals SweepTotals::parse(std::string_view text) {
  const Json json = Json::parse(text);
  SweepTotals totals{.runs_by_invariant = counts_from_json(json.at("runs_by_invariant")),
                     .warnings = counts_from_json(json.at("warnings"))};
  for (const auto& [key, member, is_optional] : summed_fields)
    if (!is_optional || json.find(key) != nullptr) totals.*member = json.at(key).get_unsigned();
  for (const auto& field : counter_fields)
    for (const auto& [name, count] : json.at(field.key).get_members())
      (totals.*field.member).add(Label::intern(name), count.get_integer());
  if (const Json* reason = json.find("vacuous_reason")) totals.vacuous_reason = reason->get_string();
  if (const Json* paths = json.find("input_files"))
    for (const Json& path : paths->get_elements()) totals.input_files.insert(path.get_string());
  if (const Json* counts = json.find("waivers")) totals.waivers = counts_from_json(*counts);
  if (const Json* tables = json.find("coverage")) totals.coverage = SweepCoverage::from_json(*tables);
  for (const Json& run : json.at("bad_seeds").get_elements())
    if (!totals.runs_by_invariant.contains(
            totals.unsuccessful_runs.emplace_back(unsuccessful_run_from_json(run)).invariant))
      throw JsonError("'bad_seeds' names an invariant that 'runs_by_invariant' lacks");
  return totals;
}

}  // namespace faultline
