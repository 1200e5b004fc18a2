// Where source is read from, and the model that may see it.
#pragma once
#include "llm/llm.h"
#include "sourcecode/roots.h"

typedef struct {
	GPtrArray *folders;
	ModelOptions model_options;

	SourceRoots *roots; // NULL without folders
	Model *model;	    // NULL without a URL
} Checkout;

void checkout_init(Checkout *checkout, Options *options, bool with_model);
void checkout_clear(Checkout *checkout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checkout, checkout_clear)

// Once the options are read. The model's answers are kept under state_dir, or if that is NULL in
// the user's cache.
bool checkout_open(Checkout *checkout, const char *state_dir, GError **err);
