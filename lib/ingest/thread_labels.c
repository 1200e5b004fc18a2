#include "ingest/thread_labels.h"

#include "base/clock.h"
#include "base/fd.h"
#include "model/workload.h"
#include "proc/cgroup_path.h"
#include "proc/files.h"
#include "proc/host.h"

#include <pwd.h>
#include <string.h>

// The enricher forgets its cgroups at a lower count, and then sends each one again.
#define MAX_CGROUPS 16384
#define MAX_USERS 4096
// Users are added and renamed.
#define USERS_KEPT_NS (10 * SECOND)

typedef struct {
	char *labels[LABEL_STRINGS];
	uint64_t edition;
} CgroupLabels;

// Threads that follow each other mostly agree in a label, which then needs no hashing.
typedef struct {
	char *text;
	uint64_t batch; // in whose dictionary it has that index
	uint32_t index;
} LastValue;

struct Labeller {
	char *host;
	GHashTable *cgroups, *old_cgroups; // ID(id) to CgroupLabels
	GHashTable *users;		   // ID(uid) to name
	uint64_t users_ns;		   // when that was emptied
	uint64_t edition;		   // counts the cgroups that have been added
	LastValue last[LABEL_STRINGS];
};

static char *share(const char *text)
{
	return text && *text ? g_ref_string_new_intern(text) : NULL;
}

static void release_all(char **strings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		g_clear_pointer(&strings[i], g_ref_string_release);
}

void program_set_argv(Program *program, const char *bytes, size_t length, bool cut)
{
	g_autoptr(GString) text = g_string_new_len(bytes, (gssize)length);

	for (size_t i = 0; i < length; i++)
		if (!text->str[i] || text->str[i] == ARGV_SEPARATOR[0])
			text->str[i] = text->str[i] ? '?' : ARGV_SEPARATOR[0];
	if (length && bytes[length - 1])
		g_string_append(text, ARGV_SEPARATOR);
	release_all(&program->argv, 1);
	program->argv = share(text->str);
	program->argv_cut = cut;
}

void program_copy(Program *to, const Program *from)
{
	*to = (Program){ share(from->exe), share(from->argv), from->argv_cut };
}

void program_clear(Program *program)
{
	release_all(&program->exe, 1);
	release_all(&program->argv, 1);
	program->argv_cut = false;
}

static void cgroup_labels_free(void *item)
{
	release_all(((CgroupLabels *)item)->labels, LABEL_STRINGS);
	g_free(item);
}

Labeller *labeller_new(const char *host)
{
	Labeller labeller = { g_strdup(host), idmap_new(cgroup_labels_free),
			      idmap_new(cgroup_labels_free), idmap_new(g_free) };
	return g_memdup2(&labeller, sizeof(labeller));
}

void labeller_free(Labeller *labeller)
{
	for (int label = 0; label < LABEL_STRINGS; label++)
		release_all(&labeller->last[label].text, 1);
	g_free(labeller->host);
	g_hash_table_unref(labeller->cgroups);
	g_hash_table_unref(labeller->old_cgroups);
	g_hash_table_unref(labeller->users);
	g_free(labeller);
}

void labeller_add_cgroup(Labeller *labeller, const struct cgroup_record *record)
{
	static const Label sent[] = { LABEL_CGROUP, LABEL_CONTAINER_NAME, LABEL_IMAGE, LABEL_POD,
				      LABEL_NAMESPACE };
	CgroupLabels *cgroup = g_new0(CgroupLabels, 1);
	const char *text = record->text;

	for (size_t i = 0; i < G_N_ELEMENTS(sent); text += strlen(text) + 1)
		cgroup->labels[sent[i++]] = share(text);

	g_autofree char *unit = cgroup_unit(record->text);
	g_autofree char *container = cgroup_container(record->text);
	g_autofree char *pod_uid = cgroup_pod_uid(record->text);
	g_autofree char *service = unit && g_str_has_suffix(unit, ".service") && !container ?
					   g_strndup(unit, strlen(unit) - strlen(".service")) :
					   NULL;
	g_autofree char *workload = pod_workload(cgroup->labels[LABEL_POD] ?: "", NULL);
	cgroup->labels[LABEL_WORKLOAD] = share(workload);
	cgroup->labels[LABEL_UNIT] = share(unit);
	cgroup->labels[LABEL_CONTAINER] = share(container);
	cgroup->labels[LABEL_POD_UID] = share(pod_uid);
	cgroup->labels[LABEL_SERVICE_NAME] = share(cgroup->labels[LABEL_CONTAINER_NAME] ?: service);

	cgroup->edition = ++labeller->edition;
	if (g_hash_table_size(labeller->cgroups) >= MAX_CGROUPS) {
		g_hash_table_unref(labeller->old_cgroups);
		labeller->old_cgroups = labeller->cgroups;
		labeller->cgroups = idmap_new(cgroup_labels_free);
	}
	g_hash_table_insert(labeller->cgroups, ID(record->id), cgroup);
}

// Not getpwuid, which may ask a directory server and hold up capture.
static char *read_user_name(uint32_t uid)
{
	g_autoptr(FILE) file = fdopen(open_beneath(host_root(), "/etc/passwd"), "r");
	struct passwd entry, *found;
	char room[4096];

	while (file && !fgetpwent_r(file, &entry, room, sizeof(room), &found))
		if (entry.pw_uid == uid)
			return g_strdup(entry.pw_name);
	return g_strdup_printf("%u", uid);
}

