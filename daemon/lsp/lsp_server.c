// A language server's life: its messages, and when it reads the profile again.
#include "lsp/lsp_server.h"

#include "common/log.h"
#include "lsp/features.h"
#include "lsp/wire.h"
#include "sourcecode/roots.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define DAEMON_REFRESH_NS (30 * SECOND)
#define FILE_CHECK_NS (2 * SECOND)

enum {
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	NOT_INITIALIZED = -32002,
	REQUEST_FAILED = -32803,
};
enum { MESSAGE_WARNING = 2, MESSAGE_INFO = 3, SYNC_WHOLE_TEXT = 1 };

typedef struct {
	const LspSettings *settings;
	SourceRoots *roots; // made from the editor's folders, or NULL
	Workspace workspace;
	json_t *abilities; // the editor's; NULL before initialize
	json_t *published; // diagnostics, by URI
	char *complaint;   // the last one shown
	struct stat loaded;
	int64_t refresh_ns;
	int requests; // of ours
	bool is_started, is_shut_down, is_done;
} LanguageServer;

static void show(LanguageServer *server, int type, const char *message)
{
	g_autofree char *safe = message ? text_safe(message, 0) : NULL;

	if (safe && g_strcmp0(safe, server->complaint) != 0)
		wire_notify("window/showMessage", json_pack("{si so}", "type", type, "message",
							    json_sprintf("dwell: %s", safe)));
	g_free(server->complaint);
	server->complaint = g_steal_pointer(&safe);
}

static void publish(LanguageServer *server)
{
	g_autoptr(json_t) before = server->published;
	const char *uri;
	json_t *list;

	server->published = lsp_diagnostics(&server->workspace);
	json_object_foreach(before, uri, list)
		if (json_array_size(list) && !json_object_get(server->published, uri))
			json_object_set_new(server->published, uri, json_array());
	json_object_foreach(server->published, uri, list)
		if (!json_equal(list, json_object_get(before, uri)))
			wire_notify("textDocument/publishDiagnostics",
				    json_pack("{ss sO}", "uri", uri, "diagnostics", list));
}

static void ask_to_refresh(LanguageServer *server, const char *feature)
{
	const json_t *ability = json_object_get(json_object_get(server->abilities, "workspace"),
						feature);

	if (field_is_set(ability, "refreshSupport"))
		wire_send(json_pack("{si so}", "id", ++server->requests, "method",
				    json_sprintf("workspace/%s/refresh", feature)));
}

static bool has_changed(LanguageServer *server)
{
	struct stat now = {}, before = server->loaded;

	stat(server->settings->path, &now);
	server->loaded = now;
	return !now.st_ino || now.st_ino != before.st_ino || now.st_size != before.st_size ||
	       now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
}

// If it fails, what was shown stays.
static void refresh(LanguageServer *server)
{
	const LspSettings *settings = server->settings;
	bool is_due = !settings->path || has_changed(server);
	g_autoptr(GError) error = NULL;
	Profile *profile = is_due ? settings->load(settings->context, &error) : NULL;

	server->refresh_ns = monotonic_ns() + (settings->path ? FILE_CHECK_NS : DAEMON_REFRESH_NS);
	if (error)
		show(server, MESSAGE_WARNING, error->message);
	if (!profile)
		return;
	workspace_show(&server->workspace, profile);
	publish(server);
	show(server, MESSAGE_INFO,
	     json_object_size(server->published) ?
		     NULL :
		     "no finding of this profile is in these folders; check the selection, and build with -g");
	ask_to_refresh(server, "codeLens");
	ask_to_refresh(server, "inlayHint");
}

static void add_folder(GPtrArray *folders, const char *uri)
{
	char *path = g_filename_from_uri(uri, NULL, NULL);

	if (path)
		g_ptr_array_add(folders, path);
}

// Without --source-root, the editor's folders are the roots.
static bool choose_roots(LanguageServer *server, const json_t *parameters, GError **err)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

	if (server->settings->query->roots)
		return true;
	json_each(folder, json_object_get(parameters, "workspaceFolders"))
		add_folder(folders, field_text(folder, "uri"));
	if (!folders->len)
		add_folder(folders, field_text(parameters, "rootUri"));
	// Outside a repository, Helix gives its folder only in this older field.
	if (!folders->len && g_path_is_absolute(field_text(parameters, "rootPath")))
		g_ptr_array_add(folders, g_strdup(field_text(parameters, "rootPath")));
	if (!folders->len)
		return fail(err, ERROR_USAGE,
			    "the editor has no folder open; open one, or give --source-root DIR");
	server->settings->query->roots = server->roots = roots_new(folders, err);
	return server->roots;
}

static json_t *error_json(int code, const char *message)
{
	g_autofree char *safe = text_safe(message, 0);
	return json_pack("{s{si ss}}", "error", "code", code, "message", safe);
}

