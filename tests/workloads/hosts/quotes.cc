// A service whose first thread reads the requests, and whose workers await one pricing thread.
// quotes PORT
#include <condition_variable>
#include <deque>
#include <future>
#include <netinet/in.h>
#include <thread>
#include <unistd.h>

template <class Item> class Queue
{
	std::mutex lock;
	std::condition_variable filled;
	std::deque<Item> items;

      public:
	void put(Item item)
	{
		std::lock_guard<std::mutex> held(lock);
		items.push_back(std::move(item));
		filled.notify_one();
	}

	Item take()
	{
		std::unique_lock<std::mutex> held(lock);
		filled.wait(held, [this] { return !items.empty(); });
		Item item = std::move(items.front());
		items.pop_front();
		return item;
	}
};

struct Queues {
	Queue<int> clients;
	Queue<std::promise<int>> prices;
};

extern "C" __attribute__((noinline)) int look_up_price()
{
	return usleep(300000) + 1;
}

static void answer_clients(Queues *queues)
{
	static const char answer[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";

	for (;;) {
		int client = queues->clients.take();
		std::promise<int> price;
		std::future<int> known = price.get_future();
		queues->prices.put(std::move(price));
		known.get();
		send(client, answer, sizeof(answer) - 1, MSG_NOSIGNAL);
		close(client);
	}
}

static void answer_workers(Queues *queues)
{
	for (;;) {
		std::promise<int> price = queues->prices.take();
		price.set_value(look_up_price());
	}
}

int main(int, char **argv)
{
	sockaddr_in address = {
		AF_INET, htons(strtol(argv[1], nullptr, 10)), { htonl(INADDR_LOOPBACK) }, {}
	};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	char request[1024];
	Queues queues;

	if (bind(listener, (sockaddr *)&address, sizeof(address)) || listen(listener, 16))
		return 1;
	std::thread(answer_workers, &queues).detach();
	for (int i = 0; i < 8; i++)
		std::thread(answer_clients, &queues).detach();
	for (;;) {
		int client = accept(listener, nullptr, nullptr);
		if (read(client, request, sizeof(request)) > 0)
			queues.clients.put(client);
		else
			close(client);
	}
}
