#include "classify/work_kind.h"

#include "base/text.h"
#include "classify/library.h"

#include <string.h>

typedef struct {
	const char *patterns, *words;
} WorkKind;

// In each table the first that fits decides. Names are without their leading underscores.
static const WorkKind in_kernel[] = {
	{ "entry_SYS* entry_INT80* do_syscall_* *_sys_call el0* invoke_syscall* do_el0_svc",
	  "enters a syscall" },
	{ "*exit_to_user* ret_to_user do_notify_resume", "returns from the kernel" },
	{ "*page_fault* *handle_mm_fault do_user_addr_fault do_*_page do_*fault do_mem_abort handle_pte_fault",
	  "handles a page fault" },
	{ "*softirq* net_rx_action", "does work that an interrupt deferred" },
	{ "asm_sysvec_* sysvec_* *common_interrupt irq* el1*", "handles an interrupt" },
	{ "*futex*", "waits on a futex, or wakes one: a lock or a condition" },
	{ "*nanosleep*", "sleeps" },
	{ "*epoll* ep_* *sys_poll *sys_ppoll do_poll* *select*",
	  "waits for events on descriptors" },
	{ "*fsync* *fdatasync *sync_file* *write_and_wait* jbd2_* xlog_*",
	  "waits until data is on the disk" },
	{ "io_schedule* folio_wait_* *wait_on_buffer bit_wait_io submit_bio* blk_* blkdev_*",
	  "waits for the disk" },
	{ "*pipe_*", "reads or writes a pipe" },
	{ "*sys_wait* *kernel_wait* do_wait*", "waits for a child" },
	{ "tcp_* udp_* inet* ip_* ip6_* unix_* sock_* sk_* *skb* net* dev_* *sys_send* *sys_recv* *sys_accept* *sys_connect",
	  "works or waits on a socket" },
	{ "nfs* rpc_* p9_* v9fs_* fuse_*", "asks a file server" },
	{ "*mutex_lock* rwsem_* down_read* down_write* *spin_lock* *flock*", "takes a lock" },
	{ "*clone* copy_process dup_mm* *sys_*fork", "starts a process or a thread" },
	{ "*execve* load_elf_binary", "loads a program" },
	{ "do_exit do_group_exit *sys_exit* exit_*", "ends a process or a thread" },
	{ "*mmap* *munmap* *mprotect* *madvise* *sys_brk unmap_* zap_*", "maps or unmaps memory" },
	{ "*alloc* clear_page* get_page_from_freelist *free_pages* shrink_* compact_*",
	  "finds, clears or frees memory" },
	{ "*copy_*user* copy_page* rep_movs* *copy_to_iter *copy_from_iter memcpy*",
	  "copies data" },
	{ "*sys_open* do_filp_open path_* *lookup* link_path_walk *statx* *stat *statat *getdents*",
	  "looks up a file" },
	{ "*sys_*read* vfs_*read* filemap_read *_read_iter", "reads" },
	{ "*sys_*write* vfs_*write* *perform_write *_write_iter", "writes" },
	{ "*signal* *sigtimedwait* *sys_pause", "handles or waits for a signal" },
	{ "*cond_resched preempt_schedule* *sched_yield", "gives up the CPU" },
	{ "schedule*", "waits" },
	{ "*wake_up*", "wakes another thread" },
	{ "kthread ret_from_fork* worker_thread process_one_work", "runs a kernel thread" },
	{ NULL },
};

