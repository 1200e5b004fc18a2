#include "report/quality.h"

#include "base/text.h"
#include "classify/library.h"
#include "model/origin.h"
#include "runtime/runtime.h"

// Below this share of the answer, a weakness is in the figures but gets no sentence.
#define NOTEWORTHY 0.01
#define MAX_MODULE_NOTES 3

typedef struct {
	uint64_t unknown, partial, too_deep;
} ScriptWeaknesses;

typedef struct {
	const Dict *dict;
	uint64_t *stacks; // the weight of each, and later of all that go through it
	uint64_t capped, broken, astray, stackless;
	uint64_t deep_script;			     // a part of capped
	ScriptWeaknesses scripts[RUNTIME_COUNT + 1]; // the last is for those that no stack names
	uint8_t *module_runtimes;		     // 1 + that index, or 0 if not yet known
	uint32_t coarsest;			     // the thread with the highest threshold
} Weaknesses;

static RuntimeId runtime_of_language(Language language)
{
	RuntimeId id = 0;

	while (id < RUNTIME_COUNT &&
	       !(runtimes[id]->describe && runtimes[id]->language == language))
		id++;
	return id;
}

static RuntimeId runtime_of_frame(Weaknesses *weak, const Frame *frame)
{
	uint8_t *known = &weak->module_runtimes[frame->module];

	if (frame->flags & FRAME_MANAGED)
		return runtime_of_language(frame->language);
	if (!*known) {
		const LanguageTraits *traits = language_run_by(
			dict_string(weak->dict, dict_module(weak->dict, frame->module)->path));
		*known = 1 + runtime_of_language(traits ? traits->language : LANGUAGE_UNKNOWN);
	}
	return *known - 1;
}

static void count_script(Weaknesses *weak, const Sample *sample)
{
	RuntimeId id = RUNTIME_COUNT;

	for (uint32_t at = sample->stack; at && id == RUNTIME_COUNT;
	     at = dict_stack(weak->dict, at)->parent)
		id = runtime_of_frame(weak,
				      dict_frame(weak->dict, dict_stack(weak->dict, at)->frame));
	if (sample->flags & SAMPLE_UNKNOWN_RUNTIME) {
		weak->scripts[id].unknown += sample->weight;
	} else if (sample->flags & SAMPLE_CAPPED &&
		   (id == RUNTIME_COUNT || runtimes[id]->notes->too_deep)) {
		weak->scripts[id].too_deep += sample->weight;
		weak->deep_script += sample->weight;
	} else {
		weak->scripts[id].partial += sample->weight;
	}
}

static void count_sample(Quality *quality, Weaknesses *weak, const Sample *sample)
{
	quality->samples += sample->flags & SAMPLE_LOST ? 0 : sample_count(sample);
	quality->total += sample->weight;
	if (sample_state(sample) < STATE_COUNT)
		quality->by_state[sample_state(sample)] += sample->weight;
	weak->stacks[sample->stack] += sample->weight;
	weak->capped += sample->flags & SAMPLE_CAPPED ? sample->weight : 0;
	weak->broken += sample->flags & SAMPLE_BROKEN ? sample->weight : 0;
	weak->astray += sample->flags & SAMPLE_ASTRAY ? sample->weight : 0;
	weak->stackless += sample->flags & SAMPLE_STACKLESS ? sample->weight : 0;

	if (sample->flags & (SAMPLE_UNKNOWN_RUNTIME | SAMPLE_PARTIAL_SCRIPT))
		count_script(weak, sample);

	uint64_t threshold_ns = sample->threshold_us * (uint64_t)MICROSECOND;
	if (threshold_ns > quality->threshold_ns && sample->kind == SAMPLE_BLOCKED) {
		quality->threshold_ns = threshold_ns;
		weak->coarsest = sample->thread;
	}
}

// Debug symbols would only name more of the interpreter.
static bool runs_unread_scripts(const char *path)
{
	return text_matches_glob(
		"perl perl5* libperl* lua lua?.? luajit* liblua* beam.smp libcoreclr.so",
		text_basename(path));
}

static void note_module(Profile *profile, const Module *module, double share)
{
	const char *path = dict_string(profile->dict, module->path);

	if (module->problem)
		profile_note(profile, "Names are missing for %s: %s.", path,
			     dict_string(profile->dict, module->problem));
	else if (runs_unread_scripts(path))
		profile_note(profile,
			     "dwell does not show the functions of the language that %s runs.",
			     path);
	else if (path[0] == '/' && !language_run_by(path))
		profile_note(
			profile,
			"%s of the frames are in %s and have no names; install its debug symbols.",
			text_percent(share).s, path);
}

