// SPDX-License-Identifier: GPL-2.0-or-later
// Notes who sends a signal, and hands the note to the recorder if the process dies of it. It changes nothing.
//
// It needs no headers, and one object loads on any kernel with BTF from 5.15 on. 'make objects' compiles it.

#define SECTION(name) __attribute__((section(name), used))
#define RELOCATED __attribute__((preserve_access_index))
#define INLINE static inline __attribute__((always_inline))
// After a call the verifier forgets which way the function went, so its work does not multiply.
#define CALLED static __attribute__((noinline))
#define READ(into, from) probe_read_kernel(&(into), sizeof(into), &(from))
#define READ_TEXT(into, from) probe_read_kernel_str(into, sizeof(into), from)
#define EXISTS(field) __builtin_preserve_field_info(field, 2)
#define MAP(name, kind, size, key_type, value_type) \
	struct { int (*type)[kind]; int (*max_entries)[size]; key_type *key; value_type *value; } name SECTION(".maps")
#define BIT(signal) (1ULL << ((signal) - 1))
#define SECOND 1000000000ULL

typedef unsigned int u32;
typedef unsigned long long u64;

// Of the kernel's types, only the fields that are read. The loader finds their offsets.
struct upid { int nr; void *ns; };
struct pid { u32 level; struct upid numbers[1]; } RELOCATED;
struct cred { struct { u32 val; } uid; } RELOCATED;
struct qstr { const char *name; } RELOCATED;
struct dentry { struct qstr d_name; } RELOCATED;
struct path { struct dentry *dentry; } RELOCATED;
struct file { struct path f_path; } RELOCATED;
struct mm_struct { struct file *exe_file; } RELOCATED;
struct kernfs_node { const char *name; u64 id; } RELOCATED;
struct cgroup_root { int hierarchy_id; } RELOCATED;
struct cgroup_subsys_state { struct cgroup *cgroup; struct cgroup_subsys_state *parent; } RELOCATED;
struct cgroup { struct cgroup_subsys_state self; int level; struct kernfs_node *kn; struct cgroup_root *root; } RELOCATED;
struct css_set { struct cgroup_subsys_state *subsys[1]; struct cgroup *dfl_cgrp; } RELOCATED;
enum cgroup_subsys_id { memory_cgrp_id };
struct rlimit { u64 rlim_max; } RELOCATED;
struct task_cputime_atomic { struct { long long counter; } utime, stime; } RELOCATED;
struct thread_group_cputimer { struct task_cputime_atomic cputime_atomic; } RELOCATED;
struct signal_struct {
	struct { int counter; } live;
	int group_exit_code;
	struct thread_group_cputimer cputimer;
	struct rlimit rlim[1];
	struct mm_struct *oom_mm;
} RELOCATED;
struct k_sigaction { struct sigaction { void *sa_handler; } sa; } RELOCATED;
struct sighand_struct { struct k_sigaction action[1]; } RELOCATED;
struct kernel_siginfo { int si_code; } RELOCATED;
struct task_struct {
	u32 flags;
	int pid, tgid, exit_state, exit_code;
	u64 start_boottime;
	char comm[16];
	struct task_struct *real_parent, *group_leader;
	const struct cred *real_cred;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct css_set *cgroups;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
} RELOCATED;
struct pt_regs___x86 { unsigned long di, bx, ip; } RELOCATED;
struct pt_regs___arm64 { u64 orig_x0; } RELOCATED;
struct pt_regs___ppc64 { unsigned long orig_gpr3; } RELOCATED;

enum { MAP_PERCPU_ARRAY = 6, MAP_LRU_HASH = 9, MAP_RING = 27, NO_EXIST = 1 };
enum { SIGHUP = 1, SIGINT = 2, SIGQUIT = 3, SIGKILL = 9, SIGUSR1 = 10, SIGUSR2 = 12, SIGTERM = 15, SIGCHLD = 17 };
enum { SIGCONT = 18, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGXCPU, SIGWINCH = 28, LAST_SIGNAL = 64 };
enum { SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6, SEND_SIG_NOINFO = 0, SEND_SIG_PRIV = 1 };
enum { TRACE_SIGNAL_IGNORED = 1, TRACE_SIGNAL_ALREADY_PENDING, TRACE_SIGNAL_OVERFLOW_FAIL };
enum { PF_EXITING = 4, CORE_DUMPED = 0x80, RLIMIT_CPU = 0, X86_USER32_CS = 0x23 };

