// OpenTelemetry's profiles: resources and their samples. otlp_tables.c has what those refer to.
#include "formats/writers.h"

#include "base/protobuf.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/otlp_tables.h"
#include "model/origin.h"
#include "model/workload.h"
#include "otlp.pb-c.h"

#define SCHEMA_URL "https://opentelemetry.io/schemas/1.37.0"
#define MAX_SAMPLE_ATTRIBUTES (FACT_COUNT + 5)

static const char *const resource_keys[LABEL_STRINGS] = {
	[LABEL_COMM] = "process.title",
	[LABEL_USER] = "process.user.name",
	[LABEL_EXE] = "process.executable.path",
	[LABEL_UNIT] = "dwell.unit",
	[LABEL_CGROUP] = "process.linux.cgroup",
	[LABEL_CONTAINER] = "container.id",
	[LABEL_CONTAINER_NAME] = "container.name",
	[LABEL_IMAGE] = "container.image.name",
	[LABEL_POD] = "k8s.pod.name",
	[LABEL_POD_UID] = "k8s.pod.uid",
	[LABEL_NAMESPACE] = "k8s.namespace.name",
	[LABEL_WORKLOAD] = "dwell.workload",
	[LABEL_HOST] = "host.name",
	[LABEL_SERVICE_NAME] = "service.name",
};

// Equal ones are summed.
typedef struct {
	uint32_t process; // an index in Writer.processes
	uint32_t thread_name, tid;
	uint32_t stack, facts;
	uint16_t kind;
	bool in_softirq, is_idle;
} Key;

typedef struct {
	const Profile *profile;
	Metric metric;
	const GPtrArray *labels;
	const uint8_t *id;
	OtlpTables *tables;
	Intern processes; // Thread, with only what its process's threads share
	Intern facts;	  // FactValues
	int32_t notes;	  // an attribute, or 0
} Writer;

static uint32_t process_of(Writer *writer, const Thread *thread)
{
	Thread process = { .pid = thread->pid };

	memcpy(process.labels, thread->labels, sizeof(process.labels));
	process.labels[LABEL_THREAD] = 0;
	return intern_add(&writer->processes, &process);
}

// Pyroscope keeps only attributes that are text, so dwell.idle is.
static void put_sample(Writer *writer, const Key *key, int64_t weight, GByteArray *out)
{
	const Dict *dict = writer->profile->dict;
	const FactValues *facts = intern_get(&writer->facts, key->facts);
	OtlpTables *tables = writer->tables;
	Otlp__Sample sample = OTLP__SAMPLE__INIT;
	int32_t all[MAX_SAMPLE_ATTRIBUTES] = {
		[FACT_COUNT] = otlp_attribute(tables, "thread.name",
					      dict_string(dict, key->thread_name), 0),
		otlp_attribute(tables, "thread.id", "", key->tid),
		otlp_attribute(tables, "dwell.state",
			       key->kind <= SAMPLE_BLOCKED ? state_names[key->kind] : "", 0),
		otlp_attribute(tables, "dwell.idle", key->is_idle ? "true" : "false", 0),
		otlp_attribute(tables, "dwell.context", key->in_softirq ? "softirq" : "", 0),
	};

	for (int i = 0; i < FACT_COUNT; i++) {
		g_autofree char *name = facts->values[i] ?
						g_strconcat("dwell.", sample_facts[i].name, NULL) :
						NULL;
		bool is_text = sample_facts[i].type == FACT_STRING;
		if (name)
			all[i] = otlp_attribute(tables, name,
						dict_string(dict, is_text ? facts->values[i] : 0),
						(int64_t)facts->values[i]);
	}
	for (int i = 0; i < MAX_SAMPLE_ATTRIBUTES; i++)
		if (all[i])
			all[sample.n_attributes++] = all[i];
	sample.attributes = all;
	sample.stack = otlp_stack(tables, key->stack);
	sample.n_values = 1;
	sample.values = &weight;
	APPEND_ONE(out, (Otlp__Profile)OTLP__PROFILE__INIT, samples, sample);
}

