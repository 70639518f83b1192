"""Inserts rows, and checks after each reconnection that the acknowledged ones exist."""

import time

from database import Database
from reports import assert_always, report_metric

database = Database("db")
acknowledged = set()


def check_rows():
    lost = acknowledged - {int(row[0]) for row in database.execute_until_answered("SELECT id FROM item")}
    assert_always(not lost, "durability", f"the acknowledged rows {sorted(lost)} are missing")


for item in range(50):
    if database.stream is None:
        check_rows()
    start_time = time.monotonic()
    try:
        database.execute(f"INSERT INTO item VALUES ({item})")
        acknowledged.add(item)
        report_metric("commit_latency_seconds", time.monotonic() - start_time)
    except OSError as error:
        print(f"the outcome of row {item} is unknown: {error}")
    time.sleep(0.1)
check_rows()
