"""The lines of a StarterLog that are a run's milestones, or failures that are known."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from ..model.condor_log import JOB_PID, JOB_START, JOB_USER, SSHD_START, STARTER_EXIT, Line


class Kind(Enum):
    BANNER = auto()
    VERSION = auto()
    OWN_PID = auto()
    SUBMITTER = auto()
    JOB = auto()
    SLOT = auto()
    USER = auto()
    BY_LOGIN = auto()
    IN_APPTAINER = auto()
    NO_LIMIT = auto()

    # What the starter's next process will be.
    NEXT_IS_JOB = auto()
    NEXT_IS_PLACEHOLDER = auto()
    NEXT_IS_SSHD = auto()
    NEXT_IS_SCRIPT = auto()
    NEXT_IS_DOCKER_CREATE = auto()

    STARTED = auto()
    CONTAINER_STARTED = auto()
    EXITED = auto()
    HELPER_EXITED = auto()
    SSHD_EXITED = auto()
    CHECKPOINTED = auto()
    OUTPUT_PENDING = auto()
    OUTPUT_SENT = auto()
    ALL_DONE = auto()
    STARTER_EXITED = auto()

    OVER_LIMIT = auto()
    NODE_FULL = auto()
    OOM = auto()
    NOT_ENTERED = auto()
    NOT_STARTED = auto()
    CONTAINER_FAILED = auto()
    SKIPPED = auto()
    REFUSED = auto()
    INPUT_FAILED = auto()
    OUTPUT_FAILED = auto()
    TRANSFER_FAILED = auto()
    HELD = auto()
    REMOVED = auto()
    VACATED = auto()
    DISK_FULL = auto()
    STOPPED = auto()
    SHADOW_LOST = auto()
    SHADOW_BACK = auto()
    GAVE_UP = auto()
    CRASHED = auto()
    STARTER_LOST = auto()
    SHADOW_FAILED = auto()

    QUOTE = auto()
    COMPLAINT = auto()
    """A line that is in no row and has a word of failure. Healthy runs have many, so it decides nothing."""
    ROUTINE = auto()


class StarterEvent(NamedTuple):
    time: float
    pid: int | None
    kind: Kind
    detail: str
    """What the row's group has caught."""
    text: str


