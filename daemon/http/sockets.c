#include "http/sockets.h"

#include "base/fd.h"
#include "base/intern.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#define LINE_BYTES 512
#define UNIX_LISTENS 0x10000 // the kernel's __SO_ACCEPTCON

static FILE *open_list(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", pid, name);
	return fopen(path, "re");
}

// Returns how many there were, up to count. The last is the rest of the line.
static int split_fields(char *line, char **fields, int count)
{
	int found = 0;

	while (found < count && (fields[found] = strtok_r(found ? NULL : line,
							  found + 1 < count ? " \n" : "\n", &line)))
		found++;
	return found;
}

static uint16_t port_of(const char *endpoint)
{
	const char *colon = strchr(endpoint, ':');
	return colon ? g_ascii_strtoull(colon + 1, NULL, 16) : 0;
}

// An address is written as one or four words, each as the processor reads it.
static bool is_loopback(const char *endpoint)
{
	enum { WORD_DIGITS = 8 };
	size_t words = MIN(strcspn(endpoint, ":") / WORD_DIGITS, 4);
	struct in6_addr address = {};

	for (size_t i = 0; i < words; i++) {
		char word[WORD_DIGITS + 1];
		g_strlcpy(word, endpoint + i * WORD_DIGITS, sizeof(word));
		address.s6_addr32[4 - words + i] = g_ascii_strtoull(word, NULL, 16);
	}
	return words == 1 || IN6_IS_ADDR_V4MAPPED(&address) ?
		       ntohl(address.s6_addr32[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET :
		       IN6_IS_ADDR_LOOPBACK(&address);
}

static void add_inet(GArray *sockets, pid_t pid, const char *name)
{
	enum { LOCAL = 1, REMOTE, STATE, UID = 7, INODE = 9, FIELDS = 11 };
	g_autoptr(FILE) list = open_list(pid, name);
	bool is_tcp = g_str_has_prefix(name, "tcp");
	char line[LINE_BYTES], *fields[FIELDS];

	while (list && fgets(line, sizeof(line), list)) {
		if (split_fields(line, fields, FIELDS) < FIELDS || !strchr(fields[LOCAL], ':'))
			continue;
		InetSocket socket = {
			.inode = g_ascii_strtoull(fields[INODE], NULL, 10),
			.uid = g_ascii_strtoull(fields[UID], NULL, 10),
			.port = port_of(fields[LOCAL]),
			.remote_port = port_of(fields[REMOTE]),
			.is_tcp = is_tcp,
			.is_listening = is_tcp &&
					g_ascii_strtoull(fields[STATE], NULL, 16) == TCP_LISTEN,
			.is_to_loopback = is_loopback(fields[REMOTE]),
		};
		g_array_append_val(sockets, socket);
	}
}

GArray *sockets_inet(pid_t pid)
{
	static const char *const lists[] = { "tcp", "tcp6", "udp", "udp6" };
	GArray *sockets = array_new(InetSocket);

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		add_inet(sockets, pid, lists[i]);
	return sockets;
}

// An accepted socket shows its listener's name. Clients bind too, as D-Bus's do, but to abstract
// names, so one of those counts only while something listens under it.
GArray *sockets_unix(pid_t pid)
{
	enum { FLAGS = 3, TYPE, INODE = 6, NAME, FIELDS };
	g_autoptr(FILE) list = open_list(pid, "unix");
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) listened = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *sockets = array_new(UnixSocket);
	char line[LINE_BYTES], *fields[FIELDS];

	while (list && fgets(line, sizeof(line), list)) {
		int count = split_fields(line, fields, FIELDS);
		if (count <= INODE)
			continue;
		bool is_datagram = g_ascii_strtoull(fields[TYPE], NULL, 16) == SOCK_DGRAM;
		char *name = g_strdup(count > NAME && !is_datagram ? fields[NAME] : "");
		if (g_ascii_strtoull(fields[FLAGS], NULL, 16) & UNIX_LISTENS)
			g_hash_table_add(listened, name);
		g_ptr_array_add(names, name);
		g_array_append_vals(sockets,
				    &(UnixSocket){ g_ascii_strtoull(fields[INODE], NULL, 10) }, 1);
	}
	for (guint i = 0; i < sockets->len; i++) {
		const char *name = names->pdata[i];
		g_array_index(sockets, UnixSocket, i).is_server =
			*name && (*name != '@' || g_hash_table_contains(listened, name));
	}
	return sockets;
}
