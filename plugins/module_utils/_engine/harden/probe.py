"""Runs one real job under the node's own starter, and tells what the job experienced."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import signal
import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial

from .. import names, versions
from ..accounts import condor_uid
from ..errors import RoostError, UnreadableError
from ..model import Account
from ..observe import cgroupfs, procfs
from ..observe.condor import Condor, parse_dump
from ..observe.files import read_bytes
from ..observe.users import look_up
from ..repair.cgroups import remove_folder
from ..repair.pin import send_once
from ..text import decode
from ..trees import find_trees
from .reload import starting_a_unit_can_move_jobs
from .session import Session

MEMORY_MB = 256
_RUN = "/run"
_LOCAL_NAME = "ROOST_PROBE"  # A setting with the local name as its prefix beats every other form of it.
_IDLE_ACCOUNTS = ("bin", "sys", "games", "lp", "sync", "operator", "daemon")
_NO_SITE_CODE = {
    **dict.fromkeys(("STARTER_JOB_HOOK_KEYWORD", "STARTER_DEFAULT_JOB_HOOK_KEYWORD", "USER_JOB_WRAPPER"), ""),
    **dict.fromkeys(("FILETRANSFER_PLUGINS", "STARTER_JOB_ENVIRONMENT", "DEDICATED_EXECUTE_ACCOUNT_REGEXP"), ""),
    # Tracking by login or by group id would count other jobs' processes as the probe's, and kill them.
    **dict.fromkeys(("EXECUTE_LOGIN_IS_DEDICATED", "USE_GID_PROCESS_TRACKING", "SINGULARITY_JOB"), "false"),
    **dict.fromkeys(("ENABLE_URL_TRANSFERS", "USE_SHARED_PORT", "STARTD_ENFORCE_DISK_LIMITS"), "false"),
}
_JOB = """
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
_COMPLAINT = re.compile(r"ERROR|EXCEPT|[Ff]ailed|[Ee]rror|did not run|invalid|not a valid")
_HARMLESS = re.compile(r"update ad|ToE tag|has_been_oom_killed|getaddrinfo|subtree_control|Error (setting|enabling)")


class CouldNotProbeError(RoostError):
    """Says nothing about the settings that were to be tried."""


@dataclass(frozen=True)
class Experience:
    ran: bool
    complaint: str = ""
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
    """The tools with the probe's environment, once HTCondor has confirmed that no site code is left in it."""
    private = {
        **dict.fromkeys(("LOG", "LOCK", "SPOOL"), f"{folder}/log"),
        "EXECUTE": f"{folder}/execute",
        "STARTER_LOG": f"{folder}/log/StarterLog",
        "STARTER_STATS_LOG": f"{folder}/log/StatsLog",
        "PROCD_LOG": f"{folder}/log/ProcLog",
        "PROCD_ADDRESS": f"{folder}/log/procd",
    }
    for_starter = {name.upper().removeprefix("STARTER."): value for name, value in candidate.items()}
    fixed = {**_NO_SITE_CODE, **private}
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


def _write_job(folder: str, account: Account, condor_uid: int) -> None:
    os.chmod(folder, 0o755)
    for name, owner in (("log", condor_uid), ("execute", condor_uid), ("job", account.uid)):
        os.mkdir(f"{folder}/{name}")
        os.chmod(f"{folder}/{name}", 0o755)
        os.chown(f"{folder}/{name}", owner, -1)
    ad = {
        **dict.fromkeys(("Owner", "OsUser"), f'"{account.name}"'),
        "Cmd": '"/bin/sh"',
        "Args": f'"{folder}/job.sh"',
        "Iwd": f'"{folder}/job"',
        "JobUniverse": "5",
        "Out": f'"{folder}/job/out"',
        "Err": '"/dev/null"',
        "Environment": '"PATH=/usr/bin:/bin"',
        "RequestMemory": str(MEMORY_MB),
        "RequestCpus": "1",
        "ClusterId": "0",
        "ProcId": "0",
    }
    for name, text in (("job.sh", _JOB), ("job.ad", "".join(f"{name} = {value}\n" for name, value in ad.items()))):
        with open(f"{folder}/{name}", "w") as file:
            file.write(text)
        os.chmod(f"{folder}/{name}", 0o644)


