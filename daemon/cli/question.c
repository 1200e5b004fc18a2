#include "cli/question.h"

#include "base/text.h"

#include "cli/destination.h"
#include "common/log.h"
#include "convert/format_table.h"
#include "convert/import.h"
#include "http/listen.h"
#include "model/origin.h"
#include "store/excerpt.h"

#include <string.h>
#include <unistd.h>

#define SOURCE_HELP                                                                    \
	"SOURCE is a recording, a daemon's URL, or a file (- for standard input) of\n" \
	"%s. The default is $DWELL_URL,\n"                                             \
	"or else the local daemon. The window is the whole file, or the daemon's last %s."

Question *question_new(const char *name, const char *usage, const char *summary, unsigned command)
{
	Question *question = g_new0(Question, 1);

	question->summary = g_strdup_printf("%s\n" SOURCE_HELP, summary, formats_readable_text(),
					    command == FOR_INCIDENTS ? "day" : "five minutes");
	Options *options = question->options = options_new(name, usage, question->summary);
	question->command = command;
	question->parameters = g_ptr_array_new();
	question->texts = g_string_chunk_new(64);
	question->query = query_new();
	question->stores = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						 (GDestroyNotify)store_close);
	for (const Parameter *p = query_parameters; p->name; p++)
		if (p->commands & command)
			options_add(options, (Option){ p->name, !strcmp(p->name, "pid") ? 'p' : 0,
						       p->value_name, parameter_help(p),
						       OPTION_PAIR, question->parameters });
	options_add(options, (Option){ "idle-rules", 0, "FILE",
				       "for a recording: more rules for what is idle", OPTION_TEXT,
				       &question->idle_rules_path });
	if (command & (FOR_RANK | FOR_DIFF))
		options_add(options, (Option){ "baseline", 0, "SOURCE",
					       "compare with this recording or daemon", OPTION_TEXT,
					       &question->baseline });
	if (command & (FOR_CODE | FOR_LSP))
		source_setup_init(&question->sources, options, command == FOR_EXPLAIN);
	credentials_add_options(&question->credentials, options);
	return question;
}

void question_free(Question *question)
{
	options_free(question->options);
	g_ptr_array_unref(question->parameters);
	g_string_chunk_free(question->texts);
	query_free(question->query);
	source_setup_clear(&question->sources);
	g_hash_table_unref(question->stores);
	g_clear_pointer(&question->idle_rules, idle_rules_free);
	g_free(question->summary);
	g_free(question);
}

static bool is_time(const char *name)
{
	return g_str_has_suffix(name, "since") || g_str_has_suffix(name, "until");
}

// A time of day or a date means the client's zone, which the daemon does not know. "10m" is left
// to the daemon, whose clock may differ.
static char *for_daemon(Question *question, const char *name, char *value)
{
	int64_t unix_ns;

	if (!is_time(name) || !strchr(value, ':') ||
	    !text_parse_instant(value, question->query->now_ns, &unix_ns, NULL))
		return value;
	return g_string_chunk_insert(question->texts, text_instant(unix_ns).s);
}

static bool read_parameters(Question *question, GError **err)
{
	char **words = (char **)question->parameters->pdata;

	for (guint i = 0; i < question->parameters->len; i += 2) {
		if (!query_set(question->query, question->command, words[i], words[i + 1], err)) {
			g_prefix_error(err, "--");
			return false;
		}
	}
	return true;
}

// A time of day in a recording is on the recording's day.
static bool date_clock_times(Question *question, GError **err)
{
	char **words = (char **)question->parameters->pdata;
	Query *query = question->query;
	int64_t now_ns = query->now_ns;

	for (guint i = 0; i < question->parameters->len; i += 2) {
		const char *source = g_str_has_prefix(words[i], "baseline") && question->baseline ?
					     question->baseline :
					     question->source;
		if (!is_time(words[i]) || is_daemon_address(source) ||
		    !g_regex_match_simple("^\\d\\d?:\\d\\d", words[i + 1], 0, 0))
			continue;
		Store *store = question_open(question, source, err);
		Span all;
		if (!store || !store_span(store, &all, err))
			return false;
		query->now_ns = window_has_date(all) ?
					MAX(all.end_ns,
					    all.start_ns + span_length(all) / 2 + 12 * HOUR) :
					now_ns;
		query_set(query, question->command, words[i], words[i + 1], NULL);
		query->now_ns = now_ns;
	}
	return true;
}

// Once the sources are known.
static bool settle_times(Question *question, GError **err)
{
	char **words = (char **)question->parameters->pdata;

	if (!date_clock_times(question, err))
		return false;
	for (guint i = 0; i < question->parameters->len; i += 2)
		words[i + 1] = for_daemon(question, words[i], words[i + 1]);
	return query_check(question->query, err);
}

bool question_parse(Question *question, int argc, char **argv, GError **err)
{
	char **operands = options_parse(question->options, argc, argv, false, err);
	const char *url = g_getenv("DWELL_URL");

	if (!operands || !read_parameters(question, err))
		return false;
	if (question->command == FOR_DIFF && operands[0] && operands[1] && !question->baseline)
		question->baseline = *operands++;
	if (question->baseline && question->query->slow)
		return options_misused(question->options, err, "--slow takes no --baseline");
	if (operands[0] && operands[1])
		return options_misused(question->options, err, "\"%.64s\" is one SOURCE too many",
				       operands[1]);
	question->source = operands[0] ?: url && *url ? url : "http://" DEFAULT_ADDRESS;
	question->is_daemon = !operands[0] || is_daemon_address(question->source);
	if (!settle_times(question, err))
		return false;
	if (question->command == FOR_DIFF && !question->is_daemon && !question->baseline &&
	    !query_names_baseline(question->query) && question->query->since_ns < 0)
		return options_misused(
			question->options, err,
			"name two recordings, OLD and NEW, or a part of one with --since");
	if (question->is_daemon && question->idle_rules_path)
		return fail(err, ERROR_USAGE,
			    "a daemon uses its own idle rules; give --idle-rules to `dwell serve`");
	if (!destination_check(NULL, question->options,
			       (const char *[]){ question->source, question->baseline, NULL }, err))
		return false;
	if (!source_setup_open(&question->sources, NULL, err))
		return false;
	question->query->roots = question->sources.roots;
	question->idle_rules = idle_rules_load(question->idle_rules_path, err);
	return question->idle_rules;
}

