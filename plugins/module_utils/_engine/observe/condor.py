"""Asks HTCondor's own tools what it is configured to do and what it is running."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .. import versions
from ..deadline import SYSTEM_PATH, Deadline, Output
from ..errors import UnreadableError
from ..model import Config, Program, Setting, SlotAd, StarterView
from .files import read_text

# Only these are read, since the rest of a configuration can hold secrets.
_WANTED = (
    *versions.SETTINGS_READ_BY,
    *("BASE_CGROUP", "CGROUP_MEMORY_LIMIT_POLICY", "USE_PID_NAMESPACES", "USE_PROCESS_GROUPS", "USER_JOB_WRAPPER"),
    *("CONDOR_VERSION", "CONDOR_IDS", "DAEMON_LIST", "DOCKER", "EXECUTE", "LOCAL_CONFIG_DIR", "LOG"),
    *(
        "STARTER",
        "STARTER_LOG",
        "STARTD_LOG",
        "STARTD_HISTORY",
        "STARTD_ADDRESS_FILE",
        "SLOT_TYPE_[0-9]+",
        "NUM_SLOTS_TYPE_[0-9]+",
    ),
    *("DEDICATED_EXECUTE_ACCOUNT_REGEXP", "EXECUTE_LOGIN_IS_DEDICATED", "SLOT[0-9_]+_USER", "NOBODY_SLOT_USER"),
    *(".*JOB_HOOK_KEYWORD", ".*_HOOK_(JOB_EXIT|PREPARE_JOB|PREPARE_JOB_BEFORE_TRANSFER)", "ROOST_.*"),
)
_ENTRY = re.compile(r"^([\w.]+) = ?(.*(?:\n(?! # at: ).*)*?)\n # at: (.*)$", re.MULTILINE)
_SLOT_TYPE = re.compile(r"(?:NUM_SLOTS|SLOT)_TYPE_([0-9]+)")
_SLOT_ATTRIBUTES = "Name,JobId,GlobalJobId,RemoteOwner,JobStart,Memory"


def parse_dump(dump: str) -> dict[str, Setting]:
    settings = (Setting(name, value.strip(), source) for name, value, source in _ENTRY.findall(dump))
    return {setting.name.upper(): setting for setting in settings}


def parse_slot_ads(text: str) -> tuple[SlotAd, ...]:
    return tuple(
        SlotAd(
            ad["Name"].partition("@")[0],
            ad["JobId"],
            ad.get("GlobalJobId"),
            ad.get("RemoteOwner"),
            ad["JobStart"],
            ad.get("Memory"),
        )
        for ad in json.loads(text or "[]", strict=False)
        if {"Name", "JobId", "JobStart"} <= ad.keys()
    )


def find_tools(programs: Iterable[Program]) -> str | None:
    """The folder of HTCondor's tools. Those beside the running daemons come first."""
    beside = [os.path.normpath(f"{p.folder}/../bin") for p in programs if p.exe in ("condor_master", "condor_startd")]
    found = shutil.which("condor_config_val", path=":".join([*beside, SYSTEM_PATH, "/opt/condor/bin"]))
    return found and os.path.dirname(found)


@dataclass(frozen=True)
class Condor:
    """The tools, run in the environment that the daemons have."""

    deadline: Deadline
    folder: str
    environment: Mapping[str, str]

    def with_environment(self, extra: Mapping[str, str]) -> Condor:
        return replace(self, environment={**self.environment, **extra})

    def command(self, tool: str, *arguments: str, share: float = 0.2) -> Output:
        return self.deadline.command(f"{self.folder}/{tool}", *arguments, environment=self.environment, share=share)

    def output(self, tool: str, *arguments: str, share: float = 0.2) -> str:
        return self.deadline.output(f"{self.folder}/{tool}", *arguments, environment=self.environment, share=share)

    def _view(self, slot_type: str, also: Sequence[str]) -> StarterView:
        pattern = rf"(^|\.)({'|'.join([*_WANTED, *map(re.escape, also)])})$"
        local_name = ("-local-name", slot_type) if slot_type else ()
        dump = self.output("condor_config_val", "-subsystem", "STARTER", *local_name, "-dump", "-v", "-expand", pattern)
        return StarterView(slot_type, parse_dump(dump))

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
        return replace(config, files=tuple(filter(os.path.isabs, lines)))

    def startd_address(self, config: Config) -> str:
        path = config.get("STARTD_ADDRESS_FILE").value
        address = (self.deadline.call(path, lambda: read_text(path)) or "").partition("\n")[0]
        if not address.startswith("<"):
            raise UnreadableError(f"the startd has left no address in {path}")
        return address

    def ask_startd(self, address: str, name: str) -> Setting:
        """As the running startd has it. One that it does not know is empty."""
        answer = self.command("condor_config_val", "-address", address, "-startd", name)
        return Setting(name, answer.out.strip() if answer.status == 0 else "", "<Running>")

    def read_slot_ads(self, config: Config) -> tuple[SlotAd, ...]:
        """From the startd itself, so that the collector is not needed."""
        address = self.startd_address(config)
        text = self.output("condor_status", "-direct", address, "-json", "-attributes", _SLOT_ATTRIBUTES, share=0.15)
        try:
            return parse_slot_ads(text)
        except ValueError as error:
            raise UnreadableError(f"condor_status gave no JSON: {error}") from error
