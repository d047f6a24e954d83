"""The report as one HTML page. The script builds it from data with textContent, so a job's text stays text."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from pathlib import Path

from ...module_utils._engine.model.results import SEVERITIES
from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.rules.catalog import RULES
from .parts import Header, HostPart
from .tally import Tally

_HERE = Path(__file__).parent


def page_row(name: str, host: HostPart, serialised: str) -> dict[str, object]:
    """What the page needs at once. The rest is packed, and unpacked when the node is opened."""
    counting = [finding for finding in host["findings"] if "waiver" not in finding]
    return {
        "name": name,
        "status": host["status"],
        "worst": min((finding["severity"] for finding in counting), key=SEVERITIES.index, default=None),
        "rules": sorted({finding["rule"] for finding in host["findings"]}),
        "version": host["node"]["condor_version"] if "node" in host else None,
        "jobs": len(host["jobs"]),
        "new": sum(bool(finding.get("new")) for finding in host["findings"]),
        "resolved": len(host.get("resolved", ())),
        "packed": base64.b64encode(zlib.compress(serialised.encode(), 1)).decode(),
    }


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def render_page(header: Header, tally: Tally, rows: list[dict[str, object]], notices: list[str]) -> str:
    explained = {rule.id: rule.cause for rule in (*RULES, *unaudited.RULES)}
    causes = [
        {
            "rule": cause.rule,
            "severity": cause.severity,
            "waived": cause.waived,
            "nodes": len(cause.hosts),
            "cause": explained.get(cause.rule, ""),
            "remedy": cause.remedies.most_common(1)[0][0],
        }
        for cause in tally.causes
    ]
    data = {
        **header,
        "summary": tally.as_data(),
        "causes": causes,
        "versions": tally.versions.most_common(),
        "layouts": tally.layouts.most_common(),
        "lost": sorted(tally.lost_cpu_seconds.items(), key=lambda item: -item[1]),
        "commands": tally.commands.most_common(),
        "notices": notices,
        "hosts": rows,
    }
    style, script, frame = ((_HERE / f"page.{kind}").read_text(encoding="utf-8") for kind in ("css", "js", "html"))
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}"
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return frame.format(policy=policy, style=style, script=script, data=embedded)
