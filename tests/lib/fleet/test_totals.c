// The bounded sets of series behind /metrics and pushing.
#include "test.h"

#include "fleet/service_table.h"
#include "fleet/totals.h"
#include "model/query.h"

enum { ALICE = 1001, BOB };

static Profile *chunk_at(int64_t end_ns)
{
	Profile *chunk = profile_new();

	chunk->window = (Span){ end_ns - 5 * SECOND, end_ns };
	return chunk;
}

static void add_account(Profile *chunk, Thread thread, const char *service, uint64_t running_ns)
{
	thread.id = chunk->accounts->len + 1;
	thread.labels[LABEL_SERVICE_NAME] = dict_add_string(chunk->dict, service);
	Account account = { chunk->window,
			    { running_ns, 1, 2 * SECOND },
			    intern_add(&chunk->dict->threads, &thread) };
	g_array_append_val(chunk->accounts, account);
}

static void add_alone(ServiceTotals *totals, int64_t end_ns, uint32_t owner, const char *service)
{
	g_autoptr(Profile) chunk = chunk_at(end_ns);

	add_account(chunk, (Thread){ .owner = owner }, service, SECOND);
	totals_add(totals, chunk);
}

// Borrowed until the next call.
static const char *lines(const ServiceTotals *totals, int64_t viewer)
{
	static GString *out;

	out = g_string_truncate(out ?: g_string_new(NULL), 0);
	g_assert_true(totals_write(totals, viewer, "t", out, NULL));
	return out->str;
}

static unsigned count_series(const char *text)
{
	unsigned count = 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count / STATE_COUNT;
}

TEST(totals_are_exact_and_scoped)
{
	g_autoptr(ServiceTotals) totals = totals_new();

	for (int i = 1; i <= 2; i++) {
		g_autoptr(Profile) chunk = chunk_at(i * 5 * SECOND);
		add_account(chunk, (Thread){ .owner = ALICE }, "web", SECOND + 7);
		add_account(chunk, (Thread){ .owner = BOB }, "web", 3 * SECOND);
		add_account(chunk, (Thread){ .owner = BOB }, "secret", 0);
		add_account(chunk, (Thread){ .flags = THREAD_KERNEL }, "kworker/0:1", 5);
		add_account(chunk, (Thread){ .flags = THREAD_KERNEL }, "kworker/1:1", 5);
		totals_add(totals, chunk);
	}
	g_assert_cmpstr(lines(totals, ALICE), ==,
			"t{service_name=\"web\",state=\"running\"} 2.000000014\n"
			"t{service_name=\"web\",state=\"runnable\"} 0.000000002\n"
			"t{service_name=\"web\",state=\"blocked\"} 4.000000000\n");
	g_assert_cmpstr(lines(totals, BOB + 1), ==, "");
	const char *all = lines(totals, EVERYONE);
	g_assert_cmpuint(count_series(all), ==, 3);
	assert_contains(all, "\"web\",state=\"running\"} 8.000000014\n");
	assert_contains(all, "\"[kernel]\",state=\"running\"} 0.000000020\n");
}

TEST(label_values_stay_text)
{
	g_autoptr(ServiceTotals) totals = totals_new();
	g_autoptr(Profile) chunk = chunk_at(MINUTE);
	g_autofree char *filler = g_strnfill(MAX_SERVICE_VALUE_BYTES - 1, 'x');
	g_autofree char *one = g_strconcat(filler, "é1", NULL);
	g_autofree char *two = g_strconcat(filler, "é2", NULL);
	g_autofree char *both = g_strconcat(filler, "\",state=\"running\"} 0.000000003\n", NULL);
	Thread in_pod = {};

	in_pod.labels[LABEL_NAMESPACE] = dict_add_string(chunk->dict, "shop");
	in_pod.labels[LABEL_POD] = dict_add_string(chunk->dict, "web-0");
	add_account(chunk, in_pod, "a\"} 1\n\\\xff", 0);
	add_account(chunk, (Thread){}, one, 1);
	add_account(chunk, (Thread){}, two, 2);
	add_account(chunk, (Thread){}, "", 4);
	add_account(chunk, (Thread){}, SERVICE_OTHER, 5);
	totals_add(totals, chunk);
	const char *all = lines(totals, EVERYONE);
	assert_contains(
		all, "{service_name=\"a\\\"} 1\\n\\\\\uFFFD\",namespace=\"shop\",pod=\"web-0\",");
	assert_contains(all, both);
	assert_contains(all, "\"[other]\",state=\"running\"} 0.000000009\n");
	g_assert_cmpuint(count_series(all), ==, 3);
}

