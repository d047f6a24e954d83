"""The layers of docs/architecture.md, and the gates of docs/safety.md, held against the source."""

import ast
import signal
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[3] / "plugins"
ENGINE = "module_utils/_engine"
CONTROLLER = "plugin_utils"
LAYERS = {
    ENGINE: [
        "base",
        "model",
        "ownership",
        "rules",
        "system",
        "recorder",
        "observe",
        "audit",
        "repair",
        "explain",
        "watch",
        "harden",
        "rollout",
        "command",
    ],
    CONTROLLER: [
        "_base",
        "_model",
        "_options",
        "_pool",
        "_rollout",
        "_report",
        "_terminal",
        "_history",
        "_page",
        "_publish",
        "_actions",
    ],
}
# What each may import outside itself. The engine is also shipped alone, as the command roost.
BELOW = {ENGINE: (), CONTROLLER: ("module_utils/",)}
PLAYBOOKS = {path.stem for path in PLUGINS.parent.glob("playbooks/*.yml")}
# Outside system, only these may be imported. Where names are listed, the rest of that module calls the kernel.
PURE = {
    **dict.fromkeys(("__future__", "typing", "collections", "collections.abc", "dataclasses", "enum", "functools")),
    **dict.fromkeys(("argparse", "base64", "bisect", "contextlib", "difflib", "errno", "fnmatch", "hashlib")),
    **dict.fromkeys(("itertools", "json", "math", "re", "shlex", "statistics", "struct", "traceback", "types")),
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
# The modules that may use Any, and the data that enters or leaves there.
EDGES = {
    "action/_begin_explain": "Ansible's arguments and results",
    "action/_rollout_step": "Ansible's arguments and results",
    "action/_with_variables": "Ansible's arguments and results",
    "action/harden_info": "a module's arguments",
    "action/signal_fence": "a module's arguments",
    "action/signal_recorder": "a module's arguments",
    "module_utils/_adapter": "Ansible's arguments and results",
    f"{ENGINE}/base/harmless": "stored results",
    f"{ENGINE}/base/text": "results, as they become JSON",
    f"{ENGINE}/command/main": "the command's arguments and answers",
    f"{ENGINE}/watch/options": "watch.json",
    f"{ENGINE}/harden/roles/watch": "a module's arguments",
    f"{ENGINE}/model/arguments": "a module's arguments",
    f"{ENGINE}/model/edits": "the ledger's JSON",
    f"{ENGINE}/model/policy": "a module's arguments",
    f"{ENGINE}/model/signal_record": "the record's JSON",
    f"{ENGINE}/rollout/orders": "what the controller sends to a node",
    f"{ENGINE}/rollout/state": "what a node sends to the controller",
    f"{ENGINE}/system/condor": "ClassAds",
    f"{ENGINE}/system/deadline": "the answers of helper processes",
    f"{ENGINE}/system/ledger": "the ledger's JSON",
    f"{CONTROLLER}/_actions/controller": "Ansible's arguments and results",
    f"{CONTROLLER}/_actions/node": "Ansible's arguments and results",
    f"{CONTROLLER}/_actions/with_variables": "Ansible's arguments and results",
    f"{CONTROLLER}/_base/ansible_values": "Ansible's variables",
    f"{CONTROLLER}/_history/database": "the rows of pool.sqlite",
    f"{CONTROLLER}/_model/registered": "what tasks have registered",
    f"{CONTROLLER}/_model/task_result": "what tasks have registered",
    f"{CONTROLLER}/_options/declared": "the argument specs' YAML",
    f"{CONTROLLER}/_pool/bindings": "HTCondor's bindings",
    f"{CONTROLLER}/_report/report_file": "a report's JSON",
}


def sources(folder=""):
    """By path within plugins, without .py."""
    paths = sorted((PLUGINS / folder).rglob("*.py"))
    return {str(path.relative_to(PLUGINS).with_suffix("")): path.read_text() for path in paths}


def own_imports(path, tree):
    """Each name that is imported from the collection, as a path. Its last part may be a module, or a name in one."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = path.split("/")[: -node.level]
            if node.module:
                package += node.module.split(".")
            for alias in node.names:
                yield "/".join([*package, alias.name])


def other_imports(tree):
    """Each module from outside the collection, with the names that are used of it."""
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name, {one.attr for one in attributes if ast.unparse(one.value) == alias.name}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module, {alias.name for alias in node.names}


def layer_of(path, root):
    return path.removeprefix(f"{root}/").partition("/")[0]


def layer_faults(root, path, tree):
    order = LAYERS[root]
    for target in own_imports(path, tree):
        if not target.startswith(f"{root}/"):
            if not target.startswith(BELOW[root]):
                yield f"imports {target}"
        elif order.index(layer_of(target, root)) > order.index(layer_of(path, root)):
            yield f"imports {layer_of(target, root)}"
    for module, _ in other_imports(tree):
        if module.partition(".")[0] in ("ansible_collections", "_engine"):
            yield "imports the collection by its absolute name"


def purity_faults(tree):
    for module, used in other_imports(tree):
        if module not in PURE or (PURE[module] and not used <= PURE[module]):
            yield f"calls the system through {module}"
    calls = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for name in calls & IMPURE_BUILTINS:
        yield f"calls {name}"


def gate_faults(path, tree):
    file = f"{path.removeprefix(f'{ENGINE}/')}.py"
    spelled = {f".{ast.unparse(node)}".replace("._", ".") for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    for act, gates in GATES.items():
        if file not in gates and any(one.endswith(f".{act}") for one in spelled):
            yield f"{act} outside its gate"
    acting = (f"{ENGINE}/harden/gates/", f"{ENGINE}/harden/run/")
    if file.startswith("harden/roles/") and any(f"{target}/".startswith(acting) for target in own_imports(path, tree)):
        yield "a role acts"


def playbook_name_faults(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and "playbook" in ast.unparse(node):
            texts = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
            if texts & PLAYBOOKS:
                yield "branches on a playbook's name"


def faults(root, path, source):
    tree = ast.parse(source)
    yield from layer_faults(root, path, tree)
    if root == CONTROLLER:
        yield from playbook_name_faults(tree)
    elif layer_of(path, root) != "system":
        yield from purity_faults(tree)
        yield from gate_faults(path, tree)


def cycle_among(modules):
    """Those of one cycle, if there is any. An import within a function or for type checking counts too."""
    graph = TopologicalSorter()
    for path, source in modules.items():
        for target in own_imports(path, ast.parse(source)):
            parent = target.rpartition("/")[0]
            for module in (target, parent, f"{parent}/__init__"):
                if module in modules:
                    graph.add(path, module)
                    break
    try:
        graph.prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def uses_any(source):
    return any(module == "typing" and "Any" in used for module, used in other_imports(ast.parse(source)))


@pytest.mark.parametrize("root", LAYERS)
def test_the_top_folder_holds_the_layers_and_nothing_else(root):
    names = [path.name for path in (PLUGINS / root).iterdir() if path.name != "__pycache__"]
    assert sorted(names) == sorted(LAYERS[root])


@pytest.mark.parametrize("root", LAYERS)
def test_the_code_keeps_to_its_layers_and_gates(root):
    modules = sources(root)
    assert {layer_of(path, root) for path in modules} == set(LAYERS[root])
    assert [(path, fault) for path, source in modules.items() for fault in faults(root, path, source)] == []


def test_no_modules_import_each_other():
    assert cycle_among(sources()) == set()


def test_any_is_used_only_where_data_enters_or_leaves():
    assert {path for path, source in sources().items() if uses_any(source)} == set(EDGES)


@pytest.mark.parametrize(
    ("path", "source", "fault"),
    [
        ("model/node.py", "from ..rules.base import Hit", "imports rules"),
        ("rules/boot.py", "def late():\n    from .. import system", "imports system"),
        ("harden/roles/watch.py", "from ...rollout import steps", "imports rollout"),
        ("harden/roles/watch.py", "from ..gates.timer import set_timer", "a role acts"),
        ("rollout/steps.py", "from ..._adapter import run", "imports module_utils/_adapter/run"),
        ("observe/boot.py", "import os", "calls the system through os"),
        ("repair/plan.py", "from signal import pidfd_send_signal", "calls the system through signal"),
        ("rules/boot.py", "import time\ntime.sleep(1)", "calls the system through time"),
        ("observe/unit.py", "import posixpath\nposixpath.exists('/')", "calls the system through posixpath"),
        ("audit/run.py", "open('/etc/passwd')", "calls open"),
        ("repair/orphans.py", "self._proc.signal_once(one, 9)", "signal_once outside its gate"),
        ("rollout/steps.py", "act(run.system.systemd.restart)", "systemd.restart outside its gate"),
    ],
)
def test_a_breach_in_the_engine_is_noticed(path, source, fault):
    assert list(faults(ENGINE, f"{ENGINE}/{path.removesuffix('.py')}", source)) == [fault]


@pytest.mark.parametrize(
    ("path", "source", "fault"),
    [
        ("_rollout/passes", "from .._report.hosts import host_part", "imports _report"),
        ("_history/intake", "def late():\n    from .. import _page", "imports _page"),
        ("_actions/node", "from ...action import fleet_report", "imports action/fleet_report"),
        ("_base/staged", "import ansible_collections.roost", "imports the collection by its absolute name"),
        ("_report/hosts", "playbook == 'explain'", "branches on a playbook's name"),
        ("_publish/play", "request.playbook in ('harden', 'rollout')", "branches on a playbook's name"),
    ],
)
def test_a_breach_in_the_controller_is_noticed(path, source, fault):
    assert list(faults(CONTROLLER, f"{CONTROLLER}/{path}", source)) == [fault]


@pytest.mark.parametrize(
    "modules",
    [
        {"f/a": "from .b import x", "f/b": "from . import a"},
        {"f/a": "from .b import x", "f/b": "from ..g.c import y", "g/c": "def late():\n    from ..f import a"},
        {"f/__init__": "from .a import x", "f/a": "from . import NAME"},
    ],
)
def test_a_cycle_is_noticed(modules):
    assert cycle_among({**modules, "f/bystander": "from .a import x"}) == set(modules)


@pytest.mark.parametrize("source", ["from typing import Any as Loose", "import typing\nx: typing.Any"])
def test_any_is_noticed(source):
    assert (uses_any(source), uses_any(source.replace("Any", "Optional"))) == (True, False)
