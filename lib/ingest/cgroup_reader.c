#include "ingest/cgroup_reader.h"

#include "base/clock.h"
#include "proc/cgroup_path.h"
#include "proc/host_helper.h"

#define MAX_CGROUPS 8192
// A container's state file can come after its first process, and it can be renamed.
#define MAX_CGROUP_WAIT_SWEEPS 32
#define CGROUP_FIELDS 5

typedef struct {
	uint64_t due_sweep; // in which to read it, if an event needs it
	uint32_t wait_sweeps;
	uint32_t sent_hash; // of what was last sent; 0 before that
} CgroupRead;

struct CgroupReader {
	Worker *helper;
	GHashTable *reads; // ID(id) to CgroupRead
};

CgroupReader *cgroup_reader_new(Worker *helper)
{
	return g_memdup2(&(CgroupReader){ helper, idmap_new(g_free) }, sizeof(CgroupReader));
}

void cgroup_reader_free(CgroupReader *reader)
{
	g_hash_table_unref(reader->reads);
	g_free(reader);
}

static CgroupRead *cgroup_read_of(CgroupReader *reader, uint64_t id)
{
	CgroupRead *read = g_hash_table_lookup(reader->reads, ID(id));

	if (read)
		return read;
	if (g_hash_table_size(reader->reads) >= MAX_CGROUPS)
		g_hash_table_remove_all(reader->reads);
	read = g_new0(CgroupRead, 1);
	g_hash_table_insert(reader->reads, ID(id), read);
	return read;
}

// A state file that cannot be read just now must not take away the name that it gave before.
static bool is_news(const CgroupRead *read, const struct cgroup_record *record, uint32_t hash)
{
	bool has_name = record->text[strlen(record->text) + 1];

	return !read->sent_hash || (has_name && hash != read->sent_hash);
}

// A container's, and one that could not be read, is read again after twice as long each time.
struct cgroup_record *cgroup_reader_news(CgroupReader *reader, const struct identity *who,
					 uint64_t sweep)
{
	CgroupRead *read = who->cgroup_id ? cgroup_read_of(reader, who->cgroup_id) : NULL;

	if (!read || read->due_sweep > sweep)
		return NULL;
	read->wait_sweeps = CLAMP(2 * read->wait_sweeps, 1, MAX_CGROUP_WAIT_SWEEPS);
	read->due_sweep = sweep + read->wait_sweeps;

	Call call = { HELPER_READ_CGROUP, g_variant_new("(tu)", who->cgroup_id, who->tid), -1,
		      "ay" };
	g_autoptr(GVariant) reply = worker_call(reader->helper, call, NULL, NULL);
	if (!reply || !g_variant_get_size(reply))
		return NULL;
	g_autofree struct cgroup_record *record =
		RECORD_NEW(cgroup_record, RECORD_CGROUP, monotonic_ns(),
			   g_variant_get_size(reply) + CGROUP_FIELDS);
	record->id = who->cgroup_id;
	g_variant_store(reply, record->text);

	g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(reply);
	g_autofree char *container = cgroup_container(record->text);
	uint32_t hash = g_bytes_hash(bytes) ?: 1;
	if (!container)
		read->due_sweep = UINT64_MAX;
	if (!is_news(read, record, hash))
		return NULL;
	read->sent_hash = hash;
	return g_steal_pointer(&record);
}
