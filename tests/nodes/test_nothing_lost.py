"""An audit writes nothing, and a change loses nothing."""

import pytest

from lab import condor, engine, incidents, memo, playbooks
from lab.engine import findings

SITE = {"/etc/condor/config.d/50-site": "BASE_CGROUP =\n", **incidents.NO_DELEGATION}
ALL_ROLES = {"job_accounts": ["alice"], "job_escapes_enabled": True, "watch_enabled": True}
OURS = "/etc/condor/config.d/99-roost-settings.conf"
# The daemons write their logs and locks, and ssh its login records, whether there is an audit or not.
FILES = r"""
find / /run /tmp /dev/shm -xdev \( -path /var/log -o -path '/var/lib/condor/*' -o -path /var/spool/condor \
    -o -path '/run/*condor' -o -path /run/systemd -o -path /run/log -o -path /run/utmp -o -path /tmp/condorLocks \
    -o -path /var/cache/lab-bytecode -o -path /var/lib/wtmpdb -o -path /var/lib/lastlog \) -prune \
    -o -type d -printf '%p\n' -o -printf '%p %s %T@ %m\n' | sort -u
"""
UNITS = "systemctl list-units --plain --no-legend --state=active --type=service,socket,timer,mount | cut -d ' ' -f 1"


@pytest.mark.parametrize("image", ["trixie", "forky"])
def test_an_audit_leaves_files_and_units_as_they_were(own_node, image):
    node = own_node(image=image)
    live = condor.start_job(node)
    incidents.orphan(node)
    assert not playbooks.module(node, "job_exit_info")["failed"]  # Ansible and the lab make their own folders once.
    node.run("systemctl stop systemd-logind-varlink.socket || true; systemctl stop systemd-logind")
    node.run("rm -f /etc/condor/known_hosts")
    files, units = node.run(FILES).splitlines(), node.run(UNITS)
    assert findings(playbooks.run("audit").host(node), "orphan-process")
    assert {line for line in set(node.run(FILES).splitlines()) ^ set(files) if "bytecode" not in line} == set()
    assert (node.run(UNITS), "systemd-logind.service" in units) == (units, False)
    assert live.finish() == 0


def test_revert_without_the_ledger(own_node):
    node = own_node(files=SITE)
    node.run("echo guest > /etc/cron.deny")
    before = memo.files_of(node)
    playbooks.run("harden", **ALL_ROLES)
    node.run("grep -x alice /etc/cron.deny; rm -r /var/lib/roost")
    assert len(findings(playbooks.run("revert").host(node), "ledger-lost")) == 4
    assert memo.files_of(node) == before


@pytest.mark.parametrize("folder", ["/etc/condor/config.d", "/var/lib/roost"])
def test_a_full_disk_records_nothing_that_was_not_written(own_node, folder):
    node = own_node(files=SITE)
    node.run(
        f"mkdir -p {folder}; cp -a {folder} /run/kept; mount -t tmpfs -o size=64k full {folder}\n"
        f"cp -a /run/kept/. {folder}; cat /dev/zero > {folder}/filler~ || true"
    )
    assert "No space left" in playbooks.module(node, "condor_settings")["msg"]
    assert (findings(engine.audit(node), "managed-file-changed"), node.succeeds(f"test -e {OURS}")) == ([], False)
    node.run(f"rm {folder}/filler~")
    assert playbooks.module(node, "condor_settings")["changes"] == [f"create {OURS}"]


def test_an_edited_file_keeps_its_attributes_and_acl(node):
    acl = "0200000001000600ffffffff02000400eb03000004000400ffffffff10000400ffffffff20000000ffffffff"
    wanted = {"user.site": b"puppet".hex(), "system.posix_acl_access": acl}
    each = f"import os\nfor name, value in {wanted!r}.items():\n"
    node.run("python3 -", f"{each} os.setxattr('/etc/at.deny', name, bytes.fromhex(value))")
    owner = node.run("stat -c '%a %U %G' /etc/at.deny")
    for name, options in (("job_escapes", {"job_accounts": ["alice"]}), ("role_revert", {})):
        assert "edit /etc/at.deny" in playbooks.module(node, name, options)["changes"]
        kept = node.run("python3 -", f"{each} print(os.getxattr('/etc/at.deny', name).hex())").split()
        assert (kept, node.run("stat -c '%a %U %G' /etc/at.deny")) == (list(wanted.values()), owner)
