// Gets one window's uploads to the server: how many at once, how fast, and what a failure means.
#include "push/pusher.h"

#include "base/text.h"

// A server can take half a second over a request. So many go side by side that each profile takes
// about this long.
#define PROFILE_NS (20 * MILLISECOND)
#define FIRST_BACKOFF_NS (SECOND / 2)
#define MAX_BACKOFF_NS MINUTE
#define MAX_RETRY_AFTER_NS (5 * MINUTE)

// A server that gives no date is taken to agree with this host.
static void note_date(Pusher *pusher, const Reply *reply)
{
	if (reply->status)
		pusher->server_boot_ns = reply->date_ns ?
						 reply->date_ns - clock_ns(CLOCK_BOOTTIME) :
						 pusher->boot_ns;
}

typedef struct {
	Pusher *pusher;
	GError **err;
} DateQuestion;

static void take_date(void *context, guint index, const Reply *reply)
{
	const DateQuestion *question = context;

	note_date(question->pusher, reply);
	if (!reply->status)
		g_set_error_literal(question->err, DWELL_ERROR, ERROR_UNAVAILABLE, reply->problem);
}

// A request without profiles is refused, but with a date.
bool pusher_ask_for_date(Pusher *pusher, GError **err)
{
	g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
	g_autoptr(GPtrArray) bodies = g_ptr_array_new();

	g_ptr_array_add(bodies, nothing);
	transport_post(pusher->transport, bodies, take_date, &(DateQuestion){ pusher, err });
	return pusher->server_boot_ns;
}

// Random, so that the hosts of a fleet do not all come back at once.
void pusher_back_off(Pusher *pusher, int64_t retry_after_ns)
{
	pusher->backoff_ns = CLAMP(2 * pusher->backoff_ns, FIRST_BACKOFF_NS, MAX_BACKOFF_NS);
	int64_t pause_ns = (int64_t)((double)pusher->backoff_ns * g_random_double_range(0.5, 1));

	pause_ns = MAX(pause_ns, MIN(retry_after_ns, MAX_RETRY_AFTER_NS));
	pusher->quiet_until_ns = MAX(pusher->quiet_until_ns, monotonic_ns() + pause_ns);
}

// Uploads whose requests go side by side.
typedef struct {
	Pusher *pusher;
	GPtrArray *uploads;
	guint done;
	int64_t retry_after_ns;
} Batch;

// What is refused only because of a clock is sent again when that has been set. Caller frees.
static char *clock_problem(const Pusher *pusher, const Reply *reply)
{
	int64_t ahead_ns = pusher->boot_ns - pusher->server_boot_ns;

	if (!reply->is_misdated || (ahead_ns <= pusher->target->max_ahead_ns &&
				    -ahead_ns <= pusher->target->max_behind_ns))
		return NULL;
	return g_strdup_printf("this host's clock is %s %s the server's; set the one that is wrong",
			       text_duration(ABS(ahead_ns)).s,
			       ahead_ns > 0 ? "ahead of" : "behind");
}

static void take_reply(void *context, guint index, const Reply *reply)
{
	Batch *batch = context;
	Pusher *pusher = batch->pusher;
	const Upload *upload = batch->uploads->pdata[index];
	g_autoptr(GError) error = NULL;

	if (!reply->status && !pusher_rest(pusher, 0))
		return;
	note_date(pusher, reply);
	g_autofree char *wrong_clock = clock_problem(pusher, reply);
	Outcome outcome = wrong_clock ? OUTCOME_AGAIN : reply->outcome;
	if (outcome != OUTCOME_TAKEN)
		pusher_warn(pusher,
			    outcome == OUTCOME_AGAIN ? CANNOT_PUSH : "pushed profiles were refused",
			    wrong_clock ?: reply->problem, reply->message);
	else if (*reply->message)
		pusher_warn(pusher, "the server warns", "it took the profile all the same",
			    reply->message);
	if (outcome != OUTCOME_AGAIN && !cursor_add_done(&pusher->cursor, upload->id, &error))
		pusher_warn(pusher, CANNOT_NOTE, error->message, "");
	batch->done += outcome != OUTCOME_AGAIN;
	batch->retry_after_ns = MAX(batch->retry_after_ns, reply->retry_after_ns);
	pusher_count(pusher,
		     (PushCounts){ .sent = outcome == OUTCOME_TAKEN,
				   .refused = outcome == OUTCOME_REFUSED,
				   .unconfirmed = outcome == OUTCOME_AGAIN && reply->is_in_doubt,
				   .failed_requests = outcome != OUTCOME_TAKEN });
}

// Returns whether nothing of them is left to send.
static bool send_batch(Pusher *pusher, GPtrArray *uploads)
{
	g_autoptr(GPtrArray) bodies = g_ptr_array_new();
	Batch batch = { pusher, uploads };
	int64_t start_ns = monotonic_ns();

	for (guint i = 0; i < uploads->len; i++)
		g_ptr_array_add(bodies, ((Upload *)uploads->pdata[i])->body);
	transport_post(pusher->transport, bodies, take_reply, &batch);

	bool is_done = batch.done == uploads->len;
	int64_t needed = 1 + (monotonic_ns() - start_ns) / PROFILE_NS;
	pusher->width = is_done ? MIN(needed, MIN(2 * pusher->width, MAX_PARALLEL_REQUESTS)) : 1;
	if (batch.done)
		pusher->backoff_ns = 0;
	if (!is_done)
		pusher_back_off(pusher, batch.retry_after_ns);
	pusher_count(pusher, (PushCounts){});
	return is_done;
}

// The next uploads that are not done, as many as may be sent at once.
static GPtrArray *next_batch(const Pusher *pusher, const GPtrArray *uploads, size_t *bytes)
{
	GPtrArray *batch = g_ptr_array_new();

	*bytes = 0;
	for (guint i = 0; i < uploads->len && batch->len < pusher->width; i++) {
		Upload *upload = uploads->pdata[i];
		if (g_hash_table_contains(pusher->cursor.done, upload->id))
			continue;
		if (batch->len && *bytes + upload->plain_bytes > pusher->target->format.max_bytes)
			break;
		*bytes += upload->plain_bytes;
		g_ptr_array_add(batch, upload);
	}
	return batch;
}

bool pusher_send(Pusher *pusher, const GPtrArray *uploads)
{
	for (;;) {
		size_t bytes;
		g_autoptr(GPtrArray) batch = next_batch(pusher, uploads, &bytes);
		if (!batch->len)
			return true;
		if (!pusher_rest(pusher, pusher->quiet_until_ns))
			return false;
		pusher->quiet_until_ns =
			monotonic_ns() +
			(int64_t)(bytes * SECOND / pusher->target->bytes_per_second);
		if (!send_batch(pusher, batch))
			return false;
	}
}
