#include "fleet/metrics.h"

Meters *meters_new(void)
{
	return NULL;
}

void meters_free(Meters *meters)
{
}

void meters_add(Meters *meters, const Profile *chunk)
{
}

bool metrics_route(Request *request, Answer *answer, GError **err)
{
	return fail(err, ERROR_UNIMPLEMENTED, "this is not built yet");
}
