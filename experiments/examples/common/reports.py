"""Reports assertions, metrics and findings to the simulator. See docs/programs.md."""

import os
from _json import encode_basestring_ascii as quote  # Importing json would double the cost of each restart.


def append_line(variable, line):
    with open(os.environ[variable], "ab", buffering=0) as file:
        file.write(line.encode() + b"\n")


def report_assertion(assert_type, condition, name, details):
    append_line(
        "ANTITHESIS_SDK_LOCAL_OUTPUT",
        f'{{"antithesis_assert": {{"assert_type": "{assert_type}", "message": {quote(name)}, '
        f'"condition": {"true" if condition else "false"}, "details": {quote(details)}}}}}',
    )


def assert_always(condition, name, details=""):
    report_assertion("always", condition, name, details)


def assert_sometimes(condition, name):
    report_assertion("sometimes", condition, name, "")


def report_metric(name, value):
    append_line("FAULTLINE_METRICS", f"{name} {value}")


def report_finding(text):
    append_line("ANTITHESIS_SDK_LOCAL_OUTPUT", f'{{"faultline_finding": {quote(text)}}}')
