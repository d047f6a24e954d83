from lab import memo


def test_files_and_kernel_are_as_they_were(host, node):
    records = host.check_output("ls /var/lib/roost; rm -r /var/lib/roost").split()
    assert records == ["counters.json", "repairs.jsonl", "signals.jsonl"]
    assert memo.files_of(node) == memo.recall("files")
    assert host.check_output("auditctl -l") == "-a always,exit -F arch=b64 -S swapon -F key=site"
    node.wait_until("! bpftool prog show name roost_fence && ! bpftool prog show name roost_sent")