static const WorkKind in_libc[] = {
	{ "start start_main* start_call_main", "starts the program" },
	{ "clone* start_thread thread_start", "starts the thread" },
	{ "*malloc* *calloc* *realloc* *free* *memalign* tcache_* unlink_chunk* *operator?new* *operator?delete*",
	  "allocates or frees memory" },
	{ "memcpy* memmove* mempcpy* memset* bzero*", "copies or fills memory" },
	{ "*printf* itoa* strftime*", "formats text" },
	{ "*scanf* strto* atoi atol", "parses text" },
	{ "str* stp* mem* wcs* rawmemchr*", "scans, compares or copies strings" },
	{ "qsort* msort* bsearch", "sorts or searches an array" },
	{ "*cond_*wait* *sem_*wait* *barrier_wait*", "waits for a condition" },
	{ "*join*", "waits for a thread to end" },
	{ "*mutex* *rwlock* lll_lock* *spin_lock", "takes or releases a lock" },
	{ "*futex*", "waits for another thread, or wakes one" },
	{ "*sleep* pause", "sleeps" },
	{ "epoll_* *poll *select", "waits for events on descriptors" },
	{ "fsync fdatasync sync* msync", "waits until data is on the disk" },
	{ "send* recv* accept* connect socket", "works or waits on a socket" },
	{ "getaddrinfo gethostby* res_*", "resolves a host's name" },
	{ "*wait*", "waits for a child or a signal" },
	{ "*fork *spawn* exec* system *popen pthread_create*", "starts a process or a thread" },
	{ "*open* *stat *stat64 *statat* *access* *dir* getdents* readlink* close*",
	  "looks up, opens or closes a file" },
	{ "*read* *gets* *getc* getdelim getline *underflow *uflow *xsgetn", "reads" },
	{ "*write* *puts* *putc* *fflush* *overflow *xsputn", "writes" },
	{ "mmap* munmap* mprotect madvise *brk", "maps or unmaps memory" },
	{ "*clock_gettime* *gettimeofday time", "reads the clock" },
	{ "reg* re_*", "matches a regular expression" },
	{ "*rand*", "draws a random number" },
	{ "dl* do_lookup_x elf_*", "loads and links libraries" },
	{ "Unwind_* cxa_throw", "unwinds an exception" },
	{ "*exit*", "ends the program or the thread" },
	{ "syscall*", "makes a syscall" },
	{ NULL },
};

static const char *const in_library[LIBRARIES] = {
	[LIBRARY_C] = "work in the C library",
	[LIBRARY_MATH] = "computes a mathematical function",
	[LIBRARY_CXX] = "work in the C++ library",
};

static const char *find_kind(const WorkKind *kinds, const char *name)
{
	while (kinds->patterns && !text_matches_glob(kinds->patterns, name))
		kinds++;
	return kinds->words;
}

// A helper with no name of note works for its caller.
static const char *inherited(const WorkKind *kinds, const char *caller)
{
	for (const WorkKind *kind = kinds + 1; kind->patterns; kind++)
		if (kind->words == caller)
			return caller;
	return NULL;
}

static const char *runtime_name(Languages *languages, const Frame *frame, const char *function,
				const char *module)
{
	const LanguageTraits *run = language_run_by(module);

	each_language(traits)
		if (traits->runtime_functions &&
		    text_matches_glob(traits->runtime_functions, function) &&
		    frame_may_be_in(languages, frame, traits->language))
			return traits->runtime_name;
	return run ? run->runtime_name : NULL;
}

const char *work_kind(const Dict *dict, Languages *languages, const Frame *frame,
		      const char *caller)
{
	const char *function = dict_string(dict, frame->function);
	const char *name = function + strspn(function, "_");
	const char *module = dict_string(dict, dict_module(dict, frame->module)->path);
	Library library = library_of(module);

	if (frame->flags & FRAME_KERNEL)
		return find_kind(in_kernel, name)	    ?:
			       inherited(in_kernel, caller) ?:
							      "work in the kernel";
	if (!strcmp(function, "_start"))
		return in_libc->words;
	const char *runtime = runtime_name(languages, frame, function, module);
	if (runtime || (library != LIBRARY_C && library != LIBRARY_CXX))
		return runtime ?: in_library[library];
	for (int round = 0; round < 2; round++) {
		name += g_str_has_prefix(name, "GI_") ? 3 : g_str_has_prefix(name, "libc_") ? 5 : 0;
		name += strspn(name, "_");
	}
	return find_kind(in_libc, name) ?: inherited(in_libc, caller) ?: in_library[library];
}
