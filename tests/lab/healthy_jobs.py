"""Real jobs that end well by unusual ways, and whose logs must therefore give explain nothing to report."""

from __future__ import annotations

from . import condor
from .deaths import EVENT_LOG
from .node import Node

_LOGGED = f"log = {EVENT_LOG}"
_POLICY = """
SITE_HOOK_PREPARE_JOB = /usr/local/bin/hook
SITE_HOOK_UPDATE_JOB_INFO = /usr/local/bin/hook
STARTER_INITIAL_UPDATE_INTERVAL = 1
STARTER_UPDATE_INTERVAL = 2
POLLING_INTERVAL = 1
FILETRANSFER_PLUGINS = /usr/local/bin/plugin
WANT_SUSPEND = true
SUSPEND = TARGET.Naps =?= true && time() - JobStart > 1 && TotalJobSuspendTime =?= undefined
CONTINUE = time() - EnteredCurrentActivity > 1
"""
_PLUGIN = """#!/bin/sh
test "$1" = -classad && exec printf '%s\\n' 'MultipleFileSupport = true' 'SupportedMethods = "site"'
touch events
echo '[ TransferSuccess = true; TransferFileName = "events"; TransferUrl = "site://store/events" ]' > "$4"
"""
SITE = {"/etc/condor/config.d/40-site": _POLICY}
_CHIRP = "/usr/libexec/condor/condor_chirp"
# By kind, its script and the further lines of its description. Their words of failure are the jobs' own.
_UNAIDED = {
    "checkpoint": ("test -e c && exit 0; touch c; exit 85", "checkpoint_exit_code = 85\ntransfer_checkpoint_files = c"),
    "hooks": ("sleep 4", '+HookKeyword = "SITE"'),
    "suspended": ("sleep 8", "+Naps = true"),
    "streams": ("echo a; echo error >&2", "output = o\nerror = e\nstream_output = true\nstream_error = true"),
    "plugin": ("cat events", "transfer_input_files = site://store/events"),
    "chirp": (f"{_CHIRP} set_job_attr Step 1; {_CHIRP} ulog failed", "+WantIOProxy = true"),
    "remaps": ("touch error.log", 'transfer_output_files = error.log\ntransfer_output_remaps = "error.log = lost"'),
    "retried": ("exit 1", "max_retries = 1"),
    "on-exit-or-evict": ("touch a", "when_to_transfer_output = ON_EXIT_OR_EVICT"),
    "deferred": ("true", "deferral_time = QDate + 5\ndeferral_window = 500\ndeferral_prep_time = 60"),
    "local": ("true", "universe = local"),
    "daemon": ("setsid sleep 500 &", ""),
    "closed-folder": ("mkdir -p a/b; chmod 0 a", ""),
}
_VISITED = ("ssh", "reconfigured", "reconnected", "ended-before-reconnect")


def _finish(node: Node, *jobs: condor.Job) -> None:
    for job in jobs:
        job.release()
        condor.outcome(node, job.id, "ExitCode")


def plant_all(node: Node) -> dict[str, str]:
    """By kind, the job's id. The node must have been started with SITE."""
    node.write("/usr/local/bin/hook", "#!/bin/sh\ncat > /dev/null\n", "755")
    node.write("/usr/local/bin/plugin", _PLUGIN, "755")
    condor.restart(node)
    clusters = {
        kind: condor.queue_shell(node, script, more=f"{_LOGGED}\n{more}") for kind, (script, more) in _UNAIDED.items()
    }
    for cluster in clusters.values():
        condor.await_queue(node, cluster)
    visited = {kind: condor.start_job(node, more=_LOGGED) for kind in _VISITED}
    entered, reconfigured, reconnected, ended_early = visited.values()
    node.wait_until(f"cd /; {condor.as_user('alice')} condor_ssh_to_job {entered.id} true")
    node.run(f"kill -HUP {reconfigured.starter_pid}")
    _finish(node, entered, reconfigured)
    node.run("pkill -9 -x 'condor_(schedd|shadow)'")
    _finish(node, ended_early)
    node.wait_until(f"grep -h '(pid:{reconnected.starter_pid}) Accepted request to reconnect' /var/log/condor/Starter*")
    _finish(node, reconnected)
    node.wait_until("! pgrep -x condor_starter")
    return {kind: f"{one}.0" for kind, one in clusters.items()} | {kind: job.id for kind, job in visited.items()}
