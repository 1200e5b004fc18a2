// What a thread waited on, and the chain that leads from there to the cause.
#include "report/json/builders.h"

#include "abi/waited.h"
#include "classify/reasons.h"
#include "report/json/wait_words.h"

static const char *kind_name(const Sample *sample, WaitKind kind)
{
	if (!sample_is_blocked(sample))
		return sample->flags & SAMPLE_THROTTLED ? "cpu quota" : "cpu";
	return kind == WAIT_LOCK && sample->target == TARGET_FILE ? "file lock" :
								    wait_kind_names[kind];
}

static const char *role_name(const Sample *sample)
{
	return sample->target == TARGET_SERVER ? "server" :
	       sample->target == TARGET_CLIENT ? "client" :
						 NULL;
}

json_t *waiting_on_json(const Dict *dict, const Sample *sample, WaitKind kind)
{
	if (!sample || sample->kind == SAMPLE_CPU || sample_state(sample) == STATE_COUNT)
		return json_null();
	bool has_peer = sample_is_blocked(sample) && kind != WAIT_SLEEP && kind != WAIT_DISK &&
			!sample_was_interrupted(dict, sample);
	SamplePeer peer = has_peer && (sample->peer.pid || sample->peer.tid) ? sample->peer :
									       (SamplePeer){};
	json_t *json = json_pack("{ss so ss? so so so so}", "kind", kind_name(sample, kind), "name",
				 json_text(dict, sample->waiting_on), "role", role_name(sample),
				 "limit", json_text(dict, sample->limit), "process",
				 json_text(dict, peer.name), "pid", json_id(peer.pid), "tid",
				 json_id(peer.tid));
	g_autoptr(GString) text = g_string_new(NULL);

	append_waiting(text, json);
	json_object_set_new(json, "text", json_string(text->str));
	return json;
}

static json_t *hop_json(const Dict *dict, const Hop *hop)
{
	const Sample *sample = hop->sample;
	const Thread *thread = dict_thread(dict, sample->thread);
	bool is_task = sample->kind == SAMPLE_TASK;

	return json_pack("{sb ss so so ss so so so ss}", "task", is_task, "process",
			 dict_string(dict, thread->labels[LABEL_COMM]), "pid", json_id(thread->pid),
			 "tid", json_id(is_task ? 0 : thread->tid), "state",
			 state_names[sample_state(sample)], "frames", json_stack(dict, hop->stack),
			 "culprit", json_last_index(dict, hop->own), "waiting_on",
			 waiting_on_json(dict, sample, hop->kind), "because", reason_text(sample));
}

void json_set_chain(json_t *object, const Dict *dict, const Chain *chain)
{
	json_t *hops = json_array();

	for (guint i = 0; chain && i < chain->hops->len; i++)
		json_array_append_new(hops, hop_json(dict, &g_array_index(chain->hops, Hop, i)));
	json_object_set_new(object, "chain", hops);
	json_object_set_new(object, "chain_end",
			    !chain ? json_null() :
				     json_string(chain->is_cycle  ? "cycle" :
						 chain->is_unseen ? "unseen" :
								    "cause"));
}
