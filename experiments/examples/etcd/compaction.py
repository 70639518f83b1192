"""Puts a key, deletes it and compacts, and checks that the store's revision never decreases."""

import os
import time

from member import Member, retry_until_success
from reports import assert_always, report_metric

member = Member("etcd1")
max_revision = 0


def check_revision(revision):
    global max_revision
    assert_always(revision >= max_revision, "revision-never-decreases", f"it is {revision} after {max_revision}")
    max_revision = revision
    return revision


for _ in range(25):
    check_revision(retry_until_success(member.get_current_revision))
    start_time = time.monotonic()
    try:
        check_revision(member.put(b"temporary", 1))
        revision = check_revision(member.delete(b"temporary"))
        if os.environ["COMPACTS_NEWEST"] == "false":
            check_revision(member.put(b"permanent", 1))
        member.compact(revision)
        report_metric("commit_latency_seconds", time.monotonic() - start_time)
    except OSError as error:
        print(f"the outcome is unknown: {error}")
    time.sleep(0.25)
check_revision(retry_until_success(member.get_current_revision))
