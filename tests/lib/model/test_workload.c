// Pods' names as Kubernetes's controllers make them.
#include "test.h"

#include "model/workload.h"

#define LONG "a-name-that-is-so-long-that-it-leaves-little-room-for"

TEST(a_pod_names_its_workload)
{
	static const struct {
		const char *pod, *workload;
		bool is_deployment;
	} cases[] = {
		{ "shop-7c5ddbdf54-x2lqz", "shop", true },
		{ "shop-api-v2-5d9c8b6f4-b8tjn", "shop-api-v2", true },
		{ LONG "-7c5dx2lqz", LONG, true },
		{ LONG "-daemx2lqz", LONG "-daem" },
		{ "report-29310245-k7m2p", "report" },
		{ "kube-proxy-9zvkd", "kube-proxy" },
		{ "log-shipper-2024-9zvkd", "log-shipper-2024" },
		{ "postgres-12", "postgres" },
		{ "debug-shell", "debug-shell" },
		{ "", "" },
	};

	each(c, cases) {
		bool is_deployment;
		g_autofree char *workload = pod_workload(c->pod, &is_deployment);
		g_assert_cmpstr(workload, ==, c->workload);
		g_assert_cmpint(is_deployment, ==, c->is_deployment);
	}
}
