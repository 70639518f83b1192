"""Reads, writes and compares-and-sets one register from two sessions on each member."""

import itertools
import os
import random
import threading
import time

from history import record_event
from member import Member

KEY = b"register"
read = Member.read_through_log if os.environ["READS"] == "log" else Member.read_range
new_values = itertools.count(1)
end_time = time.monotonic() + 12


def run_session(process, member, is_writer):
    last_value = 0
    while time.monotonic() < end_time:
        function = random.choice(["read", "write", "cas"]) if is_writer else "read"
        new_value = next(new_values)
        value = {"read": None, "write": new_value, "cas": [last_value, new_value]}[function]
        record_event("invoke", function, value, process=process)
        outcome = "ok"
        try:
            if function == "read":
                value = next(iter(read(member, KEY)), None)
                last_value = value or 0
            elif function == "write":
                member.put(KEY, new_value)
                last_value = new_value
            elif not member.compare_and_set(KEY, *value):
                outcome = "fail"
        except OSError:
            outcome = "fail" if function == "read" else "info"
        record_event(outcome, function, value, process=process)
        time.sleep(random.uniform(0.05, 0.5))


threading.excepthook = lambda failure: (print(repr(failure.exc_value), flush=True), os._exit(1))
for process, (host, is_writer) in enumerate(itertools.product(["etcd1", "etcd2", "etcd3"], [True, False])):
    threading.Thread(target=run_session, args=(process, Member(host), is_writer)).start()
