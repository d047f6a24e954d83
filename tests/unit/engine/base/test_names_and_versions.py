import pytest
from _engine.base import names, versions


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("condor_var_lib_condor_execute_slot1_3@wn.example.org", "_var_lib_condor_execute_slot1_3@wn.example.org"),
        ("_srv_e1__slot1gpu1_1@foo@wn.slice", "_srv_e1__slot1gpu1_1@foo@wn"),
        ("condor_var_lib_condor_spool_local_4242", "_var_lib_condor_spool_local_4242"),
        ("_srv_slot1@wn.scope", None),
        ("condor.service", None),
        ("STARTER_slot1_1@wn.slice", None),
        ("htcondor", None),
    ],
)
def test_names_of_job_cgroups(name, key):
    assert names.job_key(name) == key


@pytest.mark.parametrize(
    "version", ["9.0.17", "23.0.8", "23.0.28", "23.9.6", "24.0.23", "24.12.3", "25.0.1", "25.0.10"]
)
def test_one_lts_release_ends_all_known_faults(version):
    assert versions.upgrade(versions.parse(version)) == "Upgrade HTCondor to 25.0.11"


def test_past_the_last_lts_series_it_is_a_feature_release():
    assert versions.sound_release((25, 4, 0)) == (25, 11, 0)


@pytest.mark.parametrize(
    ("version", "faults", "advice"),
    [
        (
            "23.0.8",
            [versions.SUB_CGROUP_BLOCKS_SLOT],
            "23.0.16 (ends this fault) or to 25.0.11 (ends all known faults)",
        ),
        ("24.0.3", [versions.EXIT_HOOK_KILLS_NODE], "24.0.5 (ends this fault) or to 25.0.11 (ends all known faults)"),
        ("23.0.8", [versions.EXIT_HOOK_KILLS_NODE], "25.0.11"),
        ("23.1.0", [versions.SUB_CGROUP_BLOCKS_SLOT], "25.0.11"),
        ("23.0.20", [versions.SUB_CGROUP_BLOCKS_SLOT], "25.0.11"),
        (
            "23.0.0",
            [versions.PID_NAMESPACES_BROKEN, versions.SUB_CGROUP_BLOCKS_SLOT],
            "23.0.16 (ends these faults) or to 25.0.11 (ends all known faults)",
        ),
        (
            "23.0.8",
            [versions.EXIT_HOOK_KILLS_NODE, versions.SUB_CGROUP_BLOCKS_SLOT],
            "23.0.16 (ends 1 of these 2 faults) or to 25.0.11 (ends all known faults)",
        ),
        ("25.0.3", [bug.releases for bug in versions.known_bugs((25, 0, 3), unified=True)], "25.0.11"),
    ],
)
def test_the_advice_names_the_fix_in_the_sites_own_series(version, faults, advice):
    assert versions.upgrade(versions.parse(version), *faults) == f"Upgrade HTCondor to {advice}"


@pytest.mark.parametrize(
    ("ticket", "affected", "sound"),
    [
        (2890, "23.0.28 23.10.22 24.0.6 24.6.1", "23.10.24 24.0.7 24.7.3"),
        (2893, "23.0.16 23.0.28 24.0.1 24.0.23 24.6.1", "23.0.8 23.9.6 23.10.29 24.7.3"),
        (3016, "23.0.24 23.10.24 24.0.7 24.7.3", "23.0.25 23.10.25 24.0.8 24.8.1"),
        (3072, "23.0.28 24.0.23 24.12.17 25.0.7 25.6.1", "24.12.18 25.0.8 25.7.2"),
        (3596, "24.7.3 24.12.18 25.0.8 25.7.2", "24.0.23 24.12.19 25.0.9 25.8.2"),
        (3691, "24.7.3 24.12.20 25.0.10 25.10.1", "24.0.23 24.12.21 25.0.11 25.11.0"),
    ],
)
def test_faults_begin_and_end_as_in_htcondors_tags(ticket, affected, sound):
    def has_it(version):
        return ticket in [bug.ticket for bug in versions.known_bugs(versions.parse(version), unified=True)]

    assert all(map(has_it, affected.split()))
    assert not any(map(has_it, sound.split()))
