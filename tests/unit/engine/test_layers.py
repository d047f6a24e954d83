"""The layers of docs/architecture.md, and the gates of docs/safety.md, held against the source."""

import ast
import signal
from pathlib import Path

import pytest

ENGINE = Path(__file__).parents[3] / "plugins/module_utils/_engine"
LAYERS = [
    *("base", "model", "ownership", "rules", "system", "observe", "audit"),
    *("repair", "explain", "command", "harden", "rollout"),
]
# Outside system, only these may be imported. Where names are listed, the rest of that module calls the kernel.
PURE = {
    **dict.fromkeys(("__future__", "typing", "collections", "collections.abc", "dataclasses", "enum", "functools")),
    **dict.fromkeys(("argparse", "base64", "bisect", "contextlib", "difflib", "errno", "fnmatch", "hashlib")),
    **dict.fromkeys(("itertools", "json", "math", "quopri", "re", "shlex", "statistics", "traceback", "types")),
    "datetime": {"datetime", "timezone"},
    **dict.fromkeys(("email", "email.message")),
    "importlib": {"import_module"},  # The codec of a compressed log.
    "io": {"BytesIO"},
    "posixpath": {"basename", "dirname", "join", "samestat", "split"},
    "secrets": {"token_hex"},
    "signal": {one.name for one in signal.Signals},
    "time": {"localtime", "tzname"},
}
IMPURE_BUILTINS = {"open", "print", "input", "exec", "eval", "__import__"}
GATES = {
    "pin": {"repair/gate.py"},
    "signal_once": {"repair/gate.py", "harden/gates/reconfigure.py"},
    "cgroups.remove": {"repair/gate.py"},
    "terminate_container": {"repair/gate.py"},
    "remove_container": {"repair/gate.py"},
    "daemon_reload": {"harden/gates/reload.py"},
    "hang_up": {"harden/gates/reload.py"},
    "systemd.restart": {"harden/gates/restart.py"},
    "run_transient": {"harden/probe.py"},
    "deadline.change": {"harden/gates/boot.py"},
}


def imports(path, tree):
    """Each import as an absolute module and a name. The engine's own begin with a dot."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ["", *path.split("/")][: -node.level] if node.level else []
            yield from ((".".join([*package, *filter(None, [node.module])]), alias.name) for alias in node.names)


def faults(path, source):
    tree, layer = ast.parse(source), path.partition("/")[0]
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    for module, name in imports(path, tree):
        used = {name} if name else {one.attr for one in attributes if ast.unparse(one.value) == module}
        if module[:1] in (".", ""):
            target = f"{module}.{name}".split(".")[1:]
            if LAYERS.index(target[0]) > LAYERS.index(layer):
                yield f"imports {target[0]}"
            if path.startswith("harden/roles/") and target[:2] in (["harden", "gates"], ["harden", "run"]):
                yield "a role acts"
        elif layer != "system" and (module not in PURE or not used <= (PURE[module] or used)):
            yield f"calls the system through {module}"
    if layer != "system":
        calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        yield from (f"calls {name}" for name in calls & IMPURE_BUILTINS)
        spelled = {f".{ast.unparse(node)}".replace("._", ".") for node in attributes}
        for act, gates in GATES.items():
            if path not in gates and any(one.endswith(f".{act}") for one in spelled):
                yield f"{act} outside its gate"


def test_the_top_folder_holds_the_layers_and_nothing_else():
    assert sorted(path.name for path in ENGINE.iterdir() if path.name != "__pycache__") == sorted(LAYERS)


def test_the_engine_keeps_to_its_layers_and_gates():
    sources = {str(path.relative_to(ENGINE)): path.read_text() for path in ENGINE.rglob("*.py")}
    assert len(sources) > 100
    assert [(path, fault) for path, source in sources.items() for fault in faults(path, source)] == []


@pytest.mark.parametrize(
    ("path", "source", "fault"),
    [
        ("model/node.py", "from ..rules.base import Hit", "imports rules"),
        ("rules/boot.py", "def late():\n    from .. import system", "imports system"),
        ("harden/roles/watch.py", "from ...rollout import steps", "imports rollout"),
        ("harden/roles/watch.py", "from ..gates.timer import set_timer", "a role acts"),
        ("observe/boot.py", "import os", "calls the system through os"),
        ("repair/plan.py", "from signal import pidfd_send_signal", "calls the system through signal"),
        ("rules/boot.py", "import time\ntime.sleep(1)", "calls the system through time"),
        ("observe/unit.py", "import posixpath\nposixpath.exists('/')", "calls the system through posixpath"),
        ("audit/run.py", "open('/etc/passwd')", "calls open"),
        ("repair/orphans.py", "self._proc.signal_once(one, 9)", "signal_once outside its gate"),
        ("rollout/steps.py", "act(run.system.systemd.restart)", "systemd.restart outside its gate"),
    ],
)
def test_a_breach_is_noticed(path, source, fault):
    assert list(faults(path, source)) == [fault]
