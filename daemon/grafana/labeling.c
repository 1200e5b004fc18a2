#include "grafana/labeling.h"

#include <string.h>

G_STATIC_ASSERT(ALL_LABELS < 32);

const char *label_name(int label)
{
	static const char *const own[ALL_LABELS - LABEL_COUNT] = { "state", "syscall", "idle",
								   "__name__", "__profile_type__" };
	return label < LABEL_COUNT ? label_names[label] : own[label - LABEL_COUNT];
}

int label_find(const char *name)
{
	for (int label = 0; label < ALL_LABELS; label++)
		if (!strcmp(name, label_name(label)))
			return label;
	return -1;
}

LabelMask label_mask(char *const *names, size_t count)
{
	LabelMask mask = 0;

	for (size_t i = 0; i < count; i++) {
		int label = label_find(names[i]);
		mask |= label < 0 ? 0 : 1U << label;
	}
	return mask;
}

Labeling labeling_of(const Sample *sample, const ProfileType *type)
{
	return (Labeling){ sample->thread, sample->syscall, type - profile_types, sample->kind,
			   !!(sample->flags & SAMPLE_IDLE) };
}

static const char *number(uint32_t value, Short *room)
{
	g_snprintf(room->s, sizeof(room->s), "%u", value);
	return room->s;
}

const char *labeling_value(const Labeling *labeling, const Dict *dict, int label, Short *room)
{
	switch (label) {
	case LABEL_PID:
		return number(dict_thread(dict, labeling->thread)->pid, room);
	case LABEL_TID:
		return number(dict_thread(dict, labeling->thread)->tid, room);
	case LABEL_STATE:
		return labeling->kind <= SAMPLE_BLOCKED ? state_names[labeling->kind] : "";
	case LABEL_SYSCALL:
		return dict_string(dict, labeling->syscall);
	case LABEL_IDLE:
		return labeling->idle ? "true" : "false";
	case LABEL_TYPE_NAME:
		return profile_types[labeling->type].name;
	case LABEL_TYPE_ID:
		return profile_types[labeling->type].id;
	default:
		return dict_label(dict, labeling->thread, label);
	}
}
