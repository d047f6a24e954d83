"""One node's story: a live job is spared, a death is explained, an orphan is proven and ended, the node is hardened."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import condor, incidents, inventory, lifecycle
from .host import LabError, state_dir

_OPENING = """\
This runs real HTCondor jobs in a container. A container cannot show memory limits, OOM kills, who sent a signal, or
a reboot: the tests use virtual machines for those. So the demo waives the findings about limits, and the one about
Debian's old HTCondor. Of each playbook you see the summary, without Ansible's list of tasks."""
_WAIVERS = [
    {"match": "rule == 'controller-missing' || rule == 'memory-unenforced'", "reason": "It is a container."},
    {"match": "rule == 'version-has-known-bugs'", "reason": "It is Debian's HTCondor."},
]
_SUMMARY = re.compile(r"^TASK \[Summary\].*?\n(.*)^\S*ok: ", re.MULTILINE | re.DOTALL)


def _site(report_dir: Path) -> Path:
    """A folder with the site's inventory, so that the commands are as short as a site's own."""
    folder = state_dir() / "demo"
    (folder / "inventory/group_vars").mkdir(parents=True, exist_ok=True)
    shutil.copy(inventory.path(), folder / "inventory")
    variables = {"roost_report_dir": str(report_dir), "roost_waivers": _WAIVERS, "roost_min_age": 0}
    (folder / "inventory/group_vars/all.json").write_text(json.dumps(variables))
    return folder


def _play(site: Path, story: str, playbook: str, *arguments: str) -> None:
    argv = ["ansible-playbook", "-i", "inventory", f"roost.htcondor.{playbook}", *arguments]
    print(f"\n{story}\n$ {' '.join(argv)}", flush=True)
    settings = ["env", "ANSIBLE_STDOUT_CALLBACK=default", f"ANSIBLE_FORCE_COLOR={sys.stdout.isatty()}"]
    settings += ["ANSIBLE_DISPLAY_OK_HOSTS=true", "ANSIBLE_DISPLAY_SKIPPED_HOSTS=true"]
    done = subprocess.run(
        [*settings, *argv], cwd=site, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    summary = _SUMMARY.search(done.stdout)
    if done.returncode or not summary:
        raise LabError(f"the playbook {playbook} failed:\n{done.stdout}{done.stderr}")
    for line in filter(None, summary[1].splitlines()):
        print(f"  {line}")


def demo(report_dir: Path) -> None:
    print(_OPENING, flush=True)
    with lifecycle.temporary("wn001", lifecycle.Spec(files=incidents.NO_DELEGATION)) as node:
        live = condor.start_job(node, incidents.DAEMON)
        dead = incidents.orphan(node)
        daemon, orphan = incidents.daemon_of(live), incidents.daemon_of(dead)
        site = _site(report_dir)
        show_both = f"ps -o user,pid,ppid,args -p {daemon},{orphan}"

        print(f"\nJob {live.id} is running, and job {dead.id} has died. Each has a daemon. Which one may be killed?")
        print(f"$ {show_both}\n{node.run(show_both)}")
        _play(site, "1. The audit proves which one is an orphan.", "audit")
        _play(site, f"2. Why did job {dead.id} die?", "explain", "-e", f"roost_explain_job={dead.id}")
        _play(site, "3. The repair ends the orphan.", "repair")
        if node.is_running(orphan) or not node.is_running(daemon):
            raise LabError("the repair has not ended the orphan alone")
        print(f"Pid {orphan} is gone. Pid {daemon}, the live job's daemon, still runs.")
        _play(site, "4. The node is hardened, beside the running job.", "harden", "-e", "roost_accept_limits=true")
        print(f"\nJob {live.id} ran through all of this, and finished with exit code {live.finish()}.")
    print(f"Open {report_dir}/report.html for the page.")
