import subprocess
import sys


def test_the_demo_tells_its_story_in_two_screens(tmp_path):
    argv = [sys.executable, "-m", "lab", "demo", "--report-dir", str(tmp_path)]
    lines = subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    story = ["A container cannot show", "orphan-process", "starter-died", "Repaired", "still runs", "Changed"]
    story += ["(1 clean)", "finished with exit code 0"]
    places = [next(index for index, line in enumerate(lines) if words in line) for words in story]
    assert (places, len(lines) <= 60) == (sorted(places), True)
