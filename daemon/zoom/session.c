#include "zoom/session.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/intern.h"
#include "base/text.h"
#include "capture/debug_files.h"
#include "common/log.h"
#include "proc/files.h"
#include "zoom/calibrate.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>

#define MAX_PID (1 << 22)
#define MAX_NAME_BYTES 4096
#define TICK_MS 10
// The budget is a bucket of this much of the process's time, which refills at ZOOM_BUDGET. Below
// half, call sites lose their probes; when it is empty, the zoom ends.
#define FULL_CREDIT_NS (2.0 * SECOND)
// An interrupt alone must not start a hunt.
#define MIN_SLOW_NS (200 * MICROSECOND)

typedef struct {
	const Plan *plan;
	int file_fd;
	Probes *probes;
	ZoomMaps shared;
	Race *race;
	uint32_t epochs;
	int64_t start_ns;
	double credit_ns, charged_ns, charged_until_ns;
} Session;

static bool set_parameter(ZoomRequest *request, const char *name, const char *value, GError **err)
{
	uint64_t pid = 0;
	int method;

	if (!strcmp(name, "pid"))
		return text_parse_number(value, 1, MAX_PID, &pid, err) && (request->pid = pid);
	if (!strcmp(name, "function"))
		return strlen(request->function = value) <= MAX_NAME_BYTES ||
		       fail(err, ERROR_USAGE, "a name has at most %d bytes", MAX_NAME_BYTES);
	if (!strcmp(name, "seconds"))
		return text_parse_duration(value, SECOND, &request->length_ns, err) &&
		       ((request->length_ns > 0 &&
			 request->length_ns <= MAX_ZOOM_SECONDS * SECOND) ||
			fail(err, ERROR_USAGE, "expected more than 0 and at most %d",
			     MAX_ZOOM_SECONDS));
	if (strcmp(name, "method") != 0)
		return fail(err, ERROR_USAGE, "zoom takes pid, function, seconds and method");
	method = text_parse_choice(value, method_names, err);
	request->method = MAX(method, 0);
	return method >= 0;
}

bool zoom_parse(const GPtrArray *parameters, ZoomRequest *request, GError **err)
{
	char **words = (char **)parameters->pdata;

	*request = (ZoomRequest){ .function = "", .length_ns = DEFAULT_ZOOM_SECONDS * SECOND };
	for (guint i = 0; i < parameters->len; i += 2) {
		if (!set_parameter(request, words[i], words[i + 1], err)) {
			g_prefix_error(err, "%.64s: ", words[i]);
			return false;
		}
	}
	return (request->pid && *request->function) ||
	       fail(err, ERROR_USAGE, "a zoom needs a pid and a function");
}

static Arm *arm_of(const Session *session, uint32_t index)
{
	return &g_array_index(session->race->arms, Arm, index);
}

static const PlannedCall *call_of(const Session *session, uint32_t index)
{
	return &g_array_index(session->plan->calls, PlannedCall, index);
}

static bool hold(Session *session, uint32_t site, GError **err)
{
	return site == NO_SITE ||
	       probes_hold(session->probes, CALIBRATION_SITES + site, session->file_fd, err);
}

static void release(Session *session, uint32_t site)
{
	if (site != NO_SITE)
		probes_release(session->probes, CALIBRATION_SITES + site);
}

static void observe(Session *session)
{
	const struct tally *tallies = session->shared.tallies;
	uint64_t slow_ns = MAX(SLOW_FACTOR * tally_percentile(&tallies[TALLY_FUNCTION], 0.5),
			       MIN_SLOW_NS);
	Race *race = session->race;

	race->function = tally_totals(&tallies[TALLY_FUNCTION], slow_ns);
	race->rest = tally_totals(&tallies[TALLY_REST], slow_ns);
	for (uint32_t i = 0; i < race->arms->len; i++)
		if (arm_of(session, i)->is_attached)
			arm_of(session, i)->totals = tally_totals(&tallies[TALLY_FIRST_CALL + i],
								  slow_ns);
	race_observe(race, (Exposure){ (double)session->shared.state->calls,
				       (double)(monotonic_ns() - session->start_ns) });
}

static void detach_arms(Session *session)
{
	for (uint32_t i = 0; i < session->race->arms->len; i++) {
		Arm *arm = arm_of(session, i);
		if (arm->is_wanted || !arm->is_attached)
			continue;
		session->shared.tallies[TALLY_FIRST_CALL + i].epoch = 0;
		arm->is_attached = false;
		arm->is_retired = true;
		release(session, call_of(session, i)->site);
		release(session, call_of(session, i)->after);
	}
}

// Returns whether there are arms to switch on.
static bool probe_arms(Session *session)
{
	bool any = false;

	for (uint32_t i = 0; i < session->race->arms->len; i++) {
		const PlannedCall *call = call_of(session, i);
		Arm *arm = arm_of(session, i);
		if (!arm->is_wanted || arm->is_attached)
			continue;
		bool has_after = !call->is_tail && hold(session, call->after, NULL);
		arm->is_wanted = has_after && hold(session, call->site, NULL);
		arm->is_unusable = !arm->is_wanted;
		if (has_after && arm->is_unusable)
			release(session, call->after);
		any |= arm->is_wanted;
	}
	return any;
}

// All at once, so that they see the same calls.
static void switch_arms_on(Session *session)
{
	for (uint32_t i = 0; i < session->race->arms->len; i++) {
		Arm *arm = arm_of(session, i);
		if (!arm->is_wanted || arm->is_attached)
			continue;
		session->shared.tallies[TALLY_FIRST_CALL + i].epoch = ++session->epochs;
		arm->is_attached = true;
		arm->is_retired |= session->shared.state->is_running;
	}
}

