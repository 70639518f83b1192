#include <faultline/history/simple/common.hpp>

namespace faultline::history {

Anomalies check_bank(const History& history, const CheckOptions& options) {
  const ValueStore& store = history.values();
  std::optional<int64_t> expected = get_initial_integer(options);
  AnomalyCounter wrong_total("wrong-total"), negative("negative-balance"), missing("nil-balance");
  size_t read_count = 0;
  uint32_t first_read_end = no_id;
  uint32_t first_transfer_start = no_id;
  for (OpId id = 0; id < history.operations().size(); ++id) {
    const Operation& operation = history.operations()[id];
    if (require_function(history, id, {"read", "transfer"}) != "read") {
      first_transfer_start =
          std::min(first_transfer_start, operation.invoked != no_id ? operation.invoked : operation.not_before);
      continue;
    }
    if (operation.outcome != Outcome::ok) continue;
    first_read_end = std::min(first_read_end, operation.completed);
    const bool is_map = store.kind(operation.result) == Kind::map;
    if (!is_map && store.kind(operation.result) != Kind::list)
      reject_operation(history, id, "a map from account to balance");
    const auto items = store.items(operation.result);
    const size_t stride = is_map ? 2 : 1;
    int64_t total = 0;
    for (size_t index = stride - 1; index < items.size(); index += stride) {
      const auto explain = [&] {
        return fmt::format("Account {} holds {} in {}.",
                           is_map ? format_value(history, items[index - 1]) : std::to_string(index),
                           format_value(history, items[index]), format_operation_reference(history, id));
      };
      if (items[index] == Cell::nil) {
        missing.record({id}, explain);
        continue;
      }
      if (store.kind(items[index]) != Kind::integer) reject_operation(history, id, "integer balances");
      if (store.integer(items[index]) < 0 && !options.allow_negative_balances) negative.record({id}, explain);
      total = add_checked(total, store.integer(items[index]));
    }
    read_count += items.empty() ? 0 : 1;
    if (!expected) expected = total;
    if (total != *expected)
      wrong_total.record({id}, [&] {
        return fmt::format("The balances total {} in {}, but {} {}.", total, format_operation_reference(history, id),
                           options.initial ? "the bank holds" : "the first read found", *expected);
      });
  }
  Anomalies anomalies;
  for (const AnomalyCounter* counter : {&wrong_total, &negative, &missing}) counter->append_to(anomalies);
  if (anomalies.empty() && read_count == 0) throw_vacuous("no read returned a balance");
  if (anomalies.empty() && read_count == 1 && !options.initial)
    throw_vacuous("only one read succeeded, and there is no initial total to compare it with");
  if (anomalies.empty() && !options.initial && first_transfer_start <= first_read_end)
    throw Inconclusive{
        fmt::format("every read totals {}, but a transfer began before the first read ended and may have "
                    "lost money; give the initial total",
                    *expected),
        Inconclusive::Cause::unread_writes};
  return anomalies;
}

}  // namespace faultline::history
