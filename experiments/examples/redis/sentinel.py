"""Adds elements to a set on the primary that Sentinel names (`write`), or reads them all (`read`)."""

import itertools
import sys

from connection import Connection, RedisError
from elements import add_elements, read_elements

sentinels = [Connection(f"sentinel{number}", 26379) for number in (1, 2, 3)]
sentinel_rotation = itertools.cycle(sentinels)
primary = None


def get_primary_host(sentinel):
    return sentinel.execute("SENTINEL", "get-master-addr-by-name", "main")[0]


def connect_to_primary(host):
    connection = Connection(host)
    if connection.execute("ROLE")[0] != "master":
        raise RedisError(f"{host} is not a primary")
    return connection


def add_element(element):
    """Keeps its connection until an error, as Sentinel's guidelines for clients prescribe."""
    global primary
    connection, primary = primary or connect_to_primary(get_primary_host(next(sentinel_rotation))), None
    connection.execute("SADD", "elements", element)
    primary = connection


def get_elements():
    hosts = {get_primary_host(sentinel) for sentinel in sentinels}
    if len(hosts) > 1:
        raise RedisError(f"the sentinels disagree: {sorted(hosts)}")
    return connect_to_primary(hosts.pop()).execute("SMEMBERS", "elements")


if sys.argv[1] == "write":
    add_elements(add_element, 12)
else:
    read_elements(get_elements)
