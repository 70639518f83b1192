"""Puts one key for each element, and reads them all after each reconnection."""

import time

from member import Member, retry_until_success
from reports import assert_always, report_metric

member = Member("etcd1")
acknowledged = set()


def check_elements():
    lost = acknowledged - set(retry_until_success(member.read_range, b"element/", b"element0"))
    assert_always(not lost, "durability", f"the acknowledged puts {sorted(lost)} are missing")


for element in range(50):
    if member.channel is None:
        check_elements()
    start_time = time.monotonic()
    try:
        member.put(b"element/%d" % element, element)
        acknowledged.add(element)
        report_metric("commit_latency_seconds", time.monotonic() - start_time)
    except OSError as error:
        print(f"the outcome of put {element} is unknown: {error}")
    time.sleep(0.15)
check_elements()
