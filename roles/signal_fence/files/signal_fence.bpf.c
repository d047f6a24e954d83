// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a signal inside the sender's PID namespace. The kernel attaches only LSM programs under GPL 2.
//
// It needs no headers, and one object loads on any kernel with BTF. 'make objects' compiles it.

#define SECTION(name) __attribute__((section(name), used))
#define RELOCATED __attribute__((preserve_access_index))
#define READ(into, from) probe_read_kernel(&(into), sizeof(into), &(from))

typedef unsigned int u32;
typedef unsigned long long u64;

// Only the fields that are read. The loader finds their offsets.
struct upid { int nr; void *ns; };
struct pid { u32 level; struct upid numbers[1]; } RELOCATED;
struct cred { struct { u32 val; } uid, euid; } RELOCATED;
struct task_struct { struct pid *thread_pid; const struct cred *cred; } RELOCATED;

enum { MAP_ARRAY = 2, MAP_LRU_HASH = 9, NO_EXIST = 1, EPERM = 1 };
enum { SIGCONT = 18, SIGTSTP = 20, SIGTTIN = 21, SIGTTOU = 22, SIGWINCH = 28 };

static void *(*const map_lookup_elem)(void *map, const void *key) = (void *)1;
static long (*const map_update_elem)(void *map, const void *key, const void *value, u64 flags) = (void *)2;
static struct task_struct *(*const get_current_task)(void) = (void *)35;
static long (*const probe_read_kernel)(void *into, u32 size, const void *from) = (void *)113;

struct account { u32 uid, blocked; };

// While its one value is 0, the fence only counts.
struct { int (*type)[MAP_ARRAY]; int (*max_entries)[1]; u32 *key; u32 *value; } roost_enforce SECTION(".maps");
struct { int (*type)[MAP_LRU_HASH]; int (*max_entries)[8192]; struct account *key; u64 *value; } roost_counts SECTION(".maps");

static inline __attribute__((always_inline)) void *namespace_at(struct pid *pid, u32 level)
{
	struct upid *numbers = pid->numbers;
	void *ns = 0;

	READ(ns, numbers[level].ns);
	return ns;
}

// The arguments are those of the hook, and then the verdict of earlier programs.
SECTION("lsm/task_kill")
int roost_fence(u64 *arguments)
{
	struct task_struct *sender = get_current_task(), *target = (void *)arguments[0];
	int signal = arguments[2], earlier = arguments[4];
	struct pid *from = 0, *to = 0;
	const struct cred *cred = 0;
	struct account account = {};
	u32 level = 0, target_level = 0, euid = 0, first = 0, *enforce;
	u64 none = 0, *count;

	if (earlier)
		return -EPERM;
	if (!signal || signal == SIGCONT || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU || signal == SIGWINCH)
		return 0;
	if (READ(from, sender->thread_pid) || READ(level, from->level) || level == 0)
		return 0;
	if (READ(to, target->thread_pid) || READ(target_level, to->level))
		return 0;
	if (target_level >= level && namespace_at(to, level) == namespace_at(from, level))
		return 0;
	// The kernel's own signals skip this hook, except USB completions, which bring credentials of their own.
	// Tested directly, the verifier takes that argument for never null and drops the rest of the program.
	if (READ(cred, arguments[3]) || cred)
		return 0;
	if (READ(cred, sender->cred) || READ(account.uid, cred->uid) || READ(euid, cred->euid) || !account.uid || !euid)
		return 0;

	enforce = map_lookup_elem(&roost_enforce, &first);
	account.blocked = enforce && *enforce;
	map_update_elem(&roost_counts, &account, &none, NO_EXIST);
	count = map_lookup_elem(&roost_counts, &account);
	if (count)
		__sync_fetch_and_add(count, 1);
	return account.blocked ? -EPERM : 0;
}

char fence_license[] SECTION("license") = "GPL";
