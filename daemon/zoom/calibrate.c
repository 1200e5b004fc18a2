#include "zoom/calibrate.h"

#include "abi/records.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/intern.h"
#include "zoom/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 301

// The kernel emulates the call, and steps the other three.
void zoom_sample(void);
extern const char zoom_sample_call[], zoom_sample_after[], zoom_sample_exit[];
__asm__(".pushsection .text\n"
	".globl zoom_sample, zoom_sample_call, zoom_sample_after, zoom_sample_exit\n"
	".hidden zoom_sample, zoom_sample_call, zoom_sample_after, zoom_sample_exit\n"
#if MACHINE_IS_ARM64
	".balign 4\n"
	"zoom_sample: mov x1, x30\n"
	"zoom_sample_call: bl 1f\n"
	"zoom_sample_after: mov x30, x1\n"
	"zoom_sample_exit: mov x0, x1\n"
#else
	"zoom_sample: mov %rdi, %rax\n"
	"zoom_sample_call: call 1f\n"
	"zoom_sample_after: mov %rdi, %rax\n"
	"zoom_sample_exit: ret\n"
#endif
	"1: ret\n"
	".popsection");

enum { ENTRY, EXIT, CALL, AFTER };

// Turns an address into an offset. The first object is the program.
static int find_offset(struct dl_phdr_info *program, size_t size, void *place)
{
	uint64_t *number = place, address = *number - program->dlpi_addr;

	for (const ElfW(Phdr) *segment = program->dlpi_phdr;
	     segment < program->dlpi_phdr + program->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			*number = address - segment->p_vaddr + segment->p_offset;
	return 1;
}

static bool hold(Probes *probes, ZoomMaps shared, uint32_t index, GError **err)
{
	const struct site sites[CALIBRATION_SITES] = {
		[ENTRY] = { (uintptr_t)zoom_sample, .flags = SITE_ENTRY },
		[EXIT] = { (uintptr_t)zoom_sample_exit, .flags = SITE_EXIT },
		[CALL] = { (uintptr_t)zoom_sample_call, .calls = TALLY_FIRST_CALL },
		[AFTER] = { (uintptr_t)zoom_sample_after, .follows = TALLY_FIRST_CALL },
	};
	struct site *site = &shared.sites[index];
	auto_fd self = open("/proc/self/exe", O_PATH | O_CLOEXEC);

	if (self < 0)
		return fail(err, ERROR_FAILED, "cannot open /proc/self/exe: %s; mount /proc",
			    g_strerror(errno));
	*site = sites[index];
	site->frame = (struct operand){ CALL_BYTES, REG_SP, NO_REGISTER };
	site->condition = ALWAYS;
	dl_iterate_phdr(find_offset, &site->offset);
	return probes_hold(probes, index, self, err);
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

// The median, because some rounds lose the CPU.
static int64_t time_sample(void)
{
	int64_t times_ns[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		int64_t start_ns = monotonic_ns();
		zoom_sample();
		times_ns[i] = monotonic_ns() - start_ns;
	}
	qsort(times_ns, ROUNDS, sizeof(*times_ns), by_value);
	return times_ns[ROUNDS / 2];
}

bool calibrate(Probes *probes, ZoomMaps shared, HitCosts *costs, GError **err)
{
	// A daemon's zooms would all probe the same function.
	static GMutex lock;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct zoom_state before = *shared.state;
	struct tally *callee = &shared.tallies[TALLY_FIRST_CALL];
	int64_t bare_ns = time_sample();

	shared.state->pid = getpid();
	shared.state->is_running = true;
	callee->epoch = 1;
	if (!hold(probes, shared, ENTRY, err) || !hold(probes, shared, EXIT, err))
		return false;
	int64_t edges_ns = time_sample();
	if (!hold(probes, shared, CALL, err) || !hold(probes, shared, AFTER, err))
		return false;
	int64_t all_ns = time_sample();
	if (callee->returned != ROUNDS)
		return fail(
			err, ERROR_FAILED,
			"uprobes attach on this kernel but do not fire; run again with DWELL_DEBUG=1 and report the output");

	// The callee does nothing, so all that was measured of it is one hit.
	costs->emulated_ns = (int64_t)tally_percentile(callee, 0.5);
	costs->stepped_ns = MAX(all_ns - edges_ns - costs->emulated_ns, costs->emulated_ns);
	costs->edge_ns = (edges_ns - bare_ns) / 2 - costs->stepped_ns;
	for (uint32_t i = 0; i < CALIBRATION_SITES; i++)
		probes_release(probes, i);
	*shared.state = before;
	memset(shared.tallies, 0, CALIBRATION_TALLIES * sizeof(*shared.tallies));
	return true;
}

uint32_t hit_cost_ns(const HitCosts *costs, const struct site *site)
{
	int64_t ns = site->flags & SITE_EMULATED ? costs->emulated_ns : costs->stepped_ns;
	return MAX(ns + (site->flags & (SITE_ENTRY | SITE_EXIT) ? costs->edge_ns : 0),
		   costs->emulated_ns);
}
