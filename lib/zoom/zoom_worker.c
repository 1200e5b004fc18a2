#include "zoom/zoom_worker.h"

#include "base/intern.h"
#include "runtime/runtime.h"
#include "zoom/code.h"
#include "zoom/functions.h"
#include "zoom/planner.h"

static GVariant *serve_find(GVariant *args, int fd, int *reply_fd)
{
	const char *typed;
	gboolean inlined;
	guint64 id;

	g_variant_get(args, "(t^&ayb)", &id, &typed, &inlined);
	Object *object = worker_object(id);
	g_autoptr(Functions) functions = functions_new(object);
	g_autoptr(Pattern) pattern = pattern_new(typed);
	g_autoptr(GArray) found = array_new(Function);
	Match match = MATCH_EXACT;
	GVariantBuilder list;

	if (inlined)
		functions_find_hosts(functions, pattern, found);
	else
		match = functions_find(functions, pattern, found);
	g_variant_builder_init(&list, G_VARIANT_TYPE("a(tsb)"));
	for (guint i = 0; i < MIN(found->len, MAX_FOUND); i++) {
		const Function *function = &g_array_index(found, Function, i);
		g_autofree char *name = full_name(function->symbol ?: "");
		g_autofree char *valid = g_utf8_make_valid(name, -1);
		uint64_t offset = 0;
		image_offset(object_image(object), function->start, &offset);
		g_variant_builder_add(&list, "(tsb)", offset, valid, function->is_selector);
	}
	return g_variant_new(FOUND_TYPE, found->len ? match : MATCH_NONE, found->len, &list);
}

static GVariant *serve_plan(GVariant *args, int fd, int *reply_fd)
{
	g_autoptr(GError) error = NULL;
	guint64 id, offset;

	g_variant_get(args, "(tt)", &id, &offset);
	g_autoptr(Plan) plan = plan_make(worker_object(id), offset, &error) ?: plan_new();

	return g_variant_new("(s@" PLAN_TYPE ")", error ? error->message : "", plan_to_value(plan));
}

void zoom_worker_main(void)
{
	static const Handler handlers[] = {
		[ZOOM_FIND - OBJECT_OPS] = { "(tayb)", serve_find },
		[ZOOM_PLAN - OBJECT_OPS] = { "(tt)", serve_plan },
	};

	code_prepare();
	object_worker_main(runtimes_open_table, handlers, G_N_ELEMENTS(handlers));
}