def _start(session: Session, folder: str, condor: Condor) -> str:
    """Run the starter to its end in a unit like the service. The unit stays, so that what is left can be seen."""
    scene = session.scene
    loaded = scene.unit.loaded
    seconds = max(1, int(session.deadline.seconds * 0.3))
    properties = ["Type=oneshot", "RemainAfterExit=yes", f"TimeoutStartSec={seconds}", "TimeoutStopSec=5"]
    properties += [f"Slice={loaded['Slice']}", f"Delegate={loaded.get('DelegateControllers') or loaded['Delegate']}"]
    properties += [f"DelegateSubgroup={loaded['DelegateSubgroup']}"] if loaded.get("DelegateSubgroup") else []
    environment = [f"{name}={value}".replace("$", "$$") for name, value in condor.environment.items()]
    starter = (scene.config.get("STARTER").value, "-f", "-local-name", _LOCAL_NAME, "-job-input-ad", f"{folder}/job.ad")
    # No descriptor is passed, which SELinux can forbid.
    shell = ("/bin/sh", "-c", f'exec env "$$@" >{folder}/output 2>&1', "probe")
    unit = ("--quiet", f"--unit={os.path.basename(folder)}", *(f"--property={one}" for one in properties))
    done = session.deadline.command("systemd-run", *unit, *shell, *environment, *starter, share=0.4)
    if not os.path.exists(f"{folder}/output"):
        raise CouldNotProbeError(f"systemd-run failed: {done.complaint}")
    return _read(f"{folder}/job/out")


def _daemons_left(account: Account) -> bool:
    until = time.monotonic() + 2
    while any(p.uid == account.uid and not p.ended for p in filter(None, map(procfs.read_process, procfs.list_pids()))):
        if time.monotonic() > until:
            return True
        time.sleep(0.05)
    return False


def _experience(output: str, folder: str, account: Account) -> Experience:
    seen = dict(line.partition("=")[::2] for line in output.splitlines())
    if seen.get("finished") != "yes":
        lines = (_read(f"{folder}/log/StarterLog") + _read(f"{folder}/output")).splitlines()
        telling = [
            re.sub(r"^.*?\(pid:\d+\) ", "", line)
            for line in lines
            if _COMPLAINT.search(line) and not _HARMLESS.search(line)
        ]
        complaint = "; ".join(dict.fromkeys(telling[-3:])).replace(folder, "<probe>")[:400]
        return Experience(ran=False, complaint=complaint or "the starter's log gives no reason")
    limit = seen["memory"]
    return Experience(
        ran=True,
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
    folders = glob.glob(f"{_RUN}/{names.PROBE_UNIT_PREFIX}*")
    if not folders:
        return
    session.deadline.restart()
    for verb in ("stop", "reset-failed"):
        session.deadline.command("systemctl", verb, f"{names.PROBE_UNIT_PREFIX}*.service")
    census = session.observer.taker.take()
    for tree in find_trees(census, session.scene.unit.name):
        if tree.key.startswith(tuple(f"{names.flatten(folder)}_execute_" for folder in folders)):
            for cgroup in tree.cgroups:
                for process in filter(None, map(census.processes.get, cgroup.pids)):
                    send_once(process, signal.SIGKILL)
                _remove_when_empty(cgroupfs.folder_of(cgroup.hierarchy, cgroup.path))
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_when_empty(folder: str) -> None:
    for _ in range(100):
        with contextlib.suppress(OSError):
            remove_folder(folder, None, lambda: True)
            return
        time.sleep(0.02)


def probe(session: Session, candidate: Mapping[str, str]) -> Experience:
    """Raises CouldNotProbeError if the starter could not be put to the test."""
    if session.check_mode:
        raise CouldNotProbeError("check mode runs no probe")
    if starting_a_unit_can_move_jobs(session):
        raise CouldNotProbeError("on cgroup v1 without delegation, starting a unit could move the running jobs")
    _clean_up(session)
    session.deadline.restart()
    try:
        account = idle_account(session)
        folder = tempfile.mkdtemp(prefix=names.PROBE_UNIT_PREFIX, dir=_RUN)
        _write_job(folder, account, condor_uid(session.scene.node))
        return _experience(_start(session, folder, _confirmed(session, folder, candidate)), folder, account)
    except (OSError, UnreadableError) as error:
        raise CouldNotProbeError(str(error)) from error
    finally:
        _clean_up(session)


def report_probe(session: Session, candidate: Mapping[str, str]) -> dict[str, object]:
    try:
        facts = asdict(probe(session, candidate))
    except CouldNotProbeError as error:
        return {"outcome": "could-not-probe", "complaint": str(error)}
    return {"outcome": "ran" if facts.pop("ran") else "failed", **facts}
