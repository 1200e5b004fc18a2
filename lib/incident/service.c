#include "incident/service.h"

#include "base/clock.h"
#include "incident/unusual.h"
#include "model/query.h"

// Anything less is a hiccup, which `rank --slow` finds.
#define MIN_LENGTH_NS (3 * SECOND)
#define MIN_COST_NS (750 * MILLISECOND)
#define QUIET_NS (10 * SECOND)
// After this time it is the service's new normal.
#define MAX_LENGTH_NS HOUR
// A slot is within an episode if it has this part of the rise.
#define EDGE_SHARE 0.4
#define LOAD_WAITS_FACTOR 3
#define MIN_BASELINE_NS (20 * SECOND)
#define NEW_BUILD_NS (30 * SECOND)
// A service with so many episodes in a day that held up no client does different work each time.
#define ERRATIC_EPISODES 4
#define DAY (24 * HOUR)
// One that has ended idle waits in this part of its slots paces itself, as a server does.
#define RESTING_SHARE 0.25

// A reading's part in one slot.
typedef struct {
	int64_t slot;
	uint64_t place, caller;
	float ns;
	uint32_t flags, build;
	uint8_t kind;
	bool is_sampled;
} Part;

// A place in the episode.
typedef struct {
	Place *place;
	double usual, peak, excess; // the last is summed over slots
	int unusual_slots;
} Risen;

struct WatchedService {
	Past past;
	GArray *parts; // not gone through yet
	Span presence; // the slots for which that was last added
	int64_t next_slot, present_slot;
	int64_t calm_slot; // since which it has been present, and in no episode
	int64_t rested_slots, present_slots;
	bool listens;

	Episode episode; // has the names even while there is none
	GArray *risen;	 // empty while there is none
	int64_t start_slot, hot_slot, unusual_slot;
	int load_votes;	      // unusual slots with more load, less the others
	int64_t erratic_slot; // each episode that holds up no client moves this on
};

static WatchedService *new_unnamed(Pace pace, int64_t start_ns)
{
	WatchedService *service = g_new0(WatchedService, 1);

	past_init(&service->past, pace);
	service->parts = array_new(Part);
	service->risen = array_new(Risen);
	service->next_slot = service->calm_slot = service->present_slot =
		MAX(start_ns / pace.slot_ns, MAX_RING);
	return service;
}

WatchedService *service_new(const Dict *dict, uint32_t thread, Pace pace, int64_t start_ns)
{
	WatchedService *service = new_unnamed(pace, start_ns);

	service->episode.owner = dict_thread(dict, thread)->owner;
	for (int i = 0; i < EPISODE_NAMES; i++)
		service->episode.names[i] = g_strdup(dict_label(dict, thread, episode_labels[i]));
	return service;
}

void service_free(WatchedService *service)
{
	past_clear(&service->past);
	g_array_unref(service->parts);
	g_array_unref(service->risen);
	episode_clear(&service->episode);
	g_free(service);
}

static int64_t to_ns(const WatchedService *service, int64_t slots)
{
	return slots * service->past.pace.slot_ns;
}

// Returns whether that is news. Each of a service's threads says much the same.
static bool note_presence(WatchedService *service, Span span)
{
	int64_t slot_ns = service->past.pace.slot_ns;
	Span slots = { span.start_ns / slot_ns, (span.end_ns + slot_ns - 1) / slot_ns };

	if (span_length(span_clip(slots, service->presence)) == span_length(slots))
		return false;
	bool touches = slots.start_ns <= service->presence.end_ns &&
		       slots.end_ns >= service->presence.start_ns;
	service->presence = touches ? span_join(service->presence, slots) : slots;
	return true;
}

