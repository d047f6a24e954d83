"""The client for HTCondor's own tools, which tell what it is configured to do and what it is running."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    *filter(None, (bug.avoided_by for bug in versions.BUGS)),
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
)
_ENTRY = re.compile(
    r"^([\w.]+) (?:@=(\w+)\n((?:.*\n)*?)@\2|= ?(.*(?:\n(?! # at: ).*)*?))(\n # at: .*(?:\n #.*)*)$", re.MULTILINE
)
_NOTE = re.compile(r"\n # (\w+): ?(.*(?:\n #  .*)*)")
_SLOT_TYPE = re.compile(r"(?:NUM_SLOTS|SLOT)_TYPE_([0-9]+)")
_SLOT_ATTRIBUTES = "Name,JobId,GlobalJobId,RemoteOwner,JobStart,Memory,State,Activity,PartitionableSlot,TotalSlotCpus"
_WITH_STARTER = ("Busy", "Suspended", "Retiring", "Vacating", "Killing")
_LONGEST_WAIT_FOR_SLOTS = 15
# Otherwise a tool that has authenticated to a daemon writes that down in /etc/condor/known_hosts.
_WRITE_NOTHING = {"_CONDOR_SEC_KNOWN_HOSTS": os.devnull}


class NoAddressError(UnreadableError):
    """The startd has not written its address file, as in its first moments."""


def is_always_read(setting: str) -> bool:
    return re.fullmatch("|".join(_WANTED), setting.upper()) is not None


def local_name_option(name: str | None) -> tuple[str, ...]:
    return ("-local-name", name) if name else ()


def dump_entries(dump: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each name with its value, and with the notes below it, such as 'at' and 'default'."""
    for name, _, lines, value, notes in _ENTRY.findall(dump):
        by_key = {key: text.replace("\n #", " ").strip() for key, text in _NOTE.findall(notes)}
        yield name, (lines or value).strip(), by_key


def parse_dump(dump: str) -> dict[str, Setting]:
    return {
        name.upper(): Setting(name, value, notes["at"], notes.get("raw", ""))
        for name, value, notes in dump_entries(dump)
    }


def parse_ads(text: str) -> list[dict[str, Any]]:
    """By lower-case name, since each release has its own spelling."""
    try:
        return [{name.lower(): value for name, value in ad.items()} for ad in json.loads(text or "[]", strict=False)]
    except (ValueError, AttributeError) as error:
        raise UnreadableError(f"condor_status gave no JSON: {error}") from error


def _busy_slots(ads: Iterable[Mapping[str, Any]]) -> Iterator[SlotAd]:
    for ad in ads:
        if ad.get("state") in ("Claimed", "Preempting") and ad.get("activity") in _WITH_STARTER:
            slot, started = ad.get("name", "").partition("@")[0], ad.get("jobstart", 0)
            yield SlotAd(slot, ad.get("jobid"), ad.get("globaljobid"), ad.get("remoteowner"), started, ad.get("memory"))


def find_tools(files: Files, programs: Iterable[Program]) -> str | None:
    """The folder of HTCondor's tools. Those beside the running daemons come first."""
    beside = [f"{dirname(program.folder)}/bin" for program in programs if program.exe in (names.MASTER, names.STARTD)]
    found = files.program("condor_config_val", ":".join([*beside, SYSTEM_PATH, "/opt/condor/bin"]))
    return found and dirname(found)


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
        argv, environment = (f"{self.folder}/{tool}", *arguments), {**self.environment, **_WRITE_NOTHING}
        return self.deadline.command(*argv, environment=environment, share=share, stdin=self.stdin)

    def output(self, tool: str, *arguments: str, share: float = 0.2) -> str:
        return self.command(tool, *arguments, share=share).checked(tool)

    def without_files(self, config: Config, file_names: Iterable[str]) -> Condor:
        """The tools as they would be if these files in config.d were not there. Nothing is written for that."""
        top, skipped = config.files[0], "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"
        patterns = "".join(f"^{name}$|" for name in file_names)
        text = f"CONFIG_ROOT = {dirname(top)}\ninclude : {top}\n{skipped} = {patterns}$({skipped})\n"
        return self.with_environment({"CONDOR_CONFIG": "/dev/stdin"})._replace(stdin=text)

    def _view(self, slot_type: str, also: Sequence[str]) -> StarterView:
        pattern = rf"(^|\.)({'|'.join([*_WANTED, *map(re.escape, also)])})$"
        local_name = local_name_option(slot_type)
        dump = self.output("condor_config_val", "-subsystem", "STARTER", *local_name, "-dump", "-v", "-expand", pattern)
        return StarterView(slot_type, parse_dump(dump))

    def expanded(self, subsystem: str, wanted: Iterable[str], local_name: str = "") -> dict[str, str]:
        """The values that a daemon would read now, by upper-case name."""
        query = ("-dump", "-v", "-expand", f"^({'|'.join(map(re.escape, wanted))})$")
        dump = self.output("condor_config_val", "-subsystem", subsystem, *local_name_option(local_name), *query)
        return {name: setting.value for name, setting in parse_dump(dump).items()}

    def read_config(self, also: Sequence[str] = ()) -> Config:
        plain = self._view("", also)
        if not re.fullmatch(r"[0-9]+(\.[0-9]+){2}", plain.get("CONDOR_VERSION").value):
            raise UnreadableError("condor_config_val gave no CONDOR_VERSION")
        matches = (_SLOT_TYPE.match(name) for name in plain.settings)
        slot_types = sorted({f"slot_type_{match[1]}" for match in matches if match and match[1] != "0"})
        overridden = [name for name in slot_types if any(key.startswith(f"{name.upper()}.") for key in plain.settings)]
        return Config((plain, *(self._view(name, also) for name in overridden)))

    def with_files(self, config: Config) -> Config:
        lines = map(str.strip, self.output("condor_config_val", "-config").splitlines())
        return config._replace(files=tuple(filter(os.path.isabs, lines)))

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
        is_unset = answer.status != 0 and answer.complaint.startswith("Not defined")
        return Setting(name, "" if is_unset else answer.checked("condor_config_val").strip(), "<Running>")

    def read_slots(self, config: Config) -> tuple[tuple[SlotAd, ...], dict[str, int]]:
        """The busy slots, and the cores of the partitionable ones. The collector is not needed."""
        query = ("-direct", self.startd_address(config), "-json", "-attributes", _SLOT_ATTRIBUTES)
        share = min(0.15, _LONGEST_WAIT_FOR_SLOTS / self.deadline.seconds)
        ads = parse_ads(self.output("condor_status", *query, share=share))
        whole = (ad for ad in ads if ad.get("partitionableslot") is True)
        return tuple(_busy_slots(ads)), {ad["name"].partition("@")[0]: int(ad.get("totalslotcpus", 0)) for ad in whole}
