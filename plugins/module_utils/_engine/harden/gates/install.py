"""The gate for HTCondor settings: judge them, prove them, write them, and read them back as a starter would."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Iterator, Mapping
from posixpath import basename

from ...base.errors import RoostError, UnreadableError
from ...base.secrets import quoted_command
from ...base.text import listed
from ...model import closing_files, condor_files
from ...model.changes import Change
from ...model.edits import OwnFile
from ...model.ledger import Judgement
from ...model.node import Config
from ...model.remedies import by_playbook
from ...model.results import INFO
from ...rules.base import Hit
from ...rules.known_faults import Fault, armed_by_settings
from ...rules.managed import overridden, setting_overridden
from ...rules.unaudited import setting_changes_outcomes, setting_unproven
from ..endings import BREAKS, CHANGES, PASSES, USELESS, WITHOUT_CGROUP, CouldNotProbeError, compare
from ..probe import JOBS, for_starter, probe
from ..run import RoleRun
from ..shared_folder import refusal_if_shared
from ..wants import Refusal, Settings

# These are judged on top of the other files of ours, or are not read by a starter at all.
_LATER_FILES = (condor_files.PID_NAMESPACES_FILE, condor_files.WATCH_FILE)
_ABOUT_CGROUPS = re.compile("CGROUP|SWAP", re.IGNORECASE)


def slot_type_settings(config: Config) -> Iterator[dict[str, str]]:
    """For each view, what its slot type has of its own, such as another wrapper. The first has nothing."""
    for view in config.views:
        prefix = f"{view.slot_type.upper()}."
        yield {name.removeprefix(prefix): one.value for name, one in view.settings.items() if name.startswith(prefix)}


class _Gate:
    def __init__(self, run: RoleRun, candidate: Settings) -> None:
        self.run, self.candidate, self.render_only = run, candidate, run.options.render_only
        config = run.facts.config
        loaded = [path for path in config.files if basename(path) == candidate.file_name]
        self.present = run.workspace.read(loaded[-1]) if loaded else None
        """Our file as HTCondor loads it now, whoever put it there."""
        self.present_settings = condor_files.assignments([self.present or ""])
        self.site = self._site_config() if self.present else config

    def _site_config(self) -> Config:
        """As it would be without our file."""
        config, name = self.run.facts.config, self.candidate.file_name
        wanted = list(for_starter(self.present_settings))
        site = self.run.condor.without_files(config, [name]).read_config(wanted)
        if any(condor_files.is_from(one, name) for view in site.views for one in view.settings.values()):
            raise UnreadableError(f"the site's settings cannot be read without {name}: load it through config.d alone")
        return site

    def fault(self, settings: Mapping[str, str]) -> Fault | None:
        return armed_by_settings(self.run.facts, self.site, settings)

    def without_faults(self) -> dict[str, str]:
        """Leave out each setting that arms a known fault."""
        wanted = self.candidate.values
        if not self.fault(wanted):
            return dict(wanted)
        kept: dict[str, str] = {}
        for name, value in wanted.items():
            fault = self.fault({**kept, name: value})
            if fault:
                reason = f"left out {name} = {value}: with it, {fault.summary}"
                self.run.refuse(Refusal(reason, fault.remedy, about=name))
            else:
                kept[name] = value
        return kept

    def _fingerprint(self, content: str) -> str:
        """A probe's result holds until the candidate, the version, the cgroups, the site's files or its jobs change."""
        facts, own = self.run.facts, (self.candidate.file_name, *_LATER_FILES)
        paths = [path for path in facts.config.files if basename(path) not in own and not closing_files.is_one(path)]
        paths += [wrapper.value for wrapper in facts.config.each("USER_JOB_WRAPPER") if wrapper.value]
        files = [self.run.workspace.read(path) for path in paths]
        tried = (content, facts.config.version, facts.layout.mode, facts.unit.loaded.get("Delegate"), files, JOBS)
        return hashlib.sha256(ascii(tried).encode()).hexdigest()

    def _probe(self, settings: Mapping[str, str]) -> Judgement:
        sites = {name: self.site.get(name).value for name in for_starter(self.present_settings)}
        judgements = []
        for own in slot_type_settings(self.site):
            after = probe(self.run, {**sites, **for_starter(settings), **own})
            judgements.append(compare(probe(self.run, {**sites, **own}), after))
            lacks = after.ran and not own and self.candidate.lacking(settings, after)
            judgements += [Judgement(USELESS, lacks)] if lacks else []
        order = (BREAKS, *((USELESS, CHANGES) if self.candidate.accepts_changes else (CHANGES, USELESS)), PASSES)
        return min(judgements, key=lambda judgement: order.index(judgement.outcome))

    def judge(self, settings: Mapping[str, str], content: str) -> Judgement | None:
        """None if the settings have not been probed on the node as it is, and cannot be now."""
        run, fingerprint = self.run, self._fingerprint(content)
        for remembered in (run.ledger.proofs.get(run.role), run.ledger.refusals.get(run.role)):
            if remembered and remembered.fingerprint == fingerprint:
                return remembered
        if run.check_mode:
            run.report.unproven = True
            return None
        try:
            judgement = self._probe(settings)
        except CouldNotProbeError as error:
            run.could_not_probe(error)
            return None
        memory = run.ledger.proofs if self.allows(judgement) else run.ledger.refusals
        if content == self.present or not (self.render_only and self.allows(judgement)):
            memory[run.role] = judgement._replace(fingerprint=fingerprint)
            run.workspace.save()
        return judgement

    def allows(self, judgement: Judgement) -> bool:
        return judgement.outcome == PASSES or (judgement.outcome == CHANGES and self.candidate.accepts_changes)

    def tell(self, judgement: Judgement) -> None:
        run, candidate = self.run, self.candidate
        if not self.allows(judgement):
            severity = candidate.severity_of_changes if judgement.outcome == CHANGES else None
            run.refuse(Refusal(judgement.reason, candidate.remedies[judgement.outcome], severity))
        elif judgement.outcome == CHANGES:
            run.report.find(setting_changes_outcomes, Hit(f"{run.role}: {judgement.reason}", run.role))

    def finish_proof(self, settings: Mapping[str, str], judgement: Judgement) -> None:
        """What the probe could not try, the first real job after the change shows."""
        run, facts, files = self.run, self.run.facts, self.run.system.files
        if judgement.reason != WITHOUT_CGROUP or not any(map(_ABOUT_CGROUPS.search, settings)):
            return
        path = f"{condor_files.folder_of(facts.config)}/{self.candidate.file_name}"
        since = files.status(path).st_mtime if files.exists(path) else math.inf
        later = [job for job in facts.jobs if facts.node.census.start_time(job.starter.process) > since]
        in_cgroup = {j.label: j.root.pid in facts.ownership.tree_of for j in later if j.root and j.starter.slot}
        if not in_cgroup:
            summary = f"{run.role}: {WITHOUT_CGROUP}, so a real job must show it"
            remedy = by_playbook("harden", "Run {playbook} again while a job runs that has started since.")
            run.report.find(setting_unproven, Hit(summary, run.role, severity=INFO, remedy=remedy))
        elif all(in_cgroup.values()):
            run.ledger.proofs[run.role] = Judgement(PASSES, "", self._fingerprint(self.candidate.render(settings)))
            run.workspace.save()
        else:
            without = listed(label for label, has_one in in_cgroup.items() if not has_one)
            run.refuse(Refusal(f"with these settings, {without} got no cgroup", "See the StarterLog for why."))

    def present_does_harm(self) -> bool:
        """For a file that the candidate does not replace. "Could not probe" takes nothing back."""
        if not self.present:
            return False
        if self.fault(self.present_settings):
            return True
        judgement = self.judge(self.present_settings, self.present)
        return judgement is not None and judgement.outcome != USELESS and not self.allows(judgement)

    def is_left_to_the_site(self, content: str) -> bool:
        """In a folder that other nodes may read, no file is written, and none is taken for ours."""
        run = self.run
        if self.render_only or (content == self.present and run.recorded):
            return False
        folder = condor_files.folder_of(run.facts.config)
        refusal = refusal_if_shared(run.system.files, folder, self.candidate.file_name)
        if refusal and content != self.present:
            run.refuse(refusal)
        return refusal is not None

    def put(self, settings: Mapping[str, str], content: str) -> None:
        run, name = self.run, self.candidate.file_name
        if self.render_only:
            run.report.rendered[name] = content
            if content == self.present:
                self._read_back(settings)
            return
        earlier = run.recorded
        path = f"{condor_files.folder_of(run.facts.config)}/{name}"
        if run.converge([OwnFile(path, content)]) and run.check_mode:
            return
        try:
            self._read_back(settings)
        except UnreadableError as error:
            run.converge(earlier)
            raise RoostError(f"{path} was taken back, since HTCondor could not read its settings: {error}") from error

    def _read_back(self, settings: Mapping[str, str]) -> None:
        facts = self.run.facts
        now = facts._replace(node=facts.node._replace(config=self.run.condor.read_config(list(settings))))
        self.run.report.find(setting_overridden, *overridden(now, self.candidate.file_name, dict(settings)))


def _withdraw(run: RoleRun, file_name: str) -> None:
    if run.options.render_only:
        run.report.rendered[file_name] = None
    else:
        run.converge([])


def _install(run: RoleRun, candidate: Settings) -> None:
    if not candidate.values:
        _withdraw(run, candidate.file_name)
        return
    gate = _Gate(run, candidate)
    settings = gate.without_faults()
    if not settings:
        _withdraw(run, candidate.file_name)
        return
    content = candidate.render(settings)
    if gate.is_left_to_the_site(content):
        return
    judgement = gate.judge(settings, content)
    if judgement:
        gate.tell(judgement)
    if judgement is None and run.check_mode:
        if content == gate.present:
            run.report.actions.append(Change("probe-again", candidate.file_name))
        gate.put(settings, content)
    elif gate.allows(judgement) if judgement else content == gate.present:
        gate.put(settings, content)
        if judgement:
            gate.finish_proof(settings, judgement)
    elif gate.present_does_harm() or (judgement and not gate.present):
        _withdraw(run, candidate.file_name)


def install(run: RoleRun, candidate: Settings) -> None:
    """With render_only, someone else puts the file on the node, and takes it away."""
    _install(run, candidate)
    for change in (one for one in run.workspace.changes if basename(one.path) == candidate.file_name):
        before, after = (condor_files.assignments([text or ""]) for text in (change.before, change.after))
        for name in (name for name in before if name.upper() not in map(str.upper, after)):
            run.report.losses.append(f"{name} = {quoted_command(before[name])}")
