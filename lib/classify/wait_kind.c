#include "classify/wait_kind.h"

#include "base/text.h"
#include "classify/join.h"
#include "classify/library.h"
#include "classify/syscall_kinds.h"

const char *const wait_kind_names[WAIT_KINDS] = {
	"other",     "page fault", "condition", "child",  "lock",
	"pipe",	     "network",	   "disk",	"sleep",  "event",
	"future",    "stopped",	   "frozen",	"memory", "garbage collection",
	"safepoint", "queue",	   "task",
};

// IN_LANGUAGE stands for every language's own signs of that kind.
typedef enum { IN_KERNEL, IN_USER, IN_LANGUAGE, IN_SYSCALL, IN_TARGET } SignPlace;

// The first that fits decides. Patterns and homes are as in a WaitSign.
static const struct {
	WaitKind kind;
	SignPlace place;
	const char *patterns, *homes;
} signs[] = {
	{ WAIT_PAGE_FAULT, IN_KERNEL, "*exc_page_fault handle_mm_fault" },
	{ WAIT_COLLECTION, IN_LANGUAGE },
	{ WAIT_SAFEPOINT, IN_LANGUAGE },
	{ WAIT_LOCK, IN_USER, "*pthread_mutex_*lock* *pthread_rwlock_*lock *lll_lock_wait*" },
	{ WAIT_LOCK, IN_LANGUAGE },
	{ WAIT_SLEEP, IN_LANGUAGE },
	{ WAIT_FUTURE, IN_LANGUAGE },
	{ WAIT_FUTURE, IN_USER, "std::__atomic_futex_unsigned_base::_M_futex_wait_until*" },
	{ WAIT_CHILD, IN_LANGUAGE },
	{ WAIT_CHILD, IN_USER, "*pthread_*join* thrd_join" },
	{ WAIT_CONDITION, IN_USER,
	  "*pthread_cond_*wait* cnd_*wait g_cond_wait* sem_*wait __*sem_*wait* *pthread_barrier_wait* "
	  "gomp_*barrier_wait*" },
	{ WAIT_CONDITION, IN_LANGUAGE },
	{ WAIT_CHILD, IN_SYSCALL, "wait4 waitid vfork" },
	{ WAIT_CHILD, IN_KERNEL, "kernel_clone wait_for_vfork_done" },
	{ WAIT_LOCK, IN_SYSCALL, "futex* flock semop semtimedop" },
	{ WAIT_LOCK, IN_KERNEL, "fcntl_setlk* *mutex_lock* rwsem_down_* down_read* down_write*" },
	{ WAIT_DISK, IN_SYSCALL,
	  "fsync fdatasync sync syncfs sync_file_range msync io_*getevents" },
	{ WAIT_PIPE, IN_TARGET },
	{ WAIT_NETWORK, IN_TARGET },
	{ WAIT_PIPE, IN_KERNEL, "*pipe_read *pipe_write pipe_wait_* fifo_open fifo_pipe_*" },
	{ WAIT_NETWORK, IN_KERNEL,
	  "sk_wait_data sk_stream_wait_* tcp_* udp_* inet_* inet6_* unix_* sock_* *skb_wait_for* rpc_* "
	  "nfs* p9_client_*" },
	{ WAIT_DISK, IN_KERNEL,
	  "io_schedule* folio_wait_* *wait_on_buffer bit_wait_io submit_bio* jbd2_* blk_* blkdev_* "
	  "balance_dirty_pages* xlog_* vfs_fsync* filemap_* iomap_* request_wait_answer" },

	{ WAIT_NETWORK, IN_SYSCALL, "connect accept* recv* send*" },
	{ WAIT_NETWORK, IN_USER, "pqSocketCheck" },
	{ WAIT_NETWORK, IN_LANGUAGE },
	{ WAIT_SLEEP, IN_SYSCALL, "nanosleep clock_nanosleep*" },
	{ WAIT_SLEEP, IN_KERNEL, "do_nanosleep hrtimer_nanosleep*" },
	// Some programs build their locks on a poll. This names such a wait, and judges nothing.
	{ WAIT_LOCK, IN_USER, "*Lock*Wait* *Wait*Lock* *LockAcquire* *lock_wait*" },
	{ WAIT_EVENT, IN_SYSCALL,
	  "epoll_* poll ppoll select pselect6 pause rt_sig* io_uring_enter" },
};

