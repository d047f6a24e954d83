"""The client for HTCondor's own tools, which tell what it is configured to do and what it is running."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from posixpath import dirname
from typing import Any, NamedTuple

from ..base import names, versions
from ..base.errors import UnreadableError
from ..model.node import Config, Program, Setting, SlotAd, StarterView
from .deadline import SYSTEM_PATH, Deadline, Output
from .files import Files

# Only these are read, since the rest of a configuration can hold secrets.
_WANTED = (
    *versions.SETTINGS_READ_BY,
    *(bug.avoided_by for bug in versions.BUGS if bug.avoided_by),
    *("BASE_CGROUP", "CGROUP_MEMORY_LIMIT_POLICY", "USE_PID_NAMESPACES", "USE_PROCESS_GROUPS", "USER_JOB_WRAPPER"),
    "STARTER_HIDE_GPU_DEVICES",
    *("CONDOR_VERSION", "CONDOR_IDS", "DAEMON_LIST", "DOCKER", "EXECUTE", "LOCAL_CONFIG_DIR", "LOG"),
    *("STARTER", "STARTER_LOG", "STARTD_LOG", "STARTD_HISTORY", "STARTD_ADDRESS_FILE", "MASTER_LOG"),
    *(
        "SLOT_TYPE_[0-9]+",
        "NUM_SLOTS_TYPE_[0-9]+",
        "STARTER_LOG_NAME_APPEND",
        "MEMORY",
        "DEBUG_TIME_FORMAT",
        "NUM_CPUS",
    ),
    *("DEDICATED_EXECUTE_ACCOUNT_REGEXP", "EXECUTE_LOGIN_IS_DEDICATED", "SLOT[0-9_]+_USER", "NOBODY_SLOT_USER"),
    *(".*JOB_HOOK_KEYWORD", ".*_HOOK_(JOB_EXIT|PREPARE_JOB|PREPARE_JOB_BEFORE_TRANSFER|UPDATE_JOB_INFO)", "ROOST_.*"),
    "STARTER_ALLOW_RUNAS_OWNER",
    *("SLOT[0-9]+_EXECUTE", "STARTD_ENFORCE_DISK_LIMITS", "(LVM|THINPOOL)_VOLUME_GROUP_NAME", "LVM_AUTO_VG_NAME"),
)
_ENTRY = re.compile(
    r"^([\w.]+) (?:@=(\w+)\n((?:.*\n)*?)@\2|= ?(.*(?:\n(?! # at: ).*)*?))(\n # at: .*(?:\n #.*)*)$", re.MULTILINE
)
_NOTE = re.compile(r"\n # (\w+): ?(.*(?:\n #  .*)*)")
_SLOT_TYPE = re.compile(r"(?:NUM_SLOTS|SLOT)_TYPE_([0-9]+)")
_SLOT_ATTRIBUTES = (
    "Name,JobId,GlobalJobId,RemoteOwner,JobStart,Memory,AssignedGPUs,State,Activity,PartitionableSlot,TotalSlotCpus"
)
_WITH_STARTER = ("Busy", "Suspended", "Retiring", "Vacating", "Killing")
_LONGEST_WAIT_FOR_SLOTS = 15
# Otherwise a tool that has authenticated to a daemon writes that down in /etc/condor/known_hosts.
_WRITE_NOTHING = {"_CONDOR_SEC_KNOWN_HOSTS": os.devnull}


class NoAddressError(UnreadableError):
    """The startd has not written its address file, as in its first moments."""


def is_always_read(setting: str) -> bool:
    return re.fullmatch("|".join(_WANTED), setting.upper()) is not None


def local_name_option(name: str | None) -> tuple[str, ...]:
    if name:
        return ("-local-name", name)
    return ()


def dump_entries(dump: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each name with its value, and with the notes below it, such as 'at' and 'default'."""
    for name, _, lines, value, notes in _ENTRY.findall(dump):
        by_key = {key: text.replace("\n #", " ").strip() for key, text in _NOTE.findall(notes)}
        yield name, (lines or value).strip(), by_key


def parse_dump(dump: str) -> dict[str, Setting]:
    settings = {}
    for name, value, notes in dump_entries(dump):
        settings[name.upper()] = Setting(name, value, source=notes["at"], raw=notes.get("raw", ""))
    return settings


def parse_ads(text: str) -> list[dict[str, Any]]:
    """By lower-case name, since each release has its own spelling."""
    ads = []
    try:
        for ad in json.loads(text or "[]", strict=False):
            ads.append({name.lower(): value for name, value in ad.items()})
    except (ValueError, AttributeError) as error:
        raise UnreadableError(f"condor_status gave no JSON: {error}") from error
    return ads


def _busy_slots(ads: Iterable[Mapping[str, Any]]) -> Iterator[SlotAd]:
    for ad in ads:
        if ad.get("state") in ("Claimed", "Preempting") and ad.get("activity") in _WITH_STARTER:
            yield SlotAd(
                slot=ad.get("name", "").partition("@")[0],
                job_id=ad.get("jobid"),
                global_id=ad.get("globaljobid"),
                user=ad.get("remoteowner"),
                started=ad.get("jobstart", 0),
                memory_mb=ad.get("memory"),
                gpus=tuple(str(ad.get("assignedgpus") or "").replace(",", " ").split()),
            )


