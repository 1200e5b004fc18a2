#include "report/quality.h"

#include "base/text.h"
#include "model/origin.h"

// Below this share of the answer, a weakness is in the figures but gets no sentence.
#define NOTEWORTHY 0.01
#define MAX_MODULE_NOTES 3

typedef struct {
	uint64_t *stacks; // the weight of each, and later of all that go through it
	uint64_t capped, broken, astray, stackless, unknown_python;
	uint64_t partial_python, deep_python; // the latter is a part of capped
	uint32_t coarsest;		      // the thread with the highest threshold
} Tally;

static void count_sample(Quality *quality, Tally *tally, const Sample *sample)
{
	quality->samples += sample->flags & SAMPLE_LOST ? 0 : sample_count(sample);
	quality->total += sample->weight;
	if (sample->kind <= SAMPLE_BLOCKED)
		quality->by_state[sample->kind] += sample->weight;
	tally->stacks[sample->stack] += sample->weight;
	tally->capped += sample->flags & SAMPLE_CAPPED ? sample->weight : 0;
	tally->broken += sample->flags & SAMPLE_BROKEN ? sample->weight : 0;
	tally->astray += sample->flags & SAMPLE_ASTRAY ? sample->weight : 0;
	tally->stackless += sample->flags & SAMPLE_STACKLESS ? sample->weight : 0;

	tally->unknown_python += sample->flags & SAMPLE_UNKNOWN_RUNTIME ? sample->weight : 0;
	if (sample->flags & SAMPLE_PARTIAL_SCRIPT)
		*(sample->flags & SAMPLE_CAPPED ? &tally->deep_python :
						  &tally->partial_python) += sample->weight;

	uint64_t threshold_ns = sample->threshold_us * (uint64_t)MICROSECOND;
	if (threshold_ns > quality->threshold_ns && sample->kind == SAMPLE_BLOCKED) {
		quality->threshold_ns = threshold_ns;
		tally->coarsest = sample->thread;
	}
}

