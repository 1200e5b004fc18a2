#include "elf/entry_name.h"

#include "elf/demangle.h"

#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

// Moves scope to its child that is the entry at that offset, or holds it.
static bool step_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
	Dwarf_Die next;

	if (dwarf_child(scope, &next))
		return false;
	do
		*scope = next;
	while (!dwarf_siblingof(&next, &next) && dwarf_dieoffset(&next) <= offset);
	return dwarf_dieoffset(scope) <= offset;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die);
	dwarf_formref_die(dwarf_attr(&die, DW_AT_specification, &attribute), &die);
	return die;
}

static char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)) ?:
			dwarf_formstring(
				dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));

	// A C function's linkage name, where it has one, is an internal alias such as __GI_read.
	return name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")) ?
		       demangle(name) :
		       NULL;
}

static void append_scope(GString *name, Dwarf_Die *scope)
{
	int tag = dwarf_tag(scope);
	g_autofree char *whole = tag == DW_TAG_subprogram ? linkage_name(scope) : NULL;

	if (whole)
		g_string_printf(name, "%s::", whole);
	else if (dwarf_diename(scope))
		g_string_append_printf(name, "%s::", dwarf_diename(scope));
	else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
		g_string_append(name, "{lambda}::");
}

// GCC gives a lambda no linkage name, so only the entries around it tell it from the others.
static char *qualified_name(Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(*die), scope;
	Dwarf_Off offset = dwarf_dieoffset(&declaration);
	GString *name = g_string_new(NULL);
	int depth = dwarf_diecu(&declaration, &scope, NULL, NULL) ? 0 : MAX_NESTING;

	while (depth++ < MAX_NESTING && step_towards(&scope, offset) &&
	       dwarf_dieoffset(&scope) != offset)
		append_scope(name, &scope);
	return g_string_free(g_string_append(name, dwarf_diename(die)), FALSE);
}

char *entry_name(Dwarf_Die *die)
{
	const char *plain = dwarf_diename(die);

	return linkage_name(die)				      ?:
		       plain && g_str_has_prefix(plain, "operator()") ? qualified_name(die) :
									g_strdup(plain);
}
