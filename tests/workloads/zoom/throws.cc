// An exception passes through shop::Till::charge in one call of three.
#include <cstdio>
#include <stdexcept>

#define WHOLE __attribute__((noinline))

namespace shop
{
static long sum;

struct Receipt {
	WHOLE ~Receipt()
	{
		sum += 1000;
	}
};

WHOLE void check(int n)
{
	if (n % 3 == 0)
		throw std::runtime_error("declined");
}

WHOLE void check(double n)
{
	sum += n > 5;
}

template <typename T> struct Till {
	WHOLE void charge(T n)
	{
		Receipt receipt;
		check(n);
		sum += n;
	}
};
} // namespace shop

int main()
{
	shop::Till<int> till;

	puts("ready");
	fflush(stdout);
	getchar();
	for (int i = 0; i < 60; i++) {
		try {
			till.charge(i);
		} catch (const std::exception &) {
			shop::check(i * 0.5);
		}
	}
	printf("%ld\n", shop::sum);
	return 7;
}
