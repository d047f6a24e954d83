"""What was seen on a node. Facts only: ownership/ gives the verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ..base import names
from ..base.secrets import quoted_command
from .holds import Hold
from .own_repairs import OwnRepairs

UNIFIED = ""
"""The name of the only hierarchy of cgroup v2. Those of v1 go by their folder in /sys/fs/cgroup."""
HUNG_SECONDS = 10
_UNLIMITED = 1 << 62  # cgroup v1 spells "no limit" as a huge number.


class Unknown(NamedTuple):
    part: str
    reason: str


class Process(NamedTuple):
    pid: int
    ppid: int
    group: int
    uid: int
    started: int
    """Clock ticks after boot."""
    name: str = ""
    state: str = "S"
    cpu_ticks: int = 0
    namespace_depth: int = 0
    """0 in the node's own PID namespace."""
    has_execed: bool = True
    ended: bool = False
    """A zombie. A dead leader of live threads is not one."""
    kill_pending: bool = False

    @property
    def identity(self) -> tuple[int, int]:
        return self.pid, self.started

    @property
    def label(self) -> str:
        """A process can put its arguments into its name."""
        return f"{quoted_command(self.name)} ({self.pid})"


class Program(NamedTuple):
    """A root process in the node's PID namespace that is an HTCondor program or a startd's child."""

    process: Process
    exe: str | None
    """The file's name, or None if it cannot be read."""
    cgroups: Mapping[str, str]
    arguments: tuple[str, ...] | None = None
    environment: Mapping[str, str] = {}
    """Only what configures HTCondor."""
    folder: str = ""
    departed: bool = False
    """It ended while the node was being read. It may still own what was read before."""


class Cgroup(NamedTuple):
    """A cgroup in a root-owned parent. One that root does not control stands for all that is below it."""

    hierarchy: str
    path: str
    owner: int = 0
    inode: int = 0
    modified: float = 0
    by_systemd: bool = False
    pids: tuple[int, ...] = ()
    descendants: int = 0
    """How many cgroups below it it stands for."""
    files: Mapping[str, str] = {}

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> str:
        return self.path.rpartition("/")[0] or "/"

    def words(self, file: str) -> list[str]:
        return self.files.get(file, "").split()

    def counter(self, file: str, name: str) -> int:
        words = self.words(file)
        if name not in words:
            return 0
        return int(words[words.index(name) + 1])

    def _bytes(self, *files: str) -> int | None:
        """From the first of these files that holds a finite number."""
        for file in files:
            value = self.files.get(file, "")
            if value.isdigit() and int(value) < _UNLIMITED:
                return int(value)
        return None

    @property
    def memory_limit(self) -> int | None:
        return self._bytes("memory.max", "memory.limit_in_bytes")

    @property
    def memory_used(self) -> int | None:
        return self._bytes("memory.current", "memory.usage_in_bytes")

    @property
    def is_frozen(self) -> bool:
        return self.files.get("cgroup.freeze") == "1" or self.files.get("freezer.state", "THAWED") != "THAWED"


class Layout(NamedTuple):
    mode: Literal["v2", "hybrid", "v1"]
    """HTCondor treats hybrid as v1."""
    job_hierarchies: tuple[str, ...]
    """Those in which HTCondor makes job cgroups. The first one limits memory."""
    unit_hierarchy: str
    read_only: bool = False

    @property
    def unified(self) -> bool:
        return self.mode == "v2"


class Census(NamedTuple):
    """Processes, then cgroups, then HTCondor's programs, read in that order."""

    layout: Layout | None
    processes: Mapping[int, Process]
    cgroups: tuple[Cgroup, ...]
    placement: Mapping[str, Mapping[int, str]]
    """By hierarchy and pid, the path of one of the cgroups above."""
    programs: tuple[Program, ...]
    boot_id: str = ""
    now: float = 0
    uptime: float = 0
    ticks_per_second: int = 100
    own_pid: int = 0
    unknowns: tuple[Unknown, ...] = ()

    def age(self, process: Process) -> float:
        return max(0.0, self.uptime - process.started / self.ticks_per_second)

    def start_time(self, process: Process) -> float:
        return self.now - self.age(process)

    def unit_cgroup(self, pid: int) -> str | None:
        if self.layout is None:
            return None
        return self.placement.get(self.layout.unit_hierarchy, {}).get(pid)

    def service_of(self, program: Program) -> str | None:
        """The cgroup of the system service in which it runs."""
        if self.layout is None:
            return None
        return names.service_of(program.cgroups.get(self.layout.unit_hierarchy, ""))

    def job_cgroup(self, pid: int, hierarchy: str | None = None) -> str | None:
        """By default in the hierarchy that limits memory."""
        if self.layout is None or not self.layout.job_hierarchies:
            return None
        return self.placement.get(hierarchy or self.layout.job_hierarchies[0], {}).get(pid)


