#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/replay/stored_format.hpp>
#include <faultline/sweep/sweep_record.hpp>

namespace faultline {
namespace {

constexpr StoredFormat record_format{"sweep result", "faultline_sweep", SweepRecord::format_version};
constexpr std::array record_state_names{"running", "interrupted", "finished"};

SweepRecord record_from_json(const Json& json) {
  const std::string& state_name = json.at("state").get_string();
  const auto state = std::ranges::find(record_state_names, state_name);
  if (state == record_state_names.end()) throw JsonError("unknown state '{}'", state_name);
  SweepRecord record{.plan = {{"scenario", json.at("plan").at("scenario").get_string()}},
                     .shard = SweepShard::parse(json.at("shard").get_string()),
                     .first_seed = parse_unsigned(json.at("first_seed").get_string(), "first_seed"),
                     .keep_going = json.at("keep_going").get_bool(),
                     .state = static_cast<SweepRecord::State>(state - record_state_names.begin()),
                     .elapsed = parse_duration(json.at("elapsed").get_string(), "elapsed"),
                     .totals = SweepTotals::parse(json.at("totals").dump()),
                     .failure_files = json.at("failure_files").get_strings(),
                     .inputs = StoredInputs::read_from(json)};
  for (const auto& [key, value] : json.at("plan").get_members()) record.plan[key] = value.get_string();
  if (const Json* settings = json.find("settings")) record.settings = settings->get_string();
  for (std::string& name : record.failure_files) name = std::filesystem::path(name).filename();
  return record;
}

}  // namespace

bool SweepRecord::is_record_file(const std::filesystem::directory_entry& entry) {
  std::error_code ignored;
  return entry.path().extension() == extension && entry.file_size(ignored) != 0;
}

SweepRecord SweepRecord::parse(std::string_view json, const std::string& path) {
  SweepRecord record = record_format.parse(json, path, record_from_json);
  record.path = path;
  return record;
}

SweepRecord SweepRecord::read(const std::string& path) { return parse(read_file(path, StoredFormat::max_bytes), path); }

void SweepRecord::write() const {
  Json json{{record_format.version_key, format_version},
            {"plan", plan},
            {"settings", settings},
            {"shard", fmt::format("{}/{}", shard.index, shard.count)},
            {"first_seed", std::to_string(first_seed)},
            {"keep_going", keep_going},
            {"state", record_state_names.at(static_cast<size_t>(state))},
            {"elapsed", format_exact_duration(elapsed)},
            {"totals", Json::parse(totals.to_json())},
            {"failure_files", failure_files}};
  inputs.write_to(json);
  write_file(path, json.dump(1) + "\n");
}

std::optional<std::string> SweepRecord::describe_difference(const Plan& other) const {
  const auto get_value = [](const Plan& source, const std::string& key) {
    return source.contains(key) ? source.at(key) : "none";
  };
  for (const Plan* keys : {&plan, &other})
    for (const auto& [key, value] : *keys)
      if (get_value(plan, key) != get_value(other, key))
        return fmt::format("{} ({} against {})", key, get_value(plan, key), get_value(other, key));
  return std::nullopt;
}

}  // namespace faultline
