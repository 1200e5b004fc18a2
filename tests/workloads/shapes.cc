// C++ whose names are mangled.
#include "truth.h"

#include <vector>

namespace geometry
{
template <typename T> struct Mesh {
	FRAME void smooth(const std::vector<T> &points, int rounds);
};

template <typename T> void Mesh<T>::smooth(const std::vector<T> &points, int rounds)
{
	burn(rounds * MS + static_cast<int64_t>(points.size()));
}

// Never called: its names are looked up in the file.
FRAME void fill(volatile int *cells)
{
	auto set = [cells](int at) __attribute__((always_inline))
	{
		cells[at] = at;
	};

	set(1);
}
} // namespace geometry

int main()
{
	geometry::Mesh<double>().smooth({ 1, 2 }, 300);
}
