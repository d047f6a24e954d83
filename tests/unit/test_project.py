"""What has to hold across the project's files."""

import ast
import json
import re
import subprocess

import pytest
import yaml
from _engine.base.stored import VERSION
from _engine.rules.catalog import RULES

from lab.host import CHECKOUT
from tools import guides, mutate, reference


def files(*patterns):
    return sorted(path for pattern in patterns for path in CHECKOUT.glob(pattern))


def text_of(*patterns):
    return "".join(path.read_text() for path in files(*patterns))


def test_every_variable_has_our_prefix():
    names = [name for path in files("roles/*/defaults/main.yml") for name in yaml.safe_load(path.read_text())]
    names += re.findall(r"(?:register|loop_var): (\w+)", text_of("roles/*/tasks/*.yml", "playbooks/**/*.yml"))
    assert len(names) > 30
    assert [name for name in names if not name.startswith("roost_")] == []


def test_the_guards_of_the_mutation_run_are_in_the_code():
    assert len([ast.parse(guard.mutated()) for guard in mutate.guards()]) > 90


def test_the_version_is_the_same_everywhere():
    assert yaml.safe_load(text_of("galaxy.yml"))["version"] == VERSION
    assert VERSION in yaml.safe_load(text_of("changelogs/changelog.yaml"))["releases"]


def test_the_generated_docs_are_current():
    for path, text in reference.pages().items():
        assert path.read_text() == text, "run 'make docs'"


def test_links_in_the_docs_lead_somewhere():
    for page in files("*.md", "docs/*.md", "examples/*.md", "roles/*/README.md"):
        for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / link if link else page
            assert target.exists(), (page, link)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in headings], (page, anchor)


def test_every_page_with_commands_is_followed_by_a_test():
    pages = [str(page.relative_to(CHECKOUT)) for page in files("*.md", "docs/*.md", "examples/*.md", "roles/*/*.md")]
    followed = [page for some in guides.PAGES.values() for page in some]
    assert sorted(page for page in pages if guides.commands(page)) == sorted(followed)


def test_every_rule_is_named_by_a_test():
    tests = text_of("tests/**/test_*.py", "molecule/**/test_*.py")
    assert [rule.id for rule in RULES if f'"{rule.id}"' not in tests] == []


@pytest.mark.parametrize("path", files("molecule/*/molecule.yml"), ids=lambda path: path.parent.name)
def test_every_scenario_is_run_and_every_verify_step_has_tests(path):
    """To Molecule, finding no test is only a warning."""
    assert re.search(rf"(molecule-|for scenario in [a-z ]*){path.parent.name}\b", text_of("Makefile"))
    steps = [step.split() for step in yaml.safe_load(path.read_text())["scenario"]["test_sequence"]]
    folders = [(step[1:] or ["tests"])[0] for step in steps if step[0] == "verify"]
    assert sorted(folders) == sorted({test.parent.name for test in path.parent.glob("*/test_*.py")})


def test_the_engine_imports_nothing_of_ansible_or_by_its_own_name():
    assert not re.search(
        r"^\s*(from|import) (ansible|_engine)", text_of("plugins/module_utils/_engine/**/*.py"), re.MULTILINE
    )


def test_ansible_doc_shows_every_module():
    names = [f"roost.htcondor.{path.stem}" for path in files("plugins/modules/*.py")]
    shown = json.loads(subprocess.check_output(["ansible-doc", "--json", *names], stdin=subprocess.DEVNULL))
    assert [name for name in names if shown[name]["examples"].strip() and shown[name]["return"]] == names


@pytest.mark.parametrize(
    ("playbook", "variables", "says"),
    [
        ("harden", {"roost_waivers": [{"match": "rule ==", "reason": "x"}]}, "roost_waivers, entry 1"),
        ("audit", {"roost_fail_on": "sometimes"}, "never, critical, warning"),
        ("repair", {"roost_repair_reviewed_report": "/no/such.json"}, "/no/such.json cannot be read"),
        ("rollout", {"roost_rollout_max_closed": "0"}, "must be a count"),
        ("repair", {"roost_repair_reviewed_report": ""}, "roost_repair_reviewed_report is empty"),
        ("repair", {"roost_hosts": ""}, "roost_hosts is empty"),
        ("rollout", {"roost_hosts": []}, "roost_hosts is empty"),
        ("audit", {"roost_hosts": " "}, "roost_hosts is empty"),
        ("revert", {"roost_render_only": "{{ by_pupet }}"}, "roost_render_only cannot be evaluated"),
        ("repair", {"roost_exempt": ["bob"]}, "would ignore roost_exempt (did you mean roost_exempt_accounts"),
        ("harden", {"roost_exempt_units": ["cron"]}, "roost_exempt_units: 'cron' is not"),
        ("repair", {"roost_exempt_units": ["sudo"]}, "roost_exempt_units: 'sudo' is not"),
        ("close", {}, "needs roost_close_reason"),
        ("close", {"roost_close_reason": " "}, "roost_close_reason is empty"),
        ("close", {"roost_close_reason": "x" * 501}, "roost_close_reason has 501 characters"),
        ("progress", {"roost_timeout": "soon"}, "roost_timeout: 'soon' is not"),
        ("revert", {"roost_report_dir": "/dev/null/report"}, "roost_report_dir: /dev/null is not a folder"),
    ],
)
def test_a_wrong_option_stops_a_playbook_before_any_node_is_touched(tmp_path, playbook, variables, says):
    connecting = {"ansible_ssh_common_args": f"-o ProxyCommand='touch {tmp_path}/touched'"}
    argv = ["ansible-playbook", "-i", "wn1,wn2", f"roost.htcondor.{playbook}", "-e", json.dumps(variables | connecting)]
    done = subprocess.run(argv, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert (done.returncode, says in done.stdout) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("tasks", "variables", "says"),
    [
        (None, {"roost_rollout_name": "x"}, "go together"),
        ("- ping:", {}, "go together"),
        (None, {"roost_rollout_name": "x", "roost_rollout_task_file": "gone.yml"}, "there is no file"),
        ("- hosts: all\n  tasks: []", {"roost_rollout_name": "x"}, "it is a playbook"),
        ("- block:\n  - ansible.builtin.dfn: {}", {"roost_rollout_name": "x"}, "ansible.builtin.dfn"),
        ("- name: a\n\tping:", {"roost_rollout_name": "x"}, "tasks.yml"),
        (None, {"roost_rollout_max_closed_per_group": {"gpus": 1}}, "has no group 'gpus'"),
    ],
)
def test_wrong_maintenance_stops_a_rollout_before_any_node_is_touched(tmp_path, tasks, variables, says):
    if tasks:
        (tmp_path / "tasks.yml").write_text(tasks)
        variables = {**variables, "roost_rollout_task_file": str(tmp_path / "tasks.yml")}
    (tmp_path / "run").mkdir()
    test_a_wrong_option_stops_a_playbook_before_any_node_is_touched(tmp_path / "run", "rollout", variables, says)


def test_the_remedy_of_every_rule_is_followed_by_a_test():
    followed = text_of("tests/nodes/test_remedies.py", "tests/unit/engine/rules/test_remedies.py")
    followed += "".join(
        re.findall(r"remedies(?:\.follow\(| = ).*(?:\n.*)?", text_of("tests/nodes/*.py", "molecule/*/*/*.py"))
    )
    assert [rule.id for rule in RULES if f'"{rule.id}"' not in followed] == []
