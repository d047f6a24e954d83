"""Applies each role to a node in memory, with what its module would hand it."""

from _engine.harden.limits import Consent
from _engine.harden.roles import cgroup_v2, condor_settings, job_escapes, systemd_delegation, watch
from _engine.model.condor_files import SETTINGS_FILE, assignments
from _engine.model.policy import Accounts
from _engine.model.unit_settings import DROP_IN

ACCEPTED, NO_WORD = Consent(accept_limits=True), Consent()


def delegate(node, consent=ACCEPTED, **options):
    def decide(run):
        return systemd_delegation.decide(run.facts, run.installed(DROP_IN), consent)

    return node.apply("systemd_delegation", decide, **options)


def move_to_v2(node, edit_boot=True, consent=ACCEPTED):
    return node.apply(
        "cgroup_v2", lambda run: cgroup_v2.decide(run.facts, edit_boot, consent, run.recorded, node.files)
    )


def settings(node, requested, accept_limits=True, **options):
    def decide(run):
        earlier = assignments([run.installed(SETTINGS_FILE)])
        return condor_settings.decide(run.facts, requested, earlier, accept_limits, node.users)

    return node.apply("condor_settings", decide, **options)


def close_escapes(node, **lists):
    given = {name: Accounts(tuple(entries)) for name, entries in lists.items()}
    return node.apply(
        "job_escapes", lambda run: job_escapes.decide(run.facts, given, run.recorded, node.users, node.files)
    )


def install_watch(node, given=None, **options):
    def decide(run):
        return watch.decide(run.facts, given or {}, run.recorded, b"zip", False, node.files)

    return node.apply("watch", decide, **options)