// For the binaries whose frames have names, but not all that they could have.
static void note_missing_detail(Profile *profile, const uint64_t *weights, uint64_t total)
{
	const Dict *dict = profile->dict;
	g_autofree double *named = g_new0(double, dict->modules.count);
	int notes = 0;

	for (uint32_t i = 1; i < dict->stacks.count; i++) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, i)->frame);
		named[frame->module] += frame->flags & FRAME_UNNAMED ? 0 : (double)weights[i];
	}
	for (uint32_t i = 1; i < dict->modules.count; i++) {
		const Module *module = dict_module(dict, i);
		if (module->problem && named[i] > NOTEWORTHY * (double)total &&
		    notes++ < MAX_MODULE_NOTES)
			profile_note(profile, "Inlined calls are missing for %s: %s.",
				     dict_string(dict, module->path),
				     dict_string(dict, module->problem));
	}
}

// Returns the share of frames that have names.
static double assess_names(Profile *profile, uint64_t *weights)
{
	const Dict *dict = profile->dict;
	g_autofree double *unnamed = g_new0(double, dict->modules.count);
	double all = 0, all_unnamed = 0;

	for (uint32_t i = dict->stacks.count - 1; i > 0; i--) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, i)->frame);
		weights[dict_stack(dict, i)->parent] += weights[i];
		all += frame->flags & FRAME_MARKER ? 0 : (double)weights[i];
		if (frame->flags & FRAME_UNNAMED) {
			unnamed[frame->module] += (double)weights[i];
			all_unnamed += (double)weights[i];
		}
	}
	for (int notes = 0; all > 0 && notes < MAX_MODULE_NOTES; notes++) {
		uint32_t worst = 0;
		for (uint32_t i = 1; i < dict->modules.count; i++)
			worst = !worst || unnamed[i] > unnamed[worst] ? i : worst;
		const Module *module = dict_module(dict, worst);
		if (worst &&
		    unnamed[worst] > (module->problem ? NOTEWORTHY : 15 * NOTEWORTHY) * all)
			note_module(profile, module, unnamed[worst] / all);
		unnamed[worst] = 0;
	}
	return all > 0 ? 1 - all_unnamed / all : 1;
}

static void note_share(Profile *profile, uint64_t weight, double total, const char *text)
{
	if (text && (double)weight > NOTEWORTHY * total)
		profile_note(profile, "%s %s", text_percent((double)weight / total).s, text);
}

static void note_stacks(Profile *profile, const Quality *quality, const Weaknesses *weak)
{
	double total = (double)quality->total;

	note_share(profile, weak->capped - weak->deep_script, total,
		   "has stacks too large to copy whole; they are under " MARKER_TRUNCATED
		   ". The limit is --stack-kb, or 32 KiB for those taken inside the scheduler.");
	note_share(
		profile, weak->broken - weak->astray, total,
		"has stacks that could not be unwound to their start; they are under " MARKER_TRUNCATED
		". The usual cause is code without unwind tables.");
	note_share(
		profile, weak->astray, total,
		"has stacks on which a return address led to no caller; they are under " MARKER_TRUNCATED
		". The program switched stacks there or overwrote one, or has assembly whose unwind rules are wrong.");
	note_share(profile, weak->stackless, total,
		   "has no stack; it is counted under " MARKER_NO_STACK " and " MARKER_LOST ".");
	if (quality->threshold_ns > 2 * MAX(profile->period_ns, 10 * MILLISECOND))
		profile_note(
			profile,
			"Waits shorter than %s were sampled (most coarsely in %s). Totals hold; single waits may be missing. See --budget, and record's --off-cpu-threshold.",
			text_duration((int64_t)quality->threshold_ns).s,
			dict_label(profile->dict, weak->coarsest, LABEL_COMM));
}

static bool is_run_by_script(const Dict *dict, uint32_t stack)
{
	// Between them may lie the way into that code.
	for (int steps = 0; steps < 3 && (stack = dict_stack(dict, stack)->parent); steps++) {
		const Frame *frame = dict_frame(dict, dict_stack(dict, stack)->frame);
		if (frame->flags & FRAME_MANAGED)
			return frame->file;
	}
	return false;
}

// weights are those of all stacks that go through each.
static double unnamed_code_weight(const Dict *dict, const uint64_t *weights)
{
	double weight = 0;

	// What an interpreter's JIT made stands under the script's frame that it is for.
	for (uint32_t i = 1; i < dict->stacks.count; i++)
		if (g_str_equal(dict_string(dict,
					    dict_frame(dict, dict_stack(dict, i)->frame)->function),
				ANONYMOUS_CODE) &&
		    !is_run_by_script(dict, i))
			weight += (double)weights[i];
	return weight;
}

