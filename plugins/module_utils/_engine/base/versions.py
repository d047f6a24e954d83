"""What each HTCondor release can do. Fixes reach the series in no common order, so each gets its own range."""

from __future__ import annotations

from typing import NamedTuple

Version = tuple[int, ...]


def parse(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def show(version: Version) -> str:
    return ".".join(map(str, version))


class Releases:
    """Ranges written as 'first..end'. The end is the first release outside, and either side may be open."""

    def __init__(self, *ranges: str) -> None:
        pairs = (text.split("..") for text in ranges)
        self.ranges = [(parse(first or "0"), parse(end) if end else None) for first, end in pairs]

    def __contains__(self, version: Version) -> bool:
        return any(first <= version and (end is None or version < end) for first, end in self.ranges)

    def next_outside(self, version: Version) -> Version:
        """The release to upgrade to."""
        for first, end in self.ranges:
            if end and first <= version < end:
                return self.next_outside(end)
        return version

    def fixed_in(self, version: Version) -> str:
        return show(self.next_outside(version))


CGROUP_V2 = Releases("10.2.0..")
OWN_CGROUPS_ON_V1 = Releases("10.5.0..")
CGROUP_BESIDE_STARTER = Releases("23.8.1..")
RECURSIVE_CLEAN_UP = Releases("23.0.16..23.1.0", "23.2.0..")
HARD_MEMORY_BY_DEFAULT = Releases("10.8.0..")
SOFT_MEMORY_POLICY = Releases("..10.5.0")
CUSTOM_MEMORY_POLICY = Releases("8.9.9..10.5.0", "23.0.2..23.1.0", "23.2.0..")
PID_NAMESPACES_BROKEN = Releases("8.9.6..8.9.9", "10.6.0..23.0.1")
PID_NAMESPACES_BROKEN_ON_V2 = Releases("8.9.6..8.9.9", "10.6.0..23.0.1", "23.7.2..23.10.1")
# Both were seen on 23.9.6 and not on 25.14.1. The bounds come from HTCondor's source: the first ends where
# kill_family checks that it knows the cgroup (HTCONDOR-2871), the second where hooks stop using the procd.
EXIT_HOOK_KILLS_NODE = Releases("10.2.0..23.10.21", "24.0.0..24.0.5", "24.1.0..24.5.1")
PREPARE_HOOK_DROPS_CGROUP = Releases("10.2.0..24.8.1")

SETTINGS_READ_BY = {
    "CGROUP_ALL_DAEMONS": Releases("24.8.1.."),
    "CGROUP_HARD_MEMORY_LIMIT_EXPR": CUSTOM_MEMORY_POLICY,
    "CGROUP_IGNORE_CACHE_MEMORY": Releases("23.0.16..23.1.0", "23.9.6.."),
    "CGROUP_LOW_MEMORY_LIMIT": Releases("23.8.1.."),
    "CGROUP_LOW_MEMORY_LIMIT_EXPR": Releases(),
    "CGROUP_POLLING_INTERVAL": Releases("23.0.19..23.1.0", "23.10.19..24.0.0", "24.0.3..24.1.0", "24.3.0.."),
    "CGROUP_SOFT_MEMORY_LIMIT_EXPR": Releases("8.9.9..10.5.0"),
    "CGROUP_USE_PEAK_MEMORY": Releases("23.0.16..23.1.0", "23.10.1.."),
    "CREATE_CGROUP_WITHOUT_ROOT": Releases("23.9.6.."),
    "DISABLE_SWAP_FOR_JOB": Releases("..10.5.0", "23.0.2..23.1.0", "23.2.0.."),
    "LOCAL_UNIVERSE_CGROUP_ENFORCEMENT": Releases("24.12.4.."),
    "STARTER_ALWAYS_USE_CGROUP": Releases(),
    "USE_CGROUPS_FOR_LOCAL_UNIVERSE": Releases("23.8.1.."),
}
SWAP_SETTING_IGNORED_ON_V1 = Releases("10.5.0..25.10.1")


class Bug(NamedTuple):
    ticket: int
    matter: str
    releases: Releases
    only_on: str | None = None


BUGS = (
    Bug(1775, "memory limits above 2 GB are wrong", Releases("10.2.0..10.5.0"), "v2"),
    Bug(1920, "CPU time is reported 10,000 times too low", Releases("10.5.0..10.7.0"), "v1"),
    Bug(2081, "a leftover sub-cgroup blocks the slot", Releases("10.2.0..23.0.16", "23.1.0..23.2.0"), "v2"),
    Bug(2423, "a job can fork before it is in its cgroup", Releases("10.2.0..23.0.16", "23.1.0..23.7.2"), "v2"),
    Bug(2639, "a job inherits the last job's CPU time and peak memory", Releases("23.1.0..23.10.1"), "v2"),
    Bug(
        2800,
        "peak memory is misreported",
        Releases("23.0.0..23.0.19", "23.1.0..23.10.19", "24.0.0..24.0.3", "24.1.0..24.3.0"),
    ),
    Bug(2944, "a payload's OOM kill is blamed on its pilot", Releases("24.0.0..24.0.7", "24.1.0..24.7.3"), "v2"),
    Bug(3094, "an OOM kill is reported as completion", Releases("24.0.7..24.0.8", "24.7.3..24.8.1"), "v1"),
)


def pid_namespaces_broken(unified: bool) -> Releases:
    return PID_NAMESPACES_BROKEN_ON_V2 if unified else PID_NAMESPACES_BROKEN


def known_bugs(version: Version, unified: bool) -> list[Bug]:
    return [bug for bug in BUGS if version in bug.releases and bug.only_on in (None, "v2" if unified else "v1")]


def first_without_known_bugs(version: Version, unified: bool) -> Version:
    bugs = known_bugs(version, unified)
    if not bugs:
        return version
    return first_without_known_bugs(max(bug.releases.next_outside(version) for bug in bugs), unified)
