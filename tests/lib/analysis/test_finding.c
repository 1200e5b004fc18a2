// A finding as a struct, as the passes that add to it see it.
#include "story.h"

#include "analysis/rank.h"

TEST(a_finding_has_its_samples_its_causes_and_its_wakers)
{
	Story story = story_begin();
	g_autoptr(Profile) profile = story.profile;
	const char *locking = "main serve pay libc`pthread_mutex_lock";
	uint32_t holder = dict_add_string(profile->dict, "batch");

	block(&story, 30, "futex", locking)->peer = (SamplePeer){ 7, 7, 7, holder };
	block(&story, 10, "futex", locking)->flags |= SAMPLE_BY_INTERRUPT;
	work(&story, 20, "main serve parse");
	g_autoptr(Tree) tree = tree_new(profile, METRIC_WALL, false);
	g_autoptr(Ranking) ranking = rank_findings(tree, 1);
	const Finding *first = ranking_get(ranking, 1);

	g_assert_cmpuint(ranking->count, ==, 2);
	g_assert_null(ranking_get(ranking, 2));
	g_assert_cmpstr(finding_culprit_name(tree, first), ==, "pay");
	g_assert_cmpstr(dict_string(profile->dict, first->syscall), ==, "futex");
	g_assert_cmpint(first->causes.kind, ==, WAIT_LOCK);
	g_assert_cmpuint(first->causes.wakers->len, ==, 2);
	g_assert_cmpuint(g_array_index(first->causes.wakers, Party, 0).peer.name, ==, holder);
	g_assert_cmpfloat(g_array_index(first->causes.wakers, Party, 0).share, ==, 0.75);
	for (guint i = 0; i < profile->samples->len; i++)
		g_assert_true(ranking_finding_of(ranking, i) == (i < 2 ? first : NULL));
}
