#include "zoom/target.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "proc/files.h"
#include "proc/host_helper.h"
#include "zoom/match.h"
#include "zoom/zoom_worker.h"

#include <inttypes.h>
#include <string.h>

#define MAX_FILES 2048
// A client shows 1,000 bytes of a daemon's message.
#define MAX_MESSAGE_BYTES 960
#define MAX_CHOICE_WIDTH 70

typedef struct {
	uint64_t start, end, offset;
	Binary *binary;
} Mapped;

struct Target {
	uint32_t pid;
	Binaries *binaries;
	GPtrArray *files; // Binary, the program first
	GArray *mappings;
	Symbolizer *symbolizer;
	GStringChunk *texts;
};

typedef struct {
	FileOffset place;
	const char *name;
	bool is_selector;
} Choice;

typedef struct {
	Match match;
	uint64_t count; // can be more than are listed
	GArray *choices;
} Found;

static Binary *open_file(Target *target, Worker *helper, Mapped mapped, uint64_t inode,
			 const char *path)
{
	g_autofree char *plain = g_strdup(path);
	int fd = -1;

	strip_deleted(plain);
	GVariant *args = g_variant_new("(uuutttx^ay)", target->pid, target->pid, 0, mapped.start,
				       mapped.end, inode, clock_ns(CLOCK_REALTIME), plain);
	g_autoptr(GVariant) reply =
		worker_call(helper, (Call){ HELPER_OPEN_MAPPED, args, -1, "()" }, &fd, NULL);
	return binaries_add(target->binaries, fd, plain, target->pid);
}

static bool read_mappings(Target *target, GError **err)
{
	g_autoptr(Worker) helper = worker_new(HELPER_ROLE, HELPER_TIMEOUT_MS);
	Call call = { HELPER_READ_PROCESS, g_variant_new("(ub)", target->pid, FALSE), -1,
		      "(ayaya" MAPPING_TYPE ")" };
	g_autoptr(GVariant) reply = worker_call(helper, call, NULL, err);
	g_autoptr(GVariantIter) lines = NULL;
	const char *program, *path;
	uint64_t inode;
	Mapped mapped;

	if (!reply)
		return g_prefix_error(err, "cannot read process %u: ", target->pid), false;
	g_variant_get(reply, "(^&ay@aya" MAPPING_TYPE ")", &program, NULL, &lines);
	while (target->files->len <= MAX_FILES &&
	       g_variant_iter_next(lines, "(ttttt^&ay)", &mapped.start, &mapped.end, &mapped.offset,
				   NULL, &inode, &path)) {
		if (!inode)
			continue;
		mapped.binary = open_file(target, helper, mapped, inode, path);
		g_array_append_val(target->mappings, mapped);
		if (g_ptr_array_find(target->files, mapped.binary, NULL))
			binary_unref(mapped.binary);
		else
			g_ptr_array_insert(target->files,
					   strcmp(mapped.binary->path, program) ? -1 : 0,
					   mapped.binary);
	}
	// Searching only some could find another function of the same name, or none.
	if (target->files->len > MAX_FILES)
		return fail(
			err, ERROR_TOO_LARGE,
			"process %u runs code from more than %d files, which is too many to search",
			target->pid, MAX_FILES);
	return target->files->len ||
	       fail(err, ERROR_NOT_FOUND,
		    "process %u shows no program: it is a kernel thread, its main thread has ended, or dwell lacks CAP_SYS_PTRACE",
		    target->pid);
}

Target *target_open(uint32_t pid, OpenDebug *open_debug, void *context, GError **err)
{
	g_autoptr(Target) target = g_new0(Target, 1);

	target->pid = pid;
	target->binaries = binaries_new();
	target->files = g_ptr_array_new_with_free_func((GDestroyNotify)binary_unref);
	target->mappings = array_new(Mapped);
	target->symbolizer = symbolizer_new_as(ZOOM_ROLE, target->binaries, open_debug, context);
	target->texts = g_string_chunk_new(1024);
	return read_mappings(target, err) ? g_steal_pointer(&target) : NULL;
}

void target_free(Target *target)
{
	symbolizer_free(target->symbolizer);
	g_ptr_array_unref(target->files);
	g_array_unref(target->mappings);
	binaries_free(target->binaries);
	g_string_chunk_free(target->texts);
	g_free(target);
}

