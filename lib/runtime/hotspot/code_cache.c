#include "runtime/hotspot/code_cache.h"

#include "base/clock.h"

#define MAX_HOPS 4096
#define MAX_HEAP_BYTES 512
// The JVM does not count its stubs, one of which could take another's place and leave no trace.
#define TRUSTED_NS SECOND

void code_cache_open(Jvm *jvm)
{
	uint64_t list = remote_word(jvm->at.code_heaps);
	uint64_t items = remote_word(list + jvm->at.list_items), count = remote_number(list, 4);

	jvm->cache.heap_count = MIN(count, MAX_CODE_HEAPS);
	for (size_t i = 0; i < jvm->cache.heap_count; i++)
		jvm->cache.heaps[i].address = remote_word(items + 8 * i);
}

// Returns digest, with all of the heap's fields mixed in. They say how much of it is used or free.
static uint64_t read_heap(const JvmLayout *at, CodeHeap *heap, uint64_t digest)
{
	uint8_t copy[MAX_HEAP_BYTES] = {};
	Bytes fields = { copy, MIN(at->heap_bytes, sizeof(copy)) };

	remote_read(copy, fields.size, heap->address);
	heap->memory = (AddressRange){ bytes_u64(fields, at->heap_memory + at->space_low),
				       bytes_u64(fields, at->heap_memory + at->space_high) };
	heap->map = bytes_u64(fields, at->heap_map + at->space_low);
	heap->segment_bits = bytes_number(fields, at->heap_segment_bits, 1) % 32;
	for (size_t word = 0; word < fields.size; word += 8)
		digest = hash_mix(digest + bytes_u64(fields, word));
	return digest;
}

// The heaps' fields would miss a method that replaces one of its size, but the count of
// compilations does not. Code also loses its method when a class is unloaded.
void code_cache_update(Jvm *jvm)
{
	CodeCache *cache = &jvm->cache;
	uint64_t digest = hash_mix(remote_word(cache->compilations) + jvm->classes.number +
				   jvm->compiled.number);

	for (size_t i = 0; i < cache->heap_count; i++)
		digest = read_heap(&jvm->at, &cache->heaps[i], digest);
	int64_t now_ns = monotonic_ns();
	if (cache->compilations && digest == cache->digest && now_ns - cache->since_ns < TRUSTED_NS)
		return;
	cache->digest = digest;
	cache->since_ns = now_ns;
	g_hash_table_remove_all(cache->gaps);
}

// A heap has a byte for each of its segments: 0 for a block's first, and otherwise how many to go
// back.
static uint64_t block_in_heap(const CodeHeap *heap, uint64_t pc)
{
	enum { FREE = 0xff };
	uint64_t segment = (pc - heap->memory.start) >> heap->segment_bits;

	for (int hops = 0; hops < MAX_HOPS; hops++) {
		uint64_t back = remote_number(heap->map + segment, 1);
		if (!back || back == FREE || back > segment)
			return back ? 0 : heap->memory.start + (segment << heap->segment_bits);
		segment -= back;
	}
	return 0;
}

uint64_t code_cache_find(const Jvm *jvm, uint64_t pc)
{
	uint64_t block = 0;

	for (size_t i = 0; !block && i < jvm->cache.heap_count; i++)
		if (range_has(jvm->cache.heaps[i].memory, pc))
			block = block_in_heap(&jvm->cache.heaps[i], pc);
	return block ? block + jvm->at.block_bytes : 0;
}
