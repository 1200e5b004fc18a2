#include "profiles/served.h"

#include "profiles/live_window.h"
#include "profiles/viewed_files.h"

bool profile_request_init(ProfileRequest *asked, ServedProfiles *served, Request *request,
			  GError **err)
{
	GPtrArray *parameters = request->parameters;

	*asked = (ProfileRequest){ request, served, served->store };
	for (guint i = 0; i < parameters->len;) {
		const char *name = parameters->pdata[i];
		Store **store = !strcmp(name, "source")	  ? &asked->store :
				!strcmp(name, "baseline") ? &asked->baseline_store :
							    NULL;
		if (!store) {
			i += 2;
			continue;
		}
		*store = viewed_files_store(served->files, name, parameters->pdata[i + 1], err);
		if (!*store)
			return false;
		g_ptr_array_remove_range(parameters, i, 2);
	}
	return true;
}

static bool is_wanted(const void *request, GError **err)
{
	return request_sleep_until(request, 0, err);
}

Query *profile_request_query(const ProfileRequest *asked)
{
	const Peer *peer = &asked->request->peer;
	Query *query = query_new();

	query->viewer = peer->sees_all ? EVERYONE : (int64_t)peer->id;
	// Anyone can run a program whose debug data names any file.
	query->roots = peer->sees_all ? asked->served->roots : NULL;
	query->are_roots_withheld = asked->served->roots && !query->roots;
	query->is_wanted = is_wanted;
	query->asker = asked->request;
	return query;
}

static bool prepare(ProfileRequest *asked, Store *store, const Query *query, Span *window,
		    GError **err)
{
	Span all;
	bool has_window = asked->served->files ? store_span(store, &all, err) &&
							 query_window_in(query, all, window, err) :
						 live_window_await(asked, query, window, err);

	return has_window && request_begin_computing(asked->request, err);
}

static Profile *load_window(const ServedProfiles *served, Store *store, const Query *query,
			    Span window, GError **err)
{
	g_autoptr(Store) kept = served->watcher && query->detail <= DETAIL_FULL ?
					watcher_open_detail(served->watcher, window) :
					NULL;

	return store_load(kept ?: store, window, query, err);
}

static Profile *load_from(ProfileRequest *asked, Store *store, const Query *query, GError **err)
{
	Span window;

	return prepare(asked, store, query, &window, err) ?
		       load_window(asked->served, store, query, window, err) :
		       NULL;
}

bool profile_request_await(ProfileRequest *asked, const Query *query, Span *window, GError **err)
{
	return prepare(asked, asked->store, query, window, err);
}

Profile *profile_request_load_window(ProfileRequest *asked, const Query *query, Span window,
				     GError **err)
{
	return load_window(asked->served, asked->store, query, window, err);
}

Profile *profile_request_load(ProfileRequest *asked, const Query *query, GError **err)
{
	return load_from(asked, asked->store, query, err);
}

bool profile_request_load_baseline(ProfileRequest *asked, Query *query, Span window, GError **err)
{
	Query other = query_for_baseline(query, window, !asked->baseline_store);

	if (query->slow)
		return fail(err, ERROR_USAGE, "slow takes no baseline");
	query->baseline = load_from(asked, asked->baseline_store ?: asked->store, &other, err);
	return query->baseline;
}

bool profile_request_each(ProfileRequest *asked, const Query *query, StoreVisitor visit,
			  void *context, GError **err)
{
	Span window;

	return prepare(asked, asked->store, query, &window, err) &&
	       store_each(asked->store, window, query, visit, context, err);
}
