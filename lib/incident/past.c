#include "incident/past.h"

#include "base/clock.h"

#define MAX_PLACES 512
#define REMEMBERED_NS HOUR
// A peak halves in three days, so that a daily job's still holds the next day.
#define PEAK_KEPT_EACH_MINUTE 0.99984F
// Later, a peak counts only once it is a minute old, or a fault that creeps in would raise it.
#define NEW_PAST_NS (3 * MINUTE)
// Below this a place is no different from one that was never seen.
#define LEAST_PEAK 0.02
// A service that does less in a window is idle in it.
#define BUSY_RATE 0.002

void past_init(Past *past, Pace pace)
{
	*past = (Past){ pace, idmap_new(g_free), g_ptr_array_new() };
}

void past_clear(Past *past)
{
	g_hash_table_unref(past->places);
	g_ptr_array_unref(past->active);
}

double place_rate(const Past *past, const Place *place, int64_t slot)
{
	double sum = 0;

	for (int i = 0; i < past->pace.window; i++)
		sum += place_at(past, place, slot - i);
	return sum / past->pace.window;
}

double place_mean(const Past *past, const Place *place)
{
	return place->sum / MAX(past->slots, 1);
}

static double highest_peak(const Place *place)
{
	return MAX(place->peak, MAX(place->newer_peaks[0], place->newer_peaks[1]));
}

double place_peak(const Past *past, const Place *place)
{
	bool is_new = past->slots * (double)past->pace.slot_ns < NEW_PAST_NS;

	return is_new ? highest_peak(place) : place->peak;
}

void past_begin_slot(Past *past, int64_t slot)
{
	past->running.recent[slot % past->pace.ring] = 0;
	for (guint i = past->active->len; i-- > 0;) {
		Place *place = past->active->pdata[i];
		place->recent[slot % past->pace.ring] = 0;
		if (slot - place->last_slot < past->pace.ring)
			continue;
		place->is_active = false;
		place->coarsest = 0;
		g_ptr_array_remove_index_fast(past->active, i);
	}
}

static Place *find_place(Past *past, uint64_t key, uint32_t flags)
{
	Place *place = g_hash_table_lookup(past->places, ID(key));

	if (!place)
		g_hash_table_insert(past->places, ID(key),
				    place = g_memdup2(&(Place){ key, flags }, sizeof(Place)));
	if (!place->is_active)
		g_ptr_array_add(past->active, place);
	place->is_active = true;
	return place;
}

// Two builds can run side by side for a while.
static void note_build(Past *past, Place *place, uint32_t build, int64_t slot)
{
	if (!build || build == place->builds[0] || build == place->builds[1])
		return;
	if (place->builds[0] && (slot - past->new_build_slot) * past->pace.slot_ns > MINUTE)
		past->new_build_slot = slot;
	place->builds[1] = place->builds[0];
	place->builds[0] = build;
}

void past_add(Past *past, int64_t slot, uint64_t place_key, uint32_t flags, uint32_t build,
	      double ns, bool is_sampled)
{
	float rate = (float)(ns / (double)past->pace.slot_ns);
	int index = (int)(slot % past->pace.ring);
	Place *place = find_place(past, place_key, flags);

	place->recent[index] += rate;
	place->last_slot = slot;
	place->coarsest = MAX(place->coarsest, is_sampled ? rate : 0);
	note_build(past, place, build, slot);
	if (!(flags & PLACE_RUNS) || flags & PLACE_CALLER)
		return;
	past->running.recent[index] += rate;
	Place *load = find_place(past, flags | PLACE_LOAD, flags | PLACE_LOAD);
	load->recent[index] += rate;
	load->last_slot = slot;
}

