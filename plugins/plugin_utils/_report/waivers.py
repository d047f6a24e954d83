"""Waivers: JMESPath expressions that mark findings as accepted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, TypedDict, cast

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.model.results import Finding

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult

BLANK_FINDING: Mapping[str, object] = {
    **dict.fromkeys(("host", "rule", "key", "severity", "summary", "remedy", "cgroup"), ""),
    "pids": [],
    "pid_count": 0,
    "evidence": {},
}
"""The fields that an expression can name."""
# The children of these after the first are evaluated against something other than the finding.
_NESTING = ("subexpression", "pipe", "projection", "filter_projection", "value_projection", "index_expression")


class _Node(TypedDict):
    """Of a parsed expression."""

    type: str
    value: str
    children: list[_Node]


@dataclass(frozen=True)
class Waiver:
    expression: ParsedResult
    reason: str
    expires: date | None

    def matches(self, host: str, finding: Mapping[str, object]) -> bool:
        from jmespath.exceptions import JMESPathTypeError

        try:
            return self.expression.search({**finding, "host": host}) is True
        except JMESPathTypeError:  # Such as contains() of a cgroup that is null.
            return False


def _check_call(node: _Node) -> None:
    from jmespath.functions import Functions

    name = node["value"]
    if name not in Functions.FUNCTION_TABLE:
        raise RoostError(f"JMESPath has no function {name}()")
    signature = Functions.FUNCTION_TABLE[name]["signature"]
    if len(node["children"]) != len(signature) and not signature[-1].get("variadic"):
        raise RoostError(f"{name}() takes {len(signature)} arguments")


def _check_names(node: _Node, on_finding: bool = True) -> None:
    """JMESPath takes a wrong field for null, and notices a wrong function only if it gets to call it."""
    if node["type"] == "field" and on_finding and node["value"] not in BLANK_FINDING:
        raise RoostError(
            f"a finding has no field {node['value']!r}. Text goes in single quotes, as in rule == 'oom-kills'"
        )
    if node["type"] == "function_expression":
        _check_call(node)
    for index, child in enumerate(node["children"]):
        if isinstance(child, dict):  # Those of a slice are numbers.
            is_nested = node["type"] == "expref" or (node["type"] in _NESTING and index > 0)
            _check_names(child, on_finding and not is_nested)


def _compiled(text: str) -> ParsedResult:
    try:
        import jmespath
        from jmespath.exceptions import JMESPathError, JMESPathTypeError
    except ImportError:
        raise RoostError("waivers need jmespath on the controller: pip install jmespath") from None
    try:
        expression = jmespath.compile(text)
        _check_names(cast(_Node, expression.parsed))
        if not isinstance(expression.search(BLANK_FINDING), (bool, type(None))):
            raise RoostError("the expression must be true or false, as rule == 'oom-kills' is")
    except JMESPathTypeError:  # A real finding may have what the blank one lacks.
        pass
    except JMESPathError as error:
        raise RoostError(" ".join(str(error).split())) from error
    return expression


def _last_day(given: object) -> date | None:
    if given is None:
        return None
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise RoostError(f"expires must be a date such as 2027-03-31, not {given!r}") from None


def _waiver(entry: object) -> Waiver:
    if not isinstance(entry, dict) or not entry.keys() <= {"match", "reason", "expires"}:
        raise RoostError("a waiver has the keys match, reason and, if wanted, expires")
    for name in ("match", "reason"):
        if not isinstance(entry.get(name), str) or not entry[name].strip():
            raise RoostError(f"{name} is missing")
    expires = _last_day(entry.get("expires"))
    return Waiver(_compiled(entry["match"]), entry["reason"], expires)


def parse_waivers(entries: Sequence[object]) -> list[Waiver]:
    waivers = []
    for number, entry in enumerate(entries, 1):
        try:
            waivers.append(_waiver(entry))
        except RoostError as error:
            raise RoostError(f"roost_waivers, entry {number}: {error}") from error
    return waivers


def in_force(waivers: Sequence[Waiver], today: date) -> list[Waiver]:
    """A waiver holds through its last day."""
    return [waiver for waiver in waivers if waiver.expires is None or today <= waiver.expires]


def waiver_for(waivers: Sequence[Waiver], host: str, finding: Mapping[str, object]) -> dict[str, str | None] | None:
    """The first that matches, as the report has it."""
    for waiver in waivers:
        if waiver.matches(host, finding):
            expires = waiver.expires.isoformat() if waiver.expires else None
            return {"reason": waiver.reason, "expires": expires}
    return None


def waive(waivers: Sequence[Waiver], host: str, findings: Sequence[Finding]) -> None:
    for finding in findings:
        waiver = waiver_for(waivers, host, finding)
        if waiver:
            finding["waiver"] = waiver
