// Which waits count as being at one place.
#include "test.h"

#include "incident/readings.h"
#include "model/wait.h"

#define LIBRARY_WAIT " Condition.wait|/usr/lib/python3.11/threading.py libc`sem_wait"

static void take_place(void *place, const Dict *dict, const Reading *reading)
{
	if (reading->kind == READING_COST)
		*(uint64_t *)place = reading->place;
}

static uint64_t place_of(const char *frames)
{
	g_autoptr(Profile) profile = profile_new();
	Thread thread = *dict_thread(profile->dict, add_thread(profile, "python3", 7, 7));
	Reader *reader = reader_new(NULL);
	uint64_t place = 0;

	thread.labels[LABEL_SERVICE_NAME] = thread.labels[LABEL_COMM];
	add_wait(profile, intern_add(&profile->dict->threads, &thread), 0, SECOND, "futex", frames)
		->reason = REASON_IN_REQUEST;
	reader_read(reader, profile, take_place, &place);
	reader_free(reader);
	g_assert_cmpuint(place, !=, 0);
	return place;
}

TEST(waits_in_one_function_of_a_scripts_library_are_told_apart_by_its_own)
{
	uint64_t pool = place_of("order|/srv/shop.py take_connection|/srv/shop.py" LIBRARY_WAIT);

	g_assert_cmpuint(pool, !=, place_of("order|/srv/shop.py render|/srv/shop.py" LIBRARY_WAIT));
	g_assert_cmpuint(pool, ==,
			 place_of("refund|/srv/shop.py take_connection|/srv/shop.py" LIBRARY_WAIT));
}
