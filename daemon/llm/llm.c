#include "llm/llm.h"

#include "common/log.h"
#include "common/transfer.h"
#include "llm/cache.h"
#include "report/json/values.h"

#include <string.h>

#define CHAT_PATH "/chat/completions"
#define MAX_KEY_BYTES 4096
#define MAX_REPLY_BYTES (1 << 20)
#define MAX_ANSWER_CHARACTERS 4000
// Thoughts count against the limit on tokens.
#define THINKING_TOKENS 25000

// No one request suits all servers, and a model's name does not tell which it needs.
enum {
	QUIRK_NO_MAX_TOKENS = 1 << 0,
	QUIRK_NO_COMPLETION_TOKENS = 1 << 1,
	QUIRK_NO_TEMPERATURE = 1 << 2,
	QUIRK_NO_EFFORT = 1 << 3,
	QUIRK_THINKS = 1 << 4,
};

// What a request can do without.
static const struct {
	const char *name;
	guint quirk;
} parameters[] = {
	{ "max_tokens", QUIRK_NO_MAX_TOKENS },
	{ "max_completion_tokens", QUIRK_NO_COMPLETION_TOKENS },
	{ "temperature", QUIRK_NO_TEMPERATURE },
	{ "reasoning_effort", QUIRK_NO_EFFORT },
};

// People give a server's address, its base for the API, or the whole route.
static char *chat_url(const char *given, GError **err)
{
	g_autoptr(GUri) uri = g_uri_parse(given, G_URI_FLAGS_ENCODED, NULL);

	if (!uri ||
	    !g_strv_contains((const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri)) ||
	    !g_uri_get_host(uri) || !*g_uri_get_host(uri) || g_uri_get_userinfo(uri))
		return fail_null(
			err, ERROR_USAGE,
			"--model-url: expected an address such as http://127.0.0.1:8080, with any key in --model-key-file");
	g_autoptr(GString) path = g_string_new(g_uri_get_path(uri));
	while (g_str_has_suffix(path->str, "/"))
		g_string_truncate(path, path->len - 1);
	if (!g_str_has_suffix(path->str, CHAT_PATH))
		g_string_append(path, path->len ? CHAT_PATH : "/v1" CHAT_PATH);
	return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri),
			  g_uri_get_port(uri), path->str, g_uri_get_query(uri), NULL);
}

static char *read_authorization(const char *path, GError **err)
{
	g_autofree char *key = text_read_file(path, MAX_KEY_BYTES, err);

	if (key && !g_regex_match_simple("^[!-~]+$", g_strstrip(key), G_REGEX_DOLLAR_ENDONLY, 0))
		return fail_null(err, ERROR_USAGE, "--model-key-file: %s must hold only the key",
				 path);
	return key ? g_strconcat("Authorization: Bearer ", key, NULL) : NULL;
}

LanguageModel *model_new(const ModelSettings *settings, const char *cache_dir, GError **err)
{
	g_autofree char *url = chat_url(settings->url, err), *authorization = NULL;

	if (!url ||
	    (settings->key_path && !(authorization = read_authorization(settings->key_path, err))))
		return NULL;
	curl_global_init(CURL_GLOBAL_DEFAULT);
	LanguageModel model = { g_steal_pointer(&url),
				settings->name ? g_utf8_make_valid(settings->name, -1) : NULL,
				g_steal_pointer(&authorization),
				g_strdup(cache_dir),
				settings->seconds,
				g_new0(guint, 1) };
	return g_memdup2(&model, sizeof(model));
}

void model_free(LanguageModel *model)
{
	g_free(model->url);
	g_free(model->name);
	g_free(model->authorization);
	g_free(model->cache_dir);
	g_free(model->quirks);
	g_free(model);
}

static size_t take_body(char *bytes, size_t one, size_t count, void *body)
{
	return append_body(body, bytes, count, MAX_REPLY_BYTES);
}

static int is_unwanted(void *pointer, curl_off_t down, curl_off_t got, curl_off_t up,
		       curl_off_t sent)
{
	const Query *query = pointer;
	return query->is_wanted && !query->is_wanted(query->asker, NULL);
}

// With no proxy and no redirects, so that the source goes only where the user said.
static CURL *make_request(const LanguageModel *model, const char *body, Headers *headers,
			  GString *reply)
{
	CURL *curl = curl_easy_init();

	curl_easy_setopt(curl, CURLOPT_URL, model->url);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "dwell/" DWELL_VERSION);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	set_http_options(curl);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_unwanted);
	return curl;
}

// The reply, whatever its status. NULL if there is none.
static json_t *post(const LanguageModel *model, const char *body, int64_t left_ns,
		    const Query *query, long *status, GError **err)
{
	g_autoptr(Headers) headers = curl_slist_append(
		curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
	g_autoptr(GString) reply = g_string_new(NULL);

	if (model->authorization)
		headers = curl_slist_append(headers, model->authorization);
	g_autoptr(CURL) curl = make_request(model, body, headers, reply);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX(left_ns / MILLISECOND, 1));
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, query);
	CURLcode result = left_ns > 0 ? curl_easy_perform(curl) : CURLE_OPERATION_TIMEDOUT;
	if (result == CURLE_OPERATION_TIMEDOUT)
		return fail_null(
			err, ERROR_TIMEOUT,
			"it took over %u s; ask again for the rest, or raise --model-seconds",
			model->seconds);
	if (result)
		return fail_null(err, ERROR_UNAVAILABLE, "%s; check --model-url",
				 result == CURLE_WRITE_ERROR ? "its reply is over 1 MiB" :
							       curl_easy_strerror(result));
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
	return json_loadb(reply->str, reply->len, 0, NULL) ?: json_null();
}

