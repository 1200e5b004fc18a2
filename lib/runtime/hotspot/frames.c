#include "base/clock.h"
#include "runtime/code_objects.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/machine.h"
#include "runtime/hotspot/method.h"

// A frame's context says what its code and its place are.
enum {
	CODE_METHOD,	  // and a bytecode's index
	CODE_BLOB,	  // and a pc, or 0
	CODE_ENTRY,	  // from C
	CODE_INTERPRETER, // before it has made a frame
};

// For a caller's arguments and a method's variables.
#define MAX_VARIABLE_BYTES (1 << 20)
// That a stub has pushed.
#define MAX_STUB_BYTES 1024

typedef struct {
	Jvm *jvm;
	const Snapshot *snapshot;
	Bytes code;	  // from the pc on, unless the thread was in a syscall
	int64_t time_ns;  // what has been read since then was there
	int64_t named_ns; // what has been there since then can be named
	GArray *frames;
	Intern *seen; // the sp and the pc of those that return addresses have led to
} Reading;

typedef struct {
	uint64_t pc, sp, fp;
} Place;

static uint64_t stack_word(const Reading *reading, uint64_t address)
{
	uint64_t word;

	return snapshot_word(reading->snapshot, address, &word) ? word : 0;
}

static uint64_t frame_word(const Reading *reading, uint64_t fp, int index)
{
	return stack_word(reading, fp + 8LL * index);
}

static uint64_t return_address(const Reading *reading, uint64_t at)
{
	return (at < REG_COUNT ? reading->snapshot->regs[at] : stack_word(reading, at)) &
	       ADDRESS_MASK;
}

// Its last fixed word says where its monitors end: by their address, or from Java 22 on by words.
static bool is_interpreted_frame(const Reading *reading, uint64_t fp, uint64_t sp)
{
	uint64_t last = fp + 8LL * FRAME_MONITORS, monitors = stack_word(reading, last);

	monitors = (int64_t)monitors < 0 ? fp + 8 * monitors : monitors;
	// On arm64 the caller's sp includes room for values, which this frame may lie in.
	uint64_t lowest = fp + 1 - (MACHINE_IS_ARM64 ? MAX_VARIABLE_BYTES / 2 : 0);
	return last >= sp && monitors <= last && monitors >= sp &&
	       frame_word(reading, fp, FRAME_CALLER_SP) - lowest < MAX_VARIABLE_BYTES &&
	       range_has(reading->jvm->code, return_address(reading, fp + 8));
}

// Native code need not have left the frame pointer where it can be found. But the interpreter uses
// all of its frames, so no old frame can lie below the one that is sought. 0 if there is none.
static uint64_t find_interpreted_frame(const Reading *reading, Place place)
{
	uint64_t word;

	if (MACHINE_IS_ARM64 && is_interpreted_frame(reading, place.fp, place.sp))
		return place.fp;
	for (uint64_t fp = place.sp - 8LL * FRAME_MONITORS;
	     fp - place.sp < MAX_VARIABLE_BYTES && snapshot_word(reading->snapshot, fp + 8, &word);
	     fp += 8)
		if (range_has(reading->jvm->code, word & ADDRESS_MASK) &&
		    is_interpreted_frame(reading, fp, place.sp))
			return fp;
	return 0;
}

static bool read_interpreted(const Reading *reading, Place place, bool is_leaf,
			     struct made_frame *made)
{
	uint64_t fp = find_interpreted_frame(reading, place);
	uint64_t address = frame_word(reading, fp, FRAME_METHOD),
		 cache = frame_word(reading, fp, FRAME_CACHE);

	if (!fp || (is_leaf && fp != place.fp))
		return false;
	uint64_t caller_sp = frame_word(reading, fp, FRAME_CALLER_SP);
	made->caller_sp = MAX(caller_sp, fp + 16);
	made->return_at = fp + 8;
	made->fp_at = fp;
	const JavaMethod *method = java_method_at(reading->jvm, address, reading->time_ns);
	if (method && method->cache != cache)
		method = java_method_reread(reading->jvm, address, reading->time_ns);
	if (!method || method->cache != cache || method->since_ns > reading->named_ns)
		return true;
	uint64_t live = reading->snapshot->regs[REG_BYTECODE];
	uint64_t bytecode = is_leaf && range_has(method->bytecode, live) ?
				    live :
				    frame_word(reading, fp, FRAME_BYTECODE);
	made->code = (struct heap_frame){ address,
					  range_has(method->bytecode, bytecode) ?
						  bytecode - method->bytecode.start :
						  0,
					  method->fingerprint, CODE_METHOD };
	return true;
}

static void name_blob(const Reading *reading, const Blob *blob, uint64_t pc,
		      struct made_frame *made)
{
	if (blob && (!blob->stubs || blob->since_ns <= reading->named_ns))
		made->code = (struct heap_frame){ blob->whole.start, blob->stubs ? pc : 0,
						  blob->fingerprint, CODE_BLOB };
}