static void note_runtimes(Profile *profile, const Quality *quality, const Weaknesses *weak)
{
	static const RuntimeNotes embedded = {
		.unknown_version = "An interpreter of an unknown version shows only native frames.",
		.too_deep =
			"has stacks deeper than dwell reads of an interpreter; their inner frames are under " MARKER_TRUNCATED
			".",
		.partial =
			"lacks an interpreter's frames. The usual cause is a program that had only just started.",
	};
	double total = (double)quality->total;
	bool lacks_names = unnamed_code_weight(profile->dict, weak->stacks) > NOTEWORTHY * total;

	for (RuntimeId id = 0; id <= RUNTIME_COUNT; id++) {
		const RuntimeNotes *notes = id < RUNTIME_COUNT ? runtimes[id]->notes : &embedded;
		if (!notes)
			continue;
		if (notes->unknown_version &&
		    (double)weak->scripts[id].unknown > NOTEWORTHY * total) {
			profile_note(profile, "%s", notes->unknown_version);
			lacks_names = false;
		}
		note_share(profile, weak->scripts[id].too_deep, total, notes->too_deep);
		note_share(profile, weak->scripts[id].partial, total, notes->partial);
		if (notes->unnamed_code && lacks_names)
			profile_note(profile, "%s", notes->unnamed_code);
	}
}

static void note_losses(Profile *profile)
{
	for (int cause = 0; cause < LOSS_COUNT; cause++)
		if (profile->lost[cause])
			profile_note(profile, "Lost (%s): %s %s; %s.", loss_causes[cause].name,
				     text_count(profile->lost[cause]).s, loss_causes[cause].what,
				     loss_causes[cause].remedy);
}

static void note_emptiness(Profile *profile, const Query *query, const Quality *quality)
{
	g_autofree char *selection = query_selection(query);
	bool has_threads = profile->accounts->len || profile->samples->len;

	if (spans_length(profile->gaps) >= span_length(profile->window))
		profile_note(
			profile,
			"Nothing was captured in this window; choose another with --since and --until.");
	else if (!has_threads && selection)
		profile_note(
			profile,
			"No thread matches %s in this window; `dwell labels` lists what there is.",
			selection);
	else if (!has_threads)
		profile_note(profile, "No thread that you may see was alive in this window.");
	else if (quality->idle_hidden_ns)
		profile_note(profile, "The threads only waited for work; --idle shows where.");
	else
		profile_note(
			profile,
			"The threads were alive but gave no samples of the metric %s; try a longer window or another --metric.",
			profile_metric(profile, query->metric).name);
}

Quality quality_assess(Profile *profile, const Query *query, bool show_idle)
{
	g_autofree uint64_t *stacks = g_new0(uint64_t, profile->dict->stacks.count);
	g_autoptr(GHashTable) threads = idmap_new(NULL);
	g_autofree uint8_t *module_runtimes = g_malloc0(profile->dict->modules.count);
	Weaknesses weak = { profile->dict, stacks, .module_runtimes = module_runtimes };
	Quality quality = {};

	array_each(const Sample, sample, profile->samples) {
		if (sample->kind == SAMPLE_TASK && !(sample->flags & SAMPLE_IDLE))
			quality.task_ns += sample->weight;
		if (!metric_counts(query->metric, sample))
			continue;
		if (sample->flags & SAMPLE_IDLE && !show_idle)
			quality.idle_hidden_ns += sample->weight;
		else
			count_sample(&quality, &weak, sample);
	}
	array_each(const Account, account, profile->accounts)
		g_hash_table_add(threads, ID(dict_thread(profile->dict, account->thread)->id));
	quality.threads = g_hash_table_size(threads);
	quality.complete_stacks = 1 - (double)(weak.capped + weak.broken + weak.stackless) /
					      (double)MAX(quality.total, 1);

	if (!quality.total && !(quality.task_ns && query_adds_tasks(query)) &&
	    !(query->estimate && profile->samples->len && profile_is_imported(profile)))
		note_emptiness(profile, query, &quality);
	if (profile->own_only)
		profile_note(
			profile,
			"Only your own processes are shown; root and the group dwell see all.");
	note_losses(profile);
	note_stacks(profile, &quality, &weak);
	quality.named_frames = assess_names(profile, stacks);
	note_missing_detail(profile, stacks, quality.total);
	note_runtimes(profile, &quality, &weak);
	return quality;
}