static const char *complaint_in(const json_t *reply)
{
	const json_t *error = json_object_get(reply, "error") ?: reply;
	return json_string_value(error) ?: field_text(error, "message");
}

static const json_t *choice_in(const json_t *reply)
{
	return json_array_get(json_object_get(reply, "choices"), 0);
}

// Without the thoughts that a model may put first. Caller frees.
static char *words_in(const json_t *reply)
{
	const char *content = field_text(json_object_get(choice_in(reply), "message"), "content");
	const char *after = g_strrstr(content, "</think>");
	char *words = g_strstrip(g_strdup(after ? after + strlen("</think>") : content));

	if (g_str_has_prefix(words, "<think>"))
		*words = '\0';
	return words;
}

static bool was_cut_short_by_thoughts(const json_t *reply)
{
	const json_t *message = json_object_get(choice_in(reply), "message");
	const json_t *spent = json_object_get(json_object_get(reply, "usage"),
					      "completion_tokens_details");
	g_autofree char *words = words_in(reply);

	return !strcmp(field_text(choice_in(reply), "finish_reason"), "length") &&
	       (!*words || field_number(spent, "reasoning_tokens") ||
		*field_text(message, "reasoning_content") ||
		strstr(field_text(message, "content"), "</think>"));
}

// What the reply says against the request.
static guint quirks_in(const json_t *reply, long status, const json_t *request)
{
	const char *blamed = field_text(json_object_get(reply, "error"), "param");
	guint quirks = 0;

	if (status == 200)
		return was_cut_short_by_thoughts(reply) ? QUIRK_THINKS : 0;
	for (size_t i = 0; (status == 400 || status == 422) && i < G_N_ELEMENTS(parameters); i++)
		if (json_object_get(request, parameters[i].name) &&
		    (!strcmp(blamed, parameters[i].name) ||
		     strstr(complaint_in(reply), parameters[i].name)))
			quirks |= parameters[i].quirk;
	return quirks;
}

static char *answer_in(const json_t *reply, long status, GError **err)
{
	const char *complaint = complaint_in(reply);
	g_autofree char *words = words_in(reply);

	if (status != 200)
		return fail_null(err, ERROR_FAILED, "HTTP status %ld%s%.200s; check %s", status,
				 *complaint ? ", " : "", complaint,
				 status == 401 || status == 403 ? "--model-key-file" :
								  "--model-url and --model");
	if (!choice_in(reply))
		return fail_null(err, ERROR_FAILED,
				 "its reply is no chat completion; check --model-url");
	if (!*words)
		return fail_null(
			err, ERROR_FAILED,
			"its answer is empty; use a model that does not think at length first");
	text_cut(words, MAX_ANSWER_CHARACTERS);
	return g_steal_pointer(&words);
}

typedef struct {
	const char *task, *material;
	int tokens;
} Question;

// Servers that do not know max_completion_tokens pass over it, so the older name is tried first.
static json_t *request_for(const LanguageModel *model, const Question *question, guint quirks)
{
	json_t *request = json_pack("{ss* s[{ss ss} {ss ss}]}", "model", model->name, "messages",
				    "role", "system", "content", question->task, "role", "user",
				    "content", question->material);

	json_object_set_new(
		request, quirks & QUIRK_NO_MAX_TOKENS ? "max_completion_tokens" : "max_tokens",
		json_integer(quirks & QUIRK_THINKS ? THINKING_TOKENS : question->tokens));
	json_object_set_new(request, "temperature", json_integer(0));
	json_object_set_new(request, "stream", json_false());
	if (quirks & QUIRK_THINKS)
		json_object_set_new(request, "reasoning_effort", json_string("low"));
	for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
		if (quirks & parameters[i].quirk)
			json_object_del(request, parameters[i].name);
	return request;
}

// Asks again only after it has learnt something, and so only a few times.
static char *ask_server(const LanguageModel *model, const Question *question, int64_t deadline_ns,
			const Query *query, GError **err)
{
	for (;;) {
		guint known = g_atomic_int_get(model->quirks);
		g_autoptr(json_t) request = request_for(model, question, known);
		g_autofree char *body = json_dumps(request, JSON_COMPACT);
		long status = 0;
		g_autoptr(json_t) reply = post(model, body, deadline_ns - monotonic_ns(), query,
					       &status, err);
		if (!reply)
			return NULL;
		guint learnt = quirks_in(reply, status, request) & ~known;
		if (!learnt)
			return answer_in(reply, status, err);
		g_atomic_int_or(model->quirks, learnt);
	}
}

char *model_ask(const LanguageModel *model, const char *task, const char *material, int tokens,
		int64_t deadline_ns, const Query *query, GError **err)
{
	Question question = { task, material, tokens };
	g_autoptr(json_t) usual = request_for(model, &question, 0);
	g_autofree char *body = json_dumps(usual, JSON_COMPACT);
	g_autofree char *key = g_strconcat(model->url, "\n", body, NULL);
	char *answer = cache_get(model->cache_dir, key);

	if (answer)
		return answer;
	answer = ask_server(model, &question, deadline_ns, query, err);
	if (answer)
		cache_put(model->cache_dir, key, answer);
	return answer;
}
