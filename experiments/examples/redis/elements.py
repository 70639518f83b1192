"""The `set` workload: every element that was acknowledged must be in the final read."""

import time

from connection import RedisError, retry_until_success
from history import record_event


def add_elements(add_element, duration_seconds):
    end_time = time.monotonic() + duration_seconds
    element = 0
    while time.monotonic() < end_time:
        element += 1
        record_event("invoke", "add", element)
        try:
            add_element(element)
            record_event("ok", "add", element)
        except (OSError, RedisError) as error:
            record_event("fail" if isinstance(error, RedisError) else "info", "add", element)
        time.sleep(0.1)


def read_elements(get_elements):
    record_event("invoke", "read", None)
    record_event("ok", "read", [int(element) for element in retry_until_success(get_elements)])
