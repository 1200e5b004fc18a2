#include "analysis/idle.h"

#include "base/text.h"

#include <string.h>

#define MAX_FILE_BYTES 65536
// A bit for each, in two words.
#define MAX_CONDITIONS 128

// Made from idle.rules at build time.
static const char built_in[] =
#include "idle_rules.inc"
	;

typedef unsigned __int128 Bits;
typedef enum { KEY_SYSCALL, KEY_FUNCTION, KEY_KERNEL, KEY_COMM, KEY_WAIT } Key;

typedef struct {
	Key key;
	GPtrArray *patterns;
} Condition;

typedef struct {
	bool idle;
	Bits conditions;
} IdleRule;

struct IdleRules {
	Condition conditions[MAX_CONDITIONS];
	IdleRule rules[MAX_CONDITIONS];
	size_t condition_count, rule_count;
};

static bool parse_condition(IdleRules *rules, char *word, IdleRule *rule, GError **err)
{
	static const char *const keys[] = { "syscall", "function", "kernel", "comm", "wait", NULL };
	char *equals = strchr(word, '=');
	if (!equals || !equals[1])
		return fail(err, ERROR_USAGE,
			    "\"%.64s\" is not KEY=PATTERN, such as function=my_poll*", word);
	*equals = '\0';
	int key = text_parse_choice(word, keys, err);
	if (key < 0)
		return false;
	if (rules->condition_count == MAX_CONDITIONS)
		return fail(err, ERROR_USAGE, "too many conditions; join patterns with commas");

	g_auto(GStrv) patterns = g_strsplit(equals + 1, ",", 0);
	Condition condition = { key, g_ptr_array_new_with_free_func(
					     (GDestroyNotify)g_pattern_spec_free) };
	for (char **pattern = patterns; *pattern; pattern++)
		if (**pattern)
			g_ptr_array_add(condition.patterns, g_pattern_spec_new(*pattern));
	rule->conditions |= (Bits)1 << rules->condition_count;
	rules->conditions[rules->condition_count++] = condition;
	return true;
}

static bool parse_line(IdleRules *rules, char *line, GError **err)
{
	static const char *const verdicts[] = { "busy", "idle", NULL };
	const char *blanks = " \t\r";
	char *rest, *word = strtok_r(line, blanks, &rest);

	if (!word || word[0] == '#')
		return true;
	int verdict = text_parse_choice(word, verdicts, err);
	IdleRule rule = { .idle = verdict == 1 };
	if (verdict < 0)
		return false;
	while ((word = strtok_r(NULL, blanks, &rest)) && word[0] != '#')
		if (!parse_condition(rules, word, &rule, err))
			return false;
	if (!rule.conditions)
		return fail(err, ERROR_USAGE,
			    "a rule needs a condition, such as function=my_poll*");
	rules->rules[rules->rule_count++] = rule;
	return true;
}

static bool parse_text(IdleRules *rules, const char *name, const char *text, GError **err)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (size_t i = 0; lines[i]; i++) {
		if (!parse_line(rules, lines[i], err)) {
			g_prefix_error(err, "%s:%zu: ", name, i + 1);
			return false;
		}
	}
	return true;
}

IdleRules *idle_rules_load(const char *path, GError **err)
{
	g_autoptr(IdleRules) rules = g_new0(IdleRules, 1);
	g_autofree char *text = path ? text_read_file(path, MAX_FILE_BYTES, err) : NULL;

	if (path && (!text || !parse_text(rules, path, text, err)))
		return NULL;
	return parse_text(rules, "the built-in idle rules", built_in, err) ?
		       g_steal_pointer(&rules) :
		       NULL;
}

void idle_rules_free(IdleRules *rules)
{
	for (size_t i = 0; i < rules->condition_count; i++)
		g_ptr_array_unref(rules->conditions[i].patterns);
	g_free(rules);
}

