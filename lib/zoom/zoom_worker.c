#include "zoom/zoom_worker.h"

#include "base/intern.h"
#include "zoom/functions.h"
#include "zoom/planner.h"

GVariant *answer_find(Object *object, const char *typed, bool inlined)
{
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

GVariant *answer_plan(Object *object, uint64_t offset)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Plan) plan = plan_make(object, offset, &error) ?: plan_new();

	return g_variant_new("(s@" PLAN_TYPE ")", error ? error->message : "", plan_to_value(plan));
}
