"""Docker, with containers as HTCondor makes them."""

from _engine.system.deadline import Output

from constructed import EXECUTE


class FakeDocker:
    def __init__(self, node):
        self._node, self._containers, self.acts, self.refuses = node, {}, [], ()
        node.add(50, 1, 1, "/system.slice/docker.service", uid=0, name="dockerd")
        node.deadline.tools["docker"] = self

    def run(self, pid, started, starter, name=None, mounts=None):
        """Its first process has this pid, and the payload the next. Returns its cgroup."""
        container_id = f"{pid:064x}"
        cgroup = f"/system.slice/docker-{container_id}.scope"
        self._node.cgroup(cgroup, files={"memory.max": "67108864", "memory.current": "1048576"})
        self._node.add(pid, 1, started, cgroup, namespace_depth=1)
        self._node.add(pid + 1, pid, started + 1, cgroup, namespace_depth=1)
        name = name or f"HTCJob7_1_slot1_1_PID{starter}"
        self._containers[container_id] = (pid, f"{container_id} {name} {mounts or f'{EXECUTE}/dir_{starter}/tmp,/x'}")
        return cgroup

    def __call__(self, arguments, _):
        verb, processes = arguments[0], self._node.processes
        if verb in self.refuses:
            return Output(1, "", "the daemon is not answering")
        if verb == "ps":
            self._node.happen("docker ps")
            return "\n".join(row for pid, row in self._containers.values() if pid in processes)
        pid, _ = self._containers[arguments[-1]]
        self.acts.append((verb, pid))
        if pid in processes and (verb == "rm" or processes[pid].name != "deaf"):
            self._node.end(pid + 1)
            self._node.end(pid)
        self._node.happen(f"docker {verb}")
        return ""
