#include "push/settings.h"

#include "base/text.h"
#include "common/libcurl.h"
#include "proc/host.h"

#include <string.h>

#define MAX_LABELS 16
#define MAX_LABEL_BYTES 256
#define MAX_URL_BYTES 2048
#define MAX_AUTH_BYTES 8192
#define MAX_CA_BYTES (1 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

const PushTarget *const push_targets[PUSH_TARGETS] = { &pyroscope_target, &otlp_target };

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

bool push_read_metrics(const PushSettings *settings, bool metrics[METRIC_COUNT], GError **err)
{
	g_auto(GStrv) names = g_strsplit(settings->metrics ?: DEFAULT_PUSH_METRICS, ",", 0);

	for (char **name = names; *name; name++) {
		int metric = text_parse_choice(g_strstrip(*name), metric_names, err);
		if (metric < 0)
			return g_prefix_error(err, "--push-metrics: "), false;
		metrics[metric] = true;
	}
	return true;
}

static bool has_label(const GPtrArray *labels, const char *name)
{
	for (guint i = 0; i < labels->len; i += 2)
		if (!strcmp(labels->pdata[i], name))
			return true;
	return false;
}

static bool is_of_services(const char *name)
{
	for (int i = 0; i < SERVICE_LABELS; i++)
		if (!strcmp(name, label_names[service_labels[i]]))
			return true;
	return false;
}

static bool add_label(const PushTarget *target, GPtrArray *labels, const char *pair, GError **err)
{
	if (!matches("^[a-zA-Z_][a-zA-Z0-9_]*=.", pair) || !g_utf8_validate(pair, -1, NULL))
		return fail(
			err, ERROR_USAGE,
			"--push-labels: expected NAME=VALUE with a name of letters, digits and _, not \"%.64s\"",
			pair);
	if (strlen(pair) > MAX_LABEL_BYTES || labels->len / 2 == MAX_LABELS)
		return fail(err, ERROR_USAGE, "--push-labels: give at most %d, of %d bytes each",
			    MAX_LABELS, MAX_LABEL_BYTES);

	g_autofree char *name = g_strndup(pair, strcspn(pair, "="));
	if (is_of_services(name) || target->has_label(name) || has_label(labels, name))
		return fail(
			err, ERROR_USAGE,
			"--push-labels: profiles have the label %s already; choose another name",
			name);
	g_ptr_array_add(labels, g_steal_pointer(&name));
	g_ptr_array_add(labels, g_strdup(strchr(pair, '=') + 1));
	return true;
}

GPtrArray *push_read_labels(const PushSettings *settings, GError **err)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) pairs = g_strsplit(settings->labels ?: "", ",", 0);

	for (char **pair = pairs; *pair; pair++)
		if (!add_label(settings->target, labels, g_strstrip(*pair), err))
			return NULL;
	if (!has_label(labels, label_names[LABEL_HOST])) {
		g_ptr_array_add(labels, g_strdup(label_names[LABEL_HOST]));
		g_ptr_array_add(labels, g_utf8_make_valid(host_name(), -1));
	}
	return g_steal_pointer(&labels);
}

// No error quotes the file.
char *push_read_auth(const char *path, GError **err)
{
	// Opening a pipe could block for good.
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return fail_null(
			err, ERROR_FAILED,
			"--push-auth-file: %s is missing or no regular file; check the name", path);
	g_autofree char *line = text_read_file(path, MAX_AUTH_BYTES, err);
	if (!line)
		return g_prefix_error(err, "--push-auth-file: "), NULL;

	if (matches("^Bearer [!-~]+$", g_strstrip(line)))
		return g_strconcat("Authorization: ", line, NULL);
	if (!matches("^Basic [^:\\n]*:[^\\n]+$", line))
		return fail_null(
			err, ERROR_USAGE,
			"--push-auth-file: %s must hold one line, `Bearer TOKEN` or `Basic USER:PASSWORD`",
			path);
	const char *pair = line + strlen("Basic ");
	g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
	return g_strconcat("Authorization: Basic ", encoded, NULL);
}

// No error quotes the URL, in case it has a secret after all.
static bool check_url(const PushTarget *target, const char *text, GError **err)
{
	g_autoptr(CURLU) url = curl_url();

	if (matches("^[^/]*//[^/]*@|[?#]", text))
		return fail(
			err, ERROR_USAGE,
			"--%s: takes no user, password or query, because others can see it; use --push-auth-file",
			target->option);
	if (strlen(text) > MAX_URL_BYTES || !matches("^https?://[^/][!-~]*$", text) ||
	    curl_url_set(url, CURLUPART_URL, text, 0))
		return fail(err, ERROR_USAGE,
			    "--%s: expected a URL such as %s, of at most %d bytes", target->option,
			    target->example_url, MAX_URL_BYTES);
	return true;
}

static bool check_ca_file(const char *path, GError **err)
{
	g_autofree char *text = text_read_file(path, MAX_CA_BYTES, err);

	if (!text)
		return g_prefix_error(err, "--push-ca-file: "), false;
	return strstr(text, "CERTIFICATE-----") ||
	       fail(err, ERROR_USAGE, "--push-ca-file: %s holds no certificate; name a PEM file",
		    path);
}

static bool choose_target(PushSettings *settings, GError **err)
{
	for (int i = 0; i < PUSH_TARGETS; i++) {
		if (!settings->urls[i])
			continue;
		if (settings->target)
			return fail(
				err, ERROR_USAGE,
				"--%s and --%s exclude each other; a collector can pass profiles on to several servers",
				settings->target->option, push_targets[i]->option);
		settings->target = push_targets[i];
		settings->url = settings->urls[i];
	}
	return true;
}

bool push_check(PushSettings *settings, GError **err)
{
	bool metrics[METRIC_COUNT];

	if (!choose_target(settings, err))
		return false;
	if (!settings->url)
		return !(settings->tenant || settings->auth_file || settings->ca_file ||
			 settings->metrics || settings->labels) ||
		       fail(err, ERROR_USAGE,
			    "there are --push options but nowhere to push to; add --push-url or --otlp-url");
	if (settings->tenant && !matches("^[\\w!.*'()-]{1,150}$", settings->tenant))
		return fail(err, ERROR_USAGE,
			    "--push-tenant: expected at most 150 letters, digits and !-_.*'()");
	if (!check_url(settings->target, settings->url, err) ||
	    !push_read_metrics(settings, metrics, err) ||
	    (settings->ca_file && !check_ca_file(settings->ca_file, err)))
		return false;
	g_autoptr(GPtrArray) labels = push_read_labels(settings, err);
	if (!labels || !settings->auth_file)
		return labels;
	g_autofree char *auth = push_read_auth(settings->auth_file, err);
	return auth;
}