class Account(NamedTuple):
    uid: int
    name: str
    groups: tuple[str, ...] = ()


class Setting(NamedTuple):
    name: str
    """As it was written, with any prefix."""
    value: str
    source: str
    """'FILE, line N', or '<Default>', '<Environment>' or '<Running>'."""
    raw: str = ""
    """Before its macros were expanded, if it has any."""

    def __str__(self) -> str:
        return f"{self.name} = {self.value or self.raw} ({'the default' if self.is_default else self.source})"

    @property
    def is_default(self) -> bool:
        return self.source == "<Default>"

    @property
    def items(self) -> list[str]:
        return self.value.replace(",", " ").split()

    def lists(self, name: str) -> bool:
        return any(item.upper() == name.upper() for item in self.items)

    @property
    def is_true(self) -> bool:
        return self.value.lower() in ("true", "t", "1")

    @property
    def is_false(self) -> bool:
        return self.value.lower() in ("false", "f", "0")


class StarterView(NamedTuple):
    """The settings that a starter of one slot type would read now."""

    slot_type: str
    settings: Mapping[str, Setting]
    """By upper-case name, with any prefix."""

    def get(self, name: str, default: str = "") -> Setting:
        for prefix in (f"{self.slot_type}.", "STARTER.", ""):
            found = self.settings.get(f"{prefix}{name}".upper())
            if found is not None:
                return found
        return Setting(name, default, "<Default>")


class Config(NamedTuple):
    views: tuple[StarterView, ...]
    files: tuple[str, ...] = ()

    def get(self, name: str, default: str = "") -> Setting:
        return self.views[0].get(name, default)

    def each(self, name: str, default: str = "") -> list[Setting]:
        """The distinct values that starters use, over all slot types."""
        return list(dict.fromkeys(view.get(name, default) for view in self.views))

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.get("CONDOR_VERSION").value.split("."))


class Directive(NamedTuple):
    name: str
    value: str
    source: str
    """Where it comes from, in words."""
    path: str = ""


class Unit(NamedTuple):
    name: str
    loaded: Mapping[str, str]
    """What systemd works with. A property that this systemd lacks is absent."""
    stored: tuple[Directive, ...] = ()
    """What its files say now, in the order in which systemd would read them."""
    manager: Mapping[str, str] = {}
    shadowed_file: str | None = None
    """The packaged unit file, if a copy hides it."""


class Boot(NamedTuple):
    arguments: tuple[str, ...] = ()
    next_arguments: tuple[str, ...] | None = None
    """None where the node has no boot loader that is known, or was not booted by it."""
    next_source: str = ""
    """Where they are from, or why there are none."""
    in_container: bool = False
    from_tuned: tuple[str, ...] = ()
    """Those of the next arguments that grubby cannot edit."""


class AccessFiles(NamedTuple):
    """The allow and deny files of an installed cron or at. None stands for a missing file."""

    service: str
    allow: tuple[str, ...] | None
    deny: tuple[str, ...] | None
    open_without_files: bool


class Logins(NamedTuple):
    access_files: tuple[AccessFiles, ...] = ()
    lingering: tuple[str, ...] = ()
    self_linger: bool = False
    """polkit lets users turn on their own lingering."""
    linger_denied: tuple[str, ...] = ()
    remove_ipc: bool | None = None
    remove_ipc_stored: Directive | None = None
    oomd_cgroups: tuple[str, ...] = ()


class Managed(NamedTuple):
    roles: tuple[str, ...] = ()
    """Those that have changed something."""
    drifted: tuple[tuple[str, str, bool], ...] = ()
    """The role, the path, and whether the file is missing."""
    settings: Mapping[str, Mapping[str, str]] = {}
    """HTCondor settings, by the name of our file."""
    halted: str | None = None
    """Why a rollout has stopped here."""
    holds: tuple[Hold, ...] = ()
    command_version: str | None = None
    own_repairs: OwnRepairs | None = None


class FenceCount(NamedTuple):
    uid: int
    blocked: bool
    signals: int


class Fence(NamedTuple):
    attached: bool
    enforcing: bool = False
    counts: tuple[FenceCount, ...] = ()


class SignalAudit(NamedTuple):
    loaded_rules: int = 0
    recording: bool = False
    immutable: bool = False
    tasks_exempt: bool = False


