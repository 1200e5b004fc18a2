#include "fleet/push.h"

void push_add_options(Options *options, PushOptions *push)
{
}

bool push_check(const PushOptions *push, GError **err)
{
	return true;
}

Pusher *push_start(const PushOptions *push, const Sink *sink, const char *state_dir, GError **err)
{
	return NULL;
}

void push_stop(Pusher *pusher)
{
}

json_t *push_status(Pusher *pusher)
{
	return json_null();
}
