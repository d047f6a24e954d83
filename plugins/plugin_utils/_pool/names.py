"""Matches the pool's names for its nodes with the inventory's. A short name and a full one are the same host."""

from __future__ import annotations

from collections.abc import Iterable


def _short(name: str) -> str:
    return name.partition(".")[0]


def hosts_named(node: str, hosts: Iterable[str]) -> list[str]:
    found = []
    for host in hosts:
        name = host.lower()
        if name in (node, _short(node)) or _short(name) == node:
            found.append(host)
    return found


def by_pool_name(nodes: Iterable[str], hosts: Iterable[str]) -> dict[str, str]:
    """The host that each node is, if any. hosts_named would take time for each pair."""
    whole_names = {host.lower(): host for host in hosts}
    short_names = {_short(name): host for name, host in whole_names.items()}
    found = {}
    for node in nodes:
        host = whole_names.get(node) or whole_names.get(_short(node)) or short_names.get(node)
        if host:
            found[node] = host
    return found


def missing_from(names: Iterable[str], among: Iterable[str]) -> list[str]:
    whole_names = {other.lower() for other in among}
    short_names = {_short(other) for other in whole_names}
    missing = []
    for name in names:
        lower = name.lower()
        if lower not in whole_names and lower not in short_names and _short(lower) not in whole_names:
            missing.append(name)
    return missing