class OptionalRoles(NamedTuple):
    """None stands for a role that is not installed."""

    fence: Fence | None = None
    signal_audit: SignalAudit | None = None
    watch: str | None = None
    """'stopped', or how the timer's last run ended."""
    guard_runs: bool | None = None
    recorder_runs: bool | None = None


class SlotAd(NamedTuple):
    """A slot in which the startd says that it runs a job."""

    slot: str
    job_id: str | None
    global_id: str | None
    user: str | None
    started: float
    memory_mb: int | None = None
    gpus: tuple[str, ...] = ()


class Node(NamedTuple):
    """A part that is None does not exist on this node, or is named in unknowns."""

    census: Census
    has_condor: bool = True
    config: Config | None = None
    unit: Unit | None = None
    accounts: Mapping[int, Account] = {}
    past_job_accounts: tuple[str, ...] = ()
    """The names under which jobs have run here, the latest first."""
    boot: Boot | None = None
    logins: Logins | None = None
    managed: Managed | None = None
    optional_roles: OptionalRoles | None = None
    busy_slots: tuple[SlotAd, ...] = ()
    partitionable: Mapping[str, int] = {}
    """The cores of each such slot."""
    startd_silent: bool = False
    startd_refusal: str | None = None
    startd_has_no_address: bool = False
    """The refusal is only that the startd has not written its address file yet."""
    has_gpus: bool = False
    absent_exemptions: Mapping[str, str] = {}
    """The entries of exempt_accounts that match no account, each with the word that may be meant."""
    unknowns: tuple[Unknown, ...] = ()

    @property
    def unit_name(self) -> str:
        if self.unit:
            return self.unit.name
        return names.DEFAULT_UNIT

    @property
    def service_cgroup(self) -> str | None:
        """Empty while HTCondor's unit is stopped."""
        if self.unit:
            return self.unit.loaded.get("ControlGroup")
        return None

    @property
    def unread_accounts(self) -> tuple[Unknown, ...]:
        """Why the accounts could not be looked up, if so."""
        return tuple(unknown for unknown in self.unknowns if unknown.part == "accounts")


class LoggedJob(NamedTuple):
    starter_pid: int
    job_id: str
    started: float | None = None
    user: str | None = None
    root_pid: int | None = None
    payload_exited: bool = False
    starter_exited: bool = False
    in_container: bool = False
    """HTCondor itself has started Apptainer for it."""
    in_cgroup: bool = False


class EndedRun(NamedTuple):
    """From the startd's history."""

    began: float
    owner: str
    slot: str
    pid: int
    failure: str | None = None
    """How it failed to start or died at once."""
    own_code: int = 0
    """What it exited with at once."""
    tells_nothing: bool = False
    """It was removed or evicted before it could show how it would fare."""
    history_begins: float | None = None
    """On the first run after a part of the history that was not read: when that part ends."""

    @property
    def is_good(self) -> bool:
        return not (self.failure or self.own_code or self.tells_nothing)


class Container(NamedTuple):
    """A running container that has HTCondor's label and HTCondor's form of name."""

    id: str
    name: str
    job_id: str
    starter_pid: int
    has_sandbox: bool
    """That starter's scratch folder is mounted in it."""


class HungMount(NamedTuple):
    name: str
    """Its mount point, or those of all that it may be."""
    family: str
    device: str | None
    pids: Sequence[int]
    """They wait for it."""


class Gpu(NamedTuple):
    device: str
    uuid: str | None


class Scratch(NamedTuple):
    kind: Literal["folder", "volume"]
    name: str
    changed: float
    has_mounts: bool = False


class Details(NamedTuple):
    """Evidence that is slow or risky to read, so it is read only where a verdict asks for it."""

    commands: Mapping[int, str] = {}
    logged_jobs: Mapping[str, tuple[LoggedJob, ...]] = {}
    """By the suffix of the StarterLog's name."""
    stuck: Mapping[int, str] = {}
    """By pid, the kernel function that it waits in."""
    containers: tuple[Container, ...] = ()
    startd_deaths: tuple[str, ...] = ()
    """What the MasterLog says of each in the last hour."""
    ended_runs: tuple[EndedRun, ...] = ()
    hung_mounts: tuple[HungMount, ...] = ()
    gpus: Mapping[int, tuple[Gpu, ...]] = {}
    """By pid, those that strays hold open."""
    scratch: tuple[Scratch, ...] = ()
    """What no starter has."""
    unknowns: tuple[Unknown, ...] = ()
