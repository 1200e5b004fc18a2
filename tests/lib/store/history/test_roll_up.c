// A segment that is rolled up while it still grows.
#include "test.h"

#include "analysis/tree.h"
#include "store/history/history.h"

#include <glib/gstdio.h>

// Chunks straddle the edges of minutes, and a minute's rows are enough for an instalment.
#define CHUNK_NS (7 * SECOND)
#define CHUNK_ROWS 6500
#define ALL ((Span){ 0, INT64_MAX / 2 })

typedef struct {
	uint64_t weight, accounted_ns, lost;
} Sums;

typedef struct {
	char *path;
	Store *store;
	GRand *random;
	Clocks clocks;
	int64_t now_ns;
	Sums stored;
} Host;

static void no_trouble(const char *message)
{
	g_error("%s", message);
}

static Host host_start(void)
{
	g_autofree char *directory = scratch_path("state");
	Retention roomy = { 1 << 30, 48 * HOUR, 48 * HOUR };

	g_mkdir(directory, 0700);
	return (Host){ g_build_filename(directory, "history.dwell", NULL),
		       history_open(directory, roomy, no_trouble), seeded_random(), EPOCH_CLOCKS };
}

static void host_clear(Host *host)
{
	store_close(host->store);
	g_rand_free(host->random);
	g_free(host->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_clear)

static void add_sums(Sums *sums, const Profile *profile)
{
	array_each(const Sample, sample, profile->samples)
		sums->weight += sample->weight;
	array_each(const Account, account, profile->accounts)
		sums->accounted_ns += account->ns[STATE_BLOCKED];
	sums->lost += profile->lost[LOSS_RING_FULL];
}

// Waits reach back by up to 100 s, into minutes that have been rolled up, and a little forward.
static void add_strays(Host *host, Profile *chunk)
{
	uint32_t thread = add_thread(chunk, "strays", 2, 2);

	for (int i = 0; i < 20; i++) {
		int64_t end_ns = host->now_ns +
				 g_rand_int_range(host->random, 1, 9000) * MILLISECOND;
		int64_t start_ns = end_ns - g_rand_int_range(host->random, 1, 100000) * MILLISECOND;
		Account account = { { MAX(start_ns, 0), end_ns }, .thread = thread };
		account.ns[STATE_BLOCKED] = span_length(account.span);
		add_wait(chunk, thread, account.span.start_ns, account.ns[STATE_BLOCKED], "read",
			 "main read");
		g_array_append_val(chunk->accounts, account);
	}
}

static void tend(const Host *host, int64_t later_ns)
{
	int64_t now_ns = host->now_ns + later_ns;

	while (history_maintain(host->store, now_ns, &(int){ 0 }))
		;
}

static void live(Host *host, int rows)
{
	g_autoptr(Profile) chunk = profile_new();
	Sample tick = *add_sample(chunk, add_thread(chunk, "busy", 1, 1), SAMPLE_CPU, host->now_ns,
				  MILLISECOND, "main work");

	for (int i = 1; i < rows; i++, g_array_append_val(chunk->samples, tick))
		tick.time_ns += MILLISECOND;
	Sample *part = add_wait(chunk, add_thread(chunk, "stuck", 3, 3), host->now_ns, CHUNK_NS,
				"flock", "main flock");
	part->waited_ns = host->now_ns;
	part->flags |= SAMPLE_OPEN | (host->now_ns ? SAMPLE_CONTINUES : 0);
	add_strays(host, chunk);
	chunk->window = (Span){ host->now_ns, host->now_ns + CHUNK_NS };
	chunk->lost[LOSS_RING_FULL] = g_rand_int_range(host->random, 0, 100);
	add_sums(&host->stored, chunk);
	g_assert_true(store_append(host->store, chunk, host->clocks, NULL));
	host->now_ns += CHUNK_NS;
	tend(host, 0);
}

static void live_until(Host *host, int64_t end_ns, int rows)
{
	while (host->now_ns < end_ns)
		live(host, rows);
}

static Profile *load(const Host *host, Span window, Detail detail, const char *comm)
{
	g_autoptr(Query) query = query_new();

	query->detail = detail;
	if (comm)
		query_set(query, FOR_RANK, "comm", comm, NULL);
	Profile *profile = store_load(host->store, window, query, NULL);
	g_assert_nonnull(profile);
	return profile;
}

// Returns the resolution.
static int64_t assert_whole(const Host *host, Detail detail)
{
	g_autoptr(Profile) profile = load(host, ALL, detail, NULL);
	Sums sums = {};

	add_sums(&sums, profile);
	g_assert_cmpuint(sums.weight, ==, host->stored.weight);
	g_assert_cmpuint(sums.accounted_ns, ==, host->stored.accounted_ns);
	g_assert_cmpuint(sums.lost, ==, host->stored.lost);
	g_assert_cmpuint(profile->gaps->len, ==, 2); // Before and after.
	return profile->resolution_ns;
}

TEST(instalments_and_the_detail_after_them_hold_everything_once)
{
	g_auto(Host) host = host_start();

	while (host.now_ns < 200 * SECOND) {
		live(&host, CHUNK_ROWS);
		g_assert_cmpint(assert_whole(&host, DETAIL_MINUTE), ==,
				host.now_ns > MINUTE ? MINUTE : 0);
	}
	g_autoptr(Profile) recent = load(&host, ALL, DETAIL_MINUTE, "busy");
	g_assert_cmpuint(recent->samples->len, <, MINUTE / CHUNK_NS * CHUNK_ROWS);
	g_assert_cmpint(assert_whole(&host, DETAIL_FULL), ==, 0);
	tend(&host, HOUR);
	g_assert_cmpint(assert_whole(&host, DETAIL_MINUTE), ==, MINUTE);
	g_assert_cmpint(assert_whole(&host, DETAIL_HOUR), ==, HOUR);
}

TEST(a_run_goes_on_from_a_rollup_into_the_detail)
{
	g_auto(Host) host = host_start();

	live_until(&host, 130 * SECOND, CHUNK_ROWS);
	g_autoptr(Profile) profile = load(&host, ALL, DETAIL_MINUTE, "stuck");
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, true);
	const Node *leaf = tree_node(tree, tree->nodes->len - 1);
	g_assert_cmpint(profile->resolution_ns, ==, MINUTE);
	g_assert_cmpuint(node_timing(leaf)->runs, ==, 1);
	g_assert_cmpuint(node_timing(leaf)->longest_ns[CONSERVATIVE], ==, host.now_ns);
}

TEST(a_damaged_instalment_is_made_again)
{
	g_auto(Host) host = host_start();

	live_until(&host, 70 * SECOND, CHUNK_ROWS);
	run_sql(host.path, "UPDATE chunks SET dictionary = x'00' WHERE segment = 2");
	live_until(&host, 130 * SECOND, CHUNK_ROWS);
	g_assert_cmpint(assert_whole(&host, DETAIL_MINUTE), ==, MINUTE);
}

TEST(a_step_of_the_clock_moves_old_instalments_with_their_segment)
{
	g_auto(Host) host = host_start();

	live_until(&host, 70 * SECOND, CHUNK_ROWS);
	live_until(&host, 13 * MINUTE, 1);
	host.clocks.boot_ns += 10 * MINUTE;
	live(&host, 1);
	g_assert_cmpint(assert_whole(&host, DETAIL_MINUTE), ==, MINUTE);
}
