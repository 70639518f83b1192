"""Writes one key for each element (`write`), moves their hash slots (`reshard`), or reads all keys (`read`)."""

import random
import sys
import time

from connection import Connection, RedisError, retry_until_success
from elements import add_elements, read_elements
from reports import assert_sometimes, report_metric

DURATION_SECONDS = 12
MAX_ELEMENT = DURATION_SECONDS * 10
HOSTS = ["10.0.0.1", "10.0.0.2", "10.0.0.3"]
# A key's tag determines its hash slot. The slot of each tag starts on the host with the same index.
TAGS = ["b", "c", "a"]

shards = {host: Connection(host) for host in HOSTS}
owners = dict(zip(TAGS, HOSTS))


def get_tag(element):
    return TAGS[element % len(TAGS)]


def get_key(element):
    return f"{{{get_tag(element)}}}{element}"


def execute_with_redirections(tag, *words):
    host, is_asking = owners[tag], False
    for _ in range(5):
        try:
            if is_asking:
                shards[host].execute("ASKING")
            return shards[host].execute(*words)
        except RedisError as error:
            kind, *_, address = str(error).split()
            if kind not in ("MOVED", "ASK"):
                raise
            assert_sometimes(True, f"a client follows {kind}")
            host, is_asking = address.split(":")[0], kind == "ASK"
            if not is_asking:
                owners[tag] = host
    raise RedisError("too many redirections")


def get_elements():
    elements = []
    for tag in TAGS:
        keys = [get_key(element) for element in range(MAX_ELEMENT + 1) if get_tag(element) == tag]
        elements += filter(None, execute_with_redirections(tag, "MGET", *keys))
    return elements


def execute_until_success(host, *words):
    return retry_until_success(shards[host].execute, *words)


def set_slot_state(host, slot, state, node_id):
    """SETSLOT does not sync the node's configuration, so a power loss could undo it."""
    shards[host].execute("CLUSTER", "SETSLOT", slot, state, node_id)
    shards[host].execute("CLUSTER", "SAVECONFIG")


def move_slot(tag, target):
    """The procedure in the documentation of CLUSTER SETSLOT."""
    source = owners[tag]
    slot = execute_until_success(source, "CLUSTER", "KEYSLOT", tag)
    source_id, target_id = (execute_until_success(host, "CLUSTER", "MYID") for host in (source, target))
    retry_until_success(set_slot_state, target, slot, "IMPORTING", source_id)
    retry_until_success(set_slot_state, source, slot, "MIGRATING", target_id)
    while keys := execute_until_success(source, "CLUSTER", "GETKEYSINSLOT", slot, 5):
        execute_until_success(source, "MIGRATE", target, 6379, "", 0, 500, "REPLACE", "KEYS", *keys)
        time.sleep(0.1)
    for host in (target, source):
        retry_until_success(set_slot_state, host, slot, "NODE", target_id)
    owners[tag] = target
    report_metric("slots_moved", 1)


def move_slots():
    end_time = time.monotonic() + DURATION_SECONDS
    while time.monotonic() < end_time:
        time.sleep(1)
        tag = random.choice(TAGS)
        move_slot(tag, random.choice([host for host in HOSTS if host != owners[tag]]))


def add_element(element):
    execute_with_redirections(get_tag(element), "SET", get_key(element), element)


if sys.argv[1] == "write":
    add_elements(add_element, DURATION_SECONDS)
elif sys.argv[1] == "reshard":
    move_slots()
else:
    read_elements(get_elements)
