"""What a playbook has failed to do on a node, left undone, or only predicted. No audit undoes any of it."""

from __future__ import annotations

from ...module_utils._engine.model.results import Repair
from .._model.playbooks import playbook_named
from .._model.state import Prediction
from .._report.comparison import Comparison, in_brief
from .._report.observation import Observation, role_of
from .nodes import AUDIT, NodeRecord, StandingFailure


def is_outdated(node: NodeRecord, observation: Observation) -> bool:
    """A later run of its playbook is known."""
    playbook = observation.playbook
    return observation.is_late(node.moments.get(playbook.name if playbook.changes_nodes else AUDIT))


def _is_over(failure: StandingFailure, node: NodeRecord, observation: Observation) -> bool:
    """Or is told anew."""
    if failure["parts"]:
        tried_again = {*observation.parts_done, *observation.parts_failed} - node.outdated_parts(observation)
        return tried_again.issuperset(failure["parts"])
    if is_outdated(node, observation):
        return False
    if failure["playbook"] == observation.playbook.name and not observation.only_predicts:
        return observation.saw_node or "failures" in observation.host
    return observation.saw_node and not playbook_named(failure["playbook"]).changes_nodes


def earlier_failures(node: NodeRecord, observation: Observation) -> list[StandingFailure]:
    return [failure for failure in node.failures if not _is_over(failure, node, observation)]


def update_failures(node: NodeRecord, observation: Observation) -> None:
    node.failures = earlier_failures(node, observation)
    parts = observation.parts_failed
    is_late = node.outdated_parts(observation).issuperset(parts) if parts else is_outdated(node, observation)
    if observation.only_predicts or is_late:
        return
    for why in observation.host.get("failures", ()):
        node.failures.append(
            {"time": observation.time, "playbook": observation.playbook.name, "why": why, "parts": parts}
        )


def _still_there(entries: list[Repair], comparison: Comparison, is_whole: bool) -> list[Repair]:
    """Each has the key of its finding."""
    new_keys = {old: new for new, old in comparison.earlier_keys.items()}
    standing = comparison.known.findings
    kept = []
    for entry in entries:
        entry["key"] = new_keys.get(entry["key"], entry["key"])
        rule = entry["key"].partition(":")[0]
        if not is_whole or entry["key"] in standing or f"{rule}:more" in standing:
            kept.append(entry)
    return kept


def drop_what_is_gone(node: NodeRecord, comparison: Comparison, is_whole: bool) -> None:
    node.spared = _still_there(node.spared, comparison, is_whole)
    node.survivors = _still_there(node.survivors, comparison, is_whole)


def add_unrepaired(node: NodeRecord, observation: Observation) -> None:
    """A repair in check mode spares the same, and has tried nothing."""
    host = observation.host
    spared, survivors = host.get("spared", []), host.get("survivors", [])
    done = [repair for repair in host.get("repairs", ()) if repair["outcome"] in ("done", "planned")]
    told_anew = {entry["key"] for entry in (*spared, *survivors, *done)}
    node.spared = [entry for entry in node.spared if entry["key"] not in told_anew] + spared
    tried_anew = {entry["key"] for entry in (*survivors, *done) if entry.get("outcome") != "planned"}
    node.survivors = [entry for entry in node.survivors if entry["key"] not in tried_anew] + survivors


def _prediction(observation: Observation) -> Prediction | None:
    host = observation.host
    prediction: Prediction = {
        "time": observation.time,
        "playbook": observation.playbook.name,
        "changes": [entry for entry in host.get("changes", ()) if not entry["made"]],
        "repairs": [repair for repair in host.get("repairs", ()) if repair["outcome"] == "planned"],
        "pending": [step for step in host.get("pending", ()) if step.get("predicted")],
        "findings": [],
        "failures": [],
        "rollout": None,
    }
    if observation.only_predicts:
        prediction["findings"] = [in_brief(finding) for finding in host["findings"] if role_of(finding) is not None]
        prediction["failures"] = host.get("failures", [])
        if "rollout" in host:
            prediction["rollout"] = host["rollout"]["waiting"]
    lists = (prediction["changes"], prediction["repairs"], prediction["pending"], prediction["findings"])
    if any(lists) or prediction["failures"] or prediction["rollout"]:
        return prediction
    return None


def update_predictions(node: NodeRecord, observation: Observation) -> None:
    """One for each playbook. Once roles have really run, what was predicted of roles is out of date."""
    prediction = _prediction(observation)
    if prediction is None and not observation.saw_node:
        return
    has_run_roles = bool(observation.playbook.role_results and observation.parts_done)
    kept = []
    for earlier in node.predicted:
        is_outdated = has_run_roles and bool(playbook_named(earlier["playbook"]).role_results)
        if earlier["playbook"] != observation.playbook.name and not is_outdated:
            kept.append(earlier)
    node.predicted = kept
    if prediction:
        node.predicted.append(prediction)
