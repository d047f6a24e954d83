"""Runs real jobs under the node's own starter and the site's wrapper, and tells how each ended."""

from __future__ import annotations

import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from posixpath import basename

from ..base import names, versions
from ..base.errors import UnreadableError
from ..model.node import Account, Config
from ..ownership.accounts import condor_uid
from ..ownership.facts import Facts
from ..ownership.trees import find_trees
from ..repair.gate import clear_probe_tree
from ..system import clock
from ..system.condor import Condor
from ..system.files import Files
from ..system.proc import Proc
from ..system.users import Users
from .endings import CouldNotProbeError, Ending, ProbeResult, parse_ending
from .run import RoleRun

MEMORY_MB = 256
_NO_LIMIT_ON_V1 = 1 << 62
_LOCAL_NAME = "ROOST_PROBE"  # A setting with the local name as its prefix beats every other form of it.
_IDLE_ACCOUNTS = ("bin", "sys", "games", "lp", "sync", "operator", "daemon")
_NO_HOOKS = {
    "STARTER_JOB_HOOK_KEYWORD": "",
    "STARTER_DEFAULT_JOB_HOOK_KEYWORD": "",
    "FILETRANSFER_PLUGINS": "",
    # Tracking by login or by group id would count other jobs' processes as the probe's, and kill them.
    "DEDICATED_EXECUTE_ACCOUNT_REGEXP": "",
    "EXECUTE_LOGIN_IS_DEDICATED": "false",
    "USE_GID_PROCESS_TRACKING": "false",
    "SINGULARITY_JOB": "false",
    "ENABLE_URL_TRANSFERS": "false",
    "USE_SHARED_PORT": "false",
    "STARTD_ENFORCE_DISK_LIMITS": "false",
}
# The job waits for its daemon's word. Until the daemon has left the job's group and environment, any starter ends it.
_INSPECTION = """
echo "daemon=$(setsid env -i /bin/sh -c 'echo detached; exec /bin/sleep 300 >/dev/null' </dev/null 2>/dev/null &)"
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
"""Each job's name and script. The names are keys in starter_probe's result, and part of each stored fingerprint."""
_ONE_AFTER_ANOTHER = (
    'cd {folder}; for kind in {kinds}; do env "$@" -job-input-ad {folder}/$kind.ad -job-output-ad {folder}/log/$kind.ad'
    " >$kind.output 2>&1; echo $? >$kind.status; mv log/StarterLog $kind.log || :; done"
)
_COMPLAINT = re.compile(r"ERROR|EXCEPT|[Ff]ailed|[Ee]rror|did not run|[Ii]nvalid|not a valid")
# Before 23.8.1 a starter cannot make a cgroup without a slot's memory, and a probe has no slot.
_ABORTED = re.compile(r"memory.*machine.*Assertion", re.IGNORECASE)
_HARMLESS = re.compile(
    r"Log is logging|update ad|ToE tag|has_been_oom_killed|getaddrinfo|subtree_control|Error (setting|enabling)"
)


def _read(files: Files, path: str) -> str:
    with suppress(OSError):
        return files.read(path, 1 << 20) or ""
    return ""


def idle_account(facts: Facts, users: Users) -> Account:
    in_use = {process.uid for process in facts.node.census.processes.values()} | facts.ownership.job_uids
    for name in _IDLE_ACCOUNTS:
        account = users.look_up(name)
        if account and account.uid not in in_use and account.uid != 0:
            return account
    raise CouldNotProbeError(f"none of the system accounts {', '.join(_IDLE_ACCOUNTS)} is there and idle")


def for_starter(settings: Mapping[str, str]) -> dict[str, str]:
    return {name.upper().removeprefix("STARTER."): value for name, value in settings.items()}


def _memory_stand_in(config: Config, candidate: Mapping[str, str]) -> dict[str, str]:
    """The probe has no slot whose memory the policy 'hard' could take."""
    if config.version in versions.SETTINGS_READ_BY["LOCAL_UNIVERSE_CGROUP_ENFORCEMENT"]:
        return {"LOCAL_UNIVERSE_CGROUP_ENFORCEMENT": "true"}
    policy = candidate.get("CGROUP_MEMORY_LIMIT_POLICY", config.get("CGROUP_MEMORY_LIMIT_POLICY").value)
    if policy == "hard" and config.version in versions.CUSTOM_MEMORY_POLICY:
        return {"CGROUP_MEMORY_LIMIT_POLICY": "custom", "CGROUP_HARD_MEMORY_LIMIT_EXPR": str(MEMORY_MB)}
    return {}


def _environment(settings: Mapping[str, str], fixed: Mapping[str, str]) -> dict[str, str]:
    with_local_name = {}
    without_local_name = {}  # A STARTER that is a script for dash loses the variables with a dot in their names.
    for name, value in settings.items():
        if "." in name:
            continue
        with_local_name[f"_CONDOR_{_LOCAL_NAME}.{name}"] = value
        if f"$({name})" not in value.upper():  # A setting that extends itself must count only once.
            without_local_name[f"_CONDOR_{name}"] = value
    for name, value in fixed.items():  # The procd and other children have no local name.
        without_local_name[f"_CONDOR_{name}"] = value
    return {**with_local_name, **without_local_name}


def _confirmed(run: RoleRun, folder: str, candidate: Mapping[str, str]) -> Condor:
    """The tools with the probe's environment, once HTCondor has confirmed that no hook of the site's is in it."""
    private = {
        "LOG": f"{folder}/log",
        "LOCK": f"{folder}/log",
        "SPOOL": f"{folder}/log",
        "EXECUTE": f"{folder}/execute",
        "STARTER_LOG": f"{folder}/log/StarterLog",
        "STARTER_STATS_LOG": f"{folder}/log/StatsLog",
        "PROCD_LOG": f"{folder}/log/ProcLog",
        "PROCD_ADDRESS": f"{folder}/log/procd",
    }
    tried = for_starter(candidate)
    fixed = {**_NO_HOOKS, **private}
    settings = {**tried, **_memory_stand_in(run.facts.config, tried), **fixed}
    condor = run.condor.with_environment(_environment(settings, fixed))
    seen = condor.expanded("STARTER", fixed, _LOCAL_NAME)
    for name, value in fixed.items():
        if seen.get(name, "") != value:
            raise CouldNotProbeError(f"{name} cannot be overridden for the probe")
    return condor


def _write_jobs(files: Files, folder: str, account: Account, condor_uid: int) -> None:
    for name, owner in (("log", condor_uid), ("execute", condor_uid), ("job", account.uid)):
        files.make_folder(f"{folder}/{name}", owner=owner)
    for kind, (_, script) in JOBS.items():
        ad = {
            "Owner": f'"{account.name}"',
            "OsUser": f'"{account.name}"',
            # The scripts are not executable. The job that must fail to start names its own as the command.
            "Cmd": '"/bin/sh"' if script else f'"{folder}/{kind}.sh"',
            "Args": f'"{folder}/{kind}.sh"',
            "Iwd": f'"{folder}/job"',
            "JobUniverse": "5",
            "Out": '"/dev/null"',
            "Err": '"/dev/null"',
            "Environment": '"PATH=/usr/bin:/bin"',
            "RequestMemory": str(MEMORY_MB),
            "RequestCpus": "1",
            "ClusterId": "0",
            "ProcId": "0",
        }
        files.write(f"{folder}/{kind}.sh", f"exec >{folder}/job/{kind}\necho ran=yes\n{script}\n")
        files.write(f"{folder}/{kind}.ad", "".join(f"{name} = {value}\n" for name, value in ad.items()))


def _start(run: RoleRun, folder: str, condor: Condor) -> None:
    """Run a starter for each job, in a unit like the service. The unit stays, so that what is left can be seen."""
    facts = run.facts
    loaded = facts.unit.loaded
    seconds = max(1, int(run.system.deadline.seconds * 0.6))
    properties = ["Type=oneshot", "RemainAfterExit=yes", f"TimeoutStartSec={seconds}", "TimeoutStopSec=5"]
    properties += [f"Slice={loaded['Slice']}", f"Delegate={loaded.get('DelegateControllers') or loaded['Delegate']}"]
    if loaded.get("DelegateSubgroup"):
        properties.append(f"DelegateSubgroup={loaded['DelegateSubgroup']}")
    environment = [f"{name}={value}" for name, value in condor.environment.items()]
    starter = (facts.config.get("STARTER").value, "-f", "-local-name", _LOCAL_NAME)
    shell = ("/bin/sh", "-c", _ONE_AFTER_ANOTHER.format(folder=folder, kinds=" ".join(JOBS)), "probe")
    done = run.system.systemd.run_transient(basename(folder), properties, (*shell, *environment, *starter))
    if not all(run.system.files.exists(f"{folder}/{kind}.status") for kind in JOBS):
        raise CouldNotProbeError(f"the probe's jobs were not run to their end: {done.complaint}")


def _complaint(files: Files, folder: str) -> str:
    """The last few errors that the starter of the inspecting job has logged or printed."""
    text = _read(files, f"{folder}/{_INSPECTING}.log") + _read(files, f"{folder}/{_INSPECTING}.output")
    complaints = []
    for line in text.splitlines():
        if _COMPLAINT.search(line) and not _HARMLESS.search(line):
            complaints.append(re.sub(r"^.*?\(pid:\d+\) ", "", line))
    return "; ".join(dict.fromkeys(complaints[-3:])).replace(folder, "<probe>")[:400]


def _ending(files: Files, folder: str, kind: str) -> Ending:
    return parse_ending(
        output=_read(files, f"{folder}/job/{kind}"),
        ad=_read(files, f"{folder}/log/{kind}.ad"),
        starter_status=_read(files, f"{folder}/{kind}.status"),
    )


def _is_cgroup_of_probe(cgroup: str, folder: str) -> bool:
    """HTCondor names a job's cgroup after its execute folder."""
    for level in cgroup.split("/"):
        job_key = names.job_key(level)
        if job_key and names.flatten(folder) in job_key:
            return True
    return False