static void note_module(Profile *profile, const Module *module, double share)
{
	const char *path = dict_string(profile->dict, module->path);

	if (module->problem)
		profile_note(profile, "Names are missing for %s: %s.", path,
			     dict_string(profile->dict, module->problem));
	else if (path[0] == '/')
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

static void note_stacks(Profile *profile, const Quality *quality, const Tally *tally)
{
	double total = (double)quality->total;

	if ((double)(tally->capped - tally->deep_python) > NOTEWORTHY * total)
		profile_note(
			profile,
			"%s has stacks too large to copy whole; they are under " MARKER_TRUNCATED
			". The limit is --stack-kb, or 32 KiB for those taken inside the scheduler.",
			text_percent((double)(tally->capped - tally->deep_python) / total).s);
	if ((double)(tally->broken - tally->astray) > NOTEWORTHY * total)
		profile_note(
			profile,
			"%s has stacks that could not be unwound to their start; they are under " MARKER_TRUNCATED
			". The usual cause is code without unwind tables.",
			text_percent((double)(tally->broken - tally->astray) / total).s);
	if ((double)tally->astray > NOTEWORTHY * total)
		profile_note(
			profile,
			"%s has stacks on which a return address led to no caller; they are under " MARKER_TRUNCATED
			". The program switched stacks there or overwrote one, or has assembly whose unwind rules are wrong.",
			text_percent((double)tally->astray / total).s);
	if ((double)tally->stackless > NOTEWORTHY * total)
		profile_note(profile,
			     "%s has no stack; it is counted under " MARKER_NO_STACK
			     " and " MARKER_LOST ".",
			     text_percent((double)tally->stackless / total).s);
	if (quality->threshold_ns > 2 * MAX(profile->period_ns, 10 * MILLISECOND))
		profile_note(
			profile,
			"Waits shorter than %s were sampled (most coarsely in %s). Totals hold; single waits may be missing. See --budget, and record's --off-cpu-threshold.",
			text_duration((int64_t)quality->threshold_ns).s,
			dict_label(profile->dict, tally->coarsest, LABEL_COMM));
}

static bool has_module(const Dict *dict, const char *pattern)
{
	for (uint32_t i = 1; i < dict->modules.count; i++)
		if (g_pattern_match_simple(pattern, dict_string(dict, dict_module(dict, i)->path)))
			return true;
	return false;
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
static void note_runtimes(Profile *profile, const Quality *quality, const uint64_t *weights)
{
	const Dict *dict = profile->dict;
	double least = NOTEWORTHY * (double)quality->total, anonymous = 0;

	// What CPython's JIT made stands under the Python frame that it is for.
	for (uint32_t i = 1; i < dict->stacks.count; i++)
		if (g_str_equal(dict_string(dict,
					    dict_frame(dict, dict_stack(dict, i)->frame)->function),
				ANONYMOUS_CODE) &&
		    !is_run_by_script(dict, i))
			anonymous += (double)weights[i];
	bool has_java = has_module(dict, "*/libjvm.so"),
	     has_node = has_module(dict, "*/node") || has_module(dict, "*/libnode.so*");
	if (anonymous > least && has_java)
		profile_note(
			profile,
			"Java code has no names; run java with -XX:+PreserveFramePointer, and `jcmd PID Compiler.perfmap` from time to time.");
	if (anonymous > least && has_node)
		profile_note(
			profile,
			"JavaScript code has no names; run node with --perf-basic-prof and --interpreted-frames-native-stack.");
	if (anonymous > least && !has_java && !has_node)
		profile_note(
			profile,
			"Code made at run time has no names; have its runtime write a perf map or a jitdump (java: -XX:+PreserveFramePointer and `jcmd PID Compiler.perfmap`; node: --perf-basic-prof).");
}

static void note_python(Profile *profile, const Quality *quality, const Tally *tally)
{
	double total = (double)quality->total;

	if ((double)tally->unknown_python > NOTEWORTHY * total)
		profile_note(
			profile,
			"A Python of an unknown version shows only native frames; dwell knows CPython 3.10 to 3.15, with the GIL.");
	if ((double)tally->deep_python > NOTEWORTHY * total)
		profile_note(
			profile,
			"%s has Python stacks deeper than 512 frames (256 in CPython 3.10); their inner frames are under " MARKER_TRUNCATED
			".",
			text_percent((double)tally->deep_python / total).s);
	if ((double)tally->partial_python > NOTEWORTHY * total)
		profile_note(
			profile,
			"%s lacks Python frames, or shows them as [python]. The usual causes are a program that had only just started, and code that was freed at once.",
			text_percent((double)tally->partial_python / total).s);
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
	Tally tally = { .stacks = stacks };
	Quality quality = {};

	array_each(const Sample, sample, profile->samples) {
		if (!metric_counts(query->metric, sample))
			continue;
		if (sample->flags & SAMPLE_IDLE && !show_idle)
			quality.idle_hidden_ns += sample->weight;
		else
			count_sample(&quality, &tally, sample);
	}
	array_each(const Account, account, profile->accounts)
		g_hash_table_add(threads, ID(dict_thread(profile->dict, account->thread)->id));
	quality.threads = g_hash_table_size(threads);
	quality.complete_stacks = 1 - (double)(tally.capped + tally.broken + tally.stackless) /
					      (double)MAX(quality.total, 1);

	if (!quality.total &&
	    !(query->estimate && profile->samples->len && profile_is_imported(profile)))
		note_emptiness(profile, query, &quality);
	if (profile->own_only)
		profile_note(
			profile,
			"Only your own processes are shown; root and the group dwell see all.");
	note_losses(profile);
	note_stacks(profile, &quality, &tally);
	quality.named_frames = assess_names(profile, stacks);
	note_missing_detail(profile, stacks, quality.total);
	note_runtimes(profile, &quality, stacks);
	note_python(profile, &quality, &tally);
	return quality;
}
