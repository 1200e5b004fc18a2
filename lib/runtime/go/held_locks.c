#include "runtime/go/held_locks.h"

#include "base/intern.h"
#include "proc/remote.h"
#include "runtime/go/references.h"

#define CLOSURE_BYTES 64
#define FOLLOWING_BYTES 128
#define MAX_KNOWN 16384
// For a call of Unlock that no address of a mutex comes before.
#define UNKNOWN_MUTEX 1

#define HAS(list, offset) has(list, G_N_ELEMENTS(list), offset)

static bool has(const int32_t *list, size_t count, uint64_t offset)
{
	while (count && !(list[count - 1] && (uint64_t)(int64_t)list[count - 1] == offset))
		count--;
	return count;
}

static uint64_t search(struct interpreter *interpreter, uint64_t address, size_t size)
{
	const GoLandmarks *marks = go_landmarks(interpreter);
	uint8_t code[FOLLOWING_BYTES];
	uint64_t mutex = UNKNOWN_MUTEX;

	if (!remote_read(code, size, address))
		return 0;
	g_autoptr(GArray) references = go_references((Bytes){ code, size }, address);
	array_each(const GoReference, reference, references) {
		if (!reference->is_call)
			mutex = reference->target;
		else if (HAS(marks->unlocks, reference->target - interpreter->root))
			return mutex;
		else if (HAS(marks->locks, reference->target - interpreter->root))
			return 0;
	}
	return 0;
}

static uint64_t search_once(struct interpreter *interpreter, GHashTable *known, uint64_t address,
			    size_t size)
{
	void *key = ID(address + ((uint64_t)size << 48)), *found;

	if (g_hash_table_size(known) >= MAX_KNOWN)
		g_hash_table_remove_all(known);
	if (!g_hash_table_lookup_extended(known, key, NULL, &found))
		g_hash_table_insert(known, key, found = ID(search(interpreter, address, size)));
	return GPOINTER_TO_SIZE(found);
}

bool go_closure_unlocks(struct interpreter *interpreter, GHashTable *known, uint64_t function)
{
	enum { ALIGNMENT = 16, REACH = 1 << 28 };

	return function % ALIGNMENT == 0 && function - interpreter->root < REACH &&
	       search_once(interpreter, known, function, CLOSURE_BYTES);
}

uint64_t go_next_unlocked(struct interpreter *interpreter, GHashTable *known, uint64_t address)
{
	uint64_t mutex = search_once(interpreter, known, address, FOLLOWING_BYTES);

	return mutex == UNKNOWN_MUTEX ? 0 : mutex;
}
