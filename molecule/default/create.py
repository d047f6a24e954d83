from lab import condor, incidents, lifecycle, memo

node = lifecycle.start("wn001", lifecycle.Spec())
memo.keep("jobs", (condor.start_job(node, incidents.DAEMON), incidents.orphan(node)))
memo.keep("files", memo.files_of(node))
