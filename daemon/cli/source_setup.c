#include "cli/source_setup.h"

#include "cli/feature_options.h"

void source_setup_init(SourceSetup *sources, Options *options, bool with_model)
{
	*sources = (SourceSetup){ g_ptr_array_new() };
	options_add(options, (Option){ "source-root", 0, "DIR",
				       "read source files under this folder; repeatable",
				       OPTION_LIST, sources->folders });
	if (with_model)
		options_add_model(options, &sources->model_settings);
}

void source_setup_clear(SourceSetup *sources)
{
	g_clear_pointer(&sources->folders, g_ptr_array_unref);
	g_clear_pointer(&sources->roots, roots_free);
	g_clear_pointer(&sources->model, model_free);
}

bool source_setup_open(SourceSetup *sources, const char *state_dir, GError **err)
{
	const ModelSettings *model = &sources->model_settings;
	g_autofree char *cache = state_dir ? g_build_filename(state_dir, "summaries", NULL) :
					     g_build_filename(g_get_user_cache_dir(), "dwell",
							      "summaries", NULL);

	if (!sources->folders)
		return true;
	if (!model->url && (model->name || model->key_path))
		return fail(err, ERROR_USAGE, "--model and --model-key-file need a --model-url");
	if (!sources->folders->len)
		return !model->url || fail(err, ERROR_USAGE,
					   "a model needs source to read; add --source-root DIR");
	return (sources->roots = roots_new(sources->folders, err)) &&
	       (!model->url || (sources->model = model_new(model, cache, err)));
}
