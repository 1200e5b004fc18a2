#include "grafana/routes.h"

bool grafana_route(Request *request, Answer *answer, GError **err)
{
	return fail(err, ERROR_UNIMPLEMENTED, "this is not built yet");
}