// 0 if there is none.
static uint32_t innermost_script(const Dict *dict, uint32_t stack)
{
	while (stack && !(dict_frame(dict, dict_stack(dict, stack)->frame)->flags & FRAME_MANAGED))
		stack = dict_stack(dict, stack)->parent;
	return dict_stack(dict, stack)->frame;
}

bool waits_for_gil(const Dict *dict, uint32_t stack)
{
	const Stack *call = dict_stack(dict, stack);
	const char *function = dict_string(dict, dict_frame(dict, call->frame)->function);
	uint32_t module = dict_frame(dict, dict_stack(dict, call->parent)->frame)->module;

	// What follows costs too much for every frame.
	if (!g_str_has_suffix(function, "wait"))
		return false;
	const LanguageTraits *traits =
		language_run_by(dict_string(dict, dict_module(dict, module)->path));
	const Frame *script = dict_frame(dict, innermost_script(dict, stack));
	FrameName name = { dict_string(dict, script->function), dict_string(dict, script->file) };
	return traits && traits->waits_for_gil && traits->waits_for_gil(function, &name);
}

static bool has_gil_wait(const Dict *dict, uint32_t stack)
{
	while (stack && !waits_for_gil(dict, stack))
		stack = dict_stack(dict, stack)->parent;
	return stack;
}

static bool is_at_home(const Dict *dict, const Frame *frame, const char *homes)
{
	return !homes || text_matches_glob(homes, text_basename(dict_string(dict, frame->file))) ||
	       text_matches_glob(homes, text_basename(dict_string(
						dict, dict_module(dict, frame->module)->path)));
}

// A script's whole stack can run inside a callback, so only the last few user frames count.
static bool has_frame(const Dict *dict, uint32_t stack, bool in_kernel, const char *patterns,
		      const char *homes)
{
	enum { USER_FRAMES = 16 };

	for (int users = 0; stack && users < USER_FRAMES; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		bool is_kernel = frame->flags & FRAME_KERNEL;
		users += !is_kernel;
		if (is_kernel == in_kernel &&
		    text_matches_glob(patterns, dict_string(dict, frame->function)) &&
		    is_at_home(dict, frame, homes))
			return true;
	}
	return false;
}

static bool has_wait_sign(const Dict *dict, uint32_t stack, const WaitSign *sign)
{
	if (!sign->is_innermost)
		return has_frame(dict, stack, false, sign->functions, sign->homes);
	const Frame *script = dict_frame(dict, innermost_script(dict, stack));
	return is_at_home(dict, script, sign->homes) &&
	       text_matches_glob(sign->functions, dict_string(dict, script->function));
}

static bool has_language_sign(const Dict *dict, uint32_t stack, WaitKind kind, bool only_innermost)
{
	each_language(traits)
		for (const WaitSign *sign = traits->waits; sign && sign->functions; sign++)
			if (sign->kind == kind && (sign->is_innermost || !only_innermost) &&
			    has_wait_sign(dict, stack, sign))
				return true;
	return false;
}

bool waits_in_script_lock(const Dict *dict, uint32_t stack)
{
	return has_language_sign(dict, stack, WAIT_LOCK, true);
}

bool stack_collects_garbage(const Dict *dict, uint32_t stack)
{
	for (; stack; stack = dict_stack(dict, stack)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		each_language(traits)
			if (traits->collector_functions && !(frame->flags & FRAME_MANAGED) &&
			    text_matches_glob(traits->collector_functions,
					      dict_string(dict, frame->function)))
				return true;
	}
	return false;
}

// A thread that waits for all its clients at once waits for an event.
static WaitKind kind_of_target(const Sample *sample)
{
	if (sample->target == TARGET_PIPE)
		return WAIT_PIPE;
	return sample->target == TARGET_SERVER || sample->target == TARGET_CLIENT ? WAIT_NETWORK :
										    WAIT_OTHER;
}

