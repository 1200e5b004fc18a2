#include "classify/idle.h"

#include "base/text.h"
#include "classify/join.h"
#include "classify/known_languages.h"
#include "classify/owner.h"
#include "classify/wait_kind.h"

#include <string.h>

#define MAX_FILE_BYTES 65536
// A bit for each, in two words. The user's file has a word to itself, so that it still fits when
// the built-in rules grow.
#define MAX_FILE_CONDITIONS 64
#define MAX_CONDITIONS (2 * MAX_FILE_CONDITIONS)

// Made from idle.rules at build time.
static const char built_in[] =
#include "idle_rules.inc"
	;

typedef unsigned __int128 Bits;
typedef enum {
	KEY_SYSCALL,
	KEY_FUNCTION,
	KEY_KERNEL,
	KEY_COMM,
	KEY_WAIT,
	KEY_MODULE,
	KEY_FRAME
} Key;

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
	size_t users_rule_count; // those come first
	size_t first_guess;	 // and those from here on last
	size_t file_start;	 // the first condition of the text that is being read
	bool is_built_in;	 // that text
};

static bool parse_condition(IdleRules *rules, char *word, IdleRule *rule, GError **err)
{
	static const char *const keys[] = { "syscall", "function", "kernel", "comm",
					    "wait",    "module",   "frame",  NULL };
	char *equals = strchr(word, '=');
	if (!equals || !equals[1])
		return fail(err, ERROR_USAGE,
			    "\"%.64s\" is not KEY=PATTERN, such as function=my_poll*", word);
	*equals = '\0';
	int key = text_parse_choice(word, keys, err);
	if (key < 0)
		return false;
	if (rules->condition_count - rules->file_start == MAX_FILE_CONDITIONS)
		return fail(err, ERROR_USAGE, "more than %d conditions; join patterns with commas",
			    MAX_FILE_CONDITIONS);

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
	if (rules->is_built_in && !strcmp(word, "guesses")) {
		rules->first_guess = rules->rule_count;
		return true;
	}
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

	rules->file_start = rules->condition_count;
	for (size_t i = 0; lines[i]; i++) {
		if (!parse_line(rules, lines[i], err)) {
			g_prefix_error(err, "%s:%zu: ", name, i + 1);
			return false;
		}
	}
	return true;
}

static GString *built_in_text(void)
{
	GString *text = g_string_new(built_in);
	g_autoptr(GString) facts = g_string_new(NULL);
	g_autoptr(GString) busy = g_string_new(NULL), idle = g_string_new(NULL);

	each_language(traits) {
		g_string_append(facts, traits->fact_rules ?: "");
		g_string_append(busy, traits->busy_rules ?: "");
		g_string_append(idle, traits->idle_rules ?: "");
	}
	g_string_replace(text, "@facts", facts->str, 1);
	g_string_replace(text, "@busy", busy->str, 1);
	g_string_replace(text, "@idle", idle->str, 1);
	return text;
}

IdleRules *idle_rules_load(const char *path, GError **err)
{
	g_autoptr(IdleRules) rules = g_new0(IdleRules, 1);
	g_autofree char *text = path ? text_read_file(path, MAX_FILE_BYTES, err) : NULL;
	g_autoptr(GString) ours = built_in_text();

	if (path && (!text || !parse_text(rules, path, text, err)))
		return NULL;
	rules->users_rule_count = rules->rule_count;
	rules->is_built_in = true;
	return parse_text(rules, "the built-in idle rules", ours->str, err) ?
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
			if (g_pattern_match(condition->patterns->pdata[p], length, text, NULL))
				bits |= (Bits)1 << i;
	}
	return bits;
}

struct IdleMatcher {
	const IdleRules *rules;
	Bits join, timer, gil, kernel;
	GArray *path;
	struct {
		Bits bits;
		size_t count, index;
	} last; // many threads in a row wait alike

	Dict *dict; // what the rest is about
	Intern asked;
	GArray *answers; // Bits, for each of those
	Intern sets;	 // Bits
	GArray *stacks;	 // for each: 0 until matched, then 1 plus the index of its set
};

static const IdleRules *built_in_rules(void)
{
	static IdleRules *rules;
	g_autoptr(GError) error = NULL;

	if (g_once_init_enter(&rules)) {
		IdleRules *loaded = idle_rules_load(NULL, &error);
		if (!loaded)
			g_error("%s", error->message);
		g_once_init_leave(&rules, loaded);
	}
	return rules;
}

