// libFuzzer's entry for the parsers that we wrote. An input's first byte chooses one.
#include "base/text.h"
#include "convert/import.h"
#include "elf/leaf.h"
#include "elf/lines.h"
#include "elf/scan.h"
#include "proc/remote.h"
#include "runtime/code_map.h"
#include "runtime/code_objects.h"
#include "runtime/go/gotab.h"
#include "runtime/jit/parse.h"
#include "sourcecode/describe.h"
#include "unwind/unwind.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
	Bytes rules;
	Rule rule;
} Rules;

static bool is_code(void *context, uint64_t pc)
{
	return pc;
}

static const Rule *next_rule(void *context, uint64_t pc)
{
	Rules *rules = context;

	if (rules->rules.size < sizeof(Rule))
		return &rule_frame_pointer;
	memcpy(&rules->rule, rules->rules.data, sizeof(Rule));
	rules->rules = bytes_from(rules->rules, sizeof(Rule));
	return rule_is_valid(&rules->rule) ? &rules->rule : NULL;
}

// The same bytes serve as registers, as stack and as rules.
static void fuzz_unwinder(Bytes bytes)
{
	static uint64_t pcs[MAX_USER_FRAMES], sps[MAX_USER_FRAMES];
	Snapshot snapshot = { .memory = { { 0, bytes.size, bytes.data } },
			      .resume_pc = bytes_u32(bytes, 0) };
	size_t count;

	for (int reg = 0; reg < REG_COUNT; reg++)
		snapshot.regs[reg] = bytes_number(bytes, reg, 1);
	unwind(&snapshot,
	       &(RuleSource){ is_code, next_rule, &(Rules){ bytes_from(bytes, REG_COUNT) }, sps },
	       pcs, &count);
	g_assert_cmpuint(count - 1, <, MAX_USER_FRAMES);
}

// The bytes are the code of a file that has no tables.
static void fuzz_code(Bytes bytes)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} head = {
		{ ELFMAG "\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT, .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 1 },
		{ PT_LOAD, PF_X, .p_filesz = sizeof(head) + bytes.size },
	};
	char *memory = memcpy(g_malloc(sizeof(head) + bytes.size), &head, sizeof(head));
	Rule rule;

	if (bytes.size)
		memcpy(memory + sizeof(head), bytes.data, bytes.size);
	g_autoptr(Image) image = image_from_memory(memory, sizeof(head) + bytes.size, NULL);
	g_assert_nonnull(image);
	for (uint64_t at = 0; at < 4; at++)
		g_assert_true(!scan_rule(image, sizeof(head) + at, &rule) || rule_is_valid(&rule));
}

static void clear_place(void *place)
{
	g_free(((SourcePlace *)place)->function);
	g_free(((SourcePlace *)place)->file);
}

static void fuzz_go_table(Bytes bytes)
{
	g_autoptr(GArray) places = g_array_new(FALSE, TRUE, sizeof(SourcePlace));
	GoTable table;
	Rule rule;

	g_array_set_clear_func(places, clear_place);
	if (!gotab_parse(bytes, &table))
		return;
	table.function_data = bytes;
	for (uint64_t at = 0; at < 64; at += 3) {
		g_assert_true(!gotab_rule(&table, table.text + at, &rule) || rule_is_valid(&rule));
		gotab_places(&table, table.text + at, places);
	}
}

static void feed(CodeMap *map, JitParser *parser, Bytes bytes)
{
	g_autoptr(GByteArray) changes = g_byte_array_new();

	jit_parse(parser, bytes, changes);
	code_map_apply(map, (Bytes){ changes->data, changes->len });
}

// However a file is cut into pieces, it gives the same names.
static void fuzz_jit(Bytes bytes, JitFormat format)
{
	g_autoptr(CodeMap) whole = code_map_new();
	g_autoptr(CodeMap) pieces = code_map_new();
	size_t step = bytes.size % 37 + 1;
	JitParser parser = { format };

	feed(whole, &(JitParser){ format }, bytes);
	for (size_t at = 0; at < bytes.size; at += step)
		feed(pieces, &parser, (Bytes){ bytes.data + at, MIN(step, bytes.size - at) });
	for (uint64_t address = 0; address < 256; address += 5)
		g_assert_cmpstr(code_map_find(whole, address), ==, code_map_find(pieces, address));
}