static void leave_by_size(struct made_frame *made, PartialFrame frame)
{
	made->is_sized = true;
	made->caller_sp = made->sp + frame.bytes;
	made->return_at = frame.has_return_address ? made->caller_sp - 8 : REG_RETURN;
	made->fp_at = frame.has_saved_fp ? made->caller_sp - 16 : 0;
}

static bool leave_by_frame_pointer(struct made_frame *made, Place place)
{
	made->is_sized = false;
	made->caller_sp = place.fp + 16;
	made->return_at = place.fp + 8;
	made->fp_at = place.fp;
	return place.fp - place.sp < MAX_STUB_BYTES;
}

// A frame whose code has been given up returns to a stub, and keeps the pc that it had.
static bool read_caller(const Reading *reading, Place place, struct made_frame *made)
{
	if (range_has(reading->jvm->interpreter, place.pc))
		return read_interpreted(reading, place, false, made);
	const Blob *blob = blob_at(reading->jvm, place.pc - 1, reading->time_ns);
	if (!blob)
		return false;
	bool is_replaced = blob->stubs && place.pc > blob->stubs;
	name_blob(reading, blob,
		  is_replaced ? stack_word(reading, place.sp + blob->original_pc) : place.pc, made);
	if (place.pc == reading->jvm->call_return) {
		made->code = (struct heap_frame){ place.pc, .context = CODE_ENTRY };
		// The arguments lie in it, so it can be large.
		return leave_by_frame_pointer(made, place) ||
		       place.fp - place.sp < MAX_VARIABLE_BYTES;
	}
	if (!blob->frame_bytes)
		return !blob->stubs && leave_by_frame_pointer(made, place);
	leave_by_size(made, (PartialFrame){ blob->frame_bytes, true, true });
	return true;
}

// Whether Java code has a call that returns to the address at that place.
static bool is_return(const Reading *reading, uint64_t at)
{
	uint64_t pc = return_address(reading, at);

	if (!range_has(reading->jvm->code, pc))
		return false;
	if (range_has(reading->jvm->interpreter, pc) || pc == reading->jvm->call_return)
		return true;
	const Blob *blob = blob_at(reading->jvm, pc - 1, reading->time_ns);
	return blob &&
	       ((blob->stubs && pc > blob->stubs) || hotspot_follows_call(remote_word(pc - 8)));
}

static bool leave_if_return(const Reading *reading, struct made_frame *made, PartialFrame frame)
{
	leave_by_size(made, frame);
	return is_return(reading, made->return_at);
}

// While the interpreter enters a method, the frame pointer is still that of whatever interpreted
// frame came last, and the return address moves about. That matters only if the caller is compiled.
static bool read_entering(const Reading *reading, Place place, struct made_frame *made)
{
	uint64_t caller_sp = reading->snapshot->regs[REG_CALLER_SP(reading->jvm->version)];
	uint64_t places[] = { place.sp, REG_ENTRY_RETURN, place.fp + 8, place.sp + 8 };

	if (caller_sp - place.sp > MAX_VARIABLE_BYTES ||
	    (place.fp < caller_sp && is_interpreted_frame(reading, place.fp, place.sp)))
		return false;
	for (size_t i = MACHINE_IS_ARM64; i < G_N_ELEMENTS(places); i++) {
		// The link register still has the last return into the interpreter.
		bool is_old = MACHINE_IS_ARM64 && places[i] == REG_RETURN &&
			      range_has(reading->jvm->interpreter,
					return_address(reading, REG_RETURN));
		if (is_old || places[i] >= caller_sp || !is_return(reading, places[i]))
			continue;
		made->caller_sp = caller_sp;
		made->return_at = places[i];
		made->fp_at = places[i] == place.fp + 8 ? place.fp : 0;
		made->code = (struct heap_frame){ reading->jvm->interpreter.start,
						  .context = CODE_INTERPRETER };
		return true;
	}
	return false;
}

// A stub has no frame, or one with a frame pointer.
static bool leave_stub(const Reading *reading, Place place, struct made_frame *made)
{
	return leave_if_return(reading, made, (PartialFrame){ CALL_BYTES, false, CALL_BYTES }) ||
	       (leave_by_frame_pointer(made, place) && is_return(reading, made->return_at)) ||
	       leave_if_return(reading, made, (PartialFrame){ 16, true, true });
}

static bool read_leaf(const Reading *reading, Place place, struct made_frame *made)
{
	if (range_has(reading->jvm->interpreter, place.pc))
		return read_entering(reading, place, made) ||
		       read_interpreted(reading, place, true, made);
	const Blob *found = blob_at(reading->jvm, place.pc, reading->time_ns);
	if (!found)
		return false;
	Blob blob = *found;
	PartialFrame frame = hotspot_leaf_frame(&blob, place.pc, reading->code);
	bool has_body = blob.stubs && frame.bytes == blob.frame_bytes && place.pc < blob.stubs;
	name_blob(reading, &blob, has_body ? blob_next_point(&blob, place.pc + 1) : 0, made);
	if (blob.frame_bytes && (!blob.stubs || place.pc < blob.stubs) &&
	    leave_if_return(reading, made, frame))
		return true;
	return leave_stub(reading, place, made);
}

