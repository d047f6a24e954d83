"""The gate for HTCondor settings: judge them, prove them, write them, and read them back as a starter would."""

from __future__ import annotations

import hashlib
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
from ..endings import BREAKS, CHANGES, PASSES, USELESS, WITHOUT_CGROUP, CouldNotProbeError, awaits_real_job, compare
from ..probe import JOBS, for_starter, probe
from ..run import RoleRun
from ..shared_folder import refusal_if_shared
from ..wants import Refusal, Settings
from ..workspace import FileChange

# These are judged on top of the other files of ours, or are not read by a starter at all.
_LATER_FILES = (condor_files.PID_NAMESPACES_FILE, condor_files.WATCH_FILE)
_ABOUT_CGROUPS = re.compile("CGROUP|SWAP", re.IGNORECASE)


def slot_type_settings(config: Config) -> Iterator[dict[str, str]]:
    """For each view, what its slot type has of its own, such as another wrapper. The first has nothing."""
    for view in config.views:
        prefix = f"{view.slot_type.upper()}."
        own = {}
        for name, setting in view.settings.items():
            if name.startswith(prefix):
                own[name.removeprefix(prefix)] = setting.value
        yield own


class _Gate:
    def __init__(self, run: RoleRun, candidate: Settings) -> None:
        self.run = run
        self.candidate = candidate
        self.render_only = run.options.render_only
        config = run.facts.config
        loaded = [path for path in config.files if basename(path) == candidate.file_name]
        self.present = run.workspace.read(loaded[-1]) if loaded else None
        """Our file as HTCondor loads it now, whoever put it there."""
        self.present_settings = condor_files.assignments([self.present or ""])
        self.site = config
        """The configuration without our file."""
        if self.present:
            self.site = self._site_config()

    def _site_config(self) -> Config:
        name = self.candidate.file_name
        wanted = list(for_starter(self.present_settings))
        site = self.run.condor.without_files(self.run.facts.config, [name]).read_config(wanted)
        for view in site.views:
            if any(condor_files.is_from(setting, name) for setting in view.settings.values()):
                message = f"the site's settings cannot be read without {name}: load it through config.d alone"
                raise UnreadableError(message)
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
        facts = self.run.facts
        texts = []
        for path in facts.config.files:
            if basename(path) not in (self.candidate.file_name, *_LATER_FILES) and not closing_files.is_one(path):
                texts.append(self.run.workspace.read(path))
        for wrapper in facts.config.each("USER_JOB_WRAPPER"):
            if wrapper.value:
                texts.append(self.run.workspace.read(wrapper.value))
        tried = (content, facts.config.version, facts.layout.mode, facts.unit.loaded.get("Delegate"), texts, JOBS)
        return hashlib.sha256(ascii(tried).encode()).hexdigest()

    def _probe(self, settings: Mapping[str, str]) -> Judgement:
        """For each slot type, compare a probe with the settings and one without them. The worst outcome counts."""
        without_ours = {name: self.site.get(name).value for name in for_starter(self.present_settings)}
        judgements = []
        for of_slot_type in slot_type_settings(self.site):
            after = probe(self.run, {**without_ours, **for_starter(settings), **of_slot_type})
            before = probe(self.run, {**without_ours, **of_slot_type})
            judgements.append(compare(before, after))
            if after.ran and not of_slot_type:
                lacking = self.candidate.lacking(settings, after)
                if lacking:
                    judgements.append(Judgement(USELESS, lacking))
        worst_first: list[str] = [BREAKS, CHANGES, USELESS, PASSES]
        if self.candidate.accepts_changes:
            worst_first = [BREAKS, USELESS, CHANGES, PASSES]
        return min(judgements, key=lambda judgement: worst_first.index(judgement.outcome))

    def judge(self, settings: Mapping[str, str], content: str) -> Judgement | None:
        """None if the settings have not been probed on the node as it is, and cannot be now."""
        run = self.run
        fingerprint = self._fingerprint(content)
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
        self._remember(judgement._replace(fingerprint=fingerprint), content)
        return judgement

    def _remember(self, judgement: Judgement, content: str) -> None:
        """The proof of a rendered file is kept only once someone has put that file on the node."""
        run = self.run
        if not self.allows(judgement):
            run.ledger.refusals[run.role] = judgement
            run.workspace.save()
        elif content == self.present or not self.render_only:
            run.ledger.proofs[run.role] = judgement
            run.workspace.save()

    def allows(self, judgement: Judgement) -> bool:
        return judgement.outcome == PASSES or (judgement.outcome == CHANGES and self.candidate.accepts_changes)

    def tell(self, judgement: Judgement) -> None:
        run = self.run
        if not self.allows(judgement):
            severity = self.candidate.severity_of_changes if judgement.outcome == CHANGES else None
            run.refuse(Refusal(judgement.reason, self.candidate.remedies[judgement.outcome], severity))
        elif judgement.outcome == CHANGES:
            run.report.find_in_role(run.role, setting_changes_outcomes, Hit(judgement.reason, run.role))

    def _jobs_since_change(self) -> dict[str, bool]:
        """By the label of each job that has started since our file was written, whether it is in a job cgroup."""
        facts = self.run.facts
        files = self.run.system.files
        path = self._path()
        if not files.exists(path):
            return {}
        written_at = files.status(path).st_mtime
        in_cgroup = {}
        for job in facts.jobs:
            if job.root and job.starter.slot and facts.node.census.start_time(job.starter.process) > written_at:
                in_cgroup[job.label] = job.root.pid in facts.ownership.tree_of
        return in_cgroup

    def _path(self) -> str:
        return f"{condor_files.folder_of(self.run.facts.config)}/{self.candidate.file_name}"

    def finish_proof(self, settings: Mapping[str, str], judgement: Judgement) -> None:
        """If the probe job could get no cgroup, the first real job after the change proves settings about cgroups."""
        run = self.run
        is_about_cgroups = any(_ABOUT_CGROUPS.search(name) for name in settings)
        if not awaits_real_job(judgement) or not is_about_cgroups:
            return
        in_cgroup = self._jobs_since_change()
        without_cgroup = [label for label, has_one in in_cgroup.items() if not has_one]
        if without_cgroup:
            reason = f"with these settings, {listed(without_cgroup)} got no cgroup"
            run.refuse(Refusal(reason, "See the StarterLog for why."))
        elif in_cgroup:
            run.ledger.proofs[run.role] = Judgement(PASSES, "", self._fingerprint(self.candidate.render(settings)))
            run.workspace.save()
        else:
            remedy = by_playbook("harden", "Run {playbook} again while a job runs that has started since.")
            hit = Hit(f"{WITHOUT_CGROUP}, so a real job must show it", run.role, severity=INFO, remedy=remedy)
            run.report.find_in_role(run.role, setting_unproven, hit)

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
        run = self.run
        if self.render_only:
            run.report.rendered[self.candidate.file_name] = content
            if content == self.present:
                self._read_back(settings)
            return
        earlier = run.recorded
        path = self._path()
        changes_file = run.converge([OwnFile(path, content)])
        if changes_file and run.check_mode:  # It has not been written, so there is nothing to read back.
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