// The packed samples (GByteArray) of each of Writer.processes, or NULL where there are none.
static GPtrArray *pack_samples(Writer *writer)
{
	GPtrArray *packed = g_ptr_array_new();
	g_autoptr(GArray) sums = array_new(int64_t);
	Intern keys;

	intern_init(&keys, sizeof(Key));
	array_each(const Sample, sample, writer->profile->samples) {
		if (!metric_counts(writer->metric, sample))
			continue;
		const Thread *thread = dict_thread(writer->profile->dict, sample->thread);
		Key key = { process_of(writer, thread),
			    thread->labels[LABEL_THREAD],
			    thread->tid,
			    sample->stack,
			    sample_intern_facts(sample, FACT_IN_PPROF, NULL, &writer->facts),
			    sample->kind,
			    sample->flags & SAMPLE_SOFTIRQ,
			    sample->flags & SAMPLE_IDLE };
		uint32_t index = intern_add(&keys, &key);
		*array_slot(sums, int64_t, index) += (int64_t)sample->weight;
	}
	g_ptr_array_set_size(packed, (int)writer->processes.count);
	for (guint i = 0; i < sums->len; i++) {
		const Key *key = intern_get(&keys, i);
		void **out = &packed->pdata[key->process];
		if (g_array_index(sums, int64_t, i))
			put_sample(writer, key, g_array_index(sums, int64_t, i),
				   *out = *out ?: g_byte_array_new());
	}
	intern_clear(&keys);
	return packed;
}

// Pyroscope knows off-CPU time by the type off_cpu with no period, and names any other profile
// after its period's type.
static void append_header(const Writer *writer, GByteArray *out)
{
	const Profile *profile = writer->profile;
	MetricInfo info = profile_metric(profile, writer->metric);
	Otlp__ValueType type = OTLP__VALUE_TYPE__INIT;
	Otlp__Profile header = OTLP__PROFILE__INIT;
	int32_t notes = writer->notes;

	type.type = otlp_string(writer->tables,
				writer->metric == METRIC_OFFCPU ? "off_cpu" : info.name);
	type.unit = otlp_string(writer->tables, info.unit);
	header.sample_type = &type;
	if (writer->metric != METRIC_OFFCPU) {
		header.period_type = &type;
		header.period = MAX((int64_t)(writer->metric >= METRIC_SPAWN ? info.period :
									       profile->period_ns),
				    1);
	}
	header.time_unix_nano = window_has_date(profile->window) ? profile->window.start_ns : 0;
	header.duration_nano = window_has_length(profile->window) ? span_length(profile->window) :
								    0;
	header.profile_id = (ProtobufCBinaryData){ writer->id ? 16 : 0, (uint8_t *)writer->id };
	header.n_attributes = !!notes;
	header.attributes = &notes;
	append_message(out, &header.base);
}

typedef struct {
	Otlp__KeyValue pair;
	Otlp__Value value;
	char *text;
} Attribute;

static void attribute_free(void *attribute)
{
	g_free(((Attribute *)attribute)->text);
	g_free(attribute);
}

// With the text as its value, or else the number; left out if it has neither.
static void add_attribute(GPtrArray *attributes, const char *key, const char *text, int64_t number)
{
	if (!*text && !number)
		return;
	Attribute *added = g_new(Attribute, 1);
	*added = (Attribute){ OTLP__KEY_VALUE__INIT, OTLP__VALUE__INIT, text_safe(text, 0) };
	added->pair.key = (char *)key;
	added->pair.value = &added->value;
	added->value.kind_case = *text ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
	if (*text)
		added->value.text = added->text;
	else
		added->value.number = number;
	g_ptr_array_add(attributes, added);
}

