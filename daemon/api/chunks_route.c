// Takes in what `dwell record --to` sends.
#include "api/handlers.h"

#include "store/parcel.h"

bool chunks_route(Request *request, Answer *answer, GError **err)
{
	int64_t stored;

	if (!api_of(request)->accepts)
		return fail(err, ERROR_DENIED,
			    "this dwell takes no recordings; start it as `dwell serve --accept`");
	if (!request_begin_computing(request, err) ||
	    !store_receive(api_of(request)->served->store, request->body, monotonic_ns(), &stored,
			   err))
		return false;
	answer_json(answer, json_pack("{sI}", "stored", (json_int_t)stored));
	return true;
}
