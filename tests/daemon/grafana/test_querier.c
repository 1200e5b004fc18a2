#include "test.h"

#include "base/text.h"
#include "formats/flamegraph.h"
#include "formats/protojson.h"
#include "grafana/querier.h"
#include "profiles/viewed_files.h"

#include "querier.pb-c.h"

#define CPU "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
#define WALL "wall:wall:nanoseconds:wall:nanoseconds"

// Chunk time 0 is 1,000 s after the epoch, so that times in requests stay short. Only after a
// suspension does a store take both clocks as they are given, without the jitter of its own.
#define SUSPENDED_NS (1LL << 60)
static const Clocks clocks = { SUSPENDED_NS, 1000 * SECOND - SUSPENDED_NS };

static Store *new_store(void)
{
	g_autofree char *path = scratch_path("grafana.dwell");
	return store_open(path, STORE_RECORDING, NULL);
}

// Takes chunk.
static void append(Store *store, Profile *chunk, int from_second, int to_second)
{
	chunk->window = (Span){ from_second * SECOND, to_second * SECOND };
	g_assert_true(store_append(store, chunk, clocks, NULL));
	profile_free(chunk);
}

static bool post(Store *store, Request request, const char *method, const char *body,
		 Answer *answer, GError **err)
{
	g_autofree char *path = g_strconcat("/querier.v1.QuerierService/", method, NULL);
	g_autoptr(GBytes) bytes = g_bytes_new(body, strlen(body));
	g_autoptr(GPtrArray) parameters = g_ptr_array_new();
	g_autoptr(GArray) files = array_new(ViewedFile);
	ServedProfiles served = { store, .files = files };
	ProfileRequest asked;
	g_auto(Turns) turns;

	turns_init(&turns);
	request.turns = &turns;
	request.parameters = parameters;
	request.client_fd = -1;
	request.path = path;
	request.content_encoding = "";
	request.body = bytes;
	return profile_request_init(&asked, &served, &request, err) &&
	       grafana_answer(&asked, answer, err);
}

