// OTLP/HTTP, within Pyroscope's limits, since that is where many collectors send profiles on to.
#include "push/target.h"

#include "base/protobuf.h"
#include "formats/gzip.h"
#include "formats/writers.h"

#include "otlp.pb-c.h"

// dwell's own all have a dot, which --push-labels does not allow.
static bool has_label(const char *name)
{
	return g_str_has_prefix(name, "__");
}

static void encode(const UploadPart *part, Upload *upload)
{
	g_autoptr(GPtrArray) no_notes = g_ptr_array_new();
	Profile dated = upload_part_dated(part);
	uint8_t id[16] = {};
	size_t digits = 0;

	for (const char *at = upload->id; *at; at++)
		if (*at != '-') {
			id[digits / 2] |= g_ascii_xdigit_value(*at) << (digits % 2 ? 0 : 4);
			digits++;
		}
	dated.notes = no_notes;
	g_autoptr(GByteArray) plain = otlp_write(&dated, part->metric, part->labels, id);
	upload->plain_bytes = plain->len;
	upload->body = gzip(plain);
}

// A request holds one profile, so a partial success is either its refusal or a warning.
static Complaint read_success(const GString *body)
{
	g_autoptr(ProtobufCMessage) message = protobuf_c_message_unpack(
		&otlp__response__descriptor, NULL, body->len, (const uint8_t *)body->str);
	const Otlp__PartialSuccess *partial = message ?
						      ((Otlp__Response *)message)->partial_success :
						      NULL;
	bool is_refused = partial && partial->rejected_profiles;

	return (Complaint){ g_strdup(partial ? partial->error_message : ""), is_refused,
			    is_refused };
}

// The protocol forbids trying again after any other failure. Pyroscope answers in plain text.
static Complaint read_complaint(long status, const GString *body)
{
	if (status == 200)
		return read_success(body);
	g_autoptr(ProtobufCMessage) message = protobuf_c_message_unpack(
		&otlp__status__descriptor, NULL, body->len, (const uint8_t *)body->str);
	const char *text = message ? ((Otlp__Status *)message)->message : body->str;
	bool is_misdated = strstr(text, "ingestion window");

	return (Complaint){ g_strstrip(g_strdup(text)),
			    status >= 400 && status != 429 && (status < 502 || status > 504),
			    status == 400, is_misdated };
}

const PushTarget otlp_target = {
	.name = "receiver of OTLP profiles",
	.option = "otlp-url",
	.help = "send profiles over OTLP/HTTP to this URL",
	.example_url = "http://HOST:4318",
	.path = "/v1development/profiles",
	.content_type = "application/x-protobuf",
	.header = "Content-Encoding: gzip",
	.tenant_header = "X-Scope-OrgID",
	.max_age_reason = "only the last hour is sent",
	PYROSCOPE_LIMITS(encode),
	.is_long_reply_final = true,
	.has_label = has_label,
	.read_complaint = read_complaint,
};
