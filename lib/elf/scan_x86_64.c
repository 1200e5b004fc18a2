#include "elf/scan.h"

#include "arch/x86_64/decode.h"
#include "base/intern.h"

#include <string.h>

#define MAX_INSTRUCTIONS 4000
#define MAX_FRAME_BYTES (1 << 24)
#define LOST (-1)

// An offset from what REG_SP or REG_FP held where the scan began, or LOST.
typedef struct {
	int base, offset;
} Value;

typedef struct {
	uint64_t address;
	Value sp, bp;
	Value call_sp;		    // the highest at any call so far
	uint32_t pushed, popped;    // a bit for each register
	Value slots[X86_REGISTERS]; // where those were popped from
} Path;

typedef enum { GOES_ON, RETURNS, ENDS } Outcome;

static Value plus(Value value, int64_t bytes)
{
	int64_t offset = value.offset + bytes;
	return value.base == LOST || ABS(offset) > MAX_FRAME_BYTES ?
		       (Value){ LOST } :
		       (Value){ value.base, (int)offset };
}

// A register that is saved only after the scan's start still has the caller's value.
static void pop(Path *path, int reg)
{
	if (!(path->pushed & 1u << reg)) {
		path->popped |= 1u << reg;
		path->slots[reg] = path->sp;
	}
	if (reg == X86_BP)
		path->bp.base = LOST;
	path->sp = reg == X86_SP ? (Value){ LOST } : plus(path->sp, 8);
}

static Value value_of(const Path *path, int reg)
{
	return reg == X86_SP ? path->sp : reg == X86_BP ? path->bp : (Value){ LOST };
}

// The ways in which compilers set the stack and frame pointers.
static void follow_arithmetic(Path *path, const Instruction *in)
{
	enum { ADD = 0, SUB = 5, CMP = 7, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d };
	bool is_constant = in->opcode == 0x81 || in->opcode == 0x83;
	bool is_binary = in->opcode < 0x38 && in->reg >= 0;
	Value value = { LOST };
	int target = -1;

	if (in->opcode == LEA || in->opcode == LOAD || (is_binary && (in->opcode & 3) == 3))
		target = in->reg;
	else if (in->is_direct && (in->opcode == STORE || (is_binary && (in->opcode & 3) == 1) ||
				   (is_constant && in->reg != CMP)))
		target = in->rm;

	if (in->opcode == STORE)
		value = value_of(path, in->reg);
	else if (in->opcode == LEA || (in->opcode == LOAD && in->is_direct))
		value = plus(value_of(path, in->rm), in->displacement);
	else if (is_constant && (in->reg == ADD || in->reg == SUB))
		value = plus(value_of(path, in->rm),
			     in->reg == ADD ? in->immediate : -in->immediate);
	if (target == X86_SP || target == X86_BP)
		*(target == X86_SP ? &path->sp : &path->bp) = in->is_wide ? value : (Value){ LOST };
}

static void note_call(Path *path)
{
	if (path->call_sp.base != path->sp.base || path->call_sp.offset < path->sp.offset)
		path->call_sp = path->sp;
}

static Outcome follow(Path *path, const Instruction *in)
{
	switch (in->opcode) {
	case 0x50 ... 0x57: // push
		path->pushed |= 1u << in->rm;
		path->sp = plus(path->sp, -8);
		break;
	case 0x68: // push of a constant, or of the flags
	case 0x6a:
	case 0x9c:
		path->sp = plus(path->sp, -8);
		break;
	case 0x58 ... 0x5f:
		pop(path, in->rm);
		break;
	case 0xc9: // leave
		path->sp = path->bp;
		pop(path, X86_BP);
		break;
	case 0xe9: // jmp
	case 0xeb:
		path->address += in->immediate;
		break;
	case 0xff: // a push, or a jump to who knows where
		path->sp = plus(path->sp, in->reg == 6 ? -8 : 0);
		return in->reg >= 3 && in->reg <= 5 ? ENDS : GOES_ON;
	case 0xc3:
		return RETURNS;
	case 0x9d: // popf, ret with a count, int3, hlt and ud2
	case 0xc2:
	case 0xcc:
	case 0xf4:
	case OPCODE_0F + 0x0b:
		return ENDS;
	default:
		follow_arithmetic(path, in);
	}
	return GOES_ON;
}

// After a call that never returns stands another function. Its return gives itself away by
// finding the stack as it was at that call, where ours would have taken down a frame.
static bool is_own_return(const Path *path)
{
	Value sp = path->sp;

	return sp.base != LOST && (sp.base != REG_SP || sp.offset >= 0) &&
	       (path->call_sp.base != sp.base || path->call_sp.offset < sp.offset);
}

static Rule rule_at_return(const Path *path)
{
	Rule rule = rule_plain(path->sp.base, path->sp.offset + 8);

	for (int reg = 0; reg < X86_REGISTERS; reg++) {
		Value slot = path->slots[reg];
		if (path->popped & 1u << reg && CALLEE_SAVED & 1u << dwarf_numbers[reg] &&
		    slot.base != LOST)
			rule.saved[rule.saved_count++] = (Saved){ slot.offset, dwarf_numbers[reg],
								  slot.base, true };
	}
	return rule;
}

