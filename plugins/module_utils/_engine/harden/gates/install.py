"""The gate for HTCondor settings: judge them, prove them, write them, and read them back as a starter would."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ... import condor_files
from ...edits import OwnFile
from ...errors import RoostError, UnreadableError
from ...model import Config
from ...rules.base import Hit
from ...rules.known_faults import armed_by_settings
from ...rules.managed import overridden, setting_overridden
from ...rules.unaudited import setting_changes_outcomes
from ...text import listed
from ..probe import JOBS, CouldNotProbeError, Ending, ProbeResult, probe
from ..session import Session

BREAKS, CHANGES, USELESS, PASSES = "breaks", "changes", "useless", "passes"
# These are judged on top of the other files of ours, or are not read by a starter at all.
_LATER_FILES = (condor_files.PID_NAMESPACES_FILE, condor_files.WATCH_FILE, condor_files.CLOSED_FILE)


@dataclass(frozen=True)
class Candidate:
    file_name: str
    settings: Mapping[str, str]
    render: Callable[[Mapping[str, str]], str]
    lacking: Callable[[Mapping[str, str], ProbeResult], str | None]
    """What the settings should have given a job, and did not."""
    remedies: Mapping[str, str]
    """By the probe's outcome."""
    accepts_changes: bool = False
    """The site has asked for it outright. That never covers a job that ran and would fail."""
    severity_of_changes: str | None = None


class Judgement(NamedTuple):
    outcome: str
    reason: str = ""


def _would_fail(before: Ending, after: Ending) -> bool:
    has_result = after.exit_code is not None or after.told.startswith("signal")
    return before.ran and (not after.ran or not has_result or (before.exit_code == 0 and after.exit_code != 0))


def compare(before: ProbeResult, after: ProbeResult) -> Judgement:
    if not before.ran:
        raise CouldNotProbeError(f"the probe job does not run with the site's own settings: {before.complaint}")
    if not after.ran:
        return Judgement(BREAKS, f"the probe job did not run: {after.complaint}")
    pairs = {job: (old, after.endings[job]) for job, old in before.endings.items() if old != after.endings[job]}
    if not pairs:
        return Judgement(PASSES)
    changes = listed(f"{job} would end with {new}, not with {old}" for job, (old, new) in pairs.items())
    return Judgement(BREAKS if any(_would_fail(*pair) for pair in pairs.values()) else CHANGES, changes)


def slot_type_settings(config: Config) -> Iterator[dict[str, str]]:
    """For each view, what its slot type has of its own, such as another wrapper. The first has nothing."""
    for view in config.views:
        prefix = f"{view.slot_type.upper()}."
        yield {name.removeprefix(prefix): one.value for name, one in view.settings.items() if name.startswith(prefix)}


def _for_starter(settings: Mapping[str, str]) -> dict[str, str]:
    return {name.upper().removeprefix("STARTER."): value for name, value in settings.items()}


