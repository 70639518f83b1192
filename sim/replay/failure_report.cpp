// The JSON codec of failure files. Field names and values are those of format version 1.

#include <charconv>
#include <filesystem>

#include <faultline/base/files.hpp>
#include <faultline/base/text.hpp>
#include <faultline/replay/failure_report.hpp>
#include <faultline/replay/stored_format.hpp>

namespace faultline {
namespace {

constexpr StoredFormat failure_format{"failure file", "faultline_failure", FailureReport::format_version};
constexpr std::array choice_kind_names{"fault", "detail", "timing", "workload"};
constexpr std::array policy_names{"seed-without-faults", "benign", "seed", "priorities", "seed-priorities"};
constexpr size_t sample_digit_count = 8;

uint64_t parse_hex(std::string_view text, const char* key) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc{} || end != text.data() + text.size()) throw InputError("'{}' must be hexadecimal", key);
  return value;
}

// Numbers from 2^53 are strings, since many JSON tools would round them.
Json encode_number(uint64_t number) { return number < (uint64_t{1} << 53) ? Json(number) : std::to_string(number); }

uint64_t decode_number(const Json& object, const char* key) {
  const Json& value = object.at(key);
  return parse_unsigned(value.get_type() == Json::Type::string ? value.get_string() : value.dump(), key);
}

template <class Enum>
Enum decode_enum(std::span<const char* const> names, const Json& object, const char* key) {
  const std::string& name = object.at(key).get_string();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw InputError("{}", format_unknown_name(key, name, {names.begin(), names.end()}));
  return static_cast<Enum>(found - names.begin());
}

// Choice keys hash the exact bytes of names, so a name that is not UTF-8 is stored as an array of bytes.
Json encode_name(const std::string& name) {
  return Json(name).dump().contains("\uFFFD") ? Json(std::vector<uint8_t>(name.begin(), name.end())) : Json(name);
}

std::string decode_name(const Json& json) {
  if (json.get_type() != Json::Type::array) return json.get_string();
  std::string name;
  for (const Json& byte : json.get_elements()) name += static_cast<char>(byte.get_unsigned());
  return name;
}

Json encode_choice(const RecordedChoice& choice) {
  Json json{{"node", encode_name(choice.name.node)}};
  if (!choice.name.peer.empty()) json["to"] = encode_name(choice.name.peer);
  json["what"] = encode_name(choice.name.label);
  json["nth"] = encode_number(choice.name.occurrence);
  json["aspect"] = choice.name.attribute;
  json["kind"] = choice_kind_names.at(static_cast<size_t>(choice.kind));
  json["value"] = encode_number(choice.value);
  return json;
}

RecordedChoice decode_choice(const Json& json) {
  const Json* peer = json.find("to");
  return {ChoiceName{decode_name(json.at("node")), peer != nullptr ? decode_name(*peer) : "",
                     decode_name(json.at("what")), json.at("aspect").get_string(), decode_number(json, "nth")},
          decode_enum<ChoiceKind>(choice_kind_names, json, "kind"), decode_number(json, "value")};
}

RunSpec decode_run_spec(const Json& json) {
  RunSpec spec{.seed = decode_number(json, "seed"),
               .unlisted_choices = decode_enum<UnlistedChoicePolicy>(policy_names, json, "unlisted_choices"),
               .sampler_version = json.find("sampler") != nullptr ? decode_number(json, "sampler") : 1};
  if (spec.sampler_version > RunSpec::current_sampler_version)
    throw InputError("it has sampler version {}; use a newer faultline", spec.sampler_version);
  for (const Json& point : json.at("branches").get_elements())
    spec.reseed_points.push_back({decode_number(point, "event"), decode_number(point, "seed")});
  if (!std::ranges::is_sorted(spec.reseed_points, {}, &ReseedPoint::event))
    throw InputError("its 'branches' are not sorted by event");
  for (const Json& choice : json.at("choices").get_elements()) spec.overrides.push_back(decode_choice(choice));
  if (const Json* targets = json.find("outage_targets"))
    for (const Json& target : targets->get_elements()) spec.outage_targets.push_back(decode_name(target));
  return spec;
}