TEST(control_characters_become_text_and_no_two_names_one_series)
{
	static const char *const pieces[] = { "\033", "\177", "\302\233", "\t", "\n", "\\",
					      "x1b",  "x5c",  "x9b",	  "n",	"\"" };
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GRand) random = seeded_random();

	for (int i = 0; i < 5000; i++) {
		g_autoptr(ServiceTotals) totals = totals_new();
		GString *name = g_string_new(NULL);
		for (int left = g_rand_int_range(random, 1, 5); left > 0; left--)
			g_string_append(name,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		add_alone(totals, MINUTE, ALICE, name->str);
		const char *text = lines(totals, EVERYONE);
		g_assert_cmpuint(count_series(text), ==, 1);
		for (const char *at = text; *at; at = g_utf8_next_char(at))
			g_assert_true(*at == '\n' || !g_unichar_iscntrl(g_utf8_get_char(at)));
		g_hash_table_add(series, g_strdup(text));
		g_hash_table_add(names, g_string_free(name, FALSE));
	}
	g_assert_cmpuint(g_hash_table_size(series), ==, g_hash_table_size(names));

	g_autoptr(ServiceTotals) totals = totals_new();
	add_alone(totals, MINUTE, ALICE, "a\033[2Jb\\x2dc");
	assert_contains(lines(totals, EVERYONE), "\"a\\\\x1b[2Jb\\\\x2dc\"");
}

TEST(made_up_names_neither_grow_the_series_nor_crowd_out_services)
{
	g_autoptr(ServiceTotals) totals = totals_new();
	g_autoptr(Profile) chunk = chunk_at(MINUTE);
	g_autoptr(Profile) later = chunk_at(2 * MINUTE);
	Thread service = { .owner = BOB };

	for (int i = 0; i < 2000; i++) {
		g_autofree char *name = g_strdup_printf("job%d", i);
		add_account(chunk, (Thread){ .owner = ALICE }, name, i);
	}
	totals_add(totals, chunk);
	service.labels[LABEL_UNIT] = dict_add_string(later->dict, "db.service");
	add_account(later, service, "db", 1);
	totals_add(totals, later);

	g_assert_cmpuint(count_series(lines(totals, ALICE)), ==, MAX_SERVICES_PER_USER * 4 / 5 + 1);
	const char *all = lines(totals, EVERYONE);
	g_assert_cmpuint(count_series(all), ==, MAX_SERVICES * 4 / 5 + 2);
	assert_contains(all, "\"db\"");
	assert_contains(all, "\"job1999\"");
	assert_contains(all, "\"[other]\",state=\"blocked\"} 3200.000000000\n");
}

TEST(a_series_ends_before_it_starts_again)
{
	g_autoptr(ServiceTotals) totals = totals_new();
	int64_t now_ns = MINUTE;

	add_alone(totals, now_ns, ALICE, "cron");
	add_alone(totals, now_ns += SERIES_SHOWN_NS, BOB, "web");
	assert_contains(lines(totals, EVERYONE), "\"cron\",state=\"running\"} 1.0");
	add_alone(totals, now_ns += SECOND, BOB, "web");
	g_assert_null(strstr(lines(totals, EVERYONE), "cron"));
	add_alone(totals, now_ns += SECOND, ALICE, "cron");
	assert_contains(lines(totals, EVERYONE), "\"cron\",state=\"running\"} 2.0");

	// Bob's part of it is forgotten for him, and stays in the sum.
	add_alone(totals, now_ns += SERIES_SHOWN_NS, ALICE, "web");
	add_alone(totals, now_ns += SERIES_SHOWN_NS, ALICE, "web");
	g_assert_cmpstr(lines(totals, BOB), ==, "");
	assert_contains(lines(totals, EVERYONE), "\"web\",state=\"running\"} 4.0");
	add_alone(totals, now_ns + SECOND, ALICE, "cron");
	assert_contains(lines(totals, EVERYONE), "\"cron\",state=\"running\"} 1.0");
}

TEST(a_user_without_a_place_is_told)
{
	g_autoptr(ServiceTotals) totals = totals_new();
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	for (int uid = 1; uid <= MAX_USERS + 1; uid++)
		add_alone(totals, MINUTE, uid, "sh");
	g_assert_false(totals_write(totals, MAX_USERS + 1, "t", out, &error));
	g_assert_error(error, DWELL_ERROR, ERROR_UNAVAILABLE);
	assert_contains(lines(totals, EVERYONE), "\"sh\",state=\"running\"} 501.0");

	add_alone(totals, HOUR, 1, "sh");
	add_alone(totals, HOUR, MAX_USERS + 1, "sh");
	assert_contains(lines(totals, MAX_USERS + 1), "\"sh\",state=\"running\"} 1.0");
}