static char *bytes_text(GBytes *bytes)
{
	return g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

// JSON is written with single quotes here. Returns the reply, or the error's message.
static char *ask(Store *store, const char *method, const char *request)
{
	g_autofree char *json = g_strdelimit(g_strdup(request), "'", '"');
	g_autoptr(GError) error = NULL;
	g_auto(Answer) answer = {};

	if (!post(store, (Request){ .content_type = "application/json", .peer.sees_all = true },
		  method, json, &answer, &error))
		return g_strdup(error->message);
	return g_strdelimit(bytes_text(answer.body), "\"", '\'');
}

static void assert_reply(Store *store, const char *method, const char *request, const char *reply)
{
	g_autofree char *got = ask(store, method, request);
	g_assert_cmpstr(got, ==, reply);
}

TEST(a_flame_graph_has_the_bytes_that_grafana_expects)
{
	// Worked out from the field tables. Fields 3 and 4 of the request are 1,000,000 and
	// 1,001,000.
	static const char request[] = "\x0a\x2b" CPU "\x12\x02{}\x18\xc0\x84\x3d\x20\xa8\x8c\x3d";
	static const uint8_t reply[] = "\x0a\x45"
				       "\x0a\5total\x0a\4main\x0a\1a\x0a\1b\x0a\1c\x0a\1d"
				       "\x12\x06\x0a\x04\0\12\0\0"
				       "\x12\x06\x0a\x04\0\12\1\1"
				       "\x12\x0a\x0a\x08\1\5\3\2\0\4\1\3"
				       "\x12\x0a\x0a\x08\4\2\2\4\1\3\3\5"
				       "\x18\12\x20\3";
	static const struct {
		const char *stack;
		uint64_t weight;
	} samples[] = { { "b d", 3 }, { "a c", 2 }, { "", 1 },
			{ "a:1", 1 }, { "a:2", 2 }, { "b", 1 } };
	g_autoptr(Store) store = new_store();
	g_auto(Answer) answer = {};
	Profile *chunk = profile_new();
	uint32_t thread = add_thread(chunk, "main", 1, 1);

	each(sample, samples)
		add_sample(chunk, thread, SAMPLE_CPU, 0, sample->weight, sample->stack);
	append(store, chunk, 0, 1);
	g_assert_true(post(store,
			   (Request){ .content_type = "application/proto", .peer.sees_all = true },
			   "SelectMergeStacktraces", request, &answer, NULL));
	g_assert_cmpstr(answer.content_type, ==, "application/proto");
	g_assert_cmpmem(g_bytes_get_data(answer.body, NULL), g_bytes_get_size(answer.body), reply,
			sizeof(reply) - 1);
}

static void add_path(Flame *flame, const char *path, FlameSide side, uint64_t weight)
{
	g_auto(GStrv) names = g_strsplit(path, " ", 0);
	uint32_t node = FLAME_ROOT;

	for (char **name = names; *name; name++)
		node = flame_child(flame, node, *name);
	flame_add(flame, node, side, weight);
}

// A line for each level, with names in place of their indexes.
static void assert_levels(const Flame *flame, bool both_sides, const char *expected)
{
	g_autoptr(FlameLevels) drawn = flame_levels(flame, both_sides);
	g_autoptr(GString) text = g_string_new(NULL);
	guint width = both_sides ? 7 : 4;

	for (guint depth = 0; depth < drawn->levels->len; depth++) {
		const GArray *level = drawn->levels->pdata[depth];
		for (guint i = 0; i < level->len; i++) {
			int value = (int)g_array_index(level, int64_t, i);
			if ((i + 1) % width)
				g_string_append_printf(text, "%d,", value);
			else
				g_string_append_printf(text, "%s%c",
						       (char *)drawn->names->pdata[value],
						       i + 1 < level->len ? ' ' : '\n');
		}
	}
	g_assert_cmpstr(text->str, ==, expected);
}

TEST(pruning_merges_the_narrowest_nodes_into_other)
{
	g_autoptr(Flame) flame = flame_new();

	add_path(flame, "main a x", FLAME_LEFT, 1);
	add_path(flame, "main b", FLAME_LEFT, 2);
	add_path(flame, "main z deep", FLAME_LEFT, 5);
	add_path(flame, "main never", FLAME_LEFT, 0);
	assert_levels(flame, false,
		      "0,8,0,total\n0,8,0,main\n0,1,0,a 0,2,2,b 0,5,0,z\n0,1,1,x 2,5,5,deep\n");
	flame_prune(flame, 2);
	assert_levels(flame, false, "0,8,0,total\n0,8,0,main\n0,3,3,other 0,5,0,z\n3,5,5,other\n");
}

TEST(a_diff_keeps_what_is_wide_on_its_smaller_side)
{
	g_autoptr(Flame) flame = flame_new();

	add_path(flame, "old", FLAME_LEFT, 900);
	add_path(flame, "rare", FLAME_LEFT, 100);
	add_path(flame, "old", FLAME_RIGHT, 1);
	add_path(flame, "new", FLAME_RIGHT, 3);
	flame_prune(flame, 2);
	assert_levels(flame, true,
		      "0,1000,0,0,4,0,total\n"
		      "0,0,0,0,3,3,new 0,900,900,0,1,1,old 0,100,100,0,0,0,other\n");
}

TEST(pruning_again_and_again_loses_no_weight)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(Flame) flame = flame_new();
	uint64_t added[FLAME_SIDES] = {};

	for (int i = 1; i <= 3000; i++) {
		FlameSide side = g_rand_boolean(random);
		uint32_t node = FLAME_ROOT, weight = g_rand_int_range(random, 0, 1000);
		for (int depth = g_rand_int_range(random, 0, 8); depth; depth--)
			node = flame_child(flame, node, &"other"[g_rand_int_range(random, 0, 6)]);
		flame_add(flame, node, side, weight);
		added[side] += weight;
		if (i % 100)
			continue;
		size_t limit = g_rand_int_range(random, 1, 200);
		flame_prune(flame, limit);
		g_autoptr(FlameLevels) drawn = flame_levels(flame, true);
		g_assert_cmpuint(flame_node_count(flame), <=, 2 * limit + 1);
		g_assert_cmpmem(drawn->total, sizeof(added), added, sizeof(added));
	}
}

TEST(a_timeline_splits_waits_and_tells_quiet_steps_from_gaps)
{
	g_autoptr(Store) store = new_store();
	Profile *before = profile_new(), *after = profile_new();

	add_wait(before, add_thread(before, "app", 1, 1), SECOND / 2, SECOND, "fsync", "main");
	append(store, before, 0, 3);
	add_sample(after, add_thread(after, "app", 1, 1), SAMPLE_CPU, 5 * SECOND, 7, "main");
	append(store, after, 5, 6);
	assert_reply(store, "SelectSeries",
		     "{'profileTypeID':'" WALL "','start':998000,'end':1009000,'step':1}",
		     "{'series':[{'points':[{'value':500000000,'timestamp':'1001000'},"
		     "{'value':500000000,'timestamp':'1002000'},{'timestamp':'1003000'},"
		     "{'value':7,'timestamp':'1006000'}]}]}");
}

