// Starting a worker.
#include "test.h"

#include "base/worker.h"
#include "proc/host_helper.h"

#include <sys/resource.h>

TEST(a_worker_that_could_not_start_is_not_tried_again_at_once)
{
	g_autoptr(Worker) refused = worker_new(HELPER_ROLE, HELPER_TIMEOUT_MS);
	g_autoptr(Worker) other = worker_new(HELPER_ROLE, HELPER_TIMEOUT_MS);
	g_autoptr(GError) first = NULL, second = NULL;
	struct rlimit limit;

	g_assert_no_errno(getrlimit(RLIMIT_NOFILE, &limit));
	g_assert_no_errno(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }));
	bool has_started = worker_start(refused, &first);
	g_assert_no_errno(setrlimit(RLIMIT_NOFILE, &limit));

	g_assert_false(has_started);
	g_assert_false(worker_start(refused, &second));
	g_assert_cmpstr(second->message, ==, first->message);
	g_assert_nonnull(strstr(second->message, g_strerror(EMFILE)));
	g_assert_true(worker_start(other, NULL));
}
