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
    assert versions.upgrade(versions.parse(version)) == "Upgrade HTCondor to 25.0.10"


def test_past_the_last_lts_series_it_is_a_feature_release():
    assert versions.sound_release((25, 4, 0)) == (25, 10, 1)