static Bits match(const IdleRules *rules, Key key, const char *text)
{
	size_t length = strlen(text);
	Bits bits = 0;

	for (size_t i = 0; i < rules->condition_count; i++) {
		const Condition *condition = &rules->conditions[i];
		for (guint p = 0; condition->key == key && p < condition->patterns->len; p++)
			if (g_pattern_spec_match(condition->patterns->pdata[p], length, text, NULL))
				bits |= (Bits)1 << i;
	}
	return bits;
}

// Each string is matched once for each key.
typedef struct {
	const IdleRules *rules;
	const Dict *dict;
	Intern asked;
	GArray *answers; // Bits
	Bits *stacks;
	bool *is_matched; // for each of those
	GArray *path;
} Matcher;

static Bits match_string(Matcher *matcher, Key key, uint32_t string)
{
	uint32_t index = intern_add(&matcher->asked, (uint32_t[]){ key + 1, string });

	if (index == matcher->answers->len) {
		Bits bits = match(matcher->rules, key, dict_string(matcher->dict, string));
		g_array_append_val(matcher->answers, bits);
	}
	return g_array_index(matcher->answers, Bits, index);
}

static bool is_idle(const IdleRules *rules, Bits bits)
{
	for (size_t i = 0; i < rules->rule_count; i++)
		if ((bits & rules->rules[i].conditions) == rules->rules[i].conditions)
			return rules->rules[i].idle;
	return false;
}

// Most stacks belong to no wait, and are never looked at.
static Bits match_stack(Matcher *matcher, uint32_t leaf)
{
	const Dict *dict = matcher->dict;
	GArray *path = matcher->path;

	for (uint32_t at = leaf; at && !matcher->is_matched[at]; at = dict_stack(dict, at)->parent)
		g_array_append_val(path, at);
	for (guint i = path->len; i-- > 0;) {
		uint32_t at = g_array_index(path, uint32_t, i);
		const Stack *stack = dict_stack(dict, at);
		const Frame *frame = dict_frame(dict, stack->frame);
		Key key = frame->flags & FRAME_KERNEL ? KEY_KERNEL : KEY_FUNCTION;
		matcher->stacks[at] = matcher->stacks[stack->parent] |
				      match_string(matcher, key, frame->function);
		matcher->is_matched[at] = true;
	}
	if (path->len)
		g_array_set_size(path, 0);
	return matcher->stacks[leaf];
}

void idle_mark(const IdleRules *rules, Profile *profile)
{
	const Dict *dict = profile->dict;
	g_autoptr(GArray) answers = array_new(Bits);
	g_autofree Bits *stacks = g_new0(Bits, dict->stacks.count);
	g_autofree bool *is_matched = g_new0(bool, dict->stacks.count);
	g_autoptr(GArray) path = array_new(uint32_t);
	Matcher matcher = { rules, dict, {}, answers, stacks, is_matched, path };
	Bits join = match(rules, KEY_WAIT, "join"),
	     kernel = match(rules, KEY_WAIT, "kernel-thread");

	intern_init(&matcher.asked, 2 * sizeof(uint32_t));
	g_array_set_size(answers, 1);
	array_each(Sample, sample, profile->samples) {
		// An uninterruptible wait is for the disk or a kernel lock, whatever the call.
		if (sample->kind != SAMPLE_BLOCKED || sample->flags & SAMPLE_UNINTERRUPTIBLE)
			continue;
		const Thread *thread = dict_thread(dict, sample->thread);
		Bits bits = match_stack(&matcher, sample->stack) |
			    match_string(&matcher, KEY_SYSCALL, sample->syscall) |
			    match_string(&matcher, KEY_COMM, thread->labels[LABEL_COMM]) |
			    (sample->flags & SAMPLE_JOIN ? join : 0) |
			    (thread->flags & THREAD_KERNEL ? kernel : 0);
		sample->flags |= is_idle(rules, bits) ? SAMPLE_IDLE : 0;
	}
	intern_clear(&matcher.asked);
}