def _all_end(proc: Proc, account: Account) -> bool:
    return clock.wait_for(lambda: all(one.uid != account.uid for one in proc.living()), 2)


def _result(files: Files, proc: Proc, folder: str, account: Account) -> ProbeResult:
    endings = {job: _ending(files, folder, kind) for kind, (job, _) in JOBS.items()}
    seen = {}
    for line in _read(files, f"{folder}/job/{_INSPECTING}").splitlines():
        name, _, value = line.partition("=")
        seen[name] = value
    inspecting_job, _ = JOBS[_INSPECTING]
    ending = endings[inspecting_job]
    if seen.get("finished") != "yes" or ending.exit_code is None:
        return ProbeResult(ran=False, complaint=_complaint(files, folder) or f"it ends with {ending}", endings=endings)
    memory_limit = None
    if seen["memory"].isdigit() and int(seen["memory"]) < _NO_LIMIT_ON_V1:
        memory_limit = int(seen["memory"])
    has_left_daemon = seen["daemon"] == "detached"
    return ProbeResult(
        ran=True,
        endings=endings,
        cgroup=seen["cgroup"],
        in_job_cgroup=_is_cgroup_of_probe(seen["cgroup"], folder),
        controllers=tuple(seen["controllers"].split()),
        memory_limit=memory_limit,
        pid_namespace=seen["namespace"] != proc.own_pid_namespace(),
        # In a PID namespace, the group is led by HTCondor's init, which is process 1.
        own_process_group=seen["group"] in (seen["pid"], "1"),
        daemon_cleaned_up=has_left_daemon and _all_end(proc, account),
    )


