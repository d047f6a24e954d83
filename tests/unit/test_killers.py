"""Deaths by sender, over the pool."""

from tools.fleet import explained
from tools.folder import Folder
from tools.stranger import check_schema

PKILL = "pkill in epilogue.service"


def killer(name, count):
    return {"killer": name, "count": count, "remedy": f"Correct {name}.", "fix": {"by": "administrator"}}


def test_the_terminal_and_the_page_add_up_the_nodes(tmp_path):
    folder = Folder(tmp_path / "pool")
    hosts = {f"wn{number}": explained([], killers=[killer(PKILL, 3)]) for number in range(1, 9)}
    hosts["wn9"] = explained([], killers=[killer("sh in cron", 1), killer(PKILL, 7)])
    folder.run("explain", hosts)
    check_schema(folder.report)
    assert f"  31 jobs on 9 nodes were killed by {PKILL}: wn[1-9]\n    Correct {PKILL}.\n  1 job on" in folder.terminal

    # Neither the same window again, nor a question about one job, adds to it.
    folder.run("explain", {"wn9": hosts["wn9"]})
    folder.run("explain", {"wn1": explained([], job="7.0", killers=[killer(PKILL, 1)])})
    rows = [(row["killer"], row["count"], row["nodes"]["short"]) for row in folder.page["killers"]["rows"]]
    assert rows == [(PKILL, 31, "wn[1-9]"), ("sh in cron", 1, "wn9")]
