"""Watches one key on every member, and checks that each watch delivers increasing revisions.

When a watched member lags, this writes BURST_SIZE entries. A leader keeps 5,000 for a follower to catch up from, so
after a larger burst the member needs a snapshot.
"""

import os
import threading
import time

from member import Member
from reports import assert_always, assert_sometimes, report_metric

BURST_SIZE = 6500
BATCH_SIZE = 250
KEY = b"watched"
members = [Member(host, timeout=0.5) for host in ("etcd1", "etcd2", "etcd3")]
watched_revisions = {}  # By member, for the watches that are open and have delivered an event.


def check_watch(member):
    while True:
        try:
            for revision in member.watch(KEY):
                previous = watched_revisions.get(member, 0)
                assert_always(revision > previous, "watch-order", f"{member.host} sent {revision} after {previous}")
                watched_revisions[member] = revision
        except OSError:
            watched_revisions.pop(member, None)
            time.sleep(0.5)


threading.excepthook = lambda failure: (print(repr(failure.exc_value), flush=True), os._exit(1))
for member in members:
    threading.Thread(target=check_watch, args=(member,), daemon=True).start()

end_time = time.monotonic() + 10
remaining_size = BURST_SIZE
revisions = []
while time.monotonic() < end_time:
    start_time = time.monotonic()
    try:
        revisions.append(members[0].put(KEY, 1))
        report_metric("commit_latency_seconds", time.monotonic() - start_time)
        while remaining_size > 0 and len(revisions) > 4 and min(watched_revisions.values(), default=1e9) < revisions[-4]:
            members[0].put(b"filler", 1, BATCH_SIZE)
            remaining_size -= BATCH_SIZE
    except OSError:
        members.append(members.pop(0))
    time.sleep(0.1)
assert_sometimes(remaining_size <= 0, "a member lagged for a whole burst")
if remaining_size <= 0:
    time.sleep(20)  # For the outage to end, and the member to catch up.
