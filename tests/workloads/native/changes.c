// Processes whose code or identity changes while they run.
#include "../truth.h"

#include <dlfcn.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#define WORK_MS 300

typedef void Plugin(int ms);

static void *load(const char *path, Plugin **run)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		abort();
	*run = (Plugin *)dlsym(library, "run_plugin");
	return library;
}

static void swap_plugins(char **paths)
{
	for (Plugin *run; *paths; paths++) {
		void *library = load(*paths, &run);
		printf("%p\n", run);
		run(WORK_MS);
		dlclose(library);
	}
}

static void unlink_plugin(const char *path)
{
	Plugin *run;

	load(path, &run);
	unlink(path);
	wait_for_go();
	run(WORK_MS);
	wait_for_go();
}

FRAME static void *launch(void *words)
{
	char **command = words;

	burn(WORK_MS * MS);
	if (command[0])
		execv(command[0], command);
	abort();
}

FRAME static void *outlive_leader(void *leader)
{
	pthread_join((pthread_t)leader, NULL);
	wait_for_go();
	burn(WORK_MS * MS);
	wait_for_go();
	return NULL;
}

// A socket filter that only counts down.
static int load_filter(void)
{
	const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, .imm = 2000 },
		{ BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr program = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
					  .prog_name = "late_filter" };

	program.insn_cnt = sizeof(code) / sizeof(code[0]);
	program.insns = (uintptr_t)code;
	program.license = (uintptr_t) "MIT";
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
}

FRAME static void run_filter(int filter)
{
	static char packet[64];
	static union bpf_attr run = { .test = { .data_size_in = sizeof(packet), .repeat = 1000 } };

	run.test.prog_fd = filter;
	run.test.data_in = (uintptr_t)packet;
	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + WORK_MS * MS;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			abort();
	wait_for_go();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2)
		return 2;
	if (!strcmp(argv[1], "swap-plugins"))
		swap_plugins(argv + 2);
	if (!strcmp(argv[1], "unlink-plugin") && argc > 2)
		unlink_plugin(argv[2]);
	if (!strcmp(argv[1], "load-filter"))
		run_filter(load_filter());
	if (!strcmp(argv[1], "exec"))
		launch(argv + 2);
	if (!strcmp(argv[1], "exec-in-thread") && !pthread_create(&thread, NULL, launch, argv + 2))
		pause();
	if (!strcmp(argv[1], "end-leader") &&
	    !pthread_create(&thread, NULL, outlive_leader, (void *)pthread_self()))
		pthread_exit(NULL);
	return 0;
}
