"""The guide to the site's maintenance, run as it is written."""

import re

import pytest

from lab import condor, playbooks, pool
from lab.host import CHECKOUT
from tools.stranger import Stranger


def follow_guide(node, tmp_path, title):
    """Its task file and its commands, as they are written."""
    section = (CHECKOUT / "docs/maintenance.md").read_text().partition(f"## {title}\n")[2].partition("\n## ")[0]
    user = Stranger(tmp_path, playbooks.NEWEST)
    user.install("tarball")
    (tmp_path / "inventory").write_text(user.inventory.read_text())
    (tmp_path / re.search(r"task_file=(\S+)", section)[1]).write_text(
        re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]
    )
    user.run("sh", "-ec", re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1])
    assert pool.takes_jobs(node)
    return playbooks.last_report(tmp_path / "roost-report")["hosts"][node.name]


def offer(node, package, script):
    """A repository on the node with a later release of the package, which runs the script when it is installed."""
    node.write("/srv/package/DEBIAN/postinst", f"#!/bin/sh\n{script}\n", "755")
    node.write(
        "/srv/package/DEBIAN/control",
        f"Package: {package}\nVersion: 99\nArchitecture: all\nMaintainer: lab\nDescription: x\n",
    )
    node.run(
        """
        mkdir /srv/repository; cd /srv/repository; dpkg-deb -b /srv/package new.deb
        { dpkg-deb -f new.deb; echo "Filename: ./new.deb"; echo "Size: $(stat -c %s new.deb)"; } > Packages
        echo "SHA256: $(sha256sum new.deb | cut -d' ' -f1)" >> Packages
        rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv/repository ./' > /etc/apt/sources.list
        """
    )


@pytest.mark.slow
def test_the_guides_upgrade_of_htcondor(own_node, tmp_path):
    """The lab has no later release for this node, so the package gives the programs a later number."""
    node = own_node(files={"/etc/condor/config.d/50-site": "BASE_CGROUP =\n"})
    programs = "$(grep -rlF 23.9.6 /usr/lib/libcondor* /usr/sbin /usr/bin)"
    offer(node, "minicondor", f"sed -i 's/23[.]9[.]6/23.9.7/g; s/so[.]23[.]9[.]7/so.23.9.6/g' {programs}")
    playbooks.run("harden")
    proof = "grep fingerprint /var/lib/roost/ledger.json"
    before = node.run(proof)
    part = follow_guide(node, tmp_path, "An upgrade of HTCondor")
    assert (part["node"]["condor_version"], "restart HTCondor" in part["rollout"]["steps"]) == ("23.9.7", True)
    assert ("23.9.7" in node.run("condor_status -af CondorVersion"), node.run(proof) != before) == (True, True)
    assert condor.start_job(node).finish() == 0


@pytest.mark.vm
def test_the_guides_kernel_update(own_node, tmp_path):
    """The package installs the running kernel under a later number."""
    node = own_node(vm=True, grub=True)
    copy = 'for file in vmlinuz initrd.img; do cp "/boot/$file-$(uname -r)" /boot/$file-99; done; update-grub'
    offer(node, "linux-image-cloud-amd64", copy)
    part = follow_guide(node, tmp_path, "A kernel update")
    assert part["rollout"]["steps"][-3:] == ["reboot", "reopen", "verified"]
    assert "vmlinuz-99" in node.run("cat /proc/cmdline")
    assert condor.start_job(node).finish() == 0