def _cores_of_partitionable(ads: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    cores = {}
    for ad in ads:
        if ad.get("partitionableslot") is True:
            cores[ad["name"].partition("@")[0]] = int(ad.get("totalslotcpus", 0))
    return cores


def _slot_types_with_own_settings(settings: Collection[str]) -> list[str]:
    """Those that are defined, and whose name is the prefix of a setting."""
    defined = set()
    for name in settings:
        match = _SLOT_TYPE.match(name)
        if match and match[1] != "0":
            defined.add(f"slot_type_{match[1]}")
    prefixes = {name.partition(".")[0] for name in settings if "." in name}
    return [slot_type for slot_type in sorted(defined) if slot_type.upper() in prefixes]


def _as_patterns(settings: Iterable[str]) -> list[str]:
    return [re.escape(name) for name in settings]


def find_tools(files: Files, programs: Iterable[Program]) -> str | None:
    """The folder of HTCondor's tools. Those beside the running daemons come first."""
    beside = [f"{dirname(program.folder)}/bin" for program in programs if program.exe in (names.MASTER, names.STARTD)]
    found = files.program("condor_config_val", ":".join([*beside, SYSTEM_PATH, "/opt/condor/bin"]))
    if found is None:
        return None
    return dirname(found)


class Condor(NamedTuple):
    """The tools, run in the environment that the daemons have."""

    deadline: Deadline
    files: Files
    folder: str
    environment: Mapping[str, str]
    stdin: str = ""

    def with_environment(self, extra: Mapping[str, str]) -> Condor:
        return self._replace(environment={**self.environment, **extra})

    def command(self, tool: str, *arguments: str, share: float = 0.2) -> Output:
        argv = (f"{self.folder}/{tool}", *arguments)
        environment = {**self.environment, **_WRITE_NOTHING}
        return self.deadline.command(*argv, environment=environment, share=share, stdin=self.stdin)

    def output(self, tool: str, *arguments: str, share: float = 0.2) -> str:
        return self.command(tool, *arguments, share=share).checked(tool)

    def without_files(self, config: Config, file_names: Iterable[str]) -> Condor:
        """The tools as they would be if these files in config.d were not there. Nothing is written for that."""
        top = config.files[0]
        skipped = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"
        patterns = "".join(f"^{name}$|" for name in file_names)
        text = f"CONFIG_ROOT = {dirname(top)}\ninclude : {top}\n{skipped} = {patterns}$({skipped})\n"
        return self.with_environment({"CONDOR_CONFIG": "/dev/stdin"})._replace(stdin=text)

    def _view(self, slot_type: str, also: Sequence[str]) -> StarterView:
        any_name = "|".join([*_WANTED, *_as_patterns(also)])
        pattern = rf"(^|\.)({any_name})$"
        local_name = local_name_option(slot_type)
        dump = self.output("condor_config_val", "-subsystem", "STARTER", *local_name, "-dump", "-v", "-expand", pattern)
        return StarterView(slot_type, parse_dump(dump))

    def expanded(self, subsystem: str, wanted: Iterable[str], local_name: str = "") -> dict[str, str]:
        """The values that a daemon would read now, by upper-case name."""
        any_name = "|".join(_as_patterns(wanted))
        query = ("-dump", "-v", "-expand", f"^({any_name})$")
        dump = self.output("condor_config_val", "-subsystem", subsystem, *local_name_option(local_name), *query)
        return {name: setting.value for name, setting in parse_dump(dump).items()}

    def read_config(self, also: Sequence[str] = ()) -> Config:
        plain = self._view("", also)
        if not re.fullmatch(r"[0-9]+(\.[0-9]+){2}", plain.get("CONDOR_VERSION").value):
            raise UnreadableError("condor_config_val gave no CONDOR_VERSION")
        views = [plain]
        for slot_type in _slot_types_with_own_settings(plain.settings):
            views.append(self._view(slot_type, also))
        return Config(tuple(views))

    def with_files(self, config: Config) -> Config:
        paths = []
        for line in self.output("condor_config_val", "-config").splitlines():
            if os.path.isabs(line.strip()):
                paths.append(line.strip())
        return config._replace(files=tuple(paths))

    def startd_address(self, config: Config) -> str:
        return self.read_address(config.get("STARTD_ADDRESS_FILE").value)

    def read_address(self, path: str) -> str:
        address = (self.deadline.call(path, lambda: self.files.read(path)) or "").partition("\n")[0]
        if not address.startswith("<"):
            raise NoAddressError(f"the startd has left no address in {path}")
        return address

    def ask_startd(self, address: str, name: str) -> Setting:
        """As the running startd has it. One that it does not know is empty, and a refusal is an error."""
        answer = self.command("condor_config_val", "-address", address, "-startd", name)
        if answer.status != 0 and answer.complaint.startswith("Not defined"):
            return Setting(name, "", "<Running>")
        return Setting(name, answer.checked("condor_config_val").strip(), "<Running>")

    def start_expressions(self, config: Config) -> list[str]:
        """Of each slot of the running startd."""
        return self.output("condor_status", "-direct", self.startd_address(config), "-af:r", "Start").splitlines()

    def read_slots(self, config: Config) -> tuple[tuple[SlotAd, ...], dict[str, int]]:
        """The busy slots, and the cores of the partitionable ones. The collector is not needed."""
        query = ("-direct", self.startd_address(config), "-json", "-attributes", _SLOT_ATTRIBUTES)
        share = min(0.15, _LONGEST_WAIT_FOR_SLOTS / self.deadline.seconds)
        ads = parse_ads(self.output("condor_status", *query, share=share))
        return tuple(_busy_slots(ads)), _cores_of_partitionable(ads)
