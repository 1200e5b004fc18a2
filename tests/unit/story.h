// A profile told as what one thread did after another, with a sample each millisecond.
#pragma once
#include "test.h"

#include "report/report.h"

typedef struct {
	Profile *profile;
	uint32_t thread;
	int64_t now_ns;
} Story;

Story story_begin(void);
void work(Story *story, int samples, const char *stack);
Sample *block(Story *story, int ms, const char *syscall, const char *stack);

// These end the stories. parameters are NULL, or like "slow function=f".
json_t *tell(Story *story, const Report *report, const char *parameters);
json_t *tell_beside(Story *story, Story *baseline, const Report *report, const char *parameters);

const json_t *row(const json_t *report, const char *list, size_t index);
const char *culprit_of(const json_t *path);
void assert_path(const json_t *report, size_t rank, const char *culprit, int ms);
// Caller frees.
char *text_of(const Report *report, const json_t *json);
