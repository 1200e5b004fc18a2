#include "cli/checkout.h"

void checkout_init(Checkout *checkout, Options *options, bool with_model)
{
	*checkout = (Checkout){ g_ptr_array_new() };
	options_add(options, (Option){ "source-root", 0, "DIR",
				       "read source files under this folder; repeatable",
				       OPTION_LIST, checkout->folders });
	if (with_model)
		model_add_options(options, &checkout->model_options);
}

void checkout_clear(Checkout *checkout)
{
	g_clear_pointer(&checkout->folders, g_ptr_array_unref);
	g_clear_pointer(&checkout->roots, roots_free);
	g_clear_pointer(&checkout->model, model_free);
}

bool checkout_open(Checkout *checkout, const char *state_dir, GError **err)
{
	const ModelOptions *model = &checkout->model_options;
	g_autofree char *cache = state_dir ? g_build_filename(state_dir, "summaries", NULL) :
					     g_build_filename(g_get_user_cache_dir(), "dwell",
							      "summaries", NULL);

	if (!checkout->folders)
		return true;
	if (!model->url && (model->name || model->key_path))
		return fail(err, ERROR_USAGE, "--model and --model-key-file need a --model-url");
	if (!checkout->folders->len)
		return !model->url || fail(err, ERROR_USAGE,
					   "a model needs source to read; add --source-root DIR");
	return (checkout->roots = roots_new(checkout->folders, err)) &&
	       (!model->url || (checkout->model = model_new(model, cache, err)));
}
