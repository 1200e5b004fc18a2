#include "classify/wait_kind.h"

#include "base/text.h"
#include "classify/join.h"
#include "classify/library.h"

const char *const wait_kind_names[WAIT_KINDS] = {
	"other", "page fault", "condition", "child", "lock",
	"pipe",	 "network",    "disk",	    "sleep", "event",
};

// IN_LANGUAGE stands for every language's own signs of that kind.
typedef enum { IN_KERNEL, IN_USER, IN_LANGUAGE, IN_SYSCALL } SignPlace;

#define POSTGRES "*postgres* postmaster"
#define MYSQL "mysqld* mariadbd*"

// The first that fits decides. Patterns and homes are as in a WaitSign.
static const struct {
	WaitKind kind;
	SignPlace place;
	const char *patterns, *homes;
} signs[] = {
	{ WAIT_PAGE_FAULT, IN_KERNEL, "*exc_page_fault handle_mm_fault" },
	{ WAIT_LOCK, IN_USER, "*pthread_mutex_*lock* *pthread_rwlock_*lock *lll_lock_wait*" },
	{ WAIT_LOCK, IN_USER, "ProcSleep LWLockAcquire* LockBufferForCleanup", POSTGRES },
	{ WAIT_LOCK, IN_USER, "lock_wait_suspend_thread MDL_wait::timed_wait thr_multi_lock",
	  MYSQL },
	{ WAIT_LOCK, IN_LANGUAGE },
	{ WAIT_SLEEP, IN_LANGUAGE },
	{ WAIT_SLEEP, IN_USER, "pg_sleep pg_usleep", POSTGRES },
	{ WAIT_SLEEP, IN_USER, "Item_func_sleep::val_int", MYSQL },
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
	{ WAIT_PIPE, IN_KERNEL, "*pipe_read *pipe_write pipe_wait_* fifo_open fifo_pipe_*" },
	{ WAIT_NETWORK, IN_KERNEL,
	  "sk_wait_data sk_stream_wait_* tcp_* udp_* inet_* inet6_* unix_* sock_* *skb_wait_for* rpc_* "
	  "nfs* p9_client_*" },
	{ WAIT_DISK, IN_KERNEL,
	  "io_schedule* folio_wait_* *wait_on_buffer bit_wait_io submit_bio* jbd2_* blk_* blkdev_* "
	  "balance_dirty_pages* xlog_* vfs_fsync* filemap_* iomap_* request_wait_answer" },

	{ WAIT_NETWORK, IN_SYSCALL, "connect accept* recv* send*" },
	{ WAIT_NETWORK, IN_USER, "pqSocketCheck _php_stream_fill_read_buffer" },
	{ WAIT_NETWORK, IN_USER, "SyncRepWaitForLSN", POSTGRES },
	{ WAIT_NETWORK, IN_LANGUAGE },
	{ WAIT_SLEEP, IN_SYSCALL, "nanosleep clock_nanosleep*" },
	{ WAIT_SLEEP, IN_KERNEL, "do_nanosleep hrtimer_nanosleep*" },
	{ WAIT_EVENT, IN_SYSCALL,
	  "epoll_* poll ppoll select pselect6 pause rt_sig* io_uring_enter" },
};

bool waits_for_gil(const Dict *dict, uint32_t stack)
{
	const Stack *call = dict_stack(dict, stack);
	const char *function = dict_string(dict, dict_frame(dict, call->frame)->function);
	uint32_t module = dict_frame(dict, dict_stack(dict, call->parent)->frame)->module;

	each_language(traits)
		if (traits->waits_for_gil && traits->waits_for_gil(function) &&
		    language_run_by(dict_string(dict, dict_module(dict, module)->path)) == traits)
			return true;
	return false;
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

static bool has_language_sign(const Dict *dict, uint32_t stack, WaitKind kind)
{
	each_language(traits)
		for (const WaitSign *sign = traits->waits; sign && sign->functions; sign++)
			if (sign->kind == kind &&
			    has_frame(dict, stack, false, sign->functions, sign->homes))
				return true;
	return false;
}

static bool has_sign(const Dict *dict, const Sample *sample, size_t i)
{
	if (signs[i].place == IN_SYSCALL)
		return text_matches_glob(signs[i].patterns, dict_string(dict, sample->syscall));
	if (signs[i].place == IN_LANGUAGE)
		return has_language_sign(dict, sample->stack, signs[i].kind);
	return has_frame(dict, sample->stack, signs[i].place == IN_KERNEL, signs[i].patterns,
			 signs[i].homes);
}

WaitKind wait_kind(const Dict *dict, const Sample *sample)
{
	if (sample_is_join(dict, sample))
		return WAIT_CHILD;
	if (sample->flags & SAMPLE_TIMER)
		return WAIT_SLEEP;
	if (has_gil_wait(dict, sample->stack))
		return WAIT_LOCK;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (has_sign(dict, sample, i))
			return signs[i].kind;
	return WAIT_OTHER;
}

WaitObjectKind wait_object_kind(const Dict *dict, const Sample *sample)
{
	static const char on_descriptors[] =
		"read write readv writev pread64 pwrite64 recvfrom recvmsg sendto sendmsg accept "
		"accept4 connect fsync fdatasync flock fcntl ioctl splice epoll_wait epoll_pwait";
	const char *syscall = dict_string(dict, sample->syscall);

	if (sample->kind != SAMPLE_BLOCKED || !(sample->flags & SAMPLE_HAS_OBJECT))
		return OBJECT_NONE;
	if (g_str_equal(syscall, "futex"))
		return OBJECT_FUTEX;
	return text_matches_glob(on_descriptors, syscall) ? OBJECT_DESCRIPTOR : OBJECT_NONE;
}