static void fuzz_jit_code(Bytes bytes)
{
	Leaf leaf = leaf_read(bytes);

	g_assert_true(rule_is_valid(&leaf.rule));
}

// The daemon reads these from a worker that may be subverted. Returns whether it took a code
// object.
static bool fuzz_decoder_reply(Bytes bytes)
{
	g_autoptr(CodeObjects) codes = code_objects_new();
	g_autoptr(CodeMap) map = code_map_new();

	code_map_apply(map, bytes);
	code_objects_add(codes, 1, bytes);
	const CodeObject *code = code_objects_find(codes, 1, RUNTIME_CPYTHON);
	code_object_line(code, bytes.size);
	return code->file;
}

// The bytes are a process's memory from address 0 on. They start with a layout and a frame.
static void fuzz_reader(Bytes bytes)
{
	static int memory = -1;
	struct {
		struct interpreter interpreter;
		struct heap_frame frame;
	} start;
	g_autoptr(GByteArray) packed = g_byte_array_new();

	memory = memory < 0 ? memfd_create("memory", 0) : memory;
	g_assert_true(!ftruncate(memory, 0) && pwrite(memory, bytes.data, bytes.size, 0) >= 0);
	remote_choose_file(memory);
	if (!remote_read(&start, sizeof(start), 0))
		return;
	const Runtime *runtime = runtimes[start.interpreter.runtime % RUNTIME_COUNT];
	Subject subject = { start.interpreter,
			    runtime->open ? runtime->open(&start.interpreter) : NULL };
	if (runtime->describe && runtime->describe(&subject, &start.frame, packed))
		g_assert_true(fuzz_decoder_reply((Bytes){ packed->data, packed->len }));
	if (subject.state)
		runtime->close(subject.state);
}

static void fuzz_import(Bytes bytes)
{
	g_autoptr(GBytes) file = g_bytes_new(bytes.data, bytes.size);
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = import_parse(file, "input", &error);

	g_assert_true(!profile != !error);
}

static void fuzz_outline(const char *text, const char *path)
{
	g_autoptr(Outline) outline = outline_new(g_strdup(text), path);
	Definition found;

	if (!outline_find(outline, "f", 2, &found))
		return;
	g_assert_true(found.first <= found.line && found.line <= found.last &&
		      found.last <= outline_length(outline));
	g_autofree char *comment = describe_by_comment(outline, &found);
	g_autofree char *signature = describe_by_signature(outline, &found);
	g_assert_true(g_utf8_validate(comment ?: "", -1, NULL) &&
		      g_utf8_validate(signature, -1, NULL));
}

static void fuzz_source(Bytes bytes)
{
	static const char *const paths[] = { "a.c", "a.go", "a.rs", "a.py", "a.rb", "a.php" };
	g_autofree char *raw = bytes.size ? text_decode((const char *)bytes.data, bytes.size) :
					    NULL;
	g_autofree char *text = raw ? g_utf8_make_valid(raw, -1) : NULL;

	for (size_t i = 0; text && i < G_N_ELEMENTS(paths); i++)
		fuzz_outline(text, paths[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Bytes bytes = { data, size };

	switch (bytes_take(&bytes)) {
	case 'u':
		fuzz_unwinder(bytes);
		break;
	case 'e':
		fuzz_code(bytes);
		break;
	case 'g':
		fuzz_go_table(bytes);
		break;
	case 'm':
		fuzz_jit(bytes, JIT_PERF_MAP);
		break;
	case 'd':
		fuzz_jit(bytes, JIT_DUMP);
		break;
	case 'l':
		fuzz_jit_code(bytes);
		break;
	case 'r':
		fuzz_decoder_reply(bytes);
		break;
	case 'i':
		fuzz_import(bytes);
		break;
	case 's':
		fuzz_source(bytes);
		break;
	default:
		fuzz_reader(bytes);
	}
	return 0;
}
