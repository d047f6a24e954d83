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
    ("version", "floor"),
    [("23.0.8", "23.0.19"), ("23.9.6", "23.10.19"), ("24.0.3", "24.0.7"), ("24.2.1", "24.7.3"), ("25.0.1", "25.0.1")],
)
def test_each_series_has_its_own_floor(version, floor):
    assert versions.show(versions.first_without_known_bugs(versions.parse(version), unified=True)) == floor
