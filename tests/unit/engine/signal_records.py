"""Constructed entries of the record of signals."""

from _engine.model.signal_record import Death, Party

NOON = 1772366400  # 2026-03-01 12:00 UTC
TREE = "/system.slice/htcondor/condor_var_lib_condor_execute_slot1_1@wn"
OTHER_TREE = TREE.replace("slot1_1", "slot1_2")


def party(pid, name, cgroup, uid=0, ppid=1, starter=None, parents=("systemd",), started=NOON - 590, **more):
    return Party(pid, ppid, uid, started, name, more.pop("program", name), parents, cgroup, starter, **more)


def of_the_job(pid, name, ppid=501, **more):
    return party(pid, name, more.pop("cgroup", TREE), 1000, ppid, more.pop("starter", 500), **more)


FIRST = of_the_job(501, "pilot", ppid=500)
PAYLOAD = of_the_job(502, "payload")
STARTER = party(500, "condor_starter", "/system.slice/condor.service/leaf", starter=500, started=NOON - 601)
PKILL = party(900, "pkill", "/system.slice/epilogue.service", program="pgrep", parents=("sh", "systemd"))


def death(victim=FIRST, sender=PKILL, signal=9, how="process", time=NOON, crossed="no", share="by-others", **more):
    return Death(time, more.pop("run", "500-1"), share, signal, how, crossed, victim, sender, **more)
