// What one socket says: whether the thread waits for it, who asked, and who spoke last.
#include "kernel_files.h"
#include "kernel_read.h"
#include "waited.h"

#define MAX_WATCHERS 4
// A request that an event loop has held for longer is a long poll, or was never one.
#define MAX_REQUEST_NS 60000000000ULL
// A side that has sent over twice the other's segments, and this many more, sends a stream.
#define STREAM_SEGMENTS 16

enum watchers { WATCHED_BY_NOBODY, WATCHED_BY_OTHERS, WATCHED_BY_THREAD };

static __always_inline bool has_sleepers(struct eventpoll *epoll, __u64 queue_offset)
{
	struct list_head *head = (void *)epoll + queue_offset +
				 bpf_core_field_offset(((struct wait_queue_head *)0)->head);

	return KERNEL_READ(head, next) != head;
}

// An entry is of a reading thread, of one in poll or select, or of an epoll set. That stays in the
// queue for good, and so counts only while a thread sleeps on it.
__noinline int watcher_of(const struct search *search, __u64 link)
{
	struct wait_queue_entry *entry =
		(void *)(link - bpf_core_field_offset(((struct wait_queue_entry *)0)->entry));
	struct poll_wqueues *owner = KERNEL_READ(entry, private);

	if (!search)
		return WATCHED_BY_NOBODY;
	if (owner)
		return (__u64)owner == search->task ||
				       (__u64)KERNEL_READ(owner, polling_task) == search->task ?
			       WATCHED_BY_THREAD :
			       WATCHED_BY_OTHERS;
	struct eppoll_entry *hook = (void *)entry -
				    bpf_core_field_offset(((struct eppoll_entry *)0)->wait);
	struct eventpoll *epoll = KERNEL_READ(hook, base, ep);
	if ((__u64)epoll == search->epoll)
		return WATCHED_BY_THREAD;
	return has_sleepers(epoll, bpf_core_field_offset(epoll->wq)) ||
	       has_sleepers(epoll, bpf_core_field_offset(epoll->poll_wait));
}

static __always_inline struct list_head *queue_of(__u64 socket)
{
	return (void *)(socket + bpf_core_field_offset(((struct socket *)0)->wq.wait.head));
}

// A queue too long to walk is a listener's that many workers share, and the caller decides.
__noinline int find_watchers(const struct search *search, __u64 socket, int if_crowded)
{
	struct list_head *head = queue_of(socket);
	struct list_head *link = KERNEL_READ(head, next);
	int watchers = WATCHED_BY_NOBODY;

	for (int i = 0; i < MAX_WATCHERS && link != head; i++) {
		watchers |= watcher_of(search, (__u64)link);
		link = KERNEL_READ(link, next);
	}
	watchers |= link != head ? if_crowded : 0;
	return watchers & WATCHED_BY_THREAD ?: watchers;
}

static __always_inline __u64 ticks_to_ns(const struct search *search, __u32 ticks)
{
	__u64 age_ns = (__u32)(search->now_ticks - ticks) * settings.tick_ns;

	return age_ns < search->now_ns ? search->now_ns - age_ns : 1;
}

// Within one tick the sequence numbers tell: the segment that acknowledges our last data is bare,
// unless it brings the peer's.
static __always_inline bool peer_spoke_last(struct tcp_sock *tcp, const struct connection *c)
{
	if (c->received_ns != c->sent_ns)
		return c->received_ns > c->sent_ns;
	return KERNEL_READ(tcp, snd_una) == KERNEL_READ(tcp, write_seq) &&
	       KERNEL_READ(tcp, snd_wl1) != KERNEL_READ(tcp, rcv_nxt);
}

// Both ends agree on it. The server's address is left out, since NAT often changes that.
static __always_inline __u64 connection_id(__u64 client_address, __u32 client_port, __u32 port)
{
	return client_address << 32 | client_port << 16 | port;
}

// Each network namespace has ports of its own. The top bit marks a Unix socket's service.
static __always_inline __u32 service_id(struct sock *sock, __u32 port)
{
	__u64 net = 0;

	if (bpf_core_field_exists(sock->__sk_common.skc_net.net))
		net = (__u64)KERNEL_READ(sock, __sk_common.skc_net.net);
	return (net * 0x9e3779b97f4a7c15ULL) >> 49 << 16 | port;
}

