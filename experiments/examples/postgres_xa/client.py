"""Usage: client.py HOST...

Submits transfers, and appends their outcomes to /data/outcomes. While the coordinator is unreachable, it reports the
transactions that are in doubt, and starts a local transfer that needs their locks.
"""

import sys
import time

from database import Database
from reports import assert_sometimes, report_finding, report_metric
from stream import connect

TRANSFER_COUNT = 10
ACCOUNT_COUNT = 4

# A row's xmax is the transaction that has locked it, and a session that waits for the row waits for that transaction.
IN_DOUBT_QUERY = """
    SELECT gid, date_part('epoch', now() - prepared),
           (SELECT string_agg(id::text, ', ') FROM account WHERE xmax = transaction),
           (SELECT string_agg(application_name, ', ') FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE NOT granted AND transactionid = transaction)
    FROM pg_prepared_xacts WHERE prepared < now() - interval '2s'"""


class BlockingMonitor:
    def __init__(self, host):
        self.database = Database(host)
        self.teller = Database(host, application_name="local-transfer")
        self.descriptions = {}

    def poll(self):
        for name, age, accounts, waiters in self.database.execute(IN_DOUBT_QUERY):
            report_metric("max_blocked_seconds", age)
            self.descriptions[name] = (
                f"{self.database.host} held {name} in doubt for at least {int(float(age))}s, "
                f"locking account {accounts}; queued behind it: {waiters or 'nobody'}"
            )
            if self.teller.stream is None:
                self.teller.send("UPDATE account SET balance = balance + CASE id WHEN 0 THEN -3 ELSE 1 END")


def connect_to_coordinator():
    monitors = [BlockingMonitor(host) for host in sys.argv[1:]]
    start_time = time.monotonic()
    while True:
        try:
            stream = connect("coordinator", 7000, timeout=5)
            break
        except OSError:
            time.sleep(0.1 if time.monotonic() < start_time + 1 else 1)
        for monitor in monitors if time.monotonic() > start_time + 2 else []:
            try:
                monitor.poll()
            except OSError:
                monitor.teller.close()
    if lines := [line for monitor in monitors for line in monitor.descriptions.values()]:
        report_finding("\n".join(["Blocked while the coordinator was unreachable:", *lines]))
    return stream


def submit_transfer(transfer_id):
    """Returns "committed", "aborted" or "unknown"."""
    amounts = [transfer_id + 1] * (len(sys.argv) - 1)
    amounts[transfer_id % len(amounts)] -= sum(amounts)
    stream = connect_to_coordinator()
    start_time = time.monotonic()
    try:
        stream.write(f"{transfer_id} {transfer_id % ACCOUNT_COUNT} {' '.join(map(str, amounts))}\n".encode())
        outcome = stream.read_line()
    except OSError:
        return "unknown"
    if outcome == "committed":
        report_metric("commit_latency_seconds", time.monotonic() - start_time)
    return outcome


with open("/data/outcomes", "a", buffering=1) as outcomes:
    for transfer_id in range(TRANSFER_COUNT):
        time.sleep(0.2)
        outcome = submit_transfer(transfer_id)
        print(transfer_id, outcome, file=outcomes)
        assert_sometimes(outcome == "unknown", "a client does not learn its outcome")