bool target_locate(const Target *target, uint64_t address, FileOffset *place)
{
	array_each(const Mapped, mapped, target->mappings) {
		if (address >= mapped->start && address < mapped->end) {
			*place = (FileOffset){ mapped->binary,
					       address - mapped->start + mapped->offset };
			return true;
		}
	}
	return false;
}

static const char *keep(Target *target, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return g_string_chunk_insert_const(target->texts, valid);
}

NamedPlace target_name(Target *target, FileOffset place)
{
	g_autoptr(GArray) offsets = array_new(uint64_t);
	g_autoptr(GArray) frames = array_new(uint32_t);
	Dict *dict = dict_new();

	g_array_append_val(offsets, place.offset);
	symbolizer_prepare(target->symbolizer, place.binary, offsets);
	dict_stack_frames(dict,
			  symbolizer_add_frames(target->symbolizer, place.binary, place.offset,
						dict, 0),
			  frames);
	const Frame *frame = dict_frame(dict, g_array_index(frames, uint32_t, 0));
	NamedPlace naming = { keep(target, dict_string(dict, frame->function)),
			      keep(target, place.binary->path),
			      keep(target, dict_string(dict, frame->file)), frame->line };
	dict_unref(dict);
	return naming;
}

static void search_file(Target *target, Binary *binary, const char *typed, bool inlined,
			Found *found)
{
	Call call = { ZOOM_FIND, g_variant_new("(t^ayb)", binary->id, typed, inlined), -1,
		      FOUND_TYPE };
	g_autoptr(GVariant) reply = symbolizer_call(target->symbolizer, binary, call);
	g_autoptr(GVariantIter) list = NULL;
	guint32 match = MATCH_NONE, count;
	gboolean is_selector;
	const char *name;
	uint64_t offset;

	if (reply)
		g_variant_get(reply, FOUND_TYPE, &match, &count, &list);
	if (!match || match > MATCH_EXACT || match < found->match ||
	    !g_variant_iter_n_children(list))
		return;
	if (match > found->match)
		*found = (Found){ match, 0, g_array_set_size(found->choices, 0) };
	found->count += MAX(count, g_variant_iter_n_children(list));
	while (found->choices->len < MAX_FOUND &&
	       g_variant_iter_next(list, "(t&sb)", &offset, &name, &is_selector)) {
		Choice choice = { { binary, offset }, keep(target, name), is_selector };
		g_array_append_val(found->choices, choice);
	}
}

static char *choice_text(Target *target, const Choice *choice)
{
	NamedPlace naming = target_name(target, choice->place);
	g_autofree char *name = text_safe(*choice->name ? choice->name : naming.function,
					  MAX_CHOICE_WIDTH);
	g_autofree char *place =
		naming.line ? g_strdup_printf(" (%s:%u)", text_basename(naming.file), naming.line) :
			      g_strdup("");

	return g_strdup_printf("%s+0x%" PRIx64 "  %s%s", text_basename(naming.module),
			       choice->place.offset, name, place);
}

static bool list_choices(Target *target, const char *typed, const char *problem, const Found *found,
			 GError **err)
{
	g_autoptr(GString) message = g_string_new(NULL);
	uint64_t listed = 0;

	g_string_printf(message, "\"%.64s\" %s, by its name or as FILE+0xOFFSET:", typed, problem);
	array_each(const Choice, choice, found->choices) {
		g_autofree char *text = choice_text(target, choice);
		if (message->len + strlen(text) > MAX_MESSAGE_BYTES)
			break;
		g_string_append_printf(message, CHOICE_MARK "%s", text);
		listed++;
	}
	if (listed < found->count)
		g_string_append_printf(message, CHOICE_MARK "and %s more",
				       text_count(found->count - listed).s);
	return fail(err, ERROR_USAGE, "%s", message->str);
}

// The form in which profiles name code without a symbol.
static bool parse_spot(const Target *target, const char *typed, FileOffset *place)
{
	const char *plus = g_strrstr(typed, "+0x");
	guint64 offset;

	if (!plus || !g_ascii_string_to_unsigned(plus + 3, 16, 0, UINT64_MAX, &offset, NULL))
		return false;
	g_autofree char *file = g_strndup(typed, plus - typed);
	for (guint i = 0; i < target->files->len; i++) {
		*place = (FileOffset){ target->files->pdata[i], offset };
		if (!strcmp(file, place->binary->path) ||
		    !strcmp(file, text_basename(place->binary->path)))
			return true;
	}
	return false;
}

