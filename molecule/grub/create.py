from lab import lifecycle, memo

node = lifecycle.start("grub", lifecycle.Spec(vm=True, cgroup_v1=True, grub=True, arguments="cgroup_disable=pids,rdma"))
node.run(
    """
    printf '%s\\n' "GRUB_CMDLINE_LINUX_DEFAULT='site.note=\\"a b\\"'" >> /etc/default/grub
    update-grub
    echo 'cgroup /mnt/cpuset cgroup cpuset,noauto 0 0' >> /etc/fstab
    """
)
memo.keep("files", memo.files_of(node))
memo.keep("arguments", node.run("cat /proc/cmdline").split())
