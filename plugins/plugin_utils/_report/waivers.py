"""Waivers: JMESPath expressions that mark findings as accepted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.model.results import Finding

_SAMPLE: dict[str, object] = {
    **dict.fromkeys(("host", "rule", "key", "severity", "summary", "remedy", "cgroup"), ""),
    "pids": [],
    "pid_count": 0,
    "evidence": {},
}
# The children of these after the first are evaluated against something other than the finding.
_NESTING = ("subexpression", "pipe", "projection", "filter_projection", "value_projection", "index_expression")


@dataclass(frozen=True)
class Waiver:
    expression: Any
    reason: str
    expires: date | None

    def matches(self, host: str, finding: Finding) -> bool:
        from jmespath.exceptions import JMESPathTypeError

        try:
            return self.expression.search({**finding, "host": host}) is True
        except JMESPathTypeError:  # Such as contains() of a cgroup that is null.
            return False


def _nodes(node: Any, on_finding: bool = True) -> Iterator[tuple[dict[str, Any], bool]]:
    if isinstance(node, dict):
        yield node, on_finding
        for index, child in enumerate(node["children"]):
            yield from _nodes(
                child, on_finding and node["type"] != "expref" and not (index and node["type"] in _NESTING)
            )


def _compiled(text: str) -> Any:
    try:
        import jmespath
        from jmespath.exceptions import JMESPathError, JMESPathTypeError
        from jmespath.functions import Functions
    except ImportError:
        raise RoostError("waivers need jmespath on the controller: pip install jmespath") from None
    try:
        expression = jmespath.compile(text)
        for node, on_finding in _nodes(expression.parsed):
            if node["type"] == "field" and on_finding and node["value"] not in _SAMPLE:
                raise RoostError(
                    f"a finding has no field {node['value']!r}. Text goes in single quotes, as in rule == 'oom-kills'"
                )
            if node["type"] == "function_expression":
                table = Functions.FUNCTION_TABLE
                if node["value"] not in table:
                    raise RoostError(f"JMESPath has no function {node['value']}()")
                signature = table[node["value"]]["signature"]
                if len(node["children"]) != len(signature) and not signature[-1].get("variadic"):
                    raise RoostError(f"{node['value']}() takes {len(signature)} arguments")
        if not isinstance(expression.search(_SAMPLE), (bool, type(None))):
            raise RoostError("the expression must be true or false, as rule == 'oom-kills' is")
    except JMESPathTypeError:
        pass
    except JMESPathError as error:
        raise RoostError(" ".join(str(error).split())) from error
    return expression


def _waiver(entry: object) -> Waiver:
    if not isinstance(entry, dict) or not entry.keys() <= {"match", "reason", "expires"}:
        raise RoostError("a waiver has the keys match, reason and, if wanted, expires")
    for name in ("match", "reason"):
        if not isinstance(entry.get(name), str) or not entry[name].strip():
            raise RoostError(f"{name} is missing")
    try:
        expires = date.fromisoformat(str(entry["expires"])) if entry.get("expires") is not None else None
    except ValueError:
        raise RoostError(f"expires must be a date such as 2027-03-31, not {entry['expires']!r}") from None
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


def waive(waivers: Sequence[Waiver], host: str, findings: Sequence[Finding]) -> None:
    for finding in findings:
        waiver = next((waiver for waiver in waivers if waiver.matches(host, finding)), None)
        if waiver:
            finding["waiver"] = {
                "reason": waiver.reason,
                "expires": waiver.expires.isoformat() if waiver.expires else None,
            }
