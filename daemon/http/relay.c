#include "http/relay.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "http/process.h"
#include "http/sockets.h"

#include <string.h>
#include <unistd.h>

// Room for a command to start and connect on a starved host.
#define JUST_STARTED_NS (30 * SECOND)
#define LIST_READINGS 3

// The ways by which others can reach a process, apart from its connections to us.
typedef struct {
	bool accepts_tcp, accepts_unix;
	bool has_tunnel_device;
	bool has_link;	       // a network socket that is no listener
	bool has_foreign_link; // one that leads to another host or another user
	int unlisted;	       // sockets that are in none of the lists that we read
} Reach;

// How a command line names the address that we were reached at.
typedef struct {
	bool asks;     // with a request, or as the source for one of dwell's commands
	bool connects; // it gives the address in a form that no HTTP client takes
} Mention;

static bool holds(GHashTable *files, uint64_t inode)
{
	g_autofree char *name = socket_file_name(inode);
	return g_hash_table_contains(files, name);
}

static void *port_pair(uint16_t port, uint16_t remote_port)
{
	return ID((uint32_t)port << 16 | remote_port);
}

// One that has not been accepted yet can read as root's.
static bool is_foreign(const InetSocket *socket, GHashTable *by_ports, uint32_t uid)
{
	const InetSocket *other = g_hash_table_lookup(by_ports,
						      port_pair(socket->remote_port, socket->port));

	return !socket->is_to_loopback ||
	       (other && other->uid && other->uid != uid && other->uid != geteuid());
}

static void add_inet_reach(Reach *reach, const LocalClient *client, pid_t pid, GHashTable *files)
{
	g_autoptr(GArray) sockets = sockets_inet(pid);
	g_autoptr(GHashTable) by_ports = idmap_new(NULL);

	array_each(InetSocket, socket, sockets)
		if (socket->is_listening || (socket->is_tcp && socket->is_to_loopback))
			g_hash_table_insert(by_ports, port_pair(socket->port, socket->remote_port),
					    socket);
	array_each(const InetSocket, socket, sockets) {
		bool is_to_us = socket->is_to_loopback && socket->remote_port == client->our_port;
		if (socket->inode == client->inode || !holds(files, socket->inode))
			continue;
		reach->unlisted--;
		if (is_to_us)
			continue;
		// A forked child holds only the connection, whose port is still listened on.
		if (socket->is_tcp && g_hash_table_contains(by_ports, port_pair(socket->port, 0))) {
			reach->accepts_tcp = true;
		} else {
			reach->has_link = true;
			reach->has_foreign_link |= is_foreign(socket, by_ports, client->uid);
		}
	}
}

static int count_sockets(GHashTable *files)
{
	g_autoptr(GList) names = g_hash_table_get_keys(files);
	int count = 0;

	for (GList *name = names; name; name = name->next)
		count += g_str_has_prefix(name->data, "socket:");
	return count;
}

static void add_unix_reach(Reach *reach, pid_t pid, GHashTable *files)
{
	g_autoptr(GArray) sockets = sockets_unix(pid);

	array_each(const UnixSocket, socket, sockets) {
		if (holds(files, socket->inode)) {
			reach->unlisted--;
			reach->accepts_unix |= socket->is_server;
		}
	}
}

// The lists are slow to read on a busy host, and most clients hold only their connection to us. A
// list can skip a socket while others come and go, so a missing one is looked for again.
static Reach find_reach(const LocalClient *client, pid_t pid, GHashTable *files)
{
	int others = count_sockets(files) - holds(files, client->inode);
	Reach reach = { .has_tunnel_device = g_hash_table_contains(files, "/dev/net/tun"),
			.unlisted = others };

	for (int i = 0; i < LIST_READINGS && reach.unlisted > 0; i++) {
		reach.unlisted = others;
		add_unix_reach(&reach, pid, files);
		if (reach.unlisted > 0)
			add_inet_reach(&reach, client, pid, files);
	}
	return reach;
}

static bool is_reachable(const LocalClient *client, pid_t pid, GHashTable *files)
{
	Reach reach = find_reach(client, pid, files);
	return reach.accepts_tcp || reach.accepts_unix || reach.has_link;
}

static bool has_reachable_parent(const LocalClient *client, pid_t pid)
{
	ProcessStart start;
	g_autoptr(GHashTable) files = process_start(pid, &start) ? process_files(start.parent) :
								   NULL;

	return files && is_reachable(client, start.parent, files);
}

