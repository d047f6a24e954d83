---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: >-
        The first release. It has the playbooks audit, repair, harden, rollout, revert and explain, and the roles
        systemd_delegation, cgroup_v2, condor_settings, pid_namespaces, job_escapes, signal_fence, signal_audit and
        watch.
  0.2.0:
    release_date: "2026-12-29"
    changes:
      release_summary: >-
        Every act that could cost a job now goes through a gate that fails closed. The collector can be the inventory.
      major_changes:
        - The playbook merge joins the reports of several runs or slices.
        - A setting is installed only if five probe jobs end the same way with it as without.
        - >-
          explain calls a run a success only if its logs show that to the end. It knows failed transfers, holds, lost
          shadows, killed services, syslog and job event logs. With roost_pool it gives the pool's failure rates.
        - >-
          A rollout waits for real jobs on each changed node, and takes the change back if they fail. It can carry the
          site's own tasks, has bounds for inventory groups, and shows its progress, as does the playbook progress.
        - The page shows the whole pool over time, from a state that is kept beside the reports. So do two CSV files.
        - >-
          Of a command line, only the program, the names of options and plain paths are shown. roost_whole_commands
          shows all of it.
      minor_changes:
        - The role watch publishes counters of repairs, and comes with a Grafana dashboard.
        - Every playbook takes roost_hosts. Each role and each kind of repair has a tag.
        - A role warns of what it declines, of what is pending, and of each setting that goes.
        - A run with nothing to do makes one round trip to each node.
        - A mistyped variable or exempt account stops a playbook before any change.
        - Lengths of time can be written as 10m or 2d.
        - roost_render_only also writes each distinct set of files once, for Hiera.
        - The report and the metrics show the release of each node's roost, and roost --version does too.
        - >-
          New rules are service-down, startd-down, startd-keeps-dying, stop-cuts-shutdown-short, unit-costs-jobs,
          slot-user-unused, command-outdated and jobs-failing. pid-namespaces-off is now info.
        - Advice to upgrade HTCondor names one LTS release.
        - A rollout closes a node through WithinResourceLimits where it can, and refuses to run in slices.
        - The script that the startd runs for the role watch is now /usr/local/bin/roost-publish.
      bugfixes:
        - >-
          PID namespaces hide a failure to start on HTCondor 25.14.1, so harden takes them back there. To keep them,
          set roost_pid_namespaces_enabled to true.
        - repair no longer ends the job of a starter that it does not recognise, or a process of root's.
        - The startd is not reconfigured while its files have a mistake, or a change that could evict jobs.
        - harden and rollout work with the starter of HTCondor 23.0, which cannot give a probe job a cgroup.
        - On cgroup v1, a job that systemd has moved in one hierarchy is found, and can be put back.
        - grubby no longer overwrites GRUB_CMDLINE_LINUX_DEFAULT, and revert gives the boot entries back unchanged.
        - The role watch works under SELinux.
        - The remedies for the optional roles name the variable without which harden would leave them alone.
        - Accounts named after slots, SINGULARITY_JOB and backfill raise no false alarm.
        - rollout works on ansible-core 2.16 to 2.18.
    plugins:
      inventory:
        - name: collector
          description: The execute nodes that an HTCondor collector knows
          namespace: null
  0.3.0:
    release_date: "2026-12-31"
    changes:
      release_summary: >-
        A default run activates only the collection's own changes, and changes nothing that a job could notice.
        The collection is right on HTCondor's LTS releases and with real Docker. A rollout can be left alone, the page
        shows whether it has helped, and a new role names the sender of each signal that kills a job. A node can be closed
        by hand, and a black hole stops itself. Each summary is short, and has commands to paste.
      breaking_changes:
        - >-
          The summary in the terminal is shorter and has a new layout. Give -v for info findings and all evidence. A
          script that reads the terminal should read report.json.
        - >-
          Job cgroups, delegation, the move to cgroup v2 and the repair of missing controllers are declined where they
          would start a limit that is not in force. To have them as before, set roost_accept_limits to true. What is
          installed stays.
        - >-
          harden leaves a site's USE_PROCESS_GROUPS = false. To override it as before, add USE_PROCESS_GROUPS with the
          value true to roost_condor_settings_extra. Where an earlier release has overridden it, that stays.
        - >-
          PID namespaces are installed only with roost_pid_namespaces_enabled set to true, so set that for new nodes
          that should have them. Those that are installed stay. To remove them, run revert with
          roost_revert_roles=pid_namespaces.
        - >-
          A variable that is not given leaves what an earlier run has set. To remove a setting, give it the value
          absent where you used to delete its line. To clear a stored list, give an empty one. To turn off the timer's
          repairs, set roost_watch_repair to false.
        - >-
          A reconfig or a reload stays pending while an edit of the site's waits, unless the node is closed and empty.
          A rollout cannot close such a node. Run condor_reconfig or systemctl daemon-reload after your own edits.
        - >-
          An empty safeguard or roost_hosts is an error, and so is any wrong option, in every playbook. Leave the
          variable out, or give an empty list.
        - >-
          A name such as roost_exempt or roost_dry_run stops a run that acts, and other unknown ``roost_`` names warn.
          Rename a variable of the site's own that is flagged.
        - A near miss of an exempt unit or cgroup stops a repair, also the timer's. Correct it, or list both.
        - >-
          The exemptions that the role watch has stored also bind repair and the modules. To drop one, run harden with
          that role on and the shorter list.
        - A repair that was tried and failed makes the module and the playbook fail. Expect exit status 2 in pipelines.
        - >-
          explain gives unknown for a job id that no log has, and for an exit code that passes on a fatal signal, such
          as 143. A removal by a policy is a warning. Check whether roost_fail_on should still trip on those.
        - >-
          With the collector as the inventory, explain asks the pool's schedds without roost_pool. To keep it from that,
          give an empty roost_pool.
        - >-
          repair now also ends the Docker containers that HTCondor has left, and the daemons that jobs left in
          condor.service on 23.0. Run audit first. To keep the containers, exempt docker.service.
        - >-
          The roles write no setting in a config.d that other nodes may read. Keep config.d on the node and list the
          shared folder before it in LOCAL_CONFIG_DIR, or use roost_render_only.
        - >-
          A rollout closes a node with 99-roost-zz-closed-HOST.conf, so let Puppet ignore ``99-roost-*.conf``. A rollout that
          is under way finishes as usual.
        - >-
          explain reads a copied log as UTF-8, or as a saved mail with its headers. A file in another encoding makes the
          host unknown, and is named. Convert it with iconv -f UTF-16 -t UTF-8, or save the whole mail as .eml.
        - >-
          The modules rollout_plan and rollout_step are private, since a direct call could strip a node of its hardening.
          Run the playbook roost.htcondor.rollout instead, with roost_rollout_one_pass for one step at a time.
        - >-
          A rollout remembers its purpose. A run that lacks the site's tasks or a variable of an unfinished rollout leaves
          those nodes as they are, and fails. Give the variables that it names, or roost_rollout_clear to go without a
          setting. To finish a rollout that an earlier release began, give the variables that it had.
        - >-
          A rollout fails while another run has one of its nodes. Expect exit status 2 where runs overlap, as from cron.
        - >-
          A rollout fails while a node that it had is missing from the inventory, and while one that it has changed cannot be
          read or has stopped taking jobs. Keep roost_report_dir from run to run. Bring the node back, or retire it with a
          waiver for left-the-collector.
        - >-
          The soak excuses no account, and roost_rollout_soak_jobs is a least number, so a canary soaks for longer. To
          bound that, set roost_rollout_soak_timeout.
        - >-
          progress lists a node that the rollout never had as "not enlisted", and no longer as done. A script that waits for
          the end should look for nodes in the other stages.
        - >-
          The first run turns pool.sqlite into format 2, which 0.2.0 refuses. Upgrade all controllers that share a
          roost_report_dir together. Adapt your own queries of that file.
        - A run that reads no node prunes nothing. Give roost_prune_older_than to an audit.
      major_changes:
        - >-
          The playbooks close and open, and the commands of roost with those names, take a node out of service with a
          reason, and back. They evict nothing.
        - >-
          With roost_watch_quarantine, a node stops taking the jobs of accounts whose jobs it fails, and comes back by
          itself. If you had put RoostCritical into START, use this in its place.
        - >-
          The role signal_recorder records who sent each signal that kills a process of a job. explain names that
          sender with its unit or job, and groups a pool's deaths by it. Its new causes are killed-by-another-job,
          killed-by-htcondor, killed-by-kernel, resource-limit and crashed.
        - Docker jobs have their processes, root pid, cgroup and memory in the audit and in the command roost.
        - >-
          The pool's state keeps the runs and failures of jobs by day, node, account and cause, and compares them before
          and after each run that has changed nodes. It takes in the repairs of the timer of watch.
        - >-
          explain decides how a run ended from its milestones and from HTCondor's own records. Lines that it does not
          know are notes, so healthy jobs on 23.0 and 24.0 are no longer unknown.
        - >-
          The rollout is a state machine that each node enforces, so a stale or repeated step changes nothing. A node is done
          only if its startd takes jobs and it has had all that the rollout is for.
        - >-
          One judge decides the soak, jobs-failing, the outcomes and the leads of explain. It compares each account with
          itself, and counts a quick exit with an error where that account's jobs did not use to end so.
      minor_changes:
        - Advice in the terminal is a whole command, with the run's inventory and the nodes that need it.
        - A finding that follows from another one says so, and a missing memory limit has the remedy of its cause.
        - The manual has examples, a page from symptoms to commands, a glossary, and a site with the reference of modules.
        - The role watch also runs the service roost-guard, with which a soaking node closes itself when a change harms jobs.
        - >-
          New rules are mount-hung, scratch-left, closed-by-hand, closed-for-rollout and quarantined. An orphan or a
          suspect says which GPU it holds.
        - audit, progress and rollout name a node that the report's folder knows and that has left the collector.
        - A rollout that waits asks only the nodes that are under way, and prints only what has changed.
        - The role signal_fence ships its compiled program, so the controller needs no clang.
        - A role that is off says so where a playbook or a tag names it.
        - The summary lists what was kept from an earlier run, and the remedy of each refusal.
        - An exempt cgroup can be written with /sys/fs/cgroup, as a relative path, or as /proc/PID/cgroup has it.
        - The role watch counts job ends by cause, as roost_job_ends_total, and its dashboard shows them.
        - >-
          The page shows the failure rate before and after each rollout, what is new and resolved, why a rollout's nodes
          wait, what explain could not see, and core-hours by calendar week.
        - An exemption that matches nothing is named. The report's exemptions include units and cgroups.
        - A playbook that acts first checks that its report can be written.
        - explain reads a ShadowLog or a startd_history alone, and finds one job at about the speed of grep.
        - roost_timeout bounds the collector too. The inventory plugin has a timeout, and takes a list of collectors.
        - >-
          Six more faults of HTCondor are known. The advice is 25.0.11, beside the release of the site's own LTS series
          that ends the fault.
        - Job accounts are also learned from running jobs and the startd's history. The rule job-accounts-unknown is new.
        - The lab has real Docker, and can take a site's own HTCondor through ROOST_LAB_HTCONDOR.
        - explain reads the base64 parts and the attachments of a saved mail.
        - A finding has its remedy as data, in fix. A role returns the kinds of its changes, in change_kinds.
        - The role watch writes every setting into watch.json, so its first run after the upgrade changes that file.
      bugfixes:
        - A rollout that has no checkpoint to go back to keeps the node's settings. It used to remove all hardening.
        - roost_rollout_clear no longer verifies a node on which HTCondor is stopped.
        - With roost_rollout_on_timeout=reopen, a run closes each node once, and ends.
        - A job that moves itself out of its cgroup halts no rollout. The soak counts good jobs on 23.0, on 24.0 and in Docker.
        - Closing a node gives no waiting job a false start on a claim that the schedd reuses.
        - The lead of a clean-up by account needs a baseline, and the right order of its two events.
        - A daemon-reload, a reload of logind or a reconfig no longer activates the site's unread edits beside a job.
        - No reconfig takes the GPUs from running backfill jobs, on the releases of HTCondor that have that fault.
        - A reconfig counts as done only once the startd has read the files, however long its tests of Docker take.
        - On systemd 252, a drop-in that has not been loaded is still pending in the next run.
        - Process names, ExecStop, the site's commands and their output, and logged module arguments hide their secrets.
        - >-
          The page's commands have the inventory and the nodes of the row that leads to them. Its search matches an
          account exactly and tells schedds apart. Back keeps the place, print has dates, and a phone needs no swipe.
        - A failed docker create or pull is a failed start. A failure outranks a removal in the same second.
        - A site's DEBUG_TIME_FORMAT is read together with D_SUB_SECOND.
        - >-
          Each node is compared with its own last result, also after explain or --limit. A finding is resolved only by
          a run that could have seen it, and the report lists those that still stand.
        - An audit no longer erases a failed harden, a refusal or an orphan that could not be ended.
        - Lost core-hours are no longer counted twice, and pruning keeps the repairs of past weeks in accounts.csv.
        - merge keeps the outcomes, repairs, changes and exits of all reports, and orders results by the nodes' clocks.
        - A wrong clock of the controller neither freezes the pool's state nor prunes it. A reader of it blocks no run.
        - What check mode would leave pending is marked as predicted.
        - >-
          The pool's queries work with the bindings of 24.0, 25.0 and the newest release. A spooled job no longer cuts
          a history short, and a history that does not reach says so.
        - >-
          A refused activation, an eviction on 23.0, a removal during the input's transfer and an interactive job no
          longer count as failures.
        - repair spares the job of a starter that was moved into a job's cgroup.
        - repair mends a blocked cgroup beside the slot's running job. One that HTCondor clears itself is no finding.
        - An orphan that keeps forking is ended whatever else is exempt, and removing many cgroups takes linear time.
        - A job's sub-cgroup with the name of a control file, such as pids.max, no longer makes the node unknown.
        - On a busy node, the probe no longer says that HTCondor ends a job's daemon where it does not.
        - Where nodes share config.d, a rollout closes and opens one alone. A node that takes no jobs is not verified.
