// Runs code of its own making under two names in turn, at one address, and announces them in a
// perf map, a jitdump or not at all: toy_jit map|dump|none
#include "../truth.h"

#include <fcntl.h>
#include <sys/mman.h>

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static int open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	char path[64];

	snprintf(path, sizeof(path), "/tmp/jit-%d.dump", getpid());
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (write(fd, header, sizeof(header)) < 0 ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		abort();
	return fd;
}

static int open_map(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static void announce_in_dump(int fd, void *code, const char *name)
{
	struct {
		uint32_t id, size;
		uint64_t time, thread, vma, address, bytes, index;
		char name[32];
	} load = { 0, sizeof(load), .vma = (uintptr_t)code, (uintptr_t)code, sizeof(loop) };

	snprintf(load.name, sizeof(load.name), "%s", name);
	if (write(fd, &load, sizeof(load)) < 0)
		abort();
}

FRAME static void run_code(void (*code)(long))
{
	for (int64_t end = now_on(CLOCK_THREAD_CPUTIME_ID) + 1000 * MS;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		code(1000000);
}

int main(int argc, char **argv)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int dump = strcmp(argv[1], "dump") ? -1 : open_dump(),
	    map = strcmp(argv[1], "map") ? -1 : open_map();
	const char *const names[] = { "first version", "second version" };

	memcpy(code, loop, sizeof(loop));
	for (int i = 0; i < 2; i++) {
		if (dump >= 0)
			announce_in_dump(dump, code, names[i]);
		if (map >= 0)
			dprintf(map, "%p %zx %s\n", code, sizeof(loop), names[i]);
		if (map >= 0 && i)
			dprintf(map, "%p %zx half writ", code, sizeof(loop));
		run_code(code);
	}
	return 0;
}
