// The web UI and a profile's answers in one file, which works with no server.
#include "formats/format.h"
#include "model/origin.h"
#include "report/report.h"
#include "report/web/bundle.h"
#include "report/web/web_files.h"

#include <string.h>
#include <zlib.h>

// Each metric needs its own rankings. Past this many samples, only the one asked for gets them.
#define MAX_SAMPLES_FOR_ALL_METRICS 200000
#define MAX_THREADS 10000
#define MAX_TREE_NODES 2000
#define MODULE_PREFIX "dwell/"

typedef struct {
	Profile *profile;
	json_t *answers;
	bool has_waits; // or else one answer serves with and without the idle ones
} Writer;

// What a server would answer, which for an imported file can be a refusal.
static json_t *build_answer(const Writer *writer, const Report *report, const Query *query)
{
	g_autoptr(GError) error = NULL;

	if (origin_allows_report(writer->profile, report->command, &error) &&
	    origin_allows_query(writer->profile, query, &error))
		return report_build(report, writer->profile, query);
	return json_pack("{s{ss}}", "error", "message", error->message);
}

// The page uses the answer when its parameters have these values. Takes them.
static json_t *add_answer(Writer *writer, const Report *report, const Query *query,
			  json_t *parameters)
{
	guint notes = writer->profile->notes->len;
	json_t *answer = build_answer(writer, report, query);

	g_ptr_array_set_size(writer->profile->notes, (gint)notes);
	json_array_append_new(writer->answers, json_pack("{ss so so}", "route", report->name,
							 "query", parameters, "answer", answer));
	return answer;
}

static const char *switched(bool is_on)
{
	return is_on ? "1" : "";
}

// Takes parameters.
static void add_idle_and_not(Writer *writer, const Report *report, Query query, json_t *parameters)
{
	for (int idle = 0; idle <= writer->has_waits; idle++) {
		json_t *own = json_copy(parameters);
		if (writer->has_waits)
			json_object_set_new(own, "idle", json_string(switched(idle)));
		query.idle = idle;
		add_answer(writer, report, &query, own);
	}
	json_decref(parameters);
}

static void add_rankings(Writer *writer, Query query, const MetricInfo *metric)
{
	query.metric = metric->id;
	for (int slow = 0; slow < 2; slow++) {
		query.slow = slow;
		add_idle_and_not(writer, &report_rank, query,
				 json_pack("{ss ss}", "metric", metric->name, "slow",
					   switched(slow)));
	}
}

static void add_metrics(Writer *writer, const Query *query, json_t *listed)
{
	g_autoptr(GArray) metrics = profile_metrics(writer->profile);
	bool takes_all = writer->profile->samples->len <= MAX_SAMPLES_FOR_ALL_METRICS;

	for (guint i = metrics->len; i-- > 0;) {
		const MetricInfo *metric = &g_array_index(metrics, MetricInfo, i);
		if (takes_all || metric->id == query->metric)
			add_rankings(writer, *query, metric);
		else
			json_array_remove(listed, i);
	}
}

static void add_reports(Writer *writer, Query query)
{
	add_idle_and_not(writer, &report_stuck, query, json_object());
	query.limit = MAX_TREE_NODES;
	add_idle_and_not(writer, &report_tree, query, json_object());
	query.limit = 0;
	query.metric = METRIC_SYSCALL;
	add_idle_and_not(writer, &report_syscalls, query, json_object());
}

static bool has_waits(const Profile *profile)
{
	array_each(const Sample, sample, profile->samples)
		if (sample_is_blocked(sample) || sample->flags & SAMPLE_IDLE)
			return true;
	return false;
}

static void add_threads(Writer *writer, Query query, bool critical_path)
{
	query.limit = MAX_THREADS;
	query.critical_path = critical_path;
	add_answer(writer, &report_threads, &query,
		   json_pack("{ss}", "critical-path", switched(critical_path)));
}

// Compressed and in base64, which also keeps any name from ending the element that holds it.
static char *answers_text(Profile *profile, const Query *query)
{
	g_autoptr(json_t) answers = json_array();
	Writer writer = { profile, answers, has_waits(profile) };
	json_t *samples = add_answer(&writer, &report_samples, query, json_object());

	add_metrics(&writer, query, json_object_get(samples, "metrics"));
	add_reports(&writer, *query);
	add_threads(&writer, *query, false);
	add_threads(&writer, *query, true);
	g_autofree char *text = json_dumps(answers, JSON_COMPACT | JSON_REAL_PRECISION(6));
	uLongf size = compressBound(strlen(text));
	g_autofree Bytef *packed = g_malloc(size);
	compress(packed, &size, (const Bytef *)text, strlen(text));
	return g_base64_encode(packed, size);
}

// A module in a data: URL has no neighbours, so it imports them by the names in an import map.
static char *data_url(const char *name)
{
	g_autoptr(GString) text = g_string_new(web_file(name));

	g_string_replace(text, "from \"./", "from \"" MODULE_PREFIX, 0);
	g_autofree char *encoded = g_base64_encode((const guchar *)text->str, text->len);
	return g_strdup_printf("data:%s;base64,%s", web_content_type(name), encoded);
}

static char *import_map(void)
{
	g_autoptr(json_t) map = json_pack("{s{}}", "imports");

	for (const WebFile *file = web_files; file->name; file++) {
		if (!g_str_has_suffix(file->name, ".js"))
			continue;
		g_autofree char *name = g_strconcat(MODULE_PREFIX, file->name, NULL);
		g_autofree char *url = data_url(file->name);
		json_object_set_new(json_object_get(map, "imports"), name, json_string(url));
	}
	return json_dumps(map, JSON_COMPACT);
}

// As a Content-Security-Policy names an inline script.
static char *script_hash(const char *script)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)script, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

static GBytes *html_write(Profile *profile, const Query *query)
{
	g_autofree char *answers = answers_text(profile, query), *map = import_map();
	g_autofree char *hash = script_hash(map), *app = data_url("app.js");
	g_autofree char *icon = data_url("icon.svg"), *style = data_url("style.css");
	g_autofree char *defaults = g_markup_printf_escaped(
		"%s&amp;%s", query->idle ? "idle=1" : "", query->view ?: "");
	char *page = g_strdup_printf(
		"<!doctype html>\n<html lang=en data-defaults=\"%s\">\n<meta charset=utf-8>\n"
		"<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
		"script-src data: 'sha256-%s'; style-src data:; img-src data:; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'\">\n"
		"<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
		"<title>dwell</title>\n<link rel=icon href=\"%s\">\n<link rel=stylesheet href=\"%s\">\n"
		"<script type=importmap>%s</script>\n"
		"<script type=text/plain id=answers>%s</script>\n"
		"<script type=module src=\"%s\"></script>\n"
		"<body>\n<noscript>This is a profile by dwell. It needs JavaScript, and no network.</noscript>\n",
		defaults, hash, icon, style, map, answers, app);

	return g_bytes_new_take(page, strlen(page));
}

// It is sent as a download: on the daemon's origin its scripts would be refused.
const Format html_format = {
	.name = "html",
	.title = "Web page",
	.media_type = BINARY_MEDIA_TYPE,
	.extension = ".html",
	.write = html_write,
	.is_whole = true,
};
