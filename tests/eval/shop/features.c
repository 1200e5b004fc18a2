// The features that can be faulty.
#include "shop.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#define SIDEBAR_ITEMS 300

static volatile long kept;

// It is asked only whether a file is there.
FRAME static void file_describe(const char *path)
{
	char resolved[PATH_MAX];
	struct statfs disk;
	struct stat status;

	kept += stat(path, &status);
	if (!has_fault("stat"))
		return;
	kept += !realpath(path, resolved) + statfs(path, &disk) + lstat(path, &status);
	kept += listxattr(path, resolved, sizeof(resolved)) + access(path, R_OK | W_OK);
}

FRAME void asset_check(const Request *request)
{
	file_describe("/dev/shm/../pts/../null");
}

FRAME static void text_lower(char *text)
{
	size_t (*volatile measure)(const char *) = strlen;
	bool again = has_fault("strlen");

	for (size_t i = 0, length = measure(text); i < (again ? measure(text) : length); i++)
		text[i] = (char)tolower(text[i]);
}

FRAME void comment_clean(const Request *request)
{
	char comment[1200];

	memset(comment, 'A' + (int)request->number % 26, sizeof(comment) - 1);
	comment[sizeof(comment) - 1] = '\0';
	text_lower(comment);
}

FRAME static void digest_compute(unsigned char digest[20], unsigned seed)
{
	for (unsigned i = 0; i < 80; i++)
		digest[i % 20] = (seed = seed * 1664525 + 1013904223) >> 24;
}

FRAME static void digest_to_hex(char *hex, const unsigned char digest[20])
{
	for (size_t i = 0, slowly = has_fault("sprintf"); i < 20; i++) {
		if (slowly) {
			sprintf(hex + 2 * i, "%02x", digest[i]);
		} else {
			hex[2 * i] = "0123456789abcdef"[digest[i] >> 4];
			hex[2 * i + 1] = "0123456789abcdef"[digest[i] & 15];
		}
	}
}

FRAME void session_sign(const Request *request)
{
	unsigned char digest[20];
	char hex[41];

	for (unsigned cookie = 0; cookie < 30; cookie++) {
		digest_compute(digest, request->number + cookie);
		digest_to_hex(hex, digest);
	}
}

FRAME static void table_rehash(void)
{
	for (int64_t end = now_on(CLOCK_MONOTONIC) + 200 * MS; now_on(CLOCK_MONOTONIC) < end;)
		for (int i = 0; i < 200000; i++)
			kept = kept * 31 + i;
}

FRAME void session_store(const Request *request)
{
	if (has_fault("stall") && request->number % 1000 == 500)
		table_rehash();
}

FRAME static void log_scan(size_t bytes)
{
	static char log[1 << 16] = "GET /";

	for (size_t i = 0; i < bytes; i++)
		kept += isprint(log[i % sizeof(log)]);
}

FRAME void admin_search(void)
{
	log_scan(has_fault("scan") ? 48 << 20 : 4 << 10);
}

FRAME static void item_name(int item)
{
	char name[40];
	kept += snprintf(name, sizeof(name), "item-%d.png", item);
}

FRAME static void item_date(int item)
{
	struct tm date;
	char text[40];
	kept += (long)strftime(text, sizeof(text), "%F",
			       gmtime_r(&(time_t){ item * 9973L }, &date));
}

FRAME static void item_size(int item)
{
	kept += (long)strtod(item % 2 ? "1234.5678" : "0.000123", NULL);
}

FRAME static void item_icon(int item)
{
	kept += fnmatch("*.[pj][np]g", item % 2 ? "a-long-name.png" : "notes.txt", 0);
}

FRAME static void item_owner(int item)
{
	char user[16], group[16];
	kept += sscanf(item % 2 ? "alice:staff" : "bob:wheel", "%15[^:]:%15s", user, group);
}

FRAME static void item_tags(int item)
{
	for (int tag = 0; tag < 4; tag++)
		free(*(char *volatile[]){ strndup("red green blue", 3 + (item + tag) % 9) });
}

FRAME void sidebar_refresh(void)
{
	for (int item = 0; item < (has_fault("refresh") ? SIDEBAR_ITEMS : 3); item++) {
		item_name(item);
		item_date(item);
		item_size(item);
		item_icon(item);
		item_owner(item);
		item_tags(item);
	}
}

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME void stock_reserve(const Request *request)
{
	pthread_mutex_lock(&stock_lock);
	kept += request->number;
	pthread_mutex_unlock(&stock_lock);
}

// It waits for the warehouse's answer with the lock held.
FRAME static void stock_update(void)
{
	pthread_mutex_lock(&stock_lock);
	poll(NULL, 0, 15);
	pthread_mutex_unlock(&stock_lock);
}

FRAME void *stock_sync(void *unused)
{
	for (;; poll(NULL, 0, 25))
		stock_update();
}
