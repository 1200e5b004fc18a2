#include "proc/containers.h"

#include "base/fd.h"
#include "proc/files.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_STATE_BYTES (8u << 20)
#define MAX_FIELD_BYTES 512
#define MAX_FOLDERS 64

// The labels and annotations that hold each field, best first.
static const char *const keys[CONTAINER_FIELDS][4] = {
	[CONTAINER_NAME] = { "io.kubernetes.container.name", "io.kubernetes.cri.container-name",
			     "nerdctl/name" },
	[CONTAINER_IMAGE] = { "io.kubernetes.cri.image-name", "io.kubernetes.cri-o.ImageName" },
	[CONTAINER_POD] = { "io.kubernetes.pod.name", "io.kubernetes.cri.sandbox-name" },
	[CONTAINER_NAMESPACE] = { "io.kubernetes.pod.namespace",
				  "io.kubernetes.cri.sandbox-namespace" },
};

typedef struct {
	const char *root, *id;
	char *fields[CONTAINER_FIELDS];
} Search;

// The parser runs with the daemon's privileges, so it sees only what an equal has written.
static bool is_trusted(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && (!status.st_uid || status.st_uid == geteuid()) &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH)) && status.st_size <= MAX_STATE_BYTES;
}

static G_GNUC_PRINTF(2, 3) json_t *read_state(const Search *search, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *path = g_strdup_vprintf(format, args);
	va_end(args);
	auto_fd fd = open_beneath(search->root, path);
	g_autoptr(GString) text = fd >= 0 && is_trusted(fd) ? read_up_to(fd, MAX_STATE_BYTES) :
							      NULL;
	return text ? json_loadb(text->str, text->len, 0, NULL) : NULL;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

// The first value stays.
static void offer(Search *search, int field, const char *value)
{
	if (!search->fields[field] && value && *value && strlen(value) <= MAX_FIELD_BYTES)
		search->fields[field] = g_strdup(value);
}

static void offer_labels(Search *search, const json_t *labels)
{
	for (int field = 0; field < CONTAINER_FIELDS; field++)
		for (const char *const *key = keys[field]; *key; key++)
			offer(search, field, text_at(labels, *key));
}

// With userns-remap it keeps all of its state in a folder named UID.GID.
static json_t *read_docker_state(const Search *search, const char *data)
{
	json_t *state = read_state(search, "%s/containers/%s/config.v2.json", data, search->id);
	g_autofree char *path = g_build_filename(search->root, data, NULL);
	g_autoptr(GDir) folders = state ? NULL : g_dir_open(path, 0, NULL);
	const char *name;

	for (int i = 0; folders && !state && i < MAX_FOLDERS && (name = g_dir_read_name(folders));
	     i++)
		if (g_ascii_isdigit(*name))
			state = read_state(search, "%s/%s/containers/%s/config.v2.json", data, name,
					   search->id);
	return state;
}

static bool find_in_docker(Search *search)
{
	json_auto_t *settings = read_state(search, "/etc/docker/daemon.json");
	json_auto_t *state = read_docker_state(search,
					       text_at(settings, "data-root") ?: "/var/lib/docker");
	const json_t *config = json_object_get(state, "Config");
	const json_t *labels = json_object_get(config, "Labels");
	const char *name = text_at(state, "Name") ?: "";

	// Containers inherit their image's labels, so these count only if Kubernetes named it.
	if (g_str_has_prefix(name, "/k8s_"))
		offer_labels(search, labels);
	offer(search, CONTAINER_NAME, name + (name[0] == '/'));
	offer(search, CONTAINER_IMAGE, text_at(config, "Image"));
	return state;
}

// A bundle's config.json is written before the container's first process starts.
static bool find_in_containerd(Search *search, const char *state)
{
	g_autofree char *tasks = g_strconcat(state, "/io.containerd.runtime.v2.task", NULL);
	g_autofree char *path = g_build_filename(search->root, tasks, NULL);
	g_autoptr(GDir) namespaces = g_dir_open(path, 0, NULL);
	const char *name;

	for (int i = 0; namespaces && i < MAX_FOLDERS && (name = g_dir_read_name(namespaces));
	     i++) {
		json_auto_t *spec = read_state(search, "%s/%s/%s/config.json", tasks, name,
					       search->id);
		offer_labels(search, json_object_get(spec, "annotations"));
		if (spec)
			return true;
	}
	return false;
}

static bool find_in_list(Search *search, const char *driver, const char *file)
{
	json_auto_t *list = read_state(search, "/var/lib/containers/storage/%s-containers/%s",
				       driver, file);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		if (g_strcmp0(text_at(entry, "id"), search->id) != 0)
			continue;
		json_auto_t *metadata = json_loads(text_at(entry, "metadata") ?: "", 0, NULL);
		offer(search, CONTAINER_NAME,
		      json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
		offer(search, CONTAINER_IMAGE, text_at(metadata, "image-name"));
		return true;
	}
	return false;
}

// CRI-O and Podman share a storage library. CRI-O annotates its bundles. Podman's names are in
// the library's lists, of which newer versions keep a second one for `run --rm`.
static bool find_in_storage(Search *search, const char *driver)
{
	json_auto_t *spec =
		read_state(search, "/run/containers/storage/%s-containers/%s/userdata/config.json",
			   driver, search->id);

	offer_labels(search, json_object_get(spec, "annotations"));
	return search->fields[CONTAINER_NAME] || find_in_list(search, driver, "containers.json") ||
	       find_in_list(search, driver, "volatile-containers.json");
}

// Docker comes first: it runs on containerd, whose bundle then has no names.
static void find(Search *search)
{
	static const char *const drivers[] = { "overlay", "btrfs", "zfs", "vfs" };
	bool found = find_in_docker(search) || find_in_containerd(search, "/run/containerd") ||
		     find_in_containerd(search, "/run/k3s/containerd");

	for (size_t i = 0; !found && i < G_N_ELEMENTS(drivers); i++)
		found = find_in_storage(search, drivers[i]);
}

void container_append_fields(GString *out, const char *root, const char *id)
{
	Search search = { root, id };

	find(&search);
	for (int field = 0; field < CONTAINER_FIELDS; field++) {
		g_string_append_c(out, '\0');
		g_string_append(out, search.fields[field] ?: "");
		g_free(search.fields[field]);
	}
}