static bool decode_at(const Image *image, uint64_t address, Instruction *in)
{
	size_t size = 0;
	const uint8_t *code = image_bytes(image, address, &size);
	return code && decode(code, size, in);
}

// Adds the branches that it does not take to paths. seen holds the addresses of all paths.
static Outcome run_path(const Image *image, Path *path, GArray *paths, GHashTable *seen)
{
	Outcome outcome = GOES_ON;
	Instruction in;

	while (outcome == GOES_ON) {
		if (g_hash_table_size(seen) >= MAX_INSTRUCTIONS ||
		    !g_hash_table_add(seen, ID(path->address)) ||
		    !decode_at(image, path->address, &in))
			return ENDS;
		path->address += in.length;
		if (instruction_is_branch(&in)) {
			g_array_append_val(paths, *path);
			g_array_index(paths, Path, paths->len - 1).address += in.immediate;
		}
		// A call waits its turn, so that ways without one get to shared code first.
		if (instruction_is_call(&in)) {
			note_call(path);
			g_array_prepend_val(paths, *path);
			return ENDS;
		}
		outcome = follow(path, &in);
	}
	return outcome;
}

// Returns how many different frames it found, up to two.
static int find_returns(const Image *image, Path start, Rule *rule)
{
	g_autoptr(GArray) paths = array_new(Path);
	g_autoptr(GHashTable) seen = idmap_new(NULL);
	Value found = { LOST };

	g_array_append_val(paths, start);
	while (paths->len) {
		Path path = g_array_index(paths, Path, paths->len - 1);
		g_array_set_size(paths, paths->len - 1);
		if (run_path(image, &path, paths, seen) != RETURNS || !is_own_return(&path))
			continue;
		if (found.base == path.sp.base && found.offset != path.sp.offset)
			return 2;
		if (found.base == LOST) {
			found = path.sp;
			*rule = rule_at_return(&path);
		}
	}
	return found.base != LOST;
}

// Whether address is the last byte of a call. A direct one must lead into the file.
static bool ends_call(const Image *image, uint64_t address, Instruction *in)
{
	enum { LONGEST_CALL = 7 };
	size_t size;

	for (int length = 2; length <= LONGEST_CALL; length++)
		if (decode_at(image, address + 1 - length, in) && in->length == length &&
		    instruction_is_call(in) &&
		    image_bytes(image, address + 1 + in->immediate, &size))
			return true;
	return false;
}

// musl starts main and each thread with exit(function(...)), in a frame that never returns.
static bool exits_with_result(const Image *image, uint64_t address)
{
	return HAS_CODE(image, address, "\x89\xc7\xe8") ||
	       HAS_CODE(image, address, "\x48\x89\xc7\xe8");
}

// A handler returns to `mov $SYS_rt_sigreturn, %rax; syscall`, with a ucontext_t on the stack.
static bool signal_rule(const Image *image, uint64_t address, Rule *rule)
{
	enum { REGISTERS_AT = 40, MOVE_BYTES = 7 };
	static const uint8_t order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	static const char code[] = "\x48\xc7\xc0\x0f\0\0\0" SYSCALL_INSTRUCTION;

	if (!HAS_CODE(image, address + 1, code) && !HAS_CODE(image, address, code) &&
	    !HAS_CODE(image, address - MOVE_BYTES, code))
		return false;
	*rule = rule_plain(REG_SP, 0);
	rule->flags = RULE_SIGNAL;
	rule->saved_count = G_N_ELEMENTS(order);
	for (int i = 0; i < rule->saved_count; i++)
		rule->saved[i] = (Saved){ REGISTERS_AT + 8 * i, order[i], REG_SP, true };
	return true;
}

bool scan_rule(const Image *image, uint64_t address, Rule *rule)
{
	Path start = { address, { REG_SP }, { REG_FP }, { LOST } };
	Instruction call;

	if (signal_rule(image, address, rule))
		return true;
	bool is_caller = ends_call(image, address, &call);
	if (is_caller) {
		start.address++;
		note_call(&start);
	}
	int frames = find_returns(image, start, rule);
	if (frames)
		return frames == 1;
	*rule = (Rule){ .flags = RULE_ROOT };
	return is_caller && call.opcode == 0xff && exits_with_result(image, start.address);
}

// The code that a fiber returns to runs into a trap after its last call. So does a program's
// entry, whose address lies about on the stack.
Landing scan_landing(const Image *image, uint64_t address)
{
	enum { MAX_STEPS = 16, HLT = 0xf4, UD2 = OPCODE_0F + 0x0b };
	Path path = { address, { REG_SP }, { REG_FP }, { LOST } };
	bool has_called = false;
	Instruction in;

	if (ends_call(image, address - 1, &in))
		return LANDING_AFTER_CALL;
	for (int i = 0; i < MAX_STEPS && decode_at(image, path.address, &in); i++) {
		if (has_called && (in.opcode == HLT || in.opcode == UD2))
			return address == image->header.e_entry ? LANDING_OTHER : LANDING_NO_RETURN;
		has_called |= instruction_is_call(&in);
		path.address += in.length;
		if (follow(&path, &in) != GOES_ON)
			break;
	}
	return LANDING_OTHER;
}
