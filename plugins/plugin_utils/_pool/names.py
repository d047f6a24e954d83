"""Finds a node that the pool names among the inventory's hosts."""

from __future__ import annotations

from collections.abc import Iterable


def hosts_named(node: str, hosts: Iterable[str]) -> list[str]:
    """A short name and a full one are the same host."""
    short = node.partition(".")[0]
    return [host for host in hosts if host.lower() in (node, short) or host.lower().partition(".")[0] == node]
