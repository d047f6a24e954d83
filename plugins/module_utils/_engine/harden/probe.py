"""Runs real jobs under the node's own starter and the site's wrapper, and tells how each ended."""

from __future__ import annotations

import glob
import os
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import NamedTuple

from .. import names, versions
from ..accounts import condor_uid
from ..errors import RoostError, UnreadableError
from ..model import Account
from ..observe import procfs
from ..observe.condor import Condor, parse_dump
from ..observe.files import read_bytes
from ..observe.users import look_up
from ..repair.gate import clear_probe_tree
from ..text import decode
from ..trees import find_trees
from .gates.reload import starting_a_unit_can_move_jobs
from .session import Session

MEMORY_MB = 256
_LOCAL_NAME = "ROOST_PROBE"  # A setting with the local name as its prefix beats every other form of it.
_IDLE_ACCOUNTS = ("bin", "sys", "games", "lp", "sync", "operator", "daemon")
_NO_HOOKS = {
    **dict.fromkeys(("STARTER_JOB_HOOK_KEYWORD", "STARTER_DEFAULT_JOB_HOOK_KEYWORD"), ""),
    **dict.fromkeys(("FILETRANSFER_PLUGINS", "DEDICATED_EXECUTE_ACCOUNT_REGEXP"), ""),
    # Tracking by login or by group id would count other jobs' processes as the probe's, and kill them.
    **dict.fromkeys(("EXECUTE_LOGIN_IS_DEDICATED", "USE_GID_PROCESS_TRACKING", "SINGULARITY_JOB"), "false"),
    **dict.fromkeys(("ENABLE_URL_TRANSFERS", "USE_SHARED_PORT", "STARTD_ENFORCE_DISK_LIMITS"), "false"),
}
_INSPECTION = """
(setsid env -i /bin/sleep 300 </dev/null >/dev/null 2>&1 &)
echo "namespace=$(readlink /proc/self/ns/pid)"
echo "pid=$$"
echo "group=$(cut -d ' ' -f 5 /proc/$$/stat)"
if [ -e /sys/fs/cgroup/cgroup.procs ]; then
    cgroup=$(sed -n 's/^0:://p' /proc/self/cgroup)
    folder=/sys/fs/cgroup$cgroup
    case $folder in *.slice/_*.scope) folder=${folder%/*} ;; esac
    echo "controllers=$(cat "$folder/cgroup.controllers")"
    echo "memory=$(cat "$folder/memory.max")"
else
    cgroup=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
    echo "controllers=$(grep -F ":$cgroup" /proc/self/cgroup | cut -d : -f 2 | tr ',\\n' '  ')"
    echo "memory=$(cat "/sys/fs/cgroup/memory$cgroup/memory.limit_in_bytes")"
fi
echo "cgroup=$cgroup"
echo "finished=yes"
"""
_INSPECTING = "daemon"
JOBS = {
    "well": ("a job that ends well", "exit 0"),
    "code": ("a job that exits with 3", "exit 3"),
    "signal": ("a job that dies on signal 9", "kill -9 $$"),
    "unable": ("a job that cannot be executed", ""),
    _INSPECTING: ("a job that leaves a daemon", _INSPECTION),
}
_ONE_AFTER_ANOTHER = (
    'cd {folder}; for kind in {kinds}; do env "$@" -job-input-ad {folder}/$kind.ad -job-output-ad {folder}/log/$kind.ad'
    " >$kind.output 2>&1; echo $? >$kind.status; mv log/StarterLog $kind.log || :; done"
)
_COMPLAINT = re.compile(r"ERROR|EXCEPT|[Ff]ailed|[Ee]rror|did not run|invalid|not a valid")
_HARMLESS = re.compile(
    r"Log is logging|update ad|ToE tag|has_been_oom_killed|getaddrinfo|subtree_control|Error (setting|enabling)"
)


class CouldNotProbeError(RoostError):
    """Says nothing about the settings that were to be tried."""


