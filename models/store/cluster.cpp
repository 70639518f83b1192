#include <ranges>
#include <set>

#include <faultline/base/error.hpp>
#include <faultline/models/cluster/master/loads.hpp>
#include <faultline/models/store/cluster.hpp>

namespace faultline::store {
namespace {

// Places the initial tablets as the balancer would: across zones, with even replica and leader counts.
class InitialLayoutBuilder {
 public:
  explicit InitialLayoutBuilder(ClusterPlan& plan)
      : plan_(plan), replicas_(plan.nodes), leaders_(plan.nodes), tablets_by_node_(plan.options.master.zones.size()) {}

  Deployment build() {
    master::TabletInfo master_info{master::TabletKind::master};
    for (uint32_t node = 0; std::cmp_less(node, plan_.replicas); ++node) master_info.members.voters.push_back({node});
    raft::Nodes& master_voters = master_info.members.voters;
    std::iter_swap(master_voters.begin(), std::ranges::min_element(master_voters, {}, [&](NodeId voter) {
                     return is_outside_leader_zone(voter);
                   }));
    add_tablet(std::move(master_info), master::SharedMap(map_));
    for (int count = 0; count < plan_.status_tablets; ++count)
      add_tablet({.kind = master::TabletKind::system, .table = system_table, .members = pick_voters(system_table)}, {});
    std::ranges::sort(plan_.tables, {}, [](const TablePlan& table) { return table.table.id(); });
    for (TablePlan& table : std::exchange(plan_.tables, {})) add_table(table);
    return {plan_.options, map_, std::move(images_), std::move(tablets_by_node_)};
  }

 private:
  static constexpr int system_table = Table::max_table_count;

  bool is_outside_leader_zone(NodeId node) const {
    return plan_.options.master.zones[node.index] != plan_.initial_leader_zone;
  }

  void add_tablet(master::TabletInfo tablet, std::any image) {
    tablet.members.id = {.term = 0, .index = 1};
    for (const NodeId voter : tablet.members.voters) tablets_by_node_[voter.index].push_back(map_->size());
    map_->add(std::move(tablet));
    images_.push_back(std::move(image));
  }

  void add_table(TablePlan& plan) {
    const Table& table = plan.table;
    std::ranges::sort(plan.rows, {}, &KeyedRow::key);
    auto row = plan.rows.begin();
    for (size_t index = 0; index < plan.tablets.size(); ++index) {
      const placement::KeyRange& bounds = plan.tablets[index];
      const KeyRange range{table.encoded(bounds.start),
                           bounds.end.empty() ? table.all().end : table.encoded(bounds.end)};
      Versions versions;
      for (; row != plan.rows.end() && range.contains(row->key); ++row)
        versions.push_back({row->key, initial_time, 0, initial_time, row->row});
      TabletFiles files = TabletFiles::make_initial(range, std::move(versions));
      if (index < plan.files.size() && plan.files[index]) files.rows.files.push_back(plan.files[index]);
      add_tablet({.table = table.id(), .range = range, .members = pick_voters(table.id())}, std::move(files));
    }
    if (row != plan.rows.end()) throw InputError("the row {} is in no tablet of its table", row->key.describe());
  }

  // No node is cheaper than this as the next voter of `members`.
  std::tuple<bool, ptrdiff_t, std::pair<int, int>> get_min_cost(int table, const raft::Config& members) {
    const std::vector<int>& zones = plan_.options.master.zones;
    if (std::exchange(ranked_table_, table) != table) {
      ranks_by_zone_.assign(plan_.zones, {});
      for (uint32_t node = 0; std::cmp_less(node, plan_.nodes); ++node)
        ranks_by_zone_[zones[node]].insert(replicas_.get_rank(table, {node}));
    }
    return std::ranges::min(std::views::iota(0, plan_.zones) | std::views::transform([&](int zone) {
                              const auto is_in_zone = [&](NodeId voter) { return zones[voter.index] == zone; };
                              return std::tuple(false, std::ranges::count_if(members.voters, is_in_zone),
                                                *ranks_by_zone_[zone].begin());
                            }));
  }

  raft::Config pick_voters(int table) {
    const std::vector<int>& zones = plan_.options.master.zones;
    raft::Config members;
    const auto get_cost = [&](NodeId node) {
      const auto shares_zone = [&](NodeId voter) { return zones[voter.index] == zones[node.index]; };
      return std::tuple(members.is_voter(node), std::ranges::count_if(members.voters, shares_zone),
                        replicas_.get_rank(table, node));
    };
    // A different first candidate for each tablet gives a server's tablets many different peers.
    const uint64_t first = hash_pair(map_->size(), 0) % plan_.nodes;
    while (std::cmp_less(members.voters.size(), plan_.replicas)) {
      NodeId best{static_cast<uint32_t>(first)};
      auto min_cost = get_cost(best);
      const auto lower_bound = get_min_cost(table, members);
      for (int offset = 1; offset < plan_.nodes && min_cost > lower_bound; ++offset) {
        const NodeId node{static_cast<uint32_t>((first + offset) % plan_.nodes)};
        if (const auto cost = get_cost(node); cost < min_cost) std::tie(best, min_cost) = std::tie(node, cost);
      }
      members.voters.push_back(best);
      auto& ranks = ranks_by_zone_[zones[best.index]];
      auto rank = ranks.extract(replicas_.get_rank(table, best));
      replicas_.add(table, best, 1);
      rank.value() = replicas_.get_rank(table, best);
      ranks.insert(std::move(rank));
    }
    // The first voter starts the first election.
    const auto get_leader_load = [&](NodeId voter) {
      return std::pair(table != system_table && is_outside_leader_zone(voter), leaders_.get_rank(table, voter));
    };
    std::iter_swap(members.voters.begin(), std::ranges::min_element(members.voters, {}, get_leader_load));
    leaders_.add(table, members.voters.front(), 1);
    return members;
  }