_EXEC = r"(?:About|Using wrapper \S+) to exec "
# The first row that matches counts. For a failure, the group is its reason.
# Each row begins with HTCondor's own words, so that a job's arguments cannot pass for one.
_ROWS = (
    (Kind.BANNER, r"\*\* condor_starter .*STARTING UP"),
    (Kind.VERSION, r"\*\* \$CondorVersion: ([0-9]{1,3})\."),
    (Kind.OWN_PID, r"\*\* PID = ([0-9]{1,9})"),
    (Kind.SUBMITTER, r'Submitting machine is "([^"]*)"'),
    (Kind.JOB, JOB_START.pattern),
    (Kind.JOB, r"Job ([0-9]+\.[0-9]+) set to execute"),
    (Kind.SLOT, r"Successfully moved procid .*?_(slot[0-9][0-9_]*)@"),
    (Kind.SLOT, r"SharedPortEndpoint: waiting .* socket (slot[0-9]+(?:_[0-9]+)?)_[0-9]+_[0-9a-f]{4}_[0-9]+$"),
    (Kind.USER, JOB_USER.pattern),
    (Kind.BY_LOGIN, r"Tracking process family by login"),
    (Kind.IN_APPTAINER, r"Running job via singularity"),
    (Kind.NO_LIMIT, r"Error setting cgroup memory limit"),
    (Kind.NEXT_IS_SSHD, SSHD_START.pattern),
    (Kind.NEXT_IS_PLACEHOLDER, rf"{_EXEC}(?:\S*/sleep 180$|.*sleep' '180' '&&' 'while' .*\.condor_ssh_to_job_1)"),
    (Kind.NEXT_IS_SCRIPT, r"About to exec (?:Pre|Post) script: "),
    (Kind.NEXT_IS_DOCKER_CREATE, r"About to exec docker:|Attempting to run: (?:\S+ ){1,4}create --"),
    (Kind.NEXT_IS_JOB, _EXEC),
    (Kind.STARTED, JOB_PID.pattern),
    (Kind.CONTAINER_STARTED, r"Runn+ing: (?:\S+ ){1,4}start -a "),
    (Kind.EXITED, r"Process exited, pid=([0-9]{1,9}, (?:signal=[0-9]{0,3}|status=[0-9]{1,3}))"),
    (Kind.HELPER_EXITED, r"unhandled job exit: pid=([0-9]{1,9}),"),
    (Kind.SSHD_EXITED, r"Removing \S+/\.condor_ssh_to_job_[0-9]+$"),
    (Kind.CHECKPOINTED, r"This checkpointed job should NOT restart"),
    (Kind.OUTPUT_PENDING, r"Returning from C?Starter::JobReaper"),
    (Kind.OUTPUT_SENT, r"File transfer completed successfully|Transfer exit info: Success = True"),
    (Kind.ALL_DONE, r"All jobs have exited"),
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
    (Kind.NOT_STARTED, r" *singularity output was (.*)"),
    (
        Kind.NOT_STARTED,
        r"(Cannot pull image .*|Error fetching docker credentials.*|DockerAPI::createContainer\(.*failed.*)",
    ),
    (Kind.NOT_STARTED, r"DockerProc::StartJob\(\): (Image Architecture .*|failed to open std.*)"),
    (Kind.NOT_STARTED, r"(Pre script failed), putting job on hold"),
    (Kind.CONTAINER_FAILED, r"(Error running docker job: .*), going on hold"),
    (Kind.CONTAINER_FAILED, r"(Job failed to launch, .*)  Putting the job on hold"),
    (Kind.SKIPPED, r"Skipping execution of Job ([0-9]+\.[0-9]+)"),
    (Kind.INPUT_FAILED, r'(?:ERROR ")?Failed to transfer files:? ?(?:.*?\|Error: )?([^;"]*)'),
    (Kind.INPUT_FAILED, r"DoDownload: .*?failed to (?:send|receive) file\(s\)(?:.*?\|Error: )?([^;]*)"),
    (Kind.OUTPUT_FAILED, r"DoUpload: .*?failed to (?:send|receive) file\(s\)(?:.*?\|Error: )?([^;]*)"),
    (Kind.OUTPUT_FAILED, r"JIC::transferOutput\(\) failed|ReliSock::put_file\w*(?:\(\))?: Failed"),
    (Kind.TRANSFER_FAILED, r"File transfer failed(?: \(|, forcing|\.?$)|Transfer exit info: Success = False"),
    (Kind.TRANSFER_FAILED, r"Do(?:Up|Down)load: exiting with"),
    (Kind.HELD, r"Got vacate code=[0-9]{1,3} .*?reason=(.*)"),
    (Kind.HELD, r"(Post script failed), putting job on hold|Hold all jobs"),
    (Kind.HELD, r"JICShadow::uploadCheckpointFiles\(\) putting job on hold, (.*)"),
    (Kind.HELD, r"(Job is using [0-9]+KB of space, over the limit of [0-9]+KB)"),
    (Kind.DISK_FULL, r"ERROR: (Underlying thin pool is out of space and not recovering)"),
    (Kind.VACATED, r"Got vacate code=([0-9]+.*)"),
    (Kind.STOPPED, r"Got SIG(?:QUIT|TERM)\.|Shutdown(?:Fast|Graceful) all jobs|Remove all jobs"),
    (Kind.GAVE_UP, r"No reconnect from shadow|Failed to send job exit status to shadow"),
    (Kind.SHADOW_BACK, r"Recovered connection to shadow|Accepted request to reconnect"),
    (Kind.SHADOW_LOST, r"Lost connection to shadow"),
    (Kind.CRASHED, r'ERROR "(.*)" at line'),
    # These quote the job's own text, which may be secret and is no word of the starter's.
    (Kind.QUOTE, r"Attempting to run: |Runn+ing: |IWD: |(?:Input|Output|Error) file: |Adding |\w+ = "),
    (Kind.QUOTE, r"Non zero return code [0-9]+ from singularity test of |\*\* |Daemon Log is logging"),
)
# One pattern for all rows is faster than trying each. An empty group after each row tells which has matched.
_ANY_ROW = re.compile("|".join(f"(?:{pattern})(?P<row{number}>)" for number, (_, pattern) in enumerate(_ROWS)))
_BY_GROUP = {f"row{number}": (kind, re.compile(pattern)) for number, (kind, pattern) in enumerate(_ROWS)}
_QUOTE = re.compile("|".join(pattern for kind, pattern in _ROWS if kind is Kind.QUOTE))
_OF_FAILURE = re.compile(
    r"(?<![\w/.-])(?:error|errno|fail|can ?not|can't|could ?n[o']t|unable|abort|denied|refus|fatal|exception|giving up"
    r"|timed out|not found|no space|no such|invalid|killed|corrupt|lost|exceed|segmentation|panic|crash|out of "
    r"|stack dump|caught signal|broken|rejected|read-only|unexpected|missing)"
)


def _has_words_of_failure(message: str) -> bool:
    return _OF_FAILURE.search(message.lower()) is not None


def is_complaint(message: str) -> bool:
    """Whatever else the line says."""
    return _has_words_of_failure(message) and not _QUOTE.match(message)


def event_of(line: Line, text: str) -> StarterEvent:
    row = _ANY_ROW.match(line.message)
    if row is None:
        kind = Kind.COMPLAINT if _has_words_of_failure(line.message) else Kind.ROUTINE
        return StarterEvent(line.time, line.pid, kind, line.message, text)
    kind, pattern = _BY_GROUP[row.lastgroup or ""]
    detail = ""
    if pattern.groups and (match := pattern.match(line.message)):
        detail = match[1] or ""
    return StarterEvent(line.time, line.pid, kind, detail, text)


def vacate_in(event: StarterEvent) -> tuple[int, str]:
    """The code and the reason in a line of the kind VACATED."""
    code = re.findall(r"[0-9]{1,9}", event.detail)[0]
    return int(code), event.detail.partition("reason=")[2]
