"""Installs a file of HTCondor settings: prove it, write it, and read it back as a starter would."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from .. import condor_files
from ..edits import OwnFile
from ..errors import RoostError, UnreadableError
from ..rules.managed import overridden, setting_overridden
from .probe import CouldNotProbeError, Experience, probe
from .session import Session


@dataclass(frozen=True)
class Candidate:
    file_name: str
    settings: Mapping[str, str]
    content: str
    fault_in: Callable[[Experience], str | None]
    """What is wrong with a job that ran under these settings."""
    remedy: str


def _fingerprint(session: Session, candidate: Candidate) -> str:
    """A refusal holds until the candidate, the version, the cgroups or the site's files change."""
    scene = session.scene
    files = [session.workspace.read(path) for path in scene.config.files]
    facts = (candidate.content, scene.config.version, scene.layout.mode, scene.unit.loaded.get("Delegate"), files)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _fault(session: Session, candidate: Candidate) -> str | None:
    experience = probe(session, candidate.settings)
    if experience.ran:
        return candidate.fault_in(experience)
    baseline = probe(session, {})
    if not baseline.ran:
        raise CouldNotProbeError(
            f"the probe job does not run with the node's present settings either: {baseline.complaint}"
        )
    return f"the probe job did not run: {experience.complaint}"


def _is_proven(session: Session, candidate: Candidate) -> bool:
    ledger, fingerprint = session.ledger, _fingerprint(session, candidate)
    remembered = ledger.refusals.get(session.role, {})
    if remembered.get("fingerprint") == fingerprint:
        session.refuse(remembered["reason"], candidate.remedy)
        return False
    if session.check_mode:
        session.unproven = True
        return True
    try:
        fault = _fault(session, candidate)
    except CouldNotProbeError as error:
        session.could_not_probe(str(error))
        return False
    if fault:
        ledger.refusals[session.role] = {"fingerprint": fingerprint, "reason": fault}
        session.refuse(fault, candidate.remedy)
    if fault or ledger.refusals.pop(session.role, None):
        ledger.save()
    return not fault


def _read_back(session: Session, candidate: Candidate) -> None:
    scene = session.scene
    config = session.condor.read_config(list(candidate.settings))
    now = replace(scene, node=replace(scene.node, config=config))
    session.find(setting_overridden, overridden(now, candidate.file_name, dict(candidate.settings)))


def _render(session: Session, candidate: Candidate) -> None:
    """Someone else puts the file on the node. Once it is there, it needs no further proof."""
    deployed = [path for path in session.scene.config.files if os.path.basename(path) == candidate.file_name]
    if any(session.workspace.read(path) == candidate.content for path in deployed):
        session.rendered[candidate.file_name] = candidate.content
        _read_back(session, candidate)
    elif _is_proven(session, candidate):
        session.rendered[candidate.file_name] = candidate.content


def withdraw(session: Session, file_name: str, render_only: bool) -> None:
    if render_only:
        session.rendered[file_name] = None
    else:
        session.converge([])


def install(session: Session, candidate: Candidate, render_only: bool) -> None:
    if render_only:
        _render(session, candidate)
        return
    earlier = session.workspace.recorded(session.role)
    path = f"{condor_files.folder_of(session.scene.config)}/{candidate.file_name}"
    plan = session.workspace.plan(session.role, [OwnFile(path, candidate.content)])
    if plan.changes and not _is_proven(session, candidate):
        return
    if session.apply(plan) and session.check_mode:
        return
    try:
        _read_back(session, candidate)
    except UnreadableError as error:
        session.converge(earlier)
        raise RoostError(f"{path} was taken back, since HTCondor could not read its settings then: {error}") from error
