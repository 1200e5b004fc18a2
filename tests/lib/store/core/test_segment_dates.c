// What jumps of the wall clock do to a history's ages and dates.
#include "test.h"

#include "store/history/history.h"
#include "store/parcel.h"

#include <glib/gstdio.h>

#define DAY (24 * HOUR)
#define CHUNK_NS (5 * MINUTE)
#define RETENTION ((Retention){ 1 << 30, 48 * HOUR, 365 * DAY })

typedef struct {
	char *directory;
	Store *store;
	int64_t true_ns;  // since EPOCH_NS
	int64_t boot_ns;  // the true time of the last boot
	int64_t wrong_ns; // how far the wall clock is ahead
	GArray *starts;	  // the true time of each chunk, whose sample weighs its index plus 1
} Host;

static void no_trouble(const char *message)
{
	g_error("%s", message);
}

static void tend(const Host *host)
{
	while (history_maintain(host->store, host->true_ns - host->boot_ns, &(int){ 0 }))
		;
}

static void start(Host *host)
{
	host->store = history_open(host->directory, RETENTION, no_trouble);
	tend(host);
}

static Host host_new(void)
{
	Host host = { scratch_path("state"), .starts = array_new(int64_t) };

	g_mkdir(host.directory, 0700);
	start(&host);
	return host;
}