bool question_move_on(Question *question, GError **err)
{
	char **words = (char **)question->parameters->pdata;

	g_hash_table_remove_all(question->stores);
	question->query->now_ns = clock_ns(CLOCK_REALTIME);
	if (!*question->query->metric_name)
		question->query->metric = METRIC_WALL;
	for (guint i = 0; question->is_daemon && i < question->parameters->len; i += 2)
		if ((!strcmp(words[i], "since") || !strcmp(words[i], "until")) &&
		    !query_set(question->query, question->command, words[i], words[i + 1], err))
			return false;
	return true;
}

bool question_has(const Question *question, const char *name)
{
	for (guint i = 0; i < question->parameters->len; i += 2)
		if (!strcmp(question->parameters->pdata[i], name))
			return true;
	return false;
}

void question_default(Question *question, const char *name, const char *value)
{
	if (question_has(question, name))
		return;
	g_ptr_array_add(question->parameters, (void *)name);
	g_ptr_array_add(question->parameters, g_string_chunk_insert(question->texts, value));
	query_set(question->query, question->command, name, value, NULL);
}

GBytes *question_ask_daemon(const Question *question, const char *path, GPtrArray *notes,
			    GError **err)
{
	int64_t wait_ns = question->query->seconds_ns;
	g_autoptr(Client) client = client_new(question->source, question->credentials, false, err);

	if (!client)
		return NULL;
	if (wait_ns && isatty(STDERR_FILENO))
		say("watching for %s", text_duration(wait_ns).s);
	return client_ask(client,
			  (ClientRequest){ path, question->parameters, NULL, wait_ns, notes }, err);
}

static Profile *load_from(Store *store, const char *name, const Query *query,
			  const IdleRules *rules, GError **err)
{
	Span all, window;

	if (!store || !store_span(store, &all, err) || !query_window_in(query, all, &window, err))
		return NULL;
	store_set_idle_rules(store, rules);
	Profile *profile = store_load(store, window, query, err);
	if (profile && all.end_ns && !span_length(span_clip(window, all)))
		profile_note(profile, "%s covers %s to %s.", name, text_instant(all.start_ns).s,
			     text_instant(all.end_ns).s);
	return profile;
}

Profile *load_recording(const char *path, const Query *query, GError **err)
{
	g_autoptr(Store) store = import_open(path, NULL, err);
	return load_from(store, path, query, NULL, err);
}

Store *question_open(const Question *question, const char *path, GError **err)
{
	Store *store = g_hash_table_lookup(question->stores, path);

	if (store)
		return store;
	store = import_open(path, NULL, err);
	if (store)
		g_hash_table_insert(question->stores, (void *)path, store);
	return store;
}

static void add_pair(GPtrArray *parameters, const char *name, const char *value)
{
	g_ptr_array_add(parameters, g_strdup(name));
	g_ptr_array_add(parameters, g_strdup(value));
}

// The question's selection, or the baseline's, with the query's window.
static GPtrArray *export_parameters(const Question *question, const Query *query)
{
	static const char *const selecting[] = { "pid",	   "children",	 "tid",
						 "comm",   "unit",	 "container",
						 "select", "waiting-on", NULL };
	bool is_other = query->selector != question->query->selector;
	GPtrArray *parameters = g_ptr_array_new_with_free_func(g_free);
	char **words = (char **)question->parameters->pdata;

	for (guint i = 0; i < question->parameters->len; i += 2)
		if (is_other && !strcmp(words[i], "baseline-select"))
			add_pair(parameters, "select", words[i + 1]);
		else if ((!is_other && g_strv_contains(selecting, words[i])) ||
			 !strcmp(words[i], "detail") ||
			 (query->seconds_ns && !strcmp(words[i], "seconds")))
			add_pair(parameters, words[i], words[i + 1]);
	add_pair(parameters, "format", "dwell");
	if (query->since_ns >= 0 || (!query->seconds_ns && query->until_ns < 0))
		add_pair(parameters, "since",
			 query->since_ns < 0 ? "5m" : text_instant(query->since_ns).s);
	if (query->until_ns >= 0)
		add_pair(parameters, "until", text_instant(query->until_ns).s);
	return parameters;
}

Profile *question_load(const Question *question, const char *source, const Query *query,
		       GError **err)
{
	if (!is_daemon_address(source))
		return load_from(question_open(question, source, err), source, query,
				 question->idle_rules, err);

	g_autoptr(Client) client = client_new(source, question->credentials, false, err);
	g_autoptr(GPtrArray) parameters = export_parameters(question, query);
	g_autoptr(GBytes) bytes = client ? client_ask(client,
						      (ClientRequest){ "/debug/pprof/wall",
								       parameters, NULL,
								       query->seconds_ns },
						      err) :
					   NULL;
	g_autoptr(Store) store = bytes ? excerpt_open(bytes, source, err) : NULL;
	g_autoptr(Query) everything = query_new();
	return load_from(store, source, everything, question->idle_rules, err);
}
