"""Usage: coordinator.py HOST...

Runs transfers with two-phase commit, one at a time. Only commits are logged, so a prepared transaction without a log
record is presumed to have aborted.
"""

import os
import sys
import time

from database import Database
from reports import assert_sometimes, report_metric
from stream import Listener

RECOVERY_INTERVAL = 2

participants = [Database(host, lock_timeout="1s") for host in sys.argv[1:]]


class DecisionLog:
    def __init__(self):
        self.file = open("/data/decisions", "ab+", buffering=0)
        # After a kill, the file and its records may be visible and not yet durable.
        os.fsync(self.file.fileno())
        os.fsync(os.open("/data", os.O_RDONLY))
        self.file.seek(0)
        self.contents = self.file.read()

    def is_committed(self, name):
        return f"<{name}>".encode() in self.contents

    def log_commit(self, name):
        record = f"<{name}>".encode()
        self.file.write(record)
        if os.environ["SYNC_DECISION"] == "true":
            os.fdatasync(self.file.fileno())
        self.contents += record


def resolve(database, name):
    database.execute(f"{'COMMIT' if log.is_committed(name) else 'ROLLBACK'} PREPARED '{name}'")


def run_transfer(transfer_id, account, amounts):
    """Adds one element of `amounts` to `account` on each participant. Returns whether the transfer committed."""
    name = f"transfer-{transfer_id}"
    prepared = []
    try:
        for database, amount in zip(participants, amounts):
            database.execute(
                f"BEGIN; UPDATE account SET balance = balance + {amount} WHERE id = {account}; "
                f"INSERT INTO transfer VALUES ({transfer_id}); PREPARE TRANSACTION '{name}'"
            )
            prepared.append((database, time.monotonic()))
    except OSError as error:
        print(f"{name}: aborted: {error}")
    else:
        print(f"{name}: all participants prepared")
        log.log_commit(name)  # A disk error ends the process.
        print(f"{name}: decision logged")
    for database, prepare_time in prepared:
        try:
            resolve(database, name)
            report_metric("max_blocked_seconds", time.monotonic() - prepare_time)
        except OSError as error:
            print(f"{name}: may still be prepared on {database.host}: {error}")
    return log.is_committed(name)


def recover():
    """Runs periodically, since a delayed PREPARE TRANSACTION can arrive after its transfer was aborted."""
    for database in participants:
        try:
            for name, age in database.execute("SELECT gid, date_part('epoch', now() - prepared) FROM pg_prepared_xacts"):
                report_metric("max_blocked_seconds", max(float(age), 0))
                resolve(database, name)
                assert_sometimes(log.is_committed(name), "recovery commits a transaction")
                assert_sometimes(not log.is_committed(name), "recovery aborts a transaction")
        except OSError as error:
            print(f"cannot recover {database.host}: {error}")


def serve_request(listener):
    try:
        stream = listener.accept()
        transfer_id, account, *amounts = map(int, stream.read_line().split())
    except OSError:
        return
    is_committed = run_transfer(transfer_id, account, amounts)
    try:
        stream.write(b"committed\n" if is_committed else b"aborted\n")
    except OSError as error:
        print(f"cannot reply to transfer {transfer_id}: {error}")


log = DecisionLog()
listener = Listener(7000, timeout=RECOVERY_INTERVAL)
next_recovery_time = 0
while True:
    if os.environ["RECOVERY"] == "true" and time.monotonic() >= next_recovery_time:
        recover()
        next_recovery_time = time.monotonic() + RECOVERY_INTERVAL
    serve_request(listener)
