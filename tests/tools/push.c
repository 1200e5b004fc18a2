// Runs the real pusher over a history that the test writes, without BPF or root:
//
//     push [--push-OPTION VALUE]... DIRECTORY
//
// Each line of input is JSON, and is answered with the status. "start" starts the pusher, and an
// object is a chunk to store:
//
//     {"start": NS, "end": NS, "step": NS, "samples": [[KIND, NS, WEIGHT, IS_SPAN, SERVICE,
//      SYSCALL, [FUNCTION...]]...]}
//
// Times are Unix time before the clock was stepped by step. A service whose name starts with
// "remote" is on another host.
#include "cli/feature_options.h"
#include "common/log.h"
#include "report/json/values.h"

#include <string.h>

#define BOOT_NS (1000000000 * SECOND)

static void add_sample(Profile *chunk, const json_t *row)
{
	const char *service, *syscall;
	json_int_t time_ns, weight;
	json_t *functions;
	int kind, is_span;
	Dict *dict = chunk->dict;

	if (json_unpack((json_t *)row, "[iIIbsso]", &kind, &time_ns, &weight, &is_span, &service,
			&syscall, &functions))
		g_error("not a sample");
	uint32_t tid = 1 + chunk->samples->len % 7;
	Thread thread = { .id = tid, .pid = tid, .tid = tid };
	thread.labels[LABEL_SERVICE_NAME] = dict_add_string(dict, service);
	thread.labels[LABEL_HOST] = dict_add_string(
		dict, g_str_has_prefix(service, "remote") ? "elsewhere" : g_get_host_name());
	thread.labels[LABEL_UNIT] = dict_add_string(dict, "test.service");
	Sample sample = { time_ns - BOOT_NS,
			  weight,
			  .thread = intern_add(&dict->threads, &thread),
			  .syscall = dict_add_string(dict, syscall),
			  .kind = kind,
			  .flags = is_span ? SAMPLE_SPAN : 0 };
	json_each(function, functions)
		sample.stack = dict_add_call(
			dict, sample.stack,
			&(Frame){ .function = dict_add_string(dict, json_string_value(function)) });
	g_array_append_val(chunk->samples, sample);
}

static int64_t number(const json_t *json, const char *key)
{
	return json_integer_value(json_object_get(json, key));
}

static bool store_chunk(Store *store, const json_t *json, GError **err)
{
	g_autoptr(Profile) chunk = profile_new();

	chunk->window = (Span){ number(json, "start") - BOOT_NS, number(json, "end") - BOOT_NS };
	chunk->period_ns = SECOND / 49;
	json_each(row, json_object_get(json, "samples"))
		add_sample(chunk, row);
	// Both differ from the true clocks by so much that the store takes them over exactly.
	Clocks clocks = { -SECOND, BOOT_NS + SECOND + number(json, "step") };
	return store_append(store, chunk, clocks, err);
}

static void obey(const PushSettings *push, Store *store, const char *folder, GError **err)
{
	g_autofree char *line = NULL;
	Pusher *pusher = NULL;

	for (size_t size = 0; !*err && getline(&line, &size, stdin) > 0;) {
		g_autoptr(json_t) json = json_loads(line, JSON_DECODE_ANY, NULL);
		if (json_is_object(json))
			store_chunk(store, json, err);
		else if (!g_strcmp0(json_string_value(json), "start"))
			pusher = push_start(push, store, folder, err);
		g_autoptr(json_t) status = pusher ? push_status(pusher) : json_null();
		json_dumpf(status, stdout, JSON_ENCODE_ANY);
		putchar('\n');
		fflush(stdout);
	}
	g_clear_pointer(&pusher, push_stop);
}

static void run(int argc, char **argv, GError **err)
{
	g_autoptr(Options) options = options_new("push", "[OPTION]... DIRECTORY", "For tests.");
	PushSettings push = {};

	options_add_push(options, &push);
	char **operands = options_parse(options, argc, argv, false, err);
	if (!operands || !push_check(&push, err))
		return;
	g_autofree char *path = g_build_filename(*operands, "history.dwell", NULL);
	g_autoptr(Store) store = store_open(path, STORE_HISTORY, err);
	if (store)
		obey(&push, store, *operands, err);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	run(argc, argv, &error);
	if (error)
		say("%s", error->message);
	return error ? 1 + (error_code(error) == ERROR_USAGE) : 0;
}
