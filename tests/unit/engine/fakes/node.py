"""A whole execute node, on which the engine can audit, repair and harden."""

from _engine.harden.fulfil import fulfil
from _engine.harden.run import REVERT, RunOptions, run_role
from _engine.model.node import Account
from _engine.model.policy import Policy
from _engine.observe.observer import Observer
from _engine.observe.survey import survey
from _engine.rollout.revert import revert
from _engine.system.auditd import Auditd
from _engine.system.bpftool import Bpftool
from _engine.system.clients import System
from _engine.system.ledger import LedgerFile

from constructed import ALICE, LEAF, SERVICE, STARTD, Builder, tree_of

from .clients import FakeCgroups, FakeFiles, FakeProc, FakeUsers, FakeWaits, InlineDeadline
from .condor import FOLDER, FakeCondor
from .tools import DROP_INS, UNIT_FILE, FakeSystemd

_CONTROLLERS = dict.fromkeys(("cgroup.controllers", "cgroup.subtree_control"), "cpu io memory pids")
_FILES = {
    UNIT_FILE: "[Service]\nDelegate=yes\nDelegateSubgroup=leaf\nOOMPolicy=continue\nKillMode=mixed\nTasksMax=4194303\n",
    "/etc/condor/condor_config": "",
    "/proc/self/mountinfo": "1 0 8:1 / / rw - xfs /dev/sda1 rw\n",
    f"{FOLDER}/10-lab": "NUM_CPUS = 8\n",
    **dict.fromkeys(("/run/systemd/system/.keep", "/var/lib/.keep"), ""),
    "/var/log/condor/.startd_address": "<127.0.0.1:9618>\n",
    **dict.fromkeys(("/usr/bin/condor_config_val", "/usr/bin/crontab", "/usr/bin/at", "/etc/at.deny"), ""),
}
_ACCOUNTS = (Account(0, "root"), Account(2, "bin"), Account(99, "condor"), Account(ALICE, "alice", ("pool",)))


class FakeNode(Builder):
    def __init__(self, version="25.14.1"):
        self.boot_id, self.signals, self._events = "boot", [], {}
        super().__init__()
        self.cgroups["/"] = self.new_cgroup("/")
        for pid, service in ((5, "dbus"), (6, "systemd-logind")):
            self.add(pid, 1, 1, f"/system.slice/{service}.service", uid=0)
        self.namespaces_hide_failures = True
        self.files, self.users = FakeFiles(dict(_FILES)), FakeUsers([*_ACCOUNTS, Account(1001, "bob")])
        self.condor, self.systemd = FakeCondor(self, version), FakeSystemd(self)
        self.deadline = InlineDeadline(
            {
                "condor_config_val": self.condor.config_val,
                "condor_status": self.condor.status,
                "systemctl": self.systemd.systemctl,
                "busctl": self.systemd.busctl,
                "systemd-run": self.systemd.run,
            }
        )
        self.system = system = System(self.deadline)
        system.files, system.users, system.proc, system.cgroups = (
            self.files,
            self.users,
            FakeProc(self),
            FakeCgroups(self),
        )
        system.auditd, system.bpftool = Auditd(self.deadline, self.files), Bpftool(self.deadline, self.files)
        system.waits = self.waits = FakeWaits(self)
        system.ledger_file = LedgerFile(self.files)
        self.systemd.reload()
        self.condor.reconfigure()

    def new_cgroup(self, path, **facts):
        files = {"memory.max": "134217728"} if "@" in path else _CONTROLLERS
        return super().new_cgroup(path, **{"files": files, **facts})

    def when(self, event, act):
        """Once, at the next such moment: this is how a test wins a race."""
        self._events[event] = act

    def happen(self, event):
        self._events.pop(event, lambda: None)()

    def configure(self, text, name="50-site", is_read=True):
        self.files.texts[f"{FOLDER}/{name}"] = f"{text}\n"
        if is_read:
            self.condor.reconfigure()

    def mount(self, point, kind, number=50):
        self.files.texts["/proc/self/mountinfo"] += f"{number} 1 0:{number} / {point} rw shared:1 - {kind} source rw\n"

    def without_delegation(self):
        self.files.texts[f"{DROP_INS}/site.conf"] = "[Service]\nDelegate=no\n"
        self.systemd.reload()
        self.move_master(SERVICE)
        return self

    def move_master(self, cgroup):
        self.placement[10] = cgroup

    def restart(self):
        self.move_master(LEAF if self.systemd.service["Delegate"] == "yes" else SERVICE)
        self.condor.reconfigure()
        self.happen("restart")

    def start_job(self, slot="slot1_1", pid=100):
        """Its starter has this pid, and the job the next."""
        self.starter(pid, 50 + pid, slot)
        self.add(pid + 1, pid, 51 + pid, tree_of(slot))
        self.condor.busy.append(slot)

    def move_job_out(self):
        """Of slot1_1. Outside its cgroup, only the log tells a job from a hook."""
        self.files.texts["/var/log/condor/StarterLog.slot1_1"] = (
            "1772366400 Starting a VANILLA universe job with ID: 7.0\n1772366400 Create_Process succeeded, pid=101\n"
        )
        self.placement[101] = LEAF

    def end_job(self, slot="slot1_1", pid=100):
        self.end(pid + 1)
        self.end(pid)
        self.cgroups.pop(tree_of(slot))
        self.condor.busy.remove(slot)

    def facts(self, policy=None):
        observer = Observer(self.system, policy or Policy())
        return survey(observer, observer.everything())

    def run(self, role, work, policy=None, **options):
        return run_role(self.system, role, policy or Policy(), RunOptions(**options), work)

    def apply(self, role, decide, policy=None, **options):
        return self.run(role, lambda run: fulfil(run, decide(run)), policy, **options)[0]

    def revert(self, *roles, commands=None, **options):
        return self.run(REVERT, lambda run: revert(run, roles, commands), **options)[0]

    def site_files(self):
        return {path: text for path, text in self.files.texts.items() if not path.startswith("/run/")}

    def ran(self, words):
        return sum(words in command for command in self.deadline.commands)

    @property
    def startd_lives(self):
        return STARTD in self.processes
