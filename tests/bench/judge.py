"""How often the soak misses a harmful change, and how often it halts a harmless one."""

from __future__ import annotations

import random
import statistics
from collections.abc import Callable, Sequence

from _engine.rollout.soak_decision import Decision

from tools.soaks import DAY, MINUTE, Site, Soak, Trouble, audit_of_a_healthy_node, harmless_rollout, site_of, soak

from .figures import Figure, Figures

ACCOUNTS = (1, 2, 5, 20, 50)
RATES = {"0%": 0.0, "10%": 0.1, "30%": 0.3, "0 to 30%": None}
HALF_LOST = Trouble(share_lost=0.5)
_CANARIES, _ROLLOUTS, _AUDITS = 500, 15, 200
"""For each number of accounts and each rate."""
_NODES, _IN_A_CORNER = 1000, 300


def _share(soaks: Sequence[Soak], *decisions: Decision) -> float:
    return 100 * len([one for one in soaks if one.decision in decisions]) / len(soaks)


def _spread(what: str, values: Sequence[float], unit: str) -> Figures:
    yield Figure(f"{what}: median", statistics.median(values), unit)
    yield Figure(f"{what}: 95th percentile", statistics.quantiles(values, n=20)[-1], unit)


def _harmful(chance: random.Random) -> Figures:
    everything = []
    for name, rate in RATES.items():
        by_accounts = []
        canaries = []
        for accounts in ACCOUNTS:
            by_accounts.append(
                [soak(chance, site_of(chance, accounts, rate), HALF_LOST, True) for _ in range(_CANARIES)]
            )
            canaries += by_accounts[-1]
        yield Figure(f"{name} failed before: harms missed", _share(canaries, Decision.ACCEPT), "%", 1)
        worst = max(_share(some, Decision.ACCEPT) for some in by_accounts)
        yield Figure("  with the worst number of accounts", worst, "%", 1)
        yield from _spread("  jobs that the canary lost", [one.lost for one in canaries], "")
        everything += canaries
    yield Figure(f"harms missed, of {len(everything):,}", _share(everything, Decision.ACCEPT), "%", 1)
    yield Figure("harms held at the canary, but not taken back", _share(everything, Decision.OVERDUE), "%")


def _harmless(chance: random.Random) -> Figures:
    last_nodes = []
    for name, rate in RATES.items():
        canaries: list[float] = []
        others: list[float] = []
        for accounts in ACCOUNTS * _ROLLOUTS:
            soaks = harmless_rollout(chance, site_of(chance, accounts, rate), _NODES)
            canaries.append(soaks[0].seconds / MINUTE)
            others += [one.seconds / MINUTE for one in soaks[1:]]
            last_nodes.append(soaks[-1])
        yield from _spread(f"{name} failed before: a harmless canary's soak", canaries, "min")
        yield from _spread("  a later node's", others, "min")
    halted = 100 - _share(last_nodes, Decision.ACCEPT)
    yield Figure(f"harmless rollouts halted, of {len(last_nodes)} of {_NODES:,} nodes", halted, "%", 1)


def _corners(chance: random.Random) -> Figures:
    """These have no target."""

    def share_of(what: str, decisions: Sequence[Decision], run: Callable[[Site], Soak]) -> Figure:
        soaks = [run(site_of(chance, chance.choice(ACCOUNTS))) for _ in range(_IN_A_CORNER)]
        return Figure(what, _share(soaks, *decisions), "%")

    def harmed(site: Site, compares: bool = False, timeout: float | None = None) -> Soak:
        return soak(chance, site, HALF_LOST, True, compares, timeout)

    def long_jobs(site: Site, is_drained: bool = False) -> Site:
        return site._replace(job_seconds=2 * DAY, is_drained=is_drained)

    def broken_batch(site: Site, compares: bool) -> Soak:
        return soak(chance, site, Trouble(broken_from=chance.uniform(-5 * MINUTE, MINUTE)), True, compares)

    missed, halted, rejected = [Decision.ACCEPT], [Decision.REJECT, Decision.OVERDUE], [Decision.REJECT]
    yield share_of("jobs of 2 days, no restart: missed", missed, lambda site: harmed(long_jobs(site)))
    yield share_of("  with a timeout of 3 days", missed, lambda site: harmed(long_jobs(site), timeout=3 * DAY))
    yield share_of("jobs of 2 days, a restart: missed", missed, lambda site: harmed(long_jobs(site, is_drained=True)))
    yield share_of("no past: missed", missed, lambda site: harmed(site._replace(has_past=False)))
    yield share_of("  beside other nodes", missed, lambda site: harmed(site._replace(has_past=False), compares=True))
    yield share_of(
        "no past: a harmless canary halts",
        halted,
        lambda site: soak(chance, site._replace(has_past=False), Trouble(), True),
    )
    yield share_of("a fifth of good jobs lost: missed", missed, lambda site: soak(chance, site, Trouble(0.2), True))
    yield share_of("the largest account breaks everywhere: rejected", rejected, lambda site: broken_batch(site, False))
    yield share_of("  beside other nodes", rejected, lambda site: broken_batch(site, True))


def _audits(chance: random.Random) -> Figures:
    hits = []
    for rate in RATES.values():
        hits += [audit_of_a_healthy_node(chance, site_of(chance, accounts, rate)) for accounts in ACCOUNTS * _AUDITS]
    for severity in ("warning", "critical"):
        found = len([hit for hit in hits if hit and hit.severity == severity])
        yield Figure(f"jobs-failing as {severity}, in {len(hits):,} audits of healthy nodes", found, "")


def judge() -> Figures:
    yield from _harmful(random.Random(1))
    yield from _harmless(random.Random(2))
    yield from _corners(random.Random(3))
    yield from _audits(random.Random(4))
