"""Writes consecutive keys to LevelDB. After each restart, the keys that it recovers must have no gap."""

import os
import signal
import time

import plyvel

from reports import assert_always, assert_sometimes

KEY_COUNT = 200

database = plyvel.DB("/data/db", create_if_missing=True, write_buffer_size=65536)
keys = [int(key) for key in database.iterator(include_value=False)]
missing = sorted(set(range(max(keys, default=0))) - set(keys))
assert_always(not missing, "writes-recover-as-prefix", f"the keys {missing} are lost, and later ones are not")
assert_sometimes(bool(keys), "writes are recovered")

for key in range(len(keys), KEY_COUNT):
    database.put(b"%06d" % key, b"x" * 4000, sync=os.environ["SYNC"] == "true")
    time.sleep(0.002)
signal.pause()
