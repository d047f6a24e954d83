import yaml
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.rendered import write_sets


def sets_after(folder, **texts):
    for name, text in texts.items():
        (folder / "rendered" / name).mkdir(parents=True, exist_ok=True)
        (folder / "rendered" / name / "99-roost-settings.conf").write_text(text)
    write_sets(folder)
    sets = [yaml.safe_load(path.read_text()) for path in folder.glob("rendered-sets/*")]
    return {one["roost::condor_files"]["99-roost-settings.conf"]: one["roost::hosts"] for one in sets}


def test_each_distinct_set_stands_once_until_no_host_has_it(tmp_path):
    assert sets_after(tmp_path, a="A = 1", b="A = 2", c="A = 1") == {"A = 1": ["a", "c"], "A = 2": ["b"]}
    assert sets_after(tmp_path, b="A = 1") == {"A = 1": ["a", "b", "c"]}


def test_hiera_interpolates_nothing(tmp_path):
    assert list(sets_after(tmp_path, a="A = %{facts.x}")) == ["A = %{literal('%')}{facts.x}"]
