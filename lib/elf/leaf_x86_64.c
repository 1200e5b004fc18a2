#include "elf/leaf.h"

#include "arch/x86_64/decode.h"

#include <glib.h>

#define MAX_PATHS 32
#define MAX_FRAME_BYTES (1 << 24)
// A jump that is longer leads to another function.
#define LONGEST_LOCAL_JUMP (64 * 1024)
#define NONE INT32_MIN

enum { ADD = 0, SUB = 5, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d };

// Stack offsets are from the thread's sp, or NONE.
typedef struct {
	size_t at;
	int sp;
	// Code that moves its return address pops it into a register and pushes it again.
	int popped, popped_from;
	int pushed, pushed_since; // the last register, and by how much sp has moved since
} Path;

typedef struct {
	Bytes code;
	bool seen[CODE_BYTES];
	Path waiting[MAX_PATHS];
	size_t count;
} Scan;

static void move_sp(Path *path, int64_t bytes)
{
	bool is_known = path->sp != NONE && ABS(path->sp + bytes) < MAX_FRAME_BYTES;

	path->sp = is_known ? path->sp + (int)bytes : NONE;
	path->pushed_since += (int)CLAMP(bytes, -MAX_FRAME_BYTES / CODE_BYTES,
					 MAX_FRAME_BYTES / CODE_BYTES);
}

// The return address will be this far above the path's sp.
static Leaf leaf_of(LeafKind kind, const Path *path, int64_t above)
{
	bool is_moved = path->pushed != NONE && path->pushed_since + above == 0;
	int64_t slot = path->sp == NONE ? 0 : path->sp + above;

	if (is_moved && path->pushed != path->popped) {
		Rule rule = rule_plain(REG_SP, 0);
		rule.saved[0] = (Saved){ 0, REG_PC, dwarf_numbers[path->pushed] };
		return (Leaf){ kind, rule };
	}
	slot = is_moved ? path->popped_from : slot;
	return (Leaf){ kind,
		       rule_plain(REG_SP, (int)CLAMP(slot, 0, MAX_FRAME_BYTES) + CALL_BYTES) };
}

static Leaf framed(int64_t offset)
{
	Leaf leaf = { LEAF_FRAMED, rule_frame_pointer };

	leaf.rule.cfa[0].number += (int32_t)CLAMP(offset, 0, MAX_FRAME_BYTES);
	return leaf;
}

static bool decode_at(const Scan *scan, size_t at, Instruction *in)
{
	return at < scan->code.size && decode(scan->code.data + at, scan->code.size - at, in);
}

static bool adds_to(const Instruction *in, int reg, int64_t *amount)
{
	if ((in->opcode != 0x81 && in->opcode != 0x83) || !in->is_wide || !in->is_direct ||
	    in->rm != reg || (in->reg != ADD && in->reg != SUB))
		return false;
	*amount = in->reg == ADD ? in->immediate : -in->immediate;
	return true;
}

// Whether it sets to to from plus its displacement.
static bool copies(const Instruction *in, int to, int from)
{
	if (in->opcode == STORE)
		return in->is_direct && in->rm == to && in->reg == from;
	return (in->opcode == LEA || (in->opcode == LOAD && in->is_direct)) && in->reg == to &&
	       in->rm == from;
}

static bool writes_sp(const Instruction *in)
{
	enum { CMP = 7 };
	bool is_binary = in->opcode < 0x38 && in->reg >= 0;

	if (in->opcode == LEA || in->opcode == LOAD || (is_binary && (in->opcode & 3) == 3))
		return in->reg == X86_SP;
	return in->is_direct && in->rm == X86_SP &&
	       (in->opcode == STORE || is_binary ||
		((in->opcode == 0x81 || in->opcode == 0x83) && in->reg != CMP));
}

static void follow_stack(Path *path, const Instruction *in)
{
	int64_t amount;

	if (in->opcode >= 0x50 && in->opcode <= 0x57) {
		move_sp(path, -8);
		if (in->rm != X86_BP) {
			path->pushed = in->rm;
			path->pushed_since = 0;
		}
	} else if (in->opcode >= 0x58 && in->opcode <= 0x5f) {
		if (path->popped == NONE && path->sp >= 0) {
			path->popped = in->rm;
			path->popped_from = path->sp;
		}
		move_sp(path, 8);
	} else if (in->opcode == 0x68 || in->opcode == 0x6a ||
		   (in->opcode == 0xff && in->reg == 6)) {
		move_sp(path, -8);
	} else if (adds_to(in, X86_SP, &amount)) {
		move_sp(path, amount);
	} else if (copies(in, X86_SP, X86_SP)) {
		move_sp(path, in->displacement);
	} else if (writes_sp(in)) {
		path->sp = path->pushed = NONE;
	}
}

// HotSpot sets the frame pointer in two steps: it copies sp, and adds the frame's size.
static int64_t added_to_bp(const Scan *scan, size_t at)
{
	Instruction in;
	int64_t amount;

	return decode_at(scan, at, &in) && adds_to(&in, X86_BP, &amount) ? amount : 0;
}

static bool shows_frame(const Instruction *in)
{
	enum { POP = 0x5d, LEAVE = 0xc9 };

	return instruction_is_call(in) || in->opcode == LEAVE ||
	       (in->opcode == POP && in->rm == X86_BP) || copies(in, X86_SP, X86_BP);
}

// Leaves the branches that it does not take in scan.
static Leaf follow_path(Scan *scan, Path path)
{
	Instruction in;

	while (decode_at(scan, path.at, &in) && !scan->seen[path.at]) {
		scan->seen[path.at] = true;
		path.at += in.length;
		if (shows_frame(&in))
			return framed(added_to_bp(scan, 0));
		if (copies(&in, X86_BP, X86_SP))
			return leaf_of(LEAF_FRAMELESS, &path,
				       in.displacement + added_to_bp(scan, path.at) + 8);
		if (in.opcode == 0xc2 || in.opcode == 0xc3)
			return leaf_of(LEAF_FRAMELESS, &path, 0);
		bool is_jump = in.opcode == 0xe9 || in.opcode == 0xeb;
		if ((in.opcode == 0xff && in.reg == 4) ||
		    (is_jump && ABS(in.immediate) > LONGEST_LOCAL_JUMP))
			return leaf_of(LEAF_TAIL_CALL, &path, 0);
		if (instruction_is_branch(&in) && scan->count < MAX_PATHS) {
			scan->waiting[scan->count] = path;
			scan->waiting[scan->count++].at += in.immediate;
		}
		path.at += is_jump ? in.immediate : 0;
		follow_stack(&path, &in);
	}
	return (Leaf){ LEAF_UNKNOWN, rule_plain(REG_SP, CALL_BYTES) };
}

Leaf leaf_read(Bytes code)
{
	Scan scan = { { code.data, MIN(code.size, CODE_BYTES) } };
	Leaf best = follow_path(&scan, (Path){ .popped = NONE, .pushed = NONE });

	while (best.kind < LEAF_FRAMED && scan.count) {
		Leaf leaf = follow_path(&scan, scan.waiting[--scan.count]);
		best = leaf.kind > best.kind ? leaf : best;
	}
	if (best.kind == LEAF_UNKNOWN && added_to_bp(&scan, 0))
		return framed(added_to_bp(&scan, 0));
	return best;
}