TEST(every_point_is_a_whole_step_and_none_is_after_the_end)
{
	g_autoptr(Store) store = new_store();
	Profile *chunk = profile_new();

	add_wait(chunk, add_thread(chunk, "app", 1, 1), 0, 10 * SECOND, "fsync", "main");
	append(store, chunk, 0, 10);
#define STEPS(times) "{'profileTypeID':'" WALL "','step':2," times "}"
#define POINT(ms) "{'value':2000000000,'timestamp':'" #ms "'}"
	assert_reply(store, "SelectSeries", STEPS("'start':1001000,'end':1006999"),
		     "{'series':[{'points':[" POINT(1003000) "," POINT(1005000) "]}]}");
	assert_reply(store, "SelectSeries", STEPS("'start':1001000,'end':1005000"),
		     "{'series':[{'points':[" POINT(1003000) "," POINT(1005000) "]}]}");
	assert_reply(store, "SelectSeries", STEPS("'start':1004500,'end':1005000"),
		     "{'series':[{'points':[" POINT(1005000) "]}]}");
	assert_reply(store, "SelectSeries", STEPS("'start':1005000,'end':1005000"), "{}");
	assert_reply(store, "SelectSeries", STEPS("'start':0,'end':1"), "{}");
}

TEST(too_many_points_are_refused_and_a_limit_helps)
{
	g_autoptr(Store) store = new_store();
	Profile *chunk = profile_new();

	for (uint32_t pid = 1; pid <= 501; pid++)
		add_sample(chunk, add_thread(chunk, "app", pid, pid), SAMPLE_CPU, 0, pid, "main");
	append(store, chunk, 0, 1);
#define BY_PID "{'profileTypeID':'" CPU "','start':1000000,'step':0.001,'groupBy':['pid']"
	g_autofree char *refusal = ask(store, "SelectSeries", BY_PID "}");
	g_autofree char *largest = ask(store, "SelectSeries", BY_PID ",'limit':1}");
	assert_contains(refusal,
			"501 series of 1,000 points are more than 500,000 in all; set a limit");
	assert_contains(
		largest,
		"{'series':[{'labels':[{'name':'pid','value':'501'}],'points':[{'value':501,");
}

TEST(over_a_million_nodes_give_a_flame_graph_with_the_whole_total)
{
	enum { PROCESSES = 600, DEPTH = 2000 };
	g_autoptr(Store) store = new_store();
	Profile *chunk = profile_new();
	uint32_t stack = 0;

	for (int i = 0; i < DEPTH; i++)
		stack = dict_add_marker(chunk->dict, stack, "[deep]", 0);
	for (uint32_t pid = 1; pid <= PROCESSES; pid++) {
		uint32_t thread = add_thread(chunk, text_count(pid).s, pid, pid);
		add_sample(chunk, thread, SAMPLE_CPU, 0, pid == 1 ? 1000 : 1, "")->stack = stack;
	}
	append(store, chunk, 0, 1);
	assert_reply(store, "SelectMergeStacktraces", "{'profileTypeID':'" CPU "','maxNodes':1}",
		     "{'flamegraph':{'names':['total','1','other'],'levels':["
		     "{'values':['0','1599','0','0']},"
		     "{'values':['0','1000','0','1','0','599','599','2']},"
		     "{'values':['0','1000','1000','2']}],'total':'1599','maxSelf':'1000'}}");
}

TEST(a_service_that_only_waits_for_work_is_in_menus_but_gets_no_panel)
{
	g_autoptr(Store) store = new_store();
	Profile *chunk = profile_new();

	add_wait(chunk, add_thread(chunk, "busy", 1, 1), 0, 5, "fsync", "main");
	add_wait(chunk, add_thread(chunk, "parked", 2, 2), 0, 5, "epoll_wait", "main");
	append(store, chunk, 0, 1);
	assert_reply(store, "LabelValues", "{'name':'comm'}", "{'names':['busy','parked']}");
	assert_reply(store, "Series", "{'labelNames':['comm']}",
		     "{'labelsSet':[{'labels':[{'name':'comm','value':'busy'}]}]}");
}

TEST(an_empty_store_has_no_data_rather_than_errors)
{
	g_autoptr(Store) store = new_store();

	assert_reply(store, "GetProfileStats", "", "{}");
	assert_reply(store, "Series", "{}", "{}");
	assert_reply(store, "SelectSeries", "{'profileTypeID':'" CPU "','step':15}", "{}");
	assert_reply(store, "SelectMergeStacktraces", "{'profileTypeID':'" CPU "'}", "{}");
}

