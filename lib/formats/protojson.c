#include "formats/protojson.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#define MEMBER(type, message, offset) ((type *)((char *)(message) + (offset)))

typedef ProtobufCFieldDescriptor Field;

typedef struct {
	char s[64];
} Name;

static Name camel_case(const Field *field)
{
	Name name = {};
	size_t length = 0;

	for (const char *c = field->name; *c && length < sizeof(name.s) - 1; c++)
		name.s[length++] = *c == '_' && c[1] ? g_ascii_toupper(*++c) : *c;
	return name;
}

static size_t value_size(const Field *field)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_BOOL:
	case PROTOBUF_C_TYPE_ENUM:
	case PROTOBUF_C_TYPE_UINT32:
		return sizeof(int);
	case PROTOBUF_C_TYPE_STRING:
	case PROTOBUF_C_TYPE_MESSAGE:
		return sizeof(void *);
	default:
		return sizeof(int64_t);
	}
}

static bool must_be(const char *what, GError **err)
{
	return fail(err, ERROR_USAGE, "must be %s", what);
}

// Writers quote 64-bit integers, because JavaScript would round them.
static bool read_integer(const json_t *json, bool is_signed, int64_t *to, GError **err)
{
	const char *text = json_string_value(json);
	double real = json_real_value(json);

	if (text &&
	    (is_signed ? g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, to, NULL) :
			 g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, (uint64_t *)to, NULL)))
		return true;
	if (!json_is_number(json) || real != trunc(real) || fabs(real) >= 0x1p63 ||
	    (!is_signed && json_number_value(json) < 0))
		return must_be("a whole number of at most 64 bits", err);
	*to = json_is_real(json) ? (int64_t)real : json_integer_value(json);
	return true;
}

static bool read_uint32(const json_t *json, uint32_t *to, GError **err)
{
	int64_t wide;

	if (!read_integer(json, false, &wide, NULL) || (uint64_t)wide > UINT32_MAX)
		return must_be("a whole number of at most 32 bits", err);
	*to = (uint32_t)wide;
	return true;
}

static bool read_double(const json_t *json, double *to, GError **err)
{
	const char *text = json_string_value(json);
	char *end = NULL;

	*to = text ? g_ascii_strtod(text, &end) : json_number_value(json);
	return (text ? *text && !*end : json_is_number(json)) || must_be("a number", err);
}

static bool read_enum(const Field *field, const json_t *json, int *to, GError **err)
{
	const char *text = json_string_value(json);
	json_int_t number = json_integer_value(json);

	if (!text) {
		*to = (int)number;
		return (json_is_integer(json) && *to == number) ||
		       must_be("a name or its number", err);
	}
	const ProtobufCEnumValue *known =
		protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, text);
	if (!known)
		return fail(err, ERROR_UNIMPLEMENTED, "dwell does not have %.64s; leave it out",
			    text);
	*to = known->value;
	return true;
}

static ProtobufCMessage *read_message(const ProtobufCMessageDescriptor *type, const json_t *json,
				      GError **err);

static bool read_value(const Field *field, const json_t *json, void *to, GError **err)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		if (!json_is_string(json))
			return must_be("a string", err);
		*(char **)to = g_strdup(json_string_value(json));
		return true;
	case PROTOBUF_C_TYPE_BOOL:
		*(protobuf_c_boolean *)to = json_is_true(json);
		return json_is_boolean(json) || must_be("true or false", err);
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_UINT64:
		return read_integer(json, field->type == PROTOBUF_C_TYPE_INT64, to, err);
	case PROTOBUF_C_TYPE_UINT32:
		return read_uint32(json, to, err);
	case PROTOBUF_C_TYPE_DOUBLE:
		return read_double(json, to, err);
	case PROTOBUF_C_TYPE_ENUM:
		return read_enum(field, json, to, err);
	case PROTOBUF_C_TYPE_MESSAGE:
		*(ProtobufCMessage **)to = read_message(field->descriptor, json, err);
		return *(ProtobufCMessage **)to;
	default:
		g_error("the type of %s has no JSON mapping here", field->name);
	}
}

// The count follows the values, so that the message can be freed wherever this stops.
static bool read_list(const Field *field, const json_t *json, ProtobufCMessage *message,
		      GError **err)
{
	if (!json_is_array(json))
		return must_be("a list", err);
	char *values = g_malloc0_n(json_array_size(json), value_size(field));
	size_t *count = MEMBER(size_t, message, field->quantifier_offset);

	*MEMBER(char *, message, field->offset) = values;
	for (; *count < json_array_size(json); ++*count)
		if (!read_value(field, json_array_get(json, *count),
				values + *count * value_size(field), err))
			return false;
	return true;
}

static const Field *find_field(const ProtobufCMessageDescriptor *type, const char *name)
{
	for (const Field *field = type->fields; field < type->fields + type->n_fields; field++)
		if (!strcmp(name, field->name) || !strcmp(name, camel_case(field).s))
			return field;
	return NULL;
}

// Some clients write out the fields that they have not set.
static bool is_unset(const json_t *json)
{
	return json_is_null(json) || json_is_false(json) ||
	       (json_is_number(json) && json_number_value(json) == 0) ||
	       (json_is_string(json) && !json_string_length(json)) ||
	       (json_is_array(json) && !json_array_size(json));
}