// Returns whether the probes have cost more than the budget since last time.
static bool charge(Session *session)
{
	double cost_ns = (double)session->shared.state->cost_ns - session->charged_ns;
	double earned_ns = ZOOM_BUDGET * (session->race->seen.ns - session->charged_until_ns);

	session->credit_ns = MIN(session->credit_ns + earned_ns - cost_ns, FULL_CREDIT_NS);
	session->charged_ns += cost_ns;
	session->charged_until_ns = session->race->seen.ns;
	return cost_ns > earned_ns;
}

static void steer(Session *session)
{
	if (charge(session) && session->credit_ns < FULL_CREDIT_NS / 2 &&
	    session->race->method != METHOD_ALL)
		race_shed(session->race);
	race_decide(session->race, session->credit_ns > FULL_CREDIT_NS * 3 / 4 &&
					   !probes_are_leaving(session->probes));
	detach_arms(session);
	if (probe_arms(session)) {
		observe(session);
		switch_arms_on(session);
	}
}

static Ending watch(Session *session, int64_t length_ns, int process_fd, ZoomContext context)
{
	struct pollfd ends[] = { { process_fd, POLLIN, 0 },
				 { context.stop_fd, POLLIN, 0 },
				 { context.client_fd, POLLRDHUP, 0 } };

	while (poll(ends, G_N_ELEMENTS(ends), TICK_MS) <= 0) {
		if (monotonic_ns() - session->start_ns >= length_ns)
			return END_DEADLINE;
		observe(session);
		steer(session);
		if (session->credit_ns < 0)
			return END_BUDGET;
	}
	return ends[0].revents ? END_EXIT : END_INTERRUPT;
}

static bool prepare(Session *session, uint32_t pid, GError **err)
{
	const Plan *plan = session->plan;
	struct zoom_state *state = session->shared.state;
	HitCosts costs;

	if (!calibrate(session->probes, session->shared, &costs, err))
		return false;
	state->pid = pid;
	state->moves_stacks = plan->summary.moves_stacks;
	memcpy(state->parts, plan->summary.parts, sizeof(state->parts));
	for (uint32_t i = 0; i < plan->sites->len; i++) {
		struct site *site = &session->shared.sites[CALIBRATION_SITES + i];
		*site = g_array_index(plan->sites, struct site, i);
		site->cost_ns = hit_cost_ns(&costs, site);
	}
	probe_arms(session);
	switch_arms_on(session);
	for (uint32_t i = 0; i < plan->sites->len; i++)
		if (site_is_edge(&g_array_index(plan->sites, struct site, i)) &&
		    !hold(session, i, err))
			return false;
	return true;
}

static json_t *measure(const ZoomRequest *request, Measurement result, int process_fd,
		       ZoomContext context, GError **err)
{
	const Plan *plan = result.plan;
	Session session = { plan, result.place.binary->fd, .credit_ns = FULL_CREDIT_NS };
	g_autoptr(Probes) probes = session.probes =
		probes_new(CALIBRATION_SITES + plan->sites->len,
			   CALIBRATION_TALLIES + plan->calls->len, &session.shared, err);
	if (!probes)
		return NULL;
	g_autoptr(Race) race = session.race = race_new(request->method, plan->calls->len,
						       probes_room(probes));
	if (!prepare(&session, request->pid, err))
		return NULL;

	result.window.start_ns = clock_ns(CLOCK_REALTIME);
	session.start_ns = monotonic_ns();
	session.shared.state->is_running = true;
	if (context.announce)
		say("measuring for %s; Ctrl-C ends it sooner", text_duration(request->length_ns).s);
	result.ending = watch(&session, request->length_ns, process_fd, context);
	session.shared.state->is_running = false;
	observe(&session);
	result.end_ns = monotonic_ns();
	result.window.end_ns = result.window.start_ns + (int64_t)race->seen.ns;
	probes_clear(probes);

	g_autoptr(GArray) open_calls = probes_open_calls(probes);
	result.race = race;
	result.tallies = session.shared.tallies;
	result.state = session.shared.state;
	result.open_calls = open_calls;
	return zoom_build(&result);
}

// The kernel makes a probed call on the program's behalf, and not all versions tell the CPU's
// shadow stack of that.
static bool check_process(uint32_t pid, int process_fd, int error, GError **err)
{
	g_autoptr(GString) status = read_proc(pid, "status", 1 << 20);

	if (process_fd < 0 && error == ESRCH)
		return fail(err, ERROR_NOT_FOUND, "there is no process %u; check the pid", pid);
	if (process_fd < 0)
		return fail(err, ERROR_USAGE,
			    "cannot open process %u: %s; give a process's id, not a thread's", pid,
			    g_strerror(error));
	return !status || !strstr(status->str, "\nx86_Thread_features:\tshstk") ||
	       fail(err, ERROR_USAGE,
		    "process %u uses a shadow stack, which probes on calls can break; run it without one",
		    pid);
}

json_t *zoom_run(const ZoomRequest *request, ZoomContext context, GError **err)
{
	auto_fd process_fd = (int)syscall(SYS_pidfd_open, request->pid, 0);
	if (!check_process(request->pid, process_fd, errno, err))
		return NULL;

	g_autoptr(DebugFiles) debug_files = debug_files_new(NULL);
	g_autoptr(Target) target = target_open(request->pid, debug_files_open, debug_files, err);
	FileOffset place;
	if (!target || !target_find(target, request->function, &place, err))
		return NULL;
	g_autoptr(Plan) plan = target_plan(target, place, err);
	return plan ? measure(request, (Measurement){ target, place, plan }, process_fd, context,
			      err) :
		      NULL;
}
