#include "cli/sender.h"

#include "api/api.h"
#include "base/fd.h"
#include "common/log.h"
#include "report/json/values.h"
#include "store/parcel.h"

#include <poll.h>
#include <sys/eventfd.h>

#define FOLLOW_MS 500
#define RETRY_MS 2000
#define PATIENCE_NS MINUTE
// A receiver that makes room by dropping this very recording would be sent it for ever.
#define MAX_SETBACKS 3

typedef struct {
	const Client *client;
	ParcelReader *reader;
	const int *stop;
	int64_t stored; // at the other end; -1 until it has said
	int setbacks;
} Transfer;

static bool send_one(Transfer *transfer, int64_t number, GError **err)
{
	g_autoptr(GBytes) parcel = parcel_reader_get(transfer->reader, number, err);
	g_autoptr(GBytes) body = parcel ? client_ask(transfer->client,
						     (ClientRequest){ CHUNKS_PATH, .body = parcel,
								      .stop = transfer->stop },
						     err) :
					  NULL;
	if (!body)
		return false;

	g_autoptr(json_t) json = json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0,
					    NULL);
	if (!json_is_integer(json_object_get(json, "stored")))
		return fail(err, ERROR_FAILED, "%s gave no receipt; is it a dwell daemon?",
			    transfer->client->address);
	transfer->stored = field_number(json, "stored");
	if (transfer->stored < number && ++transfer->setbacks > MAX_SETBACKS)
		return fail(err, ERROR_FAILED,
			    "%s does not keep what it is sent; raise its --history-mb",
			    transfer->client->address);
	return true;
}

static bool catch_up(Transfer *transfer, GError **err)
{
	int64_t count;

	if (!parcel_reader_count(transfer->reader, &count, err))
		return false;
	while (transfer->stored < count)
		if (!send_one(transfer, transfer->stored + 1, err))
			return false;
	return true;
}

bool send_check(const Client *client, Store *store, GError **err)
{
	g_autoptr(ParcelReader) reader = parcel_reader_new(store);
	return catch_up(&(Transfer){ client, reader, NULL, -1 }, err);
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms) > 0;
}

struct Sender {
	Transfer transfer;
	int stop, stop_fd;
	GThread *thread;
};

static void *follow(void *context)
{
	Sender *sender = context;

	for (bool was_good = true;
	     !is_readable(sender->stop_fd, was_good ? FOLLOW_MS : RETRY_MS);) {
		g_autoptr(GError) error = NULL;
		bool good = catch_up(&sender->transfer, &error);
		if (was_good && !good && !g_atomic_int_get(&sender->stop))
			say("warning: sending is held up, and will catch up from the file: %s",
			    error->message);
		if (!was_good && good)
			say("sending has caught up");
		was_good = good;
	}
	return NULL;
}

Sender *sender_start(const Client *client, Store *store)
{
	Sender *sender = g_new0(Sender, 1);

	sender->transfer = (Transfer){ client, parcel_reader_new(store), &sender->stop, 0 };
	sender->stop_fd = eventfd(0, EFD_CLOEXEC);
	sender->thread = g_thread_new("dwell-sender", follow, sender);
	return sender;
}

void sender_stop(Sender *sender)
{
	g_atomic_int_set(&sender->stop, true);
	eventfd_write(sender->stop_fd, 1);
	g_thread_join(sender->thread);
	fd_clear(&sender->stop_fd);
	parcel_reader_free(sender->transfer.reader);
	g_free(sender);
}

bool send_rest(const Client *client, const char *path, int interrupt_fd, GError **err)
{
	g_autoptr(Store) store = store_open(path, STORE_READ, err);
	if (!store)
		return false;

	g_autoptr(ParcelReader) reader = parcel_reader_new(store);
	Transfer transfer = { client, reader, NULL, -1 };
	for (int64_t deadline_ns = 0;;) {
		int64_t before = transfer.stored;
		g_autoptr(GError) error = NULL;
		if (catch_up(&transfer, &error))
			return true;
		if (!deadline_ns && error_code(error) == ERROR_UNAVAILABLE)
			say("%s. Trying again for a minute; Ctrl-C gives up", error->message);
		if (!deadline_ns || transfer.stored > before)
			deadline_ns = monotonic_ns() + PATIENCE_NS;
		if (error_code(error) != ERROR_UNAVAILABLE || monotonic_ns() > deadline_ns ||
		    is_readable(interrupt_fd, RETRY_MS))
			return g_propagate_error(err, g_steal_pointer(&error)), false;
	}
}
