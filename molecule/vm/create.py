from lab import condor, incidents, lifecycle, memo

SITE_RULE = "-a always,exit -F arch=b64 -S swapon -F key=site"

node = lifecycle.start("vm", lifecycle.Spec(vm=True, files=incidents.NO_DELEGATION))
node.run(f"auditctl {SITE_RULE}")
memo.keep("job", condor.start_job(node, incidents.DAEMON))
memo.keep("files", memo.files_of(node))
