"""What each line of a StarterLog means. A new line is one row in the table."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from ..model.condor_log import JOB_PID, JOB_START, JOB_USER, STARTER_EXIT, Line


class Kind(Enum):
    BANNER = auto()
    OWN_PID = auto()
    SUBMITTER = auto()
    JOB = auto()
    SLOT = auto()
    USER = auto()
    BY_LOGIN = auto()
    STARTED = auto()
    EXITED = auto()
    HELPER_EXITED = auto()
    OUTPUT_PENDING = auto()
    OUTPUT_SENT = auto()
    STARTER_EXITED = auto()

    OVER_LIMIT = auto()
    NODE_FULL = auto()
    OOM = auto()
    NOT_ENTERED = auto()
    NOT_STARTED = auto()
    SKIPPED = auto()
    INPUT_FAILED = auto()
    OUTPUT_FAILED = auto()
    TRANSFER_FAILED = auto()
    HELD = auto()
    REMOVED = auto()
    VACATED = auto()
    STOPPED = auto()
    SHADOW_LOST = auto()
    SHADOW_BACK = auto()
    GAVE_UP = auto()
    CRASHED = auto()
    STARTER_LOST = auto()
    SHADOW_FAILED = auto()

    ROUTINE = auto()
    UNKNOWN_FAILURE = auto()


class StarterEvent(NamedTuple):
    time: float
    pid: int | None
    kind: Kind
    detail: str
    """What the row's group has caught."""
    text: str