static bool read_member(const json_t *object, const char *name, ProtobufCMessage *message,
			GError **err)
{
	const Field *field = find_field(message->descriptor, name);
	const json_t *json = json_object_get(object, name);

	if (!field)
		return is_unset(json) ||
		       fail(err, ERROR_UNIMPLEMENTED,
			    "dwell does not have the field %.64s; leave it out", name);
	if (strcmp(name, field->name) != 0 && json_object_get(object, field->name))
		return fail(err, ERROR_USAGE, "%s and %s are one field; give it once", name,
			    field->name);
	if (json_is_null(json) ||
	    (field->label == PROTOBUF_C_LABEL_REPEATED ?
		     read_list(field, json, message, err) :
		     read_value(field, json, MEMBER(char, message, field->offset), err)))
		return true;
	g_prefix_error(err, "%s: ", field->name);
	return false;
}

static ProtobufCMessage *read_message(const ProtobufCMessageDescriptor *type, const json_t *json,
				      GError **err)
{
	if (!json_is_object(json))
		return fail_null(err, ERROR_USAGE, "must be a JSON object");
	g_autoptr(ProtobufCMessage) message = g_malloc(type->sizeof_message);

	protobuf_c_message_init(type, message);
	for (void *at = json_object_iter((json_t *)json); at;
	     at = json_object_iter_next((json_t *)json, at))
		if (!read_member(json, json_object_iter_key(at), message, err))
			return NULL;
	return g_steal_pointer(&message);
}

ProtobufCMessage *protojson_read(const ProtobufCMessageDescriptor *type, GBytes *text, GError **err)
{
	size_t size = 0;
	const char *data = g_bytes_get_data(text, &size);
	json_error_t problem = {};
	json_t *json = size ? json_loadb(data, size, JSON_DECODE_ANY, &problem) : json_object();

	if (!json)
		return fail_null(err, ERROR_USAGE, "not JSON at byte %d: %s", problem.position,
				 problem.text);
	ProtobufCMessage *message = read_message(type, json, err);
	json_decref(json);
	return message;
}

// Answers go straight to text: as a tree of Jansson's values they would take ten times the memory.
static void write_string(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	for (const char *at = text; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);
		if (c == '"' || c == '\\' || g_unichar_iscntrl(c))
			g_string_append_printf(out, "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
	}
	g_string_append_c(out, '"');
}

static void write_enum(GString *out, const Field *field, int number)
{
	const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(field->descriptor,
									       number);
	if (known)
		write_string(out, known->name);
	else
		g_string_append_printf(out, "%d", number);
}

static void write_bytes(GString *out, const ProtobufCBinaryData *bytes)
{
	g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
	write_string(out, text);
}

static void write_message(GString *out, const ProtobufCMessage *message);

static void write_value(GString *out, const Field *field, const void *value)
{
	char real[G_ASCII_DTOSTR_BUF_SIZE];

	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		write_string(out, *(char *const *)value);
		break;
	case PROTOBUF_C_TYPE_BYTES:
		write_bytes(out, value);
		break;
	case PROTOBUF_C_TYPE_BOOL:
		g_string_append(out, *(const protobuf_c_boolean *)value ? "true" : "false");
		break;
	case PROTOBUF_C_TYPE_INT64:
		g_string_append_printf(out, "\"%" PRId64 "\"", *(const int64_t *)value);
		break;
	case PROTOBUF_C_TYPE_UINT64:
		g_string_append_printf(out, "\"%" PRIu64 "\"", *(const uint64_t *)value);
		break;
	case PROTOBUF_C_TYPE_DOUBLE:
		g_string_append(out, g_ascii_dtostr(real, sizeof(real), *(const double *)value));
		break;
	case PROTOBUF_C_TYPE_ENUM:
		write_enum(out, field, *(const int *)value);
		break;
	case PROTOBUF_C_TYPE_MESSAGE:
		write_message(out, *(ProtobufCMessage *const *)value);
		break;
	default:
		g_error("the type of %s has no JSON mapping here", field->name);
	}
}

static void write_list(GString *out, const Field *field, const ProtobufCMessage *message)
{
	const char *values = *MEMBER(char *, message, field->offset);

	for (size_t i = 0; i < *MEMBER(size_t, message, field->quantifier_offset); i++)
		write_value(g_string_append_c(out, i ? ',' : '['), field,
			    values + i * value_size(field));
	g_string_append_c(out, ']');
}

static bool is_default(const Field *field, const ProtobufCMessage *message)
{
	if (field->label == PROTOBUF_C_LABEL_REPEATED)
		return !*MEMBER(size_t, message, field->quantifier_offset);
	if (field->type == PROTOBUF_C_TYPE_STRING)
		return !**MEMBER(char *, message, field->offset);
	if (field->type == PROTOBUF_C_TYPE_BYTES)
		return !MEMBER(ProtobufCBinaryData, message, field->offset)->len;
	return !memcmp(MEMBER(char, message, field->offset), &(int64_t){ 0 }, value_size(field));
}

static void write_message(GString *out, const ProtobufCMessage *message)
{
	size_t start = g_string_append_c(out, '{')->len;

	for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
		const Field *field = &message->descriptor->fields[i];
		if (is_default(field, message))
			continue;
		write_string(g_string_append(out, out->len > start ? "," : ""),
			     camel_case(field).s);
		g_string_append_c(out, ':');
		if (field->label == PROTOBUF_C_LABEL_REPEATED)
			write_list(out, field, message);
		else
			write_value(out, field, MEMBER(char, message, field->offset));
	}
	g_string_append_c(out, '}');
}

GBytes *protojson_write(const ProtobufCMessage *message)
{
	GString *out = g_string_new(NULL);

	write_message(out, message);
	return g_string_free_to_bytes(out);
}