static bool explain_absence(Target *target, const char *typed, GError **err)
{
	for (guint i = 0; i < target->files->len; i++) {
		const Binary *binary = target->files->pdata[i];
		const char *problem = symbolizer_problem(target->symbolizer, binary);
		if (problem)
			return fail(
				err, ERROR_NOT_FOUND,
				"found no function \"%.200s\" in process %u, but could not search %s: %s",
				typed, target->pid, binary->path, problem);
	}
	return fail(
		err, ERROR_NOT_FOUND,
		"process %u has no function \"%.200s\"; `dwell top -p %u` lists names. Code without symbols is FILE+0xOFFSET, and interpreted or JIT-compiled code cannot be zoomed into",
		target->pid, typed, target->pid);
}

// The program's own function wins over a library's, and a whole name over a part of another.
bool target_find(Target *target, const char *typed, FileOffset *place, GError **err)
{
	g_autoptr(GArray) choices = array_new(Choice);
	g_autoptr(GArray) host_choices = array_new(Choice);
	Found found = { .choices = choices }, hosts = { .choices = host_choices };
	Binary **files = (Binary **)target->files->pdata;

	if (parse_spot(target, typed, place))
		return true;
	search_file(target, files[0], typed, false, &found);
	if (found.match < MATCH_SCOPED)
		search_file(target, files[0], typed, true, &hosts);
	bool is_own = found.match == MATCH_EXACT;
	for (guint i = 1; !is_own && i < target->files->len; i++)
		search_file(target, files[i], typed, false, &found);
	// Reading all of the libraries' DWARF is slow.
	bool is_settled = found.match > MATCH_PART ||
			  (found.match &&
			   g_array_index(choices, Choice, 0).place.binary == files[0]);
	for (guint i = 1; !is_settled && !hosts.match && i < target->files->len; i++)
		search_file(target, files[i], typed, true, &hosts);

	if (hosts.match && found.match < MATCH_EXACT)
		return list_choices(target, typed,
				    "is inlined; zoom into one of the functions that hold it",
				    &hosts, err);
	if (!found.match)
		return explain_absence(target, typed, err);
	if (found.count > 1)
		return list_choices(target, typed, "matches several functions; choose one", &found,
				    err);
	const Choice *choice = &g_array_index(choices, Choice, 0);
	*place = choice->place;
	return !choice->is_selector ||
	       fail(err, ERROR_USAGE,
		    "%.200s has a variant for each kind of CPU; zoom into the one that `dwell top -p %u` shows",
		    choice->name, target->pid);
}

static bool is_mapped(const Target *target, const Binary *binary, struct part part)
{
	array_each(const Mapped, mapped, target->mappings)
		if (mapped->binary == binary &&
		    part.offset - mapped->offset < mapped->end - mapped->start)
			return true;
	return false;
}

static Plan *ask_for_plan(Target *target, FileOffset place, GError **err)
{
	Call call = { ZOOM_PLAN, g_variant_new("(tt)", place.binary->id, place.offset), -1,
		      "(s" PLAN_TYPE ")" };
	g_autoptr(GVariant) reply = symbolizer_call(target->symbolizer, place.binary, call);
	g_autoptr(GVariant) value = NULL;
	const char *refusal;

	if (!reply)
		return fail_null(err, ERROR_FAILED, "%s: %s", place.binary->path,
				 symbolizer_problem(target->symbolizer, place.binary) ?:
					 "it cannot be read");
	g_variant_get(reply, "(&s@" PLAN_TYPE ")", &refusal, &value);
	if (*refusal)
		return fail_null(err, ERROR_FAILED, "%.200s", refusal);
	g_autoptr(Plan) plan = plan_from_value(value);
	if (!plan)
		return fail_null(err, ERROR_FAILED, "the worker's plan for it is not valid");
	if (!is_mapped(target, place.binary, plan->summary.parts[0]))
		return fail_null(err, ERROR_FAILED, "the process does not run it from its file");
	return g_steal_pointer(&plan);
}

Plan *target_plan(Target *target, FileOffset place, GError **err)
{
	g_autoptr(GError) error = NULL;

	return ask_for_plan(target, place, &error) ?:
						     fail_null(err, ERROR_USAGE,
							       "cannot probe %.200s safely: %s; zoom into its caller instead",
							       target_name(target, place).function, error->message);
}
