#include "base/text.h"
#include "proc/remote.h"
#include "runtime/code_objects.h"
#include "runtime/php/php.h"
#include "runtimes/php.h"

#define MAX_TEXT_BYTES 16384

// PHP's own. Whether it takes a byte as signed depends on the processor.
static bool has_hash(const char *text, size_t length, uint64_t hash)
{
	uint64_t as_signed = 5381, as_unsigned = 5381;

	for (size_t i = 0; i < length; i++) {
		as_signed = as_signed * 33 + (int8_t)text[i];
		as_unsigned = as_unsigned * 33 + (uint8_t)text[i];
	}
	return hash << 1 == as_signed << 1 || hash << 1 == as_unsigned << 1;
}

// Memory is handed out anew after each request, so a string counts only if it still has its hash.
// Empty for a null pointer, and NULL on failure. An anonymous class's name goes on after a NUL,
// with its file. Caller frees.
static char *read_text(uint64_t string)
{
	struct {
		uint64_t hash, length;
	} head;

	if (!string)
		return g_strdup("");
	if (!remote_read(&head, sizeof(head), string + PHP_STRING_HASH))
		return NULL;
	g_autofree char *text = remote_copy(string + PHP_STRING_TEXT, head.length, MAX_TEXT_BYTES);
	return text && (!head.hash || has_hash(text, head.length, head.hash)) ?
		       g_steal_pointer(&text) :
		       NULL;
}

static bool is_same(const struct php_layout *layout, struct heap_stack *room,
		    const struct heap_frame *frame)
{
	return php_read_function(room, frame->context) &&
	       php_fingerprint(layout, room) == frame->fingerprint;
}

// Many formats keep only a function's name, so those without one get their place, as closures do
// from PHP 8.4 on. Caller frees.
static char *full_name(const char *class, const char *name, const char *file, uint32_t line)
{
	if (!*name)
		return g_strdup_printf("{main:%s}", text_basename(file));
	if (strstr(name, "{closure"))
		return g_strdup_printf("{closure:%s:%u}", text_basename(file), line);
	return g_strconcat(class, *class ? "::" : "", name, NULL);
}

bool php_describe(Subject *subject, const struct heap_frame *frame, GByteArray *packed)
{
	const struct php_layout *layout = PHP_LAYOUT(&subject->interpreter);
	static struct heap_stack room;

	if (!is_same(layout, &room, frame))
		return false;
	bool is_internal = room.scratch[0] == PHP_INTERNAL_FUNCTION;
	uint32_t first_line = is_internal ? 0 : SCRATCH_U32(&room, layout->first_line);
	g_autofree char *name = read_text(SCRATCH_WORD(&room, PHP_FUNCTION_NAME));
	g_autofree char *class = read_text(php_class_name(&room));
	g_autofree char *file = is_internal ? g_strdup(PHP_INTERNAL_FILE) :
					      read_text(SCRATCH_WORD(&room, layout->file));
	if (!name || !class || !file)
		return false;
	g_autofree char *function = full_name(class, name, file, first_line);
	code_object_pack(&(CodeObject){ function, file, .first_line = first_line,
					.line = LINE_IS_PLACE },
			 packed);
	return is_same(layout, &room, frame);
}