# The first row that matches counts. For a failure, the group is its reason.
_ROWS = (
    (Kind.BANNER, r"\*\* condor_starter .*STARTING UP"),
    (Kind.OWN_PID, r"\*\* PID = ([0-9]{1,9})"),
    (Kind.SUBMITTER, r'Submitting machine is "([^"]*)"'),
    (Kind.JOB, JOB_START.pattern),
    (Kind.JOB, r"Job ([0-9]+\.[0-9]+) set to execute"),
    (Kind.SLOT, r"Successfully moved procid .*?_(slot[0-9][0-9_]*)@"),
    (Kind.SLOT, r"SharedPortEndpoint: waiting .* socket (slot[0-9]+(?:_[0-9]+)?)_[0-9]+_[0-9a-f]{4}_[0-9]+$"),
    (Kind.USER, JOB_USER.pattern),
    (Kind.BY_LOGIN, r"Tracking process family by login"),
    (Kind.STARTED, JOB_PID.pattern),
    (Kind.EXITED, r"Process exited, pid=([0-9]{1,9}, (?:signal=[0-9]{0,3}|status=[0-9]{1,3}))"),
    (Kind.HELPER_EXITED, r"unhandled job exit: pid=([0-9]{1,9}, status=[0-9]*)"),
    (Kind.OUTPUT_PENDING, r"Returning from C?Starter::JobReaper"),
    (Kind.OUTPUT_SENT, r"File transfer completed successfully|Transfer exit info: Success = True"),
    (Kind.STARTER_EXITED, STARTER_EXIT.pattern),
    (
        Kind.OVER_LIMIT,
        r"(?:Job was held due to OOM event: )?((?:Docker j|J)ob has gone over (?:cgroup )?memory limit.*)",
    ),
    (Kind.OVER_LIMIT, r"Error: Create_Process.*OOM killed by cgroup memory limit"),
    (Kind.NODE_FULL, r"Evicting job because system is out of memory"),
    (Kind.OOM, r"Process pid [0-9]+ was OOM killed|Job was held due to OOM event|Job has encountered an out-of-memory"),
    (Kind.NOT_ENTERED, r"Error writing procid .*: (?:Device or resource busy|Operation not supported)"),
    (Kind.NOT_ENTERED, r"Create_Process: error tracking family .* via cgroup"),
    (Kind.NOT_STARTED, r'(?:ERROR "(?:ERROR )?)?Create_Process\(.*\) failed: ?(.*)'),
    (Kind.NOT_STARTED, r"Create_Process\(.*\): (?:child )?(.*failed.*)"),
    (Kind.NOT_STARTED, r"(Cannot find/execute USER_JOB_WRAPPER.*|Failed to open '.*' as standard .*)"),
    (Kind.NOT_STARTED, r"(Failed to launch Docker .*|Error running singularity test job.*|Singularity .* failing job)"),
    (Kind.NOT_STARTED, r"(?:ERROR in \S*Hook\S*Prepare\S*: |ERROR in HookPrepareJobClient\S* )(.*)"),
    (
        Kind.NOT_STARTED,
        r"Failed to start (?:main )?job|Failed to initialize JobInfoCommunicator|Aborting job as guided",
    ),
    (Kind.NOT_STARTED, r"Aborting (?:O[Ss]|Docker)Proc::StartJob[:.] ?(.*)|Failed to open some/all of the std files"),
    (Kind.SKIPPED, r"Skipping execution of Job ([0-9]+\.[0-9]+)"),
    (Kind.INPUT_FAILED, r'(?:ERROR ")?Failed to transfer files:? ?(?:.*?\|Error: )?([^;"]*)'),
    (Kind.INPUT_FAILED, r"DoDownload: .*?failed to (?:send|receive) file\(s\)(?:.*?\|Error: )?([^;]*)"),
    (Kind.OUTPUT_FAILED, r"DoUpload: .*?failed to (?:send|receive) file\(s\)(?:.*?\|Error: )?([^;]*)"),
    (Kind.OUTPUT_FAILED, r"JIC::transferOutput\(\) failed|ReliSock::put_file\w*(?:\(\))?: Failed"),
    (Kind.TRANSFER_FAILED, r"File transfer failed|Transfer exit info: Success = False|Do(?:Up|Down)load: exiting with"),
    (Kind.HELD, r"Got vacate code=[0-9]{1,3} .*?reason=(.*)"),
    (Kind.HELD, r"(.{1,400}), (?:going on hold|putting job on hold)|Hold all jobs"),
    (Kind.VACATED, r"Got vacate code=([0-9]+.*)"),
    (Kind.STOPPED, r"Got SIG(?:QUIT|TERM)\.|Shutdown(?:Fast|Graceful) all jobs|Remove all jobs"),
    (Kind.GAVE_UP, r"No reconnect from shadow|Failed to send job exit status to shadow"),
    (Kind.SHADOW_BACK, r"Recovered connection to shadow|Accepted request to reconnect"),
    (Kind.SHADOW_LOST, r"Lost connection to shadow"),
    (Kind.CRASHED, r'ERROR "(.*)" at line'),
    # These come with a lost shadow, which has a line of its own.
    (Kind.ROUTINE, r"Connection to shadow may be lost|RPC error: disconnected from shadow|JobExit\(\) failed, waiting"),
    (Kind.ROUTINE, r"condor_(?:read|write)\(\)|Buf::(?:read|write)\(\)|(?:\(\S+\) )?i/o error result is"),
    (Kind.ROUTINE, r"IO: Failed to read packet header"),
    # These quote the job's own text, or the site's.
    (Kind.ROUTINE, r"About to exec |Using wrapper |Attempting to run: |Runn+ing: |IWD: |(?:In|Out)put file: |Env = "),
    (Kind.ROUTINE, r"Error file: |Adding |Set filetransfer runtime ads |\*\* |Daemon Log is logging|   |\w+ = "),
    # Healthy runs have these too.
    (Kind.ROUTINE, r"init_local_hostname_impl: |Failed to (?:write|open).*(?:ToE tag|to read update ad)"),
    (Kind.ROUTINE, r"(?:ProcFamilyDirectCgroupV[12]::)?(?:get_usage|has_been_oom_killed|unregister_family) "),
    (Kind.ROUTINE, r"\w*V[12]::(?:track_family_via_cgroup (?:error|warning) writing|trimCgroupTree error removing)"),
    (
        Kind.ROUTINE,
        r"Error (?:setting cgroup|enabling per-cgroup oom)|error (?:(?:getting|polling) family|unregistering)",
    ),
    (Kind.ROUTINE, r" *Cgroup \S* is not writeable|Singularity exec failed, trying again|Test launch singularity exec"),
    (Kind.ROUTINE, r"Cgroup based family tracking requested, but we have a proc family that can't"),
    (Kind.ROUTINE, r"File Transfer (?:Down|Up)load: JobId"),
    (Kind.ROUTINE, r"Sock::bind failed|IOProxy: couldn't bind|Couldn't initialize IO Proxy"),
    (Kind.ROUTINE, r"Failed to (?:find Docker network|convert DOCKER_NETWORK_NAME)|DockerProc::Hold"),
    (Kind.ROUTINE, r"Invalid value of \w+ in machine ClassAd|Can't open directory .* as owner, errno: 13"),
    (Kind.ROUTINE, r"After chmod\(\), still can't remove|(?:Directory::setOwnerPriv|WARNING: forward resolution)"),
)
_ANY_ROW = re.compile("|".join(f"(?:{pattern})(?P<row{number}>)" for number, (_, pattern) in enumerate(_ROWS)))
_BY_GROUP = {f"row{number}": (kind, re.compile(pattern)) for number, (kind, pattern) in enumerate(_ROWS)}
_OF_FAILURE = re.compile(
    r"(?<![\w/.-])(?:error|errno|fail|can ?not|can't|could ?n[o']t|unable|abort|denied|refus|fatal|exception|giving up"
    r"|timed out|not found|no space|no such|invalid|killed|corrupt|lost|exceed|segmentation|panic|crash|out of "
    r"|stack dump|caught signal|broken|rejected|read-only|unexpected|missing)"
)


def event_of(line: Line, text: str) -> StarterEvent:
    row = _ANY_ROW.match(line.message)
    if row is None:
        kind = Kind.UNKNOWN_FAILURE if _OF_FAILURE.search(line.message.lower()) else Kind.ROUTINE
        return StarterEvent(line.time, line.pid, kind, line.message, text)
    kind, pattern = _BY_GROUP[row.lastgroup or ""]
    caught = pattern.match(line.message) if pattern.groups else None
    return StarterEvent(line.time, line.pid, kind, (caught[1] or "") if caught else "", text)
