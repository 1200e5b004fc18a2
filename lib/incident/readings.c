#include "incident/readings.h"

#include "classify/owner.h"
#include "incident/episode.h"
#include "model/wait.h"

typedef struct {
	uint64_t function; // a hash; 0 until the stack has been looked at
	uint64_t caller;   // likewise of the next such frame, or 0
	uint64_t waiter;   // likewise of the script's own function; 0 until a wait has asked
	uint32_t build;
	uint32_t merit;
} Own;

typedef struct {
	bool is_known;
	uint64_t service; // 0 for a thread that is not watched
} KnownThread;

struct Reader {
	IdleMatcher *matcher;
	Dict *dict;	 // what the rest is about
	GArray *owns;	 // Own, for each stack
	GArray *modules; // uint8_t CodeKind
	GArray *scripts; // the same for each frame
	GArray *threads; // KnownThread
};

Reader *reader_new(const IdleRules *rules)
{
	Reader reader = { idle_matcher_new(rules), NULL,
			  array_new(Own),	   array_new(uint8_t),
			  array_new(uint8_t),	   array_new(KnownThread) };
	return g_memdup2(&reader, sizeof(reader));
}

void reader_free(Reader *reader)
{
	idle_matcher_free(reader->matcher);
	g_clear_pointer(&reader->dict, dict_unref);
	g_array_unref(reader->owns);
	g_array_unref(reader->modules);
	g_array_unref(reader->scripts);
	g_array_unref(reader->threads);
	g_free(reader);
}

static void use_dict(Reader *reader, Dict *dict)
{
	if (dict == reader->dict)
		return;
	g_clear_pointer(&reader->dict, dict_unref);
	reader->dict = dict_ref(dict);
	g_array_set_size(reader->owns, 0);
	g_array_set_size(reader->modules, 0);
	g_array_set_size(reader->scripts, 0);
	g_array_set_size(reader->threads, 0);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_mix(hash + g_str_hash(text) + 1);
}

// By modules alone, since classify/owner.h would cost more than all the rest of watching. An offset
// changes with each build, so it counts for least.
static uint32_t merit_of(Reader *reader, const Frame *frame)
{
	const Dict *dict = reader->dict;

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER | FRAME_UNNAMED))
		return 0;
	if (frame->flags & FRAME_MANAGED)
		return CODE_KINDS;
	uint8_t *kind = array_slot(reader->modules, uint8_t, frame->module);
	return *kind = *kind ?:
			       code_kind_of_module(
				       dict_string(dict, dict_module(dict, frame->module)->path));
}

// The deepest of the frames that are most the program's own.
static Own own_of(Reader *reader, uint32_t stack)
{
	const Dict *dict = reader->dict;
	Own *own = array_slot(reader->owns, Own, stack);
	const Frame *best = NULL, *caller = NULL;

	if (own->function)
		return *own;
	for (uint32_t at = stack; at; at = dict_stack(dict, at)->parent) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, at)->frame);
		uint32_t merit = merit_of(reader, frame);
		if (merit > own->merit)
			best = frame, caller = NULL;
		else if (best && !caller && merit == own->merit &&
			 frame->function != best->function)
			caller = frame;
		own->merit = MAX(own->merit, merit);
	}
	uint32_t build_id = best ? dict_module(dict, best->module)->build_id : 0;
	own->function = hash_text(0, dict_string(dict, best ? best->function : 0)) ?: 1;
	own->caller = caller ? hash_text(0, dict_string(dict, caller->function)) : 0;
	own->build = build_id && own->merit == CODE_PROGRAM ?
			     g_str_hash(dict_string(dict, build_id)) :
			     0;
	return *own;
}

static bool is_own_script(Reader *reader, uint32_t index)
{
	const Frame *frame = dict_frame(reader->dict, index);

	if (!(frame->flags & FRAME_MANAGED))
		return false;
	uint8_t *kind = array_slot(reader->scripts, uint8_t, index);
	*kind = *kind ?: code_kind_of_script(reader->dict, frame);
	return *kind == CODE_PROGRAM;
}

// A script's queues, semaphores and futures all wait in one function of its library. Its own
// deepest function tells them apart.
static uint64_t waiter_of(Reader *reader, uint32_t stack)
{
	const Dict *dict = reader->dict;
	Own *own = array_slot(reader->owns, Own, stack);

	if (own->waiter)
		return own->waiter;
	while (stack && !is_own_script(reader, dict_stack(dict, stack)->frame))
		stack = dict_stack(dict, stack)->parent;
	const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
	return own->waiter = hash_text(0, dict_string(dict, frame->function)) ?: 1;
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
	reading->build = own_of(reader, sample->stack).build;
	return true;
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
	Own own = sample->kind == SAMPLE_RUNNABLE ? (Own){} : own_of(reader, sample->stack);
	reading->ns = sample->weight;
	reading->flags = flags_of(reader->dict, sample);
	reading->place = hash_mix(own.function + reading->flags);
	if (sample->kind == SAMPLE_BLOCKED)
		reading->place = hash_mix(reading->place + waiter_of(reader, sample->stack));
	reading->caller = own.caller && sample->kind == SAMPLE_CPU ?
				  hash_mix(own.caller + (reading->flags | PLACE_CALLER)) :
				  0;
	reading->build = own.build;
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
