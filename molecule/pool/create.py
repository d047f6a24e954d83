from lab import condor, incidents, lifecycle, memo, pool

# It ends only when its node has been closed for a while, so the rollout has to wait for it.
OUTLASTS_CLOSING = (
    "mv where.new where; until ls /etc/condor/config.d/99-roost-zz-closed*; do sleep 0.2; done; sleep 5; exit 0"
)
STREAM = """
executable = /bin/sleep
arguments = 4
transfer_executable = false
should_transfer_files = yes
request_memory = 64
max_materialize = 2
queue 1000
"""

faulty = lifecycle.Spec(files=incidents.NO_DELEGATION)
manager, nodes = pool.start_pool("manager", {"wn1": faulty, "wn2": faulty, "wn3": faulty, "wn4": lifecycle.Spec()})
for node in nodes:
    pool.watch_door(node)
queued = [condor.submit(node, "" if node.name == "wn4" else OUTLASTS_CLOSING, schedd=manager) for node in nodes]
memo.keep("jobs", [condor.await_start(node, *job, manager) for node, job in zip(nodes, queued, strict=True)])
memo.keep("masters", {node.name: pool.master_pid(node) for node in (manager, *nodes)})
memo.keep("stream", condor.queue(manager, STREAM))
