// Running totals from the kernel become accounts of intervals.
#include "ingest/private.h"

// The state that took all of the account's time, or -1.
static int only_state(const Account *account)
{
	for (int state = 0; state < STATE_COUNT; state++)
		if ((int64_t)account->ns[state] == span_length(account->span))
			return state;
	return -1;
}

// Most threads sleep through a whole chunk, and then need only one row.
static bool extend_last(Ingest *ingest, const TrackedThread *tracked, const Account *account)
{
	int state = only_state(account);
	if (state < 0 || tracked->account_batch != ingest->batch->number)
		return false;

	Account *last = &g_array_index(ingest->batch->profile->accounts, Account,
				       tracked->account_index);
	if (last->thread != account->thread || only_state(last) != state)
		return false;
	last->span.end_ns = account->span.end_ns;
	last->ns[state] += account->ns[state];
	return true;
}

// A sweep that raced with the scheduler can read a total that is too high for a moment.
static uint64_t advance(__u64 *reported, uint64_t total)
{
	uint64_t step = total > *reported ? total - *reported : 0;

	*reported += step;
	return step;
}

static void emit_lost(Ingest *ingest, uint32_t thread, int state, int64_t time_ns, uint64_t weight)
{
	g_autoptr(UnwoundStack) unwound = unwound_of_marker(&ingest->builder, MARKER_LOST, 0);
	Sample sample = { .time_ns = coarse_ns(ingest, time_ns),
			  .weight = coarse_ns(ingest, weight + ingest->grain_ns - 1),
			  .thread = thread,
			  .stack = batch_add_stack(ingest->batch, unwound),
			  .kind = state,
			  .flags = SAMPLE_STACKLESS | SAMPLE_LOST };
	g_array_append_val(ingest->batch->profile->samples, sample);
}

// The totals and their times are each rounded down. The state with the most time makes up for that.
static void settle_rounding(Account *account, int64_t unit_ns)
{
	int64_t missing_ns = span_length(account->span);
	int most = 0;

	for (int state = 0; state < STATE_COUNT; state++) {
		missing_ns -= (int64_t)account->ns[state];
		most = account->ns[state] > account->ns[most] ? state : most;
	}
	if (ABS(missing_ns) < (STATE_COUNT + 1) * unit_ns && unit_ns > 1 &&
	    (int64_t)account->ns[most] + missing_ns >= 0)
		account->ns[most] += missing_ns;
}

// To the scheduler a thread runs while the hypervisor has its CPU.
static void move_stolen(TrackedThread *tracked, Account *account)
{
	uint64_t moved_ns = MIN(tracked->stolen_ns, account->ns[STATE_RUNNING]);

	account->ns[STATE_RUNNING] -= moved_ns;
	account->ns[STATE_RUNNABLE] += moved_ns;
	tracked->stolen_ns -= moved_ns;
}

static void add_account(Ingest *ingest, TrackedThread *tracked, const Account *account)
{
	GArray *accounts = ingest->batch->profile->accounts;

	if (extend_last(ingest, tracked, account))
		return;
	tracked->account_batch = ingest->batch->number;
	tracked->account_index = accounts->len;
	g_array_append_val(accounts, *account);
}

// A sweep that passed over the thread found it asleep, so whatever else it did came after that.
static void split_off_sleep(Ingest *ingest, TrackedThread *tracked, Account *account)
{
	Account sleep = { { account->span.start_ns, ingest->swept_ns }, .thread = account->thread };
	uint64_t ns = sleep.ns[STATE_BLOCKED] = span_length(sleep.span);

	if (!ns || ns > account->ns[STATE_BLOCKED] || sleep.span.end_ns >= account->span.end_ns)
		return;
	add_account(ingest, tracked, &sleep);
	account->span.start_ns = sleep.span.end_ns;
	account->ns[STATE_BLOCKED] -= ns;
}

void account_update(Ingest *ingest, TrackedThread *tracked, uint32_t thread,
		    const struct event *event)
{
	// Where samples give up digits to keep a history small, so do accounts.
	int64_t unit_ns = ingest->grain_ns > MICROSECOND ? MICROSECOND : 1;
	Account account = {
		.span = { tracked->totals_ns ?: round_down(event->totals.first_ns, unit_ns),
			  round_down(event->head.time_ns, unit_ns) },
		.thread = thread,
	};

	if (!span_length(account.span))
		return;
	tracked->totals_ns = account.span.end_ns;
	for (int state = 0; state < STATE_COUNT; state++) {
		account.ns[state] = advance(&tracked->totals.ns[state],
					    round_down(event->totals.ns[state], unit_ns));
		uint64_t lost = advance(&tracked->totals.lost_ns[state],
					event->totals.lost_ns[state]);
		if (lost)
			emit_lost(ingest, thread, state,
				  account.span.start_ns + span_length(account.span) / 2, lost);
	}
	settle_rounding(&account, unit_ns);
	move_stolen(tracked, &account);
	split_off_sleep(ingest, tracked, &account);
	add_account(ingest, tracked, &account);
}
