"""Says why jobs died, from the logs of HTCondor, the kernel, systemd-oomd, auditd and the repairs."""
