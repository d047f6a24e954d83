from lab import condor, incidents, lifecycle, memo

SITE = {"/etc/condor/config.d/50-site": "CGROUP_MEMORY_LIMIT_POLICY = soft\nBASE_CGROUP =\n", **incidents.NO_DELEGATION}

for image in ("trixie", "forky"):
    node = lifecycle.start(image, lifecycle.Spec(image, files=SITE))
    memo.keep(f"job-{image}", condor.start_job(node))
    memo.keep(f"files-{image}", memo.files_of(node))
