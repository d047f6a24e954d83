"""The tables of pool.sqlite. Times are seconds since 1970. A BLOB is JSON, packed with zlib."""

TABLES = (
    """CREATE TABLE reports (  -- The files that have been taken in. Pruning leaves these rows, so none counts twice.
        name TEXT PRIMARY KEY,
        run_id TEXT
    )""",
    "CREATE INDEX reports_by_run ON reports (run_id)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time INTEGER NOT NULL,
        playbook TEXT NOT NULL,
        check_mode INTEGER NOT NULL,
        nodes INTEGER NOT NULL,
        repairs INTEGER NOT NULL,
        changes INTEGER NOT NULL
    )""",
    """CREATE TABLE latest (  -- What was last said about the pool as a whole.
        topic TEXT PRIMARY KEY,
        time INTEGER NOT NULL,
        said BLOB NOT NULL
    )""",
    """CREATE TABLE nodes (
        name TEXT PRIMARY KEY,
        status TEXT,  -- That of the last audit that tried it. NULL if only explain has told of it.
        tried_at INTEGER NOT NULL,
        problem TEXT,  -- Why that audit did not see it.
        seen_at INTEGER,
        report TEXT,  -- The file that has its last look.
        detail BLOB NOT NULL  -- The rest of a NodeRecord.
    )""",
    """CREATE TABLE jobs (  -- Those that ran at a node's last look.
        node TEXT PRIMARY KEY,
        listed TEXT NOT NULL,  -- Lines of: id slot schedd account.
        trees BLOB
    )""",
    """CREATE TABLE findings (  -- Those that stand.
        node TEXT NOT NULL,
        key TEXT NOT NULL,
        rule TEXT NOT NULL,
        weight TEXT NOT NULL,  -- Its severity, or waived.
        count INTEGER NOT NULL,  -- More than 1 for the remainder of a list that was cut, and 0 for what is in that.
        since INTEGER NOT NULL,
        seen_at INTEGER NOT NULL,
        presence TEXT NOT NULL CHECK (presence IN ('found', 'carried', 'unlisted')),
        finding TEXT NOT NULL,  -- JSON, as in the report.
        PRIMARY KEY (node, key)
    )""",
    """CREATE TABLE resolved (
        time INTEGER NOT NULL,
        node TEXT NOT NULL,
        key TEXT NOT NULL,
        rule TEXT NOT NULL,
        severity TEXT NOT NULL,
        summary TEXT NOT NULL,
        count INTEGER NOT NULL,
        since INTEGER NOT NULL
    )""",
    "CREATE INDEX resolved_by_node ON resolved (node)",
    """CREATE TABLE trend (  -- The standing findings and the nodes that were not seen, after each run.
        time INTEGER PRIMARY KEY,
        critical INTEGER NOT NULL,
        warning INTEGER NOT NULL,
        unseen INTEGER NOT NULL
    )""",
    """CREATE TABLE repairs (
        time INTEGER NOT NULL,
        node TEXT NOT NULL,
        key TEXT NOT NULL,
        action TEXT NOT NULL,
        account TEXT,
        job TEXT,
        cpu_seconds REAL,
        summary TEXT NOT NULL,
        proof TEXT,
        made_by TEXT NOT NULL CHECK (made_by IN ('playbook', 'node')),
        UNIQUE (time, node, key, action)
    )""",
    """CREATE TABLE repair_counts (  -- Pruning leaves these.
        day INTEGER NOT NULL,
        account TEXT NOT NULL,
        repairs INTEGER NOT NULL,
        PRIMARY KEY (day, account)
    )""",
    """CREATE TABLE orphans (  -- The CPU time that each group had when it was last counted.
        node TEXT NOT NULL,
        key TEXT NOT NULL,
        account TEXT NOT NULL,
        cpu_seconds REAL NOT NULL,
        seen_at INTEGER NOT NULL,
        is_gone INTEGER NOT NULL,
        cgroup TEXT,
        pids TEXT NOT NULL,  -- JSON.
        pid_count INTEGER NOT NULL,
        age_seconds REAL NOT NULL,
        PRIMARY KEY (node, key, account)
    )""",
    "CREATE INDEX standing_orphans ON orphans (node) WHERE NOT is_gone",
    """CREATE TABLE losses (  -- The CPU time that orphans have used: by hour in the last month, and by day before.
        time INTEGER NOT NULL,
        account TEXT NOT NULL,
        cpu_seconds REAL NOT NULL,
        PRIMARY KEY (time, account)
    )""",
    """CREATE TABLE changes (
        time INTEGER NOT NULL,
        playbook TEXT NOT NULL,
        change TEXT NOT NULL,
        node TEXT NOT NULL,
        PRIMARY KEY (time, playbook, change, node)
    ) WITHOUT ROWID""",
    """CREATE TABLE changed_nodes (  -- Pruning leaves these.
        time INTEGER NOT NULL,
        playbook TEXT NOT NULL,
        node TEXT NOT NULL,
        began INTEGER NOT NULL,
        PRIMARY KEY (time, playbook, node)
    ) WITHOUT ROWID""",
    """CREATE TABLE effects (  -- How jobs fared before and after the changes of a run. It is made anew from job_runs.
        time INTEGER NOT NULL,
        playbook TEXT NOT NULL,
        effect BLOB NOT NULL,
        PRIMARY KEY (time, playbook)
    )""",
    """CREATE TABLE stages (  -- Where each node was last seen in a rollout.
        node TEXT PRIMARY KEY,
        time INTEGER NOT NULL,
        stage TEXT NOT NULL,
        waiting TEXT,
        draining TEXT  -- JSON.
    )""",
    """CREATE TABLE exits (
        node TEXT NOT NULL,  -- Empty for copied logs.
        time INTEGER NOT NULL,
        job TEXT NOT NULL,
        slot TEXT NOT NULL,
        pid INTEGER,
        cause TEXT NOT NULL,
        schedd TEXT,
        account TEXT,
        asked_in INTEGER,  -- The last run that asked about its job.
        detail TEXT NOT NULL,  -- JSON, as in the report.
        UNIQUE (node, time, job, slot)
    )""",
    "CREATE INDEX exits_by_cause ON exits (cause, time, node)",
    """CREATE TABLE unlisted_exits (  -- The seconds in which a node has counted exits that it did not list.
        node TEXT NOT NULL,
        time INTEGER NOT NULL,
        cause TEXT NOT NULL,
        exits INTEGER NOT NULL,  -- Listed or not.
        PRIMARY KEY (node, time, cause)
    ) WITHOUT ROWID""",
    """CREATE TABLE schedd_runs (  -- The runs of the jobs that were asked about.
        schedd TEXT NOT NULL,
        job TEXT NOT NULL,
        started INTEGER NOT NULL,
        node TEXT NOT NULL,
        slot TEXT NOT NULL,
        ended INTEGER,
        cause TEXT NOT NULL,
        reason TEXT NOT NULL,
        has_exit INTEGER NOT NULL,
        asked_at INTEGER NOT NULL,
        PRIMARY KEY (schedd, job, started, node, slot)
    )""",
    """CREATE TABLE job_runs (  -- The pool's runs, as its schedds have told them.
        day INTEGER NOT NULL,
        schedd TEXT NOT NULL,
        node TEXT NOT NULL,
        account TEXT NOT NULL,
        cause TEXT NOT NULL,
        runs INTEGER NOT NULL,
        failed INTEGER NOT NULL,
        ends TEXT NOT NULL,  -- JSON: the second of the day in which each ended.
        PRIMARY KEY (day, schedd, node, account, cause)
    ) WITHOUT ROWID""",
    """CREATE TABLE job_hours (  -- The sums of job_runs. Pruning leaves these.
        hour INTEGER NOT NULL,
        schedd TEXT NOT NULL,
        runs INTEGER NOT NULL,
        failed INTEGER NOT NULL,
        PRIMARY KEY (hour, schedd)
    )""",
)