TEST(an_answer_notes_its_scope_and_its_losses)
{
	g_autoptr(Store) store = new_store();
	g_auto(Answer) answer = {};
	Profile *chunk = profile_new();

	add_wait(chunk, add_thread(chunk, "roots", 1, 1), 0, 5, "fsync", "main");
	chunk->lost[LOSS_RING_FULL] = 3;
	append(store, chunk, 0, 1);
	g_assert_true(post(store, (Request){ .content_type = "application/json", .peer.id = 1000 },
			   "Series", "{}", &answer, NULL));
	g_autofree char *text = bytes_text(answer.body);
	g_assert_cmpstr(text, ==, "{}");
	g_assert_cmpuint(answer.notes->len, ==, 2);
	assert_contains((char *)answer.notes->pdata[0], "Only your own");
	assert_contains((char *)answer.notes->pdata[1], "Lost (ring_full): 3 ");
}

TEST(an_answer_passes_on_the_notes_of_what_it_read)
{
	g_autoptr(Store) store = new_store();
	Profile *chunk = profile_new();

	profile_note(chunk, "Something is missing.");
	append(store, chunk, 0, 1);
	g_autofree char *reply = ask(store, "SelectMergeProfile", "{'profileTypeID':'" CPU "'}");
	assert_contains(reply, "Something is missing.");
}

TEST(protobufs_json_is_read_in_every_spelling_and_written_in_one)
{
	static const char *const cases[][2] = {
		{ "{'profile_typeID':'a','label_selector':null,'new':[],'newer':0,'newest':''}",
		  "{'profileTypeID':'a'}" },
		{ "{'new':{}}", "dwell does not have the field new; leave it out" },
		{ "{'stackTraceSelector':{'callSite':[{'line':3}]}}",
		  "stack_trace_selector: call_site: dwell does not have the field line; leave it out" },
		{ "{'group_by':['a'],'groupBy':['b']}",
		  "groupBy and group_by are one field; give it once" },
		{ "{'start':1,'end':'-9223372036854775808','limit':1e3}",
		  "{'start':'1','end':'-9223372036854775808','limit':'1000'}" },
		{ "{'step':'0.25','aggregation':1,'groupBy':[]}",
		  "{'step':0.25,'aggregation':'TIME_SERIES_AGGREGATION_TYPE_AVERAGE'}" },
		{ "{'group_by':['\\u0022\\\\\\n\\u00e9',''],'stackTraceSelector':{'call_site':[{}]}}",
		  "{'groupBy':['\\u0022\\u005c\\u000a\u00e9',''],'stackTraceSelector':{'callSite':[{}]}}" },
		{ "[]", "must be a JSON object" },
		{ "{'start':1.5}", "start: must be a whole number of at most 64 bits" },
		{ "{'end':'9223372036854775808'}",
		  "end: must be a whole number of at most 64 bits" },
		{ "{'step':'1s'}", "step: must be a number" },
		{ "{'aggregation':4294967296}", "aggregation: must be a name or its number" },
		{ "{'groupBy':['a',null]}", "group_by: must be a string" },
		{ "{'stackTraceSelector':{'callSite':[{'name':'a'},{'name':1}]}}",
		  "stack_trace_selector: call_site: name: must be a string" },
	};

	each(pair, cases) {
		char *json = g_strdelimit(g_strdup((*pair)[0]), "'", '"');
		g_autoptr(GBytes) input = g_bytes_new_take(json, strlen(json));
		g_autoptr(GError) error = NULL;
		g_autoptr(ProtobufCMessage) message =
			protojson_read(&querier__v1__timelines_request__descriptor, input, &error);
		g_autoptr(GBytes) output = message ? protojson_write(message) : NULL;
		g_autofree char *got = output ? bytes_text(output) : g_strdup(error->message);
		g_assert_cmpstr(g_strdelimit(got, "\"", '\''), ==, (*pair)[1]);
	}
}

TEST(only_grafanas_selectors_may_name_unknown_labels)
{
	g_autoptr(Selector) strict = selector_new();
	g_autoptr(Selector) open = selector_new();
	g_autoptr(GError) error = NULL;

	g_assert_false(selector_parse(strict, "{state=\"running\"}", &error));
	assert_contains(error->message, "service_name");
	g_assert_true(selector_parse_any(open, "{state=\"running\"}", NULL));
	g_assert_true(selector_mentions(open, "state"));
	g_assert_false(selector_mentions(open, "stat"));
}