FailureReport decode_failure(const Json& json) {
  FailureReport failure{.program_version = json.at("program_version").get_string(),
                        .scenario = json.at("scenario").get_string(),
                        .spec = decode_run_spec(json),
                        .invariant = json.at("invariant").get_string(),
                        .detail = json.at("detail").get_string(),
                        .digest = parse_hex(json.at("digest").get_string(), "digest"),
                        .event_count = decode_number(json, "events"),
                        .time = parse_duration(json.at("time").get_string(), "time"),
                        .critical_event = decode_number(json, "no_return"),
                        .configuration = json.at("configuration").get_strings(),
                        .fault_descriptions = json.at("story").get_strings(),
                        .findings = json.at("findings").get_strings(),
                        .causal_slice = json.at("lead_up").get_strings(),
                        .inputs = StoredInputs::read_from(json)};
  for (const auto& [name, value] : json.at("parameters").get_members())
    failure.settings.parameters[name] = value.get_string();
  failure.settings.bug = json.at("bug").get_string();
  if (const std::string& faults = json.at("faults").get_string(); faults != "random")
    failure.settings.schedule = faults == "none" ? FaultSchedule{} : FaultSchedule::parse(faults, "its schedule");
  if (const Json* file = json.find("stands_in_for")) failure.replaces_file = file->get_string();
  failure.checkpoints.stride = std::max<uint64_t>(decode_number(json.at("trail"), "stride"), 1);
  const std::string& samples = json.at("trail").at("samples").get_string();
  for (size_t start = 0; start < samples.size(); start += sample_digit_count)
    failure.checkpoints.samples.push_back(
        static_cast<uint32_t>(parse_hex(samples.substr(start, sample_digit_count), "samples")));
  return failure;
}

}  // namespace

FailureReport FailureReport::parse(std::string_view json, const std::string& name) {
  return failure_format.parse(json, name, decode_failure);
}

FailureReport FailureReport::read(const std::string& path) {
  return parse(read_file(path, StoredFormat::max_bytes), path);
}

std::string FailureReport::to_json() const {
  std::string samples;
  for (const uint32_t sample : checkpoints.samples) samples += fmt::format("{:0{}x}", sample, sample_digit_count);
  const auto& schedule = settings.schedule;
  Json reseed_points = Json::make_array();
  for (const ReseedPoint& point : spec.reseed_points)
    reseed_points.push_back({{"event", point.event}, {"seed", encode_number(point.seed)}});
  Json header{{failure_format.version_key, format_version},
              {"program_version", program_version},
              {"scenario", scenario},
              {"parameters", settings.parameters},
              {"bug", settings.bug},
              {"faults", !schedule                 ? "random"
                         : schedule->lines.empty() ? "none"
                                                   : schedule->to_csv()},
              {"seed", std::to_string(spec.seed)},
              {"branches", reseed_points},
              {"unlisted_choices", policy_names.at(static_cast<size_t>(spec.unlisted_choices))},
              {"invariant", invariant},
              {"detail", detail},
              {"story", fault_descriptions},
              {"findings", findings},
              {"configuration", configuration},
              {"lead_up", causal_slice},
              {"time", format_exact_duration(time)},
              {"events", event_count},
              {"no_return", critical_event},
              {"digest", format_digest(digest)},
              {"trail", {{"stride", checkpoints.stride}, {"samples", samples}}}};
  if (spec.sampler_version > 1 && !is_shrunk()) header["sampler"] = spec.sampler_version;
  if (!replaces_file.empty()) header["stands_in_for"] = replaces_file;
  for (const std::string& target : spec.outage_targets) header["outage_targets"].push_back(encode_name(target));
  inputs.write_to(header);
  // One line for each choice, so that the file is easy to read and to diff.
  std::string text = header.dump(2);
  text.resize(text.rfind('\n'));
  text += ",\n  \"choices\": [";
  for (const RecordedChoice& choice : spec.overrides)
    (text += &choice == spec.overrides.data() ? "\n    " : ",\n    ") += encode_choice(choice).dump();
  return text + "\n  ]\n}\n";
}

std::string FailureReport::get_path_in(const std::string& directory) const {
  namespace fs = std::filesystem;
  const std::string json = to_json();
  const std::string stem =
      fs::path(directory) / fmt::format("{}-{}-{:08x}", sanitize_file_name(scenario + "-" + invariant), spec.seed,
                                        DigestCheckpoints::truncate_digest(hash_text(json)));
  // The name can be taken by a file that the user edited, or by a hash collision.
  for (int number = 1;; ++number) {
    std::string path = number == 1 ? stem + ".json" : fmt::format("{}-{}.json", stem, number);
    std::error_code error;
    if (!fs::exists(fs::symlink_status(path, error))) return path;
    if (fs::file_size(path, error) == json.size() && read_file(path, json.size()) == json) return path;
  }
}

std::string FailureReport::save(const std::string& directory) const {
  std::string path = get_path_in(directory);
  if (std::error_code error; !std::filesystem::exists(path, error)) write_file(path, to_json());
  return path;
}

}  // namespace faultline
