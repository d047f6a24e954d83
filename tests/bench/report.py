"""The report of a large generated pool, with a year of daily runs behind it."""

from __future__ import annotations

import json
import random
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from ansible_collections.roost.htcondor.plugins.plugin_utils._history.intake import take_in
from ansible_collections.roost.htcondor.plugins.plugin_utils._history.turns import keep, opened
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report

from lab import playbooks
from lab.host import LabError, run
from tools import browser
from tools.fleet import explained, generate, job_exit, write_old_report
from tools.folder import schedds_say

from .controller import ping_playbook
from .figures import Figure, Figures, medians, seconds

_DAYS = 365
_EXPLAINED_DAYS = 14
_SEARCH = """
const [words, done] = arguments, box = document.getElementById("search"), started = performance.now();
box.value = words;
box.dispatchEvent(new Event("input"));
requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
"""


@cache
def _results(count: int) -> dict[str, str]:
    """A playbook, too, holds all results as JSON strings."""
    return {name: json.dumps(part) for name, part in generate(count, 64, _DAYS)}


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _write(folder: Path, count: int) -> None:
    """Each report but the first is compared with the one before."""
    write_report(Request("audit", folder), ((name, json.loads(text)) for name, text in _results(count).items()))


def _through_ansible(folder: Path) -> Figures:
    """Each host's interpreter is a script that answers with a generated result."""
    hosts = {}
    for name, part in generate(500, jobs=64):
        (folder / name).write_text(json.dumps({"changed": False, "status": part["status"], "json": json.dumps(part)}))
        script = folder / f"python-{name}"
        script.write_text(f"#!/bin/sh\ncat > /dev/null; cat {folder / name}\n")
        script.chmod(0o755)
        hosts[name] = {"ansible_python_interpreter": str(script)}
    shared = {"ansible_connection": "local", "ansible_pipelining": True, "ansible_become": False}
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    play = ("ansible-playbook", "-i", folder / "hosts.json", "--forks=10", "-e", f"roost_report_dir={folder}/report")
    yield Figure(
        "ping on 500 generated hosts, by ansible-playbook", seconds(lambda: run(*play, ping_playbook(folder))), "s"
    )
    yield Figure(
        "audit on 500 generated hosts, by ansible-playbook", seconds(lambda: run(*play, "roost.htcondor.audit")), "s"
    )
    if playbooks.last_report(folder / "report")["summary"]["jobs"] < 30000:
        raise LabError("the benchmark is void: the report lacks hosts")


def _reports(folder: Path) -> Figures:
    with ProcessPoolExecutor(1) as small, ProcessPoolExecutor(1) as large:
        processes = {1250: small, 5000: large}

        def write(count: int, times: int) -> None:
            for _ in range(times):
                processes[count].submit(_write, folder / str(count), count).result()

        # Both take about as long this way, so a short slow spell cannot hit only one.
        four_small, one_large = medians(partial(write, 1250, 4), partial(write, 5000, 1), runs=3)
        for count, took in ((1250, four_small / 4), (5000, one_large)):
            yield Figure(f"report of {count:,} hosts with 64 jobs each", took, "s", 20)
            yield Figure(
                f"report of {count:,} hosts: peak memory", processes[count].submit(_peak_mb).result(), "MB", 1000
            )
        yield Figure("growth for 4 times the hosts, and the year", 4 * one_large / four_small, "x")


def _take_in(path: Path) -> None:
    """The report is removed once it is in the state, as pruning would."""
    with opened(path.parent) as database:
        if take_in(database, [path], int(time.time())):
            raise LabError(f"the benchmark is void: {path} was not taken in")
        keep(database)
    path.unlink()


def _write_explained_day(folder: Path, days_ago: int) -> Path:
    """100,000 runs, of which 4,000 fail."""
    chance = random.Random(days_ago)
    end = int(time.time()) - days_ago * 86400
    hosts: dict[str, list[object]] = {}
    run_ends = []
    for number in range(5000):
        node = f"wn{number + 1:04}"
        about = {"schedd": "ap1", "node": f"{node}.example.org"}
        for user in ("atlas001", "cms001", "lhcb001", "alice001"):
            times = [end - chance.randrange(86400) for _ in range(5)]
            if chance.random() < 0.2:
                died = times.pop()
                run_ends.append({**about, "user": user, "cause": "signal-9", "times": [died]})
                hosts.setdefault(node, []).append(job_exit(f"{chance.randrange(10**7)}.0", died, user=user))
            run_ends.append({**about, "user": user, "cause": "exited", "times": times})
    path = write_old_report(folder, [(node, explained(exits)) for node, exits in hosts.items()], days_ago, "explain")
    asked = schedds_say([], end - 86400, end)
    path.write_text(json.dumps({**json.loads(path.read_text()), "pool": {**asked, "run_ends": run_ends}}))
    return path


def _write_year(folder: Path) -> None:
    """A node's result is left out while it stays the same. That gives the same state in a fraction of the time."""
    last: dict[str, object] = {}
    for day in range(_DAYS):
        hosts = dict(generate(5000, 0, day))
        differing = [(name, part) for name, part in hosts.items() if part != last.get(name)]
        _take_in(write_old_report(folder, differing, _DAYS - day))
        last = hosts
    changes = [{"role": "watch", "made": True, "unproven": False, "change": f"create {file}"} for file in range(9)]
    hardened = [(name, {**part, "changes": changes}) for name, part in generate(5000, 0, _DAYS)]
    _take_in(write_old_report(folder, hardened, _EXPLAINED_DAYS / 2, "harden"))
    for days_ago in range(_EXPLAINED_DAYS, 0, -1):
        _take_in(_write_explained_day(folder, days_ago))


def _page(path: Path) -> Figures:
    yield Figure("its page", path.stat().st_size / 1e6, "MB", 5)
    with browser.opened(path) as page:

        def until_drawn() -> None:
            page.refresh()
            browser.await_drawn(page, "h1")

        def until_whole() -> None:
            page.refresh()
            browser.await_view(page)

        drawn, whole = medians(until_drawn, until_whole, runs=5)
        yield Figure("its page: load, until the overview is drawn", drawn, "s", 1)
        yield Figure("its page: load, until it can search", whole, "s")
        job = next(part for _, part in generate(9, 64, _DAYS) if part["jobs"])["jobs"][-1]["id"]
        for what, words in (
            ("a node", "wn4711"),
            ("a job", job),
            ("an account with 80,000 jobs", "atlas001"),
            ("one letter", "a"),
        ):
            took = statistics.median(page.execute_async_script(_SEARCH, words) / 1000 for _ in range(5))
            if browser.shown(page).startswith("0 results"):
                raise LabError(f"the benchmark is void: {words} was not found")
            yield Figure(f"its page: search for {what}", took, "s", 0.2)


def report() -> Figures:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        _write_year(folder / "5000")
        yield from _reports(folder)
        yield Figure("its state, with a year of daily runs", (folder / "5000/pool.sqlite").stat().st_size / 1e6, "MB")
        yield from _page(folder / "5000/report.html")
        yield from _through_ansible(folder)
