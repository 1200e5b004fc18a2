#include "store/rollup/rollup_job.h"

#include <string.h>

Profile *rollup(const Profile *source, size_t scale)
{
	Profile *out = profile_new();
	g_autoptr(Tree) tree = tree_new_bare(source);
	g_autoptr(DictMap) map = dictmap_new(source->dict, out->dict, 0);
	g_autofree uint32_t *threads = g_new0(uint32_t, source->dict->threads.count);
	g_autoptr(GHashTable) kept = idmap_new(NULL);
	g_autoptr(GArray) episodes = array_new(Episode);
	RollupJob job = { source, tree, scale, out, map, threads, kept, episodes };

	dictmap_drop_offsets(map);
	out->window = source->window;
	out->period_ns = source->period_ns;
	profile_inherit(out, source);
	memcpy(out->lost, source->lost, sizeof(out->lost));
	for (guint i = 0; i < source->notes->len; i++)
		profile_note(out, "%s", (char *)source->notes->pdata[i]);
	array_each(const Span, span, source->counted)
		spans_add(out->counted, *span);
	rollup_threads(&job);
	rollup_runs(&job);
	rollup_samples(&job);
	return out;
}
