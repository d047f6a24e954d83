"""Ads for the startd's history of a fake node."""

PATH = "/var/log/condor/startd_history"
KINDS = {
    "good": "JobPid = {pid}\nJobDuration = 1.5\nExitBySignal = false\nExitCode = 0",
    "own-code": "JobPid = {pid}\nJobDuration = 1.5\nExitBySignal = false\nExitCode = 3",
    "not-found": "JobPid = {pid}\nJobDuration = 0.1\nExitBySignal = false\nExitCode = 127",
    "no-start": "ExitBySignal = false\nExitCode = 0",
    "killed": "JobPid = {pid}\nJobDuration = 2.0\nExitBySignal = true\nExitSignal = 9",
    "killed-late": "JobPid = {pid}\nJobDuration = 9000.0\nExitBySignal = true\nExitSignal = 9",
    "removed": "JobPid = {pid}\nJobDuration = 2.0\nExitBySignal = true\nExitSignal = 15",
    "no-output": "JobPid = {pid}\nJobDuration = 1.5\nExitBySignal = false\nExitCode = 0",
    "no-exit": 'JobPid = {pid}\nExitBySignal = false\nJobState = "Running"',
}
LAST_WORDS = {"no-output": ["JIC::transferOutput() failed, waiting for job lease to expire"]}


def add_runs(node, began, runs):
    """From words such as 'alice good*3, bob no-start', one a second. Those that started were put in a cgroup."""
    if PATH not in node.files.texts:
        node.configure(f"STARTD_HISTORY = {PATH}\nSTARTER_LOG = /var/log/condor/StarterLog", name="40-history")
        node.files.texts[PATH] = node.files.texts["/var/log/condor/StarterLog.slot1_9"] = ""
    for words in filter(None, runs.split(", ")):
        owner, kind, count = (*words.replace("*", " ").split(), "1")[:3]
        for _ in range(int(count)):
            began = int(began) + 1
            ad = f'Owner = "{owner}"\nRemoteHost = "slot1_9@wn"\n{KINDS[kind].format(pid=began % 10**6)}\n'
            node.files.texts[PATH] += f"{ad}RemoteWallClockTime = 2\nCompletionDate = {began + 2}\n*** Offset = 0\n"
            log = (
                "** condor_starter (CONDOR_STARTER) STARTING UP",
                f"Starting a VANILLA universe job with ID: {began}.0",
                "Successfully moved procid",
                f"Create_Process succeeded, pid={began % 10**6}",
                f"Process exited, pid={began % 10**6}, status=0",
                *LAST_WORDS.get(kind, ()),
                "**** condor_starter (condor_STARTER) pid 7 EXITING WITH STATUS 0",
            )
            node.files.texts["/var/log/condor/StarterLog.slot1_9"] += "".join(
                f"{began} (pid:7) {line}\n" for line in log
            )
