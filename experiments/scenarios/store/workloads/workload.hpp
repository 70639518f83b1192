#pragma once

#include <faultline/experiments/scenarios/store/request.hpp>
#include <faultline/history/check.hpp>
#include <faultline/models/store/cluster.hpp>

namespace faultline::scenarios {

struct WorkloadSettings {
  store::Isolation isolation = store::Isolation::snapshot;
  std::string model;  // The consistency model that the history is checked against.
  int tablet_count = 1;
  bool is_hashed = true;
  int key_count = 8;  // Accounts, or the keys in use at one time.
};

// Generates requests and checks their results. It sees only what the clients saw, and the final rows.
class Workload {
 public:
  // One attempt of a request, as the client sees it.
  struct Attempt {
    int client = 0;
    TransactionRequest request;
    history::OpId operation = 0;
    uint32_t invoke_index = 0;  // These two are positions in the order of all invocations and completions.
    uint32_t completion_index = 0;
    TransactionResult result;

    bool succeeded() const { return result.failure == store::Failure::none; }
    bool is_unknown() const { return result.failure == store::Failure::unknown; }
  };

  Workload(World& world, WorkloadSettings settings) : world_(world), settings_(std::move(settings)) {}
  virtual ~Workload() = default;

  virtual std::vector<store::TablePlan> get_tables() const = 0;
  // A client's first request is a plain transaction on several tablets, so that the smallest run exercises the
  // protocol.
  virtual TransactionRequest draw_request(Node& client, bool is_first) = 0;
  // Returns a read-only request that reads as many tablets as possible.
  virtual TransactionRequest make_final_read() const = 0;
  // May modify the request, so that a retry writes values of its own.
  virtual void on_invoke(Attempt& attempt) = 0;
  virtual void on_complete(const Attempt& attempt) = 0;
  // Checks the history, and every key that `final_rows` knows.
  virtual void check(const store::FinalRows& final_rows) = 0;

 protected:
  // Returns a table with one integer key column. Range tablets divide the ids from 0 to `ids` evenly.
  store::TablePlan make_table_plan(int id, int64_t ids) const;
  void record_completion(const Attempt& attempt, const history::Value& result = {});
  // Fails the invariant `isolation` on any anomaly.
  void check_history(const history::CheckOptions& options);

  World& world_;
  WorkloadSettings settings_;
  history::History history_;
};

using WorkloadFactory = std::unique_ptr<Workload>(World& world, const WorkloadSettings& settings);

struct WorkloadType {
  std::string describe() const { return name; }

  const char* name = "";
  WorkloadFactory* make = nullptr;
};

// Those that a run draws from unless the `workload` parameter is set.
extern const std::initializer_list<WorkloadType> default_workloads;
// Returns every value of the parameter `workload`.
const std::vector<WorkloadType>& get_workloads();

// The id of a row in a table from make_table_plan.
inline int64_t get_row_id(const store::Key& key) { return key.get_first_number(); }

}  // namespace faultline::scenarios
