"""Findings and pending steps for the terminal, each followed by what to do about it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._engine.base.text import counted, listed
from ...module_utils._engine.model.remedies import Remedy, by_hand, by_playbook, is_only_to_run
from ...module_utils._engine.model.results import Step
from ...module_utils._engine.rules.unaudited import REFUSALS, action_refused, job_died
from .._base.hostlist import fold
from .._model.playbooks import Playbook
from .._report.tally import Advice, Cause, PendingHosts, Tally
from .commands import Commands
from .lines import Line

_INDENT = " " * 10
_LONGEST_EXAMPLE = 200
_MOST_REMEDIES = 5
_BY_ROLLOUT = "Run {playbook} with {argument}, which waits for the jobs."
_TO_TAKE: dict[Step, Remedy] = {
    "reboot": by_playbook("rollout", _BY_ROLLOUT, roost_rollout_reboot=True),
    "restart": by_playbook("rollout", _BY_ROLLOUT, roost_rollout_restart=True),
    "reconfig": by_playbook("rollout", "Run {playbook}, which first checks what the startd would read."),
}
_CLOSE = by_playbook("close", "Close the node.", roost_close_reason="revert")
_REVERT_AGAIN = by_playbook(
    "revert", "When its jobs have ended, revert again.", roost_revert_roles="systemd_delegation"
)
_OPEN = by_playbook("open", "Then open it.")


class Item(NamedTuple):
    """One line, and the advice under it."""

    line: Line
    advice: Sequence[Advice] = ()


def _where(hosts: Collection[str]) -> str:
    if len(hosts) == 1:
        return fold(hosts)
    return f"{counted(len(hosts), 'node')} ({fold(hosts, 40)})"


def _line(weight: str, what: str, hosts: Collection[str], example: str) -> Line:
    return Line(f"{weight:<9} {what} on {_where(hosts)}: {example}", weight)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_EXAMPLE:
        return text
    return f"{text[:_LONGEST_EXAMPLE].rpartition(' ')[0] or text[:_LONGEST_EXAMPLE]} ..."


def _example(advice: Advice, is_whole: bool) -> str:
    example = advice.example if is_whole else _shortened(advice.example)
    if len(advice.hosts) > 1:
        return f"on {advice.example_host}, {example}"
    return example


def items_of(cause: Cause, is_verbose: bool) -> Iterator[Item]:
    """One for the commonest remedy, and one with a command comes first. Refusals and deaths each have their own."""
    what = cause.rule
    if cause.effects:
        what += f", and so {listed(sorted(cause.effects))},"
    in_order = sorted(cause.advice.values(), key=lambda one: (one.fix["by"] != "playbook", -len(one.hosts)))
    each_counts = is_verbose or cause.rule in (*REFUSALS, job_died.id)
    shown = in_order[: _MOST_REMEDIES if each_counts else 1]
    for advice in shown:
        line = _line(cause.weight, what, advice.hosts, _example(advice, each_counts))
        yield Item(line, [] if cause.waived else [advice])
    others = {host for advice in in_order[len(shown) :] for host in advice.hosts}
    if others:
        yield Item(_line(cause.weight, cause.rule, others, "more, with other remedies, which -v and the page show"))


def _remedies_for_step(step: Step, playbook: Playbook) -> list[Remedy]:
    """A rollout would harden the node again, so it is no way to finish a revert."""
    if not playbook.undoes_roles:
        return [_TO_TAKE[step]] if step in _TO_TAKE else []
    if step == "reload":
        return [_CLOSE, _REVERT_AGAIN, _OPEN]
    return [_CLOSE, by_hand(f"When its jobs have ended, do the {step} by hand."), _OPEN]


def _pending_item(step: Step, pending: PendingHosts, to_advise: set[str], playbook: Playbook) -> Item:
    line = _line("pending", step, pending.hosts, pending.reason)
    if not to_advise:
        return Item(line)
    return Item(line, [Advice(one.text, one.as_fix(), to_advise) for one in _remedies_for_step(step, playbook)])


def pending_items(tally: Tally, playbook: Playbook) -> Iterator[Item]:
    """Where a reconfig or a reload was refused, the refusal has the remedy."""
    refused = {host for cause in tally.causes if cause.rule == action_refused.id for host in cause.hosts}
    for step, pending in tally.pending.items():
        hosts = set(pending.hosts)
        if playbook.undoes_roles and step == "restart":  # The drop-in asks for it, and that is about to go.
            hosts -= tally.pending.get("reload", PendingHosts("")).hosts
        if not hosts:
            continue
        to_advise = hosts - refused if step in ("reconfig", "reload") else hosts
        yield _pending_item(step, PendingHosts(pending.reason, hosts), to_advise, playbook)


def _advice_lines(advice: Advice, commands: Commands) -> list[Line]:
    to_paste = [Line(f"{_INDENT}  {command}") for command in commands.of(advice.fix, advice.hosts)]
    if to_paste and is_only_to_run(advice.text, advice.fix):
        return to_paste
    return [Line(f"{_INDENT}{advice.text}"), *to_paste]


def lines_of(items: Iterable[Item], commands: Commands) -> Iterator[Line]:
    """Items with the same advice stand together above it."""
    groups: dict[tuple[str, ...], list[Item]] = {}
    for item in items:
        texts = tuple(advice.text for advice in item.advice)
        groups.setdefault(texts or (item.line.text,), []).append(item)
    for group in groups.values():
        for item in group:
            yield item.line
        hosts = {host for item in group for advice in item.advice for host in advice.hosts}
        for advice in group[0].advice:
            yield from _advice_lines(Advice(advice.text, advice.fix, hosts), commands)
