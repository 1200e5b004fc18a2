#include "proc/address_space.h"

#include "base/intern.h"

// The kernel does not report unmapping, so a runtime that makes code can pile these up. It is also
// the kernel's default limit on live mappings.
#define MAX_MAPPINGS 65530

struct AddressSpace {
	int users;
	GArray *mappings;    // sorted, and disjoint
	uint64_t program_id; // of the first binary that was mapped, which exec chose
	uint64_t edition;
};

static void clear_mapping(void *item)
{
	g_clear_pointer(&((Mapping *)item)->binary, binary_unref);
}

static void insert(AddressSpace *space, size_t index, Mapping mapping)
{
	if (mapping.binary)
		binary_ref(mapping.binary);
	g_array_insert_val(space->mappings, index, mapping);
}

static AddressSpace *address_space_copy(const AddressSpace *original)
{
	AddressSpace *space = g_memdup2(&(AddressSpace){ 1, array_new(Mapping) },
					sizeof(AddressSpace));

	g_array_set_clear_func(space->mappings, clear_mapping);
	space->program_id = original ? original->program_id : 0;
	for (guint i = 0; original && i < original->mappings->len; i++)
		insert(space, i, g_array_index(original->mappings, Mapping, i));
	return space;
}

AddressSpace *address_space_ref(AddressSpace *space)
{
	if (space)
		space->users++;
	return space;
}

void address_space_unref(AddressSpace *space)
{
	if (!space || --space->users)
		return;
	g_array_unref(space->mappings);
	g_free(space);
}

// Makes address the start of a mapping, if one spans it. Returns how many lie below it.
static size_t split_at(AddressSpace *space, uint64_t address)
{
	size_t below = count_up_to(space->mappings, offsetof(Mapping, start), address);
	Mapping *last = below ? &g_array_index(space->mappings, Mapping, below - 1) : NULL;

	if (last && last->start == address)
		return below - 1;
	if (last && last->end > address) {
		Mapping upper = { address, last->end, last->offset + address - last->start,
				  last->binary };
		last->end = address;
		insert(space, below, upper);
	}
	return below;
}

// A library may have been unloaded and its place taken by generated code, but a program never is.
// Anonymous code over it is a copy of its own, made to get huge pages.
static bool is_moved_text(const AddressSpace *space, const Mapping *mapping)
{
	const Mapping *old = mapping->binary ? NULL : address_space_find(space, mapping->start);
	return old && old->binary && old->binary->id == space->program_id;
}

void address_space_map(AddressSpace **space, Mapping mapping)
{
	static uint64_t editions;

	if (is_moved_text(*space, &mapping))
		mapping.start = address_space_find(*space, mapping.start)->end;
	if (mapping.end <= mapping.start)
		return;
	if (!*space || (*space)->users > 1) {
		AddressSpace *own = address_space_copy(*space);
		address_space_unref(*space);
		*space = own;
	}
	(*space)->edition = __atomic_add_fetch(&editions, 1, __ATOMIC_RELAXED);
	if (!(*space)->mappings->len && mapping.binary)
		(*space)->program_id = mapping.binary->id;
	size_t first = split_at(*space, mapping.start), end = split_at(*space, mapping.end);
	if (end > first)
		g_array_remove_range((*space)->mappings, first, end - first);
	if ((*space)->mappings->len < MAX_MAPPINGS)
		insert(*space, first, mapping);
}

uint64_t address_space_edition(const AddressSpace *space)
{
	return space ? space->edition : 0;
}

const Mapping *address_space_find(const AddressSpace *space, uint64_t address)
{
	size_t after = space ? count_up_to(space->mappings, offsetof(Mapping, start), address) : 0;
	const Mapping *mapping = after ? &g_array_index(space->mappings, Mapping, after - 1) : NULL;
	return mapping && address < mapping->end ? mapping : NULL;
}