void service_add(WatchedService *service, const Reading *reading)
{
	Span span = reading->span;
	int64_t length_ns = span_length(span), slot_ns = service->past.pace.slot_ns;

	if (reading->kind == READING_LISTENS)
		return (void)(service->listens = true);
	if (reading->kind == READING_PRESENT && !note_presence(service, span))
		return;
	for (int64_t slot = MAX(span.start_ns / slot_ns, service->next_slot);
	     slot * slot_ns < span.end_ns + !length_ns; slot++) {
		Span inside = span_clip(span, (Span){ slot * slot_ns, (slot + 1) * slot_ns });
		double share = length_ns ? (double)span_length(inside) / (double)length_ns : 1;
		Part part = { .slot = slot,
			      .place = reading->place,
			      .caller = reading->caller,
			      .ns = (float)(share * (double)reading->ns),
			      .flags = reading->flags,
			      .build = reading->build,
			      .kind = reading->kind,
			      .is_sampled = !length_ns || reading->is_sampled };
		g_array_append_val(service->parts, part);
	}
}

// The slot from which the place's costs are most surely above a level between its old and its new.
static int64_t find_start(const WatchedService *service, const Place *place, int64_t slot)
{
	const Past *past = &service->past;
	double usual = place_mean(past, place), sum = 0, best = 0;
	double level = usual + EDGE_SHARE * (place_rate(past, place, slot) - usual);
	int64_t start = slot;

	for (int64_t at = slot;
	     at > slot - past->pace.ring + past->pace.window && at >= service->calm_slot; at--) {
		sum += place_at(past, place, at) - level;
		start = sum > best ? at : start;
		best = MAX(best, sum);
	}
	return start;
}

// For an episode that starts in the slot. If the last one ended only just now, or the daemon was
// restarted, the baseline from before is the better one.
static Span find_baseline(const WatchedService *service, int64_t slot)
{
	int64_t end_ns = to_ns(service, slot) - 2 * SECOND;
	Span calm = { MAX(to_ns(service, service->calm_slot), end_ns - BASELINE_NS), end_ns };

	if (span_length(calm) < MIN_BASELINE_NS && service->episode.baseline.end_ns)
		return service->episode.baseline;
	return (Span){ MIN(calm.start_ns, end_ns - MIN_BASELINE_NS), end_ns };
}

static void begin_episode(WatchedService *service, int64_t start)
{
	Episode *episode = &service->episode;
	int64_t built = service->past.new_build_slot;

	episode->id = 0;
	service->load_votes = 0;
	episode->is_after_new_build = built && to_ns(service, ABS(start - built)) <= NEW_BUILD_NS;
	service->start_slot = episode->is_after_new_build ? MIN(start, built) : start;
	episode->baseline = find_baseline(service, service->start_slot);
}

static Risen *find_in_episode(const WatchedService *service, const Place *place)
{
	array_each(Risen, risen, service->risen)
		if (risen->place == place)
			return risen;
	return NULL;
}

// Returns whether it is part of the episode.
static bool add_risen(WatchedService *service, Place *place, int64_t slot)
{
	const Past *past = &service->past;
	Risen *known = find_in_episode(service, place);

	if (known)
		return ++known->unusual_slots;
	int64_t start = find_start(service, place, slot);
	if (place_is_on_schedule(past, place, slot, start)) {
		place->peak = MAX(place->peak,
				  MAX(place->episode_peak, (float)place_rate(past, place, slot)));
		return false;
	}
	if (!service->risen->len)
		begin_episode(service, start);
	Risen risen = { place, place_mean(past, place), .unusual_slots = 1 };
	for (int64_t at = start; at < slot; at++) {
		risen.excess += place_at(past, place, at) - risen.usual;
		service->hot_slot = place_at(past, place, at) > risen.usual ?
					    MAX(service->hot_slot, at) :
					    service->hot_slot;
	}
	// So that the place is not forgotten meanwhile.
	place->starts[1] = place->starts[0];
	place->starts[0] = start;
	g_array_append_val(service->risen, risen);
	return true;
}

static void find_risen(WatchedService *service, int64_t slot)
{
	const Past *past = &service->past;
	bool is_erratic = to_ns(service, service->erratic_slot - slot) >
			  (ERRATIC_EPISODES - 1) * DAY;
	bool is_server = !is_erratic && (service->listens ||
					 (double)service->rested_slots >=
						 RESTING_SHARE * (double)service->present_slots);

	for (guint i = 0; i < past->active->len; i++)
		if (place_is_unusual(past, past->active->pdata[i], slot, is_server) &&
		    add_risen(service, past->active->pdata[i], slot))
			service->unusual_slot = slot;
	if (service->unusual_slot == slot)
		service->load_votes += past_has_more_load(past, slot) ? 1 : -1;
}

