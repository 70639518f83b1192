#include <faultline/experiments/studies/store/cost_table.hpp>

namespace faultline::studies {
namespace {

constexpr int banking_tablets = 12;

constexpr const char* core_banking_schema = R"(
CREATE TABLE branch (branch int, region int, PRIMARY KEY (branch ASC)) WITH (COLOCATION = true);
CREATE TABLE customer (customer int PRIMARY KEY, branch int);
CREATE TABLE account (account int PRIMARY KEY, customer int, branch int, product int, balance bigint);
CREATE INDEX ON account (customer HASH) INCLUDE (account, product);
CREATE TABLE account_txn (account int, ts int, txn int, branch int, day int, amount bigint,
                          PRIMARY KEY (account HASH, ts DESC, txn DESC));
CREATE INDEX ON account_txn ((branch, day) HASH, txn);
CREATE TABLE loan_application (application int PRIMARY KEY, branch int, status int);

INSERT INTO branch SELECT n, n / 5 FROM generate_series(0, 24) n;
INSERT INTO customer SELECT n, n % 25 FROM generate_series(0, 199) n;
INSERT INTO account SELECT n, n / 3, n / 3 % 25, n % 3, n FROM generate_series(0, 599) n;
INSERT INTO account_txn SELECT n % 600, n, n, n / 3 % 25, n / 600, n % 90 FROM generate_series(0, 2999) n;
INSERT INTO loan_application SELECT n, n % 25, n % 4 FROM generate_series(0, 199) n;
)";

constexpr NamedQuery core_banking_queries[] = {
    {"balance", "SELECT balance FROM account WHERE account = 42"},
    {"customer and branch", "SELECT * FROM customer JOIN branch USING (branch) WHERE customer = 42"},
    {"customer's accounts", "SELECT account, product FROM account WHERE customer = 42"},
    {"statement", "SELECT * FROM account_txn WHERE account = 42 ORDER BY ts DESC LIMIT 20"},
    {"branch day, ids", "SELECT txn FROM account_txn WHERE branch = 3 AND day = 2"},
    {"branch day, amounts", "SELECT txn, amount FROM account_txn WHERE branch = 3 AND day = 2"},
    {"loan by number", "SELECT * FROM loan_application WHERE application = 42"},
    {"loans by status", "SELECT * FROM loan_application WHERE status = 1"}};

constexpr const char* loan_schema = R"(
CREATE TABLE branch (branch int, region int, PRIMARY KEY (branch ASC)) WITH (COLOCATION = true);
CREATE TABLE product (product int, term int, PRIMARY KEY (product ASC)) WITH (COLOCATION = true);
CREATE TABLE rate (product int, grade int, rate numeric, PRIMARY KEY (product ASC, grade)) WITH (COLOCATION = true);
CREATE TABLE document_type (type int, required boolean, PRIMARY KEY (type ASC)) WITH (COLOCATION = true);
CREATE TABLE application (application int PRIMARY KEY, branch int, product int, status int);
CREATE INDEX ON application ((branch, status) HASH) INCLUDE (application);
CREATE TABLE applicant (applicant int PRIMARY KEY, tax_id int);
CREATE UNIQUE INDEX ON applicant (tax_id HASH) INCLUDE (applicant);
CREATE TABLE party (application int, applicant int, PRIMARY KEY (application HASH, applicant));
CREATE TABLE document (application int, type int, PRIMARY KEY (application HASH, type));
CREATE TABLE credit_check (applicant int, checked int, score int, PRIMARY KEY (applicant HASH, checked DESC));
CREATE TABLE approval (application int, step int, officer int, PRIMARY KEY (application HASH, step));
CREATE TABLE disbursement (application int, tranche int, day int, amount int, PRIMARY KEY (application HASH, tranche));
CREATE INDEX ON disbursement (day HASH) INCLUDE (application, amount);
CREATE TABLE instalment (application int, due int, amount int, PRIMARY KEY (application HASH, due));

INSERT INTO branch SELECT n, n / 5 FROM generate_series(0, 24) n;
INSERT INTO product SELECT n, n FROM generate_series(0, 4) n;
INSERT INTO rate SELECT n / 3, n % 3, n FROM generate_series(0, 14) n;
INSERT INTO document_type SELECT n, n = 1 FROM generate_series(0, 2) n;
INSERT INTO application SELECT n, n % 25, n % 5, n % 4 FROM generate_series(0, 299) n;
INSERT INTO applicant SELECT n, n FROM generate_series(0, 599) n;
INSERT INTO party SELECT n / 2, n FROM generate_series(0, 599) n;
INSERT INTO document SELECT n / 3, n % 3 FROM generate_series(0, 899) n;
INSERT INTO credit_check SELECT n / 2, n, n % 850 FROM generate_series(0, 1199) n;
INSERT INTO approval SELECT n / 2, n % 2, n % 40 FROM generate_series(0, 599) n;
INSERT INTO disbursement SELECT n / 2, n % 2, n % 30, n FROM generate_series(0, 599) n;
INSERT INTO instalment SELECT n / 6, n % 6, n FROM generate_series(0, 1799) n;
)";

constexpr NamedQuery loan_queries[] = {
    {"application and terms",
     "SELECT * FROM application JOIN branch USING (branch) JOIN product USING (product) JOIN rate USING (product) "
     "WHERE application = 42"},
    {"officer's queue", "SELECT application FROM application WHERE branch = 3 AND status = 1"},
    {"applicant by tax id", "SELECT * FROM applicant WHERE tax_id = 42"},
    {"document checklist", "SELECT * FROM document JOIN document_type USING (type) WHERE application = 42"},
    {"latest credit check", "SELECT * FROM credit_check WHERE applicant = 42 ORDER BY checked DESC LIMIT 1"},
    {"approval trail", "SELECT * FROM application JOIN approval USING (application) WHERE application = 42"},
    {"today's payouts", "SELECT application, amount FROM disbursement WHERE day = 7"},
    {"repayment plan", "SELECT * FROM instalment WHERE application = 42"},
    {"joint applicants", "SELECT * FROM party JOIN applicant USING (applicant) WHERE application = 42"}};

void measure_last_twenty(CostTable& table, const char* name, const char* key, int rows) {
  const std::string schema = fmt::format(
      "CREATE TABLE account_txn (account int, ts int, txn int, PRIMARY KEY ({}));"
      "INSERT INTO account_txn SELECT n % {}, n, n FROM generate_series(1, {}) n",
      key, rows / 100, rows);
  const NamedQuery query{name, "SELECT * FROM account_txn WHERE account = 7 ORDER BY ts DESC LIMIT 20"};
  table.add_queries(schema, banking_tablets, {&query, 1});
}

}  // namespace

Measurement banking(Parameters& parameters) {
  const int rows = parameters.count("rows", 1'000'000, 1000, 2'000'000, "Transactions, 100 for each account");
  return [=](ProgressLine& progress) {
    CostTable table(progress, 1);
    table.group = "core";
    table.add_queries(core_banking_schema, banking_tablets, core_banking_queries);
    table.plot("Core banking, with 12 tablets for each table", "tablets");
    table.group = "loans";
    table.add_queries(loan_schema, banking_tablets, loan_queries);
    table.plot("Loan origination", "tablets");
    table.group = "last 20";
    measure_last_twenty(table, "keyed by account and time", "account HASH, ts DESC, txn DESC", rows);
    measure_last_twenty(table, "keyed by txn", "txn HASH", rows);
    table.plot("An account's last 20 transactions", "time_ms");
    return table.results;
  };
}

}  // namespace faultline::studies
