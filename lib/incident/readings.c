#include "incident/readings.h"

#include "classify/owner.h"
#include "classify/quick_owner.h"
#include "incident/episode.h"
#include "model/wait.h"

typedef struct {
	bool is_known;
	uint64_t service; // 0 for a thread that is not watched
} KnownThread;

struct Reader {
	IdleMatcher *matcher;
	Dict *dict; // what the rest is about
	QuickOwners *owners;
	GArray *hashes;	 // uint32_t for each string, or 0
	GArray *threads; // KnownThread
};

Reader *reader_new(const IdleRules *rules)
{
	Reader reader = { idle_matcher_new(rules), .hashes = array_new(uint32_t),
			  .threads = array_new(KnownThread) };
	return g_memdup2(&reader, sizeof(reader));
}

void reader_free(Reader *reader)
{
	idle_matcher_free(reader->matcher);
	g_clear_pointer(&reader->owners, quick_owners_free);
	g_clear_pointer(&reader->dict, dict_unref);
	g_array_unref(reader->hashes);
	g_array_unref(reader->threads);
	g_free(reader);
}

static void use_dict(Reader *reader, Dict *dict)
{
	if (dict == reader->dict)
		return;
	g_clear_pointer(&reader->owners, quick_owners_free);
	g_clear_pointer(&reader->dict, dict_unref);
	reader->dict = dict_ref(dict);
	reader->owners = quick_owners_new(dict);
	g_array_set_size(reader->hashes, 0);
	g_array_set_size(reader->threads, 0);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_mix(hash + g_str_hash(text) + 1);
}

static uint32_t hash_string(Reader *reader, uint32_t string)
{
	uint32_t *hash = array_slot(reader->hashes, uint32_t, string);

	return *hash = *hash ?: g_str_hash(dict_string(reader->dict, string));
}

static uint64_t hash_function(Reader *reader, uint32_t function)
{
	return hash_mix(hash_string(reader, function) + 1ULL);
}

static uint32_t build_of(Reader *reader, OwnPlace own)
{
	return own.build_id ? hash_string(reader, own.build_id) : 0;
}

static uint64_t service_of(Reader *reader, uint32_t index)
{
	const Dict *dict = reader->dict;
	const Thread *thread = dict_thread(dict, index);
	KnownThread *known = array_slot(reader->threads, KnownThread, index);

	if (!known->is_known && thread->labels[LABEL_SERVICE_NAME] &&
	    !thread_is_kernels_own(thread) && !thread_is_ours(dict, index)) {
		known->service = hash_mix(thread->owner);
		for (int i = 0; i < EPISODE_NAMES; i++)
			known->service = hash_text(known->service,
						   dict_label(dict, index, episode_labels[i]));
	}
	known->is_known = true;
	return known->service;
}

static bool holds_client(unsigned reason)
{
	return reason == REASON_IN_REQUEST || reason == REASON_UPSTREAM || reason == REASON_LOCK ||
	       reason == REASON_QUEUE || reason == REASON_HANDED_OVER ||
	       reason == REASON_STOPPED_SERVER;
}

static uint32_t flags_of(const Dict *dict, const Sample *sample)
{
	const Thread *thread = dict_thread(dict, sample->thread);
	bool is_young = thread->flags & THREAD_MERGED ||
			(thread->start_ns && sample->time_ns - thread->start_ns < YOUNG_NS);

	if (sample_is_blocked(sample) && holds_client(sample->reason))
		return PLACE_HOLDS_CLIENT;
	return (sample->kind == SAMPLE_CPU ? PLACE_RUNS : 0) |
	       (sample->kind == SAMPLE_RUNNABLE ? PLACE_RUNNABLE : 0) |
	       (is_young ? PLACE_YOUNG : 0);
}

// Returns whether an idle wait says anything. Old history has no reasons.
static bool read_rest(const Sample *sample, Reading *reading)
{
	unsigned reason = sample->reason;

	reading->kind = !reason || reason == REASON_LISTENS || reason == REASON_FED ?
				READING_LISTENS :
				READING_RESTED;
	reading->span.end_ns = reading->span.start_ns;
	return reading->kind == READING_LISTENS || !(sample->flags & SAMPLE_OPEN);
}

// All of a language's tasks are parked by one function, so their place is the whole stack.
static bool read_tasks(Reader *reader, const Sample *sample, Reading *reading)
{
	Dict *dict = reader->dict;

	if (idle_matcher_test(reader->matcher, dict, sample) ||
	    sample->reason >= REASON_FIRST_UNCLEAR)
		return false;
	reading->ns = sample->weight;
	reading->is_sampled = sample->noise_us && !(sample->flags & SAMPLE_ROLLED);
	reading->place = reading->flags = flags_of(dict, sample);
	for (uint32_t at = sample->stack; at; at = dict_stack(dict, at)->parent)
		reading->place = hash_text(
			reading->place,
			dict_string(dict, dict_frame(dict, dict_stack(dict, at)->frame)->function));
	reading->build = build_of(reader, quick_owners_place(reader->owners, sample->stack));
	return true;
}

static void read_place(Reader *reader, const Sample *sample, Reading *reading)
{
	OwnPlace own = quick_owners_place(reader->owners, sample->stack);

	reading->place = hash_mix(hash_function(reader, own.function) + reading->flags);
	reading->build = build_of(reader, own);
	if (sample->kind == SAMPLE_CPU && own.caller)
		reading->caller = hash_mix(hash_function(reader, own.caller) +
					   (reading->flags | PLACE_CALLER));
	if (sample->kind != SAMPLE_BLOCKED)
		return;
	// A script's queues, semaphores and futures all wait in one function of its library. Its
	// own deepest function tells them apart.
	uint32_t script = quick_owners_script(reader->owners, sample->stack);
	reading->place = hash_mix(reading->place + hash_function(reader, script));
}

static bool read_sample(Reader *reader, const Sample *sample, Reading *reading)
{
	if (sample->kind == SAMPLE_TASK)
		return read_tasks(reader, sample, reading);
	if (sample->kind == SAMPLE_BLOCKED &&
	    idle_matcher_test(reader->matcher, reader->dict, sample))
		return read_rest(sample, reading);
	if (sample->kind > SAMPLE_BLOCKED || sample->flags & SAMPLE_LOST ||
	    (sample->kind == SAMPLE_BLOCKED && sample->reason >= REASON_FIRST_UNCLEAR))
		return false;
	reading->ns = sample->weight;
	reading->flags = flags_of(reader->dict, sample);
	reading->place = hash_mix(reading->flags);
	if (sample->kind != SAMPLE_RUNNABLE)
		read_place(reader, sample, reading);
	return true;
}

void reader_read(Reader *reader, const Profile *profile, ReadingVisitor visit, void *context)
{
	use_dict(reader, profile->dict);
	array_each(const Account, account, profile->accounts) {
		Reading reading = { service_of(reader, account->thread), account->thread,
				    READING_PRESENT, account->span };
		if (reading.service)
			visit(context, profile->dict, &reading);
	}
	array_each(const Sample, sample, profile->samples) {
		Reading reading = { service_of(reader, sample->thread),
				    sample->thread,
				    READING_COST,
				    { sample->time_ns, sample_end(sample) } };
		if (reading.service && read_sample(reader, sample, &reading))
			visit(context, profile->dict, &reading);
	}
}