IdleMatcher *idle_matcher_new(const IdleRules *rules)
{
	rules = rules ?: built_in_rules();
	IdleMatcher matcher = { rules,
				match(rules, KEY_WAIT, "join"),
				match(rules, KEY_WAIT, "timer"),
				match(rules, KEY_WAIT, "gil"),
				match(rules, KEY_WAIT, "kernel-thread"),
				array_new(uint32_t) };
	return g_memdup2(&matcher, sizeof(matcher));
}

static void forget(IdleMatcher *matcher)
{
	if (!matcher->dict)
		return;
	dict_unref(matcher->dict);
	intern_clear(&matcher->asked);
	g_array_unref(matcher->answers);
	intern_clear(&matcher->sets);
	g_array_unref(matcher->stacks);
}

void idle_matcher_free(IdleMatcher *matcher)
{
	forget(matcher);
	g_array_unref(matcher->path);
	g_free(matcher);
}

static void use_dict(IdleMatcher *matcher, Dict *dict)
{
	if (dict != matcher->dict) {
		forget(matcher);
		matcher->dict = dict_ref(dict);
		intern_init(&matcher->asked, 2 * sizeof(uint32_t));
		matcher->answers = g_array_set_size(array_new(Bits), 1);
		intern_init(&matcher->sets, sizeof(Bits));
		matcher->stacks = g_array_append_vals(array_new(uint32_t), &(uint32_t){ 1 }, 1);
	}
	if (matcher->stacks->len != dict->stacks.count)
		g_array_set_size(matcher->stacks, dict->stacks.count);
}

// Each string is matched once for each key.
static Bits match_string(IdleMatcher *matcher, Key key, uint32_t string)
{
	uint32_t index = intern_add(&matcher->asked, (uint32_t[]){ key + 1, string });

	if (index == matcher->answers->len) {
		const char *text = dict_string(matcher->dict, string);
		Bits bits = match(matcher->rules, key,
				  key == KEY_MODULE ? text_basename(text) : text);
		g_array_append_val(matcher->answers, bits);
	}
	return g_array_index(matcher->answers, Bits, index);
}

static Bits match_in_place(const IdleMatcher *matcher, uint32_t place, uint32_t function)
{
	g_autofree char *text = g_strconcat(text_basename(dict_string(matcher->dict, place)), "!",
					    dict_string(matcher->dict, function), NULL);

	return place ? match(matcher->rules, KEY_FRAME, text) : 0;
}

// And so is each frame, with its source file and with its module.
static Bits match_placed(IdleMatcher *matcher, uint32_t frame_index)
{
	const Frame *frame = dict_frame(matcher->dict, frame_index);
	uint32_t index = intern_add(&matcher->asked, (uint32_t[]){ KEY_FRAME + 1, frame_index });

	if (index == matcher->answers->len) {
		uint32_t module = dict_module(matcher->dict, frame->module)->path;
		Bits bits = match_in_place(matcher, frame->file, frame->function) |
			    match_in_place(matcher, module, frame->function);
		g_array_append_val(matcher->answers, bits);
	}
	return g_array_index(matcher->answers, Bits, index);
}

// The index of the first of so many that fits, or that count.
static size_t first_fit(const IdleRules *rules, size_t count, Bits bits)
{
	size_t i = 0;

	while (i < count && (bits & rules->rules[i].conditions) != rules->rules[i].conditions)
		i++;
	return i;
}

static Bits set_of(const IdleMatcher *matcher, uint32_t stack)
{
	return *(const Bits *)intern_get(&matcher->sets,
					 g_array_index(matcher->stacks, uint32_t, stack) - 1);
}

// What the stack's last frame adds.
static Bits match_frame(IdleMatcher *matcher, uint32_t stack)
{
	const Dict *dict = matcher->dict;
	const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
	Key key = frame->flags & FRAME_KERNEL ? KEY_KERNEL : KEY_FUNCTION;

	return match_string(matcher, key, frame->function) |
	       match_placed(matcher, dict_stack(dict, stack)->frame) |
	       match_string(matcher, KEY_MODULE, dict_module(dict, frame->module)->path) |
	       (waits_for_gil(dict, stack) ? matcher->gil : 0);
}

// Most stacks belong to no wait, and are never looked at.
static Bits match_stack(IdleMatcher *matcher, uint32_t leaf)
{
	const Dict *dict = matcher->dict;
	uint32_t *sets = (uint32_t *)matcher->stacks->data;

	for (size_t i = stacks_climb(&dict->stacks, leaf, sets, matcher->path); i-- > 0;) {
		uint32_t at = g_array_index(matcher->path, uint32_t, i);
		Bits bits = set_of(matcher, dict_stack(dict, at)->parent) |
			    match_frame(matcher, at);
		sets[at] = 1 + intern_add(&matcher->sets, &bits);
	}
	return set_of(matcher, leaf);
}

