// Decides when to read a cgroup's path and its container's names, and whether they are news.
// Belongs to the enricher.
#pragma once
#include "base/worker.h"
#include "records/stream.h"

typedef struct CgroupReader CgroupReader;

// Borrows the host helper.
CgroupReader *cgroup_reader_new(Worker *helper);
void cgroup_reader_free(CgroupReader *reader);

// What the stream should learn of that thread's cgroup, or mostly NULL. Caller frees.
struct cgroup_record *cgroup_reader_news(CgroupReader *reader, const struct identity *who,
					 uint64_t sweep);
