#include "http/peer.h"

#include "base/fd.h"

#include <grp.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>

#define MAX_GROUPS 4096
#define ENTRY_BYTES 65536

static void copy_endpoint(const struct sockaddr_storage *from, __be32 address[4], __be16 *port)
{
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;

	memcpy(&v4, from, sizeof(v4));
	memcpy(&v6, from, sizeof(v6));
	*port = from->ss_family == AF_INET ? v4.sin_port : v6.sin6_port;
	if (from->ss_family == AF_INET)
		address[0] = v4.sin_addr.s_addr;
	else
		memcpy(address, &v6.sin6_addr, sizeof(v6.sin6_addr));
}

// Asks the kernel for the client's own socket. Failing an exact match it would offer a listener,
// and a socket that has been closed reads as uid 0, so only an established one counts.
static bool ask_sock_diag(int family, const struct inet_diag_sockid *id, LocalClient *client)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 request;
	} question = {
		{ sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		{ family, IPPROTO_TCP, .idiag_states = 1 << TCP_ESTABLISHED, .id = *id },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg found;
	} answer;

	auto_fd netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (netlink < 0 || send(netlink, &question, sizeof(question), 0) != sizeof(question) ||
	    recv(netlink, &answer, sizeof(answer), MSG_DONTWAIT) != sizeof(answer))
		return false;
	client->uid = answer.found.idiag_uid;
	client->inode = answer.found.idiag_inode;
	return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	       answer.found.idiag_state == TCP_ESTABLISHED && answer.found.idiag_inode &&
	       answer.found.id.idiag_sport == id->idiag_sport &&
	       answer.found.id.idiag_dport == id->idiag_dport;
}

// As /proc/net/tcp writes it. An IPv6 socket can hold an IPv4 address, mapped.
static void append_endpoint(GString *text, int family, bool mapped, const __be32 address[4],
			    __be16 port)
{
	g_string_append_c(text, ' ');
	if (mapped)
		g_string_append_printf(text, "%016X%08X", 0, htonl(0xffff));
	for (int i = 0; i < (family == AF_INET ? 1 : 4); i++)
		g_string_append_printf(text, "%08X", address[i]);
	g_string_append_printf(text, ":%04X", ntohs(port));
}

// The same facts, more slowly, for a kernel whose tcp_diag module is missing.
static bool search_proc(int family, bool mapped, const struct inet_diag_sockid *id,
			LocalClient *client)
{
	enum { UID = 4, INODE = 6 }; // fields after the endpoints
	g_autoptr(FILE) table =
		fopen(family == AF_INET && !mapped ? "/proc/net/tcp" : "/proc/net/tcp6", "re");
	g_autoptr(GString) wanted = g_string_new(":");
	char line[512];

	append_endpoint(wanted, family, mapped, id->idiag_src, id->idiag_sport);
	append_endpoint(wanted, family, mapped, id->idiag_dst, id->idiag_dport);
	while (table && fgets(line, sizeof(line), table)) {
		const char *found = strstr(line, wanted->str);
		if (!found)
			continue;
		g_auto(GStrv) fields = g_regex_split_simple(" +", found + wanted->len + 1, 0, 0);
		if (g_strv_length(fields) <= INODE ||
		    g_ascii_strtoull(fields[0], NULL, 16) != TCP_ESTABLISHED)
			return false;
		client->uid = g_ascii_strtoull(fields[UID], NULL, 10);
		client->inode = g_ascii_strtoull(fields[INODE], NULL, 10);
		return client->inode;
	}
	return false;
}

static bool identify_tcp(int fd, const struct sockaddr_storage *ours, LocalClient *client)
{
	struct inet_diag_sockid id = { .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } };
	struct sockaddr_storage theirs = {};
	int family = ours->ss_family;

	if (getpeername(fd, (void *)&theirs, &(socklen_t){ sizeof(theirs) }))
		return false;
	copy_endpoint(&theirs, id.idiag_src, &id.idiag_sport);
	copy_endpoint(ours, id.idiag_dst, &id.idiag_dport);
	client->our_port = ntohs(id.idiag_dport);
	return ask_sock_diag(family, &id, client) || search_proc(family, false, &id, client) ||
	       (family == AF_INET && search_proc(family, true, &id, client));
}

