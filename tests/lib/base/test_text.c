// What people type.
#include "test.h"

#include "base/text.h"
#include "elf/demangle.h"
#include "http/guard.h"
#include "ingest/syscall_names.h"
#include "model/query.h"
#include "proc/cgroup_path.h"
#include "proc/kernel_version.h"

TEST(durations_and_shares_read_well)
{
	static const struct {
		int64_t ns;
		const char *text;
	} cases[] = { { 0, "0" },
		      { 850, "850 ns" },
		      { 12345678, "12.3 ms" },
		      { 999600, "1.00 ms" },
		      { 4200000000, "4.20 s" },
		      { 185 * SECOND, "3m05s" },
		      { 7260 * SECOND, "2h01m" } };

	each(c, cases) {
		Short text = text_duration(c->ns);
		g_assert_cmpstr(text.s, ==, c->text);
	}
	Short texts[] = { text_percent(0.99999), text_percent(1e-7), text_count(1234567) };
	g_assert_cmpstr(texts[0].s, ==, "99.9%");
	g_assert_cmpstr(texts[1].s, ==, "<0.1%");
	g_assert_cmpstr(texts[2].s, ==, "1,234,567");
}

// The tests' zone is Berlin's, where this is 13:00 on a winter's day.
#define NOON (1767268800 * SECOND)

TEST(a_long_name_loses_its_arguments_first)
{
	static const char *const cases[][2] = {
		{ "std::vector<int>::size", "std::vector<int>::size" },
		{ "std::map<std::pair<int, long>, Row>::find", "std::map<...>::find" },
		{ "std::operator<< <char, std::char_traits<char> >", "std::operator<< <...>" },
		{ "Row<unsigned long, char>::operator<", "Row<...>::operator<" },
		{ "<Job<fn() -> Result, Pool> as Run>::go", "<Job<...> as Run>::go" },
		{ "int shop.Cart.total(java.util.List, int)", "shop.Cart.total" },
		{ "it ends in brackets, v1.2 (and is no method)",
		  "it ends i...(and is no method)" },
		{ "open::only<aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "open::onl...aaaaaaaaaaaaaaaaaa" },
		{ "<p>no name, and so<b bold>it keeps both ends",
		  "<p>no nam...it keeps both ends" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *shown = text_safe(cases[i][0], 30);
		g_assert_cmpstr(shown, ==, cases[i][1]);
	}
}

TEST(instants_in_every_form)
{
	static const struct {
		const char *text;
		int64_t ago_ns;
	} good[] = {
		{ "now", 0 },
		{ "10m", 10 * MINUTE },
		{ "-1h30m", 90 * MINUTE },
		{ "0.5s", SECOND / 2 },
		{ "12:10", 50 * MINUTE },
		{ "13:10:30", 24 * HOUR - 630 * SECOND },
		{ "2026-01-01T11:59:59.999999999Z", 1 },
		{ "2026-01-01T13:00:00+02:00", HOUR },
		{ "2026-01-01T13:00:00 02:00", HOUR },
		{ "2026-01-01 12:30", 30 * MINUTE },
		{ "1767268799.75", SECOND / 4 },
		{ "1767268799000", SECOND },
	};
	static const char *const bad[] = { "",
					   "10",
					   "24:00",
					   "10 m",
					   "1e3s",
					   "m",
					   "2026-13-01T00:00:00Z",
					   "99999999999999999999d",
					   "9999-01-01T00:00:00Z",
					   "1..2s" };
	int64_t ns;

	each(c, good) {
		g_assert_true(text_parse_instant(c->text, NOON, &ns, NULL));
		g_assert_cmpint(NOON - ns, ==, c->ago_ns);
	}
	each(text, bad)
		if (text_parse_instant(*text, NOON, &ns, NULL))
			g_error("accepted \"%s\"", *text);
}

static bool selects(const char *name, const char *value, const char *comm, GError **err)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Query) query = query_new();
	uint32_t thread = add_thread(profile, comm, 12, 34);

	return query_set(query, FOR_RANK, name, value, err) &&
	       selector_matches(query->selector, profile->dict, thread, err);
}

TEST(selectors_match_as_prometheus_does)
{
	static const struct {
		const char *text;
		bool matches;
	} cases[] = {
		{ "{}", true },
		{ "{comm=\"postgres\"}", true },
		{ " { comm =~ 'post.*' , tid != `12`, } ", true },
		{ "\"comm\"!~\"x|y\",pid=\"12\"", true },
		{ "{unit=\"\"}", true },
		{ "{comm=~\"post\"}", false },
		{ "{comm=~\"x|gres\"}", false },
		{ "{comm=~\"post\\.res\"}", false },
		{ "{comm=\"postgres\",tid=\"12\"}", false },
	};

	each(c, cases) {
		g_autoptr(GError) error = NULL;
		g_assert_cmpint(selects("select", c->text, "postgres", &error), ==, c->matches);
		g_assert_no_error(error);
	}
	g_assert_true(selects("comm", "systemd-journald", "systemd-journal", NULL));
}

