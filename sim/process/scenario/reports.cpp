#include <faultline/base/json.hpp>
#include <faultline/base/text.hpp>
#include <faultline/history/formats.hpp>
#include <faultline/process/kernel/runtime.hpp>
#include <faultline/process/scenario/reports.hpp>
#include <faultline/world/witness.hpp>

namespace faultline::process {
namespace {

constexpr Label malformed_report = "malformed-report";

Label intern_name(std::string_view name) {
  if (name.empty() || name.contains('\0')) throw InputError("the name is empty or has a NUL character");
  return Label::intern(name);
}

void handle_metric(Node& node, std::string_view line) {
  const std::vector<std::string_view> words = split(line, " \t");
  if (words.size() != 2) throw InputError("expected NAME VALUE");
  const Label name = intern_name(words[0]);
  if (!words[0].ends_with("_seconds"))
    return node.count(
        name, parse_integer(words[1], "a value, unless its name ends in _seconds,", INT64_MIN >> 16, INT64_MAX >> 16));
  const double seconds = parse_number(words[1], "the value", 0, 1e9);
  const auto duration = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
  if (name != Label("commit_latency_seconds")) return node.count(name, duration);
  node.count_commit(duration);
  node.progress();
}

// One line of an Antithesis SDK. A line with `is_hit` false declares the assertion, before or without its evaluation.
struct Assertion {
  enum class Type : uint8_t { always, sometimes, reachable, unreachable };

  static Assertion parse(const Json& json) {
    const auto get_flag = [&](const char* key, bool default_value) {
      return json.find(key) != nullptr ? json.at(key).get_bool() : default_value;
    };
    const Json* display_type = json.find("display_type");
    const bool is_unreachable = display_type != nullptr && to_lowercase(display_type->get_string()) == "unreachable";
    const bool must_hit = get_flag("must_hit", !is_unreachable);
    const bool is_hit = get_flag("hit", true);
    const std::string& name = json.at("assert_type").get_string();
    if (name != "always" && name != "sometimes" && name != "reachability")
      throw InputError("{}", format_unknown_name("assert_type", name, {"always", "sometimes", "reachability"}));
    const Type type = name == "always"      ? Type::always
                      : name == "sometimes" ? Type::sometimes
                      : must_hit            ? Type::reachable
                                            : Type::unreachable;
    return {type, intern_name(json.at(json.find("message") != nullptr ? "message" : "id").get_string()), is_hit,
            must_hit, is_hit && (name == "reachability" || json.at("condition").get_bool())};
  }