static gboolean age_place(void *key, void *item, void *context)
{
	Place *place = item;
	const Past *past = context;

	place->peak = MAX(place->peak * PEAK_KEPT_EACH_MINUTE, place->newer_peaks[1]);
	place->newer_peaks[1] = place->newer_peaks[0];
	place->newer_peaks[0] = 0;
	place->sum /= past->slots * (double)past->pace.slot_ns > REMEMBERED_NS ? 2 : 1;
	return g_hash_table_size(past->places) > MAX_PLACES && !place->is_active &&
	       !place->starts[0] && MAX(place->peak, place->newer_peaks[1]) < LEAST_PEAK;
}

static void age(Past *past)
{
	age_place(NULL, &past->running, past);
	g_hash_table_foreach_remove(past->places, age_place, past);
	if (past->slots * (double)past->pace.slot_ns <= REMEMBERED_NS)
		return;
	past->slots /= 2;
	past->busy_slots /= 2;
	past->young_slots /= 2;
}

static void learn_place(const Past *past, Place *place, int64_t oldest)
{
	place->sum += place_at(past, place, oldest);
	place->newer_peaks[0] = MAX(place->newer_peaks[0],
				    (float)place_rate(past, place, oldest + past->pace.window - 1));
}

void past_learn(Past *past, int64_t slot)
{
	int64_t oldest = slot - past->pace.ring + 1;
	double busy = 0, young = 0;

	learn_place(past, &past->running, oldest);
	for (guint i = 0; i < past->active->len; i++) {
		Place *place = past->active->pdata[i];
		double rate = place_rate(past, place, oldest + past->pace.window - 1);
		learn_place(past, place, oldest);
		busy += rate;
		young += place->flags & PLACE_YOUNG ? rate : 0;
	}
	past->slots++;
	past->busy_slots += busy >= BUSY_RATE;
	past->young_slots += young >= BUSY_RATE;
	if ((slot - past->tidied_slot) * past->pace.slot_ns < MINUTE)
		return;
	past->tidied_slot = slot;
	age(past);
}

static int64_t move_start(int64_t start, int64_t shift)
{
	return start ? start + shift : 0;
}

static GVariant *save_place(const Place *place, int64_t shift)
{
	return g_variant_new(SAVED_PLACE_TYPE, place->key, place->flags, place->builds[0],
			     place->builds[1], place->sum, highest_peak(place),
			     move_start(place->starts[0], shift),
			     move_start(place->starts[1], shift), (double)place->episode_peak);
}

GVariant *past_save(const Past *past, int64_t shift)
{
	g_autoptr(GList) all = g_hash_table_get_values(past->places);
	GVariantBuilder places = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SAVED_PLACE_TYPE));

	for (GList *at = all; at; at = at->next)
		if (highest_peak(at->data) >= LEAST_PEAK || ((Place *)at->data)->starts[0])
			g_variant_builder_add_value(&places, save_place(at->data, shift));
	return g_variant_new("(ddd@*@*)", past->slots, past->busy_slots, past->young_slots,
			     save_place(&past->running, shift), g_variant_builder_end(&places));
}

static Place restore_place(GVariant *saved, int64_t shift)
{
	Place place = {};
	double peak, episode_peak;

	g_variant_get(saved, SAVED_PLACE_TYPE, &place.key, &place.flags, &place.builds[0],
		      &place.builds[1], &place.sum, &peak, &place.starts[0], &place.starts[1],
		      &episode_peak);
	place.peak = (float)peak;
	place.episode_peak = (float)episode_peak;
	for (int i = 0; i < 2; i++)
		place.starts[i] = move_start(place.starts[i], shift);
	return place;
}

void past_restore(Past *past, GVariant *saved, int64_t shift)
{
	g_autoptr(GVariant) running = NULL;
	g_autoptr(GVariantIter) places = NULL;

	g_variant_get(saved, "(ddd@*a*)", &past->slots, &past->busy_slots, &past->young_slots,
		      &running, &places);
	past->running = restore_place(running, shift);
	for (GVariant *entry; (entry = g_variant_iter_next_value(places)); g_variant_unref(entry)) {
		Place place = restore_place(entry, shift);
		g_hash_table_insert(past->places, ID(place.key), g_memdup2(&place, sizeof(place)));
	}
}
