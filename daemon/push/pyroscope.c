// Grafana Pyroscope's push API, within that server's default limits.
#include "push/target.h"

#include "base/clock.h"
#include "formats/writers.h"

#include "push.pb-c.h"

#include <jansson.h>

static bool has_label(const char *name)
{
	static const char *const of_samples[] = { "state", "syscall", "context", "idle", NULL };

	return g_strv_contains(of_samples, name) || g_str_has_prefix(name, "__");
}

// A gzip stream ends with that size.
static size_t unpacked_size(GBytes *gzipped)
{
	size_t size;
	const char *bytes = g_bytes_get_data(gzipped, &size);
	uint32_t plain;

	memcpy(&plain, bytes + size - sizeof(plain), sizeof(plain));
	return GUINT32_FROM_LE(plain);
}

static GBytes *pack_request(const UploadPart *part, char *id, GBytes *pprof)
{
	size_t count = 1 + part->labels->len / 2;
	g_autofree Push__Label *labels = g_new(Push__Label, count);
	g_autofree Push__Label **list = g_new(Push__Label *, count);
	const char *name = part->metric == METRIC_CPU ? "process_cpu" : metric_names[part->metric];
	Push__Sample sample = PUSH__SAMPLE__INIT;
	Push__Series series = PUSH__SERIES__INIT;
	Push__Request request = PUSH__REQUEST__INIT;

	for (size_t i = 0; i < count; i++) {
		push__label__init(list[i] = &labels[i]);
		labels[i].name = i ? part->labels->pdata[2 * i - 2] : "__name__";
		labels[i].value = i ? part->labels->pdata[2 * i - 1] : (char *)name;
	}
	sample.pprof.data = (uint8_t *)g_bytes_get_data(pprof, &sample.pprof.len);
	sample.id = id;
	series.n_labels = count;
	series.labels = list;
	series.n_samples = request.n_series = 1;
	series.samples = (Push__Sample *[]){ &sample };
	request.series = (Push__Series *[]){ &series };

	uint8_t *packed = g_malloc(push__request__get_packed_size(&request));
	return g_bytes_new_take(packed, push__request__pack(&request, packed));
}

// It takes profiles of one series and one millisecond for copies of each other, so each part is
// dated a millisecond after the last.
static void encode(const UploadPart *part, Upload *upload)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new();
	Profile dated = *part->profile;

	dated.window.start_ns += part->index * MILLISECOND;
	g_autoptr(GBytes) pprof = pprof_write_weights(&dated, part->metric, notes);
	upload->plain_bytes = unpacked_size(pprof);
	upload->body = pack_request(part, upload->id, pprof);
}

// Some limits hold for a few services only, and to wait for them would hold up all the others.
static Complaint read_complaint(const GString *body)
{
	json_t *error = json_loadb(body->str, body->len, 0, NULL);
	char *message = g_strdup(json_string_value(json_object_get(error, "message")) ?: "");
	bool is_invalid = !g_strcmp0(json_string_value(json_object_get(error, "code")),
				     "invalid_argument");

	json_decref(error);
	return (Complaint){ message,
			    is_invalid || strstr(message, "series limit") ||
				    strstr(message, "for usage group"),
			    is_invalid, is_invalid && strstr(message, "ingestion window") };
}

const PushTarget pyroscope_target = {
	.name = "Pyroscope",
	.path = "/push.v1.PusherService/Push",
	.content_type = "application/proto",
	.header = "Connect-Protocol-Version: 1",
	.tenant_header = "X-Scope-OrgID",
	.max_age_ns = 58 * MINUTE,
	.max_age_reason = "Pyroscope takes only the last hour",
	.max_ahead_ns = 5 * MINUTE,
	.max_behind_ns = 55 * MINUTE,
	.active_ns = 10 * MINUTE,
	// A quarter of its rate, which all hosts of a tenant share.
	.bytes_per_second = 1000000,
	// The bytes are half of its burst.
	.format = { .max_bytes = 1000000,
		    .max_stacks = 16000,
		    .max_depth = 1000,
		    .encode = encode },
	.has_label = has_label,
	.read_complaint = read_complaint,
};
