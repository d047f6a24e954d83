"""What each HTCondor release can do. Fixes reach the series in no common order, so each gets its own range."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

Version = tuple[int, ...]


def parse(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def show(version: Version) -> str:
    return ".".join(str(part) for part in version)


class Releases:
    """Ranges written as 'first..end'. The end is the first release outside, and either side may be open."""

    def __init__(self, *ranges: str) -> None:
        self.ranges: list[tuple[Version, Version | None]] = []
        for text in ranges:
            first, end = text.split("..")
            if end:
                self.ranges.append((parse(first or "0"), parse(end)))
            else:
                self.ranges.append((parse(first or "0"), None))

    def __contains__(self, version: Version) -> bool:
        return any(first <= version and (end is None or version < end) for first, end in self.ranges)

    def next_outside(self, version: Version) -> Version:
        """The release to upgrade to."""
        for first, end in self.ranges:
            if end and first <= version < end:
                return self.next_outside(end)
        return version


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
EXIT_HOOK_SPARES_SUB_CGROUPS = Releases("..23.0.16", "23.1.0..23.2.0")
PREPARE_HOOK_DROPS_CGROUP = Releases("10.2.0..24.8.1")
SUB_CGROUP_BLOCKS_SLOT = Releases("10.2.0..23.0.16", "23.1.0..23.2.0")
FORKS_OUTSIDE_CGROUP_ON_V2 = Releases("10.2.0..23.0.16", "23.1.0..23.7.2")
FORKS_OUTSIDE_CGROUP_ON_V1 = Releases("10.5.0..23.0.16", "23.1.0..23.10.1")
RECONFIG_DROPS_BACKFILL_GPUS = Releases("10.2.0..24.12.18", "25.0.0..25.0.8", "25.1.0..25.7.2")

VACATE_CODES = Releases("23.8.1..")
PROBE_ABORTS_IN_A_CGROUP = Releases("10.2.0..23.8.1")
_POLLED_MEMORY = Releases("23.0.19..23.1.0", "23.10.19..24.0.0", "24.0.3..24.1.0", "24.3.0..")
SETTINGS_READ_BY = {
    "CGROUP_ALL_DAEMONS": Releases("24.8.1.."),
    "CGROUP_HARD_MEMORY_LIMIT_EXPR": CUSTOM_MEMORY_POLICY,
    "CGROUP_IGNORE_CACHE_MEMORY": Releases("23.0.16..23.1.0", "23.9.6.."),
    "CGROUP_LOW_MEMORY_LIMIT": Releases("23.8.1.."),
    "CGROUP_LOW_MEMORY_LIMIT_EXPR": Releases(),
    "CGROUP_POLLING_INTERVAL": _POLLED_MEMORY,
    "CGROUP_SOFT_MEMORY_LIMIT_EXPR": Releases("8.9.9..10.5.0"),
    "CGROUP_USE_PEAK_MEMORY": _POLLED_MEMORY,
    "CREATE_CGROUP_WITHOUT_ROOT": Releases("23.9.6.."),
    "DISABLE_SWAP_FOR_JOB": Releases("..10.5.0", "23.0.2..23.1.0", "23.2.0.."),
    "LOCAL_UNIVERSE_CGROUP_ENFORCEMENT": Releases("24.12.4.."),
    "STARTER_ALWAYS_USE_CGROUP": Releases(),
    "USE_CGROUPS_FOR_LOCAL_UNIVERSE": Releases("23.8.1.."),
}
IGNORED_ON_V1 = {"DISABLE_SWAP_FOR_JOB": Releases("10.5.0..25.10.1"), "CGROUP_USE_PEAK_MEMORY": Releases("..")}
LTS_SERIES = (23, 24, 25)
"""Those whose x.0 releases are known here."""


class Bug(NamedTuple):
    ticket: int
    matter: str
    releases: Releases
    only_on: Literal["v1", "v2"] | None = None
    avoided_by: str = ""
    """The setting that avoids it when it is false."""
    costs_jobs: bool = True


BUGS = (
    Bug(1775, "memory limits above 2 GB are wrong", Releases("10.2.0..10.5.0"), "v2"),
    Bug(1920, "CPU time is reported 10,000 times too low", Releases("10.5.0..10.7.0"), "v1"),
    Bug(2081, "a leftover sub-cgroup blocks the slot", SUB_CGROUP_BLOCKS_SLOT, "v2"),
    Bug(2423, "a job can fork before it is in its cgroup", FORKS_OUTSIDE_CGROUP_ON_V2, "v2"),
    Bug(2572, "a job can fork before it is in its cgroups", FORKS_OUTSIDE_CGROUP_ON_V1, "v1"),
    Bug(2639, "a job inherits the last job's CPU time and peak memory", Releases("23.1.0..23.10.1"), "v2"),
    Bug(
        2800,
        "peak memory is misreported",
        Releases("23.0.0..23.0.19", "23.1.0..23.10.19", "24.0.0..24.0.3", "24.1.0..24.3.0"),
    ),
    Bug(2890, "Docker volumes can crash the starter", Releases("..23.10.24", "24.0.0..24.0.7", "24.1.0..24.7.3")),
    Bug(
        2893,
        "each job starts about 5 seconds late",
        Releases("23.0.16..23.1.0", "24.0.0..24.7.3"),
        "v2",
        costs_jobs=False,
    ),
    Bug(
        2944,
        "a payload's OOM kill is blamed on its pilot",
        Releases("23.0.16..23.1.0", "23.9.6..24.0.7", "24.1.0..24.7.3"),
        "v2",
    ),
    Bug(
        2946,
        "slots are wrongly marked as broken",
        Releases("24.3.0..24.5.2"),
        avoided_by="STARTD_LEFTOVER_PROCS_BREAK_SLOTS",
    ),
    Bug(
        3016,
        "vacating a job during its input transfer crashes the starter",
        Releases("..23.0.25", "23.1.0..23.10.25", "24.0.0..24.0.8", "24.1.0..24.8.1"),
    ),
    Bug(3072, "a reconfig takes the GPUs from a backfill slot", RECONFIG_DROPS_BACKFILL_GPUS, costs_jobs=False),
    Bug(3094, "an OOM kill is reported as completion", Releases("24.0.7..24.0.8", "24.7.3..24.8.1"), "v1"),
    Bug(3186, "a job's sub-cgroups can crash its starter", Releases("23.0.16..24.11.2"), "v2"),
    Bug(
        3596,
        "a Docker wrapper's output can crash the startd",
        Releases("24.7.3..24.12.19", "25.0.0..25.0.9", "25.1.0..25.8.2"),
    ),
    Bug(
        3658,
        "condor_ssh_to_job into a container is outside the job's cgroup",
        Releases("..24.0.20", "24.1.0..24.12.20", "25.0.0..25.0.10", "25.1.0..25.10.1"),
        costs_jobs=False,
    ),
    Bug(
        3691,
        "the order of Docker's images can crash the startd",
        Releases("24.7.3..24.12.21", "25.0.0..25.0.11", "25.1.0..25.11.0"),
    ),
)


def pid_namespaces_broken(unified: bool) -> Releases:
    if unified:
        return PID_NAMESPACES_BROKEN_ON_V2
    return PID_NAMESPACES_BROKEN


def known_bugs(version: Version, unified: bool) -> list[Bug]:
    cgroup_version = "v2" if unified else "v1"
    return [bug for bug in BUGS if version in bug.releases and bug.only_on in (None, cgroup_version)]


def sound_release(version: Version) -> Version:
    """The next release with none of the faults above, on either cgroup version. It is an LTS one if there is any."""
    faults = [PID_NAMESPACES_BROKEN_ON_V2, EXIT_HOOK_KILLS_NODE, PREPARE_HOOK_DROPS_CGROUP]
    faults += [bug.releases for bug in BUGS]
    later = max(releases.next_outside(version) for releases in faults)
    is_lts = later[1] == 0
    if not is_lts and later[0] + 1 in LTS_SERIES:
        later = (later[0] + 1, 0, 0)
    if later == version:
        return version
    return sound_release(later)


def _fix_in_series(version: Version, faults: Sequence[Releases]) -> Version:
    """The earliest release of this version's own series that ends all of these faults that the series ever ends."""
    fixes = [fault.next_outside(version) for fault in faults]
    return max((fix for fix in fixes if fix[:2] == version[:2]), default=version)


def upgrade(version: Version, *faults: Releases) -> str:
    """Every finding names the same sound release, so that one upgrade ends them all.

    A site that keeps to its series is also told the smaller step, if that ends any of the finding's faults.
    """
    sound = sound_release(version)
    patch = _fix_in_series(version, faults)
    if patch in (version, sound):
        return f"Upgrade HTCondor to {show(sound)}"
    ended = len([fault for fault in faults if patch not in fault])
    if len(faults) == 1:
        which = "this fault"
    elif ended == len(faults):
        which = "these faults"
    else:
        which = f"{ended} of these {len(faults)} faults"
    return f"Upgrade HTCondor to {show(patch)} (ends {which}) or to {show(sound)} (ends all known faults)"