def _act_on_judgement(gate: _Gate, settings: Mapping[str, str], content: str, judgement: Judgement) -> None:
    gate.tell(judgement)
    if gate.allows(judgement):
        gate.put(settings, content)
        gate.finish_proof(settings, judgement)
    elif not gate.present or gate.present_does_harm():
        _withdraw(gate.run, gate.candidate.file_name)


def _act_without_judgement(gate: _Gate, settings: Mapping[str, str], content: str) -> None:
    """Check mode predicts the file. A real run that could not probe installs nothing new."""
    run = gate.run
    if run.check_mode:
        if content == gate.present:
            run.report.actions.append(Change("probe-again", gate.candidate.file_name))
        gate.put(settings, content)
    elif content == gate.present:
        gate.put(settings, content)
    elif gate.present_does_harm():
        _withdraw(run, gate.candidate.file_name)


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
        _act_on_judgement(gate, settings, content, judgement)
    else:
        _act_without_judgement(gate, settings, content)


def _note_lost_settings(run: RoleRun, change: FileChange) -> None:
    before = condor_files.assignments([change.before or ""])
    after = condor_files.assignments([change.after or ""])
    still_set = {name.upper() for name in after}
    for name, value in before.items():
        if name.upper() not in still_set:
            run.report.losses.append(f"{name} = {quoted_command(value)}")


def install(run: RoleRun, candidate: Settings) -> None:
    """With render_only, someone else puts the file on the node, and takes it away."""
    _install(run, candidate)
    for change in run.workspace.changes:
        if basename(change.path) == candidate.file_name:
            _note_lost_settings(run, change)