class Ending(NamedTuple):
    ran: bool
    exit_code: int | None
    told: str
    """What the job's owner would be told."""

    def __str__(self) -> str:
        return self.told + (" without having run" if self.exit_code is not None and not self.ran else "")


@dataclass(frozen=True)
class ProbeResult:
    ran: bool
    complaint: str = ""
    endings: Mapping[str, Ending] = field(default_factory=dict)
    """By the job, in words."""
    cgroup: str | None = None
    in_job_cgroup: bool = False
    controllers: tuple[str, ...] = ()
    memory_limit: int | None = None
    pid_namespace: bool = False
    own_process_group: bool = False
    daemon_cleaned_up: bool = False


def _read(path: str) -> str:
    try:
        return decode(read_bytes(path, 1 << 20))
    except OSError:
        return ""


def idle_account(session: Session) -> Account:
    scene = session.scene
    in_use = {process.uid for process in scene.node.census.processes.values()} | scene.ownership.job_uids
    for name in _IDLE_ACCOUNTS:
        account = session.deadline.call(f"the account {name}", partial(look_up, name, with_groups=False))
        if account and account.uid not in in_use and account.uid != 0:
            return account
    raise CouldNotProbeError(f"none of the system accounts {', '.join(_IDLE_ACCOUNTS)} is there and idle")


def _memory_stand_in(session: Session, candidate: Mapping[str, str]) -> dict[str, str]:
    """The probe has no slot whose memory the policy 'hard' could take."""
    config = session.scene.config
    if config.version in versions.SETTINGS_READ_BY["LOCAL_UNIVERSE_CGROUP_ENFORCEMENT"]:
        return {"LOCAL_UNIVERSE_CGROUP_ENFORCEMENT": "true"}
    policy = candidate.get("CGROUP_MEMORY_LIMIT_POLICY", config.get("CGROUP_MEMORY_LIMIT_POLICY").value)
    if policy == "hard" and config.version in versions.CUSTOM_MEMORY_POLICY:
        return {"CGROUP_MEMORY_LIMIT_POLICY": "custom", "CGROUP_HARD_MEMORY_LIMIT_EXPR": str(MEMORY_MB)}
    return {}


def _confirmed(session: Session, folder: str, candidate: Mapping[str, str]) -> Condor:
    """The tools with the probe's environment, once HTCondor has confirmed that no hook of the site's is in it."""
    private = {
        **dict.fromkeys(("LOG", "LOCK", "SPOOL"), f"{folder}/log"),
        "EXECUTE": f"{folder}/execute",
        "STARTER_LOG": f"{folder}/log/StarterLog",
        "STARTER_STATS_LOG": f"{folder}/log/StatsLog",
        "PROCD_LOG": f"{folder}/log/ProcLog",
        "PROCD_ADDRESS": f"{folder}/log/procd",
    }
    for_starter = {name.upper().removeprefix("STARTER."): value for name, value in candidate.items()}
    fixed = {**_NO_HOOKS, **private}
    settings = {**for_starter, **_memory_stand_in(session, for_starter), **fixed}
    environment = {f"_CONDOR_{_LOCAL_NAME}.{name}": value for name, value in settings.items() if "." not in name}
    # The procd and other children have no local name.
    condor = session.condor.with_environment(
        {**environment, **{f"_CONDOR_{name}": value for name, value in fixed.items()}}
    )
    query = ("-subsystem", "STARTER", "-local-name", _LOCAL_NAME, "-dump", "-v", "-expand", f"^({'|'.join(fixed)})$")
    seen = parse_dump(condor.output("condor_config_val", *query))
    for name, value in fixed.items():
        if (seen[name].value if name in seen else "") != value:
            raise CouldNotProbeError(f"{name} cannot be overridden for the probe")
    return condor