#define NEVER_FATAL \
	(BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGURG) | BIT(SIGWINCH))
// Programs catch these to tidy up, and then pass them on, raise them again, or exit with 128 plus their number.
#define REQUESTS_TO_END \
	(BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGTERM) | BIT(SIGXCPU))
#define TIME_TO_TIDY_UP (60 * SECOND)

static void *(*const map_lookup_elem)(void *map, const void *key) = (void *)1;
static long (*const map_update_elem)(void *map, const void *key, const void *value, u64 flags) = (void *)2;
static long (*const map_delete_elem)(void *map, const void *key) = (void *)3;
static long (*const probe_read_kernel)(void *into, u32 size, const void *from) = (void *)113;
static long (*const probe_read_kernel_str)(void *into, u32 size, const void *from) = (void *)115;
static u64 (*const ktime_get_boot_ns)(void) = (void *)125;
static long (*const ringbuf_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static struct task_struct *(*const get_current_task_btf)(void) = (void *)158;
static void *(*const task_pt_regs)(struct task_struct *task) = (void *)175;

// From here to struct drops, recorder/notes.py has the same layout and the same numbers.
enum { PARENTS = 6, CGROUP_LEVELS = 6, CGROUP_NAME = 96, FARTHEST = 32 };
enum how { TO_PROCESS, TO_GROUP, TO_ALL, TO_CGROUP, BY_EXIT, BY_KERNEL, FOR_MEMORY, FOR_CPU_TIME };
// Each job has a quota for each, so what it does to itself cannot hide what others do to it.
enum share { FIRST_PROCESS, BY_ITSELF, BY_ITS_STARTER, BY_OTHERS };
enum { BURST = 32, INTERVAL = SECOND };

struct place {
	u64 job;  // When its starter began or, without one, its cgroup's id.
	u32 starter, depth;
};

struct process {
	struct place place;
	u64 started, namespace;
	u32 pid, ppid, uid, namespace_level;
	char name[16], program[64], parents[PARENTS][16], cgroup[CGROUP_LEVELS][CGROUP_NAME];
};

struct origin {
	u64 sent;
	u32 how, unused;
	struct process sender;
};

struct note {
	u64 died;
	u32 signal, share, is_certain, was_caught;
	char passed_on_by[16];
	struct process victim;
	struct origin origin;
};

struct drops {
	u64 first, last, count;
	struct process victim;
};

struct identity { u64 started, pid; };
struct quota { u64 job, share; };

MAP(roost_notes, MAP_LRU_HASH, 8192, struct identity, struct note);
MAP(roost_quotas, MAP_LRU_HASH, 16384, struct quota, u64);
MAP(roost_drops, MAP_LRU_HASH, 2048, u64, struct drops);
// Neither fits on the stack. An interrupt can send a signal in the middle of an exit, so they are apart.
MAP(roost_new_note, MAP_PERCPU_ARRAY, 1, u32, struct note);
MAP(roost_new_drops, MAP_PERCPU_ARRAY, 1, u32, struct drops);
struct { int (*type)[MAP_RING]; int (*max_entries)[1 << 23]; } roost_deaths SECTION(".maps");

INLINE struct identity identity_of(struct task_struct *task)
{
	return (struct identity){ task->group_leader->start_boottime, task->tgid };
}

// A pilot has a condor_starter of its own, but not as root.
INLINE int is_starter(struct task_struct *task)
{
	const u64 condor_s = 0x735f726f646e6f63, tarter = 0x726574726174, seven_bytes = (1ULL << 56) - 1;
	u64 *name = (u64 *)task->comm;

	return name[0] == condor_s && (name[1] & seven_bytes) == tarter && task->real_cred->uid.val == 0;
}

// With cgroup v1, the memory controller's hierarchy has both the jobs and the units.
INLINE struct cgroup *cgroup_of(struct task_struct *task)
{
	struct cgroup_subsys_state **states = task->cgroups->subsys;
	struct cgroup *memory = states[__builtin_preserve_enum_value(*(enum cgroup_subsys_id *)memory_cgrp_id, 1)]->cgroup;

	if (memory->root->hierarchy_id)
		return memory;
	return task->cgroups->dfl_cgrp;
}

// A starter's helpers have its name, so the last in a row counts.
CALLED void locate(struct task_struct *task, struct place *place)
{
	struct task_struct *one = task->group_leader;

	*place = (struct place){};
	for (u32 depth = 0; depth < FARTHEST && one->tgid > 1; depth++) {
		if (is_starter(one))
			*place = (struct place){ one->start_boottime, one->tgid, depth };
		else if (place->starter)
			break;
		one = one->real_parent->group_leader;
	}
	if (!place->starter)
		place->job = cgroup_of(task)->kn->id;
}

CALLED void name_cgroup(struct task_struct *task, struct process *process)
{
	struct cgroup *cgroup = cgroup_of(task);

	for (int level = 0; level < CGROUP_LEVELS; level++)
		process->cgroup[level][0] = 0;
	for (int step = 0; step < FARTHEST; step++) {
		u64 index = cgroup->level - 1L;

		if (index == -1ULL)
			break;
		asm volatile("" : "+r"(index));  // The verifier has to see the very register that was compared.
		if (index < CGROUP_LEVELS)
			READ_TEXT(process->cgroup[index], cgroup->kn->name);
		cgroup = cgroup->self.parent->cgroup;
	}
}

// Its pid in its own PID namespace, and that namespace.
INLINE struct upid innermost(struct task_struct *task)
{
	struct pid *pid = 0;
	struct upid *numbers, own = {};

	READ(pid, task->thread_pid);
	numbers = pid->numbers;
	READ(own, numbers[task->thread_pid->level]);
	return own;
}

// All but its place. Arguments and the environment are never read.
CALLED void describe(struct task_struct *task, struct process *process)
{
	struct task_struct *leader = task->group_leader, *parent = leader;

	process->started = leader->start_boottime;
	process->pid = task->tgid;
	process->ppid = leader->real_parent->tgid;
	process->uid = task->real_cred->uid.val;
	process->namespace = (u64)innermost(task).ns;
	process->namespace_level = task->thread_pid->level;
	READ_TEXT(process->name, leader->comm);
	READ_TEXT(process->program, task->mm->exe_file->f_path.dentry->d_name.name);
	for (int number = 0; number < PARENTS; number++) {
		parent = parent->real_parent->group_leader;
		process->parents[number][0] = 0;
		if (parent->tgid)
			READ_TEXT(process->parents[number], parent->comm);
	}
	name_cgroup(task, process);
}

// The first argument of the system call that is running: the pid for kill, or a descriptor for pidfd_send_signal.
INLINE int first_argument(struct task_struct *task)
{
	void *registers = task_pt_regs(task);
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___ppc64 *ppc64 = registers;
	unsigned short segment = 0;
	u64 argument = 1;

	if (EXISTS(x86->di)) {
		// The code segment follows ip. Its own field has changed its type over the releases.
		probe_read_kernel(&segment, sizeof(segment), &x86->ip + 1);
		if (segment == X86_USER32_CS)
			READ(argument, x86->bx);
		else
			READ(argument, x86->di);
	} else if (EXISTS(arm64->orig_x0)) {
		READ(argument, arm64->orig_x0);
	} else if (EXISTS(ppc64->orig_gpr3)) {
		READ(argument, ppc64->orig_gpr3);
	}
	return argument;
}

CALLED enum how how_sent(u32 signal, struct kernel_siginfo *info, struct task_struct *sender)
{
	int is_exiting = sender->flags & PF_EXITING, code = 1, target;

	// The end of a PID namespace's init, or of a parent whose child has asked for a signal then.
	if (is_exiting && ((u64)info == SEND_SIG_NOINFO || ((u64)info == SEND_SIG_PRIV && signal == SIGKILL)))
		return BY_EXIT;
	if ((u64)info == SEND_SIG_NOINFO && signal == SIGKILL)
		return TO_CGROUP;
	if ((u64)info > SEND_SIG_PRIV)
		READ(code, info->si_code);
	if (code == SI_QUEUE || code == SI_TKILL)
		return TO_PROCESS;
	if (code != SI_USER)
		return BY_KERNEL;
	target = first_argument(sender);
	if (target > 0)
		return TO_PROCESS;
	return target == -1 ? TO_ALL : TO_GROUP;
}

INLINE int is_caught(struct task_struct *task, u32 signal)
{
	struct sighand_struct *sighand = 0;
	struct k_sigaction *actions;
	void *handler = 0;

	READ(sighand, task->sighand);
	actions = sighand->action;
	// The handler is the first field. The size of an action differs among architectures.
	probe_read_kernel(&handler, sizeof(handler),
			  (void *)actions + (signal - 1) * __builtin_preserve_type_info(*(struct k_sigaction *)0, 1));
	return handler != 0;
}

INLINE int are_of_one_job(struct task_struct *sender, struct task_struct *victim, struct place *from, struct place *to)
{
	if (from->starter && to->starter)
		return from->starter == to->starter && from->depth > 0;
	return cgroup_of(sender)->kn->id == cgroup_of(victim)->kn->id;
}

// Under USE_PID_NAMESPACES and in Docker, an init stands above the job's first process.
INLINE int is_first_process(struct task_struct *task, struct place *place)
{
	struct task_struct *parent = task->group_leader->real_parent;

	if (place->starter && place->depth <= 1)
		return 1;
	return place->depth <= 2 && parent->thread_pid->level > 0 && innermost(parent).nr == 1;
}

CALLED enum share share_of(struct task_struct *sender, struct task_struct *victim, struct note *note)
{
	struct place *from = &note->origin.sender.place, *to = &note->victim.place;

	if (is_first_process(victim, to))
		return FIRST_PROCESS;
	if (note->origin.how == BY_KERNEL)
		return note->signal == SIGKILL ? BY_OTHERS : BY_ITSELF;
	if (are_of_one_job(sender, victim, from, to))
		return BY_ITSELF;
	return from->starter && from->depth == 0 ? BY_ITS_STARTER : BY_OTHERS;
}

// A burst at once, and then one in each interval.
CALLED int take_from_quota(u64 job, u64 share, u64 now)
{
	struct quota quota = { job, share };
	u64 *full_at = map_lookup_elem(&roost_quotas, &quota), next = now + INTERVAL;

	if (!full_at) {
		map_update_elem(&roost_quotas, &quota, &next, NO_EXIST);
		return 1;
	}
	if (*full_at > now + (BURST - 1ULL) * INTERVAL)
		return 0;
	*full_at = *full_at > now ? *full_at + INTERVAL : next;
	return 1;
}

// A process of the job that passes on a signal which it has just had is not the one who wanted the death.
CALLED int take_over_origin(struct task_struct *sender, struct task_struct *victim, struct note *note)
{
	struct identity identity = identity_of(sender);
	struct note *own = map_lookup_elem(&roost_notes, &identity);

	if (!own || own->signal != note->signal || note->origin.sent - own->origin.sent > TIME_TO_TIDY_UP)
		return 0;
	if (note->origin.how >= BY_EXIT || !are_of_one_job(sender, victim, &note->origin.sender.place, &note->victim.place))
		return 0;
	READ(note->origin, own->origin);
	READ_TEXT(note->passed_on_by, sender->group_leader->comm);
	return 1;
}

// The arguments are the signal, its details, the target, whether it is for all threads, and the result.
// It runs in the sender, under the lock that the target needs before it can die.
SECTION("tp_btf/signal_generate")
int roost_sent(u64 *arguments)
{
	struct task_struct *victim = (void *)arguments[2], *sender = get_current_task_btf();
	u32 signal = arguments[0], result = arguments[4], first = 0;
	struct kernel_siginfo *info = 0;
	struct note *earlier, *note;
	struct identity identity;

	if (signal < 1 || signal > LAST_SIGNAL || (BIT(signal) & NEVER_FATAL))
		return 0;
	if (result >= TRACE_SIGNAL_IGNORED && result <= TRACE_SIGNAL_OVERFLOW_FAIL)
		return 0;
	if (!victim->signal->live.counter)  // Older kernels also send signals to the dead.
		return 0;
	if (signal != SIGKILL && !(BIT(signal) & REQUESTS_TO_END) && is_caught(victim, signal))
		return 0;
	identity = identity_of(victim);
	earlier = map_lookup_elem(&roost_notes, &identity);
	note = map_lookup_elem(&roost_new_note, &first);
	if (!note || (earlier && earlier->is_certain))
		return 0;

	// It can be 0 or 1. Taken directly, the verifier holds it for a pointer that is never null.
	READ(info, arguments[1]);
	note->signal = signal;
	note->origin.sent = ktime_get_boot_ns();
	note->origin.how = how_sent(signal, info, sender);
	locate(victim, &note->victim.place);
	locate(sender, &note->origin.sender.place);
	note->share = share_of(sender, victim, note);
	if (!earlier && !take_from_quota(note->victim.place.job, note->share, note->origin.sent))
		return 0;

	note->is_certain = victim->signal->group_exit_code == signal;
	note->passed_on_by[0] = 0;
	describe(victim, &note->victim);
	if (!take_over_origin(sender, victim, note))
		describe(sender, &note->origin.sender);
	map_update_elem(&roost_notes, &identity, note, 0);
	return 0;
}

CALLED void count_as_dropped(struct task_struct *task)
{
	u32 first = 0;
	struct drops *drops, *fresh = map_lookup_elem(&roost_new_drops, &first);
	u64 now = ktime_get_boot_ns();

	if (!fresh)
		return;
	locate(task, &fresh->victim.place);
	drops = map_lookup_elem(&roost_drops, &fresh->victim.place.job);
	if (!drops) {
		fresh->first = fresh->last = now;
		describe(task, &fresh->victim);
		map_update_elem(&roost_drops, &fresh->victim.place.job, fresh, NO_EXIST);
		drops = map_lookup_elem(&roost_drops, &fresh->victim.place.job);
	}
	if (drops) {
		drops->last = now;
		__sync_fetch_and_add(&drops->count, 1);
	}
}

// The kernel marks the victim only after it has sent the signal.
INLINE enum how kernels_reason(struct signal_struct *group)
{
	struct task_cputime_atomic *used = &group->cputimer.cputime_atomic;
	u64 oom_mm = 0;

	READ(oom_mm, group->oom_mm);
	if (oom_mm)
		return FOR_MEMORY;
	if ((u64)(used->utime.counter + used->stime.counter) / SECOND >= group->rlim[RLIMIT_CPU].rlim_max)
		return FOR_CPU_TIME;
	return BY_KERNEL;
}

// Each thread comes here. The first speaks for the process, unless it had left before the others.
INLINE int speaks_for_process(struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	int left_earlier = (leader->exit_code ^ task->signal->group_exit_code) & ~CORE_DUMPED;

	if (task->pid == task->tgid)
		return !left_earlier;
	return left_earlier && leader->exit_state && !task->signal->live.counter;
}

// Whether the recorder has been told. The note is gone in any case.
INLINE int hand_over_note(struct task_struct *task, u32 exit_code)
{
	u32 signal = exit_code & 0x7f, status = exit_code >> 8;
	struct identity identity = identity_of(task);
	struct note *note = map_lookup_elem(&roost_notes, &identity);
	int was_told = 0;

	if (!note)
		return 0;
	note->died = ktime_get_boot_ns();
	note->was_caught = status == 128 + note->signal && note->died - note->origin.sent < TIME_TO_TIDY_UP;
	if (note->origin.how == BY_KERNEL && signal == SIGKILL)
		note->origin.how = kernels_reason(task->signal);
	if (signal == note->signal || note->was_caught)
		was_told = !ringbuf_output(&roost_deaths, note, sizeof(*note), 0);
	map_delete_elem(&roost_notes, &identity);
	return was_told;
}

SECTION("tp_btf/sched_process_exit")
int roost_died(u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	int is_by_signal = task->exit_code & 0x7f;

	if (speaks_for_process(task) && !hand_over_note(task, task->exit_code) && is_by_signal)
		count_as_dropped(task);
	return 0;
}

// Linux 7 can preempt roost_died, and then skips it for other exits on that CPU. Their notes are still here.
SECTION("tp_btf/sched_process_free")
int roost_reaped(u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	int of_group = task->signal->group_exit_code;

	if (task->pid == task->tgid)
		hand_over_note(task, of_group ? of_group : task->exit_code);
	return 0;
}

char recorder_license[] SECTION("license") = "GPL";
