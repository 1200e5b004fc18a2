#include "incident/detector.h"

#include "base/clock.h"
#include "incident/service.h"

// One that comes after these is watched once another is gone.
#define MAX_SERVICES 10000
// Its checksum, and each service by its hash.
#define SERVICES_TYPE "a{t" SAVED_SERVICE_TYPE "}"
#define SAVED_TYPE "(s" SERVICES_TYPE ")"

struct Detector {
	Pace pace;
	Reader *reader;
	GHashTable *services; // ID(its hash) to WatchedService
	GArray *ended;
	uint64_t last_id;
	int64_t start_ns, until_ns; // of the profile at hand, and of what has been judged
};

Detector *detector_new(const IdleRules *rules, bool is_coarse)
{
	Detector detector = { is_coarse ? (Pace){ MINUTE, 1, 2 } : (Pace){ SECOND, 4, MAX_RING },
			      reader_new(rules), idmap_new((GDestroyNotify)service_free),
			      episodes_new() };
	return g_memdup2(&detector, sizeof(detector));
}

void detector_free(Detector *detector)
{
	reader_free(detector->reader);
	g_hash_table_unref(detector->services);
	g_array_unref(detector->ended);
	g_free(detector);
}

static char *checksum(GVariant *services)
{
	return g_compute_checksum_for_data(G_CHECKSUM_MD5, g_variant_get_data(services),
					   g_variant_get_size(services));
}

GBytes *detector_save(const Detector *detector, int64_t shift_ns)
{
	GVariantBuilder builder = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(SERVICES_TYPE));
	GHashTableIter at;
	void *key, *service;

	for (g_hash_table_iter_init(&at, detector->services);
	     g_hash_table_iter_next(&at, &key, &service);) {
		GVariant *one = service_save(service, shift_ns);
		if (one)
			g_variant_builder_add(&builder, "{t@*}", GPOINTER_TO_SIZE(key), one);
	}
	GVariant *services = g_variant_builder_end(&builder);
	g_autofree char *sum = checksum(services);
	g_autoptr(GVariant) saved = g_variant_ref_sink(g_variant_new("(s@*)", sum, services));
	return g_variant_get_data_as_bytes(saved);
}

bool detector_restore(Detector *detector, GBytes *bytes, int64_t start_ns, int64_t shift_ns)
{
	g_autoptr(GVariant) saved = g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(SAVED_TYPE), bytes, FALSE));
	g_autoptr(GVariant) services = NULL;
	const char *saved_sum;
	GVariantIter at;
	GVariant *one;
	uint64_t key;

	g_variant_get(saved, "(&s@*)", &saved_sum, &services);
	g_autofree char *sum = checksum(services);
	if (!g_str_equal(sum, saved_sum))
		return false;
	for (g_variant_iter_init(&at, services); g_variant_iter_loop(&at, "{t@*}", &key, &one);)
		g_hash_table_insert(detector->services, ID(key),
				    service_restore(one, detector->pace, start_ns, shift_ns));
	return true;
}

static void add_reading(void *context, const Dict *dict, const Reading *reading)
{
	Detector *detector = context;
	WatchedService *service = g_hash_table_lookup(detector->services, ID(reading->service));

	if (!service && g_hash_table_size(detector->services) < MAX_SERVICES)
		g_hash_table_insert(detector->services, ID(reading->service),
				    service = service_new(dict, reading->thread, detector->pace,
							  detector->start_ns));
	if (service)
		service_add(service, reading);
}

void detector_add(Detector *detector, const Profile *profile)
{
	detector->start_ns = profile->window.start_ns;
	reader_read(detector->reader, profile, add_reading, detector);
}

static gboolean advance_service(void *key, void *service, void *context)
{
	Detector *detector = context;

	service_advance(service, detector->until_ns / detector->pace.slot_ns, &detector->last_id,
			detector->ended);
	return service_is_gone(service);
}

void detector_advance(Detector *detector, int64_t until_ns)
{
	detector->until_ns = until_ns;
	g_hash_table_foreach_remove(detector->services, advance_service, detector);
}

void detector_take(Detector *detector, int64_t shift_ns, GArray *episodes)
{
	GHashTableIter at;
	void *service;

	array_each(const Episode, episode, detector->ended)
		episodes_add(episodes, episode, shift_ns);
	g_array_set_size(detector->ended, 0);
	for (g_hash_table_iter_init(&at, detector->services);
	     g_hash_table_iter_next(&at, NULL, &service);)
		if (service_open_episode(service))
			episodes_add(episodes, service_open_episode(service), shift_ns);
}

size_t detector_count(const Detector *detector, int64_t viewer)
{
	g_autoptr(GList) services = g_hash_table_get_values(detector->services);
	size_t count = 0;

	for (GList *at = services; at; at = at->next)
		count += service_is_judged(at->data, viewer);
	return count;
}
