// Grafana Pyroscope's push API, within that server's default limits.
#include "push/target.h"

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

static void encode(const UploadPart *part, Upload *upload)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new();
	Profile dated = upload_part_dated(part);
	g_autoptr(GBytes) pprof = pprof_write_weights(&dated, part->metric, notes);
	upload->plain_bytes = unpacked_size(pprof);
	upload->body = pack_request(part, upload->id, pprof);
}

// Some limits hold for a few services only, and to wait for them would hold up all the others.
static Complaint read_complaint(long status, const GString *body)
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
	.option = "push-url",
	.help = "send profiles to the Pyroscope at this URL",
	.example_url = "http://HOST:4040",
	.path = "/push.v1.PusherService/Push",
	.content_type = "application/proto",
	.header = "Connect-Protocol-Version: 1",
	.tenant_header = "X-Scope-OrgID",
	.max_age_reason = "Pyroscope takes only the last hour",
	PYROSCOPE_LIMITS(encode),
	.has_label = has_label,
	.read_complaint = read_complaint,
};
