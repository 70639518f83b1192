#include <array>
#include <ranges>

#include <faultline/base/error.hpp>
#include <faultline/history/budget.hpp>
#include <faultline/history/independent.hpp>
#include <faultline/history/inspection.hpp>
#include <faultline/history/isolation/levels.hpp>
#include <faultline/history/linearizability/state_machine.hpp>
#include <faultline/history/sequential_model.hpp>
#include <faultline/history/workloads.hpp>

namespace faultline::history {
namespace {

constexpr std::string_view linearizable_model = "linearizable";

struct Workload {
  std::string_view name;
  Anomalies (*check)(const History&, const CheckOptions&);
  ValueShape shape;
  std::string_view default_model;  // Empty if the models are the isolation levels.
  std::string_view stronger_model;
};

constexpr auto workloads = std::to_array<Workload>({
    {"list-append", check_list_append, ValueShape::transaction},
    {"rw-register", check_rw_register, ValueShape::transaction},
    {"cas-register", check_cas_register, ValueShape::any, linearizable_model},
    {"kv", check_kv, ValueShape::scalar, linearizable_model},
    {"mutex", check_mutex, ValueShape::scalar, linearizable_model},
    {"multi-register", check_multi_register, ValueShape::transaction, linearizable_model},
    {"bank", check_bank, ValueShape::collection, "bank"},
    {"set", check_set, ValueShape::collection, "set"},
    {"set-full", check_set_full, ValueShape::collection, "set-full", linearizable_model},
    {"counter", check_counter, ValueShape::scalar, "counter"},
    {"long-fork", check_long_fork, ValueShape::transaction, "long-fork"},
    {"sequential", check_sequential, ValueShape::keyed_read, "sequential"},
    {"comments", check_comments, ValueShape::collection, "comments"},
});

// Rejects files whose events have no `value` field, or whose completion contradicts the value that was written.
void validate_values(const History& history, const Workload& workload) {
  const ValueStore& store = history.values();
  const auto has_value = [](const Operation& one) { return one.argument != Cell::nil || one.result != Cell::nil; };
  const auto is_read = [&](const Operation& one) {
    return store.text(one.function) == "read" || store.text(one.function) == "get";
  };
  if (workload.name != "mutex" && std::ranges::none_of(history.operations(), has_value) &&
      !std::ranges::all_of(history.operations(), is_read))
    throw InputError("no operation has a value; each needs one, in a field named 'value'");
  // Only files can have this error, and parse_micro_ops checks transactions.
  if (history.operations().front().line == 0 || workload.shape == ValueShape::transaction) return;
  for (OpId id = 0; id < history.operations().size(); ++id) {
    const Operation& operation = history.operations()[id];
    if (operation.argument == operation.result || store.kind(operation.argument) != store.kind(operation.result))
      continue;
    const std::string_view function = store.text(operation.function);
    if ((function == "write" || function == "cas" || function == "add") &&
        !are_equal(store, operation.argument, operation.result))
      reject_operation(history, id, "the value of its invocation, " + format_value(history, operation.argument));
  }
}

// True if the result of `operation` depends on the state. A write without a result is consistent with any state.
bool is_observation(const ValueStore& store, const Operation& operation, ValueShape shape) {
  constexpr std::array<std::string_view, 6> blind_writes{"write", "put", "append", "add", "transfer", "release"};
  const auto is_read = [&](Cell step) {
    return !store.items(step).empty() && store.text(store.items(step)[0]).starts_with('r');
  };
  if (operation.outcome != Outcome::ok) return false;
  if (shape == ValueShape::transaction) return std::ranges::any_of(store.items(operation.result), is_read);
  return !std::ranges::contains(blind_writes, store.text(operation.function));
}

// Real histories end with a few keys that were never read, so only a large share of them voids the verdict.
void require_compared_keys(size_t vacuous_count, size_t key_count, const std::string& first_reason) {
  if (vacuous_count * 2 < key_count) return;
  throw_vacuous(key_count == 1 ? first_reason
                               : fmt::format("nothing could be compared on {} of {} keys; {}", vacuous_count, key_count,
                                             first_reason));
}

// For the workloads whose checker partitions by key itself.
void require_observed_keys(const History& history, ValueShape shape) {
  ValueInterner keys(history.values());
  std::vector<bool> is_observed;
  for (const Operation& operation : history.operations()) {
    const uint32_t key = keys(operation.key);
    is_observed.resize(keys.size());
    if (is_observation(history.values(), operation, shape)) is_observed[key] = true;
  }
  const auto first = std::ranges::find(is_observed, false);
  if (first == is_observed.end()) return;
  require_compared_keys(std::ranges::count(is_observed, false), is_observed.size(),
                        fmt::format("on key {}, no operation that reads the state succeeded",
                                    format_value(history, keys.cells()[first - is_observed.begin()])));
}

Anomalies check_workload(const History& history, const Workload& workload, const CheckOptions& options) {
  Anomalies anomalies = workload.check(history, options);
  if (anomalies.empty() && std::ranges::none_of(history.operations(), [&](const Operation& operation) {
        return is_observation(history.values(), operation, workload.shape);
      }))
    throw_vacuous("no operation that reads the state succeeded");
  if (anomalies.empty() && workload.default_model == linearizable_model && has_keys(history))
    require_observed_keys(history, workload.shape);
  return anomalies;
}

// Returns the first witness of each kind of anomaly on any key.
Anomalies check_workload_by_key(const History& history, const Workload& workload, const CheckOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  CheckOptions key_options = options;
  Anomalies anomalies;
  std::optional<Inconclusive> inconclusive;
  size_t key_count = 0;
  size_t valid_key_count = 0;
  KeyPartitioner::for_each_key(history, [&](const History& part, Cell key, std::span<const OpId> ids) {
    if (options.initial) key_options.initial = get_initial_value(*options.initial, history.values(), key);
    if (key_options.initial && key_options.initial->is_nil()) key_options.initial.reset();
    if (options.limits.time != forever)
      key_options.limits.time = options.limits.time - (std::chrono::steady_clock::now() - start);
    ++key_count;
    try {
      for (Anomaly& anomaly : check_workload(part, workload, key_options)) {
        if (std::ranges::contains(anomalies, anomaly.name, &Anomaly::name)) continue;
        for (OpId& id : anomaly.operations) id = ids[id];
        for (Dependency& edge : anomaly.cycle) std::tie(edge.from, edge.to) = std::pair(ids[edge.from], ids[edge.to]);
        anomalies.push_back(std::move(anomaly));
      }
      ++valid_key_count;
    } catch (const Inconclusive& error) {
      if (!inconclusive || error.cause > inconclusive->cause)
        inconclusive = {fmt::format("on key {}, {}", format_value(history, key), error.reason), error.cause};
    }
  });
  if (!anomalies.empty() || !inconclusive) return anomalies;
  if (inconclusive->cause != Inconclusive::Cause::vacuous) throw Inconclusive(*inconclusive);
  require_compared_keys(key_count - valid_key_count, key_count, inconclusive->reason);
  return anomalies;
}

Result run_checker(const History& history, std::string model, const std::function<Anomalies()>& checker) {
  Result result{.model = std::move(model)};
  try {
    if (history.empty()) throw_vacuous("the history has no operations");
    result.anomalies = checker();
    if (!result.anomalies.empty()) result.verdict = Verdict::invalid;
  } catch (const Inconclusive& error) {
    result.verdict = Verdict::unknown;
    result.limit = error.reason;
    result.vacuous = error.cause != Inconclusive::Cause::limit;
  }
  return result;
}

}  // namespace

std::string get_model_name(const CheckOptions& options) {
  const Workload& workload = find_by_name(workloads, "workload", options.workload);
  if (options.allow_negative_balances && workload.name != "bank")
    throw InputError("negative balances can be allowed only in the bank workload, not in {}", workload.name);
  if (workload.default_model.empty()) return std::string(find_isolation_level(options.model).name);
  if (options.model.empty()) return std::string(workload.default_model);
  if (options.model != workload.default_model && options.model != workload.stronger_model)
    throw InputError("the {} workload has only the model '{}'{}, not '{}'", workload.name, workload.default_model,
                     workload.stronger_model.empty() ? "" : fmt::format(" or '{}'", workload.stronger_model),
                     options.model);
  return options.model;
}

Result check(const History& history, const CheckOptions& options) {
  const Workload& workload = find_by_name(workloads, "workload", options.workload);
  return run_checker(history, get_model_name(options), [&] {
    const std::optional<History> unwrapped = KeyPartitioner::unwrap_pairs(history, workload.shape);
    const History& input = unwrapped ? *unwrapped : history;
    validate_values(input, workload);
    // The linearizability search partitions by key itself, without copying.
    const bool needs_partition = workload.default_model != linearizable_model && has_keys(input);
    return (needs_partition ? check_workload_by_key : check_workload)(input, workload, options);
  });
}

Result check_linearizable(const History& history, const NumberedModel& model, const Limits& limits) {
  return run_checker(history, std::string(linearizable_model), [&] {
    if (!std::ranges::contains(history.operations(), Outcome::ok, &Operation::outcome))
      throw_vacuous("no operation succeeded");
    return check_user_model(history, model, limits);
  });
}

std::vector<std::string> get_workload_names() {
  return workloads | std::views::transform(&Workload::name) | std::ranges::to<std::vector<std::string>>();
}

}  // namespace faultline::history
