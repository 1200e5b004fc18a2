#include "model/model.h"

#include "log.h"
#include "model/cache.h"
#include "report/parts.h"
#include "transfer.h"

#include <string.h>

#define CHAT_PATH "/chat/completions"
#define DEFAULT_SECONDS 60
#define MAX_KEY_BYTES 4096
#define MAX_REPLY_BYTES (1 << 20)
#define MAX_ANSWER_CHARACTERS 4000

void model_add_options(Options *options, ModelOptions *model)
{
	const Option all[] = {
		{ "model-url", 0, "URL", "send functions' text to this OpenAI-compatible endpoint",
		  OPTION_TEXT, &model->url },
		{ "model", 0, "NAME", "the model to ask there, if it has several", OPTION_TEXT,
		  &model->name },
		{ "model-key-file", 0, "FILE", "holds its API key, if it needs one", OPTION_TEXT,
		  &model->key_path },
		{ "model-seconds", 0, "N", "how long it may take over one path", OPTION_NUMBER,
		  &model->seconds, 1, 3600 },
	};

	model->seconds = DEFAULT_SECONDS;
	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		options_add(options, all[i]);
}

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

Model *model_new(const ModelOptions *options, const char *cache_dir, GError **err)
{
	g_autofree char *url = chat_url(options->url, err), *authorization = NULL;

	if (!url ||
	    (options->key_path && !(authorization = read_authorization(options->key_path, err))))
		return NULL;
	curl_global_init(CURL_GLOBAL_DEFAULT);
	Model model = { g_steal_pointer(&url),
			options->name ? g_utf8_make_valid(options->name, -1) : NULL,
			g_steal_pointer(&authorization), g_strdup(cache_dir), options->seconds };
	return g_memdup2(&model, sizeof(model));
}

void model_free(Model *model)
{
	g_free(model->url);
	g_free(model->name);
	g_free(model->authorization);
	g_free(model->cache_dir);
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
static CURL *make_request(const Model *model, const char *body, Headers *headers, GString *reply)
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
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_unwanted);
	return curl;
}

static json_t *post(const Model *model, const char *body, int64_t left_ns, const Query *query,
		    GError **err)
{
	g_autoptr(Headers) headers = curl_slist_append(
		curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
	g_autoptr(GString) reply = g_string_new(NULL);
	long status = 0;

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
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	g_autoptr(json_t) json = json_loadb(reply->str, reply->len, 0, NULL);
	const json_t *error = json_object_get(json, "error");
	const char *message = json_string_value(error) ?: field_text(error, "message");
	if (status != 200)
		return fail_null(err, ERROR_FAILED, "HTTP status %ld%s%.200s; check %s", status,
				 *message ? ", " : "", message,
				 status == 401 || status == 403 ? "--model-key-file" :
								  "--model-url and --model");
	return g_steal_pointer(&json) ?: json_null();
}

// A reasoning model may put its thoughts first, and run out of tokens in them.
static char *answer_in(const json_t *reply, GError **err)
{
	const json_t *choice = json_array_get(json_object_get(reply, "choices"), 0);
	const char *content = field_text(json_object_get(choice, "message"), "content");
	const char *after = g_strrstr(content, "</think>");

	if (!choice)
		return fail_null(err, ERROR_FAILED,
				 "its reply is no chat completion; check --model-url");
	g_autofree char *answer =
		g_strstrip(g_strdup(after ? after + strlen("</think>") : content));
	if (!*answer || g_str_has_prefix(answer, "<think>"))
		return fail_null(
			err, ERROR_FAILED,
			"its answer is empty; use a model that does not think at length first");
	text_cut(answer, MAX_ANSWER_CHARACTERS);
	return g_steal_pointer(&answer);
}

char *model_ask(const Model *model, const char *task, const char *material, int tokens,
		int64_t deadline_ns, const Query *query, GError **err)
{
	g_autoptr(json_t) request =
		json_pack("{ss* s[{ss ss} {ss ss}] si si sb}", "model", model->name, "messages",
			  "role", "system", "content", task, "role", "user", "content", material,
			  "max_tokens", tokens, "temperature", 0, "stream", false);
	g_autofree char *body = json_dumps(request, JSON_COMPACT);
	g_autofree char *question = g_strconcat(model->url, "\n", body, NULL);
	char *answer = cache_get(model->cache_dir, question);

	if (answer)
		return answer;
	g_autoptr(json_t) reply = post(model, body, deadline_ns - monotonic_ns(), query, err);
	answer = reply ? answer_in(reply, err) : NULL;
	if (answer)
		cache_put(model->cache_dir, question, answer);
	return answer;
}
