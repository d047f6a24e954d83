import pytest
from _engine.model.node import SlotAd, Unit
from _engine.model.policy import Policy
from _engine.ownership.attribute import Verdict, attribute
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from constructed import ALICE, EXECUTE, LEAF, SERVICE, STARTD, Builder, tree_of

ONE, TWO = tree_of("slot1_1"), tree_of("slot1_2")
ELSEWHERE = "/system.slice/other.service"


def ownership_of(node, **parts):
    return attribute(node.node()._replace(**parts), Policy())


def orphans_in(ownership):
    return {pid for pid, verdict in ownership.verdicts.items() if verdict is Verdict.ORPHAN}


@pytest.fixture
def node():
    node = Builder()
    node.add(200, 1, 40, TWO)
    return node


def reasons(node, **parts):
    ownership = ownership_of(node, **parts)
    assert (orphans_in(ownership), ownership.stale_trees) == (set(), [])
    return " ".join(unknown.reason for unknown in ownership.unknowns)


def test_with_no_witness_against_it_the_orphan_is_proven(node):
    assert orphans_in(ownership_of(node)) == orphans_in(ownership_of(node, startd_silent=True)) == {200}


def test_an_unrecognised_keeper_makes_the_node_unknown(node):
    node.add(100, 1, 50, ELSEWHERE, uid=0)
    node.add(101, 100, 51, ONE)
    assert "(100) is the parent of 101" in reasons(node)


@pytest.mark.parametrize("through_a_wrapper", [False, True])
def test_a_starter_that_was_moved_into_its_jobs_cgroup(node, through_a_wrapper):
    node.add(99, STARTD, 49, uid=0)
    node.add(100, 99 if through_a_wrapper else STARTD, 50, ONE, uid=0)
    node.add(101, 100, 51, ONE)
    node.add(102, 1, 52, ONE)
    assert "is the parent of 100" in reasons(node)


@pytest.mark.parametrize("moved_to", [ONE, TWO])
def test_a_moved_starter_whose_startd_has_died(node, moved_to):
    node.starter(100, 50, "slot1_1", ppid=1, cgroup=moved_to)
    assert "the starter 100 is itself in a job's cgroup" in reasons(node)


def test_a_starters_child_on_its_way_to_becoming_the_job_is_no_moved_starter(node):
    node.starter(100, 50, "slot1_1")
    node.starter(101, 51, "slot1_1", ppid=100, cgroup=ONE)
    del node.processes[101], node.placement[101]  # It was born after the processes were read.
    assert orphans_in(ownership_of(node)) == {200}


@pytest.mark.parametrize("daemon_in", [ONE, LEAF])
@pytest.mark.parametrize("job_in", [ONE, LEAF])
@pytest.mark.parametrize("moved_to", [ONE, TWO])
def test_under_another_name_it_still_keeps_all_that_is_younger(node, moved_to, job_in, daemon_in):
    node.add(100, 1, 50, moved_to, uid=0)
    node.add(101, 100, 51, job_in)
    node.add(102, 1, 52, daemon_in)
    assert (node.verdicts()[102], orphans_in(ownership_of(node))) == ("suspect", {200})


def test_so_does_one_in_another_unit_whose_job_has_no_cgroup(node):
    node.add(100, 1, 50, ELSEWHERE, uid=0)
    node.add(101, 100, 51)
    node.add(102, 1, 52)
    assert node.verdicts() == {200: "orphan", 101: "suspect", 102: "suspect"}


def test_a_busy_slot_without_a_recognised_starter(node):
    assert "busy in slot1_5" in reasons(node, busy_slots=(SlotAd("slot1_5", None, None, None, 0),))


def test_a_service_in_which_no_startd_is_recognised(node):
    node.programs = node.programs[:1]
    assert "has no recognised startd" in reasons(node)


def test_a_service_that_does_not_run_as_root(node):
    node.add(300, 1, 5, ELSEWHERE, uid=99)
    assert "does not run as root" in reasons(node, unit=Unit("condor.service", {"MainPID": "300"}))


def test_neither_a_service_nor_a_startd(node):
    for pid in (STARTD, 10):
        node.end(pid)
    assert "neither HTCondor's service nor its startd" in reasons(node)


def test_roots_process_and_its_children_are_suspects_beside_the_orphan(node):
    node.add(300, 1, 60, TWO, uid=0)
    node.add(301, 300, 61, TWO)
    assert node.verdicts() == {200: "orphan", 300: "suspect", 301: "suspect"}


def test_also_where_the_orphan_has_started_roots_process(node):
    node.add(300, 200, 60, TWO, uid=0)
    node.add(301, 300, 61, TWO)
    assert node.verdicts() == {200: "orphan", 300: "suspect", 301: "suspect"}


def test_what_a_recognised_keeper_has_put_there_is_no_orphan(node):
    node.starter(100, 50, "slot1_1")
    node.add(300, 1, 20, ELSEWHERE, uid=0)
    node.add(301, 300, 21, TWO, uid=0)
    node.add(302, 300, 22, ELSEWHERE)
    node.add(303, 302, 23, TWO)
    assert node.verdicts()[303] == "suspect"


