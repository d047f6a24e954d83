"""Removes each safety guard in turn, and shows that a unit test then fails.

The lists in guards/ give, by file, the unit tests that cover it, and each guard as [its code, the code without it].
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import yaml

from lab.host import CHECKOUT

_TESTS_FAILED = 1
"""Any other status of pytest's but 0 means that the mutant did not even load."""


class Guard(NamedTuple):
    file: str
    code: str
    without: str
    tests: str

    def mutated(self) -> str:
        source = (CHECKOUT / "plugins" / self.file).read_text()
        if source.count(self.code) != 1:
            raise ValueError(f"{self.file} has {self.code!r} {source.count(self.code)} times: correct its guard")
        return source.replace(self.code, self.without)


def guards() -> Iterator[Guard]:
    for guard_list in sorted(Path(__file__).with_name("guards").glob("*.yml")):
        for file, listed in yaml.safe_load(guard_list.read_text()).items():
            path = file if file.startswith(("plugin_utils", "module_utils")) else f"module_utils/_engine/{file}"
            yield from (Guard(path, code, without, listed["tests"]) for code, without in listed["guards"])


def run_without(guard: Guard) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        plugins = Path(folder, "ansible_collections/roost/htcondor/plugins")
        shutil.copytree(CHECKOUT / "plugins", plugins)
        for part in ("meta", "playbooks", "roles"):
            plugins.with_name(part).symlink_to(CHECKOUT / part)
        (plugins / guard.file).write_text(guard.mutated())
        paths = f"{folder}:{plugins}/module_utils:{CHECKOUT}/tests"
        environment = {**os.environ, "PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": "1"}
        argv = [sys.executable, "-m", "pytest", "--exitfirst", *guard.tests.split()]
        return subprocess.run(
            argv, cwd=CHECKOUT / "tests/unit", env=environment, capture_output=True, text=True, check=False
        )


def is_noticed(guard: Guard) -> bool:
    return run_without(guard).returncode == _TESTS_FAILED


def main(words: list[str]) -> int:
    chosen = [guard for guard in guards() if all(word in guard.file + guard.code for word in words)]
    # With a test that fails anyway, every guard would look tested.
    controls = [guard._replace(without=guard.code) for guard in {guard.tests: guard for guard in chosen}.values()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        broken = [done.stdout for done in pool.map(run_without, controls) if done.returncode != 0]
        if broken:
            sys.exit("".join(broken) + "the unit tests fail with all guards in place")
        missed = [guard for guard, noticed in zip(chosen, pool.map(is_noticed, chosen), strict=True) if not noticed]
    for guard in missed:
        print(f"no test fails without this, in {guard.file}: {guard.code}")
    print(f"{len(chosen) - len(missed)} of {len(chosen)} removed guards failed a test")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