static void follow_places(WatchedService *service, int64_t slot)
{
	const Past *past = &service->past;

	array_each(Risen, risen, service->risen) {
		double now = place_at(past, risen->place, slot);
		risen->peak = MAX(risen->peak, place_rate(past, risen->place, slot));
		if (now > MAX(place_peak(past, risen->place),
			      risen->usual + EDGE_SHARE * (risen->peak - risen->usual)))
			service->hot_slot = slot;
		risen->excess += slot <= MAX(service->hot_slot, service->unusual_slot) ?
					 now - risen->usual :
					 0;
	}
}

// A place that was unusual for only a moment was so by chance. More load brings waits with it, but
// is not to blame for far more of those.
static void sum_up(WatchedService *service)
{
	const Pace *pace = &service->past.pace;
	double load = 0, starved = 0, shape = 0, callers = 0;

	array_each(const Risen, risen, service->risen) {
		uint32_t flags = risen->place->flags;
		double *sum = flags & PLACE_LOAD     ? &load :
			      flags & PLACE_RUNNABLE ? &starved :
			      flags & PLACE_CALLER   ? &callers :
						       &shape;
		*sum += risen->unusual_slots * pace->slot_ns >= MIN_LENGTH_NS ?
				MAX(risen->excess, 0) :
				0;
	}
	shape = MAX(shape, callers);
	// A lesser rise than the highest keeps it going too.
	int64_t last = MAX(service->hot_slot, service->unusual_slot - pace->window);
	service->episode.is_load = service->load_votes > 0 && shape < LOAD_WAITS_FACTOR * load;
	service->episode.cost_ns = (uint64_t)((MAX(load, shape) + starved) * (double)pace->slot_ns);
	service->episode.span = (Span){ to_ns(service, service->start_slot),
					to_ns(service, last + 1) };
}

static void end_episode(WatchedService *service, int64_t slot, bool is_new_normal, GArray *ended)
{
	bool holds_client = false;

	array_each(const Risen, risen, service->risen) {
		Place *place = risen->place;
		holds_client |= place->flags & PLACE_HOLDS_CLIENT;
		place->episode_peak = (float)risen->peak;
		place->peak = MAX(place->peak, is_new_normal ? place->episode_peak : 0);
	}
	g_array_set_size(service->risen, 0);
	service->calm_slot = service->episode.span.end_ns / service->past.pace.slot_ns + 1;
	service->episode.is_open = false;
	if (!service->episode.id)
		return;
	episodes_add(ended, &service->episode, 0);
	if (!holds_client)
		service->erratic_slot = MAX(service->erratic_slot, slot) +
					DAY / service->past.pace.slot_ns;
}

static void judge_slot(WatchedService *service, int64_t slot, uint64_t *last_id, GArray *ended)
{
	Episode *episode = &service->episode;

	if (past_is_enough(&service->past))
		find_risen(service, slot);
	if (!service->risen->len)
		return;
	follow_places(service, slot);
	sum_up(service);
	if (!episode->id && span_length(episode->span) >= MIN_LENGTH_NS &&
	    episode->cost_ns >= MIN_COST_NS) {
		episode->id = ++*last_id;
		episode->is_open = true;
	}
	if (to_ns(service, slot - service->unusual_slot) >= QUIET_NS)
		end_episode(service, slot, false, ended);
	else if (span_length(episode->span) >= MAX_LENGTH_NS)
		end_episode(service, slot, true, ended);
}