__noinline int read_tcp(struct connection *c, const struct search *search, __u64 address)
{
	struct tcp_sock *tcp = (void *)address;
	struct sock *sock = (void *)address;

	if (!c || !search)
		return 0;
	__u32 own = KERNEL_READ(sock, __sk_common.skc_num);
	__u32 other = __builtin_bswap16(KERNEL_READ(sock, __sk_common.skc_dport));
	__u64 in = KERNEL_READ(tcp, data_segs_in), out = KERNEL_READ(tcp, data_segs_out);
	__u32 state = KERNEL_READ(sock, __sk_common.skc_state);

	c->sent_ns = ticks_to_ns(search, KERNEL_READ(tcp, lsndtime));
	c->received_ns = ticks_to_ns(search, KERNEL_READ(tcp, inet_conn.icsk_ack.lrcvtime));
	c->has_unread = KERNEL_READ(tcp, rcv_nxt) != KERNEL_READ(tcp, copied_seq);
	c->flags = KERNEL_READ(tcp, write_seq) != KERNEL_READ(tcp, snd_nxt) ? WAITED_FULL : 0;
	// An accepted socket is a copy of its listener, backlog and all.
	if (KERNEL_READ(sock, sk_max_ack_backlog)) {
		c->target = TARGET_CLIENT;
		c->flags |= c->has_unread ? WAITED_ANSWERED : 0;
		c->service = service_id(sock, own);
		c->id = connection_id(KERNEL_READ(sock, __sk_common.skc_daddr), other, own);
		c->has_peer_closed = state == TCP_CLOSE_WAIT;
		c->is_owed = in && in <= 2 * out + STREAM_SEGMENTS && peer_spoke_last(tcp, c) &&
			     (state == TCP_ESTABLISHED || c->has_peer_closed);
		return 0;
	}
	c->target = TARGET_SERVER;
	c->service = service_id(sock, other);
	c->id = connection_id(KERNEL_READ(sock, __sk_common.skc_rcv_saddr), own, other);
	if (state == TCP_SYN_SENT) {
		c->sent_ns = search->start_ns;
		c->flags |= WAITED_ASKED;
	} else if (out && out <= 2 * in + STREAM_SEGMENTS) {
		c->flags |= c->has_unread	    ? WAITED_ASKED | WAITED_ANSWERED :
			    peer_spoke_last(tcp, c) ? 0 :
						      WAITED_ASKED;
	}
	return 0;
}

// An accepted socket shares its listener's address, and a pair has none. Nothing says who spoke
// last. The id and the service never leave the daemon, since they are the kernel's addresses.
__noinline int read_unix(struct connection *c, __u64 address)
{
	struct unix_sock *sock = (void *)address;

	if (!c || !bpf_core_type_exists(struct unix_sock))
		return 0;
	struct unix_sock *peer = (void *)KERNEL_READ(sock, peer);
	bool is_named = KERNEL_READ(sock, addr), has_named_peer = KERNEL_READ(peer, addr);

	c->target = has_named_peer ? TARGET_SERVER : is_named ? TARGET_CLIENT : TARGET_PIPE;
	c->id = has_named_peer ? (__u64)peer : address;
	c->service = (__u64)(has_named_peer ? KERNEL_READ(peer, addr) : KERNEL_READ(sock, addr)) >>
			     3 |
		     1u << 31;
	c->has_unread = KERNEL_READ((struct sock *)address, sk_receive_queue.qlen) != 0;
	c->is_owed = c->target == TARGET_CLIENT;
	c->flags = WAITED_LOCAL | (c->has_unread ? WAITED_ANSWERED : 0);
	return 0;
}

// Returns whether it is one that read_tcp() is for.
__noinline int read_connection(struct connection *c, __u64 address)
{
	struct sock *sock = (void *)address;
	__u32 family = KERNEL_READ(sock, __sk_common.skc_family);
	bool is_inet = family == AF_INET || family == AF_INET6;
	__u32 other = __builtin_bswap16(KERNEL_READ(sock, __sk_common.skc_dport));

	if (!c)
		return 0;
	*c = (struct connection){ .target = TARGET_DATAGRAM };
	if (family == AF_UNIX && KERNEL_READ(sock, sk_type) != SOCK_DGRAM)
		read_unix(c, address);
	if (KERNEL_READ(sock, __sk_common.skc_state) == TCP_LISTEN) {
		c->target = TARGET_LISTENER;
		c->service = is_inet ? service_id(sock, KERNEL_READ(sock, __sk_common.skc_num)) :
				       c->service;
	} else if (is_inet && other) {
		c->target = TARGET_SERVER;
		return KERNEL_READ(sock, sk_protocol) == IPPROTO_TCP;
	}
	return 0;
}

static __always_inline void read_inet_address(struct waited *found, struct sock *sock)
{
	struct sock_common *common = (void *)sock;
	__u64 own[2] = {}, *other = (__u64 *)found->address;

	found->port = found->target == TARGET_SERVER ?
			      __builtin_bswap16(BPF_CORE_READ(common, skc_dport)) :
			      BPF_CORE_READ(common, skc_num);
	other[0] = BPF_CORE_READ(common, skc_daddr);
	other[1] = 0;
	own[0] = BPF_CORE_READ(common, skc_rcv_saddr);
	if (found->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(other, sizeof(own), &common->skc_v6_daddr);
		bpf_core_read(own, sizeof(own), &common->skc_v6_rcv_saddr);
	}
	if ((own[0] == other[0] && own[1] == other[1]) ||
	    (found->family == AF_INET && found->address[0] == 127))
		found->flags |= WAITED_LOCAL;
}