static size_t find_rule(IdleMatcher *matcher, Dict *dict, const Sample *sample, size_t count)
{
	if (!count)
		return 0;
	use_dict(matcher, dict);
	const Thread *thread = dict_thread(dict, sample->thread);
	Bits bits = match_stack(matcher, sample->stack) |
		    match_string(matcher, KEY_SYSCALL, sample->syscall) |
		    match_string(matcher, KEY_COMM, thread->labels[LABEL_COMM]) |
		    (sample_is_join(dict, sample) ? matcher->join : 0) |
		    (sample->flags & SAMPLE_TIMER ? matcher->timer : 0) |
		    (thread->flags & THREAD_KERNEL ? matcher->kernel : 0);
	if (bits != matcher->last.bits || count != matcher->last.count)
		matcher->last = (typeof(matcher->last)){ bits, count,
							 first_fit(matcher->rules, count, bits) };
	return matcher->last.index;
}

StackSays idle_matcher_ask(IdleMatcher *matcher, Dict *dict, const Sample *sample)
{
	const IdleRules *rules = matcher->rules;
	size_t index = find_rule(matcher, dict, sample, rules->rule_count);
	bool is_idle = index < rules->rule_count && rules->rules[index].idle;

	if (index < rules->first_guess)
		return is_idle ? SAYS_IDLE : SAYS_BUSY;
	return is_idle ? SAYS_MAYBE_IDLE : SAYS_MAYBE_BUSY;
}

// What a file says goes before the built-in rules: its writer knew more, such as which waits were
// joins.
static uint32_t marks_of(IdleMatcher *matcher, Dict *dict, const Sample *sample)
{
	const IdleRules *rules = matcher->rules;
	bool is_said = sample->flags & (SAMPLE_SAID_IDLE | SAMPLE_SAID_BUSY);
	size_t count = is_said || sample->reason ? rules->users_rule_count : rules->rule_count;

	if (!sample_may_be_idle(sample))
		return sample->reason >= REASON_FIRST_UNCLEAR ? SAMPLE_UNCLEAR : 0;
	size_t index = find_rule(matcher, dict, sample, count);
	if (index < count)
		return (rules->rules[index].idle ? SAMPLE_IDLE : 0) |
		       (index < rules->users_rule_count ? SAMPLE_BY_RULE : 0);
	if (is_said)
		return SAMPLE_BY_RULE | (sample->flags & SAMPLE_SAID_IDLE ? SAMPLE_IDLE : 0);
	if (!sample->reason)
		return thread_is_ours(dict, sample->thread) ? SAMPLE_IDLE : 0;
	return reason_is_idle(sample->reason)  ? SAMPLE_IDLE :
	       reason_is_delay(sample->reason) ? 0 :
						 SAMPLE_UNCLEAR;
}

bool idle_matcher_test(IdleMatcher *matcher, Dict *dict, const Sample *sample)
{
	return marks_of(matcher, dict, sample) & SAMPLE_IDLE;
}

// Each part of a long wait was judged by what was known then, and the last knew most.
static void mark_all(IdleMatcher *matcher, Dict *dict, GArray *samples)
{
	g_autoptr(GHashTable) later = idmap_new(NULL); // ID(thread id) to its earliest part so far

	for (guint i = samples->len; i-- > 0;) {
		Sample *sample = &g_array_index(samples, Sample, i);
		if (sample->kind == SAMPLE_TASK)
			sample->flags |= marks_of(matcher, dict, sample);
		if (sample->kind != SAMPLE_BLOCKED)
			continue;
		void *thread = ID(dict_thread(dict, sample->thread)->id);
		const Sample *next = sample->flags & SAMPLE_OPEN ?
					     g_hash_table_lookup(later, thread) :
					     NULL;
		if (next && next->time_ns == sample_end(sample))
			sample->reason = next->reason;
		if (sample->flags & SAMPLE_CONTINUES && sample->reason)
			g_hash_table_insert(later, thread, sample);
		sample->flags |= marks_of(matcher, dict, sample);
	}
}

void idle_mark(const IdleRules *rules, Profile *profile)
{
	g_autoptr(IdleMatcher) matcher = idle_matcher_new(rules);

	mark_all(matcher, profile->dict, profile->samples);
	mark_all(matcher, profile->dict, profile->others);
}
