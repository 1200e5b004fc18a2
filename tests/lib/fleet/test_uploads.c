// Uploads in a format that is no real server's.
#include "test.h"

#include "fleet/uploads.h"

#define BYTES_A_SAMPLE 10

static void encode_as_text(const UploadPart *part, Upload *upload)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s %s %d:", (char *)part->labels->pdata[1],
			metric_names[part->metric], part->index);
	array_each(const Sample, sample, part->profile->samples) {
		g_autofree char *stack = stack_text(part->profile->dict, sample->stack);
		g_string_append_printf(text, " (%s)", stack);
	}
	upload->plain_bytes = (size_t)part->profile->samples->len * BYTES_A_SAMPLE;
	upload->body = g_string_free_to_bytes(g_string_append_c(text, '\n'));
}

TEST(parts_keep_to_the_formats_own_limits)
{
	const UploadFormat format = { 2 * BYTES_A_SAMPLE, 100, 3, encode_as_text };
	const bool metrics[METRIC_COUNT] = { [METRIC_CPU] = true };
	static const char *const stacks[] = { "main a", "main b", "main c", "main d e f" };
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(ServiceTable) services = services_new(10);
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	g_autoptr(GString) sent = g_string_new(NULL);
	Thread thread = { .id = 1,
			  .labels[LABEL_SERVICE_NAME] = dict_add_string(profile->dict, "shop") };

	each(stack, stacks)
		add_sample(profile, intern_add(&profile->dict->threads, &thread), SAMPLE_CPU, 0,
			   MILLISECOND, *stack);
	g_autoptr(GPtrArray) uploads = uploads_make(
		profile, &(UploadPlan){ &format, metrics, labels, "seed", services, SECOND });
	for (guint i = 0; i < uploads->len; i++) {
		GBytes *body = ((Upload *)uploads->pdata[i])->body;
		g_string_append_len(sent, g_bytes_get_data(body, NULL),
				    (gssize)g_bytes_get_size(body));
	}
	g_assert_cmpstr(sent->str, ==,
			"shop cpu 0: (main a) (main b)\nshop cpu 1: (main c) ([truncated] e f)\n");
}