  Type type;
  Label name;
  bool is_hit;
  bool must_hit;
  bool condition;
};

std::string format_assertion_detail(const Node& node, const Json& json) {
  std::string text = fmt::format("reported by node '{}'", node.name());
  const Json* location = json.find("location");
  if (location != nullptr && location->find("file") != nullptr && location->find("begin_line") != nullptr &&
      location->at("file").get_type() == Json::Type::string)
    text += fmt::format(" at {}:{}", location->at("file").get_string(), location->at("begin_line").dump());
  const Json* details = json.find("details");
  return details == nullptr || details->get_type() == Json::Type::null ? text : text + ": " + details->dump();
}

void handle_assertion(World& world, Node& node, std::string_view line) {
  const Json record = Json::parse(line);
  if (record.get_members().size() != 1)
    throw InputError("expected an object with one member, such as 'antithesis_assert'");
  if (const Json* finding = record.find("faultline_finding")) return world.add_finding(finding->get_string());
  // The SDKs also write their version, lifecycle events and guidance.
  const Json* json = record.find("antithesis_assert");
  if (json == nullptr) return node.note("{}", line);
  const Assertion assertion = Assertion::parse(*json);
  const auto get_detail = [&] { return format_assertion_detail(node, *json); };
  switch (assertion.type) {
    case Assertion::Type::always:
      // A sweep has no verdict if this count stays 0.
      if (assertion.must_hit) world.machine(node.id()).scheduler.result.invariant_checks.add(assertion.name, 0);
      if (assertion.is_hit) node.always(assertion.condition, assertion.name, get_detail);
      return;
    case Assertion::Type::unreachable:
      return node.always(!assertion.is_hit, assertion.name, get_detail);
    case Assertion::Type::sometimes:
    case Assertion::Type::reachable:
      return node.sometimes(assertion.condition, assertion.name);
  }
}

// Gives each event the simulator event in which it was written, by which a witness is located in the trace.
history::History parse_timed_history(std::string_view text, std::span<const history::SimulationEvent> events) {
  static std::span<const history::SimulationEvent> remaining_events;
  remaining_events = events;
  struct HookScope {
    decltype(history::get_current_simulation_event) outer_hook = history::get_current_simulation_event;
    ~HookScope() { history::get_current_simulation_event = outer_hook; }
  } scope;
  if (scope.outer_hook != nullptr)
    history::get_current_simulation_event = [] {
      if (remaining_events.empty()) return history::SimulationEvent{};
      return std::exchange(remaining_events, remaining_events.subspan(1)).front();
    };
  return history::parse_history(text);
}

}  // namespace

Reports& get_reports(World& world) { return Runtime::get(world).reports; }

void Reports::handle_line(Node& node, OutputStream stream, std::string_view line) {
  constexpr size_t max_quoted_size = 200;
  constexpr std::array variables{"", "FAULTLINE_HISTORY", "FAULTLINE_METRICS", "ANTITHESIS_SDK_LOCAL_OUTPUT"};
  line = trim(line);
  if (line.empty()) return;
  try {
    if (stream == OutputStream::history) handle_history_event(node, line);
    if (stream == OutputStream::metrics) handle_metric(node, line);
    if (stream == OutputStream::assertions) handle_assertion(world_, node, line);
  } catch (const InputError& error) {
    world_.give_up(malformed_report, fmt::format("node '{}' wrote this line to ${}: {}\n{}", node.name(),
                                                 variables.at(static_cast<size_t>(stream)),
                                                 line.substr(0, max_quoted_size), error.what()));
  }
}

Reports::Session& Reports::get_session(const Node& node, const std::string& process) {
  const auto [entry, is_new] = sessions_.try_emplace({node.id(), process});
  if (!is_new) return entry->second;
  // The program's own number is kept unless another node has used it.
  constexpr int64_t first_generated_number = 1'000'000;
  int64_t& number = entry->second.process;
  const bool is_number = process.size() < 10 && process.find_first_not_of("0123456789") == std::string::npos;
  number = is_number ? std::stoll(process) : first_generated_number;
  while (!process_numbers_.insert(number).second)
    number = std::max(*process_numbers_.rbegin() + 1, first_generated_number);
  return entry->second;
}

void Reports::handle_history_event(Node& node, std::string_view line) {
  if (!history_options_)
    throw InputError("nothing would check it; name the workload in the scenario file's [history] table");
  const Json written = Json::parse(line);
  const Json* process = written.find("process");
  const std::string process_name = process != nullptr ? process->dump() : "0";
  if (process_name == "\"nemesis\"") return;
  const std::string& type = written.at("type").get_string();
  if (type != "invoke" && type != "ok" && type != "fail" && type != "info")
    throw InputError("{}", format_unknown_name("type", type, {"invoke", "ok", "fail", "info"}));
  Session& session = get_session(node, process_name);
  // The program's own times and indexes are not comparable between nodes.
  Json event{{"process", session.process}, {"time", world_.now().count()}};
  for (const char* key : {"type", "f", "key", "value"})
    if (const Json* value = written.find(key)) event.append(key, *value);
  (history_text_ += event.dump()) += '\n';
  if (node.tracing()) history_events_.push_back(history::get_current_simulation_event());
  node.note("history: {}", line);

  const auto invocation_time =
      std::exchange(session.invocation_time, type == "invoke" ? std::optional(world_.now()) : std::nullopt);
  if (type != "ok") return;
  ++completion_count_;
  if (invocation_time == world_.now()) ++instant_completion_count_;
  node.count_success();
  node.progress();
}

void Reports::check_history(history::CheckOptions options) {
  history::get_model_name(options);
  if (!std::exchange(history_options_, std::move(options))) world_.check_at_end([this] { evaluate_history(); });
}

void Reports::evaluate_history() {
  const bool has_several_nodes =
      !sessions_.empty() && sessions_.begin()->first.first != sessions_.rbegin()->first.first;
  if (has_several_nodes && instant_completion_count_ * 2 > completion_count_)
    return world_.give_up(malformed_report,
                          "most operations in $FAULTLINE_HISTORY were invoked and completed at one instant, so their "
                          "order is not that of real time; flush the file after each line");
  try {
    const history::History events = parse_timed_history(history_text_, history_events_);
    always_valid(world_, "history", events, history::check(events, *history_options_));
  } catch (const InputError& error) {
    world_.give_up(malformed_report, fmt::format("$FAULTLINE_HISTORY: {}", error.what()));
  }
}

}  // namespace faultline::process