// Both ends of a pipe have one name. Those of a socket pair do not, but a parent made it.
static bool is_fed_from_outside(const LocalClient *client, pid_t pid)
{
	g_autofree char *input = process_input(pid);
	if (!input || text_matches_glob("/dev/null /dev/tty* /dev/pts/* /dev/console", input))
		return false;

	g_autoptr(GArray) pids = processes_of(ANY_USER);
	array_each(const pid_t, other, pids) {
		g_autoptr(GHashTable) files = process_files(*other);
		if (files && g_hash_table_contains(files, input) &&
		    (is_reachable(client, *other, files) ||
		     (g_str_has_prefix(input, "socket:") && has_reachable_parent(client, *other))))
			return true;
	}
	return false;
}

// The patterns have %u for the port.
static bool has_word(char **words, const char *pattern, const char *unless, uint16_t port)
{
	g_autofree char *wanted = g_strdup_printf(pattern, port);
	g_autofree char *unwanted = unless ? g_strdup_printf(unless, port) : NULL;

	for (; *words; words++)
		if (g_regex_match_simple(wanted, *words, G_REGEX_RAW, 0) &&
		    !(unwanted && g_regex_match_simple(unwanted, *words, G_REGEX_RAW, 0)))
			return true;
	return false;
}

static Mention find_mention(const LocalClient *client, pid_t pid)
{
	static const char number[] = "(?<![0-9])%u(?![0-9])";
	static const char host_and_port[] = "(https?://[^/]+|^[^:]+|^\\[.*\\]):%u(?![0-9:,])";
	g_auto(GStrv) words = process_arguments(pid);
	bool is_dwell = words[0] && !strcmp(text_basename(words[0]), "dwell");
	uint16_t port = client->our_port;

	if (port)
		return (Mention){ has_word(words, is_dwell ? host_and_port : ":%u/[a-z]", NULL,
					   port),
				  has_word(words, number, host_and_port, port) };
	g_autofree char *line = g_strjoinv(" ", words);
	bool has_path = strstr(line, client->our_path);
	return (Mention){ is_dwell || (has_path && strstr(line, " http://")), has_path };
}

// A browser is connected to other hosts too, and may listen for its display. What tells it from a
// tunnel that dials out is that it can draw.
static const char *judge_process(const LocalClient *client, pid_t pid, GHashTable *files)
{
	Reach reach = find_reach(client, pid, files);

	if (reach.accepts_tcp)
		return "its process accepts TCP connections";
	if (reach.has_tunnel_device)
		return "its process holds a tunnel device";
	Mention mention = find_mention(client, pid);
	if (mention.asks)
		return NULL;
	if (mention.connects && (reach.has_link || is_fed_from_outside(client, pid)))
		return "its process joins this address to another connection";
	if ((!reach.accepts_unix && !reach.has_foreign_link) || process_is_graphical(pid))
		return NULL;
	return reach.accepts_unix ? "its process accepts connections on a Unix socket" :
				    "its process is connected to another host or user";
}

static bool has_just_asked(const LocalClient *client, pid_t pid)
{
	ProcessStart start;
	return process_start(pid, &start) && start.age_ns < JUST_STARTED_NS &&
	       find_mention(client, pid).asks;
}

// Without privileges we see only the command lines of another user's processes, and cannot say
// which has a TCP connection. So each of that user's connections needs a command to account for it.
static bool is_accounted_for(const LocalClient *client, GArray *pids)
{
	g_autoptr(GArray) sockets = client->our_port ? sockets_inet(getpid()) :
						       array_new(InetSocket);
	int connections = 0, commands = 0;

	array_each(const InetSocket, socket, sockets)
		connections += socket->inode && socket->uid == client->uid &&
			       socket->is_to_loopback && socket->remote_port == client->our_port;
	array_each(const pid_t, pid, pids)
		commands += has_just_asked(client, *pid);
	return commands >= MAX(connections, 1);
}

const char *relay_evidence(const LocalClient *client)
{
	g_autoptr(GArray) pids = client->our_port ? processes_of(client->uid) : array_new(pid_t);
	g_autoptr(GArray) hidden = array_new(pid_t);

	if (client->pid)
		g_array_append_val(pids, client->pid);
	array_each(const pid_t, pid, pids) {
		g_autoptr(GHashTable) files = process_files(*pid);
		if (!files)
			g_array_append_val(hidden, *pid);
		else if (client->pid || holds(files, client->inode))
			return judge_process(client, *pid, files);
	}
	return is_accounted_for(client, hidden) ? NULL : "dwell cannot look at its process";
}