static void host_clear(Host *host)
{
	store_close(host->store);
	g_free(host->directory);
	g_array_unref(host->starts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_clear)

static void change(const Host *host, const char *sql)
{
	g_autofree char *path = g_build_filename(host->directory, "history.dwell", NULL);
	run_sql(path, sql);
}

static void restart(Host *host, int64_t down_ns, bool reboots)
{
	store_close(host->store);
	host->true_ns += down_ns;
	if (reboots) {
		host->boot_ns = host->true_ns;
		change(host, "UPDATE segments SET stream = stream - (1 << 40)");
	}
	start(host);
}

static void append(Host *host, Store *store)
{
	g_autoptr(Profile) chunk = profile_new();
	int64_t now_ns = host->true_ns - host->boot_ns;
	Clocks clocks = EPOCH_CLOCKS;

	g_array_append_val(host->starts, host->true_ns);
	add_sample(chunk, add_thread(chunk, "app", 1, 1), SAMPLE_CPU, now_ns, host->starts->len,
		   "main");
	chunk->window = (Span){ now_ns, now_ns + CHUNK_NS };
	clocks.boot_ns += host->boot_ns + host->wrong_ns;
	g_assert_true(store_append(store, chunk, clocks, NULL));
	host->true_ns += CHUNK_NS;
}

static void live(Host *host, int chunks)
{
	while (chunks--) {
		append(host, host->store);
		tend(host);
	}
}

static Profile *load(const Host *host)
{
	g_autoptr(Query) query = query_new();

	query->detail = DETAIL_FULL;
	return store_load(host->store, (Span){ 0, INT64_MAX / 2 }, query, NULL);
}

// Returns the date of each chunk, as a true time.
static GArray *assert_all_detail_in_order(const Host *host)
{
	g_autoptr(Profile) profile = load(host);
	GArray *dates = array_new(int64_t);

	g_assert_cmpint(profile->resolution_ns, ==, 0);
	g_assert_cmpuint(profile->samples->len, ==, host->starts->len);
	array_each(const Sample, sample, profile->samples)
		*array_slot(dates, int64_t, sample->weight - 1) = sample->time_ns - EPOCH_NS;
	for (guint i = 0; i < dates->len; i++)
		g_assert_cmpint(g_array_index(dates, int64_t, i) + CHUNK_NS, <=,
				i + 1 < dates->len ? g_array_index(dates, int64_t, i + 1) :
						     host->true_ns + host->wrong_ns);
	return dates;
}

// The first so many chunks lie where today's clock puts them.
static void assert_dated(const Host *host, guint chunks)
{
	g_autoptr(GArray) dates = assert_all_detail_in_order(host);

	for (guint i = 0; i < chunks; i++)
		g_assert_cmpint(g_array_index(dates, int64_t, i), ==,
				g_array_index(host->starts, int64_t, i) + host->wrong_ns);
}

static const int64_t jumps[] = { 400 * DAY, 3 * DAY, -3 * DAY, -400 * DAY, -19000 * DAY };

TEST(a_clock_that_is_wrong_for_a_while_leaves_no_trace)
{
	each(jump, jumps) {
		g_auto(Host) host = host_new();
		live(&host, 3);
		restart(&host, 8 * HOUR, true);
		for (int chunks = 1; chunks <= 15; chunks += 14) {
			live(&host, 15);
			host.wrong_ns = *jump;
			live(&host, chunks);
			g_array_unref(assert_all_detail_in_order(&host));
			host.wrong_ns = 0;
			live(&host, 1);
			assert_dated(&host, host.starts->len);
		}
	}
}

TEST(a_clock_that_is_wrong_at_one_start_leaves_the_earlier_dates)
{
	each(jump, jumps) {
		for (int reboots = 0; reboots < 2; reboots++) {
			g_auto(Host) host = host_new();
			live(&host, 3);
			for (int wrong = 1; wrong >= 0; wrong--) {
				host.wrong_ns = wrong * *jump;
				restart(&host, MINUTE, reboots);
				live(&host, 6);
				g_array_unref(assert_all_detail_in_order(&host));
			}
			assert_dated(&host, reboots ? 3 : host.starts->len);
		}
	}
}

TEST(a_step_back_takes_the_earlier_runs_of_this_boot_along)
{
	for (int is_running = 0; is_running < 2; is_running++) {
		g_auto(Host) host = host_new();
		live(&host, 3);
		restart(&host, 2 * HOUR, false);
		live(&host, is_running);
		host.wrong_ns = -HOUR;
		live(&host, 1);
		assert_dated(&host, host.starts->len);
	}
}

TEST(no_sequence_of_jumps_ages_or_hides_anything)
{
	g_autoptr(GRand) random = seeded_random();
	g_auto(Host) host = host_new();

	for (int round = 0; round < 80; round++) {
		if (g_rand_boolean(random))
			host.wrong_ns = g_rand_int_range(random, -2, 3) *
					(g_rand_boolean(random) ? HOUR / 2 : 400 * DAY);
		if (!g_rand_int_range(random, 0, 3))
			restart(&host, g_rand_int_range(random, 0, 100) * MINUTE,
				g_rand_boolean(random));
		live(&host, g_rand_int_range(random, 1, 4));
		g_array_unref(assert_all_detail_in_order(&host));
	}
}

static int64_t resolution_after(Host *host, int64_t quiet_ns)
{
	host->true_ns += quiet_ns;
	tend(host);
	g_autoptr(Profile) profile = load(host);
	return profile->samples->len ? profile->resolution_ns : -1;
}

TEST(received_data_ages_by_the_time_that_the_receiver_has_run)
{
	g_auto(Host) host = host_new();
	g_autofree char *path = scratch_path("sent.dwell");
	g_autoptr(Store) recording = store_open(path, STORE_RECORDING, NULL);
	g_autoptr(ParcelReader) reader = parcel_reader_new(recording);
	int64_t count;

	host.wrong_ns = -400 * DAY;
	append(&host, recording);
	parcel_reader_count(reader, &count, NULL);
	g_autoptr(GBytes) parcel = parcel_reader_get(reader, 1, NULL);
	g_assert_true(store_receive(host.store, parcel, host.true_ns, &count, NULL));
	g_assert_cmpint(resolution_after(&host, 30 * HOUR), ==, 0);
	restart(&host, 400 * DAY, true);
	g_assert_cmpint(resolution_after(&host, 17 * HOUR), ==, 0);
	restart(&host, MINUTE, false);
	g_assert_cmpint(resolution_after(&host, 2 * HOUR), ==, MINUTE);
	g_assert_cmpint(resolution_after(&host, 362 * DAY), ==, MINUTE);
	g_assert_cmpint(resolution_after(&host, DAY), ==, -1);
}

TEST(a_segment_that_was_stamped_in_the_future_ages_no_other)
{
	g_auto(Host) host = host_new();

	live(&host, 15);
	change(&host, "UPDATE segments SET written_ns = written_ns + 400 * 86400000000000"
		      " WHERE id = 1 OR origin = 1");
	restart(&host, MINUTE, true);
	live(&host, 1);
	g_autoptr(Profile) profile = load(&host);
	g_assert_cmpuint(profile->samples->len, ==, 16);
	g_assert_cmpint(resolution_after(&host, 366 * DAY), ==, -1);
}