// Returns the first part of a later slot.
static const Part *fill_slot(WatchedService *service, int64_t slot, const Part *part,
			     const Part *end)
{
	bool is_present = false, has_rested = false;

	past_begin_slot(&service->past, slot);
	for (; part < end && part->slot == slot; part++) {
		is_present |= part->kind == READING_PRESENT;
		has_rested |= part->kind == READING_RESTED;
		if (part->kind == READING_COST)
			past_add(&service->past, slot, part->place, part->flags, part->build,
				 part->ns, part->is_sampled);
		if (part->caller)
			past_add(&service->past, slot, part->caller, part->flags | PLACE_CALLER, 0,
				 part->ns, true);
	}
	service->present_slots += is_present;
	service->rested_slots += has_rested;
	service->present_slot = is_present ? slot : service->present_slot;
	service->calm_slot = is_present || service->risen->len ? service->calm_slot : slot + 1;
	return part;
}

static int by_slot(const void *left, const void *right)
{
	return COMPARE(((const Part *)left)->slot, ((const Part *)right)->slot);
}

void service_advance(WatchedService *service, int64_t end_slot, uint64_t *last_id, GArray *ended)
{
	Past *past = &service->past;

	g_array_sort(service->parts, by_slot);
	const Part *first = (const Part *)service->parts->data, *part = first;
	const Part *end = first ? first + service->parts->len : NULL;
	for (; service->next_slot < end_slot; service->next_slot++) {
		int64_t slot = service->next_slot;
		if (!past->active->len && !service->risen->len &&
		    (part == end || part->slot > slot)) {
			service->calm_slot = part == end ? end_slot : MIN(part->slot, end_slot);
			service->next_slot = service->calm_slot - 1;
			continue;
		}
		part = fill_slot(service, slot, part, end);
		judge_slot(service, slot, last_id, ended);
		if (!service->risen->len && slot - past->pace.ring + 1 >= service->calm_slot)
			past_learn(past, slot);
	}
	g_array_remove_range(service->parts, 0, part - first);
}

const Episode *service_open_episode(const WatchedService *service)
{
	return service->episode.is_open ? &service->episode : NULL;
}

bool service_is_judged(const WatchedService *service, int64_t viewer)
{
	return past_is_enough(&service->past) &&
	       (viewer == EVERYONE || viewer == service->episode.owner);
}

bool service_is_gone(const WatchedService *service)
{
	return !service->risen->len && !service->parts->len &&
	       to_ns(service, service->next_slot - service->present_slot) >
		       (past_is_enough(&service->past) ? DAY : MINUTE);
}

GVariant *service_save(const WatchedService *service, int64_t shift_ns)
{
	const Episode *episode = &service->episode;
	int64_t shift = shift_ns / service->past.pace.slot_ns;

	if (!past_is_enough(&service->past))
		return NULL;
	Span baseline = span_shift(service->risen->len ? episode->baseline :
							 find_baseline(service, service->next_slot),
				   shift_ns);
	return g_variant_new("(^ay^ay^ay^ayub(xx)(xx)xx@*)", episode->service, episode->host,
			     episode->namespace, episode->workload, episode->owner,
			     service->listens, baseline.start_ns, baseline.end_ns,
			     service->rested_slots, service->present_slots,
			     service->erratic_slot + shift, service->present_slot + shift,
			     past_save(&service->past, shift));
}

WatchedService *service_restore(GVariant *saved, Pace pace, int64_t start_ns, int64_t shift_ns)
{
	WatchedService *service = new_unnamed(pace, start_ns);
	Episode *episode = &service->episode;
	g_autoptr(GVariant) past = NULL;
	int64_t shift = shift_ns / pace.slot_ns;
	gboolean listens;

	g_variant_get(saved, "(^ay^ay^ay^ayub(xx)(xx)xx@*)", &episode->service, &episode->host,
		      &episode->namespace, &episode->workload, &episode->owner, &listens,
		      &episode->baseline.start_ns, &episode->baseline.end_ns,
		      &service->rested_slots, &service->present_slots, &service->erratic_slot,
		      &service->present_slot, &past);
	episode->baseline = span_shift(episode->baseline, shift_ns);
	service->listens = listens;
	service->erratic_slot += shift;
	service->present_slot = MIN(service->present_slot + shift, service->next_slot);
	past_restore(&service->past, past, shift);
	return service;
}
