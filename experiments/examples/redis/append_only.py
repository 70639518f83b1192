"""Adds elements to a set on one server, and then reads them all."""

from connection import Connection
from elements import add_elements, read_elements

server = Connection("redis")
add_elements(lambda element: server.execute("SADD", "elements", element), 11)
read_elements(lambda: server.execute("SMEMBERS", "elements"))
