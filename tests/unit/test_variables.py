"""The argument specs as the one source of the variables."""

import json
import re
import subprocess
import sys

import pytest
from _engine.harden.roles.catalog import BY_NAME, ROLES
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar, trust_as_template
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.declared import VARIABLES, variables_of
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.module_arguments import ModuleArguments

from lab.host import CHECKOUT
from tools.interface import module_options

MODULES = sorted({module for variable in VARIABLES.values() for module in variable.passed_to})


def text_of(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in CHECKOUT.glob(pattern))


def arguments(module, **variables):
    task_vars = {f"roost_{name}": value for name, value in variables.items()}
    return ModuleArguments(task_vars, Templar(DataLoader(), task_vars)).of(module)


@pytest.mark.parametrize("module", MODULES)
def test_a_variable_fills_an_option_of_its_own_type_and_default(module):
    documented = module_options(CHECKOUT, module)
    for variable in variables_of(module):
        declared, option = variable.option_of(module), documented[variable.passed_to[module]]
        assert (variable.name, option["type"]) == (variable.name, declared["type"])
        if "default" in option and "default" in declared:
            assert (variable.name, option["default"]) == (variable.name, declared["default"])


@pytest.mark.parametrize("role", ROLES)
def test_a_roles_module_documents_the_options_that_it_takes(role):
    assert set(module_options(CHECKOUT, role)) == {"timeout", *BY_NAME[role].options}


def test_every_folder_of_a_role_is_in_the_list():
    assert sorted(path.name for path in (CHECKOUT / "roles").iterdir()) == sorted(ROLES)


def test_the_tasks_and_the_docs_name_only_declared_variables():
    code = text_of("roles/*/tasks/*.yml", "playbooks/**/*.yml")
    internal = {*re.findall(r"(?:register|loop_var): (\w+)", code), *re.findall(r"^\s*(roost_\w+):", code, re.M)}
    words = text_of("README.md", "plugins/module_utils/_engine/rules/*.py", "docs/[!mi]*.md")
    metrics = set(re.findall(r"^\| `(roost_\w+)`", text_of("docs/monitoring.md"), re.M))
    assert set(re.findall(r"\broost_[a-z]\w+", code + words)) - internal - metrics - VARIABLES.keys() == set()


def test_every_variable_is_read():
    code = text_of("roles/*/tasks/*.yml", "playbooks/**/*.yml")
    assert [name for name, variable in VARIABLES.items() if not variable.passed_to and name not in code] == []


def test_a_module_gets_what_is_given_and_the_other_defaults():
    given = arguments("orphan_repair", playbook="repair", repair_grace="1m", rollout_canary=2)
    assert (given["grace"], given["max_jobs"], given["suspects"]) == ("1m", 50, False)
    assert {"canary", "timeout"}.isdisjoint(given)


def test_a_role_gets_no_default_for_what_it_keeps():
    assert arguments("job_escapes") == {}
    unkept = {"defer_reload": False, "render_only": False, "exemptions_checked": True}
    assert arguments("watch", timeout=5) == {**unkept, "check_timeout": 5}


def test_the_first_look_gives_each_role_the_arguments_of_its_own_task():
    given = {"playbook": "harden", "watch_enabled": "yes", "watch_interval": 60, "accept_limits": True}
    roles = arguments("harden_info", **given)["roles"]
    assert [role for role in roles if roles[role].pop("enabled")] == [*ROLES[:3], "watch"]
    assert roles == {role: arguments(role, **given) for role in ROLES}
    assert (roles["watch"]["interval"], roles["cgroup_v2"]["accept_limits"]) == (60, True)


def test_only_a_rollout_that_may_reboot_edits_the_boot_entry_unasked():
    assert arguments("cgroup_v2", playbook="harden", rollout_reboot=True)["edit_boot"] is False
    assert arguments("cgroup_v2", playbook="rollout", rollout_may_reboot="false")["edit_boot"] is False
    assert arguments("cgroup_v2", playbook="rollout", rollout_may_reboot="true")["edit_boot"] is True


def test_another_playbooks_variable_is_not_passed():
    assert "merge" not in arguments("fleet_report", playbook="audit", merge_reports=["old"])
    assert arguments("fleet_report", playbook="merge", merge_reports=["old"])["merge"] == ["old"]


def test_a_variable_that_cannot_be_evaluated_stops_only_what_changes_nodes():
    broken = trust_as_template("{{ our_accounts }}")
    assert arguments("audit_info", playbook="audit", exempt_accounts=broken)["exempt_accounts"] == []
    with pytest.raises(Exception, match="roost_exempt_accounts cannot be evaluated"):
        arguments("orphan_repair", playbook="repair", exempt_accounts=broken)


@pytest.mark.parametrize(("name", "value"), [("roost_watch_repair", "flase"), ("roost_repair_max_jobs", "many")])
def test_a_roles_variable_of_the_wrong_type_is_named(name, value):
    ModuleArguments({"roost_watch_repair": "no"}, Templar(DataLoader())).check_types("watch")
    with pytest.raises(Exception, match=name):
        ModuleArguments({name: value}, Templar(DataLoader())).check_types("watch")


@pytest.mark.parametrize("environment", ["main", "oldest-ansible"])
def test_variables_reach_a_module_as_ansible_evaluates_them(tmp_path, environment):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/StarterLog.slot1").write_text("03/01/26 12:00:00 Process exited, pid=7, signal=9\n")
    variables = {
        "place": str(tmp_path),
        "roost_explain_log_dir": "{{ place }}/logs",
        "roost_explain_timezone": "UTC",
        "roost_explain_job": "{{ wanted | default(omit) }}",
        "roost_csv_period": "{{ omit }}",
        "roost_report_dir": "{{ inventory_hostname }}-report",
        "roost_become": False,
        "ansible_python_interpreter": sys.executable,
    }
    program = CHECKOUT / ".work" / environment / "bin/ansible-playbook"
    argv = [program, "roost.htcondor.explain", "-i", "copy,", "-c", "local", "-e", json.dumps(variables)]
    done = subprocess.run(argv, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    (ended,) = json.loads((tmp_path / "copy-report/report.json").read_text())["hosts"]["copy"]["exits"]
    assert (ended["signal"], ended["time"]) == (9, "2026-03-01T12:00:00+00:00")
