// skewed handle|handle_packed CALLS UNIT_US SPIKE_US PAUSE_US
//
// Each function has 20 callees, of which number k takes UNIT_US / k. In one call of 500, at random,
// number 17 takes SPIKE_US more. It times them all itself.
#include "start.h"

#define CALLEES 20
#define RARE 17
// clang-format off
#define EACH_CALLEE(X) \
	X(7) X(20) X(3) X(12) X(1) X(9) X(14) X(17) X(5) X(19) \
	X(2) X(11) X(16) X(8) X(4) X(18) X(13) X(6) X(15) X(10)
// clang-format on

static int64_t unit_ns, extra_ns, spent_ns[CALLEES + 1];

#define DEFINE(k)                                                                  \
	static FRAME void step_##k(void)                                           \
	{                                                                          \
		spent_ns[k] += busy_for(unit_ns / k + (k == RARE ? extra_ns : 0)); \
	}
EACH_CALLEE(DEFINE)

static volatile int stage;

static FRAME void handle(void)
{
#define STAGE_AND_CALL(k) stage = k, step_##k();
	EACH_CALLEE(STAGE_AND_CALL)
}

// With nothing between its calls, one probe ends a call and begins the next. That halves the cost
// of probing them all, but not that of probing a few.
static FRAME void handle_packed(void)
{
#define CALL(k) step_##k();
	EACH_CALLEE(CALL)
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return 2;
	long calls = strtol(argv[2], NULL, 10), pause_us = strtol(argv[5], NULL, 10), spikes = 0;
	int64_t spike_ns = strtol(argv[4], NULL, 10) * 1000, handle_ns = 0;
	void (*function)(void) = strcmp(argv[1], "handle") ? handle_packed : handle;
	unsigned short seed[3] = { 1, 2, 3 };

	unit_ns = strtol(argv[3], NULL, 10) * 1000;
	wait_for_start();
	for (long i = 0; i < calls; i++) {
		extra_ns = nrand48(seed) % 500 ? 0 : spike_ns;
		spikes += extra_ns > 0;
		int64_t start_ns = now_on(CLOCK_MONOTONIC);
		function();
		handle_ns += now_on(CLOCK_MONOTONIC) - start_ns;
		if (pause_us)
			usleep(pause_us);
	}
	printf("{\"spikes\": %ld, \"handle\": %" PRId64, spikes, handle_ns);
	for (int k = 1; k <= CALLEES; k++)
		printf(", \"step_%d\": %" PRId64, k, spent_ns[k]);
	puts("}");
	return 0;
}