class _Gate:
    def __init__(self, session: Session, candidate: Candidate, render_only: bool) -> None:
        self.session, self.candidate, self.render_only = session, candidate, render_only
        config = session.scene.config
        loaded = [path for path in config.files if os.path.basename(path) == candidate.file_name]
        self.present = session.workspace.read(loaded[-1]) if loaded else None
        """Our file as HTCondor loads it now, whoever put it there."""
        self.present_settings = condor_files.assignments([self.present or ""])
        self.site = self._site_config() if self.present else config

    def _site_config(self) -> Config:
        """As it would be without our file."""
        config, name = self.session.scene.config, self.candidate.file_name
        wanted = list(_for_starter(self.present_settings))
        site = self.session.condor.without_file(config, name).read_config(wanted)
        if any(condor_files.is_from(one, name) for view in site.views for one in view.settings.values()):
            raise UnreadableError(f"the site's settings cannot be read without {name}: load it through config.d alone")
        return site

    def fault(self, settings: Mapping[str, str]) -> Hit | None:
        return armed_by_settings(self.session.scene, self.site, settings)

    def without_faults(self) -> dict[str, str]:
        """Leave out each setting that arms a known fault."""
        wanted = self.candidate.settings
        if not self.fault(wanted):
            return dict(wanted)
        kept: dict[str, str] = {}
        for name, value in wanted.items():
            fault = self.fault({**kept, name: value})
            if fault:
                self.session.refuse(
                    f"left out {name} = {value}: with it, {fault.summary}", fault.remedy or "", about=name
                )
            else:
                kept[name] = value
        return kept

    def _fingerprint(self, content: str) -> str:
        """A probe's result holds until the candidate, the version, the cgroups, the site's files or its jobs change."""
        scene, own = self.session.scene, (self.candidate.file_name, *_LATER_FILES)
        paths = [path for path in scene.config.files if os.path.basename(path) not in own]
        paths += [wrapper.value for wrapper in scene.config.each("USER_JOB_WRAPPER") if wrapper.value]
        files = [self.session.workspace.read(path) for path in paths]
        facts = (content, scene.config.version, scene.layout.mode, scene.unit.loaded.get("Delegate"), files, JOBS)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def _probe(self, settings: Mapping[str, str]) -> Judgement:
        sites = {name: self.site.get(name).value for name in _for_starter(self.present_settings)}
        judgements = []
        for own in slot_type_settings(self.site):
            after = probe(self.session, {**sites, **_for_starter(settings), **own})
            judgements.append(compare(probe(self.session, {**sites, **own}), after))
            lacks = after.ran and not own and self.candidate.lacking(settings, after)
            judgements += [Judgement(USELESS, lacks)] if lacks else []
        order = (
            (BREAKS, USELESS, CHANGES, PASSES) if self.candidate.accepts_changes else (BREAKS, CHANGES, USELESS, PASSES)
        )
        return min(judgements, key=lambda judgement: order.index(judgement.outcome))

    def judge(self, settings: Mapping[str, str], content: str) -> Judgement | None:
        """None if the settings have not been probed on the node as it is, and cannot be now."""
        session, fingerprint = self.session, self._fingerprint(content)
        for remembered in (session.ledger.proofs.get(session.role, {}), session.ledger.refusals.get(session.role, {})):
            if remembered.get("fingerprint") == fingerprint:
                return Judgement(remembered["outcome"], remembered["reason"])
        if session.check_mode:
            session.unproven = True
            return None
        try:
            judgement = self._probe(settings)
        except CouldNotProbeError as error:
            session.could_not_probe(str(error))
            return None
        memory = session.ledger.proofs if self.allows(judgement) else session.ledger.refusals
        if content == self.present or not (self.render_only and self.allows(judgement)):
            memory[session.role] = {"fingerprint": fingerprint, **judgement._asdict()}
            session.ledger.save()
        return judgement

    def allows(self, judgement: Judgement) -> bool:
        return judgement.outcome == PASSES or (judgement.outcome == CHANGES and self.candidate.accepts_changes)

    def tell(self, judgement: Judgement) -> None:
        session, candidate = self.session, self.candidate
        if not self.allows(judgement):
            severity = candidate.severity_of_changes if judgement.outcome == CHANGES else None
            session.refuse(judgement.reason, candidate.remedies[judgement.outcome], severity)
        elif judgement.outcome == CHANGES:
            session.warnings.append(f"{session.role}: {judgement.reason}")
            session.find(setting_changes_outcomes, [Hit(session.warnings[-1], session.role)])

    def present_does_harm(self) -> bool:
        """For a file that the candidate does not replace. "Could not probe" takes nothing back."""
        if not self.present:
            return False
        if self.fault(self.present_settings):
            return True
        judgement = self.judge(self.present_settings, self.present)
        return judgement is not None and judgement.outcome != USELESS and not self.allows(judgement)

    def put(self, settings: Mapping[str, str], content: str) -> None:
        session, name = self.session, self.candidate.file_name
        if self.render_only:
            session.rendered[name] = content
            if content == self.present:
                self._read_back(settings)
            return
        earlier = session.workspace.recorded(session.role)
        path = f"{condor_files.folder_of(session.scene.config)}/{name}"
        if session.converge([OwnFile(path, content)]) and session.check_mode:
            return
        try:
            self._read_back(settings)
        except UnreadableError as error:
            session.converge(earlier)
            raise RoostError(f"{path} was taken back, since HTCondor could not read its settings: {error}") from error

    def _read_back(self, settings: Mapping[str, str]) -> None:
        scene = self.session.scene
        now = replace(scene, node=replace(scene.node, config=self.session.condor.read_config(list(settings))))
        self.session.find(setting_overridden, overridden(now, self.candidate.file_name, dict(settings)))


def withdraw(session: Session, file_name: str, render_only: bool) -> None:
    if render_only:
        session.rendered[file_name] = None
    else:
        session.converge([])


def install(session: Session, candidate: Candidate, render_only: bool) -> None:
    """With render_only, someone else puts the file on the node, and takes it away."""
    gate = _Gate(session, candidate, render_only)
    settings = gate.without_faults()
    if not settings:
        withdraw(session, candidate.file_name, render_only)
        return
    content = candidate.render(settings)
    judgement = gate.judge(settings, content)
    if judgement:
        gate.tell(judgement)
    if judgement is None and session.check_mode:
        session.actions += [f"probe {candidate.file_name} again"] if content == gate.present else []
        gate.put(settings, content)
    elif gate.allows(judgement) if judgement else content == gate.present:
        gate.put(settings, content)
    elif gate.present_does_harm() or (judgement and not gate.present):
        withdraw(session, candidate.file_name, render_only)
