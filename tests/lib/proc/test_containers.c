// The state files are cut down to the fields that matter, in each runtime's layout.
#include "test.h"

#include "proc/containers.h"

#include <glib/gstdio.h>
#include <unistd.h>

#define CID "4f1c2a9e4f1c2a9e4f1c2a9e4f1c2a9e4f1c2a9e4f1c2a9e4f1c2a9e4f1c2a9e"
#define DOCKER "var/lib/docker/containers/" CID "/config.v2.json"
#define TASK(namespace) "containerd/io.containerd.runtime.v2.task/" namespace "/" CID "/config.json"
#define BUNDLE "run/containers/storage/overlay-containers/" CID "/userdata/config.json"
#define STORAGE "var/lib/containers/storage/"
#define WEB "{'Name':'/web','Config':{'Image':'nginx:1.25','Labels':null}}"
#define KUBERNETES                                                               \
	"'io.kubernetes.container.name':'api','io.kubernetes.pod.name':'api-0'," \
	"'io.kubernetes.pod.namespace':'shop'"
#define CRI                                                                                \
	"{'annotations':{'io.kubernetes.cri.container-name':'api',"                        \
	"'io.kubernetes.cri.image-name':'api:7','io.kubernetes.cri.sandbox-name':'api-0'," \
	"'io.kubernetes.cri.sandbox-namespace':'shop'}}"
#define PODMAN                                                           \
	"[{'id':'00','names':['other']},{'id':'" CID "','names':['db']," \
	"'metadata':'{\\'image-name\\':\\'postgres:16\\'}'}]"

// Single quotes stand for double ones. Returns the file's path.
static char *write_state(const char *root, const char *name, const char *text)
{
	char *path = g_build_filename(root, name, NULL);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');

	g_assert_cmpint(g_mkdir_with_parents(directory, 0700), ==, 0);
	g_assert_true(
		g_file_set_contents_full(path, json, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	return path;
}

// A bar stands for each NUL. Removes root.
static void assert_fields(const char *root, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *remove = g_strdup_printf("rm -r '%s'", root);

	container_append_fields(text, root, CID);
	for (size_t i = 0; i < text->len; i++)
		if (!text->str[i])
			text->str[i] = '|';
	g_assert_cmpstr(text->str, ==, expected);
	g_assert_true(g_spawn_command_line_sync(remove, NULL, NULL, NULL, NULL));
}

TEST(each_runtime_gives_its_names)
{
	static const struct {
		const char *expected, *files[2][2];
	} cases[] = {
		{ "|web|nginx:1.25||", { { DOCKER, WEB }, { "run/" TASK("moby"), "{}" } } },
		{ "|web|nginx:1.25||",
		  { { "etc/docker/daemon.json", "{'data-root':'/data'}" },
		    { "data/containers/" CID "/config.v2.json", WEB } } },
		{ "|api|api:7|api-0|shop",
		  { { DOCKER, "{'Name':'/k8s_api_api-0','Config':{'Image':'api:7',"
			      "'Labels':{" KUBERNETES "}}}" } } },
		{ "|web|||",
		  { { "var/lib/docker/165536.165536/containers/" CID "/config.v2.json",
		      "{'Name':'/web'}" } } },
		{ "|web|||",
		  { { DOCKER, "{'Name':'/web','Config':{'Labels':{" KUBERNETES "}}}" } } },
		{ "|api|api:7|api-0|shop", { { "run/" TASK("k8s.io"), CRI } } },
		{ "|api|api:7|api-0|shop", { { "run/k3s/" TASK("k8s.io"), CRI } } },
		{ "|job|||",
		  { { "run/" TASK("default"), "{'annotations':{'nerdctl/name':'job'}}" } } },
		{ "|api|api:7|api-0|shop",
		  { { BUNDLE,
		      "{'annotations':{'io.kubernetes.cri-o.ImageName':'api:7'," KUBERNETES "}}" },
		    { STORAGE "overlay-containers/containers.json", PODMAN } } },
		{ "|db|postgres:16||", { { STORAGE "vfs-containers/containers.json", PODMAN } } },
		{ "|db|postgres:16||",
		  { { STORAGE "overlay-containers/containers.json", "[]" },
		    { STORAGE "overlay-containers/volatile-containers.json", PODMAN } } },
		{ "||||", { { STORAGE "overlay-containers/containers.json", "[1,{'id':2},[]]" } } },
		{ "||||", { { DOCKER, "{'Name':'/web','Con" } } },
		{ "||||", { { DOCKER, "{'Name':7,'Config':[]}" } } },
		{ "||||", { { DOCKER, "{'Name':'/web\\u0000image'}" } } },
	};

	each(c, cases) {
		g_autofree char *root = scratch_path("root");
		for (size_t i = 0; i < G_N_ELEMENTS(c->files) && c->files[i][0]; i++)
			g_free(write_state(root, c->files[i][0], c->files[i][1]));
		assert_fields(root, c->expected);
	}
}

TEST(state_that_others_can_write_is_not_parsed)
{
	static const int modes[] = { 0620, 0602 };

	each(mode, modes) {
		g_autofree char *root = scratch_path("root");
		g_autofree char *path = write_state(root, DOCKER, WEB);
		g_assert_cmpint(g_chmod(path, *mode), ==, 0);
		assert_fields(root, "||||");
	}
}

TEST(files_and_values_are_bounded)
{
	g_autofree char *root = scratch_path("root");
	g_autofree char *spaces = g_strnfill(8 << 20, ' ');
	g_autofree char *large = g_strconcat(WEB, spaces, NULL);
	g_autofree char *wordy = g_strdup_printf("{'Name':'/web','Config':{'Image':'%0513d'}}", 0);

	g_free(write_state(root, DOCKER, large));
	assert_fields(root, "||||");
	g_free(write_state(root, DOCKER, wordy));
	assert_fields(root, "|web|||");
}
