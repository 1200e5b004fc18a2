#include "object/rules.h"

#include "base/intern.h"
#include "object/reader.h"

#include <string.h>

// About 8 MB in all. When either is reached the cache starts anew.
#define MAX_SITES 250000
#define MAX_RULES 8000

typedef struct {
	uint64_t binary_id, offset;
} Site;

struct Rules {
	Reader *reader;
	Intern sites, rules;
	GArray *answers; // for each site: 0 if not asked yet, else 1 + its rule's index
};

static void start_cache(Rules *rules)
{
	intern_init(&rules->sites, sizeof(Site));
	intern_init(&rules->rules, sizeof(Rule));
	rules->answers = array_new(uint32_t);
}

static void clear_cache(Rules *rules)
{
	intern_clear(&rules->sites);
	intern_clear(&rules->rules);
	g_array_unref(rules->answers);
}

Rules *rules_new(Binaries *binaries)
{
	Rules *rules = g_new0(Rules, 1);

	rules->reader = reader_new(binaries, "rules", NULL, NULL);
	start_cache(rules);
	return rules;
}

void rules_free(Rules *rules)
{
	reader_free(rules->reader);
	clear_cache(rules);
	g_free(rules);
}

static uint32_t ask(Rules *rules, Binary *binary, uint64_t offset)
{
	if (!reader_may_succeed(rules->reader, binary))
		return 1;
	Call call = { OBJECT_RULE, g_variant_new("(tt)", binary->id, offset), -1, "ay" };
	g_autoptr(GVariant) reply = reader_call(rules->reader, binary, call);
	if (!reply)
		return 0;

	Rule rule;
	if (g_variant_get_size(reply) != sizeof(rule))
		return 1;
	memcpy(&rule, g_variant_get_data(reply), sizeof(rule));
	return 1 + (rule_is_valid(&rule) ? intern_add(&rules->rules, &rule) : 0);
}

const Rule *rules_find(Rules *rules, Binary *binary, uint64_t offset)
{
	if (rules->sites.count >= MAX_SITES || rules->rules.count >= MAX_RULES) {
		clear_cache(rules);
		start_cache(rules);
	}
	uint32_t site = intern_add(&rules->sites, &(Site){ binary->id, offset });
	uint32_t *answer = array_slot(rules->answers, uint32_t, site);

	if (!*answer)
		*answer = ask(rules, binary, offset);
	return *answer > 1 ? intern_get(&rules->rules, *answer - 1) : NULL;
}

void rules_tidy(Rules *rules)
{
	reader_tidy(rules->reader);
}