  ClusterPlan& plan_;
  master::ServerLoads replicas_;
  master::ServerLoads leaders_;
  boost::intrusive_ptr<master::TabletMap> map_{new master::TabletMap};
  std::vector<std::any> images_;
  std::vector<std::vector<TabletId>> tablets_by_node_;
  int ranked_table_ = -1;
  std::vector<std::multiset<std::pair<int, int>>> ranks_by_zone_;  // Of its nodes in `replicas_`, for `ranked_table_`.
};

// Validates `plan`, and fills in the settings that follow from others.
ClusterPlan complete_plan(ClusterPlan plan, const World& world) {
  constexpr size_t max_server_count = 10'000;
  const size_t server_count = plan.nodes + plan.late_nodes.size();
  master::Options& master = plan.options.master;
  if (world.node_count() != 0) throw InputError("a store's servers must be the first nodes of their world");
  if (plan.replicas < 1 || plan.replicas > plan.nodes)
    throw InputError("replicas ({}) must be from 1 to nodes ({})", plan.replicas, plan.nodes);
  if (plan.zones < 1 || plan.zones > plan.nodes)
    throw InputError("zones ({}) must be from 1 to nodes ({})", plan.zones, plan.nodes);
  if (server_count > max_server_count) throw InputError("a store has at most {} servers", max_server_count);
  if (plan.protocol->uses_status_tablets && plan.status_tablets < 1)
    throw InputError("status_tablets ({}) must be at least 1", plan.status_tablets);
  if (!plan.protocol->supports_splits && (master.splits.by_size || master.splits.split_load_threshold != 0))
    throw InputError("protocol {} does not support tablet splits", plan.protocol->name);
  std::set<int> table_ids;
  for (const TablePlan& table : plan.tables)
    if (!table_ids.insert(table.table.id()).second) throw InputError("two tables have the id {}", table.table.id());
  if (!plan.zone_names.empty() && std::ssize(plan.zone_names) != plan.zones)
    throw InputError("zone_names has {} names for {} zones", plan.zone_names.size(), plan.zones);

  for (auto zone = std::ssize(plan.zone_names); zone < plan.zones; ++zone)
    plan.zone_names.push_back(fmt::format("z{}", zone + 1));
  if (plan.options.transaction_timeout == 0ns) plan.options.transaction_timeout = plan.protocol->transaction_timeout;
  if (!plan.protocol->uses_status_tablets) plan.status_tablets = 0;
  master.replicas = plan.replicas;
  master.zones.resize(server_count);
  for (size_t node = 0; node < server_count; ++node) master.zones[node] = static_cast<int>(node % plan.zones);
  return plan;
}

}  // namespace

Cluster::Cluster(World& world, ClusterPlan plan)
    : world_(world),
      plan_(complete_plan(std::move(plan), world)),
      deployment_(InitialLayoutBuilder(plan_).build()),
      cluster_checker_(world, deployment_),
      transaction_checker_(world, cluster_checker_) {
  deployment_.observer = &cluster_checker_;
  deployment_.make_service = [this](Server& server) {
    return plan_.protocol->make_manager({server, *plan_.protocol, plan_.options, transaction_checker_});
  };
  // Raft's invariants assume synced logs. Without syncs, only the clients' histories are checked.
  if (plan_.options.raft.wal_sync == raft::WalSync::every_round) plan_.options.raft.monitor = &raft_monitor_;
  world.check_at_end([this] { raft_monitor_.check_durability(world_); });
  world.set_client_requirements([this] { return inspector().get_requirements(); });
  for (int node = 0; node < plan_.nodes; ++node) add_server(0ns);
  for (const Duration start_time : plan_.late_nodes) add_server(start_time);
}

void Cluster::add_server(Duration start_time) {
  NodeOptions options = plan_.node_options;
  options.role = "server";
  options.zone = plan_.zone_names[plan_.options.master.zones[servers_.size()]];
  const auto boot = [this, start_time](Node& node) {
    if (node.now() < start_time) node.sleep(start_time - node.now());
    auto& server = node.make<Server>(node, deployment_);
    if (plan_.on_boot) plan_.on_boot(server);
    server.start();
  };
  servers_.push_back(world_.add_node(fmt::format("n{}", servers_.size() + 1), boot, options));
}

NodeId Cluster::add_gateway(std::string name, std::function<void(Server&)> work, const NodeOptions& options) {
  const auto boot = [this, work = std::move(work)](Node& node) {
    // A daemon, so that the server's periodic timers do not keep the client unfinished after `work` has returned.
    const auto task = node.spawn_daemon([&] {
      auto& server = node.make<Server>(node, deployment_);
      server.start();
      work(server);
    });
    task.join();
  };
  return world_.add_client(std::move(name), boot, options);
}

}  // namespace faultline::store
