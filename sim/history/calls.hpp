#pragma once

#include <array>

#include <faultline/history/value.hpp>

namespace faultline::history {

// An invocation: Jepsen's :f, :value and :key. Operations on different keys are independent; nil is an ordinary key.
struct Call {
  std::string function;
  Value value;
  Value key;
};

// The calls of the built-in workloads.
namespace call {

// cas-register; `read` also serves bank (result: Value::map of balances), set (a list) and counter (an integer).
inline Call read(Value key = {}) { return {"read", {}, std::move(key)}; }
inline Call write(Value value, Value key = {}) { return {"write", std::move(value), std::move(key)}; }
// Complete a compare-and-set that did not match with History::fail.
inline Call cas(Value from, Value to, Value key = {}) {
  return {"cas", Value::list(std::move(from), std::move(to)), std::move(key)};
}

// kv: values are strings, and each key starts as "".
inline Call get(Value key) { return {"get", {}, std::move(key)}; }
inline Call put(Value key, std::string_view text) { return {"put", text, std::move(key)}; }
inline Call append(Value key, std::string_view text) { return {"append", text, std::move(key)}; }

// mutex
inline Call acquire(Value key = {}) { return {"acquire", {}, std::move(key)}; }
inline Call release(Value key = {}) { return {"release", {}, std::move(key)}; }

// set, set-full and counter
inline Call add(Value value, Value key = {}) { return {"add", std::move(value), std::move(key)}; }

// bank
inline Call transfer(Value from, Value to, int64_t amount, Value key = {}) {
  Value fields = Value::list(Value::keyword("from"), std::move(from), Value::keyword("to"), std::move(to),
                             Value::keyword("amount"), amount);
  fields.kind = Kind::map;
  return {"transfer", std::move(fields), std::move(key)};
}

// list-append, rw-register, multi-register and long-fork. The result is the same steps with the reads filled in.
inline Call txn(std::vector<Value> steps, Value key = {}) { return {"txn", std::move(steps), std::move(key)}; }

}  // namespace call

// The micro-operations of a transaction. A history may append or write each value to a key at most once.
namespace step {

inline Value read(Value key, Value seen = {}) {
  return Value::list(Value::keyword("r"), std::move(key), std::move(seen));
}
inline Value write(Value key, Value value) {
  return Value::list(Value::keyword("w"), std::move(key), std::move(value));
}
inline Value append(Value key, Value element) {
  return Value::list(Value::keyword("append"), std::move(key), std::move(element));
}

}  // namespace step
}  // namespace faultline::history
