// Has io_uring's threads do its work: a worker reads, a worker waits inside a request, and then a
// poller spins. Prints the CPU time of them all.
#include "truth.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

typedef struct {
	int fd;
	struct io_uring_params params;
	char *queues;
	struct io_uring_sqe *entry;
} Ring;

// With one entry, so that its index is always 0.
static Ring open_ring(uint32_t flags)
{
	Ring ring = { .params = { .flags = flags, .sq_thread_idle = 400 } };

	ring.fd = (int)syscall(SYS_io_uring_setup, 1, &ring.params);
	if (ring.fd < 0)
		abort();
	ring.queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
	ring.entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, IORING_OFF_SQES);
	return ring;
}

static void advance(const Ring *ring, uint32_t offset)
{
	__atomic_fetch_add((uint32_t *)(ring->queues + offset), 1, __ATOMIC_RELEASE);
}

static void run(const Ring *ring, struct io_uring_sqe entry)
{
	*ring->entry = entry;
	advance(ring, ring->params.sq_off.tail);
	syscall(SYS_io_uring_enter, ring->fd, 1, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP,
		NULL, 0);
	advance(ring, ring->params.cq_off.head);
}

static void read_zeroes(const Ring *ring)
{
	static char buffer[4 << 20];
	int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	for (int64_t end = now_on(CLOCK_PROCESS_CPUTIME_ID) + 500 * MS;
	     now_on(CLOCK_PROCESS_CPUTIME_ID) < end;)
		run(ring,
		    (struct io_uring_sqe){ IORING_OP_READ, IOSQE_ASYNC, .fd = fd,
					   .addr = (uintptr_t)buffer, .len = sizeof(buffer) });
}

static void *open_later(void *path)
{
	nap(300 * MS);
	close(open(path, O_WRONLY | O_CLOEXEC));
	return NULL;
}

static void wait_for_writer(const Ring *ring, char *path)
{
	pthread_t writer;

	if (mkfifo(path, 0600))
		abort();
	pthread_create(&writer, NULL, open_later, path);
	run(ring, (struct io_uring_sqe){ IORING_OP_OPENAT, IOSQE_ASYNC, .fd = AT_FDCWD,
					 .addr = (uintptr_t)path });
	pthread_join(writer, NULL);
}

// The argument is where to make a FIFO.
int main(int argc, char **argv)
{
	wait_for_go();
	Ring plain = open_ring(0);
	read_zeroes(&plain);
	wait_for_writer(&plain, argv[1]);

	Ring polled = open_ring(IORING_SETUP_SQPOLL);
	run(&polled, (struct io_uring_sqe){ IORING_OP_NOP });
	nap(900 * MS);
	printf("%" PRId64 "\n", now_on(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