static bool is_new(const Reading *reading, Place place)
{
	uint64_t key[] = { place.sp, place.pc };
	uint32_t count = reading->seen->count;

	return intern_add_sized(reading->seen, key, sizeof(key)) == count;
}

// Until it comes to native code, or to frames that it has been through.
static void follow(const Reading *reading, Place place, bool is_leaf)
{
	while (range_has(reading->jvm->code, place.pc) && reading->frames->len < MAX_MADE_FRAMES &&
	       (is_leaf || is_new(reading, place))) {
		struct made_frame made = { .pc = place.pc, .sp = place.sp };
		bool has_caller = is_leaf ? read_leaf(reading, place, &made) :
					    read_caller(reading, place, &made);
		made.caller_sp = has_caller ? made.caller_sp : 0;
		g_array_append_val(reading->frames, made);
		if (!has_caller || made.caller_sp < place.sp + !is_leaf)
			return;
		place = (Place){ return_address(reading, made.return_at), made.caller_sp,
				 made.fp_at ? stack_word(reading, made.fp_at) : place.fp };
		is_leaf = false;
	}
}

static int by_sp(const void *a, const void *b)
{
	return COMPARE(((const struct made_frame *)a)->sp, ((const struct made_frame *)b)->sp);
}

// Only the unwinder can get through native frames. So each address of Java code on the stack is
// taken for a return address that they may lead to, unless it is that of a frame that has been
// read.
static void follow_all(const Reading *reading, const Memory *memory)
{
	AddressRange code = reading->jvm->code;

	for (size_t at = 0; at + 8 <= memory->size; at += 8) {
		uint64_t word, address = memory->address + at;
		memcpy(&word, memory->bytes + at, sizeof(word));
		if (range_has(code, word & ADDRESS_MASK))
			follow(reading,
			       (Place){ word & ADDRESS_MASK, address + 8,
					stack_word(reading, address - 8) },
			       false);
	}
}

void hotspot_read_frames(Subject *subject, const struct event *event, const Snapshot *snapshot,
			 GArray *frames)
{
	Intern seen;
	const uint64_t *regs = snapshot->regs;
	int64_t time_ns = (int64_t)event->head.time_ns;
	// A swept thread has been seen not to have run since.
	Reading reading = { subject->state,
			    snapshot,
			    { event_stack(event)->code, CODE_BYTES },
			    time_ns,
			    event->head.type == RECORD_SWEEP ? INT64_MAX : time_ns,
			    frames,
			    &seen };

	if (!jvm_update(subject, time_ns))
		return;
	intern_init(&seen, 2 * sizeof(uint64_t));
	follow(&reading, (Place){ regs[REG_PC], regs[REG_SP], regs[REG_FP] }, true);
	if (MACHINE_IS_ARM64 && !range_has(reading.jvm->code, regs[REG_PC]))
		follow(&reading,
		       (Place){ return_address(&reading, REG_RETURN), regs[REG_SP], regs[REG_FP] },
		       false);
	follow_all(&reading, &snapshot->memory[0]);
	follow_all(&reading, &snapshot->memory[1]);
	intern_clear(&seen);
	g_array_sort(frames, by_sp);
}

static bool describe_method(Jvm *jvm, const struct heap_frame *frame, GByteArray *packed)
{
	JavaMethod *method = java_method_at(jvm, frame->code, 0);

	return method && method->fingerprint == frame->fingerprint &&
	       java_method_pack(jvm, method, (int32_t)frame->place, packed);
}

// It is looked at before and after, since it can be freed at any time.
static bool describe_blob(Jvm *jvm, const struct heap_frame *frame, GByteArray *packed)
{
	const Blob *blob = blob_at(jvm, frame->code, jvm->updated_ns);

	if (!blob || blob->fingerprint != frame->fingerprint ||
	    !blob_pack(jvm, blob, frame->place, packed))
		return false;
	blob = blob_at(jvm, frame->code, monotonic_ns());
	return blob && blob->fingerprint == frame->fingerprint;
}

// It follows the reading of the frames, so a class that has been unloaded since shows afterwards.
bool hotspot_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed)
{
	Jvm *jvm = subject->state;
	uint64_t era = jvm->classes.number;

	if (frame->context == CODE_ENTRY || frame->context == CODE_INTERPRETER) {
		code_object_pack(&(CodeObject){ frame->context == CODE_ENTRY ? "call_stub" :
									       "Interpreter",
						HOTSPOT_OWN_FILE },
				 packed);
		return true;
	}
	if (!jvm_update(subject, 1))
		return false;
	bool is_packed = (frame->context == CODE_METHOD ? describe_method :
							  describe_blob)(jvm, frame, packed);
	jvm_read_era(jvm, &jvm->classes);
	return is_packed && era == jvm->classes.number;
}