static const char *user_name(Labeller *labeller, uint32_t uid, uint64_t now_ns)
{
	if (g_hash_table_size(labeller->users) >= MAX_USERS ||
	    now_ns > labeller->users_ns + USERS_KEPT_NS) {
		g_hash_table_remove_all(labeller->users);
		labeller->users_ns = now_ns;
	}
	if (!g_hash_table_contains(labeller->users, ID(uid)))
		g_hash_table_insert(labeller->users, ID(uid), read_user_name(uid));
	return g_hash_table_lookup(labeller->users, ID(uid));
}

// Makes text, which is not empty, the label's last value.
static LastValue *remember(Labeller *labeller, Label label, const char *text)
{
	LastValue *last = &labeller->last[label];

	if (last->text != text && g_strcmp0(last->text, text) != 0) {
		release_all(&last->text, 1);
		*last = (LastValue){ share(text) };
	}
	return last;
}

static char *share_label(Labeller *labeller, Label label, const char *text)
{
	return text && *text ? g_ref_string_acquire(remember(labeller, label, text)->text) : NULL;
}

static char *share_name(Labeller *labeller, Label label, const struct identity *who)
{
	char text[NAME_BYTES + 1] = "";

	memcpy(text, label == LABEL_COMM ? who->comm : who->thread, NAME_BYTES);
	return share_label(labeller, label, who->id ? text : MARKER_SOFTIRQ);
}

static const CgroupLabels *find_cgroup(const Labeller *labeller, uint64_t id)
{
	return g_hash_table_lookup(labeller->cgroups, ID(id)) ?:
		       g_hash_table_lookup(labeller->old_cgroups, ID(id));
}

LabelledThread *labelled_thread_new(Labeller *labeller, const struct event *event,
				    const Program *program, int64_t start_ns)
{
	const struct identity *who = &event->who;
	const CgroupLabels *cgroup = find_cgroup(labeller, who->cgroup_id);
	LabelledThread *labelled = g_new0(LabelledThread, 1);
	char **labels = labelled->labels;

	labelled->who = *who;
	labelled->edition = labeller->edition;
	labelled->thread = (Thread){
		.id = who->id,
		.process_id = who->process_id,
		.parent_id = who->parent_id,
		.start_ns = start_ns,
		.pid = who->pid,
		.tid = who->tid,
		.owner = who->owner,
		.exec_id = who->exec_id,
		.flags = (event->flags & EVENT_KERNEL_THREAD ? THREAD_KERNEL : 0) |
			 (program->argv_cut ? THREAD_ARGV_CUT : 0),
	};
	labelled->argv = share(program->argv);
	for (int label = 0; cgroup && label < LABEL_STRINGS; label++)
		labels[label] = share_label(labeller, label, cgroup->labels[label]);
	labels[LABEL_COMM] = share_name(labeller, LABEL_COMM, who);
	labels[LABEL_THREAD] = share_name(labeller, LABEL_THREAD, who);
	labels[LABEL_USER] = share_label(labeller, LABEL_USER,
					 user_name(labeller, who->uid, event->head.time_ns));
	labels[LABEL_EXE] = share_label(labeller, LABEL_EXE, program->exe);
	labels[LABEL_HOST] = share_label(labeller, LABEL_HOST, labeller->host);
	if (!labels[LABEL_SERVICE_NAME])
		labels[LABEL_SERVICE_NAME] = share_label(labeller, LABEL_SERVICE_NAME,
							 labels[LABEL_COMM]);
	return labelled;
}

void labelled_thread_free(LabelledThread *labelled)
{
	release_all(labelled->labels, LABEL_STRINGS);
	release_all(&labelled->argv, 1);
	g_free(labelled);
}

// A cgroup can be read late, and a container renamed.
static bool has_newest_cgroup(const Labeller *labeller, LabelledThread *labelled)
{
	if (labelled->edition == labeller->edition)
		return true;
	const CgroupLabels *cgroup = find_cgroup(labeller, labelled->who.cgroup_id);
	if (cgroup && cgroup->edition > labelled->edition)
		return false;
	labelled->edition = labeller->edition;
	return true;
}

bool labelled_thread_fits(const Labeller *labeller, LabelledThread *labelled,
			  const struct event *event)
{
	const struct identity *a = &labelled->who, *b = &event->who;

	return a->exec_id == b->exec_id && a->uid == b->uid && a->owner == b->owner &&
	       a->cgroup_id == b->cgroup_id && a->tid == b->tid &&
	       !strncmp(a->comm, b->comm, NAME_BYTES) &&
	       !strncmp(a->thread, b->thread, NAME_BYTES) && has_newest_cgroup(labeller, labelled);
}

static uint32_t label_index(LastValue *last, Dict *dict, uint64_t batch)
{
	if (last->batch != batch)
		last->index = dict_add_string(dict, last->text);
	last->batch = batch;
	return last->index;
}

uint32_t labelled_thread_index(Labeller *labeller, LabelledThread *labelled, Dict *dict,
			       uint64_t batch)
{
	if (labelled->batch == batch)
		return labelled->index;

	Thread thread = labelled->thread;
	thread.argv = dict_add_string(dict, labelled->argv);
	for (int label = 0; label < LABEL_STRINGS; label++)
		if (labelled->labels[label])
			thread.labels[label] = label_index(
				remember(labeller, label, labelled->labels[label]), dict, batch);
	labelled->batch = batch;
	return labelled->index = intern_add(&dict->threads, &thread);
}
