#include "http/intake.h"

#include "store/parcel.h"

bool intake_route(Request *request, Answer *answer, GError **err)
{
	int64_t stored;

	if (!request->service->accepts)
		return fail(err, ERROR_DENIED,
			    "this dwell takes no recordings; start it as `dwell serve --accept`");
	if (!request_begin_computing(request, err) ||
	    !store_receive(request->service->sink->store, request->body, monotonic_ns(), &stored,
			   err))
		return false;
	answer_json(answer, json_pack("{sI}", "stored", (json_int_t)stored));
	return true;
}
