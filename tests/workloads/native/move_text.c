// A library that moves its program's code to anonymous memory at the same address, as is done to
// get huge pages. Some do that with mremap, which perf does not report; others map over it.
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096UL

static void *map_anonymous(void *at, size_t size)
{
	void *memory = mmap(at, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static void move(void *text, size_t size)
{
	void *copy = memcpy(map_anonymous(NULL, size), text, size);

#ifdef BY_MREMAP
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
		abort();
#else
	if (mprotect(memcpy(map_anonymous(text, size), copy, size), size, PROT_READ | PROT_EXEC))
		abort();
#endif
}

// The program is the first object.
static int move_first(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		size_t start = object->dlpi_addr + segment->p_vaddr;
		size_t end = (start + segment->p_memsz + PAGE - 1) & -PAGE;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			move((void *)(start & -PAGE), end - (start & -PAGE));
	}
	return 1;
}

__attribute__((constructor)) static void move_text(void)
{
	dl_iterate_phdr(move_first, NULL);
}
