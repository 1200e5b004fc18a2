// Threads that each wait for another, in a different way.
#include "truth.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#define REQUESTS 40

static pthread_mutex_t prices = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2], socket_ends[2];

static void idle(int ms)
{
	poll(NULL, 0, ms);
}

FRAME static void *reprice(void *unused)
{
	for (;; idle(30)) {
		pthread_mutex_lock(&prices);
		idle(80);
		pthread_mutex_unlock(&prices);
	}
	return NULL;
}

FRAME static void *take_orders(void *unused)
{
	for (;; idle(10)) {
		pthread_mutex_lock(&prices);
		pthread_mutex_unlock(&prices);
	}
	return NULL;
}

FRAME static void *produce(void *unused)
{
	while (write(pipe_ends[1], "x", 1) == 1)
		idle(50);
	return NULL;
}

FRAME static void *consume(void *unused)
{
	for (char byte; read(pipe_ends[0], &byte, 1) == 1;)
		;
	return NULL;
}

FRAME static void *answer(void *unused)
{
	while (write(socket_ends[1], "x", 1) == 1)
		idle(50);
	return NULL;
}

FRAME static void *ask(void *unused)
{
	for (char byte; read(socket_ends[0], &byte, 1) == 1;)
		;
	return NULL;
}

FRAME static void *back_off(void *unused)
{
	for (;;)
		nap(50 * MS);
	return NULL;
}

FRAME static void handle_request(void)
{
	burn(40 * MS);
}

// Between two requests there is only a nap, which after the first is too brief to get a stack.
FRAME static void serve(void)
{
	for (int i = 0; i < REQUESTS; i++) {
		nap(i ? 3 * MS : 50 * MS);
		handle_request();
	}
}

static void connect_sockets(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	socket_ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, sizeof(address)) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }) ||
	    connect(socket_ends[0], (void *)&address, sizeof(address)))
		abort();
	socket_ends[1] = accept(listener, NULL, NULL);
}

int main(void)
{
	void *(*jobs[])(void *) = { reprice, take_orders, take_orders, take_orders, produce,
				    consume, answer,	  ask,	       back_off };
	pthread_t thread;

	if (pipe(pipe_ends))
		abort();
	connect_sockets();
	for (size_t i = 0; i < sizeof(jobs) / sizeof(jobs[0]); i++)
		pthread_create(&thread, NULL, jobs[i], NULL);
	serve();
	return 0;
}
