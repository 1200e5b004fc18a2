// What the namer remembers from one batch to the next.
#include "test.h"

#include "ingest/naming.h"
#include "ingest/splice.h"

#define PROGRAM_AT 0xffffffffc0001000

static Kallsyms *small_kernel(void)
{
	static char symbols[] = "ffffffff81000000 T _stext\nffffffff82000000 T _etext\n";
	FILE *file = fmemopen(symbols, strlen(symbols), "r");
	Kallsyms *kallsyms = kallsyms_parse(file, "");

	fclose(file);
	return kallsyms;
}

// A batch with one sample.
static Batch *name_unwound(Namer *namer, const Kallsyms *kallsyms, const UnwoundStack *trace)
{
	Batch *batch = batch_new(1);
	Sample sample = { .thread = add_thread(batch->profile, "app", 1, 1),
			  .syscall = batch_add_syscall(batch, 1000, false),
			  .stack = batch_add_stack(batch, trace) };

	g_array_append_val(batch->profile->samples, sample);
	namer_name(namer, batch, kallsyms);
	return batch;
}

static void assert_named(const Batch *batch, const char *function)
{
	const Dict *dict = batch->profile->dict;
	const Sample *sample = (const Sample *)batch->profile->samples->data;
	const Frame *leaf = dict_frame(dict, dict_stack(dict, sample->stack)->frame);

	g_assert_cmpstr(dict_string(dict, leaf->function), ==, function);
	g_assert_cmpstr(dict_label(dict, sample->thread, LABEL_COMM), ==, "app");
	g_assert_cmpstr(dict_string(dict, sample->syscall), ==, "syscall_1000");
}

TEST(a_kernel_address_is_named_anew_when_another_program_takes_its_place)
{
	static const char *const programs[] = { "bpf_prog_first", "bpf_prog_second" };
	g_autoptr(Kallsyms) kallsyms = small_kernel();
	g_autoptr(Namer) namer = namer_new(NULL);

	each(program, programs) {
		kallsyms_clear_programs(kallsyms);
		kallsyms_add_program(kallsyms, PROGRAM_AT, 100, *program);
		g_autoptr(UnwoundStack) trace = unwound_new(&(__u64){ PROGRAM_AT + 8 }, 1);
		g_autoptr(Batch) batch = name_unwound(namer, kallsyms, trace);
		assert_named(batch, *program);
	}
}

TEST(a_kernel_stack_of_any_depth_keeps_its_order)
{
	g_autoptr(Kallsyms) kallsyms = small_kernel();
	g_autoptr(Namer) namer = namer_new(NULL);
	g_autoptr(GString) expected = g_string_new("");
	__u64 addresses[KERNEL_FRAMES];

	for (size_t i = 0; i < KERNEL_FRAMES; i++) {
		g_autofree char *name = g_strdup_printf("f%zu", i);
		addresses[i] = PROGRAM_AT + 100 * i + 8;
		kallsyms_add_program(kallsyms, addresses[i] - 8, 100, name);
		g_string_prepend(g_string_prepend(expected, i ? " " : ""), name);
		g_autoptr(UnwoundStack) trace = unwound_new(addresses, i + 1);
		g_autoptr(Batch) batch = name_unwound(namer, kallsyms, trace);
		const Sample *sample = (const Sample *)batch->profile->samples->data;
		g_autofree char *text = stack_text(batch->profile->dict, sample->stack);
		g_assert_cmpstr(text, ==, expected->str);
	}
}

TEST(ever_new_names_do_not_pile_up)
{
	enum { BATCHES = 2000, NAME_LENGTH = 4000 };
	g_autoptr(Kallsyms) kallsyms = small_kernel();
	g_autoptr(Namer) namer = namer_new(NULL);

	for (int i = 0; i < BATCHES; i++) {
		g_autofree char *text = g_strdup_printf("%0*d", NAME_LENGTH, i);
		g_autoptr(GRefString) name = g_ref_string_new(text);
		UserStack part = { .count = 1,
				   .frames = &(RawFrame){ .kind = RAW_NAMED, .function = name } };
		g_autoptr(Batch) batch = name_unwound(namer, kallsyms, &(UnwoundStack){ &part });
		assert_named(batch, text);
		g_assert_cmpuint(dict_bytes(batch->profile->dict), <, BATCHES * NAME_LENGTH / 2);
	}
}

TEST(an_interpreted_frame_has_its_runtimes_language_even_without_a_name)
{
	g_autofree struct event *event = RECORD_NEW(event, RECORD_CPU, 1,
						    sizeof(struct heap_stack));
	g_autoptr(CodeObjects) codes = code_objects_new();
	g_autoptr(UnwoundStack) unwound = g_new0(UnwoundStack, 1);
	g_autofree StackBuilder *builder = g_new0(StackBuilder, 1);
	g_autoptr(Kallsyms) kallsyms = small_kernel();
	g_autoptr(Namer) namer = namer_new(NULL);

	event->flags = EVENT_HEAP_STACK;
	*(struct heap_stack *)(event + 1) = (struct heap_stack){ 1, RUNTIME_CPYTHON,
								 .frames = { { 8 } } };
	Splice splice = splice_begin(codes, event);
	stack_builder_init(builder);
	splice_above(&splice, 0, builder);
	unwound->user = stack_builder_finish(builder);
	stack_builder_clear(builder);
	g_autoptr(Batch) batch = name_unwound(namer, kallsyms, unwound);
	assert_named(batch, "[python]");
	g_assert_cmpint(dict_frame(batch->profile->dict, 1)->language, ==, LANGUAGE_PYTHON);
}
