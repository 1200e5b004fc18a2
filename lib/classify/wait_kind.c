#include "classify/wait_kind.h"

#include "base/text.h"
#include "classify/join.h"
#include "classify/library.h"

const char *const wait_kind_names[WAIT_KINDS] = {
	"other", "page fault", "condition", "child", "lock",
	"pipe",	 "network",    "disk",	    "sleep", "event",
};

typedef enum { IN_KERNEL, IN_USER, IN_SYSCALL } Place;

#define POSTGRES "*postgres* postmaster"
#define MYSQL "mysqld* mariadbd*"
#define CPYTHON "python* libpython3* _socket.* timemodule.c socketmodule.c"

// The first that fits decides. Patterns are separated by spaces. A name that anyone might give a
// function counts only in the module or source file that it is known from.
static const struct {
	WaitKind kind;
	Place place;
	const char *patterns, *homes;
} signs[] = {
	{ WAIT_PAGE_FAULT, IN_KERNEL, "*exc_page_fault handle_mm_fault" },
	{ WAIT_LOCK, IN_USER,
	  "take_gil *pthread_mutex_*lock* *pthread_rwlock_*lock *lll_lock_wait* "
	  "*java.util.concurrent.locks.Reentrant*Lock*.lock*" },
	{ WAIT_LOCK, IN_USER, "ProcSleep LWLockAcquire* LockBufferForCleanup", POSTGRES },
	{ WAIT_LOCK, IN_USER, "lock_wait_suspend_thread MDL_wait::timed_wait thr_multi_lock",
	  MYSQL },
	{ WAIT_LOCK, IN_USER, "ObjectMonitor::enter ObjectMonitor::EnterI", "libjvm.so" },
	{ WAIT_SLEEP, IN_USER, "JVM_Sleep*", "libjvm.so" },
	{ WAIT_SLEEP, IN_USER, "pg_sleep pg_usleep", POSTGRES },
	{ WAIT_SLEEP, IN_USER, "time_sleep", CPYTHON },
	{ WAIT_SLEEP, IN_USER, "Item_func_sleep::val_int", MYSQL },
	{ WAIT_CONDITION, IN_USER,
	  "*pthread_cond_*wait* cnd_*wait g_cond_wait* sem_*wait __*sem_*wait* *pthread_barrier_wait* "
	  "gomp_*barrier_wait* *std::*::Condvar*wait* *std::*::park* *parking_lot::condvar::* "
	  "runtime.note*sleep*" },
	{ WAIT_CONDITION, IN_USER, "*::park*", "libjvm.so park.rs parker.rs" },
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
	{ WAIT_NETWORK, IN_USER,
	  "pqSocketCheck _php_stream_fill_read_buffer *sun.nio.ch.NioSocketImpl.*" },
	{ WAIT_NETWORK, IN_USER, "SyncRepWaitForLSN", POSTGRES },
	{ WAIT_NETWORK, IN_USER, "sock_recv* sock_send*", CPYTHON },
	{ WAIT_NETWORK, IN_USER, "SocketIO.* SSLSocket.*", "socket.py ssl.py" },
	{ WAIT_SLEEP, IN_SYSCALL, "nanosleep clock_nanosleep*" },
	{ WAIT_SLEEP, IN_KERNEL, "do_nanosleep hrtimer_nanosleep*" },
	{ WAIT_EVENT, IN_SYSCALL,
	  "epoll_* poll ppoll select pselect6 pause rt_sig* io_uring_enter" },
};

// Distributions strip the name take_gil. The interpreter has no other condition variable.
bool waits_for_gil(const Dict *dict, uint32_t stack)
{
	const Stack *call = dict_stack(dict, stack);
	const char *function = dict_string(dict, dict_frame(dict, call->frame)->function);

	if (!g_str_has_prefix(function, "pthread_cond_") || !g_str_has_suffix(function, "wait"))
		return false;
	uint32_t module = dict_frame(dict, dict_stack(dict, call->parent)->frame)->module;
	return library_of(dict_string(dict, dict_module(dict, module)->path)) == LIBRARY_PYTHON;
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

WaitKind wait_kind(const Dict *dict, const Sample *sample)
{
	if (sample_is_join(dict, sample))
		return WAIT_CHILD;
	if (sample->flags & SAMPLE_TIMER)
		return WAIT_SLEEP;
	if (has_gil_wait(dict, sample->stack))
		return WAIT_LOCK;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (signs[i].place == IN_SYSCALL ?
			    text_matches_glob(signs[i].patterns,
					      dict_string(dict, sample->syscall)) :
			    has_frame(dict, sample->stack, signs[i].place == IN_KERNEL,
				      signs[i].patterns, signs[i].homes))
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