TEST(bad_selectors_name_their_fault)
{
	static const char *const cases[][2] = {
		{ "{com=\"x\"}", "\"com\" is not one of: comm," },
		{ "{comm=x}", "a value in quotes at 'x}'" },
		{ "{comm=\"x\"", "',' or '}' at the end" },
		{ "{comm}", "expected =" },
		{ "{comm=\"x\"} y", "nothing more" },
		{ "{comm=~\"a)|(b\"}", "regular expression" },
		{ "{comm=~\"(a|a?)+(a|a?)+(a|a?)+[bc]\"}", "too many steps" },
	};

	each(c, cases) {
		g_autoptr(GError) error = NULL;
		g_assert_false(selects("select", (*c)[0],
				       "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", &error));
		g_assert_error(error, DWELL_ERROR, ERROR_USAGE);
		assert_contains(error->message, (*c)[1]);
	}
}

TEST(kernels_that_freeze_are_known_under_any_distributions_name)
{
	static const struct {
		bool freezes;
		const char *release, *version, *signature;
	} cases[] = {
		{ false, "5.14.0-427.el9.x86_64", "#1 SMP" },
		{ true, "5.19.17", "#1 SMP" },
		{ true, "6.1.25-37.47.amzn2023.x86_64", "#1 SMP" },
		{ true, "6.1.35", "#1 SMP" },
		{ false, "6.1.36", "#1 SMP" },
		{ true, "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)" },
		{ false, "6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-1 (2023-07-14)" },
		{ true, "6.1.25", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-1 (2023-07-14)" },
		{ true, "6.2.0-39-generic", "#40-Ubuntu SMP", "Ubuntu 6.2.0-39.40-generic 6.2.16" },
		{ false, "6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.71" },
		{ true, "6.3.9-arch1-1", "#1 SMP" },
		{ false, "6.3.10", "#1 SMP" },
		{ false, "6.4.0-rc1", "#1 SMP" },
		{ false, "7.0.0", "#1 SMP" },
	};

	each(c, cases)
		if (kernel_freezes_on_stack_copy(
			    kernel_version(c->release, c->version, c->signature)) != c->freezes)
			g_error("wrong verdict on %s", c->release);
}

TEST(cpu_lists)
{
	g_autoptr(GArray) cpus = parse_cpu_list("0,3-7\n");
	static const bool expected[] = { true, false, false, true, true, true, true, true };
	static const char *const bad[] = { "3-1", "a", "0,,1", "0-99999999", "-1" };

	g_assert_cmpmem(cpus->data, cpus->len, expected, sizeof(expected));
	each(text, bad)
		g_assert_null(parse_cpu_list(*text));
}

TEST(only_our_own_hosts_and_origins_pass)
{
	static const struct {
		bool passes;
		GuardedHeaders headers;
	} cases[] = {
		{ true, { "localhost:7117" } },
		{ true, { "127.0.0.2" } },
		{ true, { "[::1]:7117" } },
		{ true, { "Grafana.Test:80" } },
		{ true, { NULL } },
		{ true, { "localhost:7117", "http://localhost:7117", "same-origin", "empty" } },
		{ true, { "localhost:7117", NULL, "cross-site", "document" } },
		{ false, { "evil.test" } },
		{ false, { "127.0.0.1.evil.test" } },
		{ false, { "localhost.evil.test:7117" } },
		{ false, { "localhost:7117", "http://localhost:3000" } },
		{ false, { "localhost:7117", "null" } },
		{ false, { NULL, "http://evil.test" } },
		{ false, { "localhost:7117", NULL, "cross-site", "iframe" } },
	};

	each(c, cases)
		if (guard_request(&c->headers, (const char *[]){ "grafana.test", NULL }, NULL) !=
		    c->passes)
			g_error("wrong verdict on case %td", c - cases);
}

TEST(symbols_are_demangled_to_plain_names)
{
	static const char *const cases[][2] = {
		{ "_ZN8geometry4MeshIdE6smoothERKSt6vectorIdSaIdEEi",
		  "geometry::Mesh<double>::smooth" },
		{ "_ZN3foo3barEv.cold", "foo::bar" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write" },
		{ "_RNvNtCs1234_7mycrate6parser5parse", "mycrate::parser::parse" },
		{ "parse.isra.0.cold", "parse" },
		{ "pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "main.partition", "main.partition" },
		{ "_Zbroken", "_Zbroken" },
	};

	each(c, cases) {
		g_autofree char *name = demangle((*c)[0]);
		g_assert_cmpstr(name, ==, (*c)[1]);
	}
}

TEST(syscalls_are_named_by_their_table)
{
	Short names[] = { syscall_name(1, false), syscall_name(1, true), syscall_name(462, false),
			  syscall_name(999, false) };

	g_assert_cmpstr(names[0].s, ==, "write");
	g_assert_cmpstr(names[1].s, ==, "32:exit");
	g_assert_cmpstr(names[2].s, ==, "mseal");
	g_assert_cmpstr(names[3].s, ==, "syscall_999");
}

#define ID64 "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "1a2b3c4d-0000-4000-8000-123456789abc"

TEST(cgroup_paths_name_units_containers_and_pods)
{
	static const char *const cases[][4] = {
		{ "/" },
		{ "/system.slice/nginx.service/workers", "nginx.service" },
		{ "/user.slice/user-1.slice/user@1.service/app.slice/db.service", "db.service" },
		{ "/system.slice/docker-" ID64 ".scope/system.slice/x.service",
		  "docker-" ID64 ".scope", ID64 },
		{ "/docker/" ID64, NULL, ID64 },
		{ "/machine.slice/libpod-" ID64 ".scope/container", "libpod-" ID64 ".scope", ID64 },
		{ "/machine.slice/libpod-conmon-" ID64 ".scope", "libpod-conmon-" ID64 ".scope" },
		{ "/kubepods/burstable/pod" POD "/" ID64, NULL, ID64, POD },
		{ "/kubepods.slice/kubepods-pod1a2b3c4d_0000_4000_8000_123456789abc.slice/crio-" ID64
		  ".scope",
		  "crio-" ID64 ".scope", ID64, POD },
	};

	each(c, cases) {
		g_autofree char *unit = cgroup_unit((*c)[0]);
		g_autofree char *container = cgroup_container((*c)[0]);
		g_autofree char *pod = cgroup_pod_uid((*c)[0]);
		g_assert_cmpstr(unit, ==, (*c)[1]);
		g_assert_cmpstr(container, ==, (*c)[2]);
		g_assert_cmpstr(pod, ==, (*c)[3]);
	}
}

TEST(names_that_are_cut_stay_apart_and_valid)
{
	for (size_t limit = 16; limit < 24; limit++) {
		g_autofree char *one = text_bounded("ééééééééééééééé1", 31, limit);
		g_autofree char *other = text_bounded("ééééééééééééééé2", 31, limit);
		g_autofree char *again = text_bounded(one, strlen(one), limit);

		g_assert_cmpstr(one, !=, other);
		g_assert_cmpstr(one, ==, again);
		g_assert_true(g_str_has_prefix(one, "éé") && g_utf8_validate(one, -1, NULL));
		g_assert_cmpuint(strlen(one), <=, limit);
	}
}

TEST(text_reads_alike_however_it_was_saved)
{
#define SAVED(bytes, text)                     \
	{                                      \
		bytes, sizeof(bytes) - 1, text \
	}
	static const struct {
		const char *bytes;
		size_t length;
		const char *text;
	} cases[] = {
		SAVED("", ""),
		SAVED("\xef\xbb\xbfx\r\ny\rz\r\r\n", "x\ny\nz\n"),
		SAVED("x\n\xef\xbb\xbfy\xef\xbb\xbfz", "x\ny\xef\xbb\xbfz"),
		SAVED("\xff\xfex\0\r\0\n\0\xe9\0", "x\n\xc3\xa9"),
		SAVED("\xfe\xff\0x", "x"),
		SAVED("caf\xe9\r\n", "caf\xe9\n"),
		SAVED("x\0y\0", NULL),
		SAVED("\xff\xfex\0\0\0y\0", NULL),
		SAVED("\xff\xfex\0y", NULL),
	};

	each(c, cases) {
		g_autofree char *text = text_decode(c->bytes, c->length);
		g_assert_cmpstr(text, ==, c->text);
	}
}

TEST(a_glob_matches_what_glibs_does)
{
	g_autoptr(GRand) random = seeded_random();

	for (int trial = 0; trial < 20000; trial++) {
		char pattern[8] = "", name[8] = "";
		for (int i = g_rand_int_range(random, 1, 7); i-- > 0;)
			pattern[i] = "ab*?"[g_rand_int_range(random, 0, 4)];
		for (int i = g_rand_int_range(random, 0, 7); i-- > 0;)
			name[i] = "ab"[g_rand_int_range(random, 0, 2)];
		g_autofree char *list = g_strconcat("c* ", pattern, " *d", NULL);
		g_assert_cmpint(text_matches_glob(list, name), ==,
				g_pattern_match_simple(pattern, name));
	}
}
