"""Usage: audit.py HOST...

Compares the participants with each other, and with the outcomes that the client was told.
"""

import sys
import time

from database import Database
from reports import assert_always

RESOLUTION_TIMEOUT = 60
OPENING_TOTAL = 400  # Of each participant.

participants = [Database(host) for host in sys.argv[1:]]


def read_state():
    """Returns the prepared transactions, the committed transfers and the total balance, of each participant."""
    query = """SELECT (SELECT string_agg(gid, ' ') FROM pg_prepared_xacts),
                      (SELECT coalesce(string_agg(id::text, ' ' ORDER BY id), '') FROM transfer),
                      (SELECT sum(balance) FROM account)"""
    return tuple(zip(*(database.execute_until_answered(query)[0] for database in participants)))


# A request that the client gave up on may still be in progress, so only two equal reads are a consistent state.
deadline = time.monotonic() + RESOLUTION_TIMEOUT
previous_state, state = None, read_state()
while (state != previous_state or any(state[0])) and time.monotonic() < deadline:
    time.sleep(0.5)
    previous_state, state = state, read_state()
prepared, transfers, totals = state

assert_always(not any(prepared), "all-resolved", f"still prepared after {RESOLUTION_TIMEOUT}s: {prepared}")
assert_always(all(ids == transfers[0] for ids in transfers), "atomicity", f"committed transfers: {transfers}")
assert_always(sum(map(int, totals)) == OPENING_TOTAL * len(totals), "money-conserved", f"total balances: {totals}")
with open("/data/outcomes") as outcomes:
    for transfer_id, outcome in map(str.split, outcomes):
        actual = "committed" if transfer_id in transfers[0].split() else "aborted"
        assert_always(outcome in (actual, "unknown"), "client-told-truth", f"transfer {transfer_id} was {actual}")
