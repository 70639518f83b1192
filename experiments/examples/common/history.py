"""Records operations for the [history] table of a scenario file. See docs/programs.md."""

import os

history_file = open(os.environ["FAULTLINE_HISTORY"], "ab", buffering=0)


def record_event(event_type, function, value, process=0):
    """`event_type` is invoke, ok, fail (no effect) or info (unknown). `value` is None, an integer or a list of those."""
    value = "null" if value is None else value
    history_file.write(f'{{"process": {process}, "type": "{event_type}", "f": "{function}", "value": {value}}}\n'.encode())