static bool has_gid(const gid_t *groups, int count, gid_t wanted)
{
	for (int i = 0; i < count; i++)
		if (groups[i] == wanted)
			return true;
	return false;
}

static bool find_group(gid_t *gid)
{
	g_autofree char *room = g_malloc(ENTRY_BYTES);
	struct group group, *found;

	if (getgrnam_r(FULL_ACCESS_GROUP, &group, room, ENTRY_BYTES, &found) || !found)
		return false;
	*gid = group.gr_gid;
	return true;
}

bool user_is_in_group(uint32_t uid)
{
	g_autofree char *room = g_malloc(ENTRY_BYTES);
	g_autofree gid_t *groups = g_new(gid_t, MAX_GROUPS);
	struct passwd user, *found;
	int count = MAX_GROUPS;
	gid_t gid;

	return find_group(&gid) && !getpwuid_r(uid, &user, room, ENTRY_BYTES, &found) && found &&
	       getgrouplist(user.pw_name, user.pw_gid, groups, &count) > 0 &&
	       has_gid(groups, count, gid);
}

bool peer_is_in_group(int fd)
{
	g_autofree gid_t *groups = g_new(gid_t, MAX_GROUPS);
	socklen_t size = MAX_GROUPS * sizeof(gid_t);
	struct ucred credentials;
	gid_t gid;

	return !getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) &&
	       !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials,
			   &(socklen_t){ sizeof(credentials) }) &&
	       find_group(&gid) &&
	       (credentials.gid == gid || has_gid(groups, (int)(size / sizeof(gid_t)), gid));
}

bool address_is_loopback(const struct sockaddr_storage *address)
{
	struct in6_addr host = {};
	__be16 port;

	copy_endpoint(address, host.s6_addr32, &port);
	return address->ss_family == AF_INET ?
		       ntohl(host.s6_addr32[0]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET :
		       address->ss_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&host);
}

ConnectionKind peer_connection_kind(int fd)
{
	struct sockaddr_storage ours = {}, theirs = {};

	getsockname(fd, (void *)&ours, &(socklen_t){ sizeof(ours) });
	getpeername(fd, (void *)&theirs, &(socklen_t){ sizeof(theirs) });
	if (ours.ss_family == AF_UNIX)
		return CONNECTION_UNIX;
	return address_is_loopback(&ours) && address_is_loopback(&theirs) ? CONNECTION_LOOPBACK :
									    CONNECTION_NETWORK;
}

bool peer_identify(int fd, LocalClient *client)
{
	struct sockaddr_storage ours = {};
	struct ucred credentials;
	ConnectionKind kind = peer_connection_kind(fd);

	*client = (LocalClient){};
	if (kind == CONNECTION_NETWORK ||
	    getsockname(fd, (void *)&ours, &(socklen_t){ sizeof(ours) }))
		return false;
	if (kind == CONNECTION_LOOPBACK)
		return identify_tcp(fd, &ours, client);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials,
		       &(socklen_t){ sizeof(credentials) }))
		return false;
	*client = (LocalClient){ .uid = credentials.uid, .pid = credentials.pid };
	memcpy(client->our_path, (char *)&ours + offsetof(struct sockaddr_un, sun_path),
	       sizeof(client->our_path) - 1);
	return true;
}

uint64_t peer_source(int fd)
{
	struct sockaddr_storage theirs = {};
	__be32 address[4] = {};
	__be16 port;
	LocalClient client;

	if (peer_identify(fd, &client))
		return client.uid;
	getpeername(fd, (void *)&theirs, &(socklen_t){ sizeof(theirs) });
	copy_endpoint(&theirs, address, &port);
	return (uint64_t)address[1] << 32 | address[0] | 1ULL << 63;
}