static json_t *initialize(LanguageServer *server, const json_t *parameters)
{
	g_autoptr(GError) error = NULL;

	if (server->abilities)
		return error_json(INVALID_REQUEST, "initialize comes only once");
	if (!choose_roots(server, parameters, &error))
		return error_json(REQUEST_FAILED, error->message);
	server->abilities = json_incref(json_object_get(parameters, "capabilities")) ?:
										       json_object();
	return json_pack("{s{s{ss ss} s{s{sb si} s{} sb sb sb}}}", "result", "serverInfo", "name",
			 "dwell", "version", DWELL_VERSION, "capabilities", "textDocumentSync",
			 "openClose", true, "change", SYNC_WHOLE_TEXT, "codeLensProvider",
			 "inlayHintProvider", true, "hoverProvider", true, "callHierarchyProvider",
			 true);
}

static json_t *answer(LanguageServer *server, const char *method, const json_t *parameters)
{
	static const struct {
		const char *method;
		json_t *(*answer)(Workspace *workspace, const json_t *parameters);
	} features[] = {
		{ "textDocument/codeLens", lsp_lenses },
		{ "textDocument/inlayHint", lsp_hints },
		{ "textDocument/hover", lsp_hover },
		{ "textDocument/prepareCallHierarchy", lsp_hierarchy },
		{ "callHierarchy/incomingCalls", lsp_callers },
		{ "callHierarchy/outgoingCalls", lsp_callees },
	};

	if (!strcmp(method, "initialize"))
		return initialize(server, parameters);
	if (!server->abilities)
		return error_json(NOT_INITIALIZED, "send initialize first");
	if (server->is_shut_down)
		return error_json(INVALID_REQUEST, "after shutdown comes only exit");
	server->is_shut_down = !strcmp(method, "shutdown");
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
		if (!strcmp(method, features[i].method))
			return json_pack("{so?}", "result",
					 features[i].answer(&server->workspace, parameters));
	return server->is_shut_down ? json_pack("{sn}", "result") :
				      error_json(METHOD_NOT_FOUND, "dwell has no such method");
}

static void edit(LanguageServer *server, const json_t *parameters, const char *text)
{
	const char *uri = field_text(json_object_get(parameters, "textDocument"), "uri");
	Document *document = document_named(&server->workspace, uri);

	if (!document)
		return;
	document_edit(document, text);
	publish(server);
}

static void hear(LanguageServer *server, const char *method, const json_t *parameters)
{
	const json_t *changes = json_object_get(parameters, "contentChanges");

	server->is_done = !strcmp(method, "exit");
	if (!server->abilities || server->is_shut_down)
		return;
	if (!strcmp(method, "initialized") && !server->is_started) {
		server->is_started = true;
		refresh(server);
	} else if (!strcmp(method, "textDocument/didOpen")) {
		edit(server, parameters,
		     field_text(json_object_get(parameters, "textDocument"), "text"));
	} else if (!strcmp(method, "textDocument/didChange") && json_array_size(changes)) {
		edit(server, parameters,
		     field_text(json_array_get(changes, json_array_size(changes) - 1), "text"));
	} else if (!strcmp(method, "textDocument/didClose")) {
		edit(server, parameters, NULL);
	}
}

// Takes reply.
static void send_reply(json_t *reply, json_t *id)
{
	json_object_set(reply, "id", id ?: json_null());
	wire_send(reply);
}

// A message without a method answers one of ours, which need no answer.
static void dispatch(LanguageServer *server, const json_t *message)
{
	const char *method = field_text(message, "method");
	const json_t *parameters = json_object_get(message, "params");
	json_t *id = json_object_get(message, "id");

	if (*method && id)
		send_reply(answer(server, method, parameters), id);
	else if (*method)
		hear(server, method, parameters);
	else if (!id)
		send_reply(error_json(INVALID_REQUEST, "a message needs a method or an id"), NULL);
}

bool lsp_serve(const LspSettings *settings, GError **err)
{
	LanguageServer server = { settings, .published = json_object() };
	g_autoptr(GString) pending = g_string_new(NULL);
	WireEvent event = WIRE_QUIET;

	signal(SIGPIPE, SIG_IGN);
	workspace_init(&server.workspace, settings->query);
	while (!server.is_done && event != WIRE_CLOSED && event != WIRE_BROKEN) {
		bool is_live = server.is_started && !server.is_shut_down;
		g_autoptr(json_t) message = NULL;
		event = wire_read(pending, is_live ? server.refresh_ns : monotonic_ns() + HOUR,
				  &message, err);
		if (event == WIRE_MESSAGE)
			dispatch(&server, message);
		else if (event == WIRE_NOT_JSON)
			send_reply(error_json(PARSE_ERROR, "that is not JSON"), NULL);
		else if (event == WIRE_QUIET && is_live)
			refresh(&server);
	}
	workspace_clear(&server.workspace);
	g_clear_pointer(&server.roots, roots_free);
	json_decref(server.abilities);
	json_decref(server.published);
	g_free(server.complaint);
	return server.is_shut_down && event != WIRE_BROKEN;
}
