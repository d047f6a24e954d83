"""What to do about each cause. A diagnosis that knows more brings its own advice."""

from __future__ import annotations

from ..model.exit_causes import Cause
from ..model.remedies import Remedy, by_hand, by_owner, by_playbook

RECORD_SIGNALS = by_playbook(
    "harden", "Set {setting} and run {playbook}, to learn the sender next time.", roost_signal_recorder_enabled=True
)
FENCE = by_playbook(
    "harden",
    "Set {setting} and run {playbook}, or ask the job's owner to start payloads with setsid.",
    roost_signal_fence_enabled=True,
)
FOLLOW_THE_EVIDENCE = by_hand("Correct what the evidence names.")
ADVICE: dict[Cause, Remedy] = {
    "memory-limit": by_owner("Raise the job's request_memory."),
    "node-out-of-memory": by_playbook("audit", "Run {playbook}: look for jobs without a limit, and for orphans."),
    "out-of-memory": by_hand(
        "Compare its peak memory with its request_memory. The node's kernel log says whose limit it was."
    ),
    "systemd-oomd": by_hand("Take the jobs out of systemd-oomd's care, or disable it."),
    "removed-or-evicted": by_hand(
        "The job's event log has the reason, and so has condor_q -hold or condor_history -long."
    ),
    "starter-died": by_playbook("repair", "Run {playbook} for what the job left behind."),
    "process-group-kill": by_owner(
        "Ask the job's owner to start payloads with setsid, or set roost_signal_fence_enabled: true."
    ),
    "killed-by-itself": by_owner("Ask the job's owner."),
    "killed-by-same-account": by_hand("Turn PID namespaces on, or give each slot its own account."),
    "killed-from-outside": by_hand("Find what runs the sender. A clean-up must not kill by account."),
    "killed-by-another-job": by_hand("Turn PID namespaces on, or give each slot its own account."),
    "killed-by-htcondor": by_hand("See the StartLog and the MasterLog of that time: the job's own log has no reason."),
    "killed-by-kernel": by_owner("Ask the job's owner. Nothing on the node has asked for it."),
    "resource-limit": by_owner("Raise the limit. It is the job's own ulimit, a job wrapper's, or that of the service."),
    "crashed": by_owner("See the job's output. If jobs crash on this node alone, test its memory."),
    "ended-by-repair": by_hand("See the repair's record for its proof."),
    "cgroup-busy": by_playbook("repair", "Run {playbook}, and upgrade HTCondor as the audit advises."),
    "start-failed": FOLLOW_THE_EVIDENCE,
    "input-transfer-failed": by_owner("Make the file readable where the job expects it, then release the job."),
    "output-transfer-failed": by_owner(
        "Have the job write that file, or correct transfer_output_files. Then release the job."
    ),
    "held": by_hand("condor_q -hold on the submit host has the reason. Remove it, then run condor_release."),
    "shadow-lost": by_hand("See the ShadowLog and the SchedLog on the submit host, and the network in between."),
    "shadow-failed": by_hand("See the ShadowLog on the submit host, and run explain on the job's node."),
    "service-killed": by_playbook(
        "repair", "Run {playbook} for what the jobs left behind. Stop the service without SIGKILL."
    ),
    "exited": by_owner("Nothing killed it. See the job's own output."),
    "unknown": RECORD_SIGNALS,
}