def _write_jobs(folder: str, account: Account, condor_uid: int) -> None:
    os.chmod(folder, 0o755)
    for name, owner in (("log", condor_uid), ("execute", condor_uid), ("job", account.uid)):
        os.mkdir(f"{folder}/{name}")
        os.chmod(f"{folder}/{name}", 0o755)
        os.chown(f"{folder}/{name}", owner, -1)
    for kind, (_, script) in JOBS.items():
        ad = {
            **dict.fromkeys(("Owner", "OsUser"), f'"{account.name}"'),
            # No script has the right to be executed, and one job tries it all the same.
            "Cmd": '"/bin/sh"' if script else f'"{folder}/{kind}.sh"',
            "Args": f'"{folder}/{kind}.sh"',
            "Iwd": f'"{folder}/job"',
            "JobUniverse": "5",
            **dict.fromkeys(("Out", "Err"), '"/dev/null"'),
            "Environment": '"PATH=/usr/bin:/bin"',
            "RequestMemory": str(MEMORY_MB),
            "RequestCpus": "1",
            "ClusterId": "0",
            "ProcId": "0",
        }
        files = {
            f"{kind}.sh": f"exec >{folder}/job/{kind}\necho ran=yes\n{script}\n",
            f"{kind}.ad": "".join(f"{name} = {value}\n" for name, value in ad.items()),
        }
        for name, text in files.items():
            with open(f"{folder}/{name}", "w") as file:
                file.write(text)
            os.chmod(f"{folder}/{name}", 0o644)


def _start(session: Session, folder: str, condor: Condor) -> None:
    """Run a starter for each job, in a unit like the service. The unit stays, so that what is left can be seen."""
    scene = session.scene
    loaded = scene.unit.loaded
    seconds = max(1, int(session.deadline.seconds * 0.6))
    properties = ["Type=oneshot", "RemainAfterExit=yes", f"TimeoutStartSec={seconds}", "TimeoutStopSec=5"]
    properties += [f"Slice={loaded['Slice']}", f"Delegate={loaded.get('DelegateControllers') or loaded['Delegate']}"]
    properties += [f"DelegateSubgroup={loaded['DelegateSubgroup']}"] if loaded.get("DelegateSubgroup") else []
    environment = [f"{name}={value}" for name, value in condor.environment.items()]
    starter = (scene.config.get("STARTER").value, "-f", "-local-name", _LOCAL_NAME)
    # No descriptor is passed, which SELinux can forbid.
    shell = ("/bin/sh", "-c", _ONE_AFTER_ANOTHER.format(folder=folder, kinds=" ".join(JOBS)), "probe")
    unit = ("--quiet", f"--unit={os.path.basename(folder)}", *(f"--property={one}" for one in properties))
    argv = (word.replace("$", "$$") for word in (*shell, *environment, *starter))
    done = session.deadline.command("systemd-run", *unit, *argv, share=0.7)
    if not all(os.path.exists(f"{folder}/{kind}.status") for kind in JOBS):
        raise CouldNotProbeError(f"the probe's jobs were not run to their end: {done.complaint}")


def _daemons_left(account: Account) -> bool:
    until = time.monotonic() + 2
    while any(p.uid == account.uid and not p.ended for p in filter(None, map(procfs.read_process, procfs.list_pids()))):
        if time.monotonic() > until:
            return True
        time.sleep(0.05)
    return False


def parse_ending(output: str, ad: str, starter_status: str) -> Ending:
    """From what the job wrote, the ad that the starter would send to the schedd, and the starter's exit status."""
    ran = "ran=yes" in output
    told = dict(re.findall(r"^(Exit\w+) = (\w+)$", ad, re.MULTILINE))
    if starter_status.strip() != "0":
        return Ending(ran, None, "its starter fails")
    if told.get("ExitBySignal") == "true" and "ExitSignal" in told:
        return Ending(ran, None, f"signal {told['ExitSignal']}")
    if "ExitCode" in told:
        return Ending(ran, int(told["ExitCode"]), f"exit code {told['ExitCode']}")
    return Ending(ran, None, "no result" if ran else "a failure to start")