def _clean_up(run: RoleRun) -> None:
    """Also after an earlier probe that was killed. Only one probe runs at a time, under the ledger's lock."""
    system = run.system
    units = f"{names.PROBE_UNIT_PREFIX}*.service"
    folders = system.files.matching(f"{names.PROBE_FOLDER_PREFIX}*")
    if not folders:
        return
    with suppress(UnreadableError):
        system.systemd.stop(units)
    system.systemd.forget_failure(units)
    census = run.observer.taker.take()
    for tree in find_trees(census, run.facts.unit.name):
        processes = []
        for cgroup in tree.cgroups:
            processes += [census.processes[pid] for pid in cgroup.pids if pid in census.processes]
        clear_probe_tree(system.proc, system.cgroups, tree, processes)
    for folder in folders:
        with suppress(OSError):
            system.files.remove_folder(folder)


def _probe_once(run: RoleRun, candidate: Mapping[str, str]) -> ProbeResult:
    if run.check_mode:
        raise CouldNotProbeError("check mode runs no probe")
    if run.facts.starting_a_unit_can_move_jobs and run.facts.is_busy:
        raise CouldNotProbeError("on cgroup v1 without delegation, starting a unit could move the running jobs")
    _clean_up(run)
    system = run.system
    folder = names.PROBE_FOLDER_PREFIX + secrets.token_hex(4)
    system.deadline.restart()
    try:
        account = idle_account(run.facts, system.users)
        _write_jobs(system.files, folder, account, condor_uid(run.facts.node))
        _start(run, folder, _confirmed(run, folder, candidate))
        return _result(system.files, system.proc, folder, account)
    except (OSError, UnreadableError) as error:
        raise CouldNotProbeError(str(error)) from error
    finally:
        _clean_up(run)


def probe(run: RoleRun, candidate: Mapping[str, str]) -> ProbeResult:
    """Raises CouldNotProbeError if the starter could not be put to the test."""
    if run.facts.config.version not in versions.PROBE_ABORTS_IN_A_CGROUP:
        result = _probe_once(run, candidate)
        if result.ran or not _ABORTED.search(result.complaint):
            return result
    return _probe_once(run, {**for_starter(candidate), "BASE_CGROUP": ""})._replace(cgroup_was_off=True)


def report_probe(run: RoleRun, candidate: Mapping[str, str]) -> dict[str, object]:
    try:
        result = probe(run, candidate)
    except CouldNotProbeError as error:
        return {"outcome": "could-not-probe", "complaint": str(error)}
    seen = result._asdict()
    del seen["ran"]
    seen["endings"] = {job: str(ending) for job, ending in result.endings.items()}
    return {"outcome": "ran" if result.ran else "failed", **seen}
