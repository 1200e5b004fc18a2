#include "base/clock.h"
#include "runtime/v8/code.h"
#include "runtime/v8/function.h"
#include "runtime/v8/v8.h"

// A frame's code is its function. Its context is its bytecode or, with IS_COMPILED in its place,
// its compiled code, whose fingerprint is then added to the function's. It can also have neither.
#define IS_COMPILED (1ULL << 32)
// That a built-in function without a frame may have pushed.
#define MAX_PUSHED_WORDS 8
// V8 puts all of a thread's code within this many.
#define CODE_RANGE_BYTES (128ULL << 20)
#define MAX_ARGUMENTS 65536

// Where the interpreter has its bytecode and its place in that. It stores the place only for calls.
#define REG_BYTECODE (MACHINE_IS_ARM64 ? 20 : 12)
#define REG_BYTECODE_OFFSET (MACHINE_IS_ARM64 ? 19 : 9)

static int by_address(const void *a, const void *b, void *unused)
{
	return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

void *v8_open(const struct interpreter *interpreter)
{
	V8 v8 = { g_memdup2(interpreter->layout, sizeof(interpreter->layout)),
		  interpreter->root + V8_LAYOUT(interpreter)->opcode_sizes_offset,
		  idmap_new(v8_script_free),
		  .codes = g_tree_new_full(by_address, NULL, NULL, g_free),
		  .no_code = idmap_new(NULL) };
	return g_memdup2(&v8, sizeof(v8));
}

void v8_close(void *state)
{
	V8 *v8 = state;

	g_free((void *)v8->layout);
	g_hash_table_unref(v8->scripts);
	g_tree_unref(v8->codes);
	g_hash_table_unref(v8->no_code);
	g_free(v8);
}

typedef struct {
	V8 *v8;
	const Snapshot *snapshot;
	struct region file; // V8's own code
	int64_t time_ns;
} Reading;

static uint64_t stack_word(const Reading *reading, uint64_t address)
{
	uint64_t word;

	return snapshot_word(reading->snapshot, address, &word) ? word : 0;
}

static bool is_in_file(const Reading *reading, uint64_t pc)
{
	return pc - reading->file.address < reading->file.bytes;
}

// Objects have a tag, and most numbers are smaller than any address or have no low half.
static const V8Code *code_at(const Reading *reading, uint64_t pc)
{
	bool is_address = pc >> 16 && !(pc >> 48) && (uint32_t)pc;

	return is_address && !is_in_file(reading, pc) ?
		       v8_code_at(reading->v8, pc, reading->time_ns) :
		       NULL;
}

static void set_code(struct heap_frame *frame, const V8Code *code, uint64_t pc)
{
	frame->context = code->object;
	frame->place = IS_COMPILED | (pc - code->start);
	frame->fingerprint += hash_mix(code->fingerprint);
}

// The code is read later than the stack was, so it counts only if it is that function's.
static bool take_code(const Reading *reading, uint64_t fp, uint64_t pc, struct heap_frame *frame)
{
	const V8Code *code = code_at(reading, pc);

	if (!code || (code->function ? code->function_fingerprint != frame->fingerprint :
				       code->data != stack_word(reading, fp + V8_FRAME_BYTECODE)))
		return false;
	set_code(frame, code, pc);
	return true;
}

// A built-in function or a C library's may have no frame. The frame pointer is then the caller's.
static bool take_callers_code(const Reading *reading, uint64_t fp, struct heap_frame *frame)
{
	const uint64_t *regs = reading->snapshot->regs;

	if (MACHINE_IS_ARM64)
		return take_code(reading, fp, (regs[REG_RETURN] & ADDRESS_MASK) - 1, frame);
	for (uint64_t at = regs[REG_SP];
	     at < MIN(fp + V8_FRAME_ARGUMENT_COUNT, regs[REG_SP] + 8ULL * MAX_PUSHED_WORDS);
	     at += 8) {
		uint64_t word = stack_word(reading, at);
		bool is_near_code = word - reading->v8->last_code + CODE_RANGE_BYTES <
				    2 * CODE_RANGE_BYTES;
		if (is_near_code && take_code(reading, fp, word - 1, frame))
			return true;
	}
	return false;
}

static bool take_bytecode(const Reading *reading, uint64_t fp, bool is_leaf,
			  struct heap_frame *frame)
{
	const uint64_t *regs = reading->snapshot->regs;
	uint64_t bytecode = stack_word(reading, fp + V8_FRAME_BYTECODE);
	uint64_t stored = stack_word(reading, fp + V8_FRAME_BYTECODE_OFFSET);
	uint32_t first = reading->v8->layout->bytecode_start - 1, offset = v8_number(stored);

	if (fp + V8_FRAME_BYTECODE_OFFSET < regs[REG_SP] || !V8_IS_OBJECT(bytecode) ||
	    (uint32_t)stored || offset + 1 < first || offset >> 24)
		return false;
	if (is_leaf && regs[REG_BYTECODE] == bytecode &&
	    regs[REG_BYTECODE_OFFSET] - first < v8_array_length(bytecode))
		offset = regs[REG_BYTECODE_OFFSET];
	frame->context = bytecode;
	frame->place = MAX(offset, first) - first + 1; // 0 is for a frame that has neither.
	return true;
}

// False for a native frame that only happens to hold a closure.
static bool read_frame(const Reading *reading, const struct heap_frame *noted,
		       struct made_frame *made)
{
	const uint64_t *regs = reading->snapshot->regs;
	uint64_t fp = noted->place;
	bool is_leaf = !noted->context;
	uint64_t pc = is_leaf ? regs[REG_PC] :
				(stack_word(reading, noted->context + 8) & ADDRESS_MASK) - 1;

	*made = (struct made_frame){ { noted->code, 0, noted->fingerprint }, .caller_sp = fp + 16 };
	if (fp + V8_FRAME_ARGUMENT_COUNT >= regs[REG_SP] &&
	    stack_word(reading, fp + V8_FRAME_ARGUMENT_COUNT) > MAX_ARGUMENTS)
		return false;
	return take_code(reading, fp, pc, &made->code) ||
	       (is_leaf && take_callers_code(reading, fp, &made->code)) ||
	       take_bytecode(reading, fp, is_leaf, &made->code) || is_leaf ||
	       !is_in_file(reading, pc);
}

// A function that has not made its frame, or has left it, is known by its code alone. Nothing then
// says that the code was there at the time, except having seen it before.
static void read_frameless(const Reading *reading, GArray *frames)
{
	const uint64_t *regs = reading->snapshot->regs;
	const V8Code *code = code_at(reading, regs[REG_PC]);
	struct made_frame made = { .pc = regs[REG_PC], .sp = regs[REG_SP] };

	if (!code || !code->function || code->found_ns > reading->time_ns)
		return;
	made.code = (struct heap_frame){ code->function, 0, code->function_fingerprint };
	set_code(&made.code, code, made.pc);
	g_array_append_val(frames, made);
}

void v8_read_frames(Subject *subject, const struct event *event, const Snapshot *snapshot,
		    GArray *frames)
{
	const struct heap_stack *noted = event_heap_stack(event);
	struct made_frame made;

	if (!noted)
		return;
	Reading reading = { subject->state, snapshot, noted->loop, (int64_t)event->head.time_ns };
	if (event->syscall < 0)
		read_frameless(&reading, frames);
	for (size_t i = 0; i < MIN(noted->count, HEAP_FRAMES); i++)
		if (read_frame(&reading, &noted->frames[i], &made))
			g_array_append_val(frames, made);
}

static bool is_same(const V8 *v8, const struct heap_frame *frame, V8Code *code)
{
	uint64_t fingerprint = v8_function_fingerprint(v8, frame->code);

	if (!(frame->place & IS_COMPILED))
		return fingerprint == frame->fingerprint;
	return v8_code_read(v8, frame->context, code) &&
	       fingerprint + hash_mix(code->fingerprint) == frame->fingerprint;
}

bool v8_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed)
{
	V8 *v8 = subject->state;
	V8Code code;

	if (!is_same(v8, frame, &code))
		return false;
	bool is_packed = frame->place & IS_COMPILED ?
				 v8_pack_code(v8, frame->code, &code, frame->place, packed) :
				 v8_pack_bytecode(v8, frame->code, frame->context, frame->place - 1,
						  packed);
	return is_packed && is_same(v8, frame, &code);
}