def test_beside_an_unknown_root_process_nothing_in_the_service_is_proven(node):
    node.add(300, 1, 10)
    assert node.verdicts()[300] == "orphan"
    node.add(301, 10, 5, uid=0)
    assert node.verdicts()[300] == "suspect"


NAMES = ("condor_starter", "condor_starter", "condor_starter~", "condor_startd", "condor_schedd", "launcher", None)
PLACES = (ONE, ONE, TWO, tree_of("slot1_3"), LEAF, LEAF, ELSEWHERE, "/user.slice/user-1000.slice")
PROCESSES = st.lists(
    st.tuples(
        st.integers(0, 99), st.sampled_from([0, ALICE, 1001]), *map(st.sampled_from, (PLACES, NAMES)), st.integers(1, 3)
    ),
    max_size=14,
)


def grow(processes):
    """Any process can be any earlier one's child, in any cgroup, and root's can run any file."""
    node = Builder()
    for pid, (pick, uid, place, exe, slot) in enumerate(processes, 100):
        parent = [1, 1, STARTD, STARTD, *node.processes][pick % (len(node.processes) + 4)]
        if uid == 0:
            node.program(pid, parent, pid, exe, ("-f", "-a", f"slot1_{slot}"), {"_CONDOR_EXECUTE": EXECUTE}, place)
        else:
            node.add(pid, parent, pid, place, uid, name=exe or "")
    return node


def ancestors(node, pid):
    while pid := node.processes[pid].ppid:
        yield pid


@settings(max_examples=400)
@given(PROCESSES)
def test_no_descendant_of_a_live_keeper_and_nothing_of_roots_is_an_orphan(processes):
    node = grow(processes)
    in_trees = {pid for pid, path in node.placement.items() if "@" in path}
    parents = {node.processes[pid].ppid for pid in in_trees} - in_trees - {1}
    keepers = {pid for pid in parents if node.processes[pid].uid == 0}
    for pid in orphans_in(ownership_of(node)):
        assert keepers.isdisjoint(ancestors(node, pid))
        assert node.processes[pid].uid != 0


def live_jobs(node, slots):
    """Each has a starter with a job, and a daemon that the job has left to init."""
    for number in slots:
        node.starter(1000 + number, 1000, f"slot1_{number}")
        node.add(2000 + number, 1000 + number, 1001, tree_of(f"slot1_{number}"))
        node.add(3000 + number, 1, 1002, tree_of(f"slot1_{number}"))
    return tuple(SlotAd(f"slot1_{number}", None, None, None, 0) for number in slots)


HIDINGS = {
    "unrecognised": lambda program: None,
    "no exe": lambda program: program._replace(exe=None),
    "renamed": lambda program: program._replace(exe=f"{program.exe}~"),
    "no arguments": lambda program: program._replace(arguments=None),
    "no environment": lambda program: program._replace(environment={}),
    "nothing": lambda program: program,
}
LEFTOVERS = st.lists(
    st.tuples(st.sampled_from(PLACES), st.sampled_from([0, ALICE]), st.integers(900, 1100)), max_size=6
)


@settings(max_examples=400)
@given(st.sets(st.integers(1, 3)), LEFTOVERS, st.lists(st.sampled_from(list(HIDINGS)), min_size=5), st.booleans())
def test_hiding_information_never_makes_more_orphans(slots, leftovers, hidings, startd_answers):
    node = Builder()
    seen = {"busy_slots": live_jobs(node, sorted(slots)), "unit": Unit("condor.service", {"ControlGroup": SERVICE})}
    for pid, (place, uid, started) in enumerate(leftovers, 100):
        node.add(pid, 1, started, place, uid)
    before = ownership_of(node, **seen)
    node.programs = list(filter(None, (HIDINGS[how](one) for one, how in zip(node.programs, hidings))))
    after = ownership_of(node, **{**seen, "busy_slots": seen["busy_slots"] if startd_answers else ()})
    assert orphans_in(after) <= orphans_in(before)
    assert {tree.id for tree in after.stale_trees} <= {tree.id for tree in before.stale_trees}


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PLACES), min_size=3, max_size=3), st.booleans(), st.booleans(), st.booleans())
def test_wherever_a_live_job_is_moved_its_daemon_is_no_orphan(places, is_renamed, is_adopted, has_startd):
    starter_in, job_in, daemon_in = places
    # Under another name, below no startd and with its job in nothing of HTCondor's, it is like any root process.
    assume(not (is_renamed and is_adopted) or "@" in starter_in or job_in.startswith(SERVICE))
    node = Builder()
    node.cgroup(ONE)
    node.starter(100, 50, "slot1_1", ppid=1 if is_adopted else STARTD, cgroup=starter_in)
    node.add(101, 100, 51, job_in)
    node.add(102, 1, 52, ONE if "@" in daemon_in else daemon_in)
    if is_renamed:
        node.programs[-1] = node.programs[-1]._replace(exe="condor_starter~")
    if is_adopted and not has_startd:
        node.end(STARTD)
    assert orphans_in(ownership_of(node)) == set()
