// Reads a large BPF map again and again, during which the kernel runs no hook on its CPU. Prints
// how often it was switched out. For a guest only.
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_HASH,
			       .key_size = 4,
			       .value_size = 4,
			       .max_entries = 1 << 18 };
	long fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
	struct rusage before, after;
	uint32_t position, key, value;

	getrusage(RUSAGE_SELF, &before);
	for (int i = 0; i < 10; i++) {
		union bpf_attr batch = { .batch = { .out_batch = (uintptr_t)&position,
						    .keys = (uintptr_t)&key,
						    .values = (uintptr_t)&value,
						    .count = 1,
						    .map_fd = (uint32_t)fd } };
		syscall(SYS_bpf, BPF_MAP_LOOKUP_BATCH, &batch, sizeof(batch));
	}
	getrusage(RUSAGE_SELF, &after);
	printf("%ld\n", after.ru_nivcsw - before.ru_nivcsw);
	return fd < 0;
}