static bool has_sign(const Dict *dict, const Sample *sample, size_t i)
{
	if (signs[i].place == IN_SYSCALL)
		return text_matches_glob(signs[i].patterns, dict_string(dict, sample->syscall));
	if (signs[i].place == IN_TARGET)
		return kind_of_target(sample) == signs[i].kind;
	if (signs[i].place == IN_LANGUAGE)
		return has_language_sign(dict, sample->stack, signs[i].kind, false);
	return has_frame(dict, sample->stack, signs[i].place == IN_KERNEL, signs[i].patterns,
			 signs[i].homes);
}

static WaitKind kind_of_task(const Dict *dict, const Sample *sample)
{
	if (sample->target == TARGET_TASK)
		return WAIT_TASK;
	if (sample->target)
		return kind_of_target(sample) ?: WAIT_EVENT;
	each_language(traits)
		for (const WaitSign *sign = traits->task_waits; sign && sign->functions; sign++)
			if (has_wait_sign(dict, sample->stack, sign))
				return sign->kind;
	return WAIT_OTHER;
}

WaitKind wait_kind(const Dict *dict, const Sample *sample)
{
	if (sample->kind == SAMPLE_TASK)
		return kind_of_task(dict, sample);
	// These come in the middle of any call, whose frames are still there.
	if (has_frame(dict, sample->stack, true, "do_signal_stop ptrace_stop", NULL))
		return WAIT_STOPPED;
	// The freezer's own function is often inlined into get_signal, which otherwise waits only
	// to exit.
	if (has_frame(dict, sample->stack, true, "do_freezer_trap __refrigerator get_signal",
		      NULL) &&
	    !has_frame(dict, sample->stack, true, "do_exit *coredump* task_work_run", NULL))
		return WAIT_FROZEN;
	if (has_frame(dict, sample->stack, true, "*mem_cgroup_handle_over_high", NULL))
		return WAIT_MEMORY;
	if (sample_is_join(dict, sample))
		return WAIT_CHILD;
	if (sample->flags & SAMPLE_TIMER)
		return WAIT_SLEEP;
	if (sample->reason == REASON_LOCK || has_gil_wait(dict, sample->stack))
		return WAIT_LOCK;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (has_sign(dict, sample, i))
			return signs[i].kind;
	return WAIT_OTHER;
}

bool sample_was_interrupted(const Dict *dict, const Sample *sample)
{
	return sample->peer.stack && g_str_equal(dict_string(dict, sample->syscall), "futex") &&
	       has_frame(dict, sample->peer.stack, true,
			 "complete_signal signal_wake_up* zap_other_threads", NULL);
}

struct WaitKinds {
	const Dict *dict;
	Intern asked;
	GArray *kinds; // for each of those, the kind and 1
};

WaitKinds *wait_kinds_new(const Dict *dict)
{
	WaitKinds kinds = { dict, .kinds = array_new(uint8_t) };

	intern_init(&kinds.asked, 4 * sizeof(uint32_t));
	return g_memdup2(&kinds, sizeof(kinds));
}

void wait_kinds_free(WaitKinds *kinds)
{
	intern_clear(&kinds->asked);
	g_array_unref(kinds->kinds);
	g_free(kinds);
}

WaitKind wait_kinds_get(WaitKinds *kinds, const Sample *sample)
{
	uint32_t key[] = { sample->stack, sample->syscall,
			   sample->target << 1 | (sample->reason == REASON_LOCK),
			   sample->flags & (SAMPLE_JOIN | SAMPLE_TIMER) };
	uint32_t index = intern_add(&kinds->asked, key);
	uint8_t *kind = array_slot(kinds->kinds, uint8_t, index);

	*kind = *kind ?: wait_kind(kinds->dict, sample) + 1;
	return *kind - 1;
}

WaitObjectKind wait_object_kind(const Dict *dict, const Sample *sample)
{
	const char *syscall = dict_string(dict, sample->syscall);

	if (sample->kind != SAMPLE_BLOCKED || !(sample->flags & SAMPLE_HAS_OBJECT))
		return OBJECT_NONE;
	if (g_str_equal(syscall, "futex"))
		return OBJECT_FUTEX;
	return syscall_first_argument(syscall) ? OBJECT_DESCRIPTOR : OBJECT_NONE;
}
