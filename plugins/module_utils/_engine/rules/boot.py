"""Rules about the kernel's arguments and the cgroup mounts."""

from __future__ import annotations

from collections.abc import Iterator

from ..base import versions
from ..base.kernel_arguments import CgroupEffect, cgroup_effect
from ..base.text import listed
from ..model.remedies import by_hand, by_playbook
from ..model.results import CRITICAL, WARNING
from ..ownership.facts import Facts
from .base import Hit, rule

_SWITCH = by_playbook(
    "rollout",
    "Run {playbook} with {argument}, which edits the boot entry and waits for the jobs.",
    roost_rollout_reboot=True,
)


def _in_words(effect: CgroupEffect) -> str:
    hierarchy = "cgroup v2" if effect.unified else "cgroup v1"
    if effect.disabled:
        return f"{hierarchy} without {listed(effect.disabled)}"
    return hierarchy


@rule(
    "cgroup-v1",
    WARNING,
    cause="The node runs cgroup v1 or the hybrid of both, where systemd can move jobs out of their cgroups and "
    "HTCondor cannot kill a job in one step.",
    remedy=_SWITCH,
)
def cgroup_v1(facts: Facts) -> Iterator[Hit]:
    if facts.layout.unified:
        return
    config = facts.node.config
    remedy = None
    if config and config.version not in versions.CGROUP_V2:
        remedy = by_hand(f"{versions.upgrade(config.version)} first: this one cannot use cgroup v2.")
    yield Hit(f"the node's cgroups are {facts.layout.mode}", remedy=remedy)


@rule(
    "next-boot-differs",
    WARNING,
    cause="The boot loader's default entry sets up cgroups differently, so any reboot, planned or not, changes them.",
    remedy=by_hand("If that is intended, reboot once the node is empty. If not, correct the boot entry."),
)
def next_boot_differs(facts: Facts) -> Iterator[Hit]:
    if facts.boot.next_arguments is None:
        return
    now = cgroup_effect(facts.boot.arguments)._replace(unified=facts.layout.unified)
    then = cgroup_effect(facts.boot.next_arguments)._replace(unified=facts.unified_at_next_boot)
    if now != then:
        yield Hit(
            f"this boot has {_in_words(now)}, and the next will have {_in_words(then)} ({facts.boot.next_source})"
        )


@rule(
    "controller-disabled",
    CRITICAL,
    cause="A kernel argument turns off a controller that job limits need.",
    remedy=_SWITCH,
)
def controller_disabled(facts: Facts) -> Iterator[Hit]:
    disabled = cgroup_effect(facts.boot.arguments).disabled
    if disabled:
        yield Hit(f"the kernel was booted with cgroup_disable={','.join(disabled)}")


@rule(
    "cgroup-read-only",
    CRITICAL,
    cause="The cgroup file system is mounted read-only, so jobs run without cgroups, with only a line in the log.",
    remedy=by_hand("Mount /sys/fs/cgroup read-write. In a container, give it a writable cgroup namespace of its own."),
)
def cgroup_read_only(facts: Facts) -> Iterator[Hit]:
    if facts.layout.read_only:
        yield Hit("/sys/fs/cgroup is read-only")
