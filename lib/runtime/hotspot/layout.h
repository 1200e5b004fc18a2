// Where one JVM keeps things, by its own tables, and what its reader remembers of it.
#pragma once
#include "proc/remote.h"
#include "runtime/runtime.h"

// Each is a field's offset, a static field's address or a type's size, by its names in the versions
// that have it. It is 0 in the others.
// clang-format off
#define HOTSPOT_FIELDS(X) \
	X(code_low, "CodeCache::_low_bound") \
	X(code_high, "CodeCache::_high_bound") \
	X(code_heaps, "CodeCache::_heaps") \
	X(list_items, "GrowableArray<int>::_data") \
	X(heap_bytes, "CodeHeap") \
	X(heap_memory, "CodeHeap::_memory") \
	X(heap_map, "CodeHeap::_segmap") \
	X(heap_segment_bits, "CodeHeap::_log2_segment_size") \
	X(space_low, "VirtualSpace::_low") \
	X(space_high, "VirtualSpace::_high") \
	X(block_bytes, "HeapBlock") \
	X(block_is_used, "HeapBlock::Header::_used") \
	X(interpreter, "AbstractInterpreter::_code") \
	X(queue_start, "StubQueue::_stub_buffer") \
	X(queue_bytes, "StubQueue::_buffer_limit") \
	X(call_return, "StubRoutines::_call_stub_return_address") \
	X(blob_name, "CodeBlob::_name") \
	X(blob_bytes, "CodeBlob::_size") \
	X(blob_code, "CodeBlob::_code_begin CodeBlob::_code_offset") \
	X(blob_data, "CodeBlob::_data_offset") \
	X(blob_frame_words, "CodeBlob::_frame_size") \
	X(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
	X(blob_mutable, "CodeBlob::_mutable_data") \
	X(blob_relocation_bytes, "CodeBlob::_relocation_size") \
	X(compiled_bytes, "nmethod") \
	X(compiled_method, "CompiledMethod::_method nmethod::_method") \
	X(compiled_id, "nmethod::_compile_id") \
	X(compiled_stubs, "nmethod::_stub_offset") \
	X(compiled_original_pc, "nmethod::_orig_pc_offset") \
	X(compiled_methods, "nmethod::_metadata_offset") \
	X(compiled_immutable, "nmethod::_immutable_data") \
	X(compiled_points, "nmethod::_scopes_pcs_offset") \
	X(compiled_points_end, "nmethod::_dependencies_offset") \
	X(compiled_scopes, "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset") \
	X(method_constant, "Method::_constMethod") \
	X(constant_bytes, "ConstMethod") \
	X(constant_words, "ConstMethod::_constMethod_size") \
	X(constant_pool, "ConstMethod::_constants") \
	X(constant_flags, "ConstMethod::_flags ConstMethod::_flags._flags") \
	X(constant_code_bytes, "ConstMethod::_code_size") \
	X(constant_name, "ConstMethod::_name_index") \
	X(pool_bytes, "ConstantPool") \
	X(pool_cache, "ConstantPool::_cache") \
	X(pool_class, "ConstantPool::_pool_holder") \
	X(pool_source, "ConstantPool::_source_file_name_index") \
	X(symbol_length, "Symbol::_length") \
	X(symbol_text, "Symbol::_body") \
	X(class_name, "Klass::_name") \
	X(class_super, "Klass::_super") \
	X(class_mirror, "Klass::_java_mirror") \
	X(class_source, "InstanceKlass::_source_file_name_index") \
	X(class_pool, "InstanceKlass::_constants") \
	X(class_fields, "InstanceKlass::_fields InstanceKlass::_fieldinfo_stream") \
	X(counters, "PerfMemory::_prologue") \
	X(heap, "Universe::_collectedHeap") \
	X(heap_collections, "CollectedHeap::_total_collections") \
	X(object_base, "Universe::_narrow_oop._base CompressedOops::_narrow_oop._base CompressedOops::_base") \
	X(object_shift, "Universe::_narrow_oop._shift CompressedOops::_narrow_oop._shift CompressedOops::_shift") \
	X(class_base, "Universe::_narrow_klass._base CompressedKlassPointers::*_base") \
	X(class_shift, "Universe::_narrow_klass._shift CompressedKlassPointers::*_shift") \
	X(flags, "JVMFlag::flags") \
	X(flag_count, "JVMFlag::numFlags") \
	X(flag_bytes, "JVMFlag") \
	X(flag_name, "JVMFlag::_name") \
	X(flag_value, "JVMFlag::_addr") \
	X(thread_list, "ThreadsSMRSupport::_java_thread_list Threads::_thread_list") \
	X(list_length, "ThreadsList::_length") \
	X(list_threads, "ThreadsList::_threads") \
	X(thread_next, "JavaThread::_next") \
	X(thread_object, "JavaThread::_threadObj") \
	X(thread_native, "JavaThread::_osthread Thread::_osthread") \
	X(thread_stack_top, "JavaThread::_stack_base") \
	X(thread_stack_bytes, "JavaThread::_stack_size") \
	X(thread_monitor, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor") \
	X(thread_owner_id, "JavaThread::_monitor_owner_id") \
	X(thread_locks, "JavaThread::_lock_stack") \
	X(locks_end, "LockStack::_top") \
	X(locks_first, "LockStack::_base[0]") \
	X(native_tid, "OSThread::_thread_id") \
	X(monitor_owner, "ObjectMonitor::_owner") \
	X(monitor_object, "ObjectMonitor::_object") \
	X(monitor_stack_lock, "ObjectMonitor::_stack_locker")
// clang-format on

#define HOTSPOT_MEMBER(member, names) uint64_t member;
typedef struct {
	HOTSPOT_FIELDS(HOTSPOT_MEMBER)
} JvmLayout;

// What detect leaves in a struct interpreter. The root points to the table of fields.
typedef struct __attribute__((may_alias)) {
	uint32_t version;
	int32_t types_offset; // from the root
} JvmTables;

typedef struct {
	uint64_t start, end;
} AddressRange;

static inline bool range_has(AddressRange range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

#define ERA_COUNTERS 3

// A time in which memory of some kind has gone to nothing new. It ends when one of these grows.
typedef struct {
	uint64_t counters[ERA_COUNTERS]; // their addresses
	uint64_t number;		 // their sum
	int64_t since_ns;		 // when that was first seen
} Era;

#define MAX_CODE_HEAPS 8

typedef struct {
	uint64_t address;
	AddressRange memory;
	uint64_t map, segment_bits;
} CodeHeap;

typedef struct {
	CodeHeap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
	uint64_t compilations; // the address of their counter, or 0
	uint64_t digest;
	int64_t since_ns; // no blob has come or gone from then until the JVM's updated_ns
	GHashTable *gaps; // ID(pc) of those that no blob has held in that time
} CodeCache;

typedef struct {
	uint32_t version; // 17
	JvmLayout at;
	GBytes *tables; // from which that is, until it has started
	bool has_started;
	AddressRange code, interpreter; // both empty until it has started
	uint64_t queue;			// that holds the interpreter
	uint64_t call_return;		// where Java code that C has called returns to

	Era classes, compiled;
	CodeCache cache;
	int64_t updated_ns;

	GHashTable *methods; // ID(address) to JavaMethod
	GTree *blobs;	     // ID(address) to Blob
	GHashTable *jars;    // ID(class) to its jar's path, in this era of classes
	GHashTable *fields;  // "class name" to ID(offset), likewise
	GArray *threads;     // JavaThread
	uint64_t listed;     // the address of the JVM's list when those were read, and the time
	int64_t threads_ns;
	struct {
		bool is_known, short_objects, short_classes, compact_headers;
	} pointers;
} Jvm;

// Reads what it does not know yet, and the eras and the code cache unless those have been read
// since time_ns. False until the JVM has started.
bool jvm_update(Subject *subject, int64_t time_ns);
// What has been read before this call has been at its address since since_ns.
void jvm_read_era(Jvm *jvm, Era *era);

// A JVM's own kind of string. NULL on failure. Caller frees.
char *jvm_read_symbol(const Jvm *jvm, uint64_t symbol);
// The one at that index in a constant pool.
char *jvm_read_constant(const Jvm *jvm, uint64_t pool, uint32_t index);
// From a stream in its coding of 1 to 5 bytes.
uint32_t jvm_take_number(const Jvm *jvm, Bytes *bytes);