static __always_inline void read_unix_address(struct waited *found, struct unix_sock *sock)
{
	struct unix_sock *peer = (void *)BPF_CORE_READ(sock, peer);
	struct unix_address *name = BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(sock, addr);
	__u64 bytes = BPF_CORE_READ(name, len) - sizeof(found->family);

	opaque(bytes);
	if (bytes > sizeof(struct sockaddr_un))
		return;
	bpf_probe_read_kernel(found->name, bytes,
			      (char *)name + bpf_core_field_offset(name->name) +
				      sizeof(found->family));
	found->name[bytes] = found->name[bytes + 1] = 0;
}

// Of the sockets that a thread waits for, the most telling is a server that has just answered, or
// else the one that was asked last.
__noinline int offer_target(struct search *search, const struct connection *c, __u64 address)
{
	const __u32 of_target = WAITED_ASKED | WAITED_ANSWERED | WAITED_LOCAL | WAITED_FULL;

	if (!search || !c)
		return 0;
	struct waited *found = &search->found;
	__u64 merit = c->target == TARGET_SERVER && c->flags & WAITED_ANSWERED ?
			      1ULL << 63 | c->sent_ns :
		      c->flags & WAITED_ASKED				    ? c->sent_ns | 8 :
		      c->target == TARGET_SERVER && c->flags & WAITED_LOCAL ? 5 :
		      c->target == TARGET_LISTENER			    ? 4 :
		      c->target == TARGET_CLIENT			    ? 3 :
		      c->target == TARGET_SERVER			    ? 2 :
									      1;
	if (merit <= search->merit)
		return 0;
	search->merit = merit;
	found->target = c->target;
	found->flags = (found->flags & ~of_target) | c->flags;
	found->id = c->id;
	found->service = c->service;
	found->asked_ns = c->sent_ns;
	found->family = BPF_CORE_READ((struct sock *)address, __sk_common.skc_family);
	found->name[0] = found->name[1] = 0;
	if (found->family == AF_INET || found->family == AF_INET6)
		read_inet_address(found, (void *)address);
	else if (found->family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		read_unix_address(found, (void *)address);
	return 0;
}

// Where nothing says who spoke last, a request is known by nobody listening for the next. Bytes
// that are unread are a new request, unless nobody listens for those either.
__noinline int note_request(struct search *search, const struct connection *c, int watchers)
{
	if (!search || !c || (watchers && (c->has_unread || !c->received_ns)))
		return 0;
	struct waited *found = &search->found;
	if (c->received_ns && (c->received_ns > search->start_ns + settings.tick_ns ||
			       (watchers && c->received_ns + MAX_REQUEST_NS < search->start_ns)))
		return 0;
	if (found->flags & WAITED_OWES && c->received_ns >= found->owed_ns)
		return 0;
	found->flags |= WAITED_OWES;
	found->owed_ns = c->received_ns;
	found->owed_id = c->id;
	found->own_service = c->service;
	return 0;
}

// A worker that an event loop has forked holds copies of the loop's sockets for good, also once the
// client and the loop have let go. Such a file has the parent's credentials, which fork copies.
__noinline int is_abandoned_copy(const struct search *search, __u64 address, __u64 socket)
{
	struct file *file = (void *)address;
	struct list_head *head = queue_of(socket);

	if (!search || !search->connection.has_peer_closed)
		return 0;
	struct task_struct *task = (void *)search->task;
	return BPF_CORE_READ(head, next) == head && BPF_CORE_READ(file, f_flags) & O_NONBLOCK &&
	       BPF_CORE_READ(file, f_cred) != BPF_CORE_READ(task, real_cred);
}

__noinline int look_at_socket(struct search *search, __u64 file)
{
	__u64 socket = (__u64)KERNEL_READ((struct file *)file, private_data);
	__u64 sock = (__u64)KERNEL_READ((struct socket *)socket, sk);

	if (!search || !sock)
		return 0;
	struct connection *c = &search->connection;
	if (read_connection(c, sock))
		read_tcp(c, search, sock);
	int watchers = file == search->direct ?
			       WATCHED_BY_THREAD :
			       find_watchers(search, socket,
					     search->epoll ? WATCHED_BY_THREAD : WATCHED_BY_OTHERS);
	struct waited *found = &search->found;

	if (c->target == TARGET_LISTENER) {
		found->flags |= WAITED_HAS_LISTENER;
		found->own_service = found->own_service ?: c->service;
	} else if (c->is_owed && !is_abandoned_copy(search, file, socket)) {
		note_request(search, c, watchers);
	} else if (c->target == TARGET_SERVER && c->id) {
		found->upstream_id = c->id;
	}
	if (watchers != WATCHED_BY_THREAD || (search->direct && file != search->direct))
		return 0;
	found->flags |= (c->target == TARGET_LISTENER ? WAITED_ON_LISTENER : 0) |
			(c->target == TARGET_CLIENT ? WAITED_ON_CLIENT : 0);
	return offer_target(search, c, sock);
}
