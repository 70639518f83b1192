"""Inserts rows on the primary until a commit fails or stalls. Then promotes the standby, and looks for the rows there."""

import os
import time

from database import Database
from reports import assert_always, assert_sometimes, report_metric

ROW_COUNT = 50

primary = Database("primary", timeout=1, application_name="writer")
standby = Database("standby")
acknowledged = set()
visible = set()


def read_rows(database):
    return {int(row[0]) for row in database.execute_until_answered("SELECT id FROM item")}


def cancel_commit():
    """Ends the wait for the standby. The transaction is committed on the primary, and becomes visible there."""
    session = Database("primary")
    session.execute_until_answered("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'writer'")
    time.sleep(0.1)
    visible.update(read_rows(session))


while not primary.execute_until_answered("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"):
    time.sleep(0.1)
for item in range(ROW_COUNT):
    start_time = time.monotonic()
    try:
        primary.execute(f"INSERT INTO item VALUES ({item})")
    except OSError as error:
        print(f"failing over: {error}")
        if os.environ["CANCEL"] == "true":
            cancel_commit()
        break
    acknowledged.add(item)
    report_metric("commit_latency_seconds", time.monotonic() - start_time)
    time.sleep(0.1)
assert_sometimes(len(acknowledged) < ROW_COUNT, "the failover follows a fault")

while standby.execute_until_answered("SELECT pg_promote(false) WHERE pg_is_in_recovery()"):
    time.sleep(0.5)
rows = read_rows(standby)
assert_always(acknowledged <= rows, "durability", f"the acknowledged rows {sorted(acknowledged - rows)} are missing")
assert_always(visible <= rows, "visible-rows-survive", f"the rows {sorted(visible - rows)} were read, and are missing")