// With what the conventions keep apart, and dwell works out from it.
static void add_label(GPtrArray *attributes, const char *name, const char *value)
{
	Label label = 0;
	bool is_deployment;

	while (label < LABEL_STRINGS &&
	       !(resource_keys[label] && g_str_equal(label_names[label], name)))
		label++;
	add_attribute(attributes, label < LABEL_STRINGS ? resource_keys[label] : name, value, 0);
	if (label == LABEL_EXE && strrchr(value, '/'))
		add_attribute(attributes, "process.executable.name", strrchr(value, '/') + 1, 0);
	if (label != LABEL_POD)
		return;
	g_autofree char *workload = pod_workload(value, &is_deployment);
	add_attribute(attributes, "k8s.deployment.name", is_deployment ? workload : "", 0);
}

static GPtrArray *describe_resource(const Writer *writer, const Thread *process)
{
	GPtrArray *attributes = g_ptr_array_new_with_free_func(attribute_free);

	for (int label = 0; label < LABEL_STRINGS; label++)
		add_label(attributes, label_names[label],
			  dict_string(writer->profile->dict, process->labels[label]));
	add_attribute(attributes, "process.pid", "", process->pid);
	for (guint i = 0; writer->labels && i < writer->labels->len; i += 2)
		add_label(attributes, writer->labels->pdata[i], writer->labels->pdata[i + 1]);
	return attributes;
}

static void put_resource(const Writer *writer, const Thread *process, GByteArray *samples,
			 GByteArray *out)
{
	g_autoptr(GPtrArray) attributes = describe_resource(writer, process);
	Otlp__Resource resource = OTLP__RESOURCE__INIT;
	Otlp__Scope scope = OTLP__SCOPE__INIT;
	Otlp__ScopeProfiles scoped = OTLP__SCOPE_PROFILES__INIT;
	Otlp__ResourceProfiles whole = OTLP__RESOURCE_PROFILES__INIT;

	append_header(writer, samples);
	resource.n_attributes = attributes->len;
	resource.attributes = (Otlp__KeyValue **)attributes->pdata;
	scope.name = "dwell";
	scope.version = DWELL_VERSION;
	scoped.scope = &scope;
	scoped.n_profiles = whole.n_scope_profiles = 1;
	scoped.profiles = &(ProtobufCBinaryData){ samples->len, samples->data };
	scoped.schema_url = whole.schema_url = SCHEMA_URL;
	whole.resource = &resource;
	whole.scope_profiles = (Otlp__ScopeProfiles *[]){ &scoped };
	APPEND_ONE(out, (Otlp__Request)OTLP__REQUEST__INIT, resource_profiles, whole);
}

GByteArray *otlp_write(const Profile *profile, Metric metric, const GPtrArray *labels,
		       const uint8_t *id)
{
	Writer writer = { profile, metric, labels, id, otlp_tables_new(profile->dict) };
	Otlp__Request rest = OTLP__REQUEST__INIT;
	GByteArray *out = g_byte_array_new();

	intern_init(&writer.processes, sizeof(Thread));
	intern_init(&writer.facts, sizeof(FactValues));
	g_autoptr(GPtrArray) packed = pack_samples(&writer);
	if (profile->notes->len)
		writer.notes = otlp_list_attribute(writer.tables, "pprof.profile.comment",
						   profile->notes);
	for (guint i = 0; i < packed->len; i++) {
		g_autoptr(GByteArray) samples = packed->pdata[i];
		if (samples)
			put_resource(&writer, intern_get(&writer.processes, i), samples, out);
	}
	g_autoptr(GByteArray) dictionary = otlp_tables_finish(writer.tables);
	rest.dictionary = (ProtobufCBinaryData){ dictionary->len, dictionary->data };
	append_message(out, &rest.base);
	intern_clear(&writer.processes);
	intern_clear(&writer.facts);
	return out;
}

static GBytes *write_query(Profile *profile, const Query *query)
{
	return g_byte_array_free_to_bytes(otlp_write(profile, query->metric, NULL, NULL));
}

const Format otlp_format = {
	.name = "otlp",
	.title = "OpenTelemetry",
	.media_type = "application/x-protobuf",
	.extension = ".otlp.pb",
	.write = write_query,
	.is_binary = true,
};
