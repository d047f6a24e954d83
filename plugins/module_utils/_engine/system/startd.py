"""One startd: what it has read, what it would read now, and its slots."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..base.errors import UnreadableError
from ..model.condor_files import file_of
from ..model.node import Config, Process, Program
from ..model.startd_settings import StartdSetting, StartdSettings
from ..ownership.starters import parse_options
from .condor import Condor, dump_entries, local_name_option, parse_ads

_SUMMARY = re.compile(r"^(?:# from (.+)|([^\s#]\S*) (?:@=(\w+)\n((?:.*\n)*?)@\3|= ?(.*)))$", re.MULTILINE)
_EXPRESSION = re.compile(r"/Expr\((.*)\)/", re.DOTALL)


class Slot(NamedTuple):
    name: str
    activity: str
    is_draining: bool
    expressions: Mapping[str, str]
    """Its attributes that are expressions or false, by upper-case name."""

    @property
    def clauses(self) -> list[str]:
        """The attributes that Requirements joins with &&. Empty if it has any other form."""
        clauses = []
        for part in self.expressions.get("REQUIREMENTS", "").split("&&"):
            clause = part.strip("() ").upper()
            if not re.fullmatch(r"\w+", clause):
                return []
            clauses.append(clause)
        return clauses

    @property
    def takes_no_job(self) -> bool:
        """Whatever the job is."""
        return any(clause == "FALSE" or self.expressions.get(clause) == "false" for clause in self.clauses)


def _expressions(ad: Mapping[str, object]) -> dict[str, str]:
    expressions = {}
    for name, value in ad.items():
        if value is False:
            expressions[name.upper()] = "false"
        elif isinstance(value, str):
            match = _EXPRESSION.fullmatch(value)
            if match:
                expressions[name.upper()] = match[1]
            elif name == "requirements":  # A broken slot has its reason there, as plain text.
                expressions["REQUIREMENTS"] = "false"
    return expressions


def parse_slots(text: str) -> list[Slot]:
    slots = []
    for ad in parse_ads(text):
        if "activity" in ad:
            slots.append(Slot(ad.get("name", ""), ad["activity"], ad.get("draining") is True, _expressions(ad)))
    return slots


def _without_prefixes(by_name: dict[str, StartdSetting], prefixes: Sequence[str]) -> StartdSettings:
    """A later prefix wins."""
    for prefix in prefixes:
        beginning = f"{prefix.upper()}."
        prefixed = [name for name in by_name if name.startswith(beginning)]
        for name in prefixed:
            by_name[name.removeprefix(beginning)] = by_name.pop(name)
    return by_name


def parse_settings(dump: str, prefixes: Sequence[str]) -> StartdSettings:
    by_name = {}
    for name, raw, notes in dump_entries(dump):
        by_name[name.upper()] = StartdSetting(raw, notes.get("expanded", raw), notes["at"], notes.get("default"))
    return _without_prefixes(by_name, prefixes)


def parse_summary(summary: str) -> StartdSettings:
    """The settings that differ from their defaults, with their prefixes. Their macros are not expanded."""
    by_name = {}
    source = "<Default>"
    for heading, name, _, lines, value in _SUMMARY.findall(summary):
        if heading:
            source = heading
        else:
            raw = (lines or value).strip()
            by_name[name.upper()] = StartdSetting(raw, raw, source)
    return by_name


class Startd:
    """With no process, it can tell only what a startd would read."""

    def __init__(self, tools: Condor, process: Process | None = None, local_name: str | None = None) -> None:
        self.tools = tools
        self.process = process
        self._local_name = local_name
        self._prefixes = ["STARTD"]
        if local_name:
            self._prefixes.append(local_name)

    @classmethod
    def of(cls, program: Program, condor: Condor) -> Startd:
        local_name = parse_options(program.arguments or ()).get("-local-name")
        return cls(condor._replace(environment=program.environment), program.process, local_name)

    def _ask_files(self, *query: str) -> str:
        local_name = local_name_option(self._local_name)
        return self.tools.output("condor_config_val", "-subsystem", "STARTD", *local_name, *query)

    def stored(self) -> StartdSettings:
        """All that it would read now, without its own prefixes."""
        return parse_settings(self._ask_files("-dump", "-v"), self._prefixes)

    def _address_file(self) -> str:
        return self._ask_files("STARTD_ADDRESS_FILE").strip()

    def _address(self) -> str:
        return self.tools.read_address(self._address_file())

    def last_read(self) -> float:
        """When it last read its files. It writes its address anew each time."""
        path = self._address_file()
        return self.tools.deadline.call(path, lambda: self.tools.files.status(path).st_mtime)

    def running(self) -> StartdSettings:
        """A summary takes one query. A dump would take the startd a thousand."""
        address = self._address()
        pid = self.process.pid if self.process else None
        summary = self.tools.output("condor_config_val", "-address", address, "-startd", "-summary")
        settings = parse_summary(summary)
        if not settings or self.tools.ask_startd(address, "PID").value != str(pid):
            raise UnreadableError(f"the startd {pid} does not tell what it has read")
        return settings

    def running_default(self, name: str) -> StartdSetting | None:
        """A summary leaves out a setting that a file has set to its default."""
        answer = self.tools.output("condor_config_val", "-address", self._address(), "-startd", "-v", name)
        entries = list(dump_entries(answer))
        if not entries:
            return None
        _, raw, notes = entries[0]
        return StartdSetting(raw, raw, file_of(notes["at"]))

    def in_files(self) -> StartdSettings:
        return parse_summary(self._ask_files("-summary"))

    def without_files(self, config: Config, file_names: Iterable[str]) -> Startd:
        return Startd(self.tools.without_files(config, file_names), None, self._local_name)

    def slots(self) -> list[Slot]:
        slots = parse_slots(self.tools.output("condor_status", "-direct", self._address(), "-json"))
        if not slots:
            raise UnreadableError("the startd shows no slots")
        return slots

    def shows_all_false(self, *attributes: str) -> bool:
        """Whether in each slot one of these is false for a job of which nothing is known."""
        table = self.tools.output("condor_status", "-direct", self._address(), "-af:t", *attributes).splitlines()
        return bool(table) and all("false" in line.split("\t") for line in table)

    def evaluate(self, expressions: Sequence[str]) -> list[str | None]:
        """With HTCondor's own parser, which contacts nothing. None stands for an expression that does not parse."""
        query = ("-ads", "/dev/stdin", "-af:Vn", *(f" {expression}" for expression in expressions))
        done = self.tools._replace(stdin="Roost = 1\n").command("condor_status", *query)
        values = done.out.strip("\n").split("\n")
        if not expressions or (done.status == 0 and len(values) == len(expressions)):
            return [value.strip() for value in values[: len(expressions)]]
        if len(expressions) == 1:
            return [None]
        # One that does not parse fails the whole query, so each is asked alone.
        return [self.evaluate([expression])[0] for expression in expressions]