def _complaint(folder: str) -> str:
    lines = (_read(f"{folder}/{_INSPECTING}.log") + _read(f"{folder}/{_INSPECTING}.output")).splitlines()
    telling = [
        re.sub(r"^.*?\(pid:\d+\) ", "", line)
        for line in lines
        if _COMPLAINT.search(line) and not _HARMLESS.search(line)
    ]
    return "; ".join(dict.fromkeys(telling[-3:])).replace(folder, "<probe>")[:400]


def _result(folder: str, account: Account) -> ProbeResult:
    endings = {
        job: parse_ending(*map(_read, (f"{folder}/job/{kind}", f"{folder}/log/{kind}.ad", f"{folder}/{kind}.status")))
        for kind, (job, _) in JOBS.items()
    }
    seen = dict(line.partition("=")[::2] for line in _read(f"{folder}/job/{_INSPECTING}").splitlines())
    ending = endings[JOBS[_INSPECTING][0]]
    if seen.get("finished") != "yes" or ending.exit_code is None:
        return ProbeResult(ran=False, complaint=_complaint(folder) or f"it ends with {ending}", endings=endings)
    limit = seen["memory"]
    return ProbeResult(
        ran=True,
        endings=endings,
        cgroup=seen["cgroup"],
        in_job_cgroup=any(names.flatten(folder) in (names.job_key(name) or "") for name in seen["cgroup"].split("/")),
        controllers=tuple(seen["controllers"].split()),
        memory_limit=int(limit) if limit.isdigit() and int(limit) < 1 << 62 else None,
        pid_namespace=seen["namespace"] != os.readlink("/proc/self/ns/pid"),
        # In a PID namespace, the group is led by HTCondor's init, which is process 1.
        own_process_group=seen["group"] in (seen["pid"], "1"),
        daemon_cleaned_up=not _daemons_left(account),
    )


def _clean_up(session: Session) -> None:
    """Also after an earlier probe that was killed. Only one probe runs at a time, under the ledger's lock."""
    folders = glob.glob(f"{names.PROBE_FOLDER_PREFIX}*")
    if not folders:
        return
    session.deadline.restart()
    for verb in ("stop", "reset-failed"):
        session.deadline.command("systemctl", verb, f"{names.PROBE_UNIT_PREFIX}*.service")
    census = session.observer.taker.take()
    for tree in find_trees(census, session.scene.unit.name):
        pids = (pid for cgroup in tree.cgroups for pid in cgroup.pids)
        clear_probe_tree(tree, list(filter(None, map(census.processes.get, pids))))
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def probe(session: Session, candidate: Mapping[str, str]) -> ProbeResult:
    """Raises CouldNotProbeError if the starter could not be put to the test."""
    if session.check_mode:
        raise CouldNotProbeError("check mode runs no probe")
    if starting_a_unit_can_move_jobs(session):
        raise CouldNotProbeError("on cgroup v1 without delegation, starting a unit could move the running jobs")
    _clean_up(session)
    session.deadline.restart()
    try:
        account = idle_account(session)
        folder = tempfile.mkdtemp(prefix=names.PROBE_FOLDER_PREFIX)
        _write_jobs(folder, account, condor_uid(session.scene.node))
        _start(session, folder, _confirmed(session, folder, candidate))
        return _result(folder, account)
    except (OSError, UnreadableError) as error:
        raise CouldNotProbeError(str(error)) from error
    finally:
        _clean_up(session)


def report_probe(session: Session, candidate: Mapping[str, str]) -> dict[str, object]:
    try:
        result = probe(session, candidate)
    except CouldNotProbeError as error:
        return {"outcome": "could-not-probe", "complaint": str(error)}
    facts = {**asdict(result), "endings": {job: str(ending) for job, ending in result.endings.items()}}
    return {"outcome": "ran" if facts.pop("ran") else "failed", **facts}
